//! The nodes at a canonical path, as one value.

use restow_document::{Map, Text, Value};
use restow_engine::path::{Path, Segment};
use restow_engine::{Diagnostic, Record};

use super::Store;
use super::reading::Reading;
use crate::error::Result;

/// A node with its canonical path and its file.
type Node = (Vec<Text>, Text, Value);

pub(super) fn at(store: &Store, path: &str) -> Result<Value> {
    let pattern = Path::parse(path)?;
    let (mut found, mut last) = (Map::default(), None);
    let is_collection = pattern.0.len() == 1 && pattern.wildcards() == 0;
    for (keys, file, value) in matching(store, &pattern)? {
        let name = if is_collection { keys[1].to_string() } else { Path::of(&keys).to_string() };
        // Keys are unique only within a store or a scope.
        let name = if found.get(&name).is_some() { format!("{name} ({file})") } else { name };
        found.insert(name, last.insert(value).clone());
    }
    match last {
        _ if pattern.wildcards() > 0 || pattern.0.len() < 2 || found.len() > 1 => Ok(found.into()),
        Some(value) => Ok(value),
        None => Err(Diagnostic::new("not-found", format!("there is nothing at `{path}`"))
            .with_hint("a path is /COLLECTION/KEY/FIELD, with ~1 for each / in a key")
            .into()),
    }
}

fn matching(store: &Store, pattern: &Path) -> Result<Vec<Node>> {
    // The steps that choose records. From a `**` on, all are matched inside them.
    let (outer, inner) =
        pattern.0.split_at(pattern.0.iter().take(2).take_while(|step| **step != Segment::Deep).count());
    let named = |at: usize| outer.get(at).and_then(Segment::key).map(Text::as_str);
    let nodes_of = |record: &Record<'_>| {
        let start = record.canonical_name();
        let node = |keys: &[Text], value| ([&start[..], keys].concat(), record.place().file.clone(), value);
        Ok(record.find(inner).map(|(found, value)| node(&found.keys, value)).collect::<Vec<Node>>())
    };
    let reading = Reading::start(store, named(0))?;
    if let Some(key) = named(1) {
        return Ok(reading.find(key, &nodes_of)?.concat());
    }
    let mut nodes = Vec::new();
    for batch in reading.batches()? {
        reading.read(&batch, &nodes_of)?.into_iter().try_for_each(|own| own.map(|own| nodes.extend(own)))?;
    }
    Ok(nodes)
}
