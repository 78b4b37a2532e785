//! Changes to a tree of values, by keys. Each keeps the entries that it does not name.

use restow_document::{Data, Entry, Map, Place, Text, Value};

use crate::Diagnostic;
use crate::path::{Path, child, children, index};
use crate::plan::Position;

/// The key that stands for the end of a list.
pub(crate) const END: &str = "-";

pub(crate) type Edited<T = ()> = Result<T, Diagnostic>;

fn missing(keys: &[Text]) -> Diagnostic {
    Diagnostic::new("missing-target", format!("there is nothing at `{}`", Path::of(keys)))
}

fn unambiguous(map: &Map, key: &str) -> Edited {
    if map.is_duplicated(key) {
        return Err(Diagnostic::new(
            "duplicate-key",
            format!("the key `{key}` stands twice, so it is not clear which is meant"),
        )
        .with_hint("remove or rename one of the two by hand"));
    }
    Ok(())
}

/// The node at some keys, to change.
pub(crate) fn node_mut<'v>(root: &'v mut Value, keys: &[Text]) -> Edited<&'v mut Value> {
    keys.iter().try_fold(root, |value, key| {
        let child = match &mut value.data {
            Data::Map(map) => unambiguous(map, key).map(|()| map.get_mut(key))?,
            Data::List(items) => index(key).and_then(|at| items.make_mut().get_mut(at)),
            _ => None,
        };
        child.ok_or_else(|| missing(keys))
    })
}

/// Takes a node out of its parent.
pub(crate) fn take(root: &mut Value, keys: &[Text]) -> Edited<Entry> {
    let (key, parent) = keys.split_last().ok_or_else(|| missing(keys))?;
    let taken = match &mut node_mut(root, parent)?.data {
        Data::Map(map) => unambiguous(map, key).map(|()| map.remove(key))?,
        Data::List(items) => {
            index(key).filter(|at| *at < items.len()).map(|at| Entry::new(key.clone(), items.remove(at)))
        }
        _ => None,
    };
    taken.ok_or_else(|| missing(keys))
}

/// Removes nodes that are given in document order. The items of one list go in one pass.
pub(crate) fn remove_all(root: &mut Value, paths: &[&[Text]]) -> Edited {
    let parent_of = |keys: &&[Text]| keys.len().saturating_sub(1);
    let mut paths = paths.to_vec();
    // Deepest first, so that no removal shifts an index in a path that is still to come.
    paths.sort_by_key(|keys| std::cmp::Reverse(keys.len()));
    for siblings in paths.chunk_by(|left, right| left[..parent_of(left)] == right[..parent_of(right)]) {
        let Some(first) = siblings.first() else { continue };
        if let Data::List(items) = &mut node_mut(root, &first[..parent_of(first)])?.data {
            let doomed: foldhash::HashSet<usize> = siblings.iter().filter_map(|keys| index(keys.last()?)).collect();
            let mut places = 0..;
            items.retain(|_| places.next().is_some_and(|at| !doomed.contains(&at)));
        } else {
            siblings.iter().try_for_each(|keys| take(root, keys).map(drop))?;
        }
    }
    Ok(())
}

/// An entry under the last of some keys, inside new parents for the others.
fn nest(keys: &[Text], mut entry: Entry) -> Entry {
    let mut keys = keys.iter().rev();
    entry.key = keys.next().cloned().unwrap_or_default();
    keys.fold(entry, |inner, key| Entry::new(key.clone(), holder_of(inner)))
}

fn holder_of(entry: Entry) -> Value {
    if entry.key == END {
        return vec![entry.value].into();
    }
    let mut map = Map::default();
    map.place(entry, Place::Last);
    map.into()
}

/// Puts an entry where nothing is yet, creating its parents.
pub(crate) fn insert(root: &mut Value, keys: &[Text], entry: Entry, position: &Position) -> Edited {
    let mut depth = 0;
    let mut deepest = &*root;
    while let Some(next) = keys.get(depth).filter(|_| depth + 1 < keys.len()).and_then(|key| child(deepest, key)) {
        (deepest, depth) = (next, depth + 1);
    }
    let (there, new) = keys.split_at(depth);
    let entry = nest(new, entry);
    let holder = node_mut(root, there)?;
    match &mut holder.data {
        Data::Map(map) => map.place(entry, position.place()),
        Data::List(items) if entry.key == END || index(&entry.key) == Some(items.len()) => items.push(entry.value),
        Data::Null => holder.data = holder_of(entry).data,
        _ => {
            let what = if there.is_empty() { "the record".to_owned() } else { format!("`{}`", Path::of(there)) };
            let message = format!("{what} is {}, which cannot hold the key `{}`", holder.kind(), entry.key);
            return Err(Diagnostic::new("not-a-mapping", message).with_hint("leave such values out with `where`"));
        }
    }
    Ok(())
}

