//! The changes of a run that has not been committed, for the user to look at.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use foldhash::HashMap;

use super::Report;
use crate::error::{Result, cannot};
use crate::lifecycle::{self, Change, ChangeKind, OldAndNew};
use crate::pipeline::{Draft, Io, Spool};
use crate::stores::Located;

/// The size of the largest file whose text a proposal gives.
pub(crate) const LARGEST_SHOWN: u64 = 64 << 20;

/// A store's position, and a path in it.
type Name = (usize, String);

/// Gives the bytes on either side of a change that the lifecycle holds.
pub(super) type Contents<'c> = &'c (dyn Fn(&Change) -> Io<OldAndNew> + Sync);

/// A run that has been verified and is about to be committed.
pub struct Proposal<'p> {
    pub(super) report: &'p Report,
    /// They are listed only when they are asked for, since a large run has millions.
    pub(super) changes: &'p (dyn Fn() -> &'p [FileChange<'p>] + Sync),
}

/// One file that is changed, moved, created or removed.
pub struct FileChange<'p> {
    stores: &'p [Located],
    old: Option<Name>,
    new: Option<Name>,
    bytes: Bytes<'p>,
}

enum Bytes<'p> {
    Staged(Contents<'p>),
    /// So many of the old bytes, and then these parts.
    Drafted(&'p Spool, u64, Vec<restow_engine::run::Spooled>),
}

impl Proposal<'_> {
    /// What the run would report.
    pub fn report(&self) -> &Report {
        self.report
    }

    /// The files, in the order of their paths.
    pub fn changes(&self) -> &[FileChange<'_>] {
        (self.changes)()
    }
}

impl<'p> FileChange<'p> {
    /// Where the file is, unless it is new.
    pub fn old_path(&self) -> Option<PathBuf> {
        self.path(&self.old)
    }

    /// Where the file will be, unless it is removed.
    pub fn new_path(&self) -> Option<PathBuf> {
        self.path(&self.new)
    }

    fn path(&self, name: &Option<Name>) -> Option<PathBuf> {
        name.as_ref().map(|(store, path)| self.stores[*store].root().join(path))
    }

    /// Reads the bytes before and after, which are empty where there is no file. None if either has more than 64 MiB.
    pub fn contents(&self) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let read = |(store, path): &Name, limit: u64| -> Result<Vec<u8>> {
            let (files, mut bytes) = (&self.stores[*store].files, Vec::new());
            let read = files.stream(path)?.take(limit).read_to_end(&mut bytes);
            read.map(|_| bytes).map_err(|error| cannot("read", &files.root().join(path), &error).into())
        };
        let old = self.old.as_ref().map_or(Ok(Vec::new()), |name| read(name, LARGEST_SHOWN + 1))?;
        let new = match (&self.bytes, self.new.clone()) {
            (_, None) => Vec::new(),
            (Bytes::Staged(contents), Some((store, path))) => {
                match contents(&Change { store, path, kind: ChangeKind::Changed, origin: None }) {
                    Err(lifecycle::Error::TooLarge { .. }) => return Ok(None),
                    read => read?.1.unwrap_or_default(),
                }
            }
            (Bytes::Drafted(spool, kept, parts), _) => {
                let mut new = old[..old.len().min(usize::try_from(*kept).unwrap_or(usize::MAX))].to_vec();
                for part in parts {
                    new.extend(
                        spool.get(*part).map_err(|error| cannot("read from", &std::env::temp_dir(), &error))?.bytes(),
                    );
                }
                new
            }
        };
        Ok((old.len().max(new.len()) as u64 <= LARGEST_SHOWN).then_some((old, new)))
    }

    /// From the changes of a transaction on the stores that are not left out.
    pub(super) fn staged(
        stores: &'p [Located],
        changes: impl Iterator<Item = Change>,
        contents: Contents<'p>,
    ) -> Vec<Self> {
        let changes = changes.map(|Change { store, path, kind, origin }| {
            let name = |is_there: bool| is_there.then(|| (store, path.clone()));
            let (old, new) = (name(kind != ChangeKind::Created), name(kind != ChangeKind::Removed));
            (Self { stores, old, new, bytes: Bytes::Staged(contents) }, origin)
        });
        paired(changes.collect())
    }

    pub(super) fn drafted(stores: &'p [Located], drafts: Vec<Draft>, spool: &'p Spool) -> Vec<Self> {
        let changes = drafts.into_iter().map(|Draft { old, new, like, kept, parts }| {
            (Self { stores, old, new, bytes: Bytes::Drafted(spool, kept, parts) }, like)
        });
        paired(changes.collect())
    }
}

/// Makes one move of each new file and the removed one that it takes after, and leaves out restow's own files.
fn paired(mut changes: Vec<(FileChange<'_>, Option<Name>)>) -> Vec<FileChange<'_>> {
    changes.sort_by(|(left, _), (right, _)| {
        (left.new.as_ref().or(left.old.as_ref())).cmp(&right.new.as_ref().or(right.old.as_ref()))
    });
    let removals = changes.iter().enumerate().filter(|(_, (change, _))| change.new.is_none());
    let mut removed: HashMap<Name, usize> =
        removals.filter_map(|(at, (change, _))| Some((change.old.clone()?, at))).collect();
    for at in 0..changes.len() {
        if let Some(source) =
            changes[at].1.take().filter(|_| changes[at].0.old.is_none()).and_then(|like| removed.remove(&like))
        {
            changes[at].0.old = changes[source].0.old.take();
        }
    }
    let is_shown = |change: &FileChange<'_>| {
        change.new.as_ref().or(change.old.as_ref()).is_some_and(|(_, path)| path != lifecycle::IDS)
    };
    changes.into_iter().map(|(change, _)| change).filter(is_shown).collect()
}

impl fmt::Debug for Proposal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proposal").field("report", self.report).field("changes", &self.changes()).finish()
    }
}

impl fmt::Debug for FileChange<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileChange")
            .field("old", &self.old_path())
            .field("new", &self.new_path())
            .finish_non_exhaustive()
    }
}
