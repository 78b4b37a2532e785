//! Seeing before changing, and keeping a change: `inspect`, `init --shape` and `edit --save`.

use serde_json::json;

use crate::sandbox::Sandbox;

fn vault() -> Sandbox {
    Sandbox::new([
        ("a.md", "---\ntitle: A\ntags: [sea, sky]\nday: 2026-01-02\n---\n"),
        ("b.md", "---\ntitle: B\ntags: [sea, Sea, sea]\n---\n"),
        ("c.md", "---\ntitle: 1984\ntags: sky\n---\n"),
        ("sub/d.md", "---\ntitle: D\ntag: [sun]\n---\n"),
        ("build/e.md", "no front matter\n"),
        (".gitignore", "build/\n"),
    ])
}

#[test]
fn fields_are_counted_and_each_suggested_edit_mends_its_finding() {
    let sandbox = vault();
    sandbox.write("bad.yaml", "a: [\n");
    let report = sandbox.ok(&["inspect"]);
    assert_eq!((&report["records"], &report["warnings"][0]["file"]), (&json!(4), &json!("bad.yaml")));
    let tags = report["fields"].as_array().unwrap().iter().find(|field| field["path"] == "tags/*").unwrap();
    assert_eq!(
        *tags,
        json!({ "path": "tags/*", "records": 2, "types": [["string", 5]], "values": [["sea", 3], ["Sea", 1], ["sky", 1]] })
    );
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(
        findings.iter().map(|finding| &finding["code"]).collect::<Vec<_>>(),
        ["similar-names", "mixed-types", "mixed-types", "similar-values"]
    );
    for finding in findings {
        let arguments = finding["edit"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
        sandbox.ok(&["edit", "**/*.md"].into_iter().chain(arguments).collect::<Vec<_>>());
    }
    assert_eq!(sandbox.ok(&["inspect", "**/*.md"])["findings"], json!([]));
}

#[test]
fn rare_name_that_is_nearly_a_common_one_is_flagged() {
    let usual = "{\"alternate_urls\":1,\"line1\":1,\"date\":1}\n".repeat(5);
    let sandbox = Sandbox::new([("a.jsonl", usual + "{\"alternative_urls\":1,\"line2\":1,\"data\":1}\n")]);
    let findings = sandbox.ok(&["inspect"])["findings"].clone();
    assert_eq!(
        (findings.as_array().unwrap().len(), &findings[0]["edit"][1]),
        (1, &json!("alternative_urls=alternate_urls"))
    );
}

#[test]
fn shape_from_init_holds_of_the_records_and_catches_a_new_slip() {
    let sandbox = vault();
    sandbox.ok(&["init", "--shape"]);
    assert_eq!(sandbox.ok(&["verify"])["counts"]["read"], 4);
    sandbox.write("f.md", "---\nday: [1]\n---\n");
    assert_eq!(sandbox.refused(&["verify"]).len(), 2);
    assert_eq!(sandbox.ok(&["inspect"])["records"], 5);
}

#[test]
fn saved_edit_is_a_migration_that_does_the_same_elsewhere() {
    let operations = [
        "--where",
        r#".title == "A" or .tag"#,
        "--set",
        "title=seen",
        "--rename",
        "tags=/meta/tags",
        "--op",
        "{remove: tag/*, where: false}",
    ];
    let (edited, saving, later) = (vault(), vault(), vault());
    edited.ok(&[&["edit", "**/*.md"], &operations[..]].concat());
    [&saving, &later].iter().for_each(|sandbox| drop(sandbox.ok(&["init"])));
    let before = saving.tree();
    saving.ok(&[&["edit", "**/*.md", "--save", "tidy up", "--dry-run"], &operations[..]].concat());
    assert_eq!(saving.tree(), before);
    assert_eq!(
        saving.ok(&[&["edit", "**/*.md", "--save", "tidy up"], &operations[..]].concat())["saved"],
        "migrations/2-tidy-up.yaml"
    );
    later.write("migrations/2.yaml", saving.read("migrations/2-tidy-up.yaml"));
    later.ok(&["migrate"]);
    for (path, text) in edited.tree() {
        assert_eq!([saving.read(&path), later.read(&path)], [text.clone(), text]);
    }
    assert_eq!(saving.read(".restow-version"), later.read(".restow-version"));
}

#[test]
fn edit_is_not_saved_unless_it_covers_whole_collections_and_succeeds() {
    let sandbox = vault();
    sandbox.ok(&["init"]);
    assert_eq!(sandbox.refused(&["edit", "*.md", "--remove", "tags", "--save", "x"])[0]["code"], "not-a-collection");
    assert_eq!(
        sandbox.json(&["edit", ".", "--rename", "tags=title", "--save", "x"], 1)["errors"][0]["code"],
        "already-exists"
    );
    assert!(!sandbox.path("migrations/2-x.yaml").exists());
    sandbox.ok(&["new", "pending"]);
    assert_eq!(sandbox.refused(&["edit", ".", "--remove", "tags", "--save", "x"])[0]["code"], "migrations-pending");
}
