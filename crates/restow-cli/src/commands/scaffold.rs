use std::path::PathBuf;

use clap::Args;

use crate::context::Context;
use crate::diagnostics::shown;
use crate::reply::{Outcome, Reply};

/// Start a migration set here, with the collections found in a store
#[derive(Args)]
#[command(after_help = "Examples:\n  restow init\n  restow init content --shape")]
pub(crate) struct Init {
    /// The folder that holds the records
    #[arg(default_value = ".", value_name = "STORE")]
    folder: PathBuf,
    /// Give each collection a shape, from the fields that its records have
    #[arg(long)]
    shape: bool,
}

impl Init {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let created = restow::init(&context.working_directory, &self.folder, self.shape)?;
        Ok(created_reply(
            &created,
            "Next: check the collections in the schema, then add a migration with `restow new NAME`.",
        ))
    }
}

/// Add an empty migration after the latest version
#[derive(Args)]
#[command(after_help = "Examples:\n  restow new keywords")]
pub(crate) struct New {
    /// A few words on what it is for
    name: String,
}

impl New {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let created = restow::new_migration(context.migrations()?, &self.name)?;
        Ok(created_reply(&[created], "Next: write its operations, then try it with `restow migrate --dry-run`."))
    }
}

fn created_reply(paths: &[PathBuf], next: &str) -> Reply {
    let paths: Vec<String> = paths.iter().map(|path| shown(path)).collect();
    let lines = paths.iter().map(|path| format!("Created {path}\n")).collect::<String>();
    Reply::default().with_text(format!("{lines}{next}\n")).with("created", paths)
}
