//! The check that the paths a migration lists under `preserve` come through unchanged.

use crate::Diagnostic;
use crate::canonical::sorted_json;
use crate::path::{Path, Segment};
use crate::plan::RECORD_DEPTH;
use crate::record::Record;

/// Digests of what one record holds at the preserved paths.
#[derive(Default)]
pub(crate) struct Preserved<'p>(Vec<(&'p Path, blake3::Hash)>);

fn digest(record: &Record<'_>, path: &Path) -> Option<blake3::Hash> {
    let found: Vec<_> = record.find(&path.0[RECORD_DEPTH..]).collect();
    let mut hasher = blake3::Hasher::new();
    for (at, value) in &found {
        hasher.update(format!("{}\0{}\0", Path::of(&at.keys), sorted_json(value)).as_bytes());
    }
    (!found.is_empty()).then(|| hasher.finalize())
}

impl<'p> Preserved<'p> {
    pub(crate) fn of(record: &Record<'_>, paths: &'p [Path]) -> Self {
        let names_record = |path: &&Path| {
            path.0[0].admits(&record.collection)
                && (path.0[1] == Segment::Any || path.0[1].key() == record.key().as_ref())
        };
        Self(paths.iter().filter(names_record).filter_map(|path| Some((path, digest(record, path)?))).collect())
    }

    /// What differs in the migrated record, which is everything unless it `is_kept`.
    pub(crate) fn violations(&self, after: &Record<'_>, is_kept: bool) -> Vec<Diagnostic> {
        let changed = self.0.iter().filter(|(path, before)| !is_kept || digest(after, path) != Some(*before));
        let violation = |(path, _): &(&Path, _)| {
            let keys = Path(path.0[RECORD_DEPTH..].to_vec()).keys().unwrap_or_default();
            let problem =
                Diagnostic::new("not-preserved", format!("`{path}` must come through unchanged, and does not"));
            after.blame(&keys, problem.with_hint("mend the operation that changes it, or take it out of `preserve`"))
        };
        changed.map(violation).collect()
    }
}