/// Moves an entry to new keys in its own place, if their first new one is its sibling. Returns whether it did.
pub(crate) fn rename_in_place(root: &mut Value, from: &[Text], to: &[Text]) -> Edited<bool> {
    let Some((old, parent)) = from.split_last() else {
        *root = holder_of(nest(to, Entry::new("", std::mem::take(root))));
        return Ok(true);
    };
    let Some(new @ [first, ..]) = to.strip_prefix(parent) else { return Ok(false) };
    let holder = node_mut(root, parent)?;
    match &mut holder.data {
        Data::Map(map) if first == old || map.get(first).is_none() => {
            unambiguous(map, old)?;
            let entry = map.entry(old).cloned().ok_or_else(|| missing(from))?;
            map.replace(old, nest(new, entry));
            Ok(true)
        }
        Data::List(_) if first == old => rename_in_place(node_mut(root, from)?, &[], &new[1..]),
        _ => Ok(false),
    }
}

/// Joins a value into another: mappings by key, anything else as one list without repeats.
pub(crate) fn merge(held: &mut Value, arriving: Value) -> Edited {
    match (&mut held.data, &arriving.data) {
        (_, Data::Null) => {}
        (Data::Null, _) => held.assign(arriving),
        (Data::Map(map), Data::Map(other)) => {
            for entry in other.iter() {
                unambiguous(other, &entry.key).and(unambiguous(map, &entry.key))?;
                match map.get_mut(&entry.key) {
                    Some(value) if *value != entry.value && ![&*value, &entry.value].into_iter().any(is_mergeable) => {
                        let message = format!("both mappings have `{}`, with different values", entry.key);
                        return Err(Diagnostic::new("merge-conflict", message).with_hint("remove one of the two first"));
                    }
                    Some(value) => merge(value, entry.value.clone())?,
                    None => map.place(entry.clone(), Place::Last),
                }
            }
        }
        (Data::Map(_), _) | (_, Data::Map(_)) => {
            let message = format!("{} cannot be merged into {}", arriving.kind(), held.kind());
            return Err(Diagnostic::new("merge-conflict", message).with_hint("transform one of the two first"));
        }
        (ours, theirs) if ours == theirs => {}
        _ => {
            let as_items = |value: &Value| value.as_list().map_or_else(|| vec![value.clone()], <[Value]>::to_vec);
            let mut items = as_items(held);
            let mut seen: foldhash::HashSet<String> = items.iter().map(crate::canonical::canonical_json).collect();
            items.extend(
                as_items(&arriving).into_iter().filter(|item| seen.insert(crate::canonical::canonical_json(item))),
            );
            held.assign(items.into());
        }
    }
    Ok(())
}

fn is_mergeable(value: &Value) -> bool {
    matches!(value.data, Data::Null | Data::List(_) | Data::Map(_))
}

/// Calls `lost` with the path of each key that `old` has and `new` lacks, at any depth.
pub(crate) fn lost_keys<'v>(old: &'v Value, new: &'v Value, trail: &mut Vec<Text>, lost: &mut impl FnMut(&[Text])) {
    if let Some(map) = old.as_map() {
        for entry in map.iter() {
            trail.push(entry.key.clone());
            match new.get(&entry.key) {
                Some(kept) => lost_keys(&entry.value, kept, trail, lost),
                None => lost(trail),
            }
            trail.pop();
        }
    } else if let (Some(before), Some(after)) = (old.as_list(), new.as_list()) {
        // An item that the expression only passed on or updated knows where it came from, wherever it stands now.
        // One that it built anew may be known by a value that it was given.
        let origins = |item: &'v Value| {
            std::iter::once(item).chain(children(item).map(|(_, child)| child)).filter_map(Value::origin)
        };
        let places: foldhash::HashMap<_, _> =
            before.iter().enumerate().flat_map(|(at, item)| origins(item).map(move |origin| (origin, at))).collect();
        let intact: foldhash::HashSet<String> =
            match before.len() == after.len() && after.iter().any(|item| item.origin().is_none()) {
                true => before.iter().map(crate::canonical::sorted_json).collect(),
                false => Default::default(),
            };
        for (at, item) in after.iter().enumerate() {
            let rebuilt = || before.len() == after.len() && !intact.contains(&crate::canonical::sorted_json(item));
            let Some(at) =
                origins(item).find_map(|origin| places.get(&origin).copied()).or_else(|| rebuilt().then_some(at))
            else {
                continue;
            };
            trail.push(ecow::eco_format!("{at}"));
            lost_keys(&before[at], item, trail, lost);
            trail.pop();
        }
    }
}
