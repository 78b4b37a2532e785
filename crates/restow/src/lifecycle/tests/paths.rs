//! Names that a run may not use, and that nothing leads out of the store.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use super::support::*;
use crate::lifecycle::{Retention, Role, RunKind, Transaction, prune_backups};

#[test]
fn no_name_leads_out_of_the_store_or_into_its_machinery() {
    let store = Sandbox::new(&[("a.md", "a"), ("../elsewhere/b.md", "b")]);
    symlink("../elsewhere", store.path("link")).unwrap();
    let (before, absolute) = (texts_below(&store.outside), store.outside.join("c.md").display().to_string());
    let long = "n".repeat(256);
    let forbidden = ["../c.md", "x/../../c.md", &absolute, "", "x//c.md", "./c.md", "c\0.md", &long];
    let machinery = [".restow/journal", ".RESTOW/lock", "x/.restow/journal", ".git/hooks/pre-commit"];
    for path in forbidden.iter().chain(&machinery) {
        assert_eq!(codes(store.edit(|run| run.create(0, path, Role::Other, b"", None))), ["forbidden-path"], "{path}");
        assert_eq!(codes(store.edit(|run| run.move_file((0, "a.md"), (0, path), Role::Other))), ["forbidden-path"]);
    }
    assert_eq!(codes(store.edit(|run| run.remove(0, "../elsewhere/b.md"))), ["forbidden-path"]);
    assert_eq!(codes(store.edit(|run| run.create(0, "link/c.md", Role::Other, b"", None))), ["symbolic-link"]);
    assert_eq!(codes(store.edit(|run| run.replace_path(0, "link/b.md", b""))), ["symbolic-link"]);
    assert_eq!(codes(store.edit(|run| run.remove(0, "link"))), ["symbolic-link"]);
    assert_eq!(texts_below(&store.outside), before);
}

#[test]
fn a_folder_that_becomes_a_link_during_the_run_is_not_followed() {
    let store = Sandbox::new(&[("folder/a.md", "a")]);
    let outcome = store.edit(|run| {
        shout(run, 0)?;
        fs::rename(store.path("folder"), store.outside.join("elsewhere")).unwrap();
        symlink("../elsewhere", store.path("folder")).unwrap();
        Ok(())
    });
    assert_eq!(codes(outcome)[0], "symbolic-link");
    assert_eq!(texts_below(&store.outside)["elsewhere/a.md"], "a");
}

#[test]
fn restows_own_folders_must_be_real() {
    let snapshot = "../elsewhere/snapshot-v1-20260102T030405.000000Z.tar";
    for own in [".restow", ".restow/backups", ".restow/log"] {
        let store = Sandbox::new(&[("a.md", "a"), (snapshot, "")]);
        fs::create_dir_all(store.path(own).parent().unwrap()).unwrap();
        symlink(store.outside.join("elsewhere"), store.path(own)).unwrap();
        let before = texts_below(&store.outside);
        assert_eq!(codes(store.migrate()), ["symbolic-link"], "{own}");
        let _ = prune_backups(&store.dir, Retention { keep: Some(0), older_than: None }, &options(RunKind::Prune));
        assert_eq!(texts_below(&store.outside), before);
    }
}

#[test]
fn creating_a_name_never_overwrites() {
    let store = Sandbox::new(&[("a.md", "a"), ("b.md", "b"), ("folder/c.md", "c")]);
    let create = |run: &Transaction, path| run.create(0, path, Role::Other, b"", None);
    assert_eq!(codes(store.edit(|run| run.move_file((0, "a.md"), (0, "b.md"), Role::Record))), ["file-exists"]);
    assert_eq!(codes(store.edit(|run| create(run, "folder"))), ["file-exists"]);
    assert_eq!(codes(store.edit(|run| create(run, "a.md/below"))), ["not-a-folder"]);
    assert_eq!(codes(store.edit(|run| create(run, "new").and_then(|()| create(run, "new")))), ["written-twice"]);
    let ignoring_a_failure = |run: &Transaction| {
        assert!(run.move_file((0, "a.md"), (0, "../a.md"), Role::Record).is_err());
        Ok(())
    };
    assert_eq!(codes(store.edit(ignoring_a_failure)), ["incomplete-run"]);
    assert_eq!(store.texts(), texts(&[("a.md", "a"), ("b.md", "b"), ("folder/c.md", "c")]));
}

#[test]
fn new_names_may_not_collide_without_case() {
    let start = [("Note.md", "n"), ("caf\u{e9}.md", "c"), ("Folder/a.md", "a")];
    let store = Sandbox::new(&start);
    let create = |paths: &[&str]| {
        store.edit(|run| paths.iter().try_for_each(|path| run.create(0, path, Role::Record, b"", None)))
    };
    for paths in [&["note.md"][..], &["CAFE\u{301}.md"], &["folder/b.md"], &["new/x.md", "new/X.md"]] {
        assert_eq!(codes(create(paths)), ["name-collision"], "{paths:?}");
    }
    store.edit(|run| run.move_file((0, "Note.md"), (0, "note.md"), Role::Record)).unwrap();
    assert_eq!(store.texts()["note.md"], "n");
    store.undo().unwrap();
    assert_eq!(store.texts(), texts(&start));
}

#[test]
fn a_name_that_is_not_utf8_is_refused_as_a_record_and_otherwise_left_alone() {
    for swap in BOTH_SWAPS {
        let store = Sandbox::new(&[("a.md", "a")]).swapping(swap);
        let [record, picture] =
            [&b"caf\xe9.md"[..], b"caf\xe9.png"].map(|name| store.dir.root.join(OsStr::from_bytes(name)));
        // macOS has no such names.
        let Ok(()) = fs::write(&record, "kept") else { return };
        assert_eq!(codes(store.migrate()), ["name-not-utf8"]);
        fs::rename(&record, &picture).unwrap();
        assert_eq!(store.migrate().unwrap().warnings, []);
        assert_eq!(fs::read_to_string(picture).unwrap(), "kept");
    }
}

#[test]
fn odd_and_long_names_survive_a_snapshot() {
    let long = format!("{0}/{0}/{0}.md", "é".repeat(120));
    let start = [(&*long, "a"), ("new\nline.md", "b"), ("-\"quoted\\.md", "c"), ("empty.md", "")];
    let store = Sandbox::new(&start);
    store.migrate().unwrap();
    assert_eq!(store.texts()[&long], "A");
    store.undo().unwrap();
    assert_eq!(store.texts(), texts(&start));
}
