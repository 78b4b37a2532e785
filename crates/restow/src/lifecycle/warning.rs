//! What the user should hear of, although nothing went wrong.

use std::path::{Path, PathBuf};

/// Something that did not stop the run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Warning {
    #[error("{} has other hard links, which keep the old content", file.display())]
    HardLinks { file: PathBuf },
    #[error("another program wrote to {} as it was replaced; that version is kept at {}", file.display(), at.display())]
    Kept { file: PathBuf, at: PathBuf },
    #[error("a program still has the old {} open, and should be restarted; the next run checks it again", file.display())]
    StillOpen { file: PathBuf },
    #[error("{} was written to after the run was interrupted, so it was not removed", file.display())]
    NotRemoved { file: PathBuf },
    #[error("{} cannot be exchanged as a whole ({reason}), so its files are exchanged one by one", file.display())]
    SwapFallback { file: PathBuf, reason: String },
    #[error("finished the interrupted run {run} in {}", file.display())]
    Recovered { file: PathBuf, run: String },
    #[error("the run is complete, but the next one has to clean up in {}: {reason}", file.display())]
    NotCleanedUp { file: PathBuf, reason: String },
    #[error("{} was created after the run, and stays at the newer version", file.display())]
    LaterRecord { file: PathBuf },
}

impl Warning {
    /// A stable name for the kind of warning.
    pub(crate) fn code(&self) -> &'static str {
        match self {
            Self::HardLinks { .. } => "hard-links",
            Self::Kept { .. } => "write-kept",
            Self::StillOpen { .. } => "still-open",
            Self::NotRemoved { .. } => "not-removed",
            Self::SwapFallback { .. } => "swap-fallback",
            Self::Recovered { .. } => "recovered",
            Self::NotCleanedUp { .. } => "not-cleaned-up",
            Self::LaterRecord { .. } => "mixed-versions",
        }
    }

    /// The file or store concerned, as an absolute path.
    pub(crate) fn file(&self) -> &Path {
        match self {
            Self::HardLinks { file }
            | Self::Kept { file, .. }
            | Self::StillOpen { file }
            | Self::NotRemoved { file }
            | Self::SwapFallback { file, .. }
            | Self::Recovered { file, .. }
            | Self::NotCleanedUp { file, .. }
            | Self::LaterRecord { file } => file,
        }
    }
}
