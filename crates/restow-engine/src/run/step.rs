//! One migration, or one one-off change, as a record goes through it.

use std::sync::Arc;

use restow_document::Text;

use super::{Run, Tally, Task};
use crate::bindings::{Bindings, Isolated};
use crate::path::Path;
use crate::plan::{Operation, Operations, Plan, Position};
use crate::record::{Record, Schemas};
use crate::schema::Schema;
use crate::tree::Edited;

pub(crate) struct Step<'a> {
    pub(crate) operations: &'a Operations,
    /// None for a one-off change, which leaves each record at its version.
    pub(crate) migration: Option<Migration<'a>>,
    /// The number in the run of its first operation.
    pub(crate) offset: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Migration<'a> {
    pub(crate) plan: &'a Plan,
    /// The position that it starts from.
    pub(crate) from: usize,
    pub(crate) schemas: Schemas<'a>,
}

impl<'a> Step<'a> {
    pub(super) fn migration(plan: &'a Plan, from: usize, schemas: &'a [Arc<Schema>], offset: usize) -> Self {
        let schemas = Schemas { near: &schemas[from + 1], far: &schemas[from] };
        Self { operations: &plan.operations, migration: Some(Migration { plan, from, schemas }), offset }
    }

    pub(crate) fn preserve(&self) -> &'a [Path] {
        self.migration.map_or(&[], |migration| &migration.plan.preserve)
    }

    /// Its operations, each with its number in the run.
    pub(crate) fn numbered(&self) -> impl Iterator<Item = (usize, &'a Operation)> + use<'a> {
        (self.offset..).zip(self.operations.list())
    }

    /// The position of a record's version after this step.
    pub(crate) fn after(&self, version: usize) -> usize {
        version + usize::from(self.migration.is_some_and(|migration| migration.from == version))
    }

    /// Whether a record at some version has been through this step already.
    pub(crate) fn is_behind(&self, version: usize) -> bool {
        self.migration.is_none_or(|migration| version > migration.from)
    }

    /// Whether the step applies to a record at some version. If so, the record is made ready for it.
    pub(crate) fn enter(&self, run: &Run<'a>, record: &mut Record<'a>, version: usize) -> Edited<bool> {
        let Some(migration) = self.migration else {
            return match &run.task {
                // Only a graph reads files that the edit is not meant for.
                Task::Edit(edit) if !run.needs_graph || (edit.selects)(&record.place.file) => {
                    Bindings::new(record, &Isolated).test(edit.condition)
                }
                _ => Ok(false),
            };
        };
        if migration.from != version {
            return Ok(false);
        }
        (record.schemas, record.old) = (migration.schemas, record.data.clone());
        if record.collection.is_empty() {
            reclassify(record)?;
        }
        Ok(!record.collection.is_empty())
    }

    /// Makes a record one of the step's target version.
    pub(crate) fn leave(&self, record: &mut Record<'a>) -> Edited {
        let Some(Migration { plan, schemas, .. }) = self.migration else { return Ok(()) };
        if !std::ptr::eq(schemas.near, schemas.far) {
            reclassify(record)?;
        }
        let Some(field) = schemas.near.collection(&record.collection).and_then(|own| own.stamp.as_ref()) else {
            return Ok(());
        };
        let stamp = plan.to.to_value_like(record.get(field).as_ref());
        record.set(field, stamp, &Position::Natural).map_err(|problem| record.locate(field, problem))
    }
}

/// Puts a record in the collection that claims its file, if any does.
pub(crate) fn reclassify(record: &mut Record<'_>) -> Edited {
    let claimant = record.schemas.near.collection_of(&record.place.store, &record.place.file)?;
    record.collection = claimant.map_or_else(Text::new, |collection| collection.name.clone());
    Ok(())
}

/// Writes a record's changes into its text. Returns whether any byte changed.
pub(crate) fn render(record: &mut Record<'_>, tally: &mut Tally) -> Edited<bool> {
    let syntax = record.syntax()?;
    let mut is_changed = false;
    if let Some(rewritten) = record.render(syntax)? {
        tally.counts.comments_lost += rewritten.lost_comments;
        tally.counts.tags_lost += rewritten.lost_tags;
        tally.counts.front_matter_created += usize::from(rewritten.created_front_matter);
        record.adopt(rewritten.document, syntax);
        is_changed = true;
    }
    if let Some(escaped) = crate::escape::apply(record) {
        record.adopt(escaped, syntax);
        is_changed = true;
    }
    Ok(is_changed)
}
