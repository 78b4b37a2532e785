//! What must hold of a plan before it runs. The ChangeSet is an input: nothing here compares or classifies.

use crate::diagnostic::refuse;
use crate::diff::{Change, ChangeKind, ChangeSet};
use crate::path::{Path, Segment};
use crate::plan::{Action, MOST_REPORTED, Operation, PathIndex, Plan, RECORD_DEPTH};
use crate::record::Pseudo;
use crate::{Bump, Checked, Diagnostic, Version};

fn at_version(plan: &Plan, keys: [&str; 2], problem: Diagnostic) -> Diagnostic {
    let file = plan.operations.file();
    file.blame(keys.iter().find_map(|key| file.root().get(key)?.origin()), problem)
}

fn at_start(plan: &Plan, problem: Diagnostic) -> Diagnostic {
    at_version(plan, ["from", "fromVersion"], problem)
}

fn at_end(plan: &Plan, problem: Diagnostic) -> Diagnostic {
    at_version(plan, ["to", "toVersion"], problem)
}

/// The plan leads forward, from the version that the graph has, to the one that its expected result has.
pub(crate) fn check_versions(
    plan: &Plan,
    current: Option<&Version>,
    expected: Option<&Version>,
) -> Result<(), Diagnostic> {
    let (from, to) = (&plan.from, &plan.to);
    if to <= from {
        let message = format!("the plan leads from {from} to {to}, which is not later");
        return Err(at_end(plan, Diagnostic::new("invalid-bump", message).with_hint("versions only rise")));
    }
    if current == Some(to) {
        let message = format!("the plan has been applied already: the document is at version {to}");
        return Err(at_end(plan, Diagnostic::new("already-applied", message)));
    }
    if let Some(current) = current.filter(|current| *current != from) {
        let message = format!("the plan starts from version {from}, and the document is at {current}");
        return Err(at_start(plan, Diagnostic::new("version-mismatch", message)));
    }
    expected.filter(|expected| *expected != to).map_or(Ok(()), |expected| {
        let message = format!("the plan leads to version {to}, and the expected document is at {expected}");
        Err(at_end(plan, Diagnostic::new("version-mismatch", message)))
    })
}

/// The version moves at least as far as the changes need.
pub(crate) fn check_bump(plan: &Plan, changes: &ChangeSet) -> Result<(), Diagnostic> {
    let needed = changes.bump().filter(|needed| !plan.from.allows(&plan.to, *needed));
    let Some(change) = changes.changes().iter().find(|change| Some(change.bump) == needed) else { return Ok(()) };
    let (bump, cause) = (change.bump, changes.describe(change));
    let message = format!("{} to {} is too small a step: {cause}, which needs a {bump} bump", plan.from, plan.to);
    let hint = format!("lead to version {}", plan.from.bumped(bump));
    Err(at_end(plan, Diagnostic::new("invalid-bump", message).with_hint(hint)))
}

/// The bump is large enough, every breaking change is addressed, and no operation contradicts a change.
pub(crate) fn check(plan: &Plan, changes: &ChangeSet) -> Checked<()> {
    let reach = Reach::of(plan);
    let open = changes.changes().iter().filter(|change| !change.is_automatic && !reach.is_held(change));
    let problems = open.filter_map(|change| {
        if let Some(operation) = reach.opponent(change) {
            return Some(contradiction(plan, operation, &changes.describe(change), "this does the opposite"));
        }
        (change.needs_operation() && !reach.addresses(change)).then(|| {
            let message = format!("no operation addresses a breaking change: {}", changes.describe(change));
            let path = changes.written_path(change);
            let hint = format!("add an operation for it, or, if the data is like that already, `holds: [\"{path}\"]`");
            at_end(plan, Diagnostic::new("unaddressed-change", message).with_hint(hint))
        })
    });
    refuse(check_bump(plan, changes).err().into_iter().chain(problems.take(MOST_REPORTED)).collect())
}

