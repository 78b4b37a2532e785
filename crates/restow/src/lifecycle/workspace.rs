//! One store's share of a transaction: its lock, its staging folder, its snapshot and its index.

use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use foldhash::HashMap;
use restow_engine::file_path::{self};
use restow_engine::locked;

use super::archive::Archive;
use super::digest::{self, Digest, Milestone};
use super::disk::Contents;
use super::error::{Context, Error, Result};
use super::index::{Index, Role, Seen, Staged};
use super::journal::State;
use super::lock::Lock;
use super::metadata::{self, Content, Metadata, Model};
use super::other_writers::Scan;
use super::slots::{self, Slots};
use super::store::Store;
use super::{Options, SnapshotMode, disk, names, recovery};
use crate::fs::{Cursor, File, Open, if_present};

/// Stands for the offset of a file that some thread is archiving. No member starts there.
const BEING_ARCHIVED: NonZeroU64 = NonZeroU64::MIN;

pub(super) struct Workspace {
    pub(super) store: Store,
    pub(super) options: Arc<Options>,
    pub(super) staging: PathBuf,
    pub(super) index: Index,
    pub(super) notes: Mutex<Notes>,
    pub(super) setup: Mutex<Setup>,
    /// The root's, if it exists.
    pub(super) mount: Option<u64>,
    /// By slot, for the files that were written as streams.
    pub(super) milestones: Mutex<HashMap<usize, Vec<Milestone>>>,
    has_staging: AtomicBool,
    archive: OnceLock<Archive>,
    slots: Slots,
}

/// What the caller has said about the store, other than about single files.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) version_before: Option<String>,
    pub(super) version_after: Option<String>,
    pub(super) scans: Vec<Scan>,
    pub(super) new_folders: HashMap<String, Option<Model>>,
    pub(super) old_folders: Vec<String>,
    pub(super) must_be_logged: bool,
    folder_metadata: HashMap<String, Metadata>,
}

/// What is on disk, and has to go if the run does not commit.
#[derive(Default)]
pub(super) struct Setup {
    /// `None` while the root does not exist.
    lock: Option<Lock>,
    has_written: bool,
    /// The root and those above it that the run created, outermost first.
    pub(super) created_roots: Vec<PathBuf>,
    pub(super) created_backup_folders: Vec<PathBuf>,
    pub(super) named_snapshot: Option<PathBuf>,
    pub(super) is_committed: bool,
}

impl Workspace {
    pub(super) fn new(store: Store, lock: Option<Lock>, run: &str, options: Arc<Options>) -> Result<Self> {
        Ok(Self {
            staging: store.staging(run),
            mount: store.disk.look(&store.root)?.map(|root| root.mount),
            store,
            options,
            index: Index::new(),
            notes: Mutex::default(),
            milestones: Mutex::default(),
            setup: Mutex::new(Setup { lock, ..Setup::default() }),
            has_staging: AtomicBool::new(false),
            archive: OnceLock::new(),
            slots: Slots::default(),
        })
    }

    /// Creates the staging folder, and before it the store, if need be.
    pub(super) fn prepare(&self) -> Result<()> {
        if self.has_staging.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut setup = locked(&self.setup);
        if self.has_staging.load(Ordering::Acquire) {
            return Ok(());
        }
        let store = &self.store;
        if setup.lock.is_none() {
            if store.has_own_folder()? {
                return Err(Error::OtherWriter { file: store.root.clone(), what: "created" });
            }
            let created = store.disk.make_folders(&store.root, 0o777)?;
            let lock = Lock::take(store, &self.options)?;
            // Another run may have come first.
            if store.disk.entries(&store.own_folder())?.len() > 1 {
                return Err(Error::OtherWriter { file: store.root.clone(), what: "created" });
            }
            (setup.lock, setup.created_roots) = (Some(lock), created);
            store.ignore_own_folder()?;
        }
        setup.has_written = true;
        store.make_private(&self.staging)?;
        store.disk.watch_for_errors(&store.root).cannot("open", &store.root)?;
        metadata::stop_inheritance(&store.disk, &self.staging)?;
        store.disk.work_in(&self.staging);
        self.has_staging.store(true, Ordering::Release);
        Ok(())
    }

    pub(super) fn archive(&self) -> Result<&Archive> {
        if let Some(archive) = self.archive.get() {
            return Ok(archive);
        }
        self.prepare()?;
        let mut setup = locked(&self.setup);
        if let Some(archive) = self.archive.get() {
            return Ok(archive);
        }
        setup.created_backup_folders.extend(self.store.make_private(&self.store.backups)?);
        self.store.ignore_backups()?;
        let archive = Archive::create(&self.store)?;
        Ok(self.archive.get_or_init(|| archive))
    }

