//! Ends a pass at the first expression that passes a limit. Reaching one takes a second, and an endless loop would take
//! that for every record.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Run, Tally, Task};
use crate::expr::LIMIT_PASSED;
use crate::{Diagnostic, locked};

/// Items are numbered, and all before the earliest failure are still worked on, so the threads' pace does not show.
pub(crate) struct Brake {
    is_fitted: bool,
    last_item: AtomicUsize,
    cause: Mutex<Option<Diagnostic>>,
}

impl Brake {
    pub(crate) fn new(run: &Run<'_>) -> Self {
        // A reader gets each record or its error, and asks for no more than it wants.
        let is_fitted = !matches!(run.task, Task::Read { .. });
        Self { is_fitted, last_item: usize::MAX.into(), cause: Mutex::default() }
    }

    pub(crate) fn admits(&self, item: usize) -> bool {
        item <= self.last_item.load(Ordering::Relaxed)
    }

    /// The problem among some that ends the pass.
    pub(crate) fn cause_in<'p>(&self, problems: &'p [Diagnostic]) -> Option<&'p Diagnostic> {
        problems.iter().find(|problem| self.is_fitted && problem.code == LIMIT_PASSED)
    }

    /// Hears of an item's problems.
    pub(crate) fn watch(&self, item: usize, problems: &[Diagnostic]) {
        if let Some(problem) = self.cause_in(problems) {
            let mut cause = locked(&self.cause);
            if item < self.last_item.fetch_min(item, Ordering::Relaxed) {
                *cause = Some(problem.clone());
            }
        }
    }

    /// If the pass was ended, leaves only the cause: what else was found depends on how far each thread got.
    pub(crate) fn conclude(&self, tally: &mut Tally) {
        if let Some(cause) = locked(&self.cause).take() {
            (tally.errors, tally.warnings, tally.is_cut_short) = (vec![cause], Vec::new(), true);
        }
    }
}
