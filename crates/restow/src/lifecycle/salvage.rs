//! After a commit: one more look at everything it displaced, before that is deleted.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashMap;
use restow_engine::locked;

use super::disk::{self, while_waiting};
use super::error::{Context, Error, Result};
use super::journal::{Journal, State, Step};
use super::store::Store;
use super::{Digest, Options, Phase, Warning, keep, names, root_swap, slots};
use crate::fs::{Attribute, Kind, Stat};

struct Salvage<'a> {
    store: &'a Store,
    /// Where files that moved as hard links are now, by inode.
    moved: HashMap<u64, &'a str>,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    keep: Vec<(PathBuf, PathBuf)>,
    hold: Vec<(PathBuf, PathBuf, Digest)>,
    warnings: Vec<Warning>,
}

/// Deletes the displaced files of a journal that is `Done` or `Swapped`, except those that another program wrote to
/// or may still write to.
pub(super) fn run(
    store: &Store,
    journal: &Journal,
    state: State,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let moved = journal.steps.iter().filter_map(|step| Some((step.inode?.get(), &*step.path))).collect();
    let salvage = Salvage { store, moved, found: Mutex::default() };
    let emptied = if state == State::Swapped {
        salvage.old_tree(journal, options)?
    } else {
        salvage.staging(journal, options).map(|()| Vec::new())?
    };
    let found = std::mem::take(&mut *locked(&salvage.found));
    warnings.extend(keep::keep(store, &journal.header.run, found.keep)?);
    keep::hold(store, &journal.header.run, found.hold)?;
    warnings.extend(found.warnings);
    // This fails if a program that is still in the old tree has just added to it, and then the next run looks again.
    emptied.iter().rev().try_for_each(|folder| store.disk.remove_folder(folder).cannot("remove", folder))
}

impl Salvage<'_> {
    fn staging(&self, journal: &Journal, options: &Options) -> Result<()> {
        let (disk, staging) = (&self.store.disk, self.store.staging(&journal.header.run));
        if disk.look(&staging)?.is_none_or(|stat| stat.kind != Kind::Folder) {
            return Ok(());
        }
        let steps: HashMap<usize, &Step> =
            journal.steps.iter().filter(|step| step.old.is_some()).map(|step| (step.slot, step)).collect();
        let mut displaced = Vec::new();
        for folder in journal.slot_folders(&staging) {
            if disk.look(&folder)?.is_some_and(|stat| stat.kind == Kind::Folder) {
                displaced.extend(disk.entries(&folder)?.into_iter().filter_map(|entry| {
                    let (name, moved_aside) = (entry.name.to_str()?, entry.name.to_str()?.strip_suffix(".old"));
                    let step = *steps.get(&moved_aside.unwrap_or(name).parse().ok()?)?;
                    Some((entry.inode, entry.kind, moved_aside.is_some(), step))
                }));
            }
        }
        // Neighbouring inodes share disk blocks.
        displaced.sort_unstable_by_key(|(inode, ..)| *inode);
        let tick = options.phase(Phase::CleaningUp, displaced.len());
        while_waiting(&displaced, |&(_, kind, was_moved_aside, step)| {
            let path = if was_moved_aside { slots::displaced_path } else { slots::path };
            self.displaced(path(&staging, step.slot), kind, step).map(|()| tick())
        })
    }

    /// Gives the old tree's folders, outermost first.
    fn old_tree(&self, journal: &Journal, options: &Options) -> Result<Vec<PathBuf>> {
        let (disk, tree) = (&self.store.disk, root_swap::tree_path(self.store));
        for folder in [self.store.sibling(), tree.clone()] {
            if disk.look(&folder)?.is_none_or(|stat| stat.kind != Kind::Folder) {
                return Ok(Vec::new());
            }
        }
        let steps: HashMap<&Path, &Step> = journal.steps.iter().map(|step| (Path::new(&*step.path), step)).collect();
        let entries = disk.tree(&tree, |path| path != Path::new(names::OWN_FOLDER))?;
        let (folders, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.kind == Kind::Folder);
        let folders: Vec<PathBuf> = folders.iter().map(|folder| tree.join(&folder.path)).collect();
        for folder in folders.iter().chain([&tree]).filter(|folder| disk.check_writable(folder).is_err()) {
            disk.set(folder, Attribute::Mode(0o700))?;
        }
        let tick = options.phase(Phase::CleaningUp, files.len());
        while_waiting(&files, |entry| {
            match steps.get(&*entry.path) {
                Some(step) => self.displaced(tree.join(&entry.path), entry.kind, step)?,
                None => self.unchanged(tree.join(&entry.path), &entry.path)?,
            }
            tick();
            Ok(())
        })?;
        disk.delete_tree(&tree.join(names::OWN_FOLDER))?;
        Ok([tree].into_iter().chain(folders).collect())
    }

    fn displaced(&self, file: PathBuf, kind: Kind, step: &Step) -> Result<()> {
        let (disk, path) = (&self.store.disk, Path::new(&*step.path));
        let (open, stat) = match (kind == Kind::File).then(|| disk.open_file(&file)) {
            Some(Ok(Some(opened))) => opened,
            Some(Ok(None)) => return Ok(()),
            Some(Err(Error::Io { source, .. })) if source.kind() == std::io::ErrorKind::PermissionDenied => {
                return self.keep(file, path);
            }
            Some(Err(error)) => return Err(error),
            None => return self.keep(file, path),
        };
        let live_names = self.moved.get(&stat.inode).copied().into_iter().chain([&*step.path]);
        if stat.links > 1 && live_names.into_iter().any(|name| self.is_live(&stat, Path::new(name))) {
            drop(open);
            return disk.delete(&file);
        }
        // Asked first: once it has no writer and no name in the store, its bytes are final.
        let has_writers = open.has_writers() == Some(true);
        let digest = match &step.as_read {
            // It is held, and the next run hashes it before it is deleted.
            Some(seen) if seen.has_size_and_time_of(&stat) => seen.content.digest,
            _ => disk::hash(&*open, &stat).cannot("read", &file)?,
        };
        drop(open);
        if Some(digest) != step.old && Some(digest) != step.new {
            return self.keep(file, path);
        }
        if !has_writers && !step.hold {
            return disk.delete(&file);
        }
        let mut found = locked(&self.found);
        found.warnings.extend(has_writers.then(|| Warning::StillOpen { file: self.store.root.join(path) }));
        found.hold.push((file, path.into(), digest));
        Ok(())
    }

    /// A file in the old tree that the run did not touch should be in the new one too.
    fn unchanged(&self, file: PathBuf, path: &Path) -> Result<()> {
        let disk = &self.store.disk;
        let Some(stat) = disk.look(&file)? else { return Ok(()) };
        let digest = |file: &Path| Some(disk.hash_file(file).ok()??.0);
        if self.is_live(&stat, path)
            || digest(&file).is_some_and(|old| digest(&self.store.root.join(path)) == Some(old))
        {
            return disk.delete(&file);
        }
        self.keep(file, path)
    }

    fn is_live(&self, stat: &Stat, path: &Path) -> bool {
        self.store.disk.stat(&self.store.root.join(path)).is_ok_and(|live| live.is_same_file(stat))
    }

    #[expect(clippy::unnecessary_wraps, reason = "it stands where deleting does")]
    fn keep(&self, file: PathBuf, path: &Path) -> Result<()> {
        locked(&self.found).keep.push((file, path.into()));
        Ok(())
    }
}
