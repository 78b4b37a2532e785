use clap::Args;

use crate::cli::Keys;
use crate::context::Context;
use crate::reply::{Outcome, Reply};
use crate::summary::{self, plural};

/// Check every record against its schema, and list broken links
#[derive(Args)]
#[command(after_help = "With no migration set, it checks that every file of a known format can be read.

Examples:
  restow verify
  restow verify --json | jq -r .merkleRoot")]
pub(crate) struct Verify {
    #[command(flatten)]
    keys: Keys,
}

impl Verify {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let report = context.done(self.keys.apply(context.migrator()).verify())?;
        let mut text = format!("{} read, all valid", plural(report.counts.read, "record"));
        text.extend(
            (report.counts.links_broken > 0)
                .then(|| format!("; {}", plural(report.counts.links_broken, "broken link"))),
        );
        text += ".\n";
        for store in &report.stores {
            let version = store.to.iter().map(|version| format!("version {version}, ")).collect::<String>();
            text += &format!("{}: {version}Merkle root {}\n", store.name, store.merkle_root.unwrap_or_default());
        }
        Ok(Reply::default()
            .with_fields(summary::json(&report, false))
            .with_text(text)
            .with_warnings(report.warnings)
            .listing_all_warnings())
    }
}
