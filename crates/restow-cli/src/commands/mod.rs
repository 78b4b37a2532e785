//! The commands. Each has its arguments and its code in one file.

mod backups;
mod edit;
mod generate;
mod history;
mod inspect;
mod migrate;
mod mv;
mod plans;
mod records;
mod scaffold;
mod status;
mod verify;

use clap::{ArgMatches, Subcommand};

pub(crate) use history::local_time;

use crate::context::Context;
use crate::reply::Outcome;

#[derive(Subcommand)]
pub(crate) enum Command {
    Inspect(inspect::Inspect),
    Edit(edit::Edit),
    Mv(mv::Mv),
    Rollback(history::Rollback),
    Log(history::Log),
    Init(scaffold::Init),
    New(scaffold::New),
    Baseline(migrate::Baseline),
    Status(status::Status),
    Migrate(migrate::Migrate),
    Verify(verify::Verify),
    Lint(plans::Lint),
    Diff(plans::Diff),
    Apply(plans::Apply),
    Get(records::Get),
    Put(records::Put),
    Ids(records::Ids),
    #[command(subcommand)]
    Backups(backups::Backups),
    Recover(history::Recover),
    Generate(generate::Generate),
}

impl Command {
    pub(crate) fn run(self, context: &Context, matches: &ArgMatches) -> Outcome {
        match self {
            Self::Edit(command) => command.run(context, matches.subcommand().map_or(matches, |(_, own)| own)),
            Self::Mv(command) => command.run(context),
            Self::Rollback(command) => command.run(context),
            Self::Log(command) => command.run(context),
            Self::Init(command) => command.run(context),
            Self::New(command) => command.run(context),
            Self::Baseline(command) => command.run(context),
            Self::Status(command) => command.run(context),
            Self::Migrate(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Lint(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::Get(command) => command.run(context),
            Self::Put(command) => command.run(context),
            Self::Ids(command) => command.run(context),
            Self::Backups(command) => command.run(context),
            Self::Recover(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Generate(command) => command.run(),
        }
    }
}
