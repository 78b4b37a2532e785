//! A signed journal in two versions, and a store to run it on.

use data_encoding::HEXLOWER;
use ed25519_dalek::SigningKey;
use restow_engine::definition::Definition;
use restow_engine::expr::Functions;
use restow_engine::run::{Counts, KeptIds, Run, StoreState, Task, Texts, in_memory};
use restow_engine::signing::Keyring;
use restow_engine::{Chain, Checked};
use serde_json::{Value, json};

use crate::support::Inline;

pub(super) const OLD: &str = r#"
collections:
  blobs:
    files: blobs/*.json
    filename: (.text | sha256) + ".json"
  cosignatures:
    files: cosignatures/*.json
    key: /id
    references: [{ at: /of, to: [events, cosignatures] }]
    derive:
      - field: /sig
        sign: { algorithm: ed25519, encoding: hex, signer: .signer, message: "follow(.of) | {id, at} | jcs" }
        without-key: drop
      - { field: /id, compute: "{of, sig} | jcs | sha256" }
    filename: .id + ".json"
    merge: { same: .sig, first: .at }
  events:
    files: events/*.json
    key: /id
    references:
      - { at: /fact/parents, to: events }
      - { at: /fact/blob, to: blobs, template: "blob:{}", dangling: { removed-by: /events/*/fact/erases } }
    derive:
      - { field: /fact/parents, where: $value, compute: $value | unique }
      - { field: /id, compute: .fact | del(.detail) | jcs | sha256 }
      - field: /sig
        where: has("signer")
        sign: { algorithm: ed25519, encoding: hex, signer: .signer, message: "{id, at} | jcs" }
        without-key: { remove: [/signer, /sig] }
    filename: .id + ".json"
    merge: { same: .fact, first: .at }
"#;

const RETIRED: &str = "    retired: { keys: [topic], values: [remark, comment] }
    free-text: [/fact/text, /fact/quote]
";

pub(super) const OPERATIONS: &str = "
operations:
  - { rename: /events/*/fact/topic, to: subject }
  - { transform: /events/*/fact/kind, map: { remark: note, comment: note } }
";

pub(super) const ADA: u8 = 1;
pub(super) const BEN: u8 = 2;

pub(super) fn signer(seed: u8) -> String {
    HEXLOWER.encode(SigningKey::from_bytes(&[seed; 32]).verifying_key().as_bytes())
}

pub(super) fn holding(seeds: &[u8]) -> Keyring {
    let mut keyring = Keyring::default();
    seeds.iter().for_each(|seed| assert_eq!(keyring.add("key", &[*seed; 32]), Ok(true)));
    keyring
}

/// Version 1 alone, or with a version 2 and the operations that lead to it.
pub(super) fn chain(old: &str, new: Option<(&str, &str)>) -> Chain {
    let parse = |text: &str| Definition::parse("definition.yaml", text).unwrap();
    let schemas: Vec<_> = [(1.into(), parse(old))].into_iter().chain(new.map(|new| (2.into(), parse(new.0)))).collect();
    let migration = new.map(|(_, operations)| parse(&format!("from: 1\nto: 2\n{operations}")));
    Chain::compile(&schemas, migration.as_slice(), &Functions::default(), &Inline).unwrap()
}

pub(super) fn journal_chain(operations: &str) -> Chain {
    chain(OLD, Some((&format!("{OLD}{RETIRED}"), operations)))
}

#[track_caller]
pub(super) fn codes<T>(result: Checked<T>) -> Vec<&'static str> {
    result.err().unwrap_or_default().iter().map(|problem| problem.code).collect()
}

#[derive(Clone)]
pub(super) struct Store {
    pub(super) chain: Chain,
    pub(super) state: StoreState,
    pub(super) files: Texts,
    /// Each record is written later than the one before it.
    clock: usize,
}

impl Store {
    /// An empty store at a chain's latest version.
    pub(super) fn new(chain: Chain) -> Self {
        let state = StoreState { name: "main".into(), version: chain.latest(), is_mixed: true, ..Default::default() };
        Self { chain, state, files: Texts::new(), clock: 0 }
    }

