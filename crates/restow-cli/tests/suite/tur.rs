//! The `tur` preset: on small banks written here, and on real ones found through `RESTOW_TEST_DATA`.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::sandbox::{RESTOW, Sandbox, Tree, tree};

const GLOBAL: &str = "home/.tur/personas/p";
const LOCAL: &str = "workspace/.tur/personas/p";
const UUID: &str = "ca947f57-b628-45d0-b391-bf87790420f9";
/// What recipes B and C add to A, for a memory with no further field.
const B: &str = "||||active";
const C: &str = "||||active|1.0|";

fn id(text: &str, links: &[(&str, &str)], rest: &str) -> String {
    let links: Vec<String> = links
        .iter()
        .map(|(to, relation)| format!("{{'uri': 'tur://memory/{to}', 'relation': '{relation}'}}"))
        .collect();
    sha256(&format!("2026-03-02T09:00:00|fact|user||{text}|[{}]|{rest}", links.join(", ")))
}

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn links(links: &[(&str, &str)]) -> String {
    let items = links.iter().map(|(to, relation)| format!("- uri: tur://memory/{to}\n  relation: {relation}\n"));
    format!("links:\n{}", items.collect::<String>())
}

fn path(persona: &str, state: &str, id: &str) -> String {
    format!("{persona}/memories/{state}/20260302_090000_fact_{id}.md")
}

fn markdown(persona: &str, id: &str, fields: &str, text: &str) -> (String, String) {
    let head = format!("type: L1 Memory\ntitle: Memory {}\nscope: USER\nmemory_type: FACT\nhash: {id}\n", &id[..8]);
    let timestamp = if fields.contains("timestamp") { "" } else { "timestamp: '2026-03-02T09:00:00'\n" };
    (path(persona, "active", id), format!("---\n{head}{timestamp}{fields}---\n\n{text}\n"))
}

fn yaml(folder: &str, id: &str, content: &str, links: &str) -> (String, String) {
    let text = format!(
        "id: {id}\ntimestamp: '2026-03-02T09:00:00'\ntype: fact\nscope: user\ntags: []\ncontent: {content}\n{links}source_session: null\n"
    );
    (format!("{folder}/20260302_090000_fact_{id}.yaml"), text)
}

#[track_caller]
fn restow(bank: &Sandbox, workspace: &str, arguments: &[&str], status: i32) -> Value {
    std::fs::create_dir_all(bank.path(workspace)).unwrap();
    let mut command = bank.command(RESTOW);
    command.current_dir(bank.path(workspace)).env("HOME", bank.path("home")).env("USERPROFILE", bank.path("home"));
    let output = command.args(["--preset", "tur", "--json", "--jobs", "1"]).args(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments:?}\n{}", String::from_utf8_lossy(&output.stdout));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn records(bank: &Sandbox) -> Tree {
    bank.tree().into_iter().filter(|(path, _)| path.contains("/personas/")).collect()
}

