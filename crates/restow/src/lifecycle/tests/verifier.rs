//! A program's own verifier.

use super::support::*;
use crate::lifecycle::commit::Committed;
use crate::lifecycle::error::Result;
use crate::lifecycle::{Role, RunKind};

const START: &[(&str, &str)] = &[("a.md", "a"), ("old/b.png", "b"), ("same.png", "s"), (".git/HEAD", "")];

fn migrate_with(store: &Sandbox, command: &str) -> Result<Committed> {
    let run = store.begin(RunKind::Migrate);
    shout(&run, 0)?;
    run.move_file((0, "old/b.png"), (0, "new/b.png"), Role::Other)?;
    run.verify(&[command.into()])?.commit()
}

#[test]
fn it_sees_the_result_in_a_private_copy_that_it_cannot_spoil() {
    let store = Sandbox::new(START);
    std::os::unix::fs::symlink(store.path("same.png"), store.path("link")).unwrap();
    let command = r#"test "$(cat a.md new/b.png same.png)" = Abs && test ! -e old && test ! -e .git &&
        test "$RESTOW_STORE_NOTES" = "$(pwd -P)" && ls -ld . | grep -q '^drwx------' &&
        for file in a.md new/b.png same.png link; do echo spoiled >> $file; done"#;
    migrate_with(&store, command).unwrap();
    assert_eq!(["a.md", "new/b.png", "same.png"].map(|path| store.texts()[path].clone()), ["A", "b", "s"]);
}

#[test]
fn its_failure_changes_nothing_and_is_reported() {
    let store = Sandbox::new(START);
    let error = migrate_with(&store, "echo 'a.md is too loud' >&2; exit 3").unwrap_err();
    assert_eq!(error.code(), "verifier-failed");
    assert!(error.to_string().ends_with("(exit status: 3):\na.md is too loud"), "{error}");
    assert_eq!(store.texts(), texts(START));
    assert_eq!(texts_below(&store.path(".restow/quarantine")).into_values().collect::<Vec<_>>(), [error.to_string()]);
}
