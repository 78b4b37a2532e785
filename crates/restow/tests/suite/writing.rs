//! `Store::create` and `put`.

use restow::{Error, Migrator, Store};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::folder::{Folder, code, notes, schema};

#[test]
fn create_makes_a_current_store_only_of_an_empty_folder() {
    let folder = Folder::with(&[("old/a.md", "---\ntitle: A\n---\n")]);
    for name in ["new/store", "new/store", "old"] {
        Store::create(folder.path(name), &notes()).unwrap();
    }
    assert!(folder.read("new/store/.restow-version").starts_with("version: 2\n"));
    assert!(!folder.path("old/.restow-version").exists());
    assert_eq!(Migrator::new(folder.path("new/store"), &notes()).run().unwrap().files, 0);
}

#[test]
fn record_that_is_read_and_put_back_changes_only_what_differs() {
    #[derive(Serialize, Deserialize)]
    struct Item {
        #[serde(rename = "$key")]
        key: String,
        #[serde(rename = "$body")]
        body: Option<String>,
        name: String,
        count: u32,
    }
    let folder = Folder::with(&[("a.yml", "# stock\nname: 'rope'  # long\ncount: 1\n")]);
    let store = Store::open(&folder, &schema("{ items: { files: '*.{json,yml}' } }")).unwrap();
    let item = Item { count: 2, ..store.record("items", "a").unwrap().unwrap() };
    assert_eq!(store.put("items", &item).unwrap().counts.created, 0);
    assert_eq!(folder.read("a.yml"), "# stock\nname: 'rope'  # long\ncount: 2\n");
    assert_eq!(store.put("items", &Item { key: "b".into(), ..item }).unwrap().counts.created, 1);
    assert_eq!(folder.tree().into_keys().collect::<Vec<_>>(), ["a.yml", "b.json"]);
}

#[test]
fn put_derives_with_the_programs_own_function() {
    let collections = "{ notes: { files: '*.json', key: /id, derive: [{ field: /id, compute: .title | shout }] } }";
    let (folder, migrations) = (Folder::with(&[]), schema(collections));
    assert!(Store::create(&folder, &migrations).unwrap_err().to_string().contains("shout"));
    let store = Store::create(&folder, &migrations.function("shout", |title: String| title.to_uppercase())).unwrap();
    store.put("notes", &json!({ "title": "tide" })).unwrap();
    assert_eq!(store.get::<String>("/notes/TIDE/title").unwrap(), "tide");
    assert!(store.put("notes", &json!({ "title": 7 })).unwrap_err().to_string().contains("string"));
    folder.write("TIDE.json", r#"{"id": "TIDE", "title": "ebb"}"#);
    assert_eq!(code(store.get::<String>("/notes/TIDE/title")), "derived-mismatch");
}

#[test]
fn put_refuses_an_old_store_and_an_invalid_record() {
    let folder = Folder::with(&[("a.md", "---\ntitle: A\n---\n")]);
    let store = Store::open(&folder, &notes()).unwrap();
    let refused = store.put("notes", &json!({ "$key": "b", "title": "B" }));
    assert!(matches!(refused, Err(Error::StorageMigrationRequired { .. })));
    Migrator::new(&folder, &notes()).run().unwrap();
    let before = folder.tree();
    assert_eq!(code(store.put("notes", &json!({ "$key": "b" }))), "shape");
    assert_eq!(code(store.put("notes", &json!({ "title": "B" }))), "missing-key");
    assert_eq!(code(store.put("notes", &json!({ "$key": "../b", "title": "B" }))), "outside-collection");
    assert_eq!(folder.tree(), before);
}
