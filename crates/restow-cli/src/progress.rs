//! A progress bar on standard error, for work that takes long enough to wonder about.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use restow::{Phase, Progress};

const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub(crate) struct Bar {
    started: Instant,
    shown: Arc<Mutex<Option<ProgressBar>>>,
}

impl Bar {
    pub(crate) fn new() -> Self {
        Self { started: Instant::now(), shown: Arc::default() }
    }

    /// Draws nothing unless standard error is a terminal.
    pub(crate) fn show(&self, progress: Progress) {
        if self.started.elapsed() < PATIENCE {
            return;
        }
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = shown.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg:>11.bold} {wide_bar:.cyan} {human_pos}/{human_len}");
            ProgressBar::new(progress.total as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_message(match progress.phase {
            Phase::Reading => "Reading",
            Phase::Restoring => "Restoring",
            Phase::Verifying => "Verifying",
            Phase::Syncing => "Syncing",
            Phase::Exchanging => "Committing",
            Phase::CleaningUp => "Cleaning up",
        });
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
    }

    pub(crate) fn clear(&self) {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner).take().inspect(|bar| bar.finish_and_clear());
    }
}
