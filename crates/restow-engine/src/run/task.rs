//! What a run is asked to do, and to which stores.

use std::collections::BTreeMap;

use restow_document::{Text, Value};

use super::KeptIds;
use crate::expr::Expr;
use crate::globs::Globs;
use crate::plan::Operations;

/// A store as a run sees it.
#[derive(Clone, Debug, Default)]
pub struct StoreState {
    /// Its name.
    pub name: Text,
    /// The position of its version in the chain.
    pub version: usize,
    /// Whether its records may be of any version.
    pub is_mixed: bool,
    /// Whether the run must leave it as it is, and reads it only for its references.
    pub is_frozen: bool,
    /// Whether it is an Obsidian vault.
    pub is_vault: bool,
}

/// What a run does.
pub enum Task<'a> {
    /// Takes every record to a version.
    Migrate {
        /// The version's position.
        target: usize,
        /// The new ids that earlier runs gave.
        kept_ids: &'a KeptIds,
    },
    /// Runs operations on some files.
    Edit(Edit<'a>),
    /// Moves files in the one store that is not frozen.
    Move {
        /// The new path for each old one.
        moves: &'a BTreeMap<Text, Text>,
        /// Gives the address of each page whose collection has no `url`.
        url: Option<&'a Expr>,
    },
    /// Writes one record.
    Put {
        /// Its collection.
        collection: &'a str,
        /// Its fields, with `$file`, `$store` and `$body` where needed.
        record: &'a Value,
    },
    /// Checks every record at its store's version.
    Verify,
    /// Shows records to the host as the latest version has them. It may show more than were asked for.
    Read {
        /// Only this collection.
        collection: Option<&'a str>,
        /// Only the record with this key.
        key: Option<&'a str>,
        /// The oldest position that may be upgraded in memory.
        readable_from: usize,
    },
}

/// A one-off edit.
pub struct Edit<'a> {
    /// Where its files are.
    pub files: &'a Globs,
    /// Whether it is meant for a file.
    pub selects: &'a (dyn Fn(&str) -> bool + Sync),
    /// Where this is false of a record, nothing happens to it.
    pub condition: Option<&'a Expr>,
    /// What it does to each record.
    pub operations: &'a Operations,
    /// Whether a file with a problem is left alone, instead of stopping the run.
    pub skip_invalid: bool,
}
