//! One shared store and many others, each migrated with it in its own time.
//!
//! A record's id is its name with the ids that it links to, so it changes whenever one of those does. Version 2 writes
//! the name in upper case. `seen` is a link that no id covers.

use restow::{Migrations, Migrator, Report, Store, Stores};

use crate::folder::{Folder, code, set};

fn migrations() -> Migrations {
    let schema = |name: &str| {
        format!(
            "collections:
  notes:
    files: '*.yaml'
    key: /id
    references:
      - {{ at: /links, to: notes, dangling: keep }}
      - {{ at: /seen, to: notes, dangling: keep, hashed: false }}
    derive: [{{ field: /id, compute: '[({name}), .links[]?] | join(\"-\")' }}]
    filename: .id + \".yaml\"
    merge: {{ same: .name, first: -(.edits // 0) }}
"
        )
    };
    set(&[
        ("restow.yaml", "stores: { global: { mixed: true }, local: { mixed: true } }"),
        ("schemas/1.yaml", &schema(".name")),
        ("schemas/2.yaml", &schema(".name | upcase")),
        ("migrations/2.yaml", "{ from: 1, to: 2, operations: [] }"),
    ])
}

/// Takes paths such as `home/a-b`: the record `a`, which links to `b`.
fn folder(records: &[&str]) -> Folder {
    let folder = Folder::with(&[]);
    for path in records {
        let id = path.split_once('/').unwrap().1;
        let (name, links) = id.split_once('-').unwrap_or((id, ""));
        folder.write(&format!("{path}.yaml"), &format!("id: {id}\nname: '{name}'\nlinks: [{links}]\n"));
    }
    folder
}

fn records(folder: &Folder) -> Vec<String> {
    folder.tree().keys().filter_map(|path| Some(path.strip_suffix(".yaml")?.to_owned())).collect()
}

fn stores(folder: &Folder, workspace: &str) -> Stores {
    Stores::configured().at("global", folder.path("home")).at("local", folder.path(workspace))
}

fn migrate(stores: Stores) -> restow::Result<Report> {
    Migrator::new(stores, &migrations()).run()
}

fn rollback(stores: Stores) -> restow::Result<Report> {
    Migrator::new(stores, &migrations()).rollback(None)
}

#[test]
fn links_follow_both_ways_when_a_second_workspace_is_migrated() {
    let folder = folder(&["home/a", "home/c-b-a", "one/d-c-b-a", "two/b-a"]);
    migrate(stores(&folder, "one")).unwrap();
    assert_eq!(records(&folder), ["home/A", "home/C-b-a", "one/D-C-b-a", "two/b-a"]);
    migrate(stores(&folder, "two")).unwrap();
    assert_eq!(records(&folder), ["home/A", "home/C-B-A", "one/D-C-b-a", "two/B-A"]);
    migrate(stores(&folder, "one")).unwrap();
    assert_eq!(records(&folder), ["home/A", "home/C-B-A", "one/D-C-B-A", "two/B-A"]);
    assert_eq!(["one", "two"].map(|name| migrate(stores(&folder, name)).unwrap().files), [0, 0]);
    let changes = Migrator::new(stores(&folder, "two"), &migrations()).id_changes().unwrap();
    assert!(changes.iter().any(|change| change.old == "C-b-a" && change.new == "C-B-A"));
}

#[test]
fn rollback_that_would_strand_another_workspace_is_refused() {
    // In the second case, no id changes in the other workspace.
    for (file, text) in
        [("two/b-a.yaml", "{ id: b-a, name: b, links: [a] }"), ("two/B.yaml", "{ id: B, name: b, seen: a }")]
    {
        let folder = folder(&["home/a", "one/c-a"]);
        folder.write(file, text);
        let before = folder.tree();
        let first = migrate(stores(&folder, "one")).unwrap().snapshot;
        assert_eq!(migrate(stores(&folder, "two")).unwrap().counts.changed, 1);
        let after = folder.tree();
        assert_eq!(code(rollback(stores(&folder, "one"))), "would-mix-versions");
        assert!(Migrator::new(stores(&folder, "one"), &migrations()).rollback(first.as_deref()).is_err());
        assert_eq!(folder.tree(), after);
        rollback(stores(&folder, "two")).and_then(|_| rollback(stores(&folder, "one"))).unwrap();
        assert_eq!(folder.tree(), before);
    }
}

#[test]
fn one_store_alone_is_refused_only_if_the_other_would_have_to_follow() {
    let folder = folder(&["home/a", "one/b-a"]);
    let before = folder.tree();
    assert_eq!(code(migrate(stores(&folder, "one").only("global"))), "would-strand-reference");
    assert_eq!(folder.tree(), before);
    migrate(stores(&folder, "one").only("local")).unwrap();
    assert_eq!(records(&folder), ["home/a", "one/B-a"]);
    assert!(!folder.path("home/.restow-version").exists());
    migrate(stores(&folder, "one")).unwrap();
    assert_eq!(records(&folder), ["home/A", "one/B-A"]);
    assert_eq!(code(rollback(stores(&folder, "one").only("global"))), "would-mix-versions");
}

#[test]
fn absent_store_is_not_made() {
    for (present, absent) in [("one", "home"), ("home", "one")] {
        let folder = folder(&[&format!("{present}/a")]);
        migrate(stores(&folder, "one")).unwrap();
        assert_eq!(
            Store::open(stores(&folder, "one"), &migrations()).unwrap().get::<String>("/notes/A/name").unwrap(),
            "a"
        );
        rollback(stores(&folder, "one")).unwrap();
        assert_eq!(records(&folder), [format!("{present}/a")]);
        assert!(!folder.path(absent).exists());
    }
}

#[test]
fn store_that_appears_later_catches_up() {
    let folder = folder(&["one/a"]);
    migrate(stores(&folder, "one")).unwrap();
    folder.write("home/b-a.yaml", "{ id: b-a, name: b, links: [a] }");
    migrate(stores(&folder, "one")).unwrap();
    assert_eq!(records(&folder), ["home/B-A", "one/A"]);
}

#[test]
fn two_names_for_one_folder_are_one_store() {
    let folder = folder(&["home/a", "home/b-a"]);
    for stores in [stores(&folder, "home"), stores(&folder, "home/../home").only("local")] {
        let report = migrate(stores.clone()).unwrap();
        assert_eq!((report.stores.len(), report.counts.read), (1, 2));
        assert_eq!(records(&folder), ["home/A", "home/B-A"]);
        rollback(stores).unwrap();
    }
}

#[test]
fn one_folder_is_refused_where_a_collection_would_be_passed_over() {
    let migrations = set(&[
        ("restow.yaml", "stores: { global: { mixed: true }, local: { mixed: true } }"),
        ("schemas/1.yaml", "collections: { notes: { files: '*.yaml', stores: local } }"),
    ]);
    assert_eq!(code(Store::open(stores(&folder(&["home/a"]), "home"), &migrations)), "invalid-store-path");
}

#[test]
fn original_gives_way_to_its_edited_copy_even_if_that_was_migrated_earlier() {
    for first in ["one", "two"] {
        let folder = folder(&["one/a", "one/b-a"]);
        folder.write("home/a.yaml", "{ id: a, name: a, edits: 1 }");
        migrate(stores(&folder, first)).and_then(|_| migrate(stores(&folder, "one"))).unwrap();
        assert_eq!(records(&folder), ["home/A", "one/B-A"]);
    }
}