/// The operations made the changes that they address. `shortfall` leads from their result to the expected one.
///
/// Gives a warning for each difference that is no concern of the plan's.
pub(crate) fn check_outcome(plan: &Plan, changes: &ChangeSet, shortfall: &ChangeSet) -> Checked<Vec<Diagnostic>> {
    let (reach, mut demanded) = (Reach::of(plan), PathIndex::default());
    for (at, change) in changes.changes().iter().enumerate().filter(|(_, change)| !reach.is_held(change)) {
        demanded.insert(&change.path.0, (change.bump, at));
    }
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for left in shortfall.changes().iter().filter(|left| !left.is_automatic) {
        let change = demanded.overlapping(&left.path.0).map(|(_, at)| &changes.changes()[at]);
        // An operation may add less than is expected, as long as nothing breaks for that.
        let change =
            change.filter(|change| left.kind != ChangeKind::Added || change.bump.min(left.bump) == Bump::Major);
        let difference = format!("from the result to the expected document, {}", shortfall.describe(left));
        match change.and_then(|change| Some((change, reach.last(&change.path).or_else(|| reach.cause(change))?))) {
            Some((change, operation)) if errors.len() < MOST_REPORTED => {
                errors.push(contradiction(plan, operation, &changes.describe(change), &difference));
            }
            None if warnings.len() < MOST_REPORTED => warnings.push(Diagnostic::new("not-as-expected", difference)),
            _ => {}
        }
    }
    refuse(errors).map(|()| warnings)
}

fn contradiction(plan: &Plan, operation: &Operation, change: &str, fact: &str) -> Diagnostic {
    let problem = Diagnostic::new("contradicts-change", format!("{change}, but {fact}"));
    plan.operations.blame(operation, problem.with_hint("mend the operation, or what the plan leads to"))
}

/// The nodes that a plan reaches, each with the last operation that does.
struct Reach<'p> {
    operations: &'p [Operation],
    written: PathIndex<usize>,
    /// The nodes that can go, with all that they hold.
    taken: PathIndex<usize>,
    /// The nodes that can lose something that they hold.
    rewritten: PathIndex<usize>,
    held: PathIndex<()>,
}

impl<'p> Reach<'p> {
    fn of(plan: &'p Plan) -> Self {
        let operations = plan.operations.list();
        let (written, taken, rewritten, held) = Default::default();
        let mut reach = Self { operations, written, taken, rewritten, held };
        for (at, operation) in operations.iter().enumerate() {
            let (target, destination) = (&operation.target, operation.destination());
            let is_record = operation.inner().is_empty();
            // A record's new name says nothing of its fields, nor does a choice of records that go.
            if operation.renames_record() && destination.is_some_and(|to| to.0[0] == target.0[0]) {
                operation.writes().for_each(|path| reach.written.insert(&path.join(&Path::of(&["$file"]).0).0, at));
                continue;
            }
            operation.writes().for_each(|path| reach.written.insert(&path.0, at));
            if matches!(operation.action, Action::RemoveEdge { .. })
                || operation.takes() && !(is_record && operation.condition.is_some())
            {
                reach.taken.insert(&target.0, at);
            }
            operation.fills().into_iter().for_each(|path| reach.rewritten.insert(&path.0, at));
        }
        for path in &plan.holds {
            reach.held.insert(path.0.strip_suffix(&[Segment::Deep]).unwrap_or(&path.0), ());
        }
        reach
    }

    fn is_held(&self, change: &Change) -> bool {
        self.held.covering(&change.path.0).is_some()
    }

    fn last(&self, path: &Path) -> Option<&'p Operation> {
        self.written.overlapping(&path.0).map(|at| &self.operations[at])
    }

    fn cause(&self, change: &Change) -> Option<&'p Operation> {
        change.causes.iter().find_map(|path| self.last(path))
    }

    fn addresses(&self, change: &Change) -> bool {
        let path = &change.path.0[..];
        let is_direct = match change.kind {
            ChangeKind::Removed => {
                self.taken.holding(path).or(self.rewritten.holding(&path[..path.len() - 1])).is_some()
            }
            _ => self.last(&change.path).is_some(),
        };
        is_direct || self.cause(change).is_some()
    }

    /// The operation that has the last word on a node, if that is the opposite of the node's change.
    fn opponent(&self, change: &Change) -> Option<&'p Operation> {
        let operation = self.last(&change.path).filter(|_| self.cause(change).is_none())?;
        let is_opposite = match (change.kind, &operation.action) {
            (ChangeKind::Added | ChangeKind::Required, Action::Remove) | (ChangeKind::Required, Action::Rename(_)) => {
                let is_field = operation.target.0.len() > RECORD_DEPTH || change.path.0.len() == RECORD_DEPTH;
                let is_refilled = operation.fills().is_some_and(|path| path.overlaps(&change.path));
                operation.condition.is_none() && is_field && !is_refilled && operation.target.covers(&change.path)
            }
            (ChangeKind::Removed, Action::Add(_) | Action::Set(_) | Action::Rename(_) | Action::AddEdge(_)) => {
                operation
                    .fills()
                    .is_some_and(|path| change.path.covers(path) && Pseudo::at(&path.0[RECORD_DEPTH..]).is_none())
            }
            _ => false,
        };
        is_opposite.then_some(operation)
    }
}
