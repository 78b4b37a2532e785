//! Cuts a step's operations into stages. References follow renames, and nodes reach other records, between stages.
//!
//! Each stage costs a pass over the table, so a cut is made only where an operation could tell that it is missing.

use std::ops::Range;

use crate::path::Segment;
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
    /// Where renames have put named nodes.
    renamed: PathIndex<()>,
    /// The collections in which a name that is a value may have changed.
    revalued: PathIndex<()>,
    /// The records that nodes are on their way to.
    awaited: PathIndex<()>,
}

fn meets(index: &PathIndex<()>, path: &[Segment]) -> bool {
    index.overlapping(path).is_some()
}

impl History {
    /// Adds an operation. Returns whether it can tell that the ones before it are not finished.
    fn add(&mut self, operation: &Operation, landmarks: &Landmarks) -> bool {
        // Each of the three must hear of it.
        [self.add_names(operation, landmarks), self.add_bearers(operation, landmarks), self.add_journey(operation)]
            .contains(&true)
    }

    /// It can tell by the names in references.
    fn add_names(&mut self, operation: &Operation, landmarks: &Landmarks) -> bool {
        let [old, new] = operation.renamed(landmarks);
        let (read, written) = (operation.names_read(landmarks), operation.names_written(landmarks));
        let can_tell = self.given_up.meeting(&read).or(self.given.meeting(&read)).is_some()
            // A reference that is written now would be taken for one to the name's old bearer.
            || self.given_up.meeting(&written).is_some()
            || self.written.meeting(&old).and(self.given.meeting(&old)).is_some();
        self.given_up.insert(old, ());
        self.given.insert(new, ());
        self.written.insert(written, ());
        can_tell
    }

    /// A rename is found by comparing a node's names before and after the stage, so the node must be there at both ends.
    fn add_bearers(&mut self, operation: &Operation, landmarks: &Landmarks) -> bool {
        let (path, renames) = (operation.fills().unwrap_or(&operation.target), operation.changes_any(&landmarks.names));
        let is_removal = matches!(operation.action, Action::Remove);
        let is_plain_rename = operation.destination().is_some() && operation.if_exists.is_none();
        let replaces_bearer = !is_plain_rename && landmarks.names.iter().any(|name| path.holds_node_of(name));
        let can_tell = (renames && meets(&self.untraced, &operation.target.0))
            || (replaces_bearer && meets(&self.renamed, &path.0))
            || (replaces_bearer && is_removal && meets(&self.revalued, &path.0));
        if replaces_bearer && !matches!(operation.action, Action::Transform { .. }) {
            self.untraced.insert(&path.0, ());
        }
        match operation.destination() {
            Some(to) if renames => self.renamed.insert(&to.0, ()),
            None if renames => self.revalued.insert(&path.0[..1], ()),
            _ => {}
        }
        can_tell
    }

    /// It can tell by looking at another record, or at one that a node has yet to reach.
    fn add_journey(&mut self, operation: &Operation) -> bool {
        let sent_to = operation.destination().filter(|_| operation.crosses_records());
        let mut own = operation.writes().take(if sent_to.is_some() { 1 } else { 2 });
        let can_tell = operation.follows() || own.any(|path| meets(&self.awaited, &path.0[..RECORD_DEPTH]));
        sent_to.into_iter().for_each(|path| self.awaited.insert(&path.0[..RECORD_DEPTH], ()));
        can_tell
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
