//! What a run did.

use std::path::PathBuf;
use std::time::Duration;

use restow_engine::run::{Counts, OperationCount};
use restow_engine::{Diagnostic, Version};

use crate::lifecycle::{Digest, Run};

/// What a run did or, before its commit and in a dry run, what it would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The stores that it was about.
    pub stores: Vec<StoreReport>,
    /// Each operation with the number of nodes that it applied to.
    pub operations: Vec<OperationCount>,
    /// Records, signatures and links.
    pub counts: Counts,
    /// How many files are changed, moved, created or removed. The marker is one.
    pub files: usize,
    /// The id of the snapshot that undoes it.
    pub snapshot: Option<String>,
    /// For a rollback, the run that it undoes.
    pub undoes: Option<Run>,
    /// How long it took, without waiting for a confirmation.
    pub duration: Duration,
    /// What the user should hear of.
    pub warnings: Vec<Diagnostic>,
}

/// One store's part in a run.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StoreReport {
    /// Its name.
    pub name: String,
    /// Its folder.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its version before, if it has one.
    pub from: Option<Version>,
    /// Its version after.
    pub to: Option<Version>,
    /// The Merkle root of the records that the run read, as they are now.
    pub merkle_root: Option<Digest>,
}

pub(super) fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Report {
    /// Whether a record goes unsigned or a co-signature is dropped, which needs consent.
    pub fn loses_signatures(&self) -> bool {
        self.counts.signatures_lost + self.counts.cosignatures_dropped > 0
    }
}
