//! Moving nodes: inside their record, out of it, or the record as a whole.

use std::sync::Arc;

use restow_document::{Document, Entry, Origin, Text, Value};

use super::operate::{Fate, Operator, deposit, occupied};
use crate::Diagnostic;
use crate::path::{Match, Path, Segment, lookup, scalar_text};
use crate::plan::{Destination, IfExists, Operation, Position, RECORD_DEPTH};
use crate::record::{Pseudo, Record};
use crate::tree::{self, Edited};

/// A node on its way from one record to another.
pub(crate) struct Delivery {
    /// The place of the rename among the operations.
    pub(crate) operation: usize,
    /// The canonical path that it goes to.
    pub(crate) to: Vec<Text>,
    pub(crate) entry: Entry,
    pub(crate) document: Option<Arc<Document>>,
}

/// A node that has left its record, or has given way to one that was there.
pub(crate) struct Handover {
    /// Where it was read from; none if it is the whole record.
    pub(crate) node: Option<Origin>,
    /// The canonical path of what it has become.
    pub(crate) to: Vec<Text>,
}

impl Operator<'_> {
    pub(super) fn rename(
        &mut self,
        at: usize,
        operation: &Operation,
        to: &Destination,
        record: &mut Record<'_>,
        matches: &mut [Match],
    ) -> Edited<Fate> {
        if operation.renames_record() {
            let renamed = match destination(operation, to, 0, &record.canonical_name(), &Match::default()).as_slice() {
                [collection, key] => record.rekey(collection, key),
                _ => Ok(()),
            };
            return renamed.map(|()| Fate::Kept).map_err(|problem| record.locate(&[], problem));
        }
        let crosses = operation.crosses_records();
        if operation.target.0.contains(&Segment::Deep) {
            matches.sort_by_key(|found| std::cmp::Reverse(found.keys.len()));
        }
        let skipped = if crosses { 0 } else { RECORD_DEPTH };
        // A move may take the record's key away, so that is asked for first, and only if a path needs it.
        let repeats_name = to.path.0[skipped..].iter().any(|segment| segment.key().is_none());
        let name = if repeats_name { record.canonical_name() } else { Default::default() };
        // Items leave their lists last and together, so that the indexes hold until then.
        let mut items = Vec::new();
        let is_keyed_by_match = to.path.0.len() == RECORD_DEPTH && to.path.0[1].key().is_none();
        for found in &*matches {
            let (from, mut to) = (&found.keys, destination(operation, to, skipped, &name, found));
            let is_item = from.split_last().and_then(|(_, parent)| lookup(&record.data, parent)?.as_list()).is_some();
            if crosses {
                if is_keyed_by_match {
                    keep_own_key(record, from, is_item, &mut to)?;
                }
                self.hand_over(record, from, to.clone());
            } else if operation.if_exists.is_some() && record.holds(&to) {
                self.hand_over(record, from, [&record.canonical_name(), &to[..]].concat());
            }
            let leaves_list = is_item && (crosses || !(to.starts_with(from) || from.starts_with(&to)));
            let item = record.get(from).filter(|_| leaves_list).map(|item| Entry::new("", item));
            items.extend(leaves_list.then_some(from.as_slice()));
            let moved = match item {
                item if crosses => item.map_or_else(|| take_out(record, from), Ok).map(|entry| {
                    self.deliveries.push(Delivery { operation: at, to, entry, document: record.document().cloned() });
                }),
                Some(item) => deposit(record, &to, item, operation.if_exists, &operation.position),
                None => relocate(record, from, &to, operation),
            };
            moved.map_err(|problem| record.locate(from, problem))?;
        }
        tree::remove_all(&mut record.data, &items)?;
        let is_gone = crosses && matches.iter().any(|found| found.keys.is_empty());
        Ok(if is_gone { Fate::Removed } else { Fate::Kept })
    }

    fn hand_over(&mut self, record: &Record<'_>, from: &[Text], to: Vec<Text>) {
        let node = from.split_last().map(|(key, parent)| lookup(&record.data, parent)?.as_map()?.entry(key)?.origin());
        // A node that this stage made has no references to pass on.
        if node != Some(None) {
            self.handovers.push(Handover { node: node.flatten(), to });
        }
    }
}

