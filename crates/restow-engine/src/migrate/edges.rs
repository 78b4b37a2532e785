//! Adding and removing one declared reference.

use restow_document::{Data, Entry, Map, Text, Value};

use crate::Diagnostic;
use crate::path::{Path, Segment, scalar_text};
use crate::plan::Position;
use crate::record::{Record, name_like};
use crate::schema::Reference;
use crate::tree::{self, Edited};

/// How an attribute holds its references.
enum Holding {
    One,
    Items,
    Keys,
}

/// The reference that an attribute is declared to hold, spelled for the node at the canonical path `to`.
fn declared(record: &Record<'_>, attribute: &[Text], to: &[Text]) -> Edited<(Text, Holding)> {
    let is_list = record.get(attribute).is_some_and(|held| held.as_list().is_some());
    let item = [attribute, &["0".into()]].concat();
    let holding = |reference: &Reference| match reference.by_key {
        false if reference.at.matches(attribute) => Some(if is_list { Holding::Items } else { Holding::One }),
        false => reference.at.matches(&item).then_some(Holding::Items),
        true => reference.at.matches(&item).then_some(Holding::Keys),
    };
    let mut candidates = record
        .definitions()
        .flat_map(|collection| &collection.references)
        .filter_map(|own| Some((own, holding(own)?)))
        .peekable();
    if candidates.peek().is_none() {
        return Err(Diagnostic::new(
            "not-a-reference",
            format!("`{}` is not declared as a reference", Path::of(attribute)),
        )
        .with_hint("declare it under `references` in the schema, or write it with `set`"));
    }
    let can_name = |reference: &Reference| {
        reference.targets.iter().any(|target| {
            let names = target.path(&record.collection);
            let is_own = target.collection().is_some() || to.get(1) == record.key().as_ref();
            is_own
                && if to.len() == 2 {
                    names.matches(to)
                } else {
                    names.0.len() > 2 && names.join(&[Segment::Any]).matches(to)
                }
        })
    };
    let found = candidates.find(|(reference, _)| can_name(reference)).zip(to.last());
    found.map(|((reference, holding), name)| (reference.form.spell(name), holding)).ok_or_else(|| {
        Diagnostic::new("edge-to-nothing", format!("`{}` cannot refer to `{}`", Path::of(attribute), Path::of(to)))
            .with_hint("`to` is the canonical path of a record or node that the reference is declared to name")
    })
}

/// The key or index under which an attribute holds a reference.
fn place_of(held: &Value, spelled: &Text, holding: &Holding) -> Option<Text> {
    match holding {
        Holding::Keys => held.get(spelled).map(|_| spelled.clone()),
        _ => {
            let is_it = |item: &Value| {
                item.as_str().map_or_else(|| scalar_text(item).as_ref() == Some(spelled), |own| own == spelled.as_str())
            };
            held.as_list()?.iter().position(is_it).map(|at| ecow::eco_format!("{at}"))
        }
    }
}

pub(super) fn add(record: &mut Record<'_>, attribute: &[Text], to: &[Text], position: &Position) -> Edited {
    let (spelled, holding) = declared(record, attribute, to)?;
    let held = record.get(attribute).unwrap_or_default();
    let (key, value) = match holding {
        Holding::One if held.data == Data::Null => return record.set(attribute, spelled.into(), position),
        Holding::Items if place_of(&held, &spelled, &holding).is_none() => {
            ("-".into(), name_like(held.as_list().and_then(<[Value]>::first).unwrap_or(&held), &spelled))
        }
        Holding::Keys if held.get(&spelled).is_none() => (spelled, Map::default().into()),
        _ => {
            return Err(Diagnostic::new("already-exists", format!("`{}` has its edge already", Path::of(attribute)))
                .with_hint("to redirect it, put REMOVE_EDGE first"));
        }
    };
    drop(held);
    record.insert(&[attribute, &[key]].concat(), Entry::new("", value), position)
}

pub(super) fn remove(record: &mut Record<'_>, attribute: &[Text], to: &[Text], redirected: bool) -> Edited {
    let (spelled, holding) = declared(record, attribute, to)?;
    let held = record.get(attribute).unwrap_or_default();
    let absent =
        || Diagnostic::new("missing-target", format!("`{}` does not refer to `{}`", Path::of(attribute), Path::of(to)));
    match holding {
        Holding::One if scalar_text(&held) != Some(spelled.clone()) => Err(absent()),
        Holding::One if redirected => tree::node_mut(&mut record.data, attribute).map(|node| node.data = Data::Null),
        Holding::One => record.take(attribute).map(drop),
        Holding::Items | Holding::Keys => {
            let key = place_of(&held, &spelled, &holding).ok_or_else(absent)?;
            drop(held);
            record.take(&[attribute, &[key]].concat()).map(drop)
        }
    }
}
