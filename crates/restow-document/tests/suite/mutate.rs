//! Random changes to a tree. The fuzz targets make them too.

#![allow(unreachable_pub)]

use fastrand::Rng;
use restow_document::{Data, Entry, Map, Place, Value};

/// The position of each member on the way to a value.
pub type Route = Vec<usize>;

const STRINGS: [&str; 22] = [
    "new",
    "two words",
    "",
    "no",
    "12",
    " x",
    "a: b",
    "# c",
    "it's",
    "\"",
    "\\",
    "p\nq",
    "p\nq\n",
    "p\n\n",
    "\n p",
    "x, y]",
    "---",
    "p\n---\n+++\n",
    "\t\r\0\u{85}\u{7f}",
    "é 🙂",
    "{{x}}",
    "'''\"\"\"",
];

pub fn members(value: &Value) -> Vec<&Value> {
    let values = value.as_map().into_iter().flat_map(Map::iter).map(|entry| &entry.value);
    value.as_list().unwrap_or_default().iter().chain(values).collect()
}

/// The route to every value, the root's first.
pub fn routes(value: &Value) -> Vec<Route> {
    let below = members(value).into_iter().enumerate();
    let below = below.flat_map(|(at, member)| routes(member).into_iter().map(move |route| [vec![at], route].concat()));
    std::iter::once(Vec::new()).chain(below).collect()
}

pub fn at<'a>(value: &'a mut Value, route: &[usize]) -> &'a mut Value {
    route.iter().fold(value, |value, &index| match &mut value.data {
        Data::List(items) => &mut items.make_mut()[index],
        Data::Map(map) => {
            let key = map.iter().nth(index).unwrap().key.clone();
            map.get_mut(&key).unwrap()
        }
        _ => unreachable!("routes lead through collections"),
    })
}

pub fn new_key(rng: &mut Rng) -> String {
    if rng.u8(..5) == 0 { rng.choice(STRINGS).unwrap().to_owned() } else { format!("n{}_", rng.u32(..)) }
}

pub fn new_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..16) {
        0..3 if depth > 0 => (0..rng.usize(..3)).map(|_| new_value(rng, depth - 1)).collect::<Vec<_>>().into(),
        3..6 if depth > 0 => {
            (0..rng.usize(..3)).map(|_| (new_key(rng), new_value(rng, depth - 1))).collect::<Map>().into()
        }
        6 if rng.bool() => Value::default(),
        7 => rng.bool().into(),
        8 => rng.i64(-9..99).into(),
        9 => rng.choice([0.5, 1e300]).unwrap().into(),
        _ => rng.choice(STRINGS).unwrap().into(),
    }
}

/// Takes a member out. An item comes as an entry with a new key.
pub fn take(root: &mut Value, route: &[usize]) -> Option<Entry> {
    let (&index, parent) = route.split_last()?;
    match &mut at(root, parent).data {
        Data::List(items) => Some(Entry::new("item", items.remove(index))),
        Data::Map(map) => {
            let key = map.iter().nth(index)?.key.clone();
            map.remove(&key)
        }
        _ => None,
    }
}

/// Puts a member anywhere in a collection.
pub fn put(rng: &mut Rng, collection: &mut Value, entry: Entry) {
    match &mut collection.data {
        Data::List(items) => items.insert(rng.usize(..=items.len()), entry.value),
        Data::Map(map) => {
            let beside = map.iter().nth(rng.usize(..=map.len())).map(|entry| entry.key.clone());
            let side = if rng.bool() { Place::After } else { Place::Before };
            map.place(entry, beside.as_deref().map_or(Place::Last, side));
        }
        _ => collection.assign(entry.value),
    }
}

/// Puts another entry in the place of the one at a route, if that is an entry.
pub fn replace_entry(root: &mut Value, route: &[usize], change: impl FnOnce(Entry) -> Entry) {
    if let Some((&index, parent)) = route.split_last()
        && let Data::Map(map) = &mut at(root, parent).data
    {
        let entry = map.iter().nth(index).unwrap().clone();
        map.replace(&entry.key.clone(), change(entry));
    }
}

/// Makes one change of any kind that an operation can.
pub fn mutate(rng: &mut Rng, root: &mut Value) {
    let pick = |rng: &mut Rng, root: &Value| rng.choice(routes(root)).unwrap();
    let (route, key) = (pick(rng, root), new_key(rng));
    match rng.u8(..10) {
        0 => _ = take(root, &route),
        1 => at(root, &route).assign(new_value(rng, 2)),
        2 => {
            let entry = Entry::new(key, new_value(rng, 2));
            put(rng, at(root, &route), entry);
        }
        3 => replace_entry(root, &route, |mut entry| {
            entry.key = key.into();
            entry
        }),
        4 => replace_entry(root, &route, |entry| {
            let mut parent = Map::default();
            parent.place(entry, Place::Last);
            Entry::new(key, parent.into())
        }),
        5 => {
            let (copy, target) = (Entry::new(key, at(root, &route).clone()), pick(rng, root));
            put(rng, at(root, &target), copy);
        }
        6 => {
            let value = at(root, &route);
            let inner = rng.choice(members(value)).filter(|_| rng.bool()).cloned();
            let new = inner.unwrap_or_else(|| vec![value.clone()].into());
            if rng.bool() { value.assign(new) } else { *value = new }
        }
        _ => {
            let Some(entry) = take(root, &route) else { return };
            let target = if rng.u8(..4) == 0 { route[..route.len() - 1].to_vec() } else { pick(rng, root) };
            put(rng, at(root, &target), entry);
        }
    }
}
