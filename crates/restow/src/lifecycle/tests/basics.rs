//! Each kind of change, and the way back from it.

use std::io::{BufRead, Write};

use rayon::prelude::*;

use super::support::*;
use crate::lifecycle::journal::{Journal, State};
use crate::lifecycle::store::Store;
use crate::lifecycle::{
    ChangeKind, Files, MARKER, Options, Phase, Role, Rollback, RunKind, Swap, Transaction, history,
};

const START: &[(&str, &str)] = &[("a.md", "a"), ("deep/er/b.md", "b"), ("picture.png", "p")];

#[test]
fn every_kind_of_change_commits_and_rolls_back() {
    for swap in BOTH_SWAPS {
        let store = Sandbox::new(START).swapping(swap);
        let committed = store.edit(|run| {
            run.replace_path(0, "a.md", b"A")?;
            run.create(0, "new/c.md", Role::Record, b"c", None)?;
            run.move_file((0, "deep/er/b.md"), (0, "moved/b.md"), Role::Record)?;
            run.remove(0, "picture.png")
        });
        let committed = committed.unwrap();
        assert_eq!(committed.warnings, []);
        assert_eq!(store.texts(), texts(&[("a.md", "A"), ("moved/b.md", "b"), ("new/c.md", "c")]));
        assert_eq!(store.names(".restow"), [".gitignore", "backups", "lock", "log"]);
        assert_eq!(store.names(".."), ["store"]);
        let run = &history(&store.dir).unwrap()[0];
        assert_eq!((run.changed, run.created, run.removed), (1, 2, 2));

        store.undo().unwrap();
        assert_eq!(store.texts(), texts(START));
        assert_eq!(codes(store.undo()), ["nothing-to-undo"]);
    }
}

#[test]
fn thousands_of_files_are_staged_from_many_threads() {
    for swap in BOTH_SWAPS {
        let paths: Vec<String> =
            (0..if swap == Swap::Files { 4200 } else { 600 }).map(|n| format!("{}/{n}.md", n % 7)).collect();
        let start: Vec<(&str, &str)> = paths.iter().map(|path| (&**path, &**path)).collect();
        let store = Sandbox::new(&start).swapping(swap);
        let change = |run: &Transaction, path: &String| match &path[..1] {
            "0" => run.remove(0, path),
            "1" => run.move_file((0, path), (0, &format!("new/{path}")), Role::Record),
            _ => run.replace_path(0, path, path.to_uppercase().as_bytes()),
        };
        store.edit(|run| paths.par_iter().try_for_each(|path| change(run, path))).unwrap();
        let expected = paths.iter().map(|path| match &path[..1] {
            "0" => ("0/".into(), String::new()),
            "1" => (format!("new/{path}"), path.clone()),
            _ => (path.clone(), path.to_uppercase()),
        });
        assert!(store.texts() == expected.collect());
        store.undo().unwrap();
        assert!(store.texts() == texts(&start));
        assert_eq!(store.names(".restow"), [".gitignore", "backups", "lock", "log"]);
    }
}

#[test]
fn a_streamed_file_is_rewritten_from_its_first_change() {
    for (kind, lines) in [(RunKind::Migrate, 3), (RunKind::Migrate, 80_000), (RunKind::Edit, 80_000)] {
        let old = "unchanged\n".repeat(lines) + "last\n";
        let store = Sandbox::new(&[("log.jsonl", &old)]);
        let rewrite = |run: &Transaction| {
            let mut stream = run.stream(0, "log.jsonl", Role::Record)?;
            assert_eq!((&mut stream).lines().count(), lines + 1);
            let mut output = stream.rewrite(10 * lines as u64)?;
            output.write_all(b"LAST\n").unwrap();
            stream.replace(output)
        };
        store.run(kind, rewrite).unwrap();
        assert!(store.texts()["log.jsonl"] == old.replace("last", "LAST"));
        store.undo().unwrap();
        assert!(store.texts()["log.jsonl"] == old);
    }
}

#[test]
fn the_marker_is_exchanged_last() {
    let store = Sandbox::new(START);
    let (opened, (sender, order)) = (Store::open(&store.dir).unwrap(), std::sync::mpsc::channel());
    let progress = move |phase, done, _| {
        if (phase, done) == (Phase::Exchanging, 0) {
            sender.send(Journal::read(&opened, State::Pending).unwrap().unwrap().steps).unwrap();
        }
    };
    let options = Options { progress: Some(std::sync::Arc::new(progress)), ..options(RunKind::Migrate) };
    let run = Transaction::begin(store.stores(), options).unwrap();
    run.create(0, MARKER, Role::Other, b"version: 2\n", None).unwrap();
    shout(&run, 0).unwrap();
    run.verify(&[]).unwrap().commit().unwrap();
    let order: Vec<_> = order.recv().unwrap().into_iter().map(|step| step.path.to_string()).collect();
    assert_eq!(order, ["a.md", "deep/er/b.md", ".restow/log/000001.json", MARKER]);
}

#[test]
fn a_dry_run_writes_nothing() {
    let store = Sandbox::new(START);
    let files = Files::at(&store.dir.root).unwrap();
    assert_eq!(files.walk(&Notes).unwrap().files, ["a.md", "deep/er/b.md"]);
    assert_eq!(files.read("a.md", LIMIT).unwrap(), b"a");
    files.check_changes(&["a.md"], &["new/c.md"], &["deep/er/b.md"]).unwrap();
    assert_eq!(codes(files.check_changes(&[], &["picture.png"], &[])), ["file-exists"]);
    assert_eq!(store.names(""), ["a.md", "deep", "picture.png"]);
}

#[test]
fn a_rollback_can_be_previewed() {
    let store = Sandbox::new(START);
    store.edit(|run| run.replace_path(0, "a.md", b"A")).unwrap();
    let preview = Rollback::default().preview(store.stores()).unwrap();
    let changes: Vec<_> = preview.changes().collect();
    assert_eq!(changes.iter().map(|c| (&*c.path, c.kind)).collect::<Vec<_>>(), [("a.md", ChangeKind::Changed)]);
    assert_eq!(preview.contents(&changes[0], LIMIT).unwrap(), (Some(b"A".into()), Some(b"a".into())));
    assert_eq!(store.texts()["a.md"], "A");
}

#[test]
fn a_run_that_is_dropped_or_changes_nothing_leaves_no_trace() {
    let store = Sandbox::new(&[("a.md", "A")]);
    assert_eq!(store.migrate().unwrap().snapshot, None);
    let run = store.begin(RunKind::Migrate);
    run.replace_path(0, "a.md", b"other").unwrap();
    drop(run.verify(&[]).unwrap());
    assert_eq!(store.texts(), texts(&[("a.md", "A")]));
    assert_eq!(store.names(".restow/backups"), [""; 0]);
    assert!(!store.names(".restow").iter().any(|name| name.starts_with("staging")));
    assert_eq!(history(&store.dir).unwrap(), []);
}