    pub(super) fn old_journal() -> Self {
        Self::new(chain(OLD, None))
    }

    pub(super) fn run(&mut self, task: Task<'_>, keyring: &Keyring) -> Checked<Counts> {
        let stores = std::slice::from_ref(&self.state);
        let (outcome, files) = in_memory(&Run::new(&self.chain, stores, task, keyring)?, &self.files)?;
        self.files = files;
        Ok(outcome.counts)
    }

    pub(super) fn put(&mut self, collection: &str, record: &Value, keyring: &Keyring) -> Checked<Counts> {
        self.run(Task::Put { collection, record: &restow_document::to_value(record).unwrap() }, keyring)
    }

    /// Writes a record with both keys held, and gives the counts and the name of its file.
    pub(super) fn record(&mut self, collection: &str, mut record: Value, by: Option<u8>) -> (Counts, String) {
        self.clock += 1;
        record["at"] = json!(self.clock);
        by.into_iter().for_each(|seed| record["signer"] = json!(signer(seed)));
        let counts = self.put(collection, &record, &holding(&[ADA, BEN])).unwrap();
        let fact = |record: &Value| match collection {
            "events" => {
                let mut fact = record["fact"].clone();
                if let Some(parents) = fact.get_mut("parents").and_then(Value::as_array_mut) {
                    parents.sort_by_key(Value::to_string);
                    parents.dedup();
                }
                fact
            }
            _ => json!([record["of"], record["signer"], record["text"]]),
        };
        let (path, _) = (self.values().into_iter())
            .find(|(path, held)| path.starts_with(collection) && fact(held) == fact(&record))
            .unwrap();
        (counts, path[collection.len() + 1..].trim_end_matches(".json").to_owned())
    }

    pub(super) fn event(&mut self, fact: Value, by: Option<u8>) -> String {
        self.record("events", json!({ "fact": fact }), by).1
    }

    pub(super) fn cosign(&mut self, id: &str, by: u8) -> String {
        self.record("cosignatures", json!({ "of": id }), Some(by)).1
    }

    pub(super) fn migrate_by(&mut self, chain: Chain, keyring: &Keyring) -> Checked<Counts> {
        self.chain = chain;
        let counts = self.run(Task::Migrate { target: 1, kept_ids: &KeptIds::default() }, keyring)?;
        self.state.version = 1;
        self.run(Task::Verify, keyring).unwrap();
        Ok(counts)
    }

    pub(super) fn migrate(&mut self, held: &[u8]) -> Checked<Counts> {
        self.migrate_by(journal_chain(OPERATIONS), &holding(held))
    }

    pub(super) fn values(&self) -> Vec<(String, Value)> {
        self.files.iter().map(|((_, path), text)| (path.clone(), serde_json::from_str(text).unwrap())).collect()
    }

    pub(super) fn all(&self, collection: &str) -> Vec<Value> {
        self.values().into_iter().filter(|(path, _)| path.starts_with(collection)).map(|(_, value)| value).collect()
    }

    /// The event with some text.
    pub(super) fn saying(&self, text: &str) -> Value {
        self.all("events").into_iter().find(|event| event["fact"]["text"] == text).unwrap()
    }

    pub(super) fn file(&mut self, collection: &str, name: &str) -> &mut String {
        self.files.entry((0, format!("{collection}/{name}.json"))).or_default()
    }

    /// Changes a record behind the engine's back.
    pub(super) fn tamper(&mut self, collection: &str, name: &str, change: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_str(self.file(collection, name)).unwrap();
        change(&mut value);
        *self.file(collection, name) = value.to_string();
    }
}

/// A fact that the migration changes.
pub(super) fn remark(text: &str) -> Value {
    json!({ "kind": "remark", "topic": "tide", "text": text })
}

/// The same fact as version 2 has it.
pub(super) fn note(text: &str) -> Value {
    json!({ "kind": "note", "subject": "tide", "text": text })
}

pub(super) fn with(mut fact: Value, key: &str, value: Value) -> Value {
    fact[key] = value;
    fact
}
