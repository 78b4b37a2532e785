//! Every span is text of the document, within its parent's and after its sibling's, and spells what was read there.
//!
//! An input is a byte for the syntax, and a file.

#![no_main]

use std::ops::Range;

use restow_document::{Document, Format, FrontMatter, Syntax, Value};
use restow_fuzz::mutate::members;
use restow_fuzz::{records, syntax};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    for document in records(bytes, &syntax(choice)) {
        let format = document.front_matter().map_or(document.syntax().format, <Format as From<FrontMatter>>::from);
        check(&document, format, document.root());
    }
});

fn check(document: &Document, format: Format, value: &Value) -> Range<usize> {
    let text = document.text();
    let span = document.span(value.origin().unwrap_or(document.root().origin().unwrap())).unwrap();
    let spelling = &text[span.clone()];
    let reread = |text: String| Document::parse(text, &Syntax { format, ..document.syntax().clone() }).ok();
    let is_whole = match format {
        Format::Toml if value.as_map().is_none() && value.as_list().is_none() => {
            reread(format!("k = {spelling}")).is_some_and(|read| read.root().get("k") == Some(value))
        }
        Format::Json | Format::Jsonc | Format::JsonLines => {
            reread(spelling.into()).is_some_and(|read| read.root() == value)
        }
        Format::Yaml if spelling.starts_with(['"', '\'']) && value.as_str().is_some() => {
            reread(spelling.into()).is_some_and(|read| read.root() == value)
        }
        _ => true,
    };
    assert!(is_whole, "{spelling:?} in {text:?}");
    // The text of a TOML table is scattered, and what comes through an alias or `<<` lies elsewhere.
    let is_nested = format != Format::Toml && !text.contains('*') && !text.contains("<<");
    let mut at = span.start;
    let mut follows = |next: Range<usize>| {
        assert!(
            text.get(next.clone()).is_some() && (!is_nested || at <= next.start && next.end <= span.end),
            "{next:?} in {text:?}"
        );
        at = next.end;
    };
    let mut keys = value.as_map().into_iter().flat_map(|map| map.iter()).map(|entry| entry.origin());
    for member in members(value).into_iter().filter(|_| !spelling.starts_with('*')) {
        keys.next().flatten().and_then(|key| document.span(key)).map(&mut follows);
        member.origin().map(|_| check(document, format, member)).map(&mut follows);
    }
    span
}
