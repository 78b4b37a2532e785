//! Cuts a step's operations into stages. References follow renames, and nodes reach other records, between stages.
//!
//! Each stage costs a pass over the table, so a cut is made only where an operation could tell that it is missing.

use std::ops::Range;

use crate::path::Path;
use crate::plan::{Action, Operation, PathIndex, RECORD_DEPTH};
use crate::schema::Landmarks;

/// What the operations of a stage have done so far.
#[derive(Default)]
struct Stage {
    has_renamed: bool,
    has_written_reference: bool,
    /// A name was given up and taken again, or given and then changed.
    has_reused_name: bool,
    vacated: PathIndex<()>,
    filled: PathIndex<()>,
    /// The records that nodes are on their way to.
    awaited: PathIndex<()>,
}

impl Stage {
    /// Adds an operation, unless it must wait for the next stage.
    fn admit(&mut self, operation: &Operation, landmarks: &Landmarks, is_first: bool) -> bool {
        let names = |path: &&Path| landmarks.names.iter().any(|name| path.holds_node_of(name));
        let takes = matches!(operation.action, Action::Remove | Action::Rename(_));
        let source = takes.then_some(&operation.target).filter(names);
        let destination = operation.destination().or((!takes).then_some(&operation.target)).filter(names);
        let renames = operation.changes_any(&landmarks.names);
        let touches_reference = operation.observes_any(&landmarks.sites);
        let reads = operation.reads_any(&landmarks.sites);
        let reuses = destination.is_some_and(|path| self.vacated.overlapping(&path.0).is_some())
            || (renames && self.filled.overlapping(&operation.target.0).is_some());

        let has_renamed = self.has_renamed || renames;
        let has_written_reference = self.has_written_reference || touches_reference;
        let has_reused_name = self.has_reused_name || reuses;
        let must_wait = operation.follows()
            || (self.has_renamed && reads)
            || (has_renamed && has_written_reference && has_reused_name)
            || self.awaited.overlapping(&operation.target.0[..RECORD_DEPTH]).is_some();
        if must_wait && !is_first {
            return false;
        }
        (self.has_renamed, self.has_written_reference, self.has_reused_name) =
            (has_renamed, has_written_reference, has_reused_name);
        source.into_iter().for_each(|path| self.vacated.insert(&path.0, ()));
        destination.into_iter().for_each(|path| self.filled.insert(&path.0, ()));
        if let Some(path) = operation.destination().filter(|_| operation.crosses_records()) {
            self.awaited.insert(&path.0[..RECORD_DEPTH], ());
        }
        true
    }
}

/// The stages in order. The last one sends no node to another record, and there always is one.
pub(super) fn of(operations: &[Operation], landmarks: &Landmarks) -> Vec<Range<usize>> {
    let (mut stages, mut stage, mut start) = (Vec::new(), Stage::default(), 0);
    for (at, operation) in operations.iter().enumerate() {
        if !stage.admit(operation, landmarks, at == start) {
            stages.push(start..at);
            (stage, start) = (Stage::default(), at);
            stage.admit(operation, landmarks, true);
        }
    }
    stages.push(start..operations.len());
    if operations[start..].iter().any(Operation::crosses_records) {
        stages.push(operations.len()..operations.len());
    }
    stages
}
