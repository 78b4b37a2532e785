use clap::Args;
use restow::Run;

use crate::cli::Consent;
use crate::context::Context;
use crate::diagnostics::printable;
use crate::reply::{Outcome, Reply};
use crate::summary::plural;

/// Undo the latest run, exactly
#[derive(Args)]
#[command(after_help = "Each rollback goes one run further back.

Examples:
  restow rollback --dry-run
  restow rollback --snapshot snapshot-v1-20260102T030405.123456Z")]
pub(crate) struct Rollback {
    /// Return to the state before this snapshot's run
    #[arg(long, value_name = "ID_OR_PATH")]
    snapshot: Option<String>,
    /// Go ahead even if that discards later work, which the rollback's own snapshot then keeps
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Rollback {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let migrator = context.migrator_with_snapshot(self.snapshot.as_deref()).force(self.force);
        context.change(migrator, &self.consent, |migrator| migrator.rollback(self.snapshot.as_deref()))
    }
}

/// List the runs, newest first
#[derive(Args)]
#[command(after_help = "Examples:\n  restow log")]
pub(crate) struct Log {}

impl Log {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let runs: Vec<Run> = context.migrator_of_latest_run().history()?.into_iter().rev().collect();
        let line = |run: &Run| {
            let store = if run.stores.len() > 1 { format!(" in {}", run.store) } else { String::new() };
            let files = plural(run.changed + run.created.max(run.removed), "file");
            format!(
                "{}  {} {} ({files}{store}){}\n",
                local_time(&run.time),
                run.kind,
                run.description,
                if run.undone { ", undone" } else { "" }
            )
        };
        let entries = runs.iter().map(|run| {
            let mut entry = serde_json::json!(run);
            entry["undone"] = run.undone.into();
            entry
        });
        let text = if runs.is_empty() {
            "No runs yet.\n".to_owned()
        } else {
            printable(&runs.iter().map(line).collect::<String>())
        };
        Ok(Reply::default().with("runs", entries.collect::<Vec<_>>()).with_text(text))
    }
}

/// Finish or discard a run that was interrupted
#[derive(Args)]
#[command(after_help = "Every command that writes does this first.\n\nExamples:\n  restow recover")]
pub(crate) struct Recover {}

impl Recover {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let warnings = context.done(context.migrator().recover())?;
        Ok(Reply::default().with_text("No run is unfinished.\n").with_warnings(warnings))
    }
}

/// An RFC 3339 time as the user's clock showed it.
pub(crate) fn local_time(time: &str) -> String {
    let local = time.parse::<jiff::Timestamp>().map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    local.map_or_else(|_| time.to_owned(), |time| time.strftime("%Y-%m-%d %H:%M:%S").to_string())
}
