//! Listing, checking and pruning snapshots.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::error::Result;
use super::journal::State;
use super::path_checks::RealFolders;
use super::snapshot::Snapshot;
use super::store::Store;
use super::{Options, Run, StoreDir, Warning, history, recovery};
use crate::fs::Kind;

/// A snapshot on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Backup {
    /// The file's name without `.tar`.
    pub id: String,
    /// The file.
    pub path: PathBuf,
    /// Its size in bytes.
    pub size: u64,
    /// The run that took it; `None` if neither the log nor the file can say.
    pub run: Option<Run>,
    /// When it was taken, by its name.
    taken: Timestamp,
}

/// Which snapshots [`Migrator::prune_backups`](crate::Migrator::prune_backups) spares: those that meet either condition. With neither it deletes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    /// This many of the newest.
    pub keep: Option<usize>,
    /// Those up to this age.
    pub older_than: Option<Duration>,
}

/// What [`prune_backups`] did.
#[derive(Debug)]
pub(crate) struct Pruned {
    /// The snapshots deleted, oldest first.
    pub deleted: Vec<Backup>,
    /// From the recovery that comes first.
    pub warnings: Vec<Warning>,
}

/// A store's snapshots, oldest first. Writes nothing.
pub(crate) fn list_backups(store: &StoreDir) -> Result<Vec<Backup>> {
    list(&Store::open(store)?)
}

impl Backup {
    /// Checks every byte of the snapshot.
    pub(crate) fn verify(&self) -> Result<()> {
        Snapshot::open(&super::disk::Disk::real(), &self.path)?.verify(drop)
    }
}

/// Deletes old snapshots, under the store's lock. It works on a full disk.
pub(crate) fn prune_backups(store: &StoreDir, retention: Retention, options: &Options) -> Result<Pruned> {
    prune(Store::open(store)?, retention, options)
}

pub(super) fn prune(store: Store, retention: Retention, options: &Options) -> Result<Pruned> {
    let stores = [store];
    let locks = recovery::lock_all(&stores, options)?;
    let [store] = &stores;
    let warnings = match recovery::recover_locked(&stores, &locks, options, false) {
        // Pruning may be what recovery needs.
        Err(error) if error.problems().iter().all(|problem| problem.is_caused_by_full_disk()) => Vec::new(),
        result => result?,
    };
    let mut deleted = list(store)?;
    let unfinished = usize::from(store.disk.look(&State::Pending.path(store))?.is_some());
    let keep =
        if retention.older_than.is_some() { retention.keep.unwrap_or(0) } else { retention.keep.unwrap_or(usize::MAX) };
    deleted.truncate(deleted.len().saturating_sub(keep.max(unfinished)));
    if let Some(age) = retention.older_than {
        let limit = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
        deleted.retain(|backup| backup.taken < limit);
    }
    deleted.iter().try_for_each(|backup| store.disk.delete(&backup.path))?;
    if locks.iter().any(Option::is_some) {
        // The disk may still be full.
        let _ = store.ignore_own_folder();
    }
    Ok(Pruned { deleted, warnings })
}

pub(super) fn list(store: &Store) -> Result<Vec<Backup>> {
    if store.has_own_backups() && store.has_own_folder()? {
        RealFolders::of(store).check_above(".restow/backups/snapshot")?;
    }
    let log = history::read_all(store).unwrap_or_default();
    let logged: foldhash::HashMap<&str, &Run> =
        log.iter().filter_map(|run| Some((run.snapshot.as_deref()?, run))).collect();
    let mut backups = Vec::new();
    for entry in store.disk.entries(&store.backups)?.iter().filter(|entry| entry.kind == Kind::File) {
        let id =
            entry.name.to_str().and_then(|name| name.strip_suffix(".tar")).filter(|id| id.starts_with("snapshot-v"));
        let Some((id, taken)) =
            id.and_then(|id| Some((id, id.rsplit('-').take(2).find_map(|part| part.parse().ok())?)))
        else {
            continue;
        };
        let path = store.snapshot(id);
        let Some(stat) = store.disk.look(&path)? else { continue };
        let run = match logged.get(id) {
            Some(run) => Some((*run).clone()),
            None => {
                let header = Snapshot::open(&store.disk, &path).ok().map(|snapshot| snapshot.header);
                // Another store may keep its snapshots in the same folder.
                if !store.has_own_backups() && header.as_ref().is_none_or(|header| header.location != store.location())
                {
                    continue;
                }
                header.map(|header| header.run)
            }
        };
        backups.push(Backup { id: id.into(), path, size: stat.size, run, taken });
    }
    backups.sort_by(|a, b| (a.taken, &a.id).cmp(&(b.taken, &b.id)));
    Ok(backups)
}
