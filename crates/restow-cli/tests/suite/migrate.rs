//! Migration sets, versions and markers.

use crate::sandbox::Sandbox;

const RENAME: &str = "from: 1\nto: 2\noperations:\n  - rename: /notes/*/tags\n    to: keywords\n";

fn set(config: &str) -> Sandbox {
    Sandbox::new([
        ("restow.yaml", config),
        ("schemas/1.yaml", "collections:\n  notes: { files: '**/*.{md,yaml}' }\n"),
        ("migrations/2.yaml", RENAME),
        ("a.md", "---\ntags: [a]\n---\n"),
    ])
}

fn in_place() -> Sandbox {
    set("stores:\n  main: { path: ., assume-version: 1 }\n")
}

#[test]
fn init_and_new_start_a_set_that_works() {
    let sandbox = Sandbox::new([
        ("my site/a.md", "A\n"),
        ("my site/data/b.yml", "b: 1\n"),
        ("my site/data/c.json", "{}"),
        ("my site/p.png", ""),
    ]);
    sandbox.ok(&["init", "my site"]);
    assert_eq!(sandbox.refused(&["init", "my site"])[0]["code"], "file-exists");
    assert_eq!(sandbox.ok(&["verify"])["counts"]["read"], 3);
    assert_eq!(sandbox.ok(&["new", "Tags: \"tidy\"/up"])["created"][0], "migrations/2-tags-tidy-up.yaml");
    assert_eq!(
        sandbox.json(&["status", "--exit-code"], 3)["stores"][0]["pending"][0]["description"],
        "Tags: \"tidy\"/up"
    );
    sandbox.ok(&["migrate"]);
    sandbox.ok(&["status", "--exit-code"]);
}

#[test]
fn own_files_of_a_set_in_its_store_are_no_records() {
    let sandbox = in_place();
    sandbox.write("fixtures/1/a.md", "---\ntags: [a]\n---\n");
    assert_eq!(sandbox.ok(&["migrate"])["counts"]["read"], 1);
    assert_eq!(sandbox.read("fixtures/1/a.md"), "---\ntags: [a]\n---\n");
}

#[test]
fn store_of_unknown_version_is_refused_until_it_has_a_baseline() {
    let sandbox = set("stores:\n  main: { path: . }\n");
    assert_eq!(sandbox.refused(&["migrate"])[0]["code"], "missing-marker");
    sandbox.ok(&["baseline", "1"]);
    assert_eq!(sandbox.read(".restow-version"), "version: 1\n");
    sandbox.ok(&["migrate"]);
    assert_eq!(sandbox.refused(&["migrate", "--target", "1"])[0]["code"], "target-too-old");
}

#[test]
fn baseline_mends_a_lost_marker_a_damaged_one_and_a_changed_migration() {
    let sandbox = in_place();
    sandbox.ok(&["migrate"]);
    let marker = sandbox.read(".restow-version");
    std::fs::remove_file(sandbox.path(".restow-version")).unwrap();
    assert_eq!(sandbox.refused(&["migrate"])[0]["code"], "missing-marker");
    sandbox.write(".restow-version", "<<<<<<< ours\nversion: 2\n=======\nversion: 1\n>>>>>>> theirs\n");
    assert_eq!(sandbox.refused(&["status"])[0]["line"], 1);
    sandbox.ok(&["baseline", "2"]);
    assert_eq!(sandbox.read(".restow-version"), marker);
    sandbox.write("migrations/2.yaml", RENAME.replace("keywords", "topics"));
    assert_eq!(sandbox.refused(&["verify"])[0]["code"], "migration-changed");
    sandbox.ok(&["baseline", "2"]);
    sandbox.ok(&["verify"]);
}

#[test]
fn checksum_is_of_the_meaning_and_is_the_same_in_every_release() {
    let sandbox = in_place();
    sandbox.ok(&["migrate"]);
    assert_eq!(
        sandbox.read(".restow-version"),
        "version: 2\napplied:\n  \"2\": \"73ab974435f1cc388849be8281bc98e49dbffa7ea0d9b7d501f21d3cbd40eeb1\"\n"
    );
    sandbox.write("migrations/2.yaml", "\u{feff}# why\r\nto: 2.0.0\r\nfrom: '1'\r\ndescription: new\r\noperations: [{ to: keywords, rename: '/notes/*/tags' }]\r\n");
    sandbox.ok(&["status", "--exit-code"]);
}

