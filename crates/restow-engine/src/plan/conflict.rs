//! Conflicts that show in a plan alone, found in time linear in its operations.

use super::{Action, MOST_REPORTED, NameIndex, Operation, Operations, PathIndex, RECORD_DEPTH};
use crate::Diagnostic;
use crate::path::{Path, Segment, index};
use crate::schema::Landmarks;
use crate::tree::END;

/// The conflicts among operations, whatever the schema.
pub(super) fn among(operations: &Operations) -> Vec<Diagnostic> {
    let mut found = missing_targets(operations);
    if operations.is_phased {
        found.extend(double_writes(operations));
        found.extend(against_phases(operations));
    }
    report(operations, found)
}

struct Conflict<'a> {
    operation: &'a Operation,
    problem: Diagnostic,
}

fn report(operations: &Operations, mut conflicts: Vec<Conflict<'_>>) -> Vec<Diagnostic> {
    conflicts.sort_by_key(|conflict| conflict.operation.id.index);
    conflicts
        .into_iter()
        .take(MOST_REPORTED)
        .map(|conflict| operations.blame(conflict.operation, conflict.problem))
        .collect()
}

fn describe(operation: &Operation) -> String {
    format!("operation {} (`{}`)", operation.id.index + 1, operation.id.target_path)
}

/// Whether a path ends at a place in a list, which means another item once one leaves or comes.
fn is_in_list(path: &Path) -> bool {
    let last = path.0[RECORD_DEPTH..].last().and_then(Segment::key);
    last.is_some_and(|key| key == END || index(key).is_some())
}

/// Operations on something that an earlier one surely took away.
fn missing_targets(operations: &Operations) -> Vec<Conflict<'_>> {
    let (mut gone, mut written, mut found) = (PathIndex::<usize>::default(), PathIndex::default(), Vec::new());
    for (at, operation) in operations.list.iter().enumerate() {
        let target = &operation.target.0[..];
        let taker_of = |path: &[Segment]| gone.covering(path).filter(|taker| written.overlapping(path) < Some(*taker));
        let taker = match operation.action {
            _ if operation.creates_record() => None,
            Action::Set(_) if operations.is_phased => taker_of(target),
            // Its new parents would bring a removed node back, with nothing else in it.
            Action::Add(_) if operations.is_phased && target.len() > RECORD_DEPTH + 1 => {
                taker_of(&target[..target.len() - 1]).filter(|taker| operations.list[*taker].destination().is_none())
            }
            _ => taker_of(&target[..operation.existing]),
        };
        if let Some(taker) = taker {
            let message =
                format!("this can never match: {} takes that node away first", describe(&operations.list[taker]));
            let hint = "use the node's new path, or put the operations in another order";
            found.push(Conflict {
                operation,
                problem: Diagnostic::new("removed-then-modified", message).with_hint(hint),
            });
        }
        if operation.takes() && operation.condition.is_none() && !is_in_list(&operation.target) {
            gone.insert(target, at);
        }
        // A record that gets another file has another key, which may be one that was free.
        let filled = operation.fills().map(|path| {
            if operation.moves_files() && !operation.takes() && !operation.creates_record() {
                &path.0[..1]
            } else {
                &path.0[..]
            }
        });
        filled.into_iter().for_each(|path| written.insert(path, at));
    }
    found
}