    pub(super) fn next_slot(&self) -> Result<usize> {
        self.prepare().and_then(|()| self.slots.next(&self.store, &self.staging))
    }

    pub(super) fn slot(&self, slot: usize) -> PathBuf {
        slots::path(&self.staging, slot)
    }

    /// Remembers how a file was found. A second reading must agree with the first.
    pub(super) fn remember(&self, path: &str, seen: Seen) -> Result<()> {
        self.index.with(path, |entry| {
            let first = entry.seen.get_or_insert_with(|| Box::new(seen.clone()));
            first.is_record |= seen.is_record;
            first.is_stream |= seen.is_stream;
            first.archived_at = seen.archived_at.or(first.archived_at);
            if first.content.digest == seen.content.digest { Ok(()) } else { Err(self.changed(path)) }
        })
    }

    pub(super) fn changed(&self, path: &str) -> Error {
        Error::OtherWriter { file: self.store.path(path), what: "changed" }
    }

    /// How a file was found, reading it now if nobody has.
    pub(super) fn seen(&self, path: &str) -> Result<Seen> {
        loop {
            if let Some(seen) = self.index.with(path, |entry| entry.seen.as_deref().cloned()) {
                return Ok(seen);
            }
            let (full, read_at) = (self.store.checked(path)?, SystemTime::now());
            let (digest, stat) = self.store.disk.hash_file(&full)?.ok_or_else(|| disk::missing(&full))?;
            self.remember(path, Seen::new((digest, stat.size), &stat, Role::Other, read_at, self.mount))?;
        }
    }

    pub(super) fn archives_when_read(&self, role: Role) -> bool {
        role == Role::Record && self.options.snapshot == SnapshotMode::EveryRecord
    }

    /// Puts a file that has been seen into the snapshot, once. Without its bytes it is read again.
    pub(super) fn add_to_snapshot(&self, path: &str, bytes: Option<&[u8]>) -> Result<()> {
        let claimed = self.index.with(path, |entry| {
            let seen = entry.seen.as_mut().filter(|seen| seen.archived_at.is_none())?;
            seen.archived_at = Some(BEING_ARCHIVED);
            Some(seen.content.clone())
        });
        let Some(content) = claimed else { return Ok(()) };
        let archive = self.archive()?;
        let added = match bytes {
            Some(bytes) => archive.add(path, &content.metadata, bytes),
            None => self.archive_from_disk(archive, path, &content),
        };
        let offset = added.inspect_err(|_| archive.spoil())?;
        self.index
            .with(path, |entry| entry.seen.iter_mut().for_each(|seen| seen.archived_at = NonZeroU64::new(offset)));
        Ok(())
    }

    fn archive_from_disk(&self, archive: &Archive, path: &str, content: &Content) -> Result<u64> {
        if content.size < digest::CHUNK as u64 {
            let mut bytes = Vec::new();
            self.copy_unchanged(path, content, &mut bytes)?;
            return archive.add(path, &content.metadata, &bytes);
        }
        let member = archive.reserve(path, &content.metadata, content.size)?;
        let offset = member.offset;
        self.copy_unchanged(path, content, member).map(|()| offset)
    }

    /// Reads a file again, and fails if it no longer has this content.
    pub(super) fn copy_unchanged(&self, path: &str, content: &Content, to: impl io::Write) -> Result<()> {
        let full = self.store.path(path);
        let (file, _) = self.store.disk.open_file(&full)?.ok_or_else(|| self.changed(path))?;
        let from = self.options.interruptible(Cursor { file, offset: 0 }.take(content.size));
        let (digest, _) = digest::copy(from, to, content.size).cannot("copy", &full)?;
        if digest == content.digest { Ok(()) } else { Err(self.changed(path)) }
    }

    /// Notes that the commit takes this file away, archives it, and gives it with its full metadata.
    pub(super) fn displace(&self, path: &str, at_hand: Option<&Contents>) -> Result<Seen> {
        names::check_writable(path)?;
        let (mut seen, file) = (self.seen(path)?, || self.store.path(path));
        if seen.is_pinned {
            return Err(Error::NotReplaceable {
                file: file(),
                reason: "it is immutable, append-only or on another mount".into(),
            });
        }

        seen.content.metadata.xattrs = match at_hand.map(|contents| contents.file.xattrs()) {
            Some(Ok(xattrs)) => xattrs.into(),
            Some(Err(error)) => Err(error).cannot("read the extended attributes of", &file())?,
            None => metadata::xattrs(&self.store.disk, &file())?,
        };
        let is_first = self.index.with(path, |entry| {
            entry.seen.as_mut().is_some_and(|known| {
                known.content.metadata.xattrs = seen.content.metadata.xattrs.clone();
                !std::mem::replace(&mut known.displaced, true)
            })
        });
        if !is_first {
            return Err(Error::WrittenTwice { file: file() });
        }
        if self.options.snapshot != SnapshotMode::None {
            self.add_to_snapshot(path, at_hand.map(|contents| &*contents.bytes))?;
        }
        Ok(seen)
    }

