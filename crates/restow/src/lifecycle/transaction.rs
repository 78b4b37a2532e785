//! Beginning a run, and reading under its lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use restow_engine::locked;

use super::disk::Contents;
use super::error::{Error, Result};
use super::index::{Role, Seen};
use super::other_writers::Scan;
use super::store::Store;
use super::workspace::Workspace;
use super::{Digest, Options, Selection, StoreDir, Walk, Warning, disk, history, recovery};

/// A run over one or more stores, which are known by their positions in the list given to [`Transaction::begin`].
///
/// Reading and staging take `&self` and are meant for many threads at once. Reads always give the store as it is, never
/// what has been staged. Nothing in a store changes before [`Verified::commit`](super::Verified::commit), and dropping
/// the transaction removes every trace of it.
pub(crate) struct Transaction {
    pub(super) workspaces: Vec<Arc<Workspace>>,
    pub(super) options: Arc<Options>,
    pub(super) id: String,
    pub(super) started: Timestamp,
    pub(super) undoes: Option<String>,
    pub(super) warnings: Mutex<Vec<Warning>>,
    pub(super) has_failed: AtomicBool,
}

/// A file that a transaction has read.
pub(crate) struct Source<'p> {
    pub(super) store: usize,
    pub(super) path: &'p str,
    pub(super) contents: Contents,
}

impl Source<'_> {
    /// The whole file.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.contents.bytes
    }

    /// The whole file, for a caller that will not pass this to [`Transaction::replace`].
    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.contents.bytes
    }
}

impl Transaction {
    /// Locks the stores, finishes or discards any interrupted run, and clears what it left.
    pub(crate) fn begin(stores: &[StoreDir], options: Options) -> Result<Self> {
        Self::begin_in(Store::open_all(stores)?, options)
    }

    pub(super) fn begin_in(stores: Vec<Store>, options: Options) -> Result<Self> {
        let locks = recovery::lock_all(&stores, &options)?;
        let warnings = recovery::recover_locked(&stores, &locks, &options, false)?;
        let started = Timestamp::now();
        // Ids order snapshots, so they must not go back when the clock does.
        let latest = stores.iter().filter_map(|store| history::latest(store).ok()??.id.parse::<Timestamp>().ok()).max();
        let earliest = latest.and_then(|latest| latest.checked_add(SignedDuration::from_micros(1)).ok());
        let id = started.max(earliest.unwrap_or(started)).strftime("%Y%m%dT%H%M%S.%6fZ").to_string();

        let options = Arc::new(options);
        let mut workspaces = Vec::new();
        for (store, lock) in stores.into_iter().zip(locks) {
            if lock.is_some() {
                store.ignore_own_folder()?;
            }
            workspaces.push(Arc::new(Workspace::new(store, lock, &id, options.clone())?));
        }
        let (warnings, has_failed) = (Mutex::new(warnings), AtomicBool::new(false));
        Ok(Self { workspaces, options, id, started, undoes: None, warnings, has_failed })
    }

    /// Takes the warnings so far, such as those of a recovery, which should be shown even if the run then fails.
    /// Those not taken come with the commit.
    pub(crate) fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut locked(&self.warnings))
    }

    /// Sets the versions for the log and for the snapshot's name, which has `v0` if there is none.
    pub(crate) fn set_versions(&self, store: usize, before: Option<String>, after: Option<String>) -> Result<()> {
        let mut notes = locked(&self.workspace(store)?.notes);
        (notes.version_before, notes.version_after) = (before, after);
        Ok(())
    }

    /// Walks a store. A selected file that appears between now and the commit aborts the commit.
    pub(crate) fn scan(&self, store: usize, selection: Arc<dyn Selection>) -> Result<Walk> {
        let workspace = self.workspace(store)?;
        let walk = workspace.store.walk(&*selection)?;
        workspace.index.adopt(&walk.files);
        locked(&workspace.notes).scans.push(Scan::new(selection, &walk));
        Ok(walk)
    }

    /// Reads a whole file, unless it has more than `limit` bytes. Any change to it from now on aborts the commit.
    pub(crate) fn read<'p>(&self, store: usize, path: &'p str, role: Role, limit: u64) -> Result<Source<'p>> {
        match self.read_if_present(store, path, role, limit)? {
            Some(source) => Ok(source),
            None => Err(disk::missing(&self.workspace(store)?.store.path(path))),
        }
    }

    /// Like [`Transaction::read`], for a file that need not exist.
    pub(crate) fn read_if_present<'p>(
        &self,
        store: usize,
        path: &'p str,
        role: Role,
        limit: u64,
    ) -> Result<Option<Source<'p>>> {
        let (workspace, read_at) = (self.workspace(store)?, SystemTime::now());
        let Some(contents) = workspace.store.disk.read_file(&workspace.store.checked(path)?, limit)? else {
            return Ok(None);
        };
        let whole = (Digest::of(&contents.bytes), contents.bytes.len() as u64);
        workspace.remember(path, Seen::new(whole, &contents.stat, role, read_at, workspace.mount))?;
        if workspace.archives_when_read(role) {
            self.all_or_nothing(|| workspace.add_to_snapshot(path, Some(&contents.bytes)))?;
        }
        Ok(Some(Source { store, path, contents }))
    }

    /// Every call starts here, so this is also where an interrupt is noticed.
    pub(super) fn workspace(&self, store: usize) -> Result<&Arc<Workspace>> {
        self.options.check_cancelled()?;
        self.workspaces.get(store).ok_or(Error::NoSuchStore(store))
    }

    /// Half of a change, such as a move without its arrival, must never commit.
    pub(super) fn all_or_nothing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
    }
}
