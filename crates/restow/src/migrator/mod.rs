//! Everything that changes a store in bulk, and what goes with it: status, history, backups and recovery.

mod arguments;
mod dry_run;
mod edit;
mod history;
mod ids;
pub(crate) mod ignored;
mod inspect;
mod migrate;
mod moves;
mod proposal;
mod report;
mod save;
mod session;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use restow_engine::Version;

pub use edit::Edit;
pub use migrate::{PendingMigration, StoreStatus};
pub use proposal::{FileChange, Proposal};
pub use report::{Report, StoreReport};

pub(crate) use proposal::LARGEST_SHOWN;
pub(crate) use session::Session;

use crate::lifecycle::{OnProgress, Options, Phase, RunKind};
use crate::stores::Located;
use crate::{Migrations, Result, Stores};

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub phase: Phase,
    /// The files that this phase has done.
    pub done: usize,
    /// The files that this phase has to do.
    pub total: usize,
}

type Confirm<'m> = Arc<dyn Fn(&Proposal<'_>) -> bool + 'm>;

/// Migrates, edits and rolls back stores. Each run is audited, snapshotted, staged, verified and then committed all or
/// nothing.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let dir = folder.path();
/// # std::fs::write(dir.join("tide.md"), "---\ntitle: Tide\ntags: [sea]\n---\n")?;
/// let migrations = restow::embed!("tests/notes");
/// let migrator = restow::Migrator::new(dir, &migrations)
///     .on_progress(|progress| eprintln!("{:?}: {} of {}", progress.phase, progress.done, progress.total))
///     .confirm(|proposal| proposal.report().counts.removed == 0);
///
/// assert_eq!(migrator.status()?[0].pending[0].description, "tags become keywords");
/// let snapshot = migrator.run()?.snapshot;
/// migrator.rollback(snapshot.as_deref())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Every call fails with an [`Error`](crate::Error), and unless that is `RecoveryRequired` the stores are as they were.
#[derive(Clone)]
#[must_use = "nothing happens until `run` or another command is called"]
pub struct Migrator<'m> {
    pub(crate) stores: Stores,
    pub(crate) migrations: &'m Migrations,
    target: Option<Version>,
    is_dry_run: bool,
    force: bool,
    is_relative_to_working_directory: bool,
    pub(crate) signing_keys: Vec<PathBuf>,
    allow_unsigned: bool,
    verify_with: Vec<String>,
    progress: Option<OnProgress>,
    confirm: Option<Confirm<'m>>,
    cancel: Arc<AtomicBool>,
}

impl<'m> Migrator<'m> {
    /// Takes the folder of a set's one store, or [`Stores`]. Nothing is read yet.
    pub fn new(stores: impl Into<Stores>, migrations: &'m Migrations) -> Self {
        Self {
            stores: stores.into(),
            migrations,
            target: None,
            is_dry_run: false,
            force: false,
            is_relative_to_working_directory: false,
            signing_keys: Vec::new(),
            allow_unsigned: false,
            verify_with: Vec::new(),
            progress: None,
            confirm: None,
            cancel: Arc::default(),
        }
    }

    /// Makes [`Migrator::run`] stop at a version, instead of the latest.
    pub fn target(self, version: Version) -> Self {
        Self { target: Some(version), ..self }
    }

    /// Makes every check and writes nothing, not even a lock. The [confirmation](Self::confirm) still sees the changes.
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }

    /// Lets a rollback discard later work. Its own snapshot keeps that.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Starts the paths of edits and moves at the working directory, as a command line does, instead of the store's root.
    /// Those that lie outside every store are then changed as they would be with no migration set.
    pub fn from_working_directory(self) -> Self {
        Self { is_relative_to_working_directory: true, ..self }
    }

    /// Adds a private key file, or a folder of them.
    pub fn signing_keys(mut self, path: impl Into<PathBuf>) -> Self {
        self.signing_keys.push(path.into());
        self
    }

    /// Consents to losing the signatures whose keys are not held. Otherwise only the confirmation can.
    pub fn allow_unsigned(self, allow_unsigned: bool) -> Self {
        Self { allow_unsigned, ..self }
    }

    /// Adds a shell command that must succeed in a disposable copy of the result.
    pub fn verify_with(mut self, command: impl Into<String>) -> Self {
        self.verify_with.push(command.into());
        self
    }

    /// Reports long work, from any thread.
    pub fn on_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(move |phase, done, total| report(Progress { phase, done, total }))), ..self }
    }

    /// Asks before each commit that would change anything. A no gives [`Error::Declined`](crate::Error::Declined).
    pub fn confirm(self, ask: impl Fn(&Proposal<'_>) -> bool + 'm) -> Self {
        Self { confirm: Some(Arc::new(ask)), ..self }
    }

    /// Stops a run once the flag is set, as by a signal handler. Past the commit point, the run finishes.
    pub fn cancel_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: flag, ..self }
    }

    fn locate(&self) -> Result<Vec<Located>> {
        self.stores.locate(self.migrations)
    }

    fn options(&self, kind: RunKind, description: impl Into<String>) -> Options {
        Options { cancel: self.cancel.clone(), progress: self.progress.clone(), ..Options::new(kind, description) }
    }
}

impl fmt::Debug for Migrator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migrator")
            .field("stores", &self.stores)
            .field("migrations", self.migrations)
            .finish_non_exhaustive()
    }
}
