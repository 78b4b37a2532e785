//! Times reading against what it replaces, and checks that both sides give the same answer.
//!
//! `cargo bench -p restow-cli --bench reading -- [verify | records] [COUNT]`. `verify` needs Tur 0.15.1 as `tur` on the
//! `PATH`. Each figure is the best of several runs that take turns.

#![allow(clippy::print_stdout, missing_docs)]

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use restow::{Migrations, Store};
use restow_document::{Document, Format, Syntax, from_value};
use serde::Deserialize;
use sha2::{Digest, Sha256};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const PERSONA: &str = "0b5e1c52-7a41-4c8e-9d0f-3f6a2b7c9e11";
const PROSE: &str = "The survey of the east bank found more herons than last spring, and the sluice gate needs oil. ";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let count = arguments.iter().find_map(|argument| argument.parse().ok());
    let wants = |name: &str| arguments.iter().all(|argument| argument == name || argument.parse::<usize>().is_ok());
    if wants("records") {
        for format in ["md", "yaml", "json"] {
            records(format, count.unwrap_or(20_000))?;
        }
    }
    if wants("verify") {
        // Tur also lists the facts that have aged, which takes it longer. Axioms never age.
        for kind in ["fact", "axiom"] {
            verify(kind, count.unwrap_or(5_000))?;
        }
    }
    Ok(())
}

/// The best time of each of two ways to one result.
fn race<T: PartialEq>(rounds: usize, ways: [&dyn Fn() -> Result<T>; 2]) -> Result<[Duration; 2]> {
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds {
        let mut results = Vec::new();
        for (way, best) in ways.iter().zip(&mut best) {
            let started = Instant::now();
            results.push(way()?);
            *best = started.elapsed().min(*best);
        }
        if results[0] != results[1] {
            return Err("the results differ".into());
        }
    }
    Ok(best)
}

fn write(path: PathBuf, text: &str) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, text)?)
}

#[derive(PartialEq, Deserialize)]
struct Note {
    title: String,
    date: String,
    keywords: Vec<String>,
    weight: usize,
    summary: String,
    #[serde(rename = "$body", default)]
    body: String,
}

fn records(extension: &str, count: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for n in 0..count {
        let yaml = format!(
            "title: Note {n}\ndate: 2021-04-17\nkeywords: [birds, river]\nweight: {n}\nsummary: {}\n",
            PROSE.trim()
        );
        let text = match extension {
            "md" => format!("---\n{yaml}---\n{}\n", PROSE.repeat(10)),
            "yaml" => yaml,
            _ => Document::parse(yaml, &Syntax::new(Format::Yaml))?.root().to_json(),
        };
        write(folder.path().join(format!("{:03}/{n:07}.{extension}", n / 500)), &text)?;
    }
    let shape = "{ required: [title], properties: { keywords: { type: array } } }";
    let schema = format!("collections: {{ notes: {{ files: '**/*.{extension}', shape: {shape} }} }}");
    let config = "stores: { main: { assume-version: 1 } }".to_owned();
    let migrations =
        Migrations::from_files([("restow.yaml", config.into_bytes()), ("schemas/1.yaml", schema.into_bytes())]);
    let through_store =
        || Ok(Store::open(folder.path(), &migrations)?.records::<Note>("notes").collect::<restow::Result<Vec<_>>>()?);
    let [ours, direct] = race(9, [&through_store, &|| read_directly(folder.path())])?;
    println!(
        "{count} typed records, .{extension}: {ours:.1?}, directly {direct:.1?}: {:.2} times",
        ours.div_duration_f64(direct)
    );
    Ok(())
}

/// Lists, reads and parses on all threads, with the same parsers and no check.
fn read_directly(root: &Path) -> Result<Vec<Note>> {
    let list = |folder: &Path| fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>();
    let mut files = list(root)?.par_iter().map(|folder| list(folder)).collect::<Result<Vec<_>>>()?.concat();
    files.par_sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    let syntax = Syntax::new(files.first().and_then(|file| Format::of_path(file.to_str()?)).ok_or("no files")?);
    let read = |file: &PathBuf| {
        let document = Document::parse(fs::read_to_string(file)?, &syntax)?;
        Ok(Note { body: document.body().unwrap_or_default().to_owned(), ..from_value(document.root())? })
    };
    files.par_iter().map(read).collect()
}

/// Memories as `tur learn` writes them. Every third links to the one before it.
fn write_bank(store: &Path, kind: &str, count: usize) -> Result<()> {
    let persona = store.join("personas").join(PERSONA);
    write(store.join("personas.yaml"), &format!("personas:\n- id: {PERSONA}\n  name: Heron\n  version: 0.1.0\n"))?;
    write(persona.join("persona.yaml"), "name: Heron\nversion: 0.1.0\naleph: Count the birds.\n")?;
    let (mut id, upper) = (String::new(), kind.to_uppercase());
    for n in 0..count {
        let (time, text) = (format!("2026-03-02T09:00:00.{:06}", n % 999_999 + 1), format!("{}({n})", PROSE.repeat(2)));
        let (mut links, mut printed) = (String::new(), String::new());
        if n % 3 == 2 {
            links = format!("links:\n- uri: tur://memory/{id}\n  relation: supports\n");
            printed = format!("{{'uri': 'tur://memory/{id}', 'relation': 'supports'}}");
        }
        let digest =
            Sha256::digest(format!("{time}|{kind}|universal|cli,manual|{text}|[{printed}]|s1||||active|1.0||"));
        id = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let memory = format!(
            "---\ntype: L1 Memory\ntitle: Memory {}\ndescription: '{kind}: {}'\ntags:\n- manual\n- cli\ntimestamp: '{time}'\n\
             scope: UNIVERSAL\nmemory_type: {upper}\nhash: {id}\n{links}source_session: s1\nstatus: active\nprovenance:\n  \
             observed_at: '{time}'\n  git_sha: null\n  source_agent: null\n  source_harness: null\n  context_ref: null\n\
             decay:\n  half_life_days: 14.0\n  last_verified_at: '{time}'\n  staleness_status: unanchored\n---\n\n{text}\n",
            &id[..8],
            &text[..100],
        );
        write(persona.join(format!("memories/active/20260302_090000_{kind}_{id}.md")), &memory)?;
    }
    Ok(())
}

fn verify(kind: &str, count: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_bank(&folder.path().join("global"), kind, count)?;
    let run = |program: &str, arguments: &[&str]| -> Result<String> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder.path()).stdin(Stdio::null()).env_remove("TUR_PROJECT_DIR");
        command.env("TUR_HOME", folder.path().join("global"));
        command.envs(["RUNTIME", "CACHE", "LOG"].map(|name| (format!("TUR_{name}_DIR"), folder.path().join(name))));
        let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
        let text = String::from_utf8(output.stdout)?;
        if output.status.success() { Ok(text) } else { Err(format!("{program} failed: {text:.500}").into()) }
    };
    let restow = |command| -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&run(env!("CARGO_BIN_EXE_restow"), &["--preset", "tur", "--json", command])?)?)
    };
    if restow("migrate")?["counts"]["changed"] != 0 {
        return Err("the bank was not current".into());
    }
    let ours = || Ok(restow("verify")?["counts"]["read"] == count);
    let theirs = || run("tur", &["verify", PERSONA]).map(|_| true);
    let [ours, theirs] = race(2, [&ours, &theirs])?;
    let ratio = theirs.div_duration_f64(ours);
    println!("verify {count} memories of type {kind}: {ours:.1?}, tur verify {theirs:.1?}: {ratio:.1} times as fast");
    Ok(())
}
