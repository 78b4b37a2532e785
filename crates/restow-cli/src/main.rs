//! The `restow` command.

mod cli;
mod commands;
mod context;
mod diagnostics;
mod diff;
mod progress;
mod prompt;
mod reply;
mod summary;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::cli::Cli;
use crate::context::Context;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let parsed = Cli::command().try_get_matches().and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            return reply::deliver(Err(reply::Failure::usage(error.render())), true);
        }
        Err(error) => error.exit(),
    };
    let json = cli.global.json;
    reply::deliver(Context::new(cli.global).and_then(|context| cli.command.run(&context, &matches)), json)
}
