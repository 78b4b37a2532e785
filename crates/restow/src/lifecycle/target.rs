//! Which snapshots a rollback returns to.

use std::path::Path;

use super::error::{Error, Result};
use super::snapshot::Snapshot;
use super::store::Store;
use super::{Run, RunKind, history};

/// One store's way back.
pub(super) struct Target {
    pub(super) position: usize,
    /// That of the run to undo.
    pub(super) snapshot: Snapshot,
    /// Those of the later runs that are still in effect, oldest first.
    pub(super) later: Vec<Snapshot>,
    /// The store's version now, as far as its log knows.
    pub(super) version: Option<String>,
}

impl Target {
    pub(super) fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        [&self.snapshot].into_iter().chain(&self.later)
    }

    pub(super) fn snapshot_number(&self, number: usize) -> &Snapshot {
        self.snapshots().nth(number).unwrap_or(&self.snapshot)
    }
}

/// Finds the run by a snapshot's id or path, or else the latest that has not been undone, in every store it changed.
pub(super) fn find(stores: &[Store], name: Option<&str>) -> Result<Vec<Target>> {
    // A snapshot that is named has to work even when the log does not.
    let read_log = |store| history::read_all(store).or_else(|error| name.map(|_| Vec::new()).ok_or(error));
    let logs = stores.iter().map(read_log).collect::<Result<Vec<_>>>()?;
    let mut named = name.map(|name| open_named(stores, &logs, name)).transpose()?;
    let can_be_undone = |run: &&Run| run.kind != RunKind::Rollback && !run.undone && run.snapshot.is_some();
    let id = match &named {
        Some((_, snapshot)) => snapshot.header.run.id.clone(),
        None => logs
            .iter()
            .filter_map(|log| log.iter().rfind(can_be_undone))
            .map(|run| run.id.clone())
            .max()
            .ok_or(Error::NothingToUndo)?,
    };
    let mut targets = Vec::new();
    for (position, (store, log)) in stores.iter().zip(&logs).enumerate() {
        let from_here_on = log.iter().position(|run| run.id == id).and_then(|start| log.get(start..)?.split_first());
        let snapshot = match (named.take_if(|(owner, _)| *owner == position), from_here_on) {
            (Some((_, snapshot)), _) => snapshot,
            (None, Some((run, _))) => {
                let name = run.snapshot.clone().unwrap_or_default();
                open(store, &name)?.ok_or(Error::SnapshotNotFound { name })?
            }
            (None, None) => continue,
        };
        let later = in_effect(from_here_on.map_or(&[], |(_, later)| later));
        let later =
            later.iter().filter_map(|run| open(store, run.snapshot.as_ref()?).transpose()).collect::<Result<_>>()?;
        let version = log.last().unwrap_or(&snapshot.header.run).version_after.clone();
        targets.push(Target { position, snapshot, later, version });
    }
    Ok(targets)
}

/// Leaves out each rollback together with what it undid.
fn in_effect(runs: &[Run]) -> Vec<&Run> {
    let (mut rest, mut kept) = (runs, Vec::new());
    while let Some((last, before)) = rest.split_last() {
        let undone = before.iter().position(|run| last.undoes.as_ref() == Some(&run.id));
        kept.extend(undone.is_none().then_some(last));
        rest = undone.and_then(|start| before.get(..start)).unwrap_or(before);
    }
    kept.reverse();
    kept
}

fn open(store: &Store, id: &str) -> Result<Option<Snapshot>> {
    let path = store.snapshot(id);
    let is_plain_name = path.parent() == Some(&store.backups);
    (is_plain_name && store.disk.look(&path)?.is_some()).then(|| Snapshot::open(&store.disk, &path)).transpose()
}

/// Gives the snapshot with the position of its store.
fn open_named(stores: &[Store], logs: &[Vec<Run>], name: &str) -> Result<(usize, Snapshot)> {
    let id = name.strip_suffix(".tar").unwrap_or(name);
    let mut found = stores.iter().find_map(|store| open(store, id).transpose()).transpose()?;
    if let (None, Some(Store { files, .. })) = (&found, stores.first()) {
        let path = files.disk.locate(Path::new(name))?;
        found = files.disk.look(&path)?.map(|_| Snapshot::open(&files.disk, &path)).transpose()?;
    }
    let snapshot = found.ok_or_else(|| Error::SnapshotNotFound { name: name.into() })?;
    let (run, location) = (&snapshot.header.run, &snapshot.header.location);
    let owner = (logs.iter().position(|log| log.iter().any(|logged| logged.snapshot == run.snapshot)))
        .or_else(|| stores.iter().position(|store| store.location() == *location))
        .or_else(|| stores.iter().position(|store| store.name == run.store));
    match owner {
        Some(owner) => Ok((owner, snapshot)),
        None => Err(Error::SnapshotOfOtherStore { store: run.store.clone(), file: snapshot.path }),
    }
}
