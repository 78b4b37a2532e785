//! The prompt, the progress bar and colour in a real terminal, and output to a pipe that closes.
#![cfg(unix)]

use std::process::Stdio;

use rexpect::session::{PtySession, spawn_command};

use crate::sandbox::{RESTOW, Sandbox};

const OLD: &str = "tags: [a]\n";
const EDIT: &str = "restow edit a.yaml --rename tags=keywords";

/// Runs a shell command on a terminal of 30 columns, and then prints its status.
fn in_terminal(sandbox: &Sandbox, line: &str) -> PtySession {
    let mut shell = sandbox.command("sh");
    shell
        .stdin(Stdio::inherit())
        .env("TERM", "xterm")
        .arg("-c")
        .arg(format!("trap : INT; stty cols 30 rows 20; {line}; echo status=$?"));
    spawn_command(shell, Some(60_000)).unwrap()
}

#[test]
fn commit_waits_for_a_yes_and_the_diff_is_shown_on_request_in_colour() {
    let sandbox = Sandbox::new([("a.yaml", OLD)]);
    let mut terminal = in_terminal(&sandbox, EDIT);
    assert!(terminal.exp_string("[d]iff: ").unwrap().contains("1 file would change"));
    terminal.send_line("d").unwrap();
    assert!(terminal.exp_string("[d]iff: ").unwrap().contains("\x1b[32m+keywords: [a]"));
    assert_eq!(sandbox.read("a.yaml"), OLD);
    terminal.send_line("Y").unwrap();
    assert!(terminal.exp_string("status=0").unwrap().contains("Changed 1 file"));
    assert_eq!(sandbox.read("a.yaml"), "keywords: [a]\n");
}

#[test]
fn no_answer_end_of_input_and_ctrl_c_all_leave_the_store_alone() {
    for key in ['j', 'd', 'c'] {
        let sandbox = Sandbox::new([("a.yaml", OLD)]);
        let mut terminal = in_terminal(&sandbox, EDIT);
        terminal.exp_string("[d]iff: ").unwrap();
        terminal.send_control(key).unwrap();
        terminal.exp_string("status=1").unwrap();
        assert_eq!(sandbox.read("a.yaml"), OLD);
        assert!(
            !std::fs::read_dir(sandbox.path(".restow")).unwrap().any(|entry| entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .starts_with("staging"))
        );
    }
}

#[test]
fn long_work_shows_a_bar_that_fits_and_is_cleared() {
    let sandbox = Sandbox::new([("a.yaml", OLD)]);
    let output = in_terminal(&sandbox, &format!("NO_COLOR=1 {EDIT} --yes --verify-with 'sleep 0.4'"))
        .exp_string("status=0")
        .unwrap();
    let (bars, summary) = output.rsplit_once("\x1b[2K").unwrap();
    let drawn: Vec<&str> = bars
        .split(['\r', '\x1b'])
        .map(|part| part.trim_start_matches("[2K"))
        .filter(|part| part.contains('/'))
        .collect();
    // The terminal's bytes come as one character each.
    let columns = |bar: &str| bar.chars().filter(|byte| !('\u{80}'..='\u{bf}').contains(byte)).count();
    assert!(!drawn.is_empty() && drawn.iter().all(|bar| columns(bar) <= 30), "{output:?}");
    assert!(summary.contains("Changed 1 file") && !summary.contains('/'), "{output:?}");
}

#[test]
fn no_color_is_obeyed_and_a_file_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new([("a.md", "---\ntags: 1\n---\n\x1b[2Jgone\n"), ("b.yaml", "a: [\n")]);
    let output = in_terminal(&sandbox, "export NO_COLOR=1; restow edit a.md --remove tags -n; restow verify")
        .exp_string("status=1")
        .unwrap();
    assert!(output.contains("gone") && output.contains("error[") && !output.contains('\x1b'), "{output:?}");
}

#[test]
fn closed_pipe_is_no_error() {
    let sandbox = Sandbox::new([("a.jsonl", "{\"tags\":1}\n".repeat(10_000))]);
    for flags in [&["--dry-run"][..], &["--json"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let done = sandbox
            .command(RESTOW)
            .args(["edit", "a.jsonl", "--rename", "tags=keywords"])
            .args(flags)
            .stdout(writer)
            .output()
            .unwrap();
        assert!(done.status.success() && !String::from_utf8_lossy(&done.stderr).contains("error"));
    }
}
