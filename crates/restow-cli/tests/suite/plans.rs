//! `apply`, `diff` and `lint`, and plans that restructure a store on disk.

use serde_json::json;

use crate::sandbox::Sandbox;

const SCHEMA: &str = "collections:\n  notes:\n    files: '**/*.md'\n    shape: { properties: { FIELD: {} } }\n";
const RENAME: &str = "from: 1\nto: 2\noperations:\n  - rename: /notes/*/tags\n    to: keywords\n";

fn set() -> Sandbox {
    let sandbox = Sandbox::new([
        ("restow.yaml", "stores:\n  main: { path: notes, assume-version: 1 }\n"),
        ("schemas/1.yaml", &SCHEMA.replace("FIELD", "tags")),
        ("schemas/2.yaml", &SCHEMA.replace("FIELD", "keywords")),
        ("migrations/2.yaml", RENAME),
        ("fixtures/README.md", "Stores at each version.\n"),
        ("fixtures/1/a.md", "---\ntitle: A\ntags: [a]\n---\n"),
        ("fixtures/2/a.md", "---\ntitle: A\nkeywords: [a]\n---\n"),
        ("fixtures/2/.restow-version", "version: 2\n"),
    ]);
    ["fixtures/1/p.png", "fixtures/2/p.png"].iter().for_each(|path| sandbox.write(path, b"\x89PNG\xff"));
    sandbox
}

