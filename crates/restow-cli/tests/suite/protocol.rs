//! An upgrade, a crash while staging and a restore, on a bank of 50 memories and 10 concept graphs.

use crate::sandbox::{Sandbox, Tree};

const SET: [(&str, &str); 4] = [
    ("restow.yaml", "stores:\n  bank: { path: bank }\n"),
    ("bank/.restow-version", "version: 1\n"),
    (
        "schemas/1.yaml",
        "collections:\n  memories: { files: memories/*.md, stamp: /schema_version }\n  \
         graphs:\n    files: graphs/*.yaml\n    references: [{ at: /nodes/*/sources/*, to: memories }]\n",
    ),
    (
        "migrations/2.yaml",
        "from: 1\nto: 2\npreserve: [/memories/*/$body, /memories/*/timestamp]\noperations:\n  \
         - { add: /memories/*/confidence, value: 1.0 }\n  - { rename: /graphs/*/links, to: edges }\n",
    ),
];

fn records(version: u32) -> Tree {
    let (confidence, links) = if version == 1 { ("", "links") } else { ("confidence: 1.0\n", "edges") };
    let memories = (0..50).map(|n| {
        let text = format!("---\nschema_version: {version}\ntimestamp: '2026-03-02T09:00:{n:02}.120000'\n{confidence}---\n\n Zoë, {n}  \n");
        (format!("bank/memories/{n}.md"), text)
    });
    let graphs = (0..10)
        .map(|n| (format!("bank/graphs/{n}.yaml"), format!("nodes:\n- id: tide\n  sources: ['{n}']\n{links}: []\n")));
    memories.chain(graphs).collect()
}

fn bank() -> Sandbox {
    let bank = Sandbox::new(SET);
    records(1).iter().for_each(|(path, text)| bank.write(path, text));
    bank
}

fn stored(bank: &Sandbox) -> Tree {
    bank.tree().into_iter().filter(|(path, _)| !SET.iter().any(|(own, _)| own == path)).collect()
}

fn staging(bank: &Sandbox) -> usize {
    let entries = std::fs::read_dir(bank.path("bank/.restow")).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("staging-")).count()
}

#[test]
fn upgrade_keeps_text_and_timestamps_and_gives_the_new_root() {
    let bank = bank();
    let old_root = bank.ok(&["verify"])["merkleRoot"].clone();
    let report = bank.ok(&["migrate", "--target", "2"]);
    assert_eq!(stored(&bank), records(2));
    assert_eq!(bank.ok(&["status"])["stores"][0]["version"], 2);
    assert_eq!(report["counts"]["changed"], 60);
    assert_eq!(report["merkleRoot"], bank.ok(&["verify"])["merkleRoot"]);
    assert_ne!(report["merkleRoot"], old_root);
}

#[test]
fn failure_halfway_through_staging_leaves_the_bank_untouched() {
    let bank =
        Sandbox::new(SET.map(|(path, text)| {
            (path, text.replace("\n    references: [{ at: /nodes/*/sources/*, to: memories }]", ""))
        }));
    records(1).iter().for_each(|(path, text)| bank.write(path, text));
    let failing = r#"compute: 'if $key == "4" then error("boom") else 1.0 end'"#;
    bank.write("migrations/2.yaml", SET[3].1.replace("value: 1.0", failing));
    assert_eq!(bank.refused(&["--jobs", "1", "migrate"])[0]["file"], "bank/memories/4.md");
    assert_eq!(staging(&bank), 0);
    assert_eq!(bank.ok(&["verify"])["stores"][0]["to"], 1);
}

#[cfg(unix)]
#[test]
fn crash_with_files_staged_leaves_the_bank_untouched_and_is_cleaned_up() {
    let bank = bank();
    let before = bank.tree();
    let killed =
        bank.command(crate::sandbox::RESTOW).args(["migrate", "--verify-with", "kill -KILL $PPID"]).output().unwrap();
    assert_eq!((killed.status.code(), staging(&bank)), (None, 1));
    assert_eq!(bank.tree(), before);
    assert_eq!(bank.ok(&["verify"])["stores"][0]["to"], 1);
    bank.ok(&["recover"]);
    assert_eq!((staging(&bank), bank.tree()), (0, before));
}

#[test]
fn rollback_restores_every_byte_and_the_root() {
    let bank = bank();
    let before = (bank.tree(), bank.ok(&["verify"])["merkleRoot"].clone());
    bank.ok(&["migrate"]);
    bank.ok(&["rollback"]);
    assert_eq!((bank.tree(), bank.ok(&["verify"])["merkleRoot"].clone()), before);
}
