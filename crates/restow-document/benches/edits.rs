//! Times parse, edit, rewrite and the verifying second parse: for small records, and for large documents at two sizes.
//!
//! `cargo bench -p restow-document -- NAME` runs the cases whose names start so.

#![allow(clippy::print_stdout, missing_docs)]

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use restow_document::{Data, Document, Edit, Entry, Format, Map, Place, Syntax};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Change = fn(&mut Map, usize);

const FRONT_MATTER: &str = "---\ntitle: \"Notes on the spring survey\"\ndate: 2021-04-17\nauthor: Field team\n\
    tags: [birds, river, survey]\ndraft: false\nweight: 40 # order in the menu\naliases:\n  - /notes/spring\n  - /spring\n---\n";
const LINE: &str = r#"{"id":7290417738120556033,"time":"2021-04-17T06:15:00Z","level":"info","tags":["river","survey"],"message":"counted the birds on the east bank","user":{"name":"field","groups":[1,2]},"load":0.50}"#;

fn rename(map: &mut Map, old: &str, new: &str) {
    if let Some(mut entry) = map.entry(old).cloned() {
        entry.key = new.into();
        map.replace(old, entry);
    }
}

/// Renames, changes, removes, adds or moves, by turns, at each of `count` keys.
fn change_many(map: &mut Map, count: usize) {
    for number in 0..count {
        let key = format!("k{}", number * 10);
        match number % 5 {
            0 => rename(map, &key, &format!("renamed{number}")),
            1 => map.insert(key, "new".into()),
            2 => drop(map.remove(&key)),
            3 => map.place(Entry::new(format!("added{number}"), true.into()), Place::After(&key)),
            _ => map.remove(&key).into_iter().for_each(|entry| map.place(entry, Place::Last)),
        }
    }
}

fn seconds(text: &str, format: Format, change: Change, count: usize, rounds: u32) -> Result<f64, Box<dyn Error>> {
    let (syntax, start) = (&Syntax::new(format), Instant::now());
    for _ in 0..rounds {
        let document = Document::parse(text.to_owned(), syntax)?;
        let mut root = document.root().clone();
        if let Data::Map(map) = &mut root.data {
            change(map, count);
        }
        black_box(
            document.rewrite(&Edit { root: &root, body: None, syntax, through_aliases: false })?.ok_or("no change")?,
        );
    }
    Ok(start.elapsed().as_secs_f64() / f64::from(rounds))
}

fn main() -> Result<(), Box<dyn Error>> {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let note = FRONT_MATTER.to_owned() + &"The herons were back on the east bank by six.\n".repeat(40);
    for (name, format, text) in [("note", Format::Markdown, note.as_str()), ("line", Format::JsonLines, LINE)] {
        if name.starts_with(&wanted) {
            let time = seconds(text, format, |map, _| rename(map, "tags", "keywords"), 1, 50_000)?;
            println!("{name}: {} bytes in {:.2} µs", text.len(), time * 1e6);
        }
    }
    for (name, format, [open, member, close]) in [
        ("wide-yaml", Format::Yaml, ["", "k@:\n  text: TEXT # note\n  count: @\n", ""]),
        ("wide-yaml-flow", Format::Yaml, ["{", "k@: {text: TEXT, count: @}, ", "}"]),
        ("wide-json", Format::Json, ["{", r#""k@":{"text":"TEXT","count":@},"#, r#""last":0}"#]),
        ("wide-jsonc", Format::Jsonc, ["{\n", "  \"k@\": {\"text\": \"TEXT\", \"count\": @}, // note\n", "}"]),
        ("wide-toml", Format::Toml, ["", "[k@]\ntext = \"TEXT\" # note\ncount = @\n\n", ""]),
        ("wide-toml-dotted", Format::Toml, ["", "k@.text = \"TEXT\"\nk@.count = @\n", ""]),
    ] {
        if name.starts_with(&wanted) {
            let member = member.replace("TEXT", &"word".repeat(15));
            let time = |edits: usize| {
                let members: String = (0..edits * 10).map(|number| member.replace('@', &number.to_string())).collect();
                seconds(&[open, &members, close].concat(), format, change_many, edits, 1)
            };
            let (small, large) = (time(10_000)?, time(100_000)?);
            println!("{name}: 10 MB in {small:.2} s, 100 MB in {large:.2} s, {:.1} times as long", large / small);
        }
    }
    Ok(())
}
