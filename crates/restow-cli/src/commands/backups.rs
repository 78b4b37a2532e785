use std::time::Duration;

use clap::{ArgGroup, Subcommand};
use indicatif::HumanBytes;
use restow::{Backup, Retention};
use serde_json::{Value, json};

use crate::context::Context;
use crate::diagnostics::{printable, shown};
use crate::reply::{Outcome, Reply};
use crate::summary::plural;

/// List, check or delete the snapshots that runs have taken
#[derive(Subcommand)]
#[command(after_help = "Examples:\n  restow backups list\n  restow backups prune --keep 5")]
pub(crate) enum Backups {
    /// List the snapshots, oldest first
    #[command(after_help = "Examples:\n  restow backups list")]
    List,
    /// Check every byte of every snapshot
    #[command(after_help = "Examples:\n  restow backups verify")]
    Verify,
    /// Delete old snapshots. With both options, a snapshot that either one spares stays
    #[command(group = ArgGroup::new("retention").required(true).multiple(true))]
    #[command(after_help = "Examples:\n  restow backups prune --keep 5\n  restow backups prune --older-than 30d")]
    Prune {
        /// Spare this many of the newest
        #[arg(long, value_name = "N", group = "retention")]
        keep: Option<usize>,
        /// Delete only those past this age, such as 12h, 30d or 2w
        #[arg(long, value_name = "AGE", group = "retention", value_parser = age)]
        older_than: Option<Duration>,
    },
}

fn age(text: &str) -> Result<Duration, String> {
    let span = text.parse::<jiff::Span>().map_err(|_| "write a number and a unit, such as 12h, 30d or 2w")?;
    let length =
        jiff::ZonedDateTime::now().checked_sub(span).map(|then| then.duration_until(&jiff::ZonedDateTime::now()));
    length.and_then(Duration::try_from).map_err(|error| error.to_string())
}

impl Backups {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let migrator = context.migrator_of_latest_run();
        let listed = |backups: &[Backup], last_line: String| {
            let text = printable(&backups.iter().map(line).chain([last_line]).collect::<String>());
            Reply::default().with("backups", backups.iter().map(entry).collect::<Vec<_>>()).with_text(text)
        };
        let total = |backups: &[Backup]| {
            format!("{}, {}", plural(backups.len(), "snapshot"), HumanBytes(backups.iter().map(|one| one.size).sum()))
        };
        match self {
            Self::List => migrator.backups().map(|backups| Ok(listed(&backups, format!("{}.\n", total(&backups)))))?,
            Self::Verify => {
                let backups = migrator.verify_backups()?;
                Ok(listed(&backups, format!("{}, all intact.\n", total(&backups))))
            }
            Self::Prune { keep, older_than } => {
                let (deleted, warnings) = migrator.prune_backups(Retention { keep, older_than })?;
                Ok(listed(&deleted, format!("Deleted {}.\n", total(&deleted))).with_warnings(warnings))
            }
        }
    }
}

fn line(backup: &Backup) -> String {
    let run = backup.run.iter().map(|run| format!("  {} {}", run.kind, run.description)).collect::<String>();
    format!("{}  {:>10}{run}\n", backup.id, HumanBytes(backup.size).to_string())
}

fn entry(backup: &Backup) -> Value {
    json!({ "id": backup.id, "path": shown(&backup.path), "size": backup.size, "run": backup.run })
}
