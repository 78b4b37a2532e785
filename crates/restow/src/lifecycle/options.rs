//! How a run is to go.

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

/// The command behind a run, as the log names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is the command of that name")]
pub enum RunKind {
    Migrate,
    Edit,
    Mv,
    Baseline,
    Init,
    Put,
    Rollback,
    Recover,
    Prune,
}

impl fmt::Display for RunKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a run's snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SnapshotMode {
    /// Every record read, and whatever else the commit displaces.
    EveryRecord,
    /// What the commit displaces.
    Displaced,
    /// There is no snapshot, and the run cannot be undone. It is logged only if it changes several stores.
    None,
}

/// The kinds of long work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Records are read, changed and staged.
    Reading,
    /// A rollback stages files from a snapshot.
    Restoring,
    /// Staged files are read back.
    Verifying,
    /// Everything is synced, and checked for other writers.
    Syncing,
    /// Files are put in place.
    Exchanging,
    /// What was displaced is checked and deleted.
    CleaningUp,
}

/// Told the phase, the files done and their total, from any thread.
pub(crate) type OnProgress = Arc<dyn Fn(Phase, usize, usize) + Send + Sync>;

/// Settings of one run.
#[derive(Clone)]
pub(crate) struct Options {
    /// The command.
    pub kind: RunKind,
    /// One line for the log.
    pub description: String,
    /// What to archive.
    pub snapshot: SnapshotMode,
    /// Once set, calls before the commit point fail with [`Error::Interrupted`]. After it the commit finishes.
    pub cancel: Arc<AtomicBool>,
    /// Hears of long work.
    pub progress: Option<OnProgress>,
    /// How long to wait for a lock.
    pub lock_wait: Duration,
}

impl Options {
    /// The usual settings for a command: `migrate` archives every record, and `put` nothing.
    pub(crate) fn new(kind: RunKind, description: impl Into<String>) -> Self {
        Self {
            kind,
            description: description.into(),
            snapshot: match kind {
                RunKind::Migrate => SnapshotMode::EveryRecord,
                RunKind::Put => SnapshotMode::None,
                _ => SnapshotMode::Displaced,
            },
            cancel: Arc::default(),
            progress: None,
            lock_wait: Duration::from_secs(3),
        }
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Lets an interrupt end a long copy.
    pub(super) fn interruptible<R: Read>(&self, reader: R) -> impl Read + use<'_, R> {
        Interruptible(self, reader)
    }

    /// Starts a phase. Call the result once for each file done.
    pub(super) fn phase(&self, phase: Phase, total: usize) -> impl Fn() + Sync + '_ {
        ticker(self.progress.as_ref(), phase, total)
    }
}

/// Reports that a phase starts, and gives a function to call after each of its items.
pub(crate) fn ticker(progress: Option<&OnProgress>, phase: Phase, total: usize) -> impl Fn() + Sync + '_ {
    let done = std::sync::atomic::AtomicUsize::new(0);
    progress.iter().for_each(|report| report(phase, 0, total));
    move || {
        if let Some(report) = progress {
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            if done.is_multiple_of(256) || done == total {
                report(phase, done, total);
            }
        }
    }
}

struct Interruptible<'a, R>(&'a Options, R);

impl<R: Read> Read for Interruptible<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.check_cancelled().map_err(io::Error::other)?;
        self.1.read(buffer)
    }
}
