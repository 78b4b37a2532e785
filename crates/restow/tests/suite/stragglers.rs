//! Records that are older than their store: by a stamp, or in a mixed store.

use restow::{Error, Migrations, Migrator, Store};
use serde_json::json;

use crate::folder::{Folder, code, set};

const DOUBLE: (&str, &str) =
    ("migrations/2.yaml", "{ from: 1, to: 2, operations: [{ transform: /notes/*/n, with: . * 2 }] }");

fn stamped(config: &str) -> Migrations {
    set(&[
        ("restow.yaml", config),
        ("schemas/1.yaml", "collections: { notes: { files: '*.yaml', stamp: /v } }"),
        DOUBLE,
    ])
}

fn with_straggler() -> Folder {
    Folder::with(&[
        (".restow-version", "version: 2\n"),
        ("new.yaml", "v: 2\nk: 0\nn: 2\n"),
        ("old.yaml", "v: 1\nn: 5\n"),
    ])
}

#[test]
fn stamp_outranks_the_marker() {
    let (folder, migrations) = (with_straggler(), stamped(""));
    let (store, migrator) = (Store::open(&folder, &migrations).unwrap(), Migrator::new(&folder, &migrations));
    assert_eq!(["new", "old"].map(|key| store.get::<u8>(&format!("/notes/{key}/n")).unwrap()), [2, 10]);
    assert!(
        matches!(migrator.verify(), Err(Error::StorageMigrationRequired { path, .. }) if path.ends_with("old.yaml"))
    );
    assert_eq!(migrator.run().unwrap().counts.changed, 1);
    assert_eq!(folder.read("old.yaml"), "v: 2\nn: 10\n");
    assert_eq!(migrator.run().unwrap().files, 0);

    store.put("notes", &json!({ "$key": "put", "n": 1 })).unwrap();
    assert_eq!(store.get::<u8>("/notes/put/v").unwrap(), 2);
    folder.write("future.yaml", "v: 3\n");
    assert_eq!(code(store.get::<u8>("/notes/future/v")), "storage-too-new");
}

#[test]
fn straggler_before_read_from_fails_alone() {
    let folder = with_straggler();
    let store = Store::open(&folder, &stamped("read-from: 2")).unwrap();
    let records: Vec<_> = store.records::<restow::Value>("notes").collect();
    assert!(matches!(records[..], [Ok(_), Err(Error::StorageMigrationRequired { .. })]), "{records:?}");
}

#[test]
fn mixed_store_dates_each_record_by_its_schema() {
    let folder = Folder::with(&[("new.yaml", "n: 2\n"), ("old.yaml", "n: 5\n")]);
    let migrations = set(&[
        ("restow.yaml", "stores: { main: { mixed: true } }"),
        ("schemas/1.yaml", "collections: { notes: { files: '*.yaml' } }"),
        ("schemas/2.yaml", "collections: { notes: { files: '*.yaml', detect: .n % 2 == 0 } }"),
        DOUBLE,
    ]);
    Migrator::new(&folder, &migrations).run().unwrap();
    folder.write("late.yaml", "n: 7\n");
    Migrator::new(&folder, &migrations).run().unwrap();
    assert_eq!(["new", "old", "late"].map(|key| folder.read(&format!("{key}.yaml"))), ["n: 2\n", "n: 10\n", "n: 14\n"]);
}

#[test]
fn escaped_text_leaves_the_front_matter_and_keeps_its_value() {
    let folder =
        Folder::with(&[("a.md", "---\ntags: [a----b, c]  # two\ntext: |\n  x\n  --- \"y\"\nlast: 1\n---\n---\n")]);
    let migrations = set(&[
        ("restow.yaml", "stores: { main: { mixed: true } }"),
        ("schemas/1.yaml", "collections: { notes: { files: '*.md' } }"),
        ("schemas/2.yaml", "collections: { notes: { files: '*.md', escape: '---' } }"),
        ("migrations/2.yaml", "{ from: 1, to: 2, operations: [] }"),
    ]);
    Migrator::new(&folder, &migrations).run().unwrap();
    let escaped =
        "---\ntags: [\"a\\u002D\\u002D--b\", c]  # two\ntext: \"x\\n\\u002D-- \\\"y\\\"\\n\"\nlast: 1\n---\n---\n";
    assert_eq!(folder.read("a.md"), escaped);
    Store::open(&folder, &migrations).unwrap().put("notes", &json!({ "$key": "b", "to": "---" })).unwrap();
    assert_eq!(folder.read("b.md"), "---\nto: \"\\u002D--\"\n---\n");
    folder.write("c.md", "---\na: 1  # ---\n---\n");
    assert_eq!(code(Migrator::new(&folder, &migrations).run()), "unescaped");
}
