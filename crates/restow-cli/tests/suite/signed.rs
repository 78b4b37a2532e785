//! Signed stores, on the example ledger.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{RESTOW, Sandbox, repository, tree};

const KEYS: [&str; 2] = ["--signing-keys", "test-keys"];

fn ledger_at(version: &str) -> Sandbox {
    let sandbox = Sandbox::new(tree(&repository().join("examples/signed-ledger")));
    sandbox.ok(&[&["migrate", "--target", version], &KEYS[..]].concat());
    sandbox
}

pub(crate) fn put(sandbox: &Sandbox, arguments: &[&str], record: &Value) -> (i32, Value) {
    let mut command = sandbox.command(RESTOW);
    let mut child = command.arg("--json").args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // A refusal may come before the input is read.
    let _ = child.stdin.take().unwrap().write_all(record.to_string().as_bytes());
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn losing_a_signature_needs_consent() {
    let sandbox = ledger_at("3");
    let migrate = ["migrate", "--signing-keys", "test-keys/shop"];
    for more in [&[][..], &["--yes"]] {
        assert_eq!(sandbox.refused(&[&migrate, more].concat())[0]["code"], "signatures-lost");
    }
    let edit = ["edit", "ledger/entries/*", "--set", "recordedAt=never"];
    assert_eq!(sandbox.refused(&edit)[0]["code"], "signatures-lost");
    assert_eq!(sandbox.ok(&[&migrate[..], &["--dry-run"]].concat())["warnings"][0]["code"], "signatures-lost");
    let counts = &sandbox.ok(&[&migrate[..], &["--allow-unsigned"]].concat())["counts"];
    assert_eq!((&counts["signaturesRemade"], &counts["signaturesLost"]), (&json!(2), &json!(1)));
}

#[test]
fn an_old_store_is_refused_with_the_break_and_the_command() {
    let sandbox = ledger_at("3");
    let (status, written) = put(&sandbox, &["put", "entries"], &json!({ "entry": {} }));
    assert_eq!(status, 3);
    for report in [sandbox.json(&["get", "/entries"], 3), written] {
        let message = report["errors"][0]["message"].as_str().unwrap();
        assert!(message.contains("an amount has a currency") && message.ends_with("run `restow migrate`"), "{message}");
    }
}

#[test]
fn put_signs_a_new_fact_and_creates_it_once() {
    let sandbox = ledger_at("4");
    let signer = "did:key:z6MktwupdmLXVVqTzCw4i46r4uGyosGXRnR3XjN4Zq7oMMsw";
    let record = |time| json!({ "entry": { "memo": "Oars" }, "recordedAt": time, "signer": signer });
    assert_eq!(put(&sandbox, &["put", "entries"], &record("9")).1["errors"][0]["code"], "key-not-held");
    let arguments = [&["put", "entries"], &KEYS[..]].concat();
    assert_eq!(put(&sandbox, &arguments, &record("9")).1["created"], 1);
    let before = sandbox.tree();
    assert_eq!(put(&sandbox, &arguments, &record("1")).1["created"], 0);
    assert_eq!(sandbox.tree(), before);
    assert_eq!(sandbox.ok(&["verify"])["counts"]["read"], 4);
}

#[test]
fn the_map_of_ids_leads_to_the_records_and_is_rolled_back_with_them() {
    let sandbox = ledger_at("2");
    let before = sandbox.tree();
    sandbox.ok(&[&["migrate"], &KEYS[..]].concat());
    let (changes, entries) = (sandbox.ok(&["ids"])["ids"].clone(), sandbox.ok(&["get", "/entries"])["value"].clone());
    let next =
        |id: &Value| changes.as_array().unwrap().iter().find(|change| change["old"] == *id).unwrap()["new"].clone();
    for (_, text) in before.iter().filter(|(path, _)| path.starts_with("ledger/entries/")) {
        let old: Value = serde_json::from_str(text).unwrap();
        assert_eq!(entries[next(&next(&old["id"])).as_str().unwrap()]["recordedAt"], old["recordedAt"]);
    }
    sandbox.ok(&["rollback"]);
    assert_eq!((sandbox.tree(), &sandbox.ok(&["ids"])["ids"]), (before, &json!([])));
}

#[test]
fn keys_stay_out_of_snapshots_logs_and_messages() {
    let sandbox = ledger_at("2");
    let seed = sandbox.read("test-keys/shop").trim().to_owned();
    sandbox.write("ledger/keys/shop", &seed);
    sandbox.write("damaged", format!(r#"{{"alg":"ed25519","seed":"{seed}00"}}"#));
    let mut written = String::new();
    for more in [&["--dry-run"][..], &["--signing-keys", "damaged"], &["--json"]] {
        let done = sandbox.run(&[&["migrate", "--signing-keys", "ledger/keys", "--allow-unsigned"], more].concat());
        assert_eq!(done.status, i32::from(more.contains(&"damaged")));
        written += &(done.stdout + &done.stderr);
    }
    written.extend(tree(&sandbox.path("ledger/.restow")).into_values());
    assert!(written.contains("Opening balance") && !written.contains(&seed[..16]));
}

#[test]
fn a_key_among_the_records_is_refused() {
    let sandbox = Sandbox::new([
        ("restow.yaml", "stores: { main: { path: data, assume-version: 1 } }"),
        ("schemas/1.yaml", "collections: { all: { files: '**/*.json' } }"),
        ("migrations/2.yaml", "{ from: 1, to: 2, operations: [] }"),
    ]);
    sandbox.write("data/keys/ada.json", format!(r#"{{"alg":"ed25519","seed":"{}"}}"#, "11".repeat(32)));
    assert_eq!(sandbox.refused(&["migrate", "--signing-keys", "data/keys"])[0]["code"], "key-in-store");
}

#[test]
fn an_edit_reaches_file_names_and_detached_signatures() {
    let schema = r#"
collections:
  texts: { files: texts/*.json }
  blobs: { files: blobs/*.json, filename: '(.text | sha256)[:4] + ".json"' }
  seals:
    files: seals/*.json
    references: [{ at: /text, to: texts }, { at: /blob, to: blobs }]
    derive:
      - field: /mac
        sign: { algorithm: hmac-sha256, signer: '"ci"', message: "[follow(.text), .blob] | jcs" }
        without-key: drop
"#;
    let sandbox = Sandbox::new([
        ("restow.yaml", "stores: { main: { path: data, assume-version: 1 } }"),
        ("schemas/1.yaml", schema),
        ("ci.hmac", "secret"),
        ("data/texts/tide.json", r#"{"level": 1}"#),
        ("data/blobs/ca97.json", r#"{"text": "a"}"#),
    ]);
    let keys = ["--signing-keys", "ci.hmac"];
    let seal = json!({ "$file": "seals/one.json", "text": "tide", "blob": "ca97" });
    assert_eq!(put(&sandbox, &[&["put", "seals"], &keys[..]].concat(), &seal).1["created"], 1);
    for (files, change) in [("data/texts/*", "level=2"), ("data/blobs/*", "text=b")] {
        let report = sandbox.ok(&[&["edit", files, "--set", change], &keys[..]].concat());
        assert_eq!(report["counts"]["cosignaturesRemade"], 1);
        sandbox.ok(&[&["verify"], &keys[..]].concat());
    }
    assert!(sandbox.read("data/seals/one.json").contains("3e23"));
}
