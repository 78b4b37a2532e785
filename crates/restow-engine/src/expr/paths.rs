//! Reading, changing and deleting at a path. Changes are made in place, so entries keep their order and origins.

use std::mem::take;
use std::ops::{Deref, Range};

use jaq_core::Error;
use restow_document::{Data, List, Map, Value};

use super::budget::{self, Limit, MAX_NESTING};
use super::val::{Outcome, Val, fail};

/// `.[key]`, where a mapping with `start` and `end` is a slice.
pub(super) fn get(value: &Val, key: &Val) -> Outcome {
    let found = match (&value.data, &key.data) {
        (Data::Map(map), Data::String(_) | Data::Date(_)) => map.get(key.string()?),
        (Data::List(items), Data::Number(_)) => position(key, items.len())?.and_then(|at| items.get(at)),
        (Data::List(_) | Data::String(_) | Data::Date(_), Data::Map(range)) => {
            return slice(value, range.get("start"), range.get("end"));
        }
        (Data::Null, Data::Null | Data::String(_) | Data::Date(_) | Data::Number(_) | Data::Map(_)) => None,
        _ => return Err(cannot_index(value, key)),
    };
    Ok(found.map(|found| value.child(found)).unwrap_or_default())
}

fn cannot_index(value: &Value, key: &Val) -> Error<Val> {
    fail(format_args!("cannot index {} with {key}", Val::given(value.clone())))
}

/// An index as a position from the start, or `None` if it lies before that.
fn position(index: &Val, length: usize) -> Outcome<Option<usize>> {
    let index = index.number()?.as_f64().floor();
    let index = if index < 0.0 { index + length as f64 } else { index };
    Ok((index >= 0.0).then_some(index as usize))
}

fn bounds(start: Option<&Value>, end: Option<&Value>, length: usize) -> Outcome<Range<usize>> {
    let bound = |bound: Option<&Value>, default, round: fn(f64) -> f64| match bound {
        None | Some(Value { data: Data::Null, .. }) => Outcome::Ok(default),
        Some(bound) => {
            let at = Val::given(bound.clone()).number()?.as_f64();
            Ok((round(if at < 0.0 { at + length as f64 } else { at }) as usize).min(length))
        }
    };
    let start = bound(start, 0, f64::floor)?;
    Ok(start..bound(end, length, f64::ceil)?.max(start))
}

/// `.[start:end]`, which counts a string's code points.
pub(super) fn slice(value: &Val, start: Option<&Value>, end: Option<&Value>) -> Outcome {
    match &value.data {
        Data::Null => Ok(Val::default()),
        Data::List(items) => Ok(items[bounds(start, end, items.len())?].iter().map(|it| value.child(it)).collect()),
        Data::String(_) | Data::Date(_) => {
            let text = value.string()?;
            let length = text.chars().count();
            let range = bounds(start, end, length)?;
            let offset = |at| match at {
                _ if length == text.len() => at,
                _ => text.char_indices().nth(at).map_or(text.len(), |(offset, _)| offset),
            };
            Ok(Val::text(&text[offset(range.start)..offset(range.end)]))
        }
        _ => Err(value.is_not("a list or a string")),
    }
}

/// Pays for the copy that changing a shared list makes.
pub(super) fn own_list(items: &mut List) -> Result<(), Limit> {
    if items.is_unique() { Ok(()) } else { budget::items(items.len()) }
}

/// Makes, and pays for, the copy that changing a shared mapping needs.
pub(super) fn own_map(map: &mut Map) -> Result<(), Limit> {
    let address = |map: &Map| map.iter().next().map(std::ptr::from_ref);
    let before = address(map);
    let first = map.iter().next().map(|entry| entry.key.clone());
    first.and_then(|key| map.get_mut(&key));
    if address(map) == before { Ok(()) } else { budget::items(map.len()) }
}

/// The steps of a path that was given as a list.
pub(super) fn steps(path: &Val) -> Outcome<Vec<Val>> {
    let steps: Vec<_> = path.items()?.collect();
    if steps.len() > MAX_NESTING { Err(budget::pass(Limit::Nesting).into()) } else { Ok(steps) }
}

/// Replaces the value at `path` by what `change` makes of it, creating what is missing on the way.
/// If that is `None`, null takes the place of a value that was there, and nothing is created.
pub(super) fn update<E: From<Error<Val>>>(
    root: Val,
    path: &[Val],
    change: impl FnOnce(Val) -> Result<Option<Val>, E>,
) -> Result<Val, E> {
    let mut levels = root.levels().max(path.len());
    // A slice is a step of the path, but no level of the value.
    let depth = path.iter().filter(|step| step.as_map().is_none()).count();
    let below = root.levels().saturating_sub(depth);
    let mut root = root.into_value();
    descend(&mut root, path, |old| {
        let new = change(Val::built(old, below))?;
        levels = levels.max(new.as_ref().map_or(0, Val::levels) + depth);
        Ok::<_, E>(new.map(Val::into_value))
    })?;
    Ok(Val::built(root, levels))
}

/// Returns whether a value was written.
fn descend<E: From<Error<Val>>>(
    value: &mut Value,
    path: &[Val],
    change: impl FnOnce(Value) -> Result<Option<Value>, E>,
) -> Result<bool, E> {
    let Some((key, rest)) = path.split_first() else {
        return Ok(change(take(value))?.map(|new| *value = new).is_some());
    };
    if let Some(child) = child_mut(value, key)? {
        return descend(child, rest, change);
    }
    // The child is missing or a slice, so it is changed apart and then put in.
    let mut child = get(&Val::given(value.clone()), key)?.into_value();
    let written = descend(&mut child, rest, change)?;
    if written {
        put(value, key, child)?;
    }
    Ok(written)
}

