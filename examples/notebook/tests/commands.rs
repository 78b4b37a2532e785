use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const TIDE: &str = "---\ntitle: High Tide\ntags: [sea]  # one\n---\nAt six.\n";
const LOG: &str = "---\ntitle: Log\n---\nSee [the tide](first.md).\n";

/// The exit status, and both outputs.
fn notebook(dir: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_notebook"));
    let done = command.args(arguments).env("NOTEBOOK", dir).stdin(Stdio::null()).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn new_notebook_is_current() {
    let folder = tempfile::tempdir().unwrap();
    let dir = &folder.path().join("notes");
    assert_eq!(notebook(dir, &["add", "High Tide!", "At six.", "sea"]), (0, String::new()));
    assert_eq!(notebook(dir, &["list"]), (0, "high-tide: High Tide! [sea]\n".into()));
    assert_eq!(notebook(dir, &["show", "high-tide"]), (0, "At six.\n".into()));
    assert_eq!(notebook(dir, &["migrate"]), (0, "Changed 0 notes.\n".into()));
    assert_eq!(notebook(dir, &["backups"]), (0, String::new()));
}

#[test]
fn old_notebook_is_migrated_and_rolled_back() {
    let folder = tempfile::tempdir().unwrap();
    let (dir, read) = (folder.path(), |name| fs::read_to_string(folder.path().join(name)).unwrap());
    fs::write(dir.join("first.md"), TIDE).unwrap();
    fs::write(dir.join("log.md"), LOG).unwrap();

    let (status, message) = notebook(dir, &["list"]);
    assert!(status == 3 && message.contains("run `notebook migrate`"), "{message}");
    assert!(notebook(dir, &["migrate", "--dry-run"]).1.contains("high-tide.md"));
    assert!(!dir.join(".restow").exists());
    assert!(notebook(dir, &["migrate"]).1.contains("declined"));
    assert_eq!(read("first.md"), TIDE);

    assert_eq!(notebook(dir, &["migrate", "--yes"]), (0, "Changed 2 notes.\n".into()));
    assert_eq!(read("high-tide.md"), "---\nid: high-tide\ntitle: High Tide\nkeywords: [sea]  # one\n---\nAt six.\n");
    assert_eq!(notebook(dir, &["show", "log"]).1, "See [the tide](high-tide.md).\n");

    let (_, snapshot) = notebook(dir, &["backups"]);
    assert_eq!(notebook(dir, &["rollback", snapshot.trim()]).0, 0);
    assert_eq!([read("first.md"), read("log.md")], [TIDE, LOG]);
}
