//! The last look before the commit point: is the store still what the run read?

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use foldhash::quality::RandomState;
use rayon::prelude::*;
use restow_engine::locked;

use super::error::{Error, Result};
use super::index::{Entry, Seen};
use super::path_checks::RealFolders;
use super::verify::Part;
use super::{ChangeKind, Files, Selection, Walk, metadata, names};
use crate::fs::Kind;

/// A walk to repeat, with a hash of each name that it found.
pub(super) struct Scan {
    selection: Arc<dyn Selection>,
    hasher: RandomState,
    found: HashSet<u64>,
}

impl Scan {
    pub(super) fn new(selection: Arc<dyn Selection>, walk: &Walk) -> Self {
        let hasher = RandomState::default();
        let found = walk.files.iter().map(|path| hasher.hash_one(path.as_str())).collect();
        Self { selection, hasher, found }
    }
}

/// The files that have appeared since.
impl Selection for Scan {
    fn enters(&self, folder: &str) -> bool {
        self.selection.enters(folder)
    }

    fn selects(&self, file: &str) -> bool {
        !self.found.contains(&self.hasher.hash_one(file)) && self.selection.selects(file)
    }
}

pub(super) fn check(part: &Part) -> Result<()> {
    let store = &part.workspace.store;
    let writer = |path: &str, what| Error::OtherWriter { file: store.path(path), what };
    let mut problems = Vec::new();
    let scans = std::mem::take(&mut locked(&part.workspace.notes).scans);
    for scan in scans {
        problems.extend(store.walk(&scan)?.files.iter().map(|path| writer(path, "created")));
    }
    let mut folders = RealFolders::of(store);
    problems.extend(part.changes().filter_map(|(path, ..)| folders.check_above(path).err()));
    // What the run takes away can answer to a new name too: a folder, or any name that differs only in case.
    let leaving: LazyLock<HashSet<_>, _> = LazyLock::new(|| {
        let files = part.changes().filter(|change| change.2 == ChangeKind::Removed).map(|change| change.0);
        files.chain(part.removed_folders.iter().map(|line| &*line.path)).map(names::fold).collect()
    });
    let is_taken = |path: &str| {
        Ok::<_, Error>(store.disk.look(&store.path(path))?.is_some() && !leaving.contains(&names::fold(path)))
    };
    let check_one = |path: &str, entry: &Entry| match &entry.seen {
        Some(seen) => difference(store, path, seen),
        None => Ok((entry.staged.is_some() && is_taken(path)?).then_some("created")),
    };
    problems.par_extend(
        part.entries
            .par_iter()
            .with_min_len(64)
            .filter_map(|(path, entry)| check_one(path, entry).map_or_else(Some, |what| Some(writer(path, what?)))),
    );
    Error::all(problems)
}

fn difference(files: &Files, path: &str, seen: &Seen) -> Result<Option<&'static str>> {
    let (disk, file, content) = (&files.disk, files.path(path), &seen.content);
    let Some(stat) = disk.look(&file)?.filter(|stat| stat.kind == Kind::File) else { return Ok(Some("removed")) };
    if seen.has_size_and_time_of(&stat) && stat.changed == seen.changed && !seen.is_racy {
        return Ok(None);
    }
    let has_same_bytes = disk.hash_file(&file)?.is_some_and(|(digest, _)| digest == content.digest);
    let has_same_access = || -> Result<bool> {
        Ok(content.metadata.has_access_of(&stat) && metadata::xattrs(disk, &file)? == content.metadata.xattrs)
    };
    Ok((!has_same_bytes || (seen.displaced && !has_same_access()?)).then_some("changed"))
}
