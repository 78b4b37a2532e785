use std::path::PathBuf;

use clap::Args;

use crate::cli::{Consent, Safeguards};
use crate::context::Context;
use crate::reply::Outcome;

const EXAMPLES: &str = r#"Examples:
  restow mv 'Old name.md' 'New name.md'
  restow mv inbox/*.md archive/2026/
  restow mv content/blog content/posts --url '$file | ltrimstr("content") | rtrimstr(".md") + "/"'"#;

/// Move files or folders, and fix every link to and from them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Mv {
    /// The files or folders to move
    #[arg(required = true)]
    old: Vec<PathBuf>,
    /// The new name, or a folder to move them into
    new: PathBuf,
    /// A jq expression for each page's address, on a site that links by address
    #[arg(long, value_name = "EXPR")]
    url: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    safeguards: Safeguards,
}

impl Mv {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let migrator = self.safeguards.apply(context.migrator());
        context
            .change(migrator, &self.consent, |migrator| migrator.move_files(&self.old, &self.new, self.url.as_deref()))
    }
}
