//! Cuts a step's operations into stages. References follow renames, and nodes reach other records, between stages.
//!
//! Each stage costs a pass over the table, so a cut is made only where an operation could tell that it is missing.

use std::ops::Range;

use crate::path::Path;
use crate::plan::{Action, NameIndex, Operation, PathIndex, RECORD_DEPTH};
use crate::schema::Landmarks;

/// What the operations of a stage have done so far.
#[derive(Default)]
struct History {
    given_up: NameIndex<()>,
    given: NameIndex<()>,
    /// The names in references that have been written.
    written: NameIndex<()>,
    /// Named nodes that were made, merged or removed: the references to such a name are not all to one bearer.
    untraced: PathIndex<()>,
    /// The records that nodes are on their way to.
    awaited: PathIndex<()>,
}

impl History {
    /// Adds an operation. Returns whether it can tell that the ones before it are not finished.
    fn add(&mut self, operation: &Operation, landmarks: &Landmarks) -> bool {
        let [old, new] = operation.renamed(landmarks);
        let (read, written) = (operation.names_read(landmarks), operation.names_written(landmarks));
        let renames_untraced =
            operation.changes_any(&landmarks.names) && self.untraced.overlapping(&operation.target.0).is_some();
        let can_tell = operation.follows()
            || self.given_up.meeting(&read).or(self.given.meeting(&read)).is_some()
            // A reference that is written now would be taken for one to the name's old bearer.
            || self.given_up.meeting(&written).is_some()
            || self.written.meeting(&old).and(self.given.meeting(&old)).is_some()
            || renames_untraced
            || operation.writes().take(if operation.crosses_records() { 1 } else { 2 }).any(|path| self.is_awaited(path));

        self.given_up.insert(old, ());
        self.given.insert(new, ());
        self.written.insert(written, ());
        let is_traced =
            matches!(operation.action, Action::Rename(_) | Action::Transform { .. }) && operation.if_exists.is_none();
        let path = Some(operation.fills().unwrap_or(&operation.target));
        let named = path.filter(|path| !is_traced && landmarks.names.iter().any(|name| path.holds_node_of(name)));
        named.into_iter().for_each(|path| self.untraced.insert(&path.0, ()));
        if let Some(path) = operation.destination().filter(|_| operation.crosses_records()) {
            self.awaited.insert(&path.0[..RECORD_DEPTH], ());
        }
        can_tell
    }

    fn is_awaited(&self, path: &Path) -> bool {
        self.awaited.overlapping(&path.0[..RECORD_DEPTH]).is_some()
    }
}

/// The stages in order. The last one sends no node to another record, and there always is one.
pub(super) fn of(operations: &[Operation], landmarks: &Landmarks) -> Vec<Range<usize>> {
    let (mut stages, mut history, mut start) = (Vec::new(), History::default(), 0);
    for (at, operation) in operations.iter().enumerate() {
        if history.add(operation, landmarks) && at > start {
            stages.push(start..at);
            (history, start) = (History::default(), at);
            history.add(operation, landmarks);
        }
    }
    stages.push(start..operations.len());
    if operations[start..].iter().any(Operation::crosses_records) {
        stages.push(operations.len()..operations.len());
    }
    stages
}