/// Two writes to one attribute, and two renames to one name that nothing vacates between them.
fn double_writes(operations: &Operations) -> Vec<Conflict<'_>> {
    let (mut attributes, mut names, mut vacated) = <(PathIndex<_>, PathIndex<_>, PathIndex<_>)>::default();
    let mut found = Vec::new();
    for (at, operation) in operations.list.iter().enumerate() {
        let claim = match &operation.action {
            Action::Set(_) => Some((&mut attributes, "conflicting-writes", "writes the same attribute")),
            Action::Rename(_) if operation.if_exists.is_none() => {
                Some((&mut names, "rename-conflict", "renames to the same name"))
            }
            _ => None,
        };
        let appends = |path: &Path| path.0.last().and_then(Segment::key).is_some_and(|key| key == END);
        let path = operation.fills().filter(|path| operation.condition.is_none() && !appends(path));
        if let Some(((claims, code, what), path)) = claim.zip(path) {
            if let Some(other) = claims.coinciding(&path.0).filter(|other| vacated.holding(&path.0) <= Some(*other)) {
                let message = format!("{} {what}", describe(&operations.list[other]));
                found.push(Conflict {
                    operation,
                    problem: Diagnostic::new(code, message).with_hint("keep one of the two"),
                });
            }
            claims.insert(&path.0, at);
        }
        if operation.takes() {
            vacated.insert(&operation.target.0, at);
        }
    }
    found
}

/// What an operation reads or writes. An expression can read all of its record.
fn touched(operation: &Operation) -> impl Iterator<Item = &[Segment]> {
    let record =
        operation.expressions().map(|expr| &operation.target.0[..if expr.follows() { 0 } else { RECORD_DEPTH }]);
    // Changing a list's length, or naming a file, changes what other paths mean.
    let written = operation.writes().map(|path| match () {
        () if is_in_list(path) && !matches!(operation.action, Action::Transform { .. }) => &path.0[..path.0.len() - 1],
        () if operation.moves_files() => &path.0[..RECORD_DEPTH],
        () => &path.0[..],
    });
    written.chain(record)
}

/// The operations as declared, each with its place in the running order. None if the two orders are one.
fn declared(operations: &Operations) -> Vec<(usize, &Operation)> {
    if operations.list.is_sorted_by_key(|operation| operation.id.index) {
        return Vec::new();
    }
    let mut declared: Vec<_> = operations.list.iter().enumerate().collect();
    declared.sort_by_cached_key(|(_, operation)| operation.id.index);
    declared
}

fn ambiguity<'a>(operation: &'a Operation, earlier: &Operation) -> Conflict<'a> {
    let message = format!(
        "this runs in phase {} but is declared after {} of phase {}, and they touch the same nodes",
        operation.phase(),
        describe(earlier),
        earlier.phase(),
    );
    let hint = "declare them in phase order: removals, additions and renames, attributes, transforms, edges";
    Conflict { operation, problem: Diagnostic::new("ambiguous-order", message).with_hint(hint) }
}

/// Pairs for which declared order and phase order could give different results.
fn against_phases(operations: &Operations) -> Vec<Conflict<'_>> {
    let (mut earlier, mut found) = (PathIndex::default(), Vec::new());
    // A place in the running order rises with the phase, so the greatest one is of the latest phase.
    for (at, operation) in declared(operations) {
        if let Some(other) =
            touched(operation).filter_map(|path| earlier.overlapping(path)).max().filter(|other| *other > at)
        {
            found.push(ambiguity(operation, &operations.list[other]));
        }
        touched(operation).for_each(|path| earlier.insert(path, at));
    }
    found
}

impl Operations {
    /// A rename also writes every reference to its node, which only a schema tells.
    pub(crate) fn conflicts_through_references(&self, landmarks: &Landmarks) -> Vec<Diagnostic> {
        let (mut renamers, mut users, mut found) = (NameIndex::default(), NameIndex::default(), Vec::new());
        for (at, operation) in declared(self) {
            let [old, new] = operation.renamed(landmarks);
            let (renamed, used) =
                (old.and(new), operation.names_read(landmarks).and(operation.names_written(landmarks)));
            if let Some(other) = users.meeting(&renamed).max(renamers.meeting(&used)).filter(|other| *other > at) {
                found.push(ambiguity(operation, &self.list[other]));
            }
            renamers.insert(renamed, at);
            users.insert(used, at);
        }
        report(self, found)
    }
}
