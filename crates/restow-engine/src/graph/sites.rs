//! The declared references that stand in a record, and rewriting them.

use std::collections::BTreeMap;
use std::ops::Range;

use restow_document::{Data, Text, Value};

use crate::Diagnostic;
use crate::bindings::{Bindings, Isolated};
use crate::path::{Path, children, scalar_text};
use crate::plan::Position;
use crate::record::{Record, name_like};
use crate::schema::Reference;
use crate::tree::{self, Edited};

/// One name in a value or key.
pub(crate) struct Site<'a> {
    pub(crate) reference: &'a Reference,
    pub(crate) keys: Vec<Text>,
    text: Text,
    range: Range<usize>,
}

impl Site<'_> {
    pub(crate) fn name(&self) -> &str {
        &self.text[self.range.clone()]
    }
}

/// The text of a value that can be a name.
pub(super) fn name_in(value: &Value) -> Option<Text> {
    scalar_text(value).filter(|_| !matches!(value.data, Data::Bool(_)))
}

/// The sites of one declaration.
pub(super) fn of<'a>(record: &Record<'_>, reference: &'a Reference) -> Edited<Vec<Site<'a>>> {
    let mut sites = Vec::new();
    let mut add = |keys: Vec<Text>, text: Option<Text>| {
        let Some(text) = text else { return };
        let names = reference.form.names_in(&text).into_iter();
        sites.extend(names.map(|range| Site { reference, keys: keys.clone(), text: text.clone(), range }));
    };
    for (found, value) in record.find(&reference.at.0) {
        if !Bindings::new(record, &Isolated).of_match(&found).test(reference.condition.as_ref())? {
            continue;
        }
        if reference.by_key {
            let key = found.keys.last().cloned();
            add(found.keys, key);
        } else if value.as_list().is_some() {
            children(&value).for_each(|(index, item)| add([&found.keys[..], &[index]].concat(), name_in(item)));
        } else {
            add(found.keys, name_in(&value));
        }
    }
    Ok(sites)
}

/// The sites that any of a record's schemas declares. A condition that fails is left for the audit to report.
pub(crate) fn all<'a>(record: &Record<'a>) -> Vec<Site<'a>> {
    let references = record.definitions().flat_map(|collection| &collection.references);
    references.flat_map(|reference| of(record, reference).unwrap_or_default()).collect()
}

/// Gives some sites new names, all at once, so that two may swap. Returns whether anything changed.
pub(super) fn rewrite<'a>(
    record: &mut Record<'a>,
    mut new_name: impl FnMut(&Record<'a>, &Site<'a>) -> Edited<Option<Text>>,
) -> Edited<bool> {
    // Values come before keys and deep keys before shallow ones, so that every path holds until its turn.
    let mut texts = BTreeMap::new();
    for site in all(record) {
        if let Some(name) = new_name(record, &site).map_err(|problem| record.locate(&site.keys, problem))? {
            let order = (site.reference.by_key, std::cmp::Reverse(site.keys.len()), site.keys);
            let (_, names) = texts.entry(order).or_insert_with(|| (site.text, BTreeMap::new()));
            names.insert(site.range.start, (site.range.end, name));
        }
    }
    let texts = texts.into_iter().map(|((by_key, _, keys), (old, names))| (by_key, keys, spliced(&old, names)));
    let texts: Vec<(bool, Vec<Text>, Text)> = texts.collect();
    for level in texts.chunk_by(|left, right| (left.0, left.1.len()) == (right.0, right.1.len())) {
        let mut parked = Vec::new();
        for (number, (by_key, keys, text)) in level.iter().enumerate() {
            let written = match keys.split_last().filter(|_| *by_key) {
                Some((_, parent)) => {
                    let beside = |key: Text| [parent, &[key]].concat();
                    let spare = beside(ecow::eco_format!("\0{number}"));
                    let written = tree::rename_in_place(&mut record.data, keys, &spare).map(drop);
                    parked.push((spare, beside(text.clone())));
                    written
                }
                None => record.set(keys, name_like(&record.get(keys).unwrap_or_default(), text), &Position::Natural),
            };
            written.map_err(|problem| record.locate(keys, problem))?;
        }
        for (spare, keys) in parked {
            if !tree::rename_in_place(&mut record.data, &spare, &keys)? {
                let message =
                    format!("a reference follows its target to `{}`, which is there already", Path::of(&keys));
                return Err(record.blame(
                    &keys,
                    Diagnostic::new("already-exists", message).with_hint("remove one of the two first"),
                ));
            }
        }
    }
    Ok(!texts.is_empty())
}

fn spliced(old: &str, names: BTreeMap<usize, (usize, Text)>) -> Text {
    let (mut new, mut done) = (Text::new(), 0);
    for (start, (end, name)) in names {
        if start >= done {
            new.push_str(&old[done..start]);
            new.push_str(&name);
            done = end;
        }
    }
    new.push_str(&old[done..]);
    new
}
