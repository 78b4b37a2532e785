//! The arguments that every command takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser};

use crate::commands::Command;

const EXAMPLES: &str = "\
Examples:
  restow edit '**/*.md' --rename tags=keywords --dry-run
  restow mv notes/tide.md sea/
  restow migrate
  restow rollback

Exit status: 0 done, 1 refused or failed with the store as it was, 2 wrong usage, 3 migration or recovery required.";

/// Migrate, bulk-edit and undo a folder of Markdown, YAML, JSON and TOML, changing only the bytes you name
#[derive(Parser)]
#[command(name = "restow", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) directory: Option<PathBuf>,
    /// The migration set [default: the nearest restow.yaml upward]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) config: Option<PathBuf>,
    /// A built-in migration set: pointbreak, rigor or tur
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "config")]
    pub(crate) preset: Option<String>,
    /// Put a store somewhere else
    #[arg(long, global = true, value_name = "NAME=PATH")]
    pub(crate) store: Vec<String>,
    /// Leave out every other store
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) only: Vec<String>,
    /// Short for --only global
    #[arg(long, global = true)]
    pub(crate) global: bool,
    /// Short for --only local
    #[arg(long, global = true)]
    pub(crate) local: bool,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
}

/// The options of every command that changes files.
#[derive(Args)]
pub(crate) struct Consent {
    /// Make every check and print the diff, but write nothing
    #[arg(long, short = 'n')]
    pub(crate) dry_run: bool,
    /// Do not ask before the commit
    #[arg(long, short)]
    pub(crate) yes: bool,
}

/// The options of commands that sign or check signatures.
#[derive(Args)]
pub(crate) struct Keys {
    /// A private key file, or a folder of them
    #[arg(long, value_name = "PATH")]
    pub(crate) signing_keys: Vec<PathBuf>,
}

/// The options of commands that write records anew.
#[derive(Args)]
pub(crate) struct Safeguards {
    #[command(flatten)]
    pub(crate) keys: Keys,
    /// Accept losing the signatures whose keys are not held
    #[arg(long)]
    pub(crate) allow_unsigned: bool,
    /// A shell command that must succeed in a disposable copy of the result
    #[arg(long, value_name = "COMMAND")]
    pub(crate) verify_with: Vec<String>,
}