/// A node that becomes a record may hold its key already. That outranks an index, and must agree with a name.
fn keep_own_key(record: &Record<'_>, from: &[Text], is_item: bool, to: &mut [Text]) -> Edited {
    let [collection, key] = to else { return Ok(()) };
    let Some(field) = record.schemas.collections(collection).next().and_then(|own| own.key.as_ref()) else {
        return Ok(());
    };
    match lookup(&record.data, &[from, field].concat()).and_then(scalar_text) {
        Some(own) if is_item => *key = own,
        Some(own) if own != *key => {
            let message = format!("the node would get the key `{key}`, and its `{}` is `{own}`", Path::of(field));
            return Err(record
                .blame(from, Diagnostic::new("key-mismatch", message).with_hint("first set or remove that field")));
        }
        _ => {}
    }
    Ok(())
}

/// Takes out a node that goes to another record.
fn take_out(record: &mut Record<'_>, keys: &[Text]) -> Edited<Entry> {
    if !keys.is_empty() {
        return record.take(keys);
    }
    if record.holds(&["$body".into()]) {
        let problem = Diagnostic::new("body-would-be-lost", "the record has a body, and a field cannot hold one");
        return Err(problem.with_hint("first rename `$body` to a field"));
    }
    Ok(Entry::new("", record.data.clone()))
}

/// The keys of a rename's new path for one match, without the first `skipped` segments.
fn destination(
    operation: &Operation,
    to: &Destination,
    skipped: usize,
    [collection, key]: &[Text; RECORD_DEPTH],
    found: &Match,
) -> Vec<Text> {
    let [collection_is_wild, key_is_wild] = [0, 1].map(|at| operation.target.0[at].key().is_none());
    let outer = usize::from(collection_is_wild) + usize::from(key_is_wild);
    let mut repeats = to.repeats.iter();
    let mut keys = Vec::with_capacity(to.path.0.len());
    for (at, segment) in to.path.0.iter().enumerate() {
        let wildcard = if segment.key().is_none() { repeats.next().copied() } else { None };
        match wildcard {
            _ if at < skipped => {}
            None => keys.extend(segment.key().cloned()),
            Some(0) if collection_is_wild => keys.push(collection.clone()),
            Some(wildcard) if wildcard < outer => keys.push(key.clone()),
            Some(wildcard) => keys.extend(
                found.captures.get(wildcard - outer).into_iter().flat_map(|at| &found.keys[at.clone()]).cloned(),
            ),
        }
    }
    keys
}

/// Moves a node inside its record.
fn relocate(record: &mut Record<'_>, from: &[Text], to: &[Text], operation: &Operation) -> Edited {
    if from == to {
        return Ok(());
    }
    let is_data = [from, to].iter().all(|keys| Pseudo::of(keys).is_none());
    if is_data && (operation.position == Position::Natural || from.is_empty()) {
        let are_siblings = from.len() == to.len() && to.starts_with(&from[..from.len().saturating_sub(1)]);
        if are_siblings && operation.if_exists == Some(IfExists::Replace) && record.holds(to) {
            record.take(to)?;
        }
        if tree::rename_in_place(&mut record.data, from, to)? {
            return Ok(());
        }
    }
    let vacates = to.starts_with(from) || (from.starts_with(to) && is_only_content(&record.data, from, to.len()));
    if !vacates && operation.if_exists.is_none() && record.holds(to) {
        return Err(record.blame(to, occupied(to)));
    }
    let entry = record.take(from)?;
    let if_exists = if vacates { Some(IfExists::Replace) } else { operation.if_exists };
    deposit(record, to, entry, if_exists, &operation.position)
}

/// Whether the node at `keys` is all that its ancestor at `depth` holds, so that it can take that one's place.
fn is_only_content(root: &Value, keys: &[Text], depth: usize) -> bool {
    (depth..keys.len())
        .all(|depth| lookup(root, &keys[..depth]).is_some_and(|holder| crate::path::children(holder).nth(1).is_none()))
}
