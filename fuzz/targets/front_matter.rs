//! Any text splits into front matter and a body, and a change to either leaves the other alone.
//!
//! An input is a note, and after a NUL byte another body.

#![no_main]

use restow_document::{Data, Edit, Fences, Format, FrontMatter, Syntax};
use restow_fuzz::{is_excusable, records};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, other) = input.split_once('\0').unwrap_or((input, "Text"));
    let fences = Fences { format: FrontMatter::Toml, open: "<!--".into(), close: "-->".into() };
    let syntax = &Syntax { fences: text.contains("<!--").then_some(fences), ..Syntax::new(Format::Markdown) };
    for note in records(text.as_bytes(), syntax) {
        let (front, body) = text.split_at(note.body_offset());
        assert_eq!(note.body(), Some(body));
        assert!(note.front_matter().is_some() || front.trim_start_matches('\u{feff}').is_empty());

        let mut root = note.root().clone();
        let rewrite = |root: &_, body| match note.rewrite(&Edit { root, body, syntax, through_aliases: true }) {
            Ok(rewritten) => Some(rewritten.map_or_else(|| note.clone(), |rewritten| rewritten.document)),
            Err(error) => {
                assert!(is_excusable(&error, &note), "{error}: {text:?} with {body:?}");
                None
            }
        };
        if let Some(edited) = rewrite(&root, Some(other)) {
            assert_eq!(edited.body(), Some(other));
            assert!(syntax.fences.is_some() || edited.text().starts_with(front), "{text:?} to {:?}", edited.text());
        }
        let Data::Map(map) = &mut root.data else { continue };
        map.insert("added", other.into());
        if let Some(edited) = rewrite(&root, None) {
            assert_eq!(
                (edited.root().get("added").and_then(|added| added.as_str()), edited.body()),
                (Some(other), Some(body))
            );
        }
    }
});
