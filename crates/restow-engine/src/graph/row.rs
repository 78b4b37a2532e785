//! One row of the table: a record, or whatever else a file holds.

use std::sync::Arc;

use restow_document::{Syntax, Text};

use super::glance::Glance;
use crate::derive::Signatures;
use crate::record::Place;
use crate::run::Spooled;

/// A row's position in its table. Four bytes, since indexes hold many.
pub(super) type RowId = u32;

#[derive(Clone)]
pub(super) struct Row<'a> {
    pub(super) state: State<'a>,
    /// The file that it was read from or cut from.
    pub(super) source: Option<u32>,
    /// Its first line in that file.
    pub(super) line: u32,
    pub(super) version: u32,
    /// A hash of the key that it had at first.
    pub(super) first_key: u32,
    pub(super) signatures: Signatures,
    pub(super) glance: Option<Arc<Glance>>,
    pub(super) is_new: bool,
    /// Its text is not the one that was read.
    pub(super) is_edited: bool,
    /// Its schema is not the one that it was checked by.
    pub(super) has_new_schema: bool,
    /// The step that is under way applies to it.
    pub(super) is_in_step: bool,
    /// What it derives may be out of date.
    pub(super) is_stale: bool,
    /// It is invalid, and the run leaves it alone.
    pub(super) is_skipped: bool,
}

/// What a row is at one time.
#[derive(Clone)]
pub(super) struct State<'a> {
    pub(super) text: Spooled,
    pub(super) place: Place,
    /// Empty unless it is a record in a collection.
    pub(super) collection: Text,
    pub(super) kind: Kind<'a>,
}

/// A [`State`] that is kept for the length of a step, in a quarter of the memory.
pub(super) struct Earlier<'a> {
    pub(super) text: Spooled,
    pub(super) collection: Text,
    pub(super) kind: Kind<'a>,
    /// None if it is where it was read.
    pub(super) place: Option<Box<Place>>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    /// With the syntax that its text is in.
    Record(&'a Syntax),
    /// Markdown that is in no collection, and matters only for its links.
    Page,
    /// A page whose bytes are not UTF-8, so that they can be searched but not changed.
    Undecodable,
    /// What stands between the records of a file.
    Filler,
    /// A file that is not read.
    Attachment,
    /// Nothing any more: an operation removed it.
    Removed,
    /// It gave way to another record.
    Merged(RowId),
    /// A co-signature that could not be made again.
    Dropped,
    /// A filler whose records are all gone.
    Vanished,
}

impl State<'_> {
    pub(super) fn is_gone(&self) -> bool {
        matches!(self.kind, Kind::Removed | Kind::Merged(_) | Kind::Dropped | Kind::Vanished)
    }

    pub(super) fn is_record(&self) -> bool {
        matches!(self.kind, Kind::Record(_))
    }

    pub(super) fn file(&self) -> (&str, &str) {
        (&self.place.store, &self.place.file)
    }
}

impl<'a> Row<'a> {
    pub(super) fn new(state: State<'a>, source: Option<u32>, version: usize) -> Self {
        Self {
            line: u32::try_from(state.place.line).unwrap_or(u32::MAX),
            state,
            source,
            version: version as u32,
            first_key: 0,
            signatures: Signatures::default(),
            glance: None,
            is_new: false,
            is_edited: false,
            has_new_schema: false,
            is_in_step: false,
            is_stale: false,
            is_skipped: false,
        }
    }

    /// The row of a record that is in no file yet. It gets its state from `Table::save`.
    pub(super) fn created(source: Option<u32>, version: usize) -> Self {
        let state =
            State { text: Spooled::default(), place: Place::new("", ""), collection: Text::new(), kind: Kind::Removed };
        Self { is_new: true, is_in_step: true, is_stale: true, ..Self::new(state, source, version) }
    }
}
