//! Going back, and the log.

use std::sync::Arc;

use super::support::*;
use crate::lifecycle::commit::Committed;
use crate::lifecycle::{Role, Rollback, RunKind, StoreDir, Transaction, history};

fn forced() -> Rollback {
    Rollback { force: true, ..Rollback::default() }
}

fn to(run: &Committed) -> Rollback {
    Rollback { snapshot: run.snapshot.clone(), ..Rollback::default() }
}

fn set(store: &Sandbox, path: &str, text: &str) -> Committed {
    store.edit(|run| run.replace_path(0, path, text.as_bytes())).unwrap()
}

#[test]
fn each_rollback_goes_one_run_further_back() {
    let store = Sandbox::new(&[("a.md", "1")]);
    set(&store, "a.md", "2");
    set(&store, "a.md", "3");
    store.undo().unwrap();
    set(&store, "a.md", "4");
    for earlier in ["2", "1"] {
        store.undo().unwrap();
        assert_eq!(store.texts()["a.md"], earlier);
    }
    assert_eq!(codes(store.undo()), ["nothing-to-undo"]);
    let undone: Vec<bool> = history(&store.dir).unwrap().iter().map(|run| run.undone).collect();
    assert_eq!(undone, [true, true, false, true, false, false]);
}

#[test]
fn the_merkle_root_comes_back() {
    let store = Sandbox::new(&[("a.md", "a"), ("b.md", "B")]);
    store.migrate().and_then(|_| store.undo()).unwrap();
    let [there, back] = history(&store.dir).unwrap().try_into().unwrap();
    assert_ne!(there.merkle_before, there.merkle_after);
    assert_eq!((back.merkle_before, back.merkle_after), (there.merkle_after, there.merkle_before));
}

#[test]
fn later_work_needs_force_and_the_rollbacks_own_snapshot_has_it() {
    let start = [("a.md", "a"), ("b.md", "b"), ("c.md", "C")];
    let store = Sandbox::new(&start);
    store.migrate().unwrap();
    store.write("a.md", "later");
    store.write("c.md", "damaged");
    std::fs::remove_file(store.path("b.md")).unwrap();
    let later = store.texts();
    assert_eq!(codes(store.undo()), ["would-discard-work"; 3]);
    assert_eq!(store.texts(), later);
    let rollback = store.roll_back(&forced()).unwrap();
    assert_eq!(store.texts(), texts(&start));
    store.roll_back(&to(&rollback)).unwrap();
    assert_eq!(store.texts(), later);
}

#[test]
fn undoing_an_edit_leaves_other_files_alone() {
    let store = Sandbox::new(&[("a.md", "a"), ("b.md", "B")]);
    store.edit(|run| shout(run, 0).and_then(|()| run.create(0, "new/c.md", Role::Record, b"c", None))).unwrap();
    store.write("b.md", "later");
    store.write("new/d.md", "d");
    store.undo().unwrap();
    assert_eq!(store.texts(), texts(&[("a.md", "a"), ("b.md", "later"), ("new/d.md", "d")]));
}

#[test]
fn a_named_snapshot_takes_back_the_runs_after_it_too() {
    let start = [("a.md", "a"), ("b.md", "b")];
    let store = Sandbox::new(&start);
    let first = set(&store, "a.md", "2");
    store.edit(|run| run.move_file((0, "b.md"), (0, "new/b.md"), Role::Record)).unwrap();
    assert_eq!(codes(store.roll_back(&to(&first))), ["would-discard-work"; 2]);
    let path = store.path(&format!(".restow/backups/{}.tar", first.snapshot.unwrap()));
    store.roll_back(&Rollback { snapshot: Some(path.display().to_string()), ..forced() }).unwrap();
    assert_eq!(store.texts(), texts(&start));
    assert_eq!(codes(store.undo()), ["nothing-to-undo"]);
    assert_eq!(
        codes(store.roll_back(&Rollback { snapshot: Some("other".into()), ..forced() })),
        ["snapshot-not-found"]
    );
}

#[test]
fn a_record_of_the_newer_version_is_noticed() {
    let store = Sandbox::new(&[("a.md", "a")]);
    let migrate =
        |run: &Transaction| shout(run, 0).and_then(|()| run.set_versions(0, Some("1".into()), Some("2".into())));
    assert!(store.run(RunKind::Migrate, migrate).unwrap().snapshot.unwrap().starts_with("snapshot-v1-"));
    store.write("later.md", "LATER");
    let careful = Rollback { records: vec![Some(Arc::new(Notes))], ..Rollback::default() };
    assert_eq!(codes(store.roll_back(&careful)), ["would-mix-versions"]);
    assert_eq!(store.roll_back(&Rollback { force: true, ..careful }).unwrap().warnings[0].code(), "mixed-versions");
    assert_eq!(store.texts(), texts(&[("a.md", "a"), ("later.md", "LATER")]));
}

#[test]
fn a_run_over_two_stores_is_undone_in_both() {
    let start = [("one/a.md", "a"), ("two/b.md", "b")];
    let sandbox = Sandbox::new(&start);
    let shared = Some(sandbox.outside.join("backups"));
    let stores =
        ["one", "two"].map(|name| StoreDir { backups: shared.clone(), ..StoreDir::new(name, sandbox.path(name)) });
    let run = Transaction::begin(&stores, options(RunKind::Migrate)).unwrap();
    shout(&run, 1).and_then(|()| run.move_file((0, "a.md"), (1, "a.md"), Role::Record)).unwrap();
    let run = run.verify(&[]).unwrap().commit().unwrap();
    assert_eq!(sandbox.texts(), texts(&[("one/", ""), ("two/a.md", "a"), ("two/b.md", "B")]));
    assert_eq!(codes(Rollback::default().stage(&stores[1..], options(RunKind::Rollback))), ["would-mix-versions"]);
    to(&run).stage(&stores, options(RunKind::Rollback)).unwrap().1.commit().unwrap();
    assert_eq!(sandbox.texts(), texts(&start));
}