#[test]
fn apply_prints_the_result_and_a_log_and_leaves_the_source() {
    let sandbox = Sandbox::new([
        ("s.toml", "version = 1\r\ncolour = 'red'  # links\r\nbig = 9007199254740993\r\n"),
        (
            "plans/p.yaml",
            "from: 1\nto: 2\nfunctions: f.jq\noperations: [{ rename: /colour, to: color }, { transform: /color, with: loud }]\n",
        ),
        ("plans/f.jq", "def loud: ascii_upcase;"),
    ]);
    let (before, command) = (sandbox.tree(), ["apply", "plans/p.yaml", "s.toml"]);
    let text = sandbox.run(&command).stdout;
    assert_eq!(text, "version = 2\r\ncolor = 'RED'  # links\r\nbig = 9007199254740993\r\n");
    let report = sandbox.ok(&command);
    assert_eq!(
        (&report["text"], &report["operationsExecuted"], &report["warnings"]),
        (&json!(text), &json!(2), &json!([]))
    );
    assert!(report["durationMs"].is_u64() && report["value"]["color"] == "RED");
    let canonical = sandbox.run(&[&command[..], &["--canonical"]].concat()).stdout;
    assert_eq!(canonical, "{\n  \"big\": 9007199254740993,\n  \"color\": \"RED\",\n  \"version\": 2\n}\n");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn error_has_a_code_a_message_an_index_and_a_path_every_time() {
    let sandbox = Sandbox::new([
        ("d/s.yaml", "version: 1\na: 1\nb: 2\n"),
        ("p.yaml", "from: 1\nto: 2\noperations: [{ set: /c, value: 1 }, { add: /b, value: 3 }]\n"),
    ]);
    let errors = sandbox.refused(&["apply", "p.yaml", "d/s.yaml"]);
    let fields = ["code", "operationIndex", "targetPath", "file", "line"].map(|name| &errors[0][name]);
    assert_eq!(json!(fields), json!(["already-exists", 1, "/b", "d/s.yaml", 3]));
    assert!(errors[0]["message"].is_string());
    assert_eq!(sandbox.refused(&["--jobs", "1", "apply", "p.yaml", "d/s.yaml"]), errors);
    assert_eq!(sandbox.run(&["apply", "p.yaml", "d/s.yaml"]).stdout, "");
}

#[test]
fn document_is_of_the_collection_that_its_path_fits() {
    let schema = "collections:\n  posts: { files: 'posts/**/*.md' }\n  pages: { files: 'pages/*.md' }\n";
    let sandbox = Sandbox::new([
        ("schema.yaml", schema),
        ("site/posts/2020/a.md", "---\nx: 1\n---\nText\n"),
        ("a.md", "Text\n"),
        ("p.yaml", "from: 1\nto: 2\noperations: [{ rename: /posts/2020~1a/x, to: z }]\n"),
    ]);
    let apply = |file| ["apply", "--schema", "schema.yaml", "p.yaml", file];
    assert_eq!(sandbox.ok(&apply("site/posts/2020/a.md"))["value"], json!({ "z": 1, "$body": "Text\n" }));
    assert_eq!(sandbox.refused(&apply("a.md"))[0]["code"], "outside-collection");
}

#[test]
fn diff_compares_documents_of_any_format() {
    let sandbox = Sandbox::new([
        ("a.yaml", "version: 1\nx: 1\nz: [a]\n"),
        ("b.json", r#"{"version": 2, "z": ["a", "b"], "x": 1.0}"#),
    ]);
    let report = sandbox.ok(&["diff", "a.yaml", "b.json"]);
    let change = json!({ "change": "added", "path": "/z/1", "bump": "minor", "detail": "\"b\"", "automatic": false, "new": "b" });
    assert_eq!((&report["bump"], &report["changes"]), (&json!("minor"), &json!([change])));
    assert_eq!(sandbox.run(&["diff", "a.yaml", "a.yaml"]).stdout, "No changes.\n");
    assert_eq!(sandbox.ok(&["diff", "a.yaml", "a.yaml"])["bump"], json!(null));
    assert_eq!(sandbox.refused(&["diff", "a.yaml", "."])[0]["code"], "not-comparable");
    sandbox.write("b.json", "{\n,}");
    assert_eq!(sandbox.refused(&["diff", "a.yaml", "b.json"])[0]["line"], 2);
}

#[test]
fn diff_compares_folders_and_versions() {
    let sandbox = set();
    let paths = |arguments: &[&str]| {
        let report = sandbox.ok(&[&["diff"], arguments].concat());
        assert_eq!(report["bump"], "major");
        json!(report["changes"].as_array().unwrap().iter().map(|change| &change["path"]).collect::<Vec<_>>())
    };
    assert_eq!(paths(&["fixtures/1", "fixtures/2"]), json!(["/files/a/keywords", "/files/a/tags"]));
    assert_eq!(
        paths(&["fixtures/1", "fixtures/2", "--schema", "schemas/2.yaml"]),
        json!(["/notes/a/keywords", "/notes/a/tags"])
    );
    std::fs::remove_file(sandbox.path("migrations/2.yaml")).unwrap();
    assert_eq!(paths(&["1", "2"]), json!(["/notes/*/keywords", "/notes/*/tags"]));
}

#[test]
fn lint_replays_the_fixtures_and_needs_no_store() {
    let sandbox = set();
    let before = sandbox.tree();
    let report = sandbox.ok(&["lint"]);
    assert_eq!((&report["fixtures"], &report["migrations"][0]["replayed"]), (&json!([1, 2]), &json!(true)));
    assert_eq!(sandbox.tree(), before);

    sandbox.write("fixtures/2/a.md", "---\ntitle: A\nkeywords: [b]\n---\n");
    sandbox.write("fixtures/2/p.png", b"\x89PNG\xfe");
    sandbox.write("fixtures/1/b.md", "B\n");
    let errors = sandbox.refused(&["lint"]);
    let places: Vec<_> = errors.iter().map(|error| [&error["code"], &error["file"]]).collect();
    assert_eq!(
        json!(places),
        json!(["a.md", "b.md", "p.png"].map(|file| ["fixture-mismatch".to_owned(), format!("fixtures/2/{file}")]))
    );
    assert_eq!(errors[0]["line"], 3);
}

#[test]
fn lint_finds_a_migration_that_a_subfolder_hides() {
    let sandbox = set();
    sandbox.write("migrations/old/2.yaml", RENAME);
    sandbox.ok(&["lint"]);
    sandbox.write("migrations/2027/3.yaml", "{ from: 2, to: 3, operations: [] }");
    assert_eq!(sandbox.refused(&["lint"])[0]["file"], "migrations/2027/3.yaml");
}

#[test]
fn lint_takes_a_folder_for_each_of_several_stores() {
    let sandbox = Sandbox::new([
        ("restow.yaml", "stores:\n  live: { path: a }\n  old: { path: b }\n"),
        ("schemas/1.yaml", "collections:\n  notes: { files: '*.md' }\n"),
        ("migrations/2.yaml", "from: 1\nto: 2\noperations: [{ set: /notes/*/$store, value: old }]\n"),
        ("fixtures/1/live/a.md", "A\n"),
        ("fixtures/2/old/a.md", "A\n"),
    ]);
    sandbox.ok(&["lint"]);
    sandbox.write("fixtures/2/a.md", "A\n");
    assert_eq!(sandbox.refused(&["lint"])[0]["code"], "unknown-store");
}

#[test]
fn lint_and_migrate_refuse_the_same_plans() {
    let cases = [
        ("from: 1\nto: 2\noperations: []\n".to_owned(), "unaddressed-change"),
        (format!("{RENAME}  - {{ add: /notes/*/tags, value: 1 }}\n"), "contradicts-change"),
        (format!("{RENAME}  - {{ remove: /notes/*/tags }}\n"), "removed-then-modified"),
        (RENAME.replace("to: 2", "to: 3"), "broken-chain"),
    ];
    for (migration, code) in cases {
        let sandbox = set();
        sandbox.write("notes/a.md", "---\ntags: [a]\n---\n");
        sandbox.write("migrations/2.yaml", migration);
        let errors = sandbox.refused(&["lint"]);
        assert_eq!(errors[0]["code"], code);
        assert_eq!(sandbox.refused(&["migrate"]), errors);
    }
}

fn graph_store(operations: &str) -> Sandbox {
    let schema =
        "collections:\n  n: { files: '**/*.md', references: [{ at: /see, to: n }] }\n  all: { files: '*.yaml' }\n";
    Sandbox::new([
        (
            "restow.yaml",
            "stores:\n  live: { path: live, assume-version: 1 }\n  old: { path: old, assume-version: 1 }\n",
        ),
        ("schemas/1.yaml", schema),
        ("migrations/2.yaml", &format!("from: 1\nto: 2\noperations: [{operations}]\n")),
        ("live/a.md", "---\nsee: b\n---\n[b](b.md)\n"),
        ("live/b.md", "---\nsee: a\n---\n"),
        ("live/c.md", "C\n"),
        ("live/g.yaml", "d:\n  x: 1\n"),
        ("old/z.md", "---\nsee: a\n---\n"),
    ])
}

#[test]
fn swap_split_replacement_and_move_commit_as_one_and_roll_back() {
    let sandbox = graph_store(
        "{ rename: /n/a, to: t }, { rename: /n/b, to: a }, { rename: /n/t, to: b }, { rename: /all/g/*, to: /n/* }, \
         { remove: /all/g }, { add: /all/g, value: { new: 1 } }, { set: /n/c/$store, value: old }, { add: /n/c, value: {}, if-exists: keep }",
    );
    let before = sandbox.tree();
    sandbox.ok(&["migrate"]);
    let mut after = sandbox.tree();
    after.retain(|path, _| {
        (path.starts_with("live/") || path.starts_with("old/")) && !path.ends_with(".restow-version")
    });
    let wanted = json!({
        "live/a.md": "---\nsee: b\n---\n",
        "live/b.md": "---\nsee: a\n---\n[b](a.md)\n",
        "live/d.md": "---\nx: 1\n---\n",
        "live/g.yaml": "new: 1\n",
        "old/c.md": "C\n",
        "old/z.md": "---\nsee: b\n---\n",
    });
    assert_eq!(json!(after), wanted);
    sandbox.ok(&["rollback"]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn refused_plan_changes_nothing() {
    let sound = [
        "{ rename: /n/b, to: sub~1e }",
        "{ add: /n/*/k, value: 1 }",
        "{ rename: /all/g/*, to: /n/* }",
        "{ set: /n/c/$store, value: old }",
        "{ add: /n/new, value: { see: z } }",
    ];
    let faulty = [
        "{ remove: /n/a }",
        "{ rename: /n/a, to: c }",
        "{ add: /n/z/see, value: a }",
        "{ remove: /n/z/absent }",
        "{ transform: /n/*/see, with: error }",
        "{ set: /n/z/see, value: nowhere }",
    ];
    // Each fault meets three seeded choices of sound operations, at a seeded place among them.
    let mut seed = 1_usize;
    for fault in faulty.iter().flat_map(|fault| [*fault; 3]) {
        seed = (seed * 75 + 74) % 65_537;
        let mut operations: Vec<&str> =
            sound.iter().enumerate().filter(|(at, _)| seed >> at & 1 == 1).map(|(_, own)| *own).collect();
        operations.insert(if fault.contains("to: c") { 0 } else { (seed >> 5) % (operations.len() + 1) }, fault);
        let errors = graph_store(&operations.join(", ")).refused(&["migrate"]);
        assert!(errors[0]["code"].as_str().is_some_and(|code| !code.starts_with("invalid")), "{errors:?}");
    }
}
