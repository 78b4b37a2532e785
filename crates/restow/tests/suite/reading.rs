//! `Store`: opening, typed records, single records and nodes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use restow::{Error, Migrations, Migrator, Store, Value};
use serde::Deserialize;

use crate::folder::{Folder, code, notes, schema, set};

const TIDE: &str = "---\ntitle: Tide\ntags: [sea]\n---\nHigh at six.\n";
const SCHEMA: (&str, &str) = ("schemas/1.yaml", "collections: { notes: { files: '*.yaml' } }");
const DOUBLE: (&str, &str) = (
    "migrations/2.yaml",
    "{ from: 1, to: 2, description: doubled, operations: [{ transform: /notes/*/n, with: . * 2 }] }",
);

#[derive(Debug, PartialEq, Deserialize)]
struct Note {
    title: String,
    #[serde(default)]
    keywords: Vec<String>,
}

#[test]
fn old_store_is_upgraded_in_memory_and_nothing_is_written() {
    let folder = Folder::with(&[("tide.md", TIDE)]);
    let (before, store) = (folder.tree(), Store::open(&folder, &notes()).unwrap());
    let tide = Note { title: "Tide".into(), keywords: vec!["sea".into()] };
    assert_eq!(store.records::<Note>("notes").next().unwrap().unwrap(), tide);
    assert_eq!(store.record("notes", "tide").unwrap(), Some(tide));
    assert_eq!(store.get::<String>("/notes/tide/keywords/0").unwrap(), "sea");
    Migrator::new(&folder, &notes()).verify().unwrap();
    assert_eq!(folder.tree(), before);
    assert!(!folder.path(".restow").exists());
}

#[test]
fn struct_gets_only_the_extras_that_it_names() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Whole {
        title: String,
        #[serde(rename = "$key")]
        key: String,
        #[serde(rename = "$file")]
        file: String,
        #[serde(rename = "$body")]
        body: String,
    }
    let folder = Folder::with(&[("sea/tide.md", "---\ntitle: Tide\n---\nSix.\n")]);
    let store = Store::open(&folder, &notes()).unwrap();
    let whole =
        Whole { title: "Tide".into(), key: "sea/tide".into(), file: "sea/tide.md".into(), body: "Six.\n".into() };
    assert_eq!(store.record("notes", "sea/tide").unwrap(), Some(whole));
    assert_eq!(store.record::<Value>("notes", "sea/tide").unwrap().unwrap().to_json(), r#"{"title":"Tide"}"#);
}

#[test]
fn bad_record_gives_an_error_in_its_place() {
    let folder = Folder::with(&[
        ("a.md", TIDE),
        ("b.md", "---\nname: no title\n---\n"),
        ("c.md", "---\ntitle: C\ntags: 7\n---\n"),
        ("d.md", TIDE),
    ]);
    let store = Store::open(&folder, &notes()).unwrap();
    let outcome = |note: restow::Result<Note>| match note.map_err(|error| error.into_problems().errors.remove(0)) {
        Ok(note) => note.title,
        Err(problem) => format!("{} at {}", problem.code, problem.location.clone().unwrap().excerpt.unwrap().line),
    };
    assert_eq!(
        store.records("notes").map(outcome).collect::<Vec<_>>(),
        ["Tide", "shape at 1", "wrong-type at 3", "Tide"]
    );
    assert_eq!(code(store.record::<Note>("notes", "b")), "shape");
    assert_eq!(code(store.records::<Note>("note").next().unwrap()), "unknown-collection");
}

#[test]
fn records_come_in_order_across_batches() {
    let folder = Folder::with(&[]);
    (0..2100).for_each(|n| folder.write(&format!("{n:04}.json"), &n.to_string()));
    let store = Store::open(&folder, &schema("{ all: { files: '*.json' } }")).unwrap();
    assert!(store.records::<u32>("all").map(Result::unwrap).eq(0..2100));
}