fn child_mut<'a>(value: &'a mut Value, key: &Val) -> Outcome<Option<&'a mut Value>> {
    budget::steps(1)?;
    Ok(match (&mut value.data, &key.data) {
        (Data::Map(map), Data::String(key) | Data::Date(key)) => {
            own_map(map)?;
            map.get_mut(key)
        }
        (Data::List(items), Data::Number(_)) => {
            own_list(items)?;
            position(key, items.len())?.and_then(|at| items.make_mut().get_mut(at))
        }
        _ => None,
    })
}

/// Adds a child that `value` lacks, or replaces a slice.
fn put(value: &mut Value, key: &Val, child: Value) -> Outcome<()> {
    budget::items(2)?;
    if matches!(value.data, Data::Null) {
        *value = if key.as_str().is_some() { Map::default().into() } else { List::new().into() };
    }
    match (&mut value.data, &key.data) {
        (Data::Map(map), Data::String(key) | Data::Date(key)) => map.insert(key.clone(), child),
        (Data::List(items), Data::Number(_)) => {
            let at = position(key, items.len())?.ok_or_else(|| key.is_not("an index inside the list"))?;
            let gap = at.saturating_sub(items.len());
            budget::items(gap)?;
            items.extend(std::iter::repeat_n(Value::default(), gap).chain([child]));
        }
        (Data::List(items), Data::Map(range)) => {
            let range = bounds(range.get("start"), range.get("end"), items.len())?;
            let new = child.as_list().ok_or_else(|| Val::given(child.clone()).is_not("a list"))?;
            budget::items(items.len() + new.len())?;
            *items = items[..range.start].iter().chain(new).chain(&items[range.end..]).cloned().collect();
        }
        _ => return Err(cannot_index(value, key)),
    }
    Ok(())
}

/// Deletes all of `paths`, each meaning the place that it had before any was deleted.
pub(super) fn delete(root: Val, paths: &[Vec<Val>]) -> Outcome {
    if paths.iter().any(Vec::is_empty) {
        return Ok(Val::default());
    }
    let levels = root.levels().max(paths.iter().map(Vec::len).max().unwrap_or(0));
    let mut root = root.into_value();
    delete_below(&mut root, paths.iter().map(Deref::deref).collect())?;
    Ok(Val::built(root, levels))
}

fn delete_below(value: &mut Value, paths: Vec<&[Val]>) -> Outcome<()> {
    budget::steps(paths.len())?;
    match &mut value.data {
        Data::Map(map) => delete_entries(map, paths),
        Data::List(items) => delete_items(items, paths),
        Data::Null => Ok(()),
        _ => paths.iter().find_map(|path| path.first()).map_or(Ok(()), |key| Err(cannot_index(value, key))),
    }
}

/// Groups the rests of paths by their first step. `None` stands for a child that goes as a whole.
fn by_child<K: Ord + Copy>(mut paths: Vec<(K, &[Val])>) -> Vec<(K, Option<Vec<&[Val]>>)> {
    paths.sort_by_key(|(key, _)| *key);
    let groups = paths.chunk_by(|a, b| a.0 == b.0);
    groups.map(|group| (group[0].0, group.iter().map(|(_, it)| (!it.is_empty()).then_some(*it)).collect())).collect()
}

fn delete_entries(map: &mut Map, paths: Vec<&[Val]>) -> Outcome<()> {
    own_map(map)?;
    let paths = paths.into_iter().filter_map(<[Val]>::split_first).map(|(key, rest)| Ok((key.string()?, rest)));
    for (key, below) in by_child(paths.collect::<Outcome<_>>()?) {
        match (map.get_mut(key), below) {
            (Some(child), Some(below)) => delete_below(child, below)?,
            _ => drop(map.remove(key)),
        }
    }
    Ok(())
}

fn delete_items(items: &mut List, paths: Vec<&[Val]>) -> Outcome<()> {
    own_list(items)?;
    let mut indexed = Vec::new();
    for path in paths {
        // Slices narrow the window that the next step counts in.
        let (mut window, mut rest) = (0..items.len(), path);
        while let Some((range, after)) = rest.split_first().and_then(|(key, after)| Some((key.as_map()?, after))) {
            let inner = bounds(range.get("start"), range.get("end"), window.len())?;
            (window, rest) = (window.start + inner.start..window.start + inner.end, after);
        }
        match rest.split_first() {
            Some((key, rest)) => {
                indexed.extend(position(key, window.len())?.and_then(|at| window.nth(at)).zip(Some(rest)))
            }
            None => {
                budget::items(window.len())?;
                indexed.extend(window.map(|at| (at, rest)));
            }
        }
    }
    let mut doomed = Vec::new();
    for (at, below) in by_child(indexed) {
        match below {
            Some(below) => delete_below(&mut items.make_mut()[at], below)?,
            None => doomed.push(at),
        }
    }
    if !doomed.is_empty() {
        budget::steps(items.len())?;
        let kept = take(items).into_iter().enumerate().filter(|(at, _)| doomed.binary_search(at).is_err());
        *items = kept.map(|(_, item)| item).collect();
    }
    Ok(())
}
