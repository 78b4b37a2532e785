//! What a run counts and finds. Each thread keeps its own, and they are added up.

use crate::Diagnostic;

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a run did, in numbers.
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])* pub $name: usize,)*
        }

        impl Counts {
            fn add(&mut self, other: &Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counts! {
    /// Records read.
    read,
    /// Records that stay, with other text or in another file.
    changed,
    /// Records that are new.
    created,
    /// Records that an operation removed.
    removed,
    /// Records with a new key.
    rekeyed,
    /// Records that gave way to another with the same key.
    merged,
    /// Targets of references that are missing on purpose.
    content_removed,
    /// Records signed again.
    signatures_remade,
    /// Records that go unsigned, because the signer's key is not held.
    signatures_lost,
    /// Detached co-signatures that stay as they are.
    cosignatures_kept,
    /// Detached co-signatures made again.
    cosignatures_remade,
    /// Detached co-signatures that are dropped, because the signer's key is not held or their target is dropped.
    cosignatures_dropped,
    /// Markdown files that get their first front matter.
    front_matter_created,
    /// Comments that a conversion had no place for.
    comments_lost,
    /// YAML tags that a conversion had no place for.
    tags_lost,
    /// Links that follow a file.
    links_rewritten,
    /// Links that led to nothing before the run.
    links_broken,
    /// Invalid files that were left alone.
    files_skipped,
    /// Files that an edit's globs match, and that were left alone because git ignores them.
    files_ignored,
}

/// What one operation met.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hits {
    /// Nodes at its path.
    pub(crate) found: usize,
    /// Those of them where its condition held.
    pub(crate) matched: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) counts: Counts,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// By an operation's number in the run. Sparse, since a thread may meet few of many.
    pub(crate) hits: foldhash::HashMap<usize, Hits>,
    /// A brake ended a pass, and no other is to start.
    pub(crate) is_cut_short: bool,
}

impl Tally {
    pub(crate) fn hit(&mut self, operation: usize, hits: Hits) {
        let total = self.hits.entry(operation).or_default();
        total.found += hits.found;
        total.matched += hits.matched;
    }

    /// Adds the hits of another tally, which is left with none.
    pub(crate) fn take_hits(&mut self, other: &mut Self) {
        other.hits.drain().for_each(|(operation, hits)| self.hit(operation, hits));
    }

    pub(crate) fn hits_of(&self, operation: usize) -> Hits {
        self.hits.get(&operation).copied().unwrap_or_default()
    }

    pub(crate) fn add(&mut self, mut other: Self) {
        self.take_hits(&mut other);
        self.counts.add(&other.counts);
        self.errors.extend(other.errors);
        self.warnings.extend(other.warnings);
    }

    pub(crate) fn plus(mut self, other: Self) -> Self {
        self.add(other);
        self
    }

    /// Notes that a file is left alone for a problem of its own.
    pub(crate) fn skip(&mut self, problem: Diagnostic) {
        self.counts.files_skipped += 1;
        self.warnings.push(problem.with_hint("the file was left alone"));
    }

    /// The value, or none with the problems noted.
    pub(crate) fn note<T, E: Into<Vec<Diagnostic>>>(&mut self, result: Result<T, E>) -> Option<T> {
        result.map_err(|problems| self.errors.extend(problems.into())).ok()
    }
}
