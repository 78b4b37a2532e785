use clap::Args;
use restow::StoreStatus;

use crate::context::Context;
use crate::diagnostics::{printable, shown};
use crate::reply::{Outcome, Reply};
use crate::summary::plural;

/// Show each store's version and its pending migrations
#[derive(Args)]
#[command(after_help = "Examples:\n  restow status\n  restow status --exit-code || restow migrate")]
pub(crate) struct Status {
    /// Exit with 3 if a migration is pending
    #[arg(long)]
    exit_code: bool,
}

impl Status {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (latest, stores) = (context.migrations()?.latest()?, context.migrator().status()?);
        let is_pending = stores.iter().any(|store| !store.pending.is_empty());
        let text = printable(&stores.iter().map(describe).collect::<String>());
        Ok(Reply::default()
            .with("latest", latest)
            .with("stores", stores)
            .with_text(text)
            .requiring_action(self.exit_code && is_pending))
    }
}

fn describe(store: &StoreStatus) -> String {
    let name = format!("{} ({})", store.name, shown(&store.path));
    let Some(version) = &store.version else { return format!("{name}: not there\n") };
    let assumed = if store.has_marker { "" } else { " (assumed)" };
    let state = match store.pending.len() {
        0 => "current".to_owned(),
        count => format!("{} pending", plural(count, "migration")),
    };
    let pending = store
        .pending
        .iter()
        .map(|migration| format!("  {} -> {}  {}\n", migration.from, migration.to, migration.description));
    format!("{name}: version {version}{assumed}, {state}\n{}", pending.collect::<String>())
}
