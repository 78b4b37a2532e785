//! The `pointbreak` preset.

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::sandbox::{Sandbox, tree};
use crate::signed::put;

const PRESET: [&str; 4] = ["--preset", "pointbreak", "--store", "main=store"];
const REVISION: &str = "rev:sha256:5a14565432cd58ae57ecb3b1f7aa61ce8e37f423aaaa3d67243d63cae2c2b3ab";

fn with_preset<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&PRESET, arguments].concat()
}

fn text_hash(text: &str) -> String {
    format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(text)))
}

fn value_hash(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    text_hash(&value.to_string())
}

/// Writes an unsigned event as the old program did.
fn write_old(sandbox: &Sandbox, kind: &str, rest: &str, subject: Value, payload: Value) {
    let key = format!("{kind}:{rest}");
    let event = json!({
        "schema": "shore.event", "version": 1, "eventId": format!("evt:{}", text_hash(&key)),
        "eventType": kind, "idempotencyKey": key,
        "target": { "journalId": "journal:default", "subject": subject, "trackId": "agent:bot" },
        "writer": { "actorId": "actor:agent:bot" }, "occurredAt": "unix-ms:1",
        "payloadHash": value_hash(&payload), "payload": payload,
    });
    sandbox.write(&format!("store/events/{}.json", &text_hash(&key)[7..]), event.to_string());
}

/// Writes an old observation, and gives its payload without its id.
fn observe(sandbox: &Sandbox, kind: &str, title: &str, note: Option<&str>) -> Value {
    let (target, hash) = (json!({ "kind": kind, "revisionId": REVISION }), note.map(text_hash));
    let id = format!(
        "obs:{}",
        value_hash(&json!({
            "bodyContentHash": hash, "confidence": null, "revisionId": REVISION, "supersedesObservationIds": [], "tags": [],
            "target": target, "title": title, "trackId": "agent:bot", "writerActorId": "actor:agent:bot",
        }))
    );
    let mut payload = json!({ "target": target, "title": title });
    if let Some(hash) = hash {
        payload["bodyArtifactPath"] = json!(format!("artifacts/notes/{}.json", &hash[7..]));
        payload["bodyContentHash"] = json!(hash);
    }
    let mut stored = payload.clone();
    stored["observationId"] = json!(id);
    let rest = format!("{REVISION}:agent:bot:{id}");
    write_old(sandbox, "review_observation_recorded", &rest, json!({ "review": target }), stored);
    payload
}

fn empty() -> Sandbox {
    Sandbox::new::<&str, &str>([])
}

#[test]
fn an_observation_gets_the_ids_that_pointbreak_gives_it() {
    let sandbox = empty();
    let payload = observe(&sandbox, "revision", "Units are not stated", None);
    let message = sandbox.json(&with_preset(&["get", "/events"]), 3)["errors"][0]["message"].to_string();
    assert!(message.contains("restow --preset pointbreak --store main=store migrate"), "{message}");
    sandbox.ok(&with_preset(&["migrate"]));
    let (path, text) = tree(&sandbox.path("store/events")).pop_first().unwrap();
    assert!(path.starts_with("03108b539382") && text.contains("obs:sha256:71e2763058de"), "{path}: {text}");
    let again = json!({
        "schema": "shore.event", "version": 1, "eventType": "t:03", "occurredAt": "2026-07-01T00:00:00Z",
        "target": { "journalId": "journal:default", "trackId": "agent:bot" },
        "writer": { "actorId": "actor:agent:bot" }, "payload": payload,
    });
    assert_eq!(put(&sandbox, &with_preset(&["put", "events"]), &again).1["created"], 0);
}

#[test]
fn a_note_may_be_missing_only_if_it_was_removed() {
    let sandbox = empty();
    observe(&sandbox, "revision", "review_observation_recorded", Some("long"));
    assert_eq!(sandbox.refused(&with_preset(&["migrate"]))[0]["code"], "dangling-reference");
    let hash = text_hash("long");
    write_old(&sandbox, "artifact_removed", &hash, json!("journal"), json!({ "contentHash": hash }));
    assert_eq!(sandbox.ok(&with_preset(&["migrate"]))["counts"]["contentRemoved"], 1);
}

#[test]
fn what_the_break_has_no_recipe_for_is_refused() {
    let stores: [fn(&Sandbox); 4] = [
        |sandbox| write_old(sandbox, "review_initialized", "journal:default", json!("journal"), json!({})),
        |sandbox| write_old(sandbox, "t:14", "task", json!({ "task": {} }), json!({})),
        |sandbox| write_old(sandbox, "input_request_opened", "task", json!({ "task": {} }), json!({})),
        |sandbox| drop(observe(sandbox, "event", "Of an event", None)),
    ];
    for write in stores {
        let sandbox = empty();
        write(&sandbox);
        let errors = sandbox.refused(&with_preset(&["migrate"]));
        assert!(errors.iter().any(|error| error["message"].to_string().contains("across the break")), "{errors:?}");
    }
}

#[test]
fn a_real_store_migrates_to_the_expected_bytes_and_again_after_a_sync_with_an_old_clone() {
    let Some(data) = std::env::var_os("RESTOW_TEST_DATA") else { return };
    let data = std::path::Path::new(&data).join("pointbreak");
    let (sandbox, keys) = (empty(), data.join("legacy/keys"));
    for _ in 0..2 {
        tree(&data.join("legacy/store")).iter().for_each(|(path, text)| sandbox.write(&format!("store/{path}"), text));
        sandbox.ok(&with_preset(&["migrate", "--allow-unsigned", "--signing-keys", keys.to_str().unwrap()]));
        let mut migrated = tree(&sandbox.path("store"));
        migrated.retain(|path, _| path.contains('/'));
        assert_eq!(migrated, tree(&data.join("expected/store")));
    }
}