#[test]
fn every_generation_becomes_current_and_links_follow() {
    let g1 = id("One\n--- ", &[(UUID, "cites")], "");
    let g2 = id(" Two", &[(&g1, "cites")], "");
    let g3 = id("Three", &[(&g2, "cites")], B);
    let g4 = id("Four", &[(&g3, "cites")], C);
    let bank = Sandbox::new([
        yaml(&format!("{LOCAL}/memories/archive"), UUID, "a --- b", "links: []\n"),
        yaml(&format!("{GLOBAL}/subsumed"), &g1, r#""One\n--- ""#, &links(&[(UUID, "cites")])),
        markdown(LOCAL, &g2, &links(&[(&g1, "cites")]), " Two"),
        markdown(GLOBAL, &g3, &links(&[(&g2, "cites")]), "Three"),
        markdown(LOCAL, &g4, &links(&[(&g3, "cites")]), "Four"),
        // In a clone of the persona, the target of this link is missing.
        markdown("home/.tur/personas/clone", &g4, &links(&[(&g3, "cites")]), "Four"),
        (format!("{GLOBAL}/knowledge_graph.yaml"), format!("nodes:\n- sources:\n  - {g1}\n  - gone\nlinks: []\n")),
        (format!("{GLOBAL}/concepts/active/c.md"), format!("---\ndescription: a --- b\nsources:\n- {g2}\n---\n")),
        (format!("{GLOBAL}/memories/active/x.md.tmp.1.md"), "left by a crash".into()),
    ]);
    let before = bank.tree();
    assert_eq!(restow(&bank, "workspace", &["migrate"], 0)["warnings"], Value::Array(Vec::new()));

    let n0 = id("a --- b", &[], C);
    let n1 = id("One\n---", &[(&n0, "cites")], C);
    let n2 = id("Two", &[(&n1, "cites")], C);
    let n3 = id("Three", &[(&n2, "cites")], C);
    let n4 = id("Four", &[(&n3, "cites")], C);
    let converted = format!(
        "---\ntype: L1 Memory\ntitle: Memory {}\ndescription: \"Fact: a -- b\"\ntimestamp: '2026-03-02T09:00:00'\nscope: USER\n\
         memory_type: FACT\nhash: {n0}\ntags: []\nstatus: active\n---\n\na --- b\n",
        &n0[..8]
    );
    let mut after = records(&bank);
    assert!(after.remove(&path(GLOBAL, "subsumed", &n1)).unwrap().ends_with("---\n\nOne\n--- \n"));
    let kept = before.iter().filter(|(path, _)| path.contains("clone") || path.contains(".tmp."));
    let expected = [
        (path(LOCAL, "archive", &n0), converted),
        markdown(LOCAL, &n2, &links(&[(&n1, "cites")]), " Two"),
        markdown(GLOBAL, &n3, &links(&[(&n2, "cites")]), "Three"),
        markdown(LOCAL, &n4, &links(&[(&n3, "cites")]), "Four"),
        (format!("{GLOBAL}/knowledge_graph.yaml"), format!("nodes:\n- sources:\n  - {n1}\n  - gone\nedges: []\n")),
        (format!("{GLOBAL}/concepts/active/c.md"), format!("---\ndescription: \"a -- b\"\nsources:\n- {n2}\n---\n")),
    ];
    assert_eq!(after, kept.map(|(path, text)| (path.clone(), text.clone())).chain(expected).collect::<Tree>());
    assert_eq!(restow(&bank, "workspace", &["migrate"], 0)["snapshot"], Value::Null);
    restow(&bank, "workspace", &["rollback"], 0);
    assert_eq!(bank.tree(), before);
}

#[test]
fn ids_are_those_that_tur_computes() {
    let secret = format!("key ghp_{} and Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1JkLm0", "a1".repeat(18));
    // Each id was computed by Tur 0.15.1.
    let cases = [
        ("", "\u{1c}\u{a0}a\r\nb\r", "16b1433dfc2091ba7d1d8604af34a9e7357c129efbd0c5f038128bcde0491161"),
        ("", secret.as_str(), "72689d7bafc327e1e7a8c22bbff86734d9069745e4ea26c2f69af35c362cf593"),
        ("tags:\n- y\n- 1e5\n- a---b\n", "Tide", "2d0e13ac36bc9b86d66b317758e4eaa6f615626ee1582c867f78afc7a3426d89"),
        (
            r#"links: [{uri: "file://a\\b\u200B\_\xE9", relation: "it's \"so\"\n"}]
"#,
            "Tide",
            "46d06ff05eff0efaecebed627b63c0416bb5a285d9cb9db9ffe50d034d6943e0",
        ),
        (
            "confidence: 5.0e-05\nprovenance: {git_sha: null}\n",
            "Tide",
            "a7d15912ddbe648ef18f54cdeca9d5228d23d22f375f73ce55eb7e4ac8fe8f4d",
        ),
        (
            "timestamp: '2026-03-02T09:00:00.000Z'\n",
            "Tide",
            "3d875f53f8385e0fa70ac27e00209ee09486e48b666848298be103e836c82fd2",
        ),
    ];
    let old = |n: usize| format!("{n}{}", &UUID[1..]);
    let bank =
        Sandbox::new(cases.iter().enumerate().map(|(n, (fields, text, _))| markdown(GLOBAL, &old(n), fields, text)));
    restow(&bank, "workspace", &["migrate"], 0);
    let expected =
        cases.map(|(fields, text, id)| markdown(GLOBAL, id, &fields.replace("a---b", r#""a\u002D--b""#), text));
    assert_eq!(records(&bank), Tree::from(expected));
    assert!(!bank.path("workspace/.tur").exists());
}

#[test]
fn edits_that_keep_the_id_are_mended() {
    let (old, middle, new) = (id("Old", &[], ""), id("Middle\n", &[], B), id("New", &[], C));
    let core = |status: &str| sha256(&format!("2026-03-02T09:00:00|core|user||Core|[]|||||{status}|1.0|"));
    let as_core = |id: &str| {
        let (path, text) = markdown(GLOBAL, id, "status: active\n", "Core");
        (path.replace("_fact_", "_core_"), text.replace("FACT", "CORE"))
    };
    let redacted =
        |to: &str| markdown(GLOBAL, &sha256("gone"), &(links(&[(to, "cites")]) + "redacted: true\n"), "[TOMBSTONE]");
    let superseded = |own: &[(&str, &str)]| links(own) + "status: superseded\n";
    let bank = Sandbox::new([
        // Superseding a YAML memory leaves it behind, and writes a copy.
        yaml(&format!("{LOCAL}/memories"), &old, "Old", "links: []\n"),
        markdown(GLOBAL, &old, &superseded(&[(&middle, "superseded_by")]), "Old"),
        markdown(GLOBAL, &middle, &superseded(&[(&old, "supersedes"), (&new, "superseded_by")]), "Middle"),
        markdown(LOCAL, &new, &links(&[(&middle, "supersedes")]), "New"),
        as_core(&core("pending_approval")),
        redacted(&new),
    ]);
    assert_eq!(restow(&bank, "workspace", &["migrate"], 0)["counts"]["merged"], 1);

    let old = id("Old", &[], "||||superseded|1.0|");
    let middle = id("Middle", &[(&old, "supersedes")], "||||superseded|1.0|");
    let new = id("New", &[(&middle, "supersedes")], C);
    let by = |id: &str| format!("status: superseded\nsuperseded_by:\n- tur://memory/{id}\n");
    let expected = [
        markdown(GLOBAL, &old, &by(&middle), "Old"),
        markdown(GLOBAL, &middle, &(links(&[(&old, "supersedes")]) + &by(&new)), "Middle"),
        markdown(LOCAL, &new, &links(&[(&middle, "supersedes")]), "New"),
        as_core(&core("active")),
        redacted(&new),
    ];
    assert_eq!(records(&bank), Tree::from(expected));

    // Tur goes on, and supersedes again.
    let newest = id("Newest", &[], C);
    let edited = markdown(LOCAL, &new, &superseded(&[(&middle, "supersedes"), (&newest, "superseded_by")]), "New");
    for (path, text) in [edited, markdown(LOCAL, &newest, &links(&[(&new, "supersedes")]), "Newest")] {
        bank.write(&path, text);
    }
    restow(&bank, "workspace", &["verify"], 3);
    assert_eq!(restow(&bank, "workspace", &["migrate"], 0)["counts"]["rekeyed"], 2);
    let new = id("New", &[(&middle, "supersedes")], "||||superseded|1.0|");
    assert!(bank.read(&path(GLOBAL, "active", &middle)).contains(&by(&new)));
}

#[test]
fn tampered_memories_get_no_fresh_id() {
    let (_, renamed) = markdown(GLOBAL, &id("f", &[], ""), "", "f");
    let bank = Sandbox::new([
        markdown(GLOBAL, &id("a", &[], C), "", "a, and more"),
        yaml(&format!("{LOCAL}/memories"), &id("b", &[], ""), "B", "links: []\n"),
        // The recipes of these ids do not cover the fields.
        markdown(GLOBAL, &id("c", &[], ""), "status: falsified\n", "c"),
        markdown(GLOBAL, &id("d", &[], B), "confidence: 0.1\n", "d"),
        markdown(GLOBAL, &id("e", &[], C), "status: superseded\n", "e"),
        (path(GLOBAL, "active", "other"), renamed),
        markdown(GLOBAL, &id("g", &[], C), &links(&[(UUID, "supports")]), "g"),
    ]);
    let before = bank.tree();
    assert_eq!(restow(&bank, "workspace", &["migrate"], 1)["errors"].as_array().unwrap().len(), before.len());
    assert_eq!(bank.tree(), before);
}

#[test]
fn stores_are_where_tur_has_them() {
    let bank = Sandbox::new([("a/x", ""), ("b/x", ""), ("c/.tur/x", "")]);
    for (variables, global) in
        [(&[("TUR_DATA_DIR", "b")][..], "b"), (&[("TUR_DATA_DIR", "b"), ("TUR_HOME", "a")][..], "a")]
    {
        let mut command = bank.command(RESTOW);
        command
            .envs(variables.iter().copied())
            .env("TUR_PROJECT_DIR", "c")
            .args(["--preset", "tur", "--json", "status"]);
        let status: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        let is_at = |store: usize, path| Path::new(status["stores"][store]["path"].as_str().unwrap()).ends_with(path);
        assert!(is_at(0, global) && is_at(1, "c/.tur"), "{status}");
    }
}

/// The files of a real bank, and what one run makes of them.
fn real_bank(name: &str) -> Option<(Tree, Tree)> {
    let mut files = tree(&Path::new(&std::env::var_os("RESTOW_TEST_DATA")?).join("tur").join(name));
    files.retain(|path, _| path.contains("/personas/"));
    let bank = Sandbox::new(files.clone());
    restow(&bank, "workspace", &["migrate"], 0);
    Some((files, records(&bank)))
}

fn moved(files: &Tree, mut to: impl FnMut(&str) -> String) -> Tree {
    files.iter().map(|(path, text)| (to(path), text.clone())).collect()
}

#[test]
fn real_bank_in_two_workspaces_ends_as_it_does_in_one() {
    let Some((files, expected)) = real_bank("mixed") else { return };
    let mut count = 0;
    let bank = Sandbox::new(moved(&files, |path| {
        count += 1;
        if count % 2 == 0 { path.replace("workspace/", "second/") } else { path.into() }
    }));
    let before = bank.tree();
    assert_eq!(restow(&bank, "workspace", &["migrate", "--global"], 1)["errors"][0]["code"], "would-strand-reference");
    let mut turns = ["workspace", "second"].into_iter().cycle().take(12);
    let mut runs: Vec<&str> = Vec::new();
    runs.extend(turns.by_ref().take_while(|own| restow(&bank, own, &["migrate"], 0)["snapshot"] != Value::Null));
    assert!(runs.len() >= 2 && turns.next().is_some());
    assert_eq!(moved(&records(&bank), |path| path.replace("second/", "workspace/")), expected);

    assert_eq!(restow(&bank, runs[runs.len() - 2], &["rollback"], 1)["errors"][0]["code"], "would-mix-versions");
    runs.iter().rev().for_each(|workspace| drop(restow(&bank, workspace, &["rollback"], 0)));
    assert_eq!(bank.tree(), before);
}

#[test]
fn real_bank_in_one_folder_needs_no_other() {
    let Some((files, expected)) = real_bank("0.1.0") else { return };
    let bank = Sandbox::new(files.clone());
    assert!(records(&bank).keys().all(|path| path.starts_with("workspace/")));
    restow(&bank, "workspace", &["migrate", "--local"], 0);
    assert!(records(&bank) == expected && !bank.path("home").exists());

    let at_home = |files| moved(files, |path| path.replace("workspace/", "home/"));
    let bank = Sandbox::new(at_home(&files));
    assert_eq!(restow(&bank, "home", &["migrate"], 0)["stores"].as_array().unwrap().len(), 1);
    assert_eq!(records(&bank), at_home(&expected));
}
