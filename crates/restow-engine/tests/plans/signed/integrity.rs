//! A migration launders no damage, loses no provenance, and tells old records from current ones.

use restow_engine::run::Task;
use serde_json::json;

use super::journal::*;

/// A store with a signed event that binds a blob and is co-signed, and the names of the three files.
fn bound() -> (Store, [String; 3]) {
    let mut store = Store::old_journal();
    let blob = store.record("blobs", json!({ "text": "levels" }), None).1;
    let event = store.event(with(remark("bound"), "blob", json!(format!("blob:{blob}"))), Some(ADA));
    let cosignature = store.cosign(&event, BEN);
    (store, [blob, event, cosignature])
}

#[test]
fn a_tampered_record_is_refused() {
    let (mut store, [_, event, _]) = bound();
    store.tamper("events", &event, |event| event["fact"]["text"] = json!("forged"));
    assert_eq!(codes(store.migrate(&[ADA, BEN])), ["derived-mismatch"]);
}

#[test]
fn a_forged_signature_is_not_made_good() {
    for held in [&[ADA, BEN][..], &[]] {
        let (mut store, _) = bound();
        let event = store.event(remark("dated"), Some(ADA));
        store.tamper("events", &event, |event| event["at"] = json!(0));
        assert_eq!(codes(store.migrate(held)), ["bad-signature"]);

        let (mut store, [.., cosignature]) = bound();
        store.tamper("cosignatures", &cosignature, |one| one["signer"] = json!(signer(ADA)));
        assert_eq!(codes(store.migrate(held)), ["bad-signature"]);
    }
}

#[test]
fn a_swapped_record_is_refused() {
    let (mut store, [blob, ..]) = bound();
    *store.file("blobs", &blob) = r#"{"text":"other levels"}"#.into();
    assert_eq!(codes(store.migrate(&[ADA, BEN])), ["wrong-filename"]);
}

#[test]
fn content_may_be_missing_only_on_purpose() {
    let (mut store, [blob, ..]) = bound();
    let (mut erased, binding) = (store.clone(), format!("blob:{blob}"));
    erased.event(json!({ "erases": binding }), None);
    [&mut store, &mut erased].into_iter().for_each(|one| one.files.retain(|(_, path), _| !path.starts_with("blobs")));
    assert_eq!(codes(store.migrate(&[ADA, BEN])), ["dangling-reference"]);
    assert_eq!(erased.migrate(&[ADA, BEN]).unwrap().content_removed, 1);
    assert_eq!(erased.saying("bound")["fact"]["blob"], binding);
}

#[test]
fn provenance_comes_through_or_the_run_fails() {
    let mut store = Store::old_journal();
    store.record("events", json!({ "fact": remark("imported"), "ingest": { "via": "sync" } }), None);
    let refusal =
        |more: &str| codes(store.clone().migrate_by(journal_chain(&format!("{OPERATIONS}{more}")), &holding(&[])));
    assert_eq!(refusal("  - { transform: /events/*, with: '{id, at, fact}' }"), ["keys-lost"]);
    assert_eq!(refusal("  - remove: /events/*/ingest/via\npreserve: [/events/*/ingest]"), ["not-preserved"]);
    store.migrate(&[]).unwrap();
    assert_eq!(store.saying("imported")["ingest"], json!({ "via": "sync" }));
}

#[test]
fn facts_that_differ_are_not_collapsed() {
    let mut store = Store::old_journal();
    store.event(with(remark("one"), "detail", json!("of a task")), None);
    store.event(with(with(remark("one"), "kind", json!("comment")), "detail", json!("of a review")), None);
    assert_eq!(codes(store.migrate(&[])), ["merge-conflict"]);
}

#[test]
fn a_retired_token_makes_a_record_old_whatever_the_marker_says() {
    let stale_value = with(note("stale"), "kind", json!("remark"));
    let stale_key = json!({ "kind": "note", "topic": "tide", "text": "stale" });
    for (fact, is_mixed) in [(&stale_value, true), (&stale_value, false), (&stale_key, true), (&stale_key, false)] {
        let mut store = Store::old_journal();
        store.event(fact.clone(), Some(ADA));
        (store.chain, store.state.version, store.state.is_mixed) = (journal_chain(OPERATIONS), 1, is_mixed);
        assert_eq!(codes(store.run(Task::Verify, &holding(&[]))), ["migration-required"]);
        assert_eq!(
            codes(store.put("events", &json!({ "fact": note("stale") }), &holding(&[]))),
            ["migration-required"]
        );
        assert_eq!(store.migrate(&[ADA]).unwrap().rekeyed, 1);
        assert_eq!(store.saying("stale")["fact"], note("stale"));
    }
}

#[test]
fn a_token_that_the_migration_misses_is_refused_at_any_depth() {
    let mut store = Store::old_journal();
    store.event(with(remark("deep"), "steps", json!([{ "about": { "kind": "remark" } }])), None);
    assert_eq!(codes(store.migrate(&[])), ["retired-token"]);
}

#[test]
fn free_text_may_mention_a_retired_token() {
    let mut store = Store::old_journal();
    let id = store.event(with(note("remark"), "quote", json!({ "topic": ["comment"] })), Some(ADA));
    store.cosign(&id, BEN);
    let before = store.files.clone();
    store.migrate(&[]).unwrap();
    assert_eq!(store.files, before);
}

#[test]
fn put_does_not_take_a_damaged_record_for_the_fact() {
    let mut store = Store::old_journal();
    let id = store.event(remark("held"), Some(ADA));
    let again = json!({ "fact": remark("held"), "at": 0 });
    let before = store.files.clone();
    assert_eq!((store.put("events", &again, &holding(&[])).unwrap().created, &store.files), (0, &before));
    let other = json!({ "fact": with(remark("held"), "detail", json!(1)) });
    assert_eq!(codes(store.put("events", &other, &holding(&[]))), ["merge-conflict"]);
    store.tamper("events", &id, |event| event["at"] = json!(7));
    assert_eq!(codes(store.put("events", &again, &holding(&[]))), ["bad-signature"]);
}
