//! Every bulk write: lock, snapshot, stage, verify, commit; and recovery and rollback.
//!
//! This layer knows files and bytes, not records or formats. Paths in a store are `/`-separated and relative to its
//! root. `docs/durability.md` states what is guaranteed and what is assumed of the disk.

// Names, digests and plain reading.
mod digest;
mod disk;
mod error;
mod files;
mod merkle;
mod metadata;
mod names;
mod options;
mod path_checks;
mod store;
mod walk;
mod warning;

// Up to the commit point.
mod archive;
mod index;
mod layout;
mod lock;
mod other_writers;
mod prepare;
mod quarantine;
mod slots;
mod stage;
mod stream;
mod transaction;
mod verifier;
mod verify;
mod workspace;

// From the commit point on.
mod commit;
mod exchange;
mod journal;
mod keep;
mod recovery;
mod root_swap;
mod salvage;

// Going back.
mod backups;
mod history;
mod restore;
mod rollback;
mod snapshot;
mod target;

pub use backups::{Backup, Retention};
pub use digest::Digest;
pub use history::Run;
pub use options::{Phase, RunKind};

pub(crate) use backups::{list_backups, prune_backups};
pub(crate) use digest::Hashing;
pub(crate) use error::Error;
pub(crate) use files::Files;
pub(crate) use history::{history, last_run};
pub(crate) use index::Role;
pub(crate) use journal::pending_journal;
pub(crate) use merkle::merkle_root;
pub(crate) use names::{IDS, MARKER};
pub(crate) use options::{OnProgress, Options, SnapshotMode, ticker};
pub(crate) use recovery::recover;
pub(crate) use rollback::Rollback;
pub(crate) use stage::Place;
pub(crate) use store::{StoreDir, Swap};
pub(crate) use stream::{Output, Stream};
pub(crate) use transaction::{Source, Transaction};
pub(crate) use verify::{Change, ChangeKind, OldAndNew, Verified};
pub(crate) use walk::{Below, Selection, Walk};
pub(crate) use warning::Warning;

#[cfg(test)]
#[cfg(unix)]
mod tests;
