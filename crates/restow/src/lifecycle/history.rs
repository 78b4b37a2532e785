//! The log: one small file for each run, which commits with the run.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::snapshot::check_format;
use super::store::Store;
use super::{Digest, RunKind, StoreDir};

pub(super) const FORMAT: u32 = 1;
pub(super) const FOLDER: &str = ".restow/log";
const LARGEST_ENTRY: u64 = 16 << 20;

/// What one run did to one store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Run {
    /// The version of this entry's format.
    pub format: u32,
    /// The same in every store of the run: its start in UTC, such as `20260102T030405.123456Z`.
    pub id: String,
    /// When it started, in RFC 3339.
    pub time: String,
    /// The command.
    pub kind: RunKind,
    /// The line that the command gave for the log.
    pub description: String,
    /// This store's name.
    pub store: String,
    /// The names of all stores that the run changed.
    pub stores: Vec<String>,
    /// The store's version before the run, if it had one.
    pub version_before: Option<String>,
    /// The store's version after the run, if it had one.
    pub version_after: Option<String>,
    /// Whether the store should have a marker after the run.
    pub has_marker: bool,
    /// The snapshot's file name without `.tar`.
    pub snapshot: Option<String>,
    /// For a rollback, the id of the run before which it returned.
    pub undoes: Option<String>,
    /// The Merkle root of the records that the run read.
    pub merkle_before: Digest,
    /// The Merkle root of those records, and the ones it created, afterwards.
    pub merkle_after: Digest,
    /// Files replaced.
    pub changed: usize,
    /// Files created, which includes the new names of those moved.
    pub created: usize,
    /// Files removed, which includes the old names of those moved.
    pub removed: usize,
    /// Whether a later rollback has taken it back. Only [`Migrator::history`](crate::Migrator::history) sets this.
    #[serde(skip)]
    pub undone: bool,
}

/// A store's runs, oldest first. Writes nothing.
pub(crate) fn history(store: &StoreDir) -> Result<Vec<Run>> {
    read_all(&Store::open(store)?)
}

/// A store's latest run, without reading the others.
pub(crate) fn last_run(store: &StoreDir) -> Result<Option<Run>> {
    latest(&Store::open(store)?)
}

pub(super) fn latest(store: &Store) -> Result<Option<Run>> {
    numbers(store)?.last().map(|number| read(store, *number)).transpose()
}

pub(super) fn path(number: u64) -> String {
    format!("{FOLDER}/{number:06}.json")
}

/// The number of the entry at a store-relative path.
pub(super) fn number(path: &str) -> Option<u64> {
    path.strip_prefix(FOLDER)?.strip_prefix('/')?.strip_suffix(".json")?.parse().ok().filter(|n| self::path(*n) == path)
}

pub(super) fn numbers(store: &Store) -> Result<Vec<u64>> {
    let entries = store.disk.entries(&store.path(FOLDER))?;
    let mut numbers: Vec<u64> =
        entries.iter().filter_map(|entry| number(&format!("{FOLDER}/{}", entry.name.to_str()?))).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

pub(super) fn read(store: &Store, number: u64) -> Result<Run> {
    let (bytes, file) = (store.read(&path(number), LARGEST_ENTRY)?, store.path(&path(number)));
    check_format(&bytes, FORMAT, &file)?;
    serde_json::from_slice(&bytes).map_err(|error| Error::LogDamaged { file, reason: error.to_string() })
}

pub(super) fn read_all(store: &Store) -> Result<Vec<Run>> {
    let mut runs = numbers(store)?.into_iter().map(|number| read(store, number)).collect::<Result<Vec<_>>>()?;
    let standing = standing(&runs);
    for (position, run) in runs.iter_mut().enumerate() {
        run.undone = run.kind != RunKind::Rollback && !standing.contains(&position);
    }
    Ok(runs)
}

/// The runs still in effect. They form a stack: a run pushes itself, and a rollback brings back the stack as it was
/// before the run that it names, which may itself be a rollback.
fn standing(runs: &[Run]) -> HashSet<usize> {
    let mut top = None;
    let mut top_before: Vec<Option<usize>> = Vec::new();
    let mut positions: HashMap<&str, usize> = HashMap::default();
    for (position, run) in runs.iter().enumerate() {
        top_before.push(top);
        top = match &run.undoes {
            Some(id) => positions.get(id.as_str()).and_then(|undone| *top_before.get(*undone)?),
            None => Some(position),
        };
        positions.insert(&run.id, position);
    }
    std::iter::successors(top, |position| *top_before.get(*position)?).collect()
}
