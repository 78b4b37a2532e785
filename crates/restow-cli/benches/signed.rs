//! Times a migration that gives every event of a signed store a new id, file name and signature.
//!
//! `cargo bench -p restow-cli --bench signed -- [EVENTS] [tree|chain]` works in `TMPDIR`. In a tree each event links to a
//! random earlier one. In a chain it links to the one before it, so that no two can be derived at once.
//!
//! The yardstick is the same rename in the same files with no schema, plus making and verifying one signature an event
//! on all cores. The result is compared, byte for byte, with events that this program derives itself.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark")]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use data_encoding::{BASE64, HEXLOWER};
use ed25519_dalek::{Signer, SigningKey};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

const SEED: [u8; 32] = [7; 32];
const CONFIG: &str = "stores: { main: { path: store, assume-version: 1 } }";
const SCHEMA: &str = r#"
collections:
  events:
    files: events/*.json
    key: /id
    references: [{ at: /payload/parent, to: events }]
    derive:
      - { field: /id, compute: '"sha256:" + (.payload | jcs | sha256)' }
      - field: /signature
        sign: { algorithm: ed25519, signer: .signer, message: "{actor, at, id} | jcs" }
    filename: .id[7:] + ".json"
"#;
const MIGRATION: &str = "{ from: 1, to: 2, operations: [{ rename: /events/*/payload/text, to: words }] }";

/// The events of one version.
struct Events {
    key: SigningKey,
    /// The key of the payload that the migration renames.
    field: &'static str,
    is_chain: bool,
    ids: Vec<String>,
}

impl Events {
    fn new(count: usize, field: &'static str, is_chain: bool) -> Self {
        let mut events = Self { key: SigningKey::from_bytes(&SEED), field, is_chain, ids: Vec::new() };
        for number in 0..count {
            events.ids.push(HEXLOWER.encode(&Sha256::digest(events.payload(number))));
        }
        events
    }

    fn payload(&self, number: usize) -> String {
        let parent = match number {
            0 => "null".to_owned(),
            _ if self.is_chain => format!(r#""sha256:{}""#, self.ids[number - 1]),
            _ => format!(r#""sha256:{}""#, self.ids[(number.wrapping_mul(0x9e37_79b9) >> 7) % number]),
        };
        let text = format!("Reading {number}: the gauge at the north pier was steady through the night watch.");
        format!(
            r#"{{"kind":"reading","number":{number},"parent":{parent},"tags":["tide","pier"],"{}":"{text}"}}"#,
            self.field
        )
    }

    fn message(&self, number: usize) -> String {
        format!(r#"{{"actor":"gauge:north","at":{},"id":"sha256:{}"}}"#, 1_700_000_000 + number, self.ids[number])
    }

    fn file(&self, number: usize) -> (String, String) {
        let message = self.message(number);
        let text = format!(
            r#"{},"payload":{},"signer":"{}","signature":"{}"}}"#,
            message.trim_end_matches('}'),
            self.payload(number),
            HEXLOWER.encode(self.key.verifying_key().as_bytes()),
            BASE64.encode(&self.key.sign(message.as_bytes()).to_bytes()),
        );
        (format!("events/{}.json", self.ids[number]), text)
    }

    fn files(&self) -> impl ParallelIterator<Item = (String, String)> {
        (0..self.ids.len()).into_par_iter().map(|number| self.file(number))
    }

    fn write(&self, store: &Path) {
        fs::create_dir_all(store.join("events")).unwrap();
        self.files().for_each(|(path, text)| fs::write(store.join(path), text).unwrap());
    }

    fn time_signing_and_verifying(&self) -> Duration {
        let (started, public) = (Instant::now(), self.key.verifying_key());
        (0..self.ids.len()).into_par_iter().map(|number| self.message(number)).for_each(|message| {
            public.verify_strict(message.as_bytes(), &self.key.sign(message.as_bytes())).unwrap();
        });
        started.elapsed()
    }
}

/// Runs restow, or the binary that `RESTOW` names. Gives the time, and on Linux the peak of resident memory in MiB.
fn restow(folder: &Path, arguments: &[&str]) -> (Duration, Option<u64>) {
    let program = std::env::var_os("RESTOW").unwrap_or_else(|| env!("CARGO_BIN_EXE_restow").into());
    let (started, mut peak) = (Instant::now(), None);
    let mut command = Command::new(program);
    let mut child = command.current_dir(folder).args(arguments).arg("--yes").stdout(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kib =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak = peak.max(kib);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success());
    (started.elapsed(), peak.map(|kib: u64| kib >> 10))
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let count = arguments.iter().find_map(|argument| argument.parse().ok()).unwrap_or(100_000);
    let is_chain = arguments.iter().any(|argument| argument == "chain");
    let (old, new) = (Events::new(count, "text", is_chain), Events::new(count, "words", is_chain));
    let show = |name: &str, (time, peak): (Duration, Option<u64>)| {
        let peak = peak.map(|mib| format!("{mib:6} MiB")).unwrap_or_default();
        println!("{name:22}{:8.2} s{peak}", time.as_secs_f64());
        time
    };
    println!("{count} events in a {}", if is_chain { "chain" } else { "tree" });

    // Both folders stay until the end, since removing files slows the creation of others for a while.
    let [plain, signed] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    old.write(plain.path());
    fs::create_dir(plain.path().join(".restow")).unwrap();
    let edit = show("plain edit", restow(plain.path(), &["edit", "events/*.json", "--rename", "payload/text=words"]));
    let bare = show("signing and verifying", (old.time_signing_and_verifying(), None));

    let (seed, store) = (HEXLOWER.encode(&SEED), signed.path().join("store"));
    for (path, text) in
        [("restow.yaml", CONFIG), ("schemas/1.yaml", SCHEMA), ("migrations/2.yaml", MIGRATION), ("key", &seed)]
    {
        let path = signed.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    old.write(&store);
    let migration = show("migration", restow(signed.path(), &["migrate", "--signing-keys", "key"]));
    new.files().for_each(|(path, text)| assert_eq!(fs::read_to_string(store.join(path)).unwrap(), text));
    assert_eq!(fs::read_dir(store.join("events")).unwrap().count(), count);
    println!("migration / (plain edit + signing and verifying) = {:.2}", migration.div_duration_f64(edit + bare));
}
