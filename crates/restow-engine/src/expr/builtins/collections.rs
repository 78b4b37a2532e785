//! Functions of lists and mappings.

use jaq_core::ValT;
use restow_document::{Data, Value};

use super::Function;
use crate::expr::budget;
use crate::expr::order::{compare, equal, rank, sort_by_key};
use crate::expr::paths;
use crate::expr::val::{Outcome, Val, fail};

pub(super) fn all() -> Vec<Function> {
    vec![
        function!("type", |input| Ok(Val::given(type_name(&input)))),
        function!("length", |input| length(input)),
        function!("has", |input, key| has(&input, &key).map(Val::from)),
        function!("contains", |input, part| {
            if type_name(&input) != type_name(&part) {
                return Err(fail(format_args!("cannot tell whether {input} contains {part}")));
            }
            Ok(contains(&input, &part).into())
        }),
        function!("indices", |input, part| indices(&input, &part)),
        function!("reverse", |input| match input.data {
            Data::String(_) | Data::Date(_) => Ok(input.string()?.chars().rev().collect::<String>().into()),
            Data::Null => Ok(Val::from_iter([])),
            _ => Ok(input.items()?.rev().collect()),
        }),
        function!("_sort", |input, keys| Ok(sorted(&input, &keys)?.into_iter().map(|(_, item)| item).collect())),
        function!("_group", |input, keys| {
            let sorted = sorted(&input, &keys)?;
            let groups = sorted.chunk_by(|a, b| compare(&a.0, &b.0).is_eq());
            Ok(groups.map(|group| group.iter().map(|(_, item)| item.clone()).collect()).collect())
        }),
        function!("to_entries", |input| {
            let entry = |(key, value)| Val::from_entries([("key", key), ("value", value)]);
            input.key_values().map(|member| member.and_then(entry)).collect()
        }),
        function!("from_entries", |input| {
            Val::from_map(input.values().map(|entry| key_and_value(&entry?)).collect::<Outcome<Vec<_>>>()?)
        }),
        function!("reachable", |edges, starts| reachable(&edges, &starts)),
        function!("setpath", |input, path, new| paths::update(input, &paths::steps(&path)?, |_| Ok(Some(new)))),
        function!("delpaths", |input, doomed| {
            paths::delete(input, &doomed.items()?.map(|path| paths::steps(&path)).collect::<Outcome<Vec<_>>>()?)
        }),
    ]
}

fn type_name(value: &Value) -> &'static str {
    ["null", "boolean", "boolean", "number", "string", "array", "object"][usize::from(rank(value))]
}

fn length(value: Val) -> Outcome {
    match &value.data {
        Data::Null => Ok(0_usize.into()),
        Data::Bool(_) => Err(fail(format_args!("{value} has no length"))),
        Data::Number(number) if number.as_str().starts_with('-') => -value,
        Data::Number(_) => Ok(value),
        Data::String(_) | Data::Date(_) => Ok(value.string()?.chars().count().into()),
        Data::List(items) => Ok(items.len().into()),
        Data::Map(map) => Ok(map.len().into()),
    }
}

fn has(value: &Val, key: &Val) -> Outcome<bool> {
    match &value.data {
        Data::Null => Ok(false),
        Data::Map(map) => Ok(map.get(key.string()?).is_some()),
        Data::List(items) => Ok((0.0..items.len() as f64).contains(&key.number()?.as_f64())),
        _ => Err(value.is_not("a mapping or a list")),
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    budget::steps(1).is_ok()
        && match (&whole.data, &part.data) {
            (Data::String(whole) | Data::Date(whole), Data::String(part) | Data::Date(part)) => {
                budget::scan(whole.len()).is_ok() && whole.contains(part.as_str())
            }
            (Data::List(whole), Data::List(part)) => part.iter().all(|part| whole.iter().any(|it| contains(it, part))),
            (Data::Map(whole), Data::Map(part)) => {
                part.iter().all(|part| whole.get(&part.key).is_some_and(|it| contains(it, &part.value)))
            }
            _ => equal(whole, part),
        }
}

/// Where a part starts, overlaps included. Positions in a string count code points, as slices do.
fn indices(whole: &Val, part: &Val) -> Outcome {
    match &whole.data {
        Data::Null => Ok(Val::default()),
        Data::List(items) => {
            let part = part.as_list().unwrap_or(std::slice::from_ref(&**part));
            let matches = |window: &[Value]| !part.is_empty() && window.iter().zip(part).all(|(a, b)| equal(a, b));
            let windows = items.windows(part.len().max(1)).enumerate();
            Ok(windows.filter(|(_, window)| matches(window)).map(|(at, _)| at.into()).collect())
        }
        _ => {
            let (mut rest, part) = (whole.string()?, part.string()?);
            let (mut found, mut passed) = (Vec::new(), 0);
            while let Some(at) = rest.find(part).filter(|_| !part.is_empty()) {
                budget::items(1)?;
                budget::scan(part.len())?;
                passed += rest[..at].chars().count() + 1;
                found.push(passed - 1);
                rest = &rest[rest.ceil_char_boundary(at + 1)..];
            }
            Ok(found.into_iter().map(Val::from).collect())
        }
    }
}

/// The names that a list of `[from, to]` pairs leads to from some names, those included, nearest first.
fn reachable(edges: &Val, starts: &Val) -> Outcome {
    let mut next = foldhash::HashMap::<String, Vec<Val>>::default();
    for edge in edges.items()? {
        budget::items(2)?;
        let [from, to] = <[Val; 2]>::try_from(edge.items()?.collect::<Vec<_>>()).map_err(|_| edge.is_not("a pair"))?;
        next.entry(from.into_text()?.string()?.to_owned()).or_default().push(to);
    }
    let mut pending: std::collections::VecDeque<Val> = starts.items()?.collect();
    let (mut seen, mut reached) = (foldhash::HashSet::default(), Vec::new());
    while let Some(name) = pending.pop_front() {
        let text = name.clone().into_text()?.string()?.to_owned();
        pending.extend(next.remove(&text).into_iter().flatten());
        if seen.insert(text) {
            reached.push(name);
        }
    }
    Ok(reached.into_iter().collect())
}

fn sorted(items: &Val, keys: &Val) -> Outcome<Vec<(Val, Val)>> {
    let mut pairs: Vec<_> = keys.items()?.zip(items.items()?).collect();
    sort_by_key(&mut pairs, |(key, _)| key)?;
    Ok(pairs)
}

fn key_and_value(entry: &Val) -> Outcome<(Val, Val)> {
    let field = |name| entry.get(name).map(|value| entry.child(value));
    let key = ["key", "k", "name", "Name", "K", "Key"].into_iter().filter_map(field).find(|key| !key.is_null());
    let value = ["value", "v", "Value", "V"].into_iter().find_map(field).unwrap_or_default();
    Ok((key.ok_or_else(|| entry.is_not("a mapping with `key` and `value`"))?.into_text()?, value))
}
