//! `restow mv`.

use crate::sandbox::Sandbox;

fn vault() -> Sandbox {
    Sandbox::new([
        ("index.md", "[a](notes/a.md) ![p](notes/img/p.png) [[b]]\n"),
        ("notes/a.md", "[up](../index.md)\n"),
        ("notes/b.md", "B\n"),
        ("notes/img/p.png", "png"),
        ("notes/.meta/x", "x"),
    ])
}

#[test]
fn folder_moves_whole_with_hidden_and_empty_parts_and_comes_back() {
    let sandbox = vault();
    std::fs::create_dir(sandbox.path("notes/empty")).unwrap();
    let before = sandbox.tree();
    assert_eq!(sandbox.ok(&["mv", "notes", "old/2026"])["counts"]["linksRewritten"], 3);
    assert_eq!(sandbox.read("index.md"), "[a](old/2026/a.md) ![p](old/2026/img/p.png) [[b]]\n");
    assert_eq!(sandbox.read("old/2026/a.md"), "[up](../../index.md)\n");
    assert!(
        sandbox.path("old/2026/empty").is_dir()
            && sandbox.path("old/2026/.meta/x").is_file()
            && !sandbox.path("notes").exists()
    );
    sandbox.ok(&["rollback"]);
    assert!(sandbox.tree() == before && sandbox.path("notes/empty").is_dir() && !sandbox.path("old").exists());
}

#[test]
fn destination_is_a_folder_if_it_is_one_ends_in_a_slash_or_takes_several() {
    for (arguments, moved) in [
        (&["notes/a.md", "notes/img"][..], "notes/img/a.md"),
        (&["notes/a.md", "new/"], "new/a.md"),
        (&["notes/a.md", "notes/b.md", "new"], "new/a.md"),
        (&["notes/a.md", "."], "a.md"),
        (&["notes/a.md", "notes/A.md"], "notes/A.md"),
    ] {
        let sandbox = vault();
        sandbox.ok(&[&["mv"], arguments].concat());
        assert!(
            sandbox.tree().contains_key(moved) && sandbox.read("index.md").starts_with(&format!("[a]({moved})")),
            "{arguments:?}"
        );
    }
}

#[test]
fn impossible_moves_are_refused_in_a_dry_run_too() {
    for (old, new, code) in [
        ("notes/a.md", "notes/b.md", "file-exists"),
        ("notes/a.md", "notes/.meta/x", "file-exists"),
        ("notes/a.md", "notes/B.md", "name-collision"),
        ("notes", "notes/img/deeper", "invalid-move"),
        ("nothing.md", "b.md", "no-files"),
        ("notes/a.md", "../a.md", "outside-store"),
        ("notes/a.md", ".restow/a.md", "forbidden-path"),
    ] {
        for flags in [&[][..], &["--dry-run"]] {
            assert_eq!(vault().refused(&[&["mv", old, new], flags].concat())[0]["code"], code, "{old} {new} {flags:?}");
        }
    }
}

#[test]
fn page_that_cannot_be_parsed_still_follows_and_one_that_cannot_be_decoded_blocks_only_if_it_must() {
    let sandbox = vault();
    sandbox.write("bad.md", "---\na: b: c\n---\n[b](notes/b.md)\n");
    sandbox.write("latin.md", b"caf\xe9 [a](notes/a.md)\n");
    sandbox.ok(&["mv", "notes/b.md", "b.md"]);
    assert_eq!(sandbox.read("bad.md"), "---\na: b: c\n---\n[b](b.md)\n");
    assert_eq!(sandbox.refused(&["mv", "notes/a.md", "a.md"])[0]["file"], "latin.md");
}

#[test]
fn links_by_address_follow() {
    let sandbox =
        Sandbox::new([("content/blog/a.md", "---\ntitle: A\n---\n"), ("content/b.md", "[a](/p/blog/a/#top)\n")]);
    sandbox.ok(&[
        "mv",
        "content/blog",
        "content/posts",
        "--url",
        r#""/p" + ($file | ltrimstr("content") | rtrimstr(".md")) + "/""#,
    ]);
    assert_eq!(sandbox.read("content/b.md"), "[a](/p/posts/a/#top)\n");
}

