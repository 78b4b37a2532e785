//! Carries a run of the engine out on real stores: finds its files, reads them, and stages what it changes.

mod listing;
mod locked;
mod plain;
mod spool;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use restow_engine::run::{Change, FileRef, Host, Lines, Spooled};
use restow_engine::{Checked, Diagnostic, Record, locked};

pub(crate) use listing::{InScope, SIGNPOSTS, list};
pub(crate) use locked::Locked;
pub(crate) use plain::{Draft, Plain};
pub(crate) use spool::Spool;

use crate::error::{Result, diagnostics};

use crate::lifecycle::{self, Selection, Walk};

/// How many refused results are kept for the user to look at.
const MOST_QUARANTINED: usize = 1000;

pub(crate) type Io<T = ()> = Result<T, lifecycle::Error>;

/// A way to the files of some stores: in a transaction, or with no write at all.
pub(crate) trait Access: Sync {
    fn scan(&self, store: usize, selection: Arc<dyn Selection>) -> Io<Walk>;

    /// A file that need not be there, such as the marker.
    fn read_other(&self, store: usize, path: &str, limit: u64) -> Io<Option<Vec<u8>>>;

    fn edit(&self, file: FileRef<'_>, edit: &mut dyn FnMut(&[u8]) -> Option<String>) -> Io;

    fn lines(&self, file: FileRef<'_>) -> Io<Box<dyn Lines + '_>>;

    /// Writes a file, which replaces `like` if that is the file itself.
    fn write(&self, file: FileRef<'_>, parts: &mut dyn Iterator<Item = String>, like: Option<FileRef<'_>>) -> Io;

    fn move_file(&self, from: FileRef<'_>, to: FileRef<'_>) -> Io;

    fn remove(&self, file: FileRef<'_>) -> Io;

    /// Whether a new file has been written or moved to a store.
    fn has_written_to(&self, store: usize) -> bool;

    /// Makes an empty folder go along with a folder that moves.
    fn move_folder(&self, _store: usize, _from: &str, _to: &str) -> Io {
        Ok(())
    }
}

pub(crate) fn is_same(left: FileRef<'_>, right: FileRef<'_>) -> bool {
    (left.store, left.path) == (right.store, right.path)
}

/// The engine's view of an [`Access`].
pub(crate) struct Pipeline<'p> {
    access: &'p dyn Access,
    spool: &'p Spool,
    pub(crate) visit: Option<&'p (dyn Fn(&Record<'_>) + Sync)>,
    pub(crate) cancel: Option<&'p AtomicBool>,
    /// Called after each file.
    pub(crate) tick: &'p (dyn Fn() + Sync),
    /// Each with its store and path.
    pub(crate) rejected: Mutex<Vec<(usize, String, Spooled)>>,

    /// A failure that every further file would only repeat.
    fatal: OnceLock<Diagnostic>,
}

impl<'p> Pipeline<'p> {
    pub(crate) fn new(access: &'p dyn Access, spool: &'p Spool) -> Self {
        Self {
            access,
            spool,
            visit: None,
            cancel: None,
            tick: &|| {},
            rejected: Mutex::default(),
            fatal: OnceLock::new(),
        }
    }

    fn checked<T>(&self, result: Io<T>) -> Checked<T> {
        result.map_err(|error| match diagnostics(&error) {
            mut all if error.stops_the_run() => vec![self.fatal.get_or_init(|| all.swap_remove(0)).clone()],
            all => all,
        })
    }
}

impl Host for Pipeline<'_> {
    fn edit(&self, file: FileRef<'_>, edit: &mut dyn FnMut(&[u8]) -> Option<String>) -> Checked<()> {
        self.checked(self.access.edit(file, edit))
    }

    fn lines(&self, file: FileRef<'_>) -> Checked<Box<dyn Lines + '_>> {
        self.checked(self.access.lines(file))
    }

    fn stage(&self, change: Change<'_>) -> Checked<()> {
        let mut unread = Ok(());
        let staged = match change {
            Change::Write { file, parts, like } => self.access.write(
                file,
                &mut parts.map_while(|part| part.map_err(|problem| unread = Err(problem)).ok()),
                like,
            ),
            Change::Move { from, to } => self.access.move_file(from, to),
            Change::Remove(file) => self.access.remove(file),
        };
        unread?;
        self.checked(staged)
    }

    fn spool(&self, text: &str) -> Result<Spooled, Diagnostic> {
        self.spool.put(text).map_err(|error| self.fatal.get_or_init(|| spool::failure(&error)).clone())
    }

    fn unspool(&self, spooled: Spooled) -> Result<String, Diagnostic> {
        self.spool.get(spooled).map_err(|error| spool::failure(&error))
    }

    fn reject(&self, file: FileRef<'_>, text: &str) {
        let mut rejected = locked(&self.rejected);
        if rejected.len() < MOST_QUARANTINED {
            rejected.extend(self.spool.put(text).map(|text| (file.store, file.path.to_string(), text)));
        }
    }

    fn visit(&self, record: &Record<'_>) {
        self.visit.iter().for_each(|visit| visit(record));
    }

    fn advance(&self) {
        (self.tick)();
    }

    fn proceed(&self) -> Result<(), Diagnostic> {
        if self.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
            self.checked::<()>(Err(lifecycle::Error::Interrupted)).ok();
        }
        self.fatal.get().cloned().map_or(Ok(()), Err)
    }
}
