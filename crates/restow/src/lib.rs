//! Safe, byte-exact migrations for data that lives in plain files: Markdown with front matter, YAML, JSON, JSON Lines
//! and TOML.
//!
//! A program that keeps its state in a folder [`embed!`]s a migration set. It reads and writes records through a
//! [`Store`], which never migrates, and gives its users a command that runs a [`Migrator`].
//!
//! ```
//! use restow::{Migrator, Store};
//!
//! #[derive(serde::Deserialize)]
//! struct Note {
//!     keywords: Vec<String>,
//!     #[serde(rename = "$body")]
//!     text: String,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let dir = folder.path();
//! std::fs::write(dir.join("tide.md"), "---\ntitle: Tide\ntags: [sea]  # only one\n---\nHigh at six.\n")?;
//! let migrations = restow::embed!("tests/notes").command_name("notes migrate");
//!
//! // An old store is upgraded in memory.
//! for note in Store::open(dir, &migrations)?.records::<Note>("notes") {
//!     assert_eq!(note?.keywords, ["sea"]);
//! }
//!
//! let report = Migrator::new(dir, &migrations).run()?;
//! assert_eq!(report.counts.changed, 1);
//! assert!(std::fs::read_to_string(dir.join("tide.md"))?.contains("keywords: [sea]  # only one\n"));
//!
//! Migrator::new(dir, &migrations).rollback(None)?;
//! assert!(std::fs::read_to_string(dir.join("tide.md"))?.contains("tags: [sea]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | get a migration set | [`embed!`], [`Migrations`] |
//! | read and write records | [`Store`] |
//! | migrate, verify, roll back, keep backups | [`Migrator`], which gives a [`Report`] |
//! | place several stores, or choose among them | [`Stores`] |
//! | tell the user what to do | [`Error`], [`Diagnostic`] |
//! | change files once, with no new version | [`Migrator::edit`], [`Migrator::move_files`] |
//! | compare single documents, or run a plan on one | [`Documents`] |
//!
//! The library never prints or exits. It works on rayon's current thread pool.

mod documents;
mod error;
mod fs;
mod keystore;
mod lifecycle;
mod marker;
mod migrations;
mod migrator;
mod pipeline;
mod scaffold;
mod store;
mod stores;

pub use documents::Documents;
pub use error::{Error, Problems, Result};
pub use lifecycle::{Backup, Digest, Phase, Retention, Run, RunKind};
pub use migrations::{Lint, LintedMigration, Migrations};
pub use migrator::{
    Edit, FileChange, Migrator, PendingMigration, Progress, Proposal, Report, StoreReport, StoreStatus,
};
pub use restow_document::{Data, Entry, Map, Number, Text, Value};
pub use restow_engine::diagnostic::{Details, Excerpt};
pub use restow_engine::diff::{Change, ChangeKind, ChangeSet};
pub use restow_engine::inventory::{Field, Finding, Inventory};
pub use restow_engine::run::{Counts, IdChange, OperationCount};
pub use restow_engine::{Applied, Bump, Diagnostic, Location, OperationId, Version};
pub use scaffold::{SetFile, init, new_migration};
pub use store::{Records, Store};
pub use stores::Stores;

// For `embed!`.
#[doc(hidden)]
pub use rust_embed as __rust_embed;
