//! Files of format 1, as a run that crashed in its commit left them, stay readable.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::support::*;
use crate::lifecycle::{RunKind, history, list_backups, recover};

/// Has one finished run, which put its notes in upper case, and one that has only passed its commit point.
fn store_of_format_1() -> Sandbox {
    let store = Sandbox::new(&[]);
    let mut archive = tar::Archive::new(&include_bytes!("format-1.tar")[..]);
    archive.unpack(&store.dir.root).unwrap();
    store
}

#[test]
fn a_journal_log_and_snapshots_of_format_1_still_work() {
    let store = store_of_format_1();
    recover(store.stores(), &options(RunKind::Recover)).unwrap();
    assert_eq!(store.texts(), texts(&[("a.md", "edited"), ("new/b.md", "B")]));
    let log: Vec<_> = history(&store.dir).unwrap().iter().map(|run| (run.kind, run.changed, run.created)).collect();
    assert_eq!(log, [(RunKind::Migrate, 2, 0), (RunKind::Edit, 1, 1)]);
    assert_eq!(list_backups(&store.dir).unwrap().iter().filter(|backup| backup.verify().is_ok()).count(), 2);

    store.undo().unwrap();
    store.undo().unwrap();
    assert_eq!(store.texts(), texts(&[("a.md", "a"), ("old/b.md", "b")]));
    let owner = |path| fs::metadata(store.path(path)).map(|found| (found.uid(), found.gid())).unwrap();
    assert_eq!(["a.md", "old", "old/b.md"].map(owner), [owner(""); 3], "whoever owned them when they were archived");
}

#[test]
fn a_later_format_is_refused_by_its_number() {
    let store = store_of_format_1();
    for path in [".restow/log/000001.json", ".restow/journal"] {
        store.write(path, &fs::read_to_string(store.path(path)).unwrap().replace("\"format\":1", "\"format\":2"));
    }
    assert_eq!(codes(history(&store.dir)), ["unknown-format"]);
    assert_eq!(codes(recover(store.stores(), &options(RunKind::Recover))), ["unknown-format"]);
}
