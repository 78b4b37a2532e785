//! The question before a commit.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use restow::Proposal;

use crate::reply::note;
use crate::{diagnostics, diff, summary};

pub(crate) fn is_possible() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Shows the summary, offers the diff, and gives the answer.
pub(crate) fn ask(proposal: &Proposal<'_>, cancel: &AtomicBool) -> bool {
    let report = proposal.report();
    diagnostics::print_warnings(&report.warnings, false);
    note(&summary::proposed(report));
    let question = if report.loses_signatures() { "Commit, and lose those signatures?" } else { "Commit?" };
    loop {
        note(&format!("{question} [y]es, [N]o, [d]iff: "));
        match read_line(cancel).map(|line| line.trim().to_lowercase()).as_deref() {
            Some("y" | "yes") => return true,
            Some("d" | "diff") => {
                diff::print(proposal).unwrap_or_else(|error| diagnostics::print_errors(&error.into_problems().errors))
            }
            Some("" | "n" | "no") => return false,
            Some(_) => {}
            None => {
                note("\n");
                return false;
            }
        }
    }
}

/// None at the end of the input, or after Ctrl-C, which does not end a read.
fn read_line(cancel: &AtomicBool) -> Option<String> {
    let (sender, lines) = channel();
    std::thread::Builder::new().spawn(move || sender.send(std::io::stdin().lines().next())).ok()?;
    while !cancel.load(Ordering::Relaxed) {
        match lines.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) => {}
            line => return line.ok()??.ok(),
        }
    }
    None
}