    /// The metadata for a file at `path` that takes after no other.
    pub(super) fn model_for_new(&self, path: &str) -> Result<Model> {
        self.prepare()?;
        if path == names::IDS {
            return Ok(Model::PrivateIn(Metadata::read(&self.store.disk, &self.store.root)?));
        }
        let folder = file_path::parent(path);
        if let Some(known) = locked(&self.notes).folder_metadata.get(folder) {
            return Ok(Model::NewIn(known.clone()));
        }
        let metadata = Metadata::read(&self.store.disk, &self.store.path(self.store.real_folder_of(folder)?))?;
        locked(&self.notes).folder_metadata.insert(folder.into(), metadata.clone());
        Ok(Model::NewIn(metadata))
    }

    pub(super) fn create_slot(&self, path: &str, mode: u32) -> Result<(usize, Box<dyn File>)> {
        let slot = self.next_slot()?;
        let file = self.store.disk.open(&self.slot(slot), Open::Create(mode));
        Ok((slot, file.map_err(|source| self.cannot_stage(path, source))?))
    }

    pub(super) fn cannot_stage(&self, path: &str, source: io::Error) -> Error {
        source.downcast().unwrap_or_else(|source| Error::Io { action: "stage", file: self.store.path(path), source })
    }

    /// Writes a file for `path` into a new slot. `fill` gives the digest and size of what it wrote.
    pub(super) fn write_slot(
        &self,
        path: &str,
        model: &Model,
        fill: impl FnOnce(Cursor<&dyn File>) -> io::Result<(Digest, u64)>,
    ) -> Result<Staged> {
        let (slot, file) = self.create_slot(path, model.file_mode())?;
        let written = fill(Cursor { file: &*file, offset: 0 }).map_err(|source| self.cannot_stage(path, source))?;
        self.finish_slot(path, model, slot, &*file, written)
    }

    pub(super) fn write_bytes(&self, path: &str, model: &Model, bytes: &[u8]) -> Result<Staged> {
        self.write_slot(path, model, |to| {
            to.file.write_all_at(bytes, 0).map(|()| (Digest::of(bytes), bytes.len() as u64))
        })
    }

    pub(super) fn finish_slot(
        &self,
        path: &str,
        model: &Model,
        slot: usize,
        file: &dyn File,
        (digest, size): (Digest, u64),
    ) -> Result<Staged> {
        let (metadata, inode) = model.apply(&self.store.disk, file, &self.slot(slot), &self.store.path(path))?;
        Ok(Staged::new(Content { digest, size, metadata }, slot, inode))
    }

    /// Whether a slot holds what was written to it.
    pub(super) fn reads_back(&self, staged: &Staged) -> Result<bool> {
        let (slot, whole) = (self.slot(staged.slot), (staged.content.digest, staged.content.size));
        let milestones = locked(&self.milestones).remove(&staged.slot).unwrap_or_default();
        let file = if_present(self.store.disk.open(&slot, Open::Read)).cannot("open", &slot)?;
        file.map_or(Ok(false), |file| digest::holds(&*file, whole, &milestones).cannot("read", &slot))
    }

    /// Makes a slot the future of a path.
    pub(super) fn assign(&self, path: &str, staged: Staged) -> Result<()> {
        match self.index.with(path, |entry| entry.staged.replace(Box::new(staged))) {
            None => Ok(()),
            Some(_) => Err(Error::WrittenTwice { file: self.store.path(path) }),
        }
    }
}

impl Drop for Workspace {
    /// What cannot be removed now, the next run clears.
    fn drop(&mut self) {
        drop(self.archive.take());
        let (mut setup, disk) = (locked(&self.setup), &self.store.disk);
        if setup.is_committed {
            return;
        }
        // A journal here is one that the first store's never followed.
        if setup.has_written && disk.delete(&State::Pending.path(&self.store)).is_ok() {
            let _ = recovery::clear(&self.store);
            setup.named_snapshot.iter().for_each(|snapshot| drop(disk.delete(snapshot)));
        }
        if !setup.created_roots.is_empty()
            && disk.look(&self.store.own("quarantine")).is_ok_and(|found| found.is_none())
        {
            let _ = disk.delete_tree(&self.store.own_folder());
            setup.lock = None;
            let _ = setup.created_roots.iter().rev().try_for_each(|folder| disk.remove_folder(folder));
        }
    }
}