#[test]
fn verify_lists_broken_links_with_file_and_line() {
    let sandbox = vault();
    sandbox.write("notes/b.md", "---\nup: '[[gone]]'\n---\n\n[x](missing.md) `[y](code.md)`\n");
    let warnings = sandbox.ok(&["verify"])["warnings"].clone();
    let places: Vec<_> = warnings
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| (warning["file"].as_str().unwrap(), warning["line"].as_u64().unwrap()))
        .collect();
    assert_eq!(places, [("notes/b.md", 2), ("notes/b.md", 5)]);
}

#[test]
fn unquoted_wikilink_in_front_matter_follows() {
    let sandbox = Sandbox::new([
        ("Note.md", ""),
        ("a.md", "---\nup: [[Note]]\nsee:\n  - [[Note|it]]\n  - [Note]\n---\n[[Website][ref]]\n"),
    ]);
    assert_eq!(sandbox.ok(&["mv", "Note.md", "New name.md"])["counts"]["linksBroken"], 0);
    assert_eq!(
        sandbox.read("a.md"),
        "---\nup: [[New name]]\nsee:\n  - [[New name|it]]\n  - [Note]\n---\n[[Website][ref]]\n"
    );
}

#[test]
fn move_in_one_vault_leaves_the_vault_beside_it_alone() {
    let sandbox = Sandbox::new([
        ("v/.obsidian/a", ""),
        ("u/.obsidian/a", ""),
        ("v/a/N.md", ""),
        ("v/i.md", "[x](N.md)"),
        ("u/i.md", "[[N]]"),
        ("README.md", "[n](v/a/N.md)"),
    ]);
    sandbox.ok(&["mv", "v/a/N.md", "v/a/M.md"]);
    assert_eq!(
        ["v/i.md", "u/i.md", "README.md"].map(|page| sandbox.read(page)),
        ["[x](M.md)", "[[N]]", "[n](v/a/M.md)"]
    );
}

#[test]
fn slashes_that_completion_adds_do_not_nest_a_folder() {
    let sandbox = vault();
    sandbox.ok(&["mv", "notes/", "new/"]);
    assert!(sandbox.path("new/a.md").is_file());
}

#[cfg(unix)]
#[test]
fn link_through_a_symbolic_link_keeps_working() {
    let sandbox = Sandbox::new([("pictures/x.png", ""), ("n/a.md", "![](../linked/x.png)")]);
    std::os::unix::fs::symlink("pictures", sandbox.path("linked")).unwrap();
    sandbox.ok(&["mv", "n/a.md", "a.md"]);
    assert_eq!(sandbox.read("a.md"), "![](linked/x.png)");
}

#[test]
fn move_out_of_a_collection_is_pointed_out_and_one_into_the_set_refused() {
    let schema = "collections:\n  notes: { files: n/*.md }\n";
    let sandbox = Sandbox::new([
        ("restow.yaml", "stores:\n  main: { path: ., assume-version: 1 }\n"),
        ("schemas/1.yaml", schema),
        ("n/a.md", ""),
        ("b.yaml", ""),
    ]);
    for flags in [&[][..], &["--dry-run"]] {
        assert_eq!(
            sandbox.refused(&[&["mv", "b.yaml", "migrations/9.yaml"], flags].concat())[0]["code"],
            "forbidden-path"
        );
    }
    assert_eq!(sandbox.ok(&["mv", "n", "m"])["warnings"][0]["code"], "leaves-collection");
    assert_eq!(sandbox.ok(&["mv", "b.yaml", "b.json"])["warnings"][0]["code"], "not-converted");
}

#[test]
fn link_into_another_store_keeps_working() {
    let sandbox = Sandbox::new([("other/.restow-version", ""), ("other/b.md", ""), ("a.md", "[b](other/b.md)")]);
    sandbox.ok(&["mv", "a.md", "sub/a.md"]);
    assert_eq!(sandbox.read("sub/a.md"), "[b](../other/b.md)");
}
