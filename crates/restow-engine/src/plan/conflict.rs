//! Conflicts that show in a plan alone, found in time linear in its operations.

use super::{Action, MOST_REPORTED, Operation, Operations, PathIndex, RECORD_DEPTH};
use crate::Diagnostic;
use crate::path::{Path, Segment};
use crate::schema::Landmarks;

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

/// Operations on something that an earlier one surely took away.
fn missing_targets(operations: &Operations) -> Vec<Conflict<'_>> {
    let (mut gone, mut written, mut found) = (PathIndex::default(), PathIndex::default(), Vec::new());
    for (at, operation) in operations.list.iter().enumerate() {
        let overwrites = operations.is_phased && matches!(operation.action, Action::Set(_));
        let needed = if overwrites { &operation.target.0[..] } else { &operation.target.0[..operation.existing] };
        let remakes = operation.creates_record();
        if let Some(taker) =
            gone.covering(needed).filter(|taker| !remakes && written.overlapping(needed) < Some(*taker))
        {
            let message =
                format!("this can never match: {} takes that node away first", describe(&operations.list[taker]));
            let hint = "use the node's new path, or put the operations in another order";
            found.push(Conflict {
                operation,
                problem: Diagnostic::new("removed-then-modified", message).with_hint(hint),
            });
        }
        // When an item leaves a list, the next one takes its index.
        let is_index =
            operation.target.0.last().and_then(Segment::key).is_some_and(|key| crate::path::index(key).is_some());
        let takes = matches!(operation.action, Action::Remove | Action::Rename(_));
        if takes && operation.condition.is_none() && !is_index {
            gone.insert(&operation.target.0, at);
        }
        if let Some(path) = operation.destination().or((!takes).then_some(&operation.target)) {
            written.insert(&path.0, at);
        }
    }
    found
}

/// Two writes to one attribute, and two renames to one name.
fn double_writes(operations: &Operations) -> Vec<Conflict<'_>> {
    let (mut attributes, mut names, mut found) = (PathIndex::default(), PathIndex::default(), Vec::new());
    for (at, operation) in operations.list.iter().enumerate().filter(|(_, operation)| operation.condition.is_none()) {
        let (index, path, code, what) = match &operation.action {
            Action::Set(_) => (&mut attributes, &operation.target, "conflicting-writes", "writes the same attribute"),
            Action::Rename(to) if operation.if_exists.is_none() => {
                (&mut names, &to.path, "rename-conflict", "renames to the same name")
            }
            _ => continue,
        };
        if let Some(other) = index.coinciding(&path.0) {
            let message = format!("{} {what}", describe(&operations.list[other]));
            found
                .push(Conflict { operation, problem: Diagnostic::new(code, message).with_hint("keep one of the two") });
        }
        index.insert(&path.0, at);
    }
    found
}

/// What an operation reads or writes. An expression can read all of its record.
fn touched(operation: &Operation) -> impl Iterator<Item = &[Segment]> {
    let record =
        operation.expressions().map(|expr| &operation.target.0[..if expr.follows() { 0 } else { RECORD_DEPTH }]);
    // Taking an item out of a list, or naming a file, changes what other paths mean.
    let written = operation.writes().map(|path| match path.0.split_last() {
        Some((Segment::Key(key), list))
            if operation.phase() <= 2
                && (key == "-" || crate::path::index(key).is_some())
                && list.len() >= RECORD_DEPTH =>
        {
            list
        }
        _ if operation.moves_files() => &path.0[..RECORD_DEPTH],
        _ => &path.0[..],
    });
    written.chain(record)
}

fn declared(operations: &Operations) -> Vec<(usize, &Operation)> {
    let mut declared: Vec<_> = operations.list.iter().enumerate().collect();
    declared.sort_by_key(|(_, operation)| operation.id.index);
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
    if operations.list.is_sorted_by_key(|operation| operation.id.index) {
        return found;
    }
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
        let (mut latest_at_site, mut found) = (None::<usize>, Vec::new());
        for (at, operation) in declared(self).into_iter().filter(|_| self.is_phased) {
            let renames = || operation.destination().is_some() && operation.changes_any(&landmarks.names);
            if let Some(other) = latest_at_site.filter(|other| *other > at && renames()) {
                found.push(ambiguity(operation, &self.list[other]));
            }
            if operation.observes_any(&landmarks.sites) {
                latest_at_site = latest_at_site.max(Some(at));
            }
        }
        report(self, found)
    }
}

impl Operation {
    /// Whether it can give another name to what is named at one of these canonical paths.
    pub(crate) fn changes_any(&self, names: &[Path]) -> bool {
        matches!(self.action, Action::Rename(_) | Action::Set(_) | Action::Transform { .. })
            && names.iter().any(|name| self.target.holds_node_of(name))
    }

    /// Whether its result can depend on how the references at these canonical paths are spelled.
    pub(crate) fn observes_any(&self, sites: &[Path]) -> bool {
        let is_site = |path: &[Segment]| sites.iter().any(|site| site.overlaps(&Path(path.to_vec())));
        let only_moves = matches!(self.action, Action::Remove | Action::Rename(_)) && self.condition.is_none();
        !only_moves && touched(self).any(is_site)
    }

    /// Whether it looks at references at these canonical paths, as opposed to writing them blindly.
    pub(crate) fn reads_any(&self, sites: &[Path]) -> bool {
        let looks =
            self.expressions().next().is_some() || self.is_edge() || matches!(self.action, Action::Transform { .. });
        // A key that is a reference may stand in its path.
        let passes_through = |site: &Path| {
            let is_named = self.target.0.get(site.0.len() - 1).is_some_and(|step| step.key().is_some());
            site.0.last() == Some(&Segment::Any) && is_named && site.overlaps(&self.target)
        };
        (looks && self.observes_any(sites)) || sites.iter().any(passes_through)
    }
}