#[test]
fn oldest_migrations_can_be_deleted() {
    let sandbox = in_place();
    sandbox.ok(&["migrate"]);
    std::fs::remove_file(sandbox.path("migrations/2.yaml")).unwrap();
    sandbox.write("migrations/3.yaml", "from: 2\nto: 3\noperations: [{ remove: /notes/*/keywords }]\n");
    sandbox.ok(&["migrate"]);
    assert_eq!((sandbox.read("a.md").as_str(), sandbox.read(".restow-version").lines().count()), ("---\n---\n", 4));
}

#[test]
fn mistakes_in_the_set_are_named_with_their_line() {
    for (path, text, code, line, words) in [
        ("restow.yaml", "stores:\n  main:\n    pth: .\n", "invalid-definition", 3, "path"),
        ("schemas/1.yaml", "collections:\n  notes:\n    file: x\n", "invalid-definition", 3, "files"),
        ("migrations/3.yaml", "from: 1\nto: 3\noperations: []\n", "broken-chain", 1, "forks"),
        ("migrations/3.yaml", "from: 2\nto: 1\noperations: []\n", "broken-chain", 1, "not later"),
        (
            "migrations/3.yaml",
            "from: 2\nto: 3\noperations:\n  - remove: /nots/*/a\n",
            "unknown-collection",
            4,
            "did you mean `notes`",
        ),
        (
            "migrations/3.yaml",
            "from: 2\nto: 3\noperations:\n  - rename: /notes/*/a\n",
            "invalid-operation",
            4,
            "needs `to`",
        ),
    ] {
        let sandbox = in_place();
        sandbox.write(path, text);
        let error = &sandbox.refused(&["migrate"])[0];
        assert!(
            error["code"] == code
                && error["file"] == path
                && error["line"] == line
                && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn rollback_needs_no_sound_migrations() {
    let sandbox = in_place();
    sandbox.ok(&["migrate"]);
    sandbox.write("migrations/2.yaml", "from: [");
    sandbox.ok(&["rollback"]);
    assert_eq!(sandbox.read("a.md"), "---\ntags: [a]\n---\n");
    let runs = sandbox.ok(&["log"])["runs"].clone();
    assert!(runs[0]["kind"] == "rollback" && runs[1]["undone"] == true, "{runs}");
}

#[test]
fn straggler_with_an_old_stamp_is_migrated_by_the_next_run() {
    let sandbox = in_place();
    sandbox.write("schemas/1.yaml", "collections:\n  notes: { files: '*.md', stamp: /v }\n");
    sandbox.ok(&["migrate"]);
    sandbox.write("late.md", "---\nv: 1\ntags: [b]\n---\n");
    sandbox.write("current.md", "---\nv: 2\ntags: mine\n---\n");
    assert_eq!(sandbox.json(&["verify"], 3)["errors"][0]["code"], "migration-required");
    assert_eq!(sandbox.ok(&["migrate"])["counts"]["changed"], 1);
    assert_eq!(sandbox.read("late.md"), "---\nv: 2\nkeywords: [b]\n---\n");
    assert_eq!(sandbox.read("a.md"), "---\nkeywords: [a]\nv: 2\n---\n");
}

#[test]
fn several_stores_commit_as_one_or_by_name() {
    let sandbox = set(
        "stores:\n  global: { path: g, assume-version: 1, backups: saved }\n  local: { path: l, assume-version: 1 }\n",
    );
    sandbox.write("g/a.md", "---\ntags: 1\n---\n");
    sandbox.write("l/b.md", "---\ntags: 1\nkeywords: 2\n---\n");
    assert_eq!(sandbox.refused(&["migrate"])[0]["file"], "l/b.md");
    sandbox.ok(&["--global", "migrate"]);
    assert!(sandbox.path("g/.restow-version").exists() && !sandbox.path("l/.restow-version").exists());
    assert_eq!(std::fs::read_dir(sandbox.path("saved")).unwrap().count(), 1);
    sandbox.write("other/b.md", "---\ntags: 1\n---\n");
    assert_eq!(sandbox.ok(&["--store", "local=other", "migrate"])["counts"]["changed"], 1);
    assert!(sandbox.refused(&["--only", "locl", "status"])[0]["hint"].to_string().contains("local"));
}

#[cfg(unix)]
#[test]
fn verifier_sees_the_result_and_can_refuse_it_in_a_dry_run_too() {
    for flags in [&["--dry-run"][..], &[]] {
        let sandbox = in_place();
        assert_eq!(
            sandbox.refused(&[&["migrate", "--verify-with", "grep -q tags a.md"], flags].concat())[0]["code"],
            "verifier-failed"
        );
        assert!(flags.is_empty() || !sandbox.path(".restow").exists());
        sandbox.ok(&[&["migrate", "--verify-with", "grep -q keywords a.md && rm a.md"], flags].concat());
        assert_eq!(sandbox.read("a.md").contains("keywords"), flags.is_empty());
    }
}

#[test]
fn get_prints_exact_values() {
    let sandbox = in_place();
    sandbox.write("sub/b.yaml", "big: 123456789012345678901234567890\nday: 2026-01-02\n");
    assert_eq!(sandbox.run(&["get", "/notes/sub~1b/big"]).stdout, "123456789012345678901234567890\n");
    assert!(sandbox.run(&["--json", "get", "/notes/sub~1b"]).stdout.contains("123456789012345678901234567890"));
    assert_eq!(sandbox.ok(&["get", "/notes/*/day"])["value"], serde_json::json!({ "/notes/sub~1b/day": "2026-01-02" }));
    assert_eq!(sandbox.ok(&["get", "/notes"])["value"]["a"]["keywords"][0], "a");
    assert_eq!(sandbox.refused(&["get", "/notes/a/tags"])[0]["code"], "not-found");
}

#[test]
fn prune_deletes_only_what_it_is_told_to() {
    let sandbox = in_place();
    (1..=3).for_each(|n| drop(sandbox.ok(&["edit", "a.md", "--set", &format!("n={n}")])));
    sandbox.json(&["backups", "prune"], 2);
    assert_eq!(sandbox.ok(&["backups", "prune", "--older-than", "1d"])["backups"], serde_json::json!([]));
    let newest = sandbox.ok(&["backups", "verify"])["backups"][2].clone();
    sandbox.ok(&["backups", "prune", "--keep", "1"]);
    assert_eq!(sandbox.ok(&["backups", "list"])["backups"], serde_json::json!([newest]));
}

#[test]
fn set_and_marker_of_format_1_still_mean_the_same() {
    let mut files = crate::sandbox::tree(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1"));
    let expected = [files.remove("migrated/.restow-version").unwrap(), files.remove("migrated/a.md").unwrap()];
    let sandbox = Sandbox::new(files);
    sandbox.ok(&["migrate"]);
    assert_eq!([sandbox.read("store/.restow-version"), sandbox.read("store/a.md")], expected);
}

#[test]
fn store_inside_another_is_migrated_once() {
    let sandbox = set("stores:\n  outer: { path: ., assume-version: 1 }\n  inner: { path: sub, assume-version: 1 }\n");
    sandbox.write("migrations/2.yaml", "from: 1\nto: 2\noperations: [{ transform: /notes/*/n, with: . + 1 }]\n");
    sandbox.write("sub/b.yaml", "n: 1\n");
    sandbox.ok(&["--only", "outer", "migrate"]);
    sandbox.ok(&["migrate"]);
    assert_eq!(sandbox.read("sub/b.yaml"), "n: 2\n");
}

#[test]
fn schema_that_would_silently_check_nothing_is_refused() {
    let sandbox = in_place();
    sandbox.write("schemas/2-keywords.yaml", "collections: {}\n");
    assert_eq!(sandbox.refused(&["status"])[0]["file"], "schemas/2-keywords.yaml");
    std::fs::remove_file(sandbox.path("schemas/2-keywords.yaml")).unwrap();
    let shaped = |shape: &str| {
        sandbox.write("schemas/1.yaml", format!("collections:\n  notes: {{ files: '*.md', shape: {shape} }}\n"))
    };
    shaped("{ properties: { a: { items: { requird: [b] } } } }");
    assert!(sandbox.refused(&["status"])[0]["message"].to_string().contains("`required`"));
    shaped("{ x-order: 1, properties: { typ: { const: { requird: 1 } } } }");
    sandbox.ok(&["status"]);
}

#[test]
fn snapshots_elsewhere_in_a_repository_are_ignored_by_git() {
    let sandbox = set("stores:\n  main: { path: ., assume-version: 1, backups: saved }\n");
    sandbox.write(".git/HEAD", "");
    sandbox.ok(&["migrate"]);
    assert!(sandbox.read("saved/.gitignore").contains("/snapshot-*.tar\n"));
}
