//! What a call can fail with.

use std::fmt;
use std::path::{Path, PathBuf};

use restow_engine::run::MIGRATION_REQUIRED;
use restow_engine::{Diagnostic, Location, Version};

use crate::lifecycle;

/// The result of a call that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless it is [`Error::RecoveryRequired`], every store is as it was.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A store, or a record in it, is too old for this call.
    #[error("{} must be migrated to version {required}{}: run `{command}`", path.display(), reason.iter().map(|why| format!(" ({why})")).collect::<String>())]
    #[non_exhaustive]
    StorageMigrationRequired {
        /// The store, or the first record that is too old.
        path: PathBuf,
        /// The version that is needed.
        required: Box<Version>,
        /// The break that stands in the way.
        reason: Option<String>,
        /// What the user should run.
        command: String,
    },
    /// A store was written by a later release.
    #[error("{} is at version {found}, and the latest that is known here is {latest}", path.display())]
    #[non_exhaustive]
    StorageTooNew {
        /// The store.
        path: PathBuf,
        /// Its version.
        found: Box<Version>,
        /// The migration set's latest.
        latest: Box<Version>,
    },
    /// A commit is unfinished. [`Migrator::recover`](crate::Migrator::recover) finishes it.
    #[error("{0}")]
    RecoveryRequired(Problems),
    /// The confirmation said no.
    #[error("the changes were declined, and nothing was written")]
    Declined,
    /// The migration set, the records or the disk stood in the way.
    #[error("{0}")]
    Refused(Problems),
}

/// Everything that was found wrong, in a fixed order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Problems {
    /// What stopped the call. There is at least one.
    pub errors: Vec<Diagnostic>,
    /// What else the user should hear of.
    pub warnings: Vec<Diagnostic>,
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl Error {
    /// The error as diagnostics, each with a stable code.
    pub fn into_problems(self) -> Problems {
        let only = |problem| Problems { errors: vec![problem], warnings: Vec::new() };
        match self {
            Self::RecoveryRequired(problems) | Self::Refused(problems) => problems,
            Self::StorageMigrationRequired { .. } => only(Diagnostic::new(MIGRATION_REQUIRED, self)),
            Self::StorageTooNew { .. } => {
                only(Diagnostic::new("storage-too-new", self).with_hint("update the program or the migration set"))
            }
            Self::Declined => only(Diagnostic::new("declined", self)),
        }
    }

    /// Adds warnings from before the failure, such as those of a recovery.
    pub(crate) fn with_warnings(mut self, warnings: Vec<Diagnostic>) -> Self {
        if let Self::RecoveryRequired(problems) | Self::Refused(problems) = &mut self {
            problems.warnings.splice(0..0, warnings);
        }
        self
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Self::Refused(Problems { errors, warnings: Vec::new() })
    }
}

impl From<Diagnostic> for Error {
    fn from(error: Diagnostic) -> Self {
        vec![error].into()
    }
}

impl From<lifecycle::Error> for Error {
    fn from(error: lifecycle::Error) -> Self {
        let problems = Problems { errors: diagnostics(&error), warnings: Vec::new() };
        if error.needs_recovery() { Self::RecoveryRequired(problems) } else { Self::Refused(problems) }
    }
}

impl From<crate::keystore::KeystoreError> for Error {
    fn from(error: crate::keystore::KeystoreError) -> Self {
        Diagnostic::new(error.code(), &error).or_hint(error.hint()).into()
    }
}

pub(crate) fn location(path: &Path) -> Location {
    Location::file(&path.to_string_lossy())
}

pub(crate) fn diagnostics(error: &lifecycle::Error) -> Vec<Diagnostic> {
    let one = |problem: &lifecycle::Error| {
        let diagnostic = Diagnostic::new(problem.code(), problem).or_hint(problem.hint().map(str::to_owned));
        problem.file().into_iter().fold(diagnostic, |diagnostic, file| diagnostic.at(location(file)))
    };
    error.problems().iter().map(one).collect()
}

pub(crate) fn warnings(warnings: &[lifecycle::Warning]) -> Vec<Diagnostic> {
    warnings.iter().map(|warning| Diagnostic::new(warning.code(), warning).at(location(warning.file()))).collect()
}

/// An I/O error on a file that is in no store.
pub(crate) fn cannot(action: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::new("io", format!("cannot {action} {}: {error}", path.display())).at(location(path))
}
