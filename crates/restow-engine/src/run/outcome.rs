//! How a run ended.

use super::{Counts, Run, Spooled, Step, Tally, Task};
use crate::Diagnostic;
use crate::plan::{MOST_REPORTED, Operation};

/// A run that succeeded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What it did.
    pub counts: Counts,
    /// The operations of the migrations that were pending, or of the edit.
    pub operations: Vec<OperationCount>,
    /// In a fixed order.
    pub warnings: Vec<Diagnostic>,
    /// The ids that it changed, as JSON Lines of [`IdChange`](super::IdChange).
    pub ids: Vec<Spooled>,
}

/// A run that failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// In a fixed order.
    pub errors: Vec<Diagnostic>,
    /// In a fixed order.
    pub warnings: Vec<Diagnostic>,
}

/// How often an operation applied.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OperationCount {
    /// The version that its migration leads to; none in an edit.
    pub version: Option<crate::Version>,
    /// Its place in the plan as declared, from 0.
    pub operation_index: usize,
    /// Such as `rename`.
    pub verb: &'static str,
    /// Its path as written.
    pub target_path: String,
    /// The nodes that it applied to.
    pub matches: usize,
}

/// Whether a whole store takes a step, and not only a straggler, which need not have what the step names.
pub(crate) fn is_pending(run: &Run<'_>, step: &Step<'_>) -> bool {
    let mut open = run.stores.iter().filter(|store| !store.is_frozen);
    step.migration.is_none_or(|migration| open.any(|store| store.version <= migration.from))
}

/// The operations of a step that name one node, and found none.
pub(crate) fn missing_targets(run: &Run<'_>, step: &Step<'_>, tally: &Tally) -> Vec<Diagnostic> {
    // With a store left out or migrated earlier, the node may be in that one.
    let takes_step = |version| step.migration.is_some_and(|migration| version <= migration.from);
    if !run.writes() || !run.stores.iter().all(|store| !store.is_frozen && takes_step(store.version)) {
        return Vec::new();
    }
    let is_missing =
        |(number, operation): &(usize, &Operation)| operation.is_literal() && tally.hits_of(*number).found == 0;
    let missing = step.numbered().filter(is_missing).take(MOST_REPORTED).map(|(_, operation)| {
        let problem = Diagnostic::new("missing-target", format!("there is nothing at `{}`", operation.id.target_path));
        step.operations
            .blame(operation, problem.with_hint("a path with no wildcard must exist; `*` skips what is not there"))
    });
    missing.collect()
}

pub(super) fn conclude(run: &Run<'_>, mut tally: Tally, ids: Vec<Spooled>) -> Result<Outcome, Failure> {
    if tally.errors.is_empty() {
        tally.errors = run.steps.iter().flat_map(|step| missing_targets(run, step, &tally)).collect();
    }
    let (mut operations, mut idle) = (Vec::new(), Vec::new());
    for step in run.steps.iter().filter(|step| tally.errors.is_empty() && run.writes() && is_pending(run, step)) {
        for (number, operation) in step.numbered() {
            let matches = tally.hits_of(number).matched;
            if matches == 0 && idle.len() < MOST_REPORTED {
                let problem = Diagnostic::new("no-match", format!("`{}` matches nothing", operation.id.target_path));
                let is_dotted =
                    operation.inner().iter().any(|step| step.key().is_some_and(|key| key.contains(['.', '['])));
                let hint =
                    is_dotted.then(|| "a path's steps are separated by `/`, as in author/name or tags/0".to_owned());
                idle.push(step.operations.blame(operation, problem.or_hint(hint)));
            }
            operations.push(OperationCount {
                version: step.migration.map(|migration| migration.plan.to.clone()),
                operation_index: operation.id.index,
                verb: operation.action.verb(),
                target_path: operation.id.target_path.clone(),
                matches,
            });
        }
    }
    match run.task {
        Task::Edit(_) if operations.iter().all(|operation| operation.matches == 0) => {
            let hint = match &run.task {
                _ if tally.counts.read == 0 => "no record could be read",
                Task::Edit(edit) if edit.condition.is_some() => {
                    "it is looked for only in the records of which the condition is true, if there are any"
                }
                _ => "`restow inspect` lists the fields that the records have",
            };
            tally.errors.extend(
                idle.into_iter().map(|problem| if problem.hint.is_some() { problem } else { problem.with_hint(hint) }),
            );
        }
        // A mixed store's migrations are written for every kind of record that it might hold.
        _ if tally.counts.read > 0 && !run.stores.iter().any(|store| store.is_mixed) => tally.warnings.extend(idle),
        _ => {}
    }
    let Tally { counts, mut errors, mut warnings, .. } = tally;
    Diagnostic::sort(&mut errors);
    Diagnostic::sort(&mut warnings);
    if errors.is_empty() {
        Ok(Outcome { counts, operations, warnings, ids })
    } else {
        Err(Failure { errors, warnings })
    }
}