#[test]
fn get_gives_a_node_a_collection_or_all_matches() {
    let folder = Folder::with(&[("a.yaml", "n: 1\nin: { n: 2 }\n"), ("b.yaml", "n: 3\n")]);
    let store = Store::open(&folder, &schema("{ notes: { files: '*.yaml' } }")).unwrap();
    let json = |path| store.get::<Value>(path).unwrap().to_json();
    assert_eq!(json("/notes/a/in"), r#"{"n":2}"#);
    assert_eq!(json("/notes"), r#"{"a":{"n":1,"in":{"n":2}},"b":{"n":3}}"#);
    assert_eq!(json("/*/b/n"), r#"{"/notes/b/n":3}"#);
    assert_eq!(store.get::<BTreeMap<String, u8>>("/notes/**/n").unwrap().into_values().sum::<u8>(), 6);
    assert_eq!(code(store.get::<Value>("/notes/a/m")), "not-found");
    assert_eq!(code(store.get::<String>("/notes/a/n")), "wrong-type");
}

/// A set whose rule tells which files have been read.
fn watched(collection: &str) -> (Migrations, impl Fn() -> Vec<String>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = seen.clone();
    let migrations =
        schema(&format!("{{ all: {{ {collection}, rules: [{{ assert: $file | note, message: never }}] }} }}"))
            .function("note", move |file: String| {
                noted.lock().unwrap().push(file);
                true
            });
    (migrations, move || std::mem::take(&mut *seen.lock().unwrap()))
}

#[test]
fn opening_reads_no_record_and_one_key_reads_one_file() {
    let folder =
        Folder::with(&[("n/a.yaml", "id: a"), ("n/2021-b7.yaml", "id: 'ev:b7'"), ("n/old/other.yaml", "id: c")]);
    let (by_path, read) = watched("files: 'n/**/*.{yaml,json}'");
    let store = Store::open(&folder, &by_path).unwrap();
    assert!(read().is_empty());
    assert_eq!(store.get::<String>("/all/old~1other/id").unwrap(), "c");
    assert_eq!(read(), ["n/old/other.yaml"]);
    assert_eq!(store.record::<Value>("all", "absent").unwrap(), None);
    assert!(read().is_empty());

    let (by_field, read) = watched("files: 'n/**/*.yaml', key: /id");
    let store = Store::open(&folder, &by_field).unwrap();
    for (key, files) in [("a", 1), ("ev:b7", 1), ("c", 3)] {
        assert_eq!(store.get::<String>(&format!("/all/{key}/id")).unwrap(), key);
        assert_eq!(read().len(), files, "{key}");
    }
}

#[test]
fn record_is_found_wherever_its_key_puts_it() {
    let folder = Folder::with(&[
        ("a.yaml", "{ id: b, n: 1 }"),
        ("b.YAML", "{ id: a, n: 2 }"),
        ("c.yaml", "{ id: c, n: 3 }\n---\n{ id: d, n: 4 }\n"),
        ("broken.yaml", "{"),
    ]);
    let number = |collection: &str, key: &str| {
        Store::open(&folder, &schema(&format!("{{ all: {{ {collection} }} }}")))
            .unwrap()
            .get::<u8>(&format!("/all/{key}/n"))
    };
    assert_eq!(["a", "b", "c#2"].map(|key| number("files: '**/*.yaml'", key).unwrap()), [1, 2, 4]);
    assert_eq!(["a", "b", "d"].map(|key| number("files: '*.yaml', key: /id", key).unwrap()), [2, 1, 4]);
    assert_eq!(code(number("files: '**/*.yaml'", "..~1a")), "not-found");
    // The record could be in the file that cannot be read.
    assert_ne!(code(number("files: '*.yaml', key: /id", "e")), "not-found");
}

#[test]
fn read_from_limits_the_upgrade_in_memory() {
    let folder = Folder::with(&[("a.yaml", "n: 1\n"), (".restow-version", "version: 1\n")]);
    let open =
        |config| Store::open(&folder, &set(&[("restow.yaml", config), SCHEMA, DOUBLE]).command_name("app upgrade"));
    assert_eq!(open("read-from: 1").unwrap().get::<u8>("/notes/a/n").unwrap(), 2);
    let error = open("read-from: 2").unwrap_err();
    assert!(error.to_string().contains("doubled") && error.to_string().contains("run `app upgrade`"), "{error}");
    assert!(matches!(error, Error::StorageMigrationRequired { required, .. } if *required == 2.into()));
}

#[test]
fn new_ids_are_never_made_up_in_memory() {
    let folder = Folder::with(&[("a.yaml", "n: 1\n"), (".restow-version", "version: 1\n")]);
    let ids = "collections: { notes: { files: '*.yaml', key: /id, derive: [{ field: /id, compute: .n | tostring }] } }";
    let opened = Store::open(&folder, &set(&[SCHEMA, DOUBLE, ("schemas/2.yaml", ids)]));
    assert!(matches!(opened, Err(Error::StorageMigrationRequired { .. })));
}

#[test]
fn newer_unmarked_and_absent_stores_are_refused() {
    let (folder, migrations) = (Folder::with(&[("a.yaml", "n: 1\n")]), set(&[SCHEMA, DOUBLE]));
    assert_eq!(code(Store::open(&folder, &migrations)), "missing-marker");
    assert_eq!(code(Store::open(folder.path("absent"), &migrations)), "no-such-store");
    folder.write(".restow-version", "version: 3\n");
    assert!(matches!(Store::open(&folder, &migrations), Err(Error::StorageTooNew { found, .. }) if *found == 3.into()));
}

#[test]
fn open_store_follows_a_migration_and_its_rollback() {
    let folder = Folder::with(&[("a.yaml", "n: 1\n"), (".restow-version", "version: 1\n")]);
    let migrations = set(&[SCHEMA, DOUBLE]);
    let (store, migrator) = (Store::open(&folder, &migrations).unwrap(), Migrator::new(&folder, &migrations));
    let mut begun = store.records::<Value>("notes");
    migrator.run().unwrap();
    assert_eq!(code(begun.next().unwrap()), "store-changed");
    assert_eq!(store.get::<u8>("/notes/a/n").unwrap(), 2);
    migrator.rollback(None).unwrap();
    assert_eq!(store.get::<u8>("/notes/a/n").unwrap(), 2);
}

#[test]
fn types_can_be_shared_and_shown() {
    fn shared<T: Send + Sync + Clone + std::fmt::Debug + 'static>() {}
    shared::<(Store, Migrations, restow::Stores, restow::Report, restow::Edit, restow::Backup, Error)>();
}
