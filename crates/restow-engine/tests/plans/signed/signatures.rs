//! What becomes of inline signatures and detached co-signatures.

use data_encoding::HEXLOWER;
use ed25519_dalek::{Signer, SigningKey};
use restow_engine::run::Task;
use restow_engine::signing::Keyring;
use serde_json::json;

use super::journal::*;

fn signature(seed: u8, event: &serde_json::Value) -> String {
    let message = format!(r#"{{"at":{},"id":{}}}"#, event["at"], event["id"]);
    HEXLOWER.encode(&SigningKey::from_bytes(&[seed; 32]).sign(message.as_bytes()).to_bytes())
}

#[test]
fn an_event_is_signed_again_by_its_own_signer() {
    let mut store = Store::old_journal();
    store.event(remark("ada"), Some(ADA));
    store.event(remark("ben"), Some(BEN));
    store.event(remark("nobody"), None);
    let counts = store.migrate(&[ADA, BEN]).unwrap();
    assert_eq!((counts.rekeyed, counts.signatures_remade, counts.signatures_lost), (3, 2, 0));
    for (text, seed) in [("ada", ADA), ("ben", BEN)] {
        assert_eq!(store.saying(text)["sig"], signature(seed, &store.saying(text)));
    }
    assert_eq!(store.saying("nobody").get("sig"), None);
}

#[test]
fn a_signature_is_never_faked() {
    let mut store = Store::old_journal();
    store.event(remark("ben"), Some(BEN));
    let counts = store.migrate(&[ADA]).unwrap();
    assert_eq!((counts.signatures_remade, counts.signatures_lost), (0, 1));
    assert_eq!((store.saying("ben").get("sig"), store.saying("ben").get("signer")), (None, None));
    let claimed = json!({ "fact": note("new"), "signer": signer(BEN) });
    assert_eq!(codes(store.put("events", &claimed, &holding(&[ADA]))), ["key-not-held"]);
}

#[test]
fn what_does_not_change_keeps_its_signatures_with_or_without_the_key() {
    for (held, is_mixed) in [(&[][..], true), (&[][..], false), (&[ADA, BEN][..], false)] {
        let mut store = Store::old_journal();
        let id = store.event(note("current"), Some(ADA));
        store.cosign(&id, BEN);
        // It is valid, and not what signing again would write.
        store.tamper("events", &id, |event| event["sig"] = json!(event["sig"].as_str().unwrap().to_uppercase()));
        store.state.is_mixed = is_mixed;
        let (before, counts) = (store.files.clone(), store.migrate(held).unwrap());
        assert_eq!(store.files, before);
        assert_eq!((counts.cosignatures_kept, counts.signatures_remade, counts.signatures_lost), (1, 0, 0));
    }
}

#[test]
fn a_cosignature_follows_its_target_or_is_dropped_with_those_that_rest_on_it() {
    let mut store = Store::old_journal();
    let id = store.event(remark("old"), None);
    store.cosign(&id, ADA);
    let foreign = store.cosign(&id, BEN);
    store.cosign(&foreign, ADA);
    let counts = store.migrate(&[ADA]).unwrap();
    assert_eq!((counts.cosignatures_remade, counts.cosignatures_dropped, counts.cosignatures_kept), (1, 2, 0));
    let (event, [left]) = (store.saying("old"), &store.all("cosignatures")[..]) else { panic!("one is left") };
    assert_eq!((&left["of"], &left["sig"]), (&event["id"], &json!(signature(ADA, &event))));
}

#[test]
fn a_cosignature_follows_a_current_event_that_is_rekeyed() {
    let mut store = Store::old_journal();
    let old = store.event(remark("old"), None);
    let current = store.event(with(note("current"), "parents", json!([old])), Some(ADA));
    let cosignature = store.cosign(&current, BEN);
    store.cosign(&cosignature, ADA);
    // At version 2 already, so that only the old event takes the step.
    store.state.version = 1;
    let counts = store.migrate(&[ADA, BEN]).unwrap();
    assert_eq!((counts.rekeyed, counts.signatures_remade, counts.cosignatures_remade), (4, 1, 2));
    assert!(store.all("cosignatures").iter().any(|one| one["of"] == store.saying("current")["id"]));
}

#[test]
fn a_cosignature_waits_until_its_target_has_merged() {
    let mut store = Store::old_journal();
    let root = store.event(remark("root"), None);
    let middle = store.event(with(remark("middle"), "parents", json!([root])), None);
    store.event(with(remark("twice"), "parents", json!([middle])), None);
    // A later record of the same fact, from a migrated clone. It is derived in the first wave, and its twin in the third.
    let mut clone = store.clone();
    clone.migrate(&[]).unwrap();
    let twin = clone.saying("twice")["id"].as_str().unwrap().to_owned();
    clone.tamper("events", &twin, |event| event["at"] = json!(99));
    let cosignature = clone.cosign(&twin, ADA);
    for (collection, name) in [("events", &twin), ("cosignatures", &cosignature)] {
        *store.file(collection, name) = clone.file(collection, name).clone();
    }
    let old = OLD.replace("to: events }", "to: events, dangling: keep }");
    let counts = store.migrate_by(chain(&old, Some((&old, OPERATIONS))), &holding(&[ADA])).unwrap();
    assert_eq!((counts.merged, counts.cosignatures_remade, &store.saying("twice")["at"]), (1, 1, &json!(3)));
    assert_eq!(store.all("cosignatures")[0]["sig"], signature(ADA, &store.saying("twice")));
}

const NOTES: &str = "collections:\n  notes:\n    files: notes/*.json\n";

fn notes() -> Store {
    let mut store = Store::new(chain(NOTES, None));
    *store.file("notes", "tide") = r#"{"text":"high"}"#.into();
    store
}

fn signed_notes(algorithm: &str, signer: &str) -> String {
    let sign = format!(r#"{{ algorithm: {algorithm}, encoding: hex, signer: '"{signer}"', message: .text }}"#);
    format!("{NOTES}    derive:\n      - {{ field: /sig, sign: {sign} }}\n")
}

#[test]
fn an_unsigned_store_is_signed_and_a_forgery_does_not_pass_for_unsigned() {
    let signed = chain(NOTES, Some((&signed_notes("ed25519", &signer(ADA)), "operations: []")));
    let mut store = notes();
    assert_eq!(codes(store.migrate_by(signed.clone(), &holding(&[BEN]))), ["key-not-held"]);
    assert_eq!(store.migrate_by(signed.clone(), &holding(&[ADA])).unwrap().signatures_remade, 1);
    store.tamper("notes", "tide", |note| note["text"] = json!("low"));
    assert_eq!(codes(store.migrate_by(signed, &holding(&[ADA]))), ["bad-signature"]);
}

#[test]
fn an_hmac_needs_its_secret_to_be_made_or_checked() {
    let (mut store, mut keyring) = (notes(), Keyring::default());
    keyring.add("ci.hmac", b"Jefe").unwrap();
    store.tamper("notes", "tide", |note| note["text"] = json!("what do ya want for nothing?"));
    store.migrate_by(chain(NOTES, Some((&signed_notes("hmac-sha256", "ci"), "operations: []"))), &keyring).unwrap();
    // RFC 4231, test case 2.
    assert_eq!(store.all("notes")[0]["sig"], "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    assert_eq!(codes(store.run(Task::Verify, &Keyring::default())), ["key-not-held"]);
    store.tamper("notes", "tide", |note| note["text"] = json!("other"));
    assert_eq!(codes(store.run(Task::Verify, &keyring)), ["bad-signature"]);
}

#[test]
fn a_signature_that_a_later_field_spoils_is_not_written() {
    let spoiled = signed_notes("ed25519", &signer(ADA)) + "      - { field: /text, compute: .text | upcase }\n";
    let result = notes().migrate_by(chain(NOTES, Some((&spoiled, "operations: []"))), &holding(&[ADA]));
    assert_eq!(codes(result), ["bad-signature"]);
}
