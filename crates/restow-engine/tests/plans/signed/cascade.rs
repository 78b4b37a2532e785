//! New ids reach every record that depends on them, in order.

use data_encoding::HEXLOWER;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::journal::*;

fn schema(reference: &str, id: &str) -> String {
    format!(
        "collections:\n  links:\n    files: links/*.jsonl\n    key: /id\n    references: [{{ at: /to, to: links, {reference} }}]\n    \
         derive: [{{ field: /id, compute: '{id}' }}]"
    )
}

fn lines(lines: impl Iterator<Item = serde_json::Value>) -> Store {
    let mut store = Store::old_journal();
    store.state.is_mixed = false;
    store.files.insert((0, "links/all.jsonl".into()), lines.map(|line| format!("{line}\n")).collect());
    store
}

fn ring(length: usize) -> Store {
    let tail = json!({ "n": length, "id": length.to_string(), "to": "0" });
    lines(
        (0..length).map(|n| json!({ "n": n, "id": n.to_string(), "to": ((n + 1) % length).to_string() })).chain([tail]),
    )
}

const NUMBERED: &str = ".n | tostring";

#[test]
fn a_long_chain_takes_no_stack() {
    let chain_of = |digest: fn(&str) -> String| {
        let mut to = String::new();
        let links = (0..10_000).map(|_| {
            let id = digest(&to);
            json!({ "id": id, "to": std::mem::replace(&mut to, id.clone()) })
        });
        lines(links.collect::<Vec<_>>().into_iter().rev())
    };
    let mut store = chain_of(|text| HEXLOWER.encode(&Sha256::digest(text)));
    let [old, new] = [".to | sha256", ".to | blake3"].map(|id| schema("dangling: keep", id));
    assert_eq!(store.migrate_by(chain(&old, Some((&new, "operations: []"))), &holding(&[])).unwrap().rekeyed, 10_000);
    assert!(store.files == chain_of(|text| blake3::hash(text.as_bytes()).to_string()).files);
}

#[test]
fn a_cycle_is_listed() {
    let hashed = chain(&schema("", NUMBERED), Some((&schema("", "{n, to} | jcs | sha256"), "operations: []")));
    let message =
        |length| ring(length).migrate_by(hashed.clone(), &holding(&[])).unwrap_err().remove(0).message.clone();
    let listed =
        |lines: &[usize]| Vec::from_iter(lines.iter().map(|line| format!("links/all.jsonl:{line}"))).join(" -> ");
    assert_eq!(message(3), format!("no ids can satisfy this cycle of references: {}", listed(&[1, 2, 3, 1])));
    assert!(message(1).ends_with(&format!(": {}", listed(&[1, 1]))));
    assert!(message(50).ends_with("links/all.jsonl:20 -> (30 more) -> links/all.jsonl:1"));
}

#[test]
fn a_reference_outside_the_hash_may_form_a_cycle() {
    let [old, new] = [NUMBERED, r#""n\(.n)""#].map(|id| schema("hashed: false", id));
    let mut store = ring(2);
    store.migrate_by(chain(&old, Some((&new, "operations: []"))), &holding(&[])).unwrap();
    let expected = [(0, "n0", "n1"), (1, "n1", "n0"), (2, "n2", "n0")];
    assert_eq!(store.files, lines(expected.into_iter().map(|(n, id, to)| json!({ "n": n, "id": id, "to": to }))).files);
}

#[test]
fn records_that_arrive_at_one_id_need_a_merge() {
    let same =
        chain(&schema("hashed: false", NUMBERED), Some((&schema("hashed: false", r#""one""#), "operations: []")));
    assert_eq!(codes(ring(1).migrate_by(same, &holding(&[]))), ["duplicate-record"]);
}

#[test]
fn an_accepted_value_is_read_and_never_written() {
    let lenient = schema("", NUMBERED).replace("tostring'", r#"tostring', accept: '["legacy"]'"#);
    let steps = chain(&lenient, Some((&lenient, "operations: []")));
    let mut store = lines([json!({ "n": 1, "id": "legacy" })].into_iter());
    store.migrate_by(steps.clone(), &holding(&[])).unwrap();
    assert_eq!(store.files, lines([json!({ "n": 1, "id": "1" })].into_iter()).files);
    let mut other = lines([json!({ "n": 1, "id": "other" })].into_iter());
    assert_eq!(codes(other.migrate_by(steps, &holding(&[]))), ["derived-mismatch"]);
}

#[test]
fn canonical_json_agrees_with_rfc_8785() {
    let Some(data) = std::env::var_os("RESTOW_TEST_DATA") else { return };
    let folder = std::path::Path::new(&data).join("conformance/jcs");
    let names: Vec<_> = folder.join("input").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names.len(), 6);
    for name in names {
        let [input, output] =
            ["input", "output"].map(|side| std::fs::read_to_string(folder.join(side).join(&name)).unwrap());
        let document =
            restow_document::Document::parse(input, &restow_document::Syntax::new(restow_document::Format::Json));
        assert_eq!(restow_engine::canonical::jcs(document.unwrap().root()), Ok(output), "{name:?}");
    }
}
