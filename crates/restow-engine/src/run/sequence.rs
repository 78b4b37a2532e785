//! A record's way through the steps of a run.
//!
//! One run must give the same bytes as several, so each step starts from the text that the one before has written.
//! Only where that is certain to make no difference do the values go ahead, and the text is written once for them all.

use super::{Run, Step, Tally, render};
use crate::bindings::Isolated;
use crate::diagnostic::refuse;
use crate::migrate::{Fate, Operator, Preserved};
use crate::record::Record;
use crate::{Checked, Diagnostic};

/// How far a record has come.
pub(crate) struct Progress {
    /// The position of its version.
    pub(crate) version: usize,
    /// Whether any step has changed its text.
    pub(crate) is_changed: bool,
    pub(crate) fate: Fate,
    /// Whether the last changes are still to be written into its text.
    pub(crate) is_unwritten: bool,
}

/// Takes a record at some version through some steps. `reject` is shown one that breaks a migration's `preserve`.
pub(crate) fn advance<'a>(
    run: &Run<'a>,
    steps: &[Step<'a>],
    record: &mut Record<'a>,
    version: usize,
    tally: &mut Tally,
    reject: impl Fn(&Record<'_>),
) -> Checked<Progress> {
    let mut progress = Progress { version, is_changed: false, fate: Fate::Kept, is_unwritten: false };
    // While the values are ahead of the text: the tally of the step that is on trial.
    let mut ahead = None::<Tally>;
    for (at, step) in steps.iter().enumerate() {
        let version = progress.version;
        progress.version = step.after(version);
        if let Some(trial_tally) = &mut ahead {
            let mut trial = record.clone();
            if goes_ahead(run, step, &mut trial, version, trial_tally).unwrap_or(false) {
                *record = trial;
                tally.take_hits(trial_tally);
                continue;
            }
            // The step is made again on the text, so that its messages show the right lines too.
            ahead = None;
            progress.is_changed |= render(record, tally)?;
        }
        if !step.enter(run, record, version)? {
            continue;
        }
        let preserved = Preserved::of(record, step.preserve());
        progress.fate = operate(step, record, tally)?;
        let is_kept = progress.fate == Fate::Kept;
        let is_last = at + 1 == steps.len();
        if is_kept && is_last && step.preserve().is_empty() {
            return Ok(Progress { is_unwritten: true, ..progress });
        }
        if is_kept && !is_last && can_wait(record, &preserved) {
            ahead = Some(Tally::default());
            continue;
        }
        progress.is_changed |= is_kept && render(record, tally)?;
        refuse(preserved.violations(record, is_kept)).inspect_err(|_| reject(record))?;
        if !is_kept {
            break;
        }
    }
    Ok(Progress { is_unwritten: ahead.is_some(), ..progress })
}

fn operate<'a>(step: &Step<'a>, record: &mut Record<'a>, tally: &mut Tally) -> Result<Fate, Diagnostic> {
    let fate = Operator::new(step, &Isolated, tally).run(record, 0..usize::MAX)?;
    if fate == Fate::Kept {
        step.leave(record)?;
    }
    Ok(fate)
}

fn can_wait(record: &Record<'_>, preserved: &Preserved<'_>) -> bool {
    record.can_postpone_text() && preserved.violations(record, true).is_empty()
}

/// Makes a step on values that are ahead of their text. Returns whether the result stands.
fn goes_ahead<'a>(
    run: &Run<'a>,
    step: &Step<'a>,
    record: &mut Record<'a>,
    version: usize,
    tally: &mut Tally,
) -> Result<bool, Diagnostic> {
    if !step.enter(run, record, version)? {
        return Ok(false);
    }
    let preserved = Preserved::of(record, step.preserve());
    Ok(operate(step, record, tally)? == Fate::Kept && can_wait(record, &preserved))
}
