//! Every bulk write: lock, snapshot, stage, verify, commit; and recovery and rollback.
//!
//! This layer knows files and bytes, not records or formats. Paths in a store are `/`-separated and relative to its
//! root. `docs/durability.md` states what is guaranteed and what is assumed of the disk.
//!
//! ```
//! use restow::lifecycle::{Options, Role, Rollback, RunKind, StoreDir, Transaction};
//!
//! # let folder = tempfile::tempdir()?;
//! # let note = folder.path().join("note.md");
//! std::fs::write(&note, "tags: [a]\n")?;
//! let stores = [StoreDir::new("notes", folder.path())];
//!
//! let run = Transaction::begin(&stores, Options::new(RunKind::Edit, "rename tags"))?;
//! let source = run.read(0, "note.md", Role::Record, 1 << 20)?;
//! run.replace(&source, b"keywords: [a]\n")?;
//! run.verify(&[])?.commit()?;
//! assert_eq!(std::fs::read(&note)?, b"keywords: [a]\n");
//!
//! let (_, way_back) = Rollback::default().stage(&stores, Options::new(RunKind::Rollback, ""))?;
//! way_back.commit()?;
//! assert_eq!(std::fs::read(&note)?, b"tags: [a]\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Names, digests and plain reading.
mod digest;
mod disk;
mod error;
mod files;
mod merkle;
mod metadata;
mod names;
mod options;
mod store;
mod walk;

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

pub use backups::{Backup, Pruned, Retention, list_backups, prune_backups};
pub use commit::{Committed, StoreOutcome};
pub use digest::Digest;
pub(crate) use digest::Hashing;
pub use error::{Error, Warning};
pub use files::Files;
pub use history::{Run, history, last_run};
pub use index::Role;

pub use journal::pending_journal;
pub use keep::kept_files;
pub use merkle::merkle_root;
pub use names::{IDS, MARKER};
pub use options::{OnProgress, Options, Phase, RunKind, SnapshotMode};
pub use recovery::recover;
pub use rollback::{Rollback, RollbackPreview};
pub use stage::Place;
pub use store::{StoreDir, Swap};
pub use stream::{Output, Stream};
pub use transaction::{Source, Transaction};
pub use verify::{Change, ChangeKind, OldAndNew, Verified};
pub use walk::{Below, Selection, Walk};

#[cfg(test)]
#[cfg(unix)]
mod tests;
