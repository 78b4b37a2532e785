//! A path prints as text that reads back as itself, and finds exactly the nodes that it matches, each once.
//!
//! An input is a path on one line, and a YAML document.

#![no_main]

use restow_document::{Format, Syntax, Text, Value};
use restow_engine::path::{Path, children, find, lookup};
use restow_fuzz::records;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, yaml) = input.split_once('\n').unwrap_or((input, "a: [{a: 1}, {b: {a: 2}}]"));
    let Ok(path) = Path::parse(text) else { return };
    assert_eq!(Path::parse(&path.to_string()).ok().as_ref(), Some(&path));
    // Aliases can make a short input a large tree, which only slows the search.
    for document in
        records(yaml.as_bytes(), &Syntax::new(Format::Yaml)).iter().filter(|_| yaml.matches('*').count() < 12)
    {
        let mut found = Vec::new();
        for (place, value) in find(document.root(), &path.0) {
            assert_eq!(lookup(document.root(), &place.keys), Some(value));
            assert_eq!(place.captures.len(), path.wildcards());
            assert!(path.overlaps(&Path::of(&place.keys)));
            found.push(place.keys);
        }
        let mut matched = nodes(document.root());
        matched.retain(|keys| path.matches(keys));
        found.sort();
        matched.sort();
        assert_eq!(found, matched, "{path} in {yaml:?}");
    }
});

fn nodes(value: &Value) -> Vec<Vec<Text>> {
    let below = children(value)
        .flat_map(|(key, child)| nodes(child).into_iter().map(move |rest| [vec![key.clone()], rest].concat()));
    std::iter::once(Vec::new()).chain(below).collect()
}
