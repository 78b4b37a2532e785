//! `swap: files`: taking a journal's steps one by one, for the first time or again after a crash.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;
use rayon::prelude::*;
use restow_engine::file_path::{self};
use restow_engine::locked;

use super::disk::{self, parent};
use super::error::{Context, Error, Result};
use super::journal::{Journal, Step};
use super::path_checks::{ExactNames, RealFolders};
use super::store::Store;
use super::{Digest, Options, Phase, Warning, keep, names, slots};
use crate::fs::{Kind, Rename, Stat, if_present};

/// How often a name is cleared of another program's file before giving up.
const ATTEMPTS: usize = 16;

/// How far a step got before a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Waiting,
    /// Waiting, and its old file has left its place already.
    Displaced,
    Taken,
    /// A file to remove is gone already.
    Needless,
    /// A file to remove has been written to since.
    Rewritten,
    /// The staged file is gone or damaged.
    Lost,
}

pub(super) struct Exchange<'a> {
    store: &'a Store,
    journal: &'a Journal,
    staging: PathBuf,
    can_exchange: AtomicBool,
    warnings: Mutex<Vec<Warning>>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(store: &'a Store, journal: &'a Journal) -> Self {
        let staging = store.staging(&journal.header.run);
        Self { store, journal, staging, can_exchange: AtomicBool::new(true), warnings: Mutex::default() }
    }

    pub(super) fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut locked(&self.warnings))
    }

    /// Finds out by digest how far each step got, because taking an exchange again would undo it.
    pub(super) fn survey(&self) -> Result<Vec<Status>> {
        let mut folders = RealFolders::of(self.store);
        self.journal.paths().try_for_each(|path| folders.check_above(path))?;
        let has_staging = self.store.disk.look(&self.staging)?.is_some();
        self.journal.steps.par_iter().with_min_len(64).map(|step| self.status(step, has_staging)).collect()
    }

    fn status(&self, step: &Step, has_staging: bool) -> Result<Status> {
        let is_displaced = self.store.disk.look(&slots::displaced_path(&self.staging, step.slot))?.is_some();
        if is_displaced && step.new.is_none() {
            return Ok(Status::Taken);
        }
        let live_digest = self.file_at(&self.store.path(&step.path))?.map(|(digest, _)| digest);
        let Some(new) = step.new else {
            return Ok(match live_digest {
                None => Status::Needless,
                digest if digest == step.old => Status::Waiting,
                Some(_) => Status::Rewritten,
            });
        };
        let only_metadata_changes = step.old == step.new;
        let Some((digest, slot)) = self.file_at(&slots::path(&self.staging, step.slot))? else {
            let is_lost = live_digest == step.old && !only_metadata_changes && (step.old.is_some() || !has_staging);
            return Ok(if is_lost { Status::Lost } else { Status::Taken });
        };
        let is_staged_inode = step.inode.is_some_and(|inode| inode.get() == slot.inode);
        let holds_new =
            if only_metadata_changes { is_staged_inode || is_displaced } else { digest == new || is_staged_inode };
        Ok(match holds_new {
            true if is_displaced => Status::Displaced,
            true => Status::Waiting,
            false if Some(digest) != step.old && (live_digest == step.old || is_displaced && live_digest.is_none()) => {
                Status::Lost
            }
            false => Status::Taken,
        })
    }

    fn file_at(&self, path: &Path) -> Result<Option<(Digest, Stat)>> {
        match self.store.disk.look(path)? {
            Some(stat) if stat.kind == Kind::File => self.store.disk.hash_file(path),
            _ => Ok(None),
        }
    }

    /// Takes the steps that are left, and makes them all durable.
    ///
    /// Names are given up before any is taken, so that a file can become a folder or change only its case.
    pub(super) fn run(&self, statuses: &[Status], options: &Options) -> Result<()> {
        let (store, header) = (self.store, &self.journal.header);
        let steps = || self.journal.steps.iter().zip(statuses.iter().copied());
        let tick = options.phase(Phase::Exchanging, statuses.len());
        // A lost file may be the new name of one that is to be removed.
        let may_remove = !statuses.contains(&Status::Lost);
        for (step, status) in steps().filter(|(step, _)| step.new.is_none()) {
            match status {
                Status::Waiting if may_remove => self.displace(step)?,
                Status::Rewritten => locked(&self.warnings).push(Warning::NotRemoved { file: store.path(&step.path) }),
                _ => {}
            }
            tick();
        }
        self.remove_folders()?;
        for (path, slot) in &header.created_folders {
            self.place_folder(path, &slots::path(&self.staging, *slot))?;
        }
        let mut folders = RealFolders::of(store);
        self.journal.steps.iter().try_for_each(|step| folders.check_above(&step.path))?;
        let take = |(step, status): (&Step, &Status)| {
            match status {
                _ if step.new.is_none() => return Ok(()),
                Status::Waiting if step.old.is_some() => self.replace(step)?,
                Status::Waiting | Status::Displaced => {
                    self.place(&step.path, &slots::path(&self.staging, step.slot))?
                }
                _ => {}
            }
            tick();
            Ok(())
        };
        // The log entry and the marker come last.
        let in_any_order = statuses.len().saturating_sub(2);
        self.journal.steps.par_iter().zip(statuses).take(in_any_order).with_min_len(256).try_for_each(take)?;
        self.journal.steps.iter().zip(statuses).skip(in_any_order).try_for_each(take)?;
        let parents: HashSet<&str> = self.journal.paths().map(file_path::parent).collect();
        let parents = parents.into_iter().map(|folder| store.path(folder));
        store.disk.sync_all(self.journal.slot_folders(&self.staging).into_iter().chain(parents))
    }

    fn remove_folders(&self) -> Result<()> {
        let (disk, header) = (&self.store.disk, &self.journal.header);
        let created: HashSet<String> = header.created_folders.iter().map(|(path, _)| names::fold(path)).collect();
        let exact_names = ExactNames::of(self.store);
        for path in &header.removed_folders {
            // Where case is ignored, the old name leads to the new folder once that is in place.
            if created.contains(&names::fold(path)) && !exact_names.contains(path)? {
                continue;
            }
            let folder = self.store.path(path);
            match if_present(disk.remove_folder(&folder)) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                result => drop(result.cannot("remove", &folder)?),
            }
        }
        Ok(())
    }

    fn displace(&self, step: &Step) -> Result<()> {
        let (file, aside) = (self.store.path(&step.path), slots::displaced_path(&self.staging, step.slot));
        if_present(self.store.disk.rename(&file, &aside, Rename::Replace)).cannot("remove", &file).map(drop)
    }

    fn replace(&self, step: &Step) -> Result<()> {
        let (file, slot) = (self.store.path(&step.path), slots::path(&self.staging, step.slot));
        if self.can_exchange.load(Ordering::Relaxed) {
            match if_present(self.store.disk.rename(&slot, &file, Rename::Exchange)) {
                Ok(Some(())) => return Ok(()),
                // With nothing to put in its place, the old file has to stay.
                Ok(None) if self.store.disk.look(&slot)?.is_none() => return Err(disk::missing(&slot)),
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    self.can_exchange.store(false, Ordering::Relaxed)
                }
                Err(error) => return Err(error).cannot("replace", &file),
            }
        }
        // Renaming over the old file would destroy a save that came in just now.
        self.displace(step)?;
        self.place(&step.path, &slot)
    }

    fn place_folder(&self, path: &'a str, slot: &Path) -> Result<()> {
        let is_folder =
            |path: &Path| Ok::<_, Error>(self.store.disk.look(path)?.is_some_and(|s| s.kind == Kind::Folder));
        RealFolders::of(self.store).check_above(path)?;
        // Another program's folder will do, unless a crash left the new one in its slot with files in it.
        let is_needed = !is_folder(&self.store.path(path))? || !self.store.disk.entries(slot)?.is_empty();
        if is_folder(slot)? && is_needed { self.place(path, slot) } else { Ok(()) }
    }

    /// Never overwrites: whatever has taken the name meanwhile is kept and reported.
    fn place(&self, path: &str, slot: &Path) -> Result<()> {
        let (disk, file) = (&self.store.disk, self.store.path(path));
        for _ in 1..ATTEMPTS {
            match disk.place(slot, &file) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    // A file that was placed as a hard link is still in its slot too.
                    let digest = |path| Ok::<_, Error>(self.file_at(path)?.map(|(digest, _)| digest));
                    let is_placed = disk.look(slot)?.zip(disk.look(&file)?).is_some_and(|(a, b)| a.is_same_file(&b));
                    if is_placed || digest(slot)?.zip(digest(&file)?).is_some_and(|(staged, live)| staged == live) {
                        return Ok(());
                    }
                    let kept = keep::keep(self.store, &self.journal.header.run, vec![(file.clone(), path.into())])?;
                    locked(&self.warnings).extend(kept);
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    disk.sync_all(disk.make_folders(&parent(&file), 0o777)?.iter().map(|folder| parent(folder)))?;
                }
                result => return result.cannot("create", &file),
            }
        }
        disk.place(slot, &file).cannot("create", &file)
    }
}
