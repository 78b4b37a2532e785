//! Merging a new value into an old one, so that whatever stays equal stays as it was read.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::{Data, List, Map, Place, Value};

impl Value {
    /// Takes the content of `new`. Every part that stays equal keeps its order and its text.
    ///
    /// Keys that survive keep their order, and new ones go where they stand in `new`. Items are matched by origin,
    /// then by equality, then by position. A string that spells the date held here leaves the date.
    pub fn assign(&mut self, new: Value) {
        if self.is_same(&new) {
            return;
        }
        match (&mut self.data, new.data) {
            (Data::Date(date), Data::String(text)) if *date == text => {}
            (Data::Map(old), Data::Map(new)) => assign_map(old, &new),
            (Data::List(old), Data::List(new)) => *old = assign_list(old, new),
            (old, new) => *old = new,
        }
    }
}

fn assign_map(old: &mut Map, new: &Map) {
    let gone: Vec<_> =
        old.iter().filter(|entry| new.entry(&entry.key).is_none()).map(|entry| entry.key.clone()).collect();
    for key in gone {
        old.remove(&key);
    }
    let mut survivors_to_come = old.len();
    let first = old.iter().next().map(|entry| entry.key.clone());
    let mut place = first.as_deref().map_or(Place::Last, Place::Before);
    for entry in new.iter() {
        match old.get_mut(&entry.key) {
            Some(held) => {
                held.assign(entry.value.clone());
                survivors_to_come -= 1;
            }
            None => old.place(entry.clone(), if survivors_to_come == 0 { Place::Last } else { place }),
        }
        place = Place::After(&entry.key);
    }
}

fn assign_list(old: &[Value], new: List) -> List {
    let partners = pair_items(old, &new);
    let merge = |(item, partner): (Value, Option<usize>)| match partner.and_then(|at| old.get(at)) {
        Some(partner) => {
            let mut merged = partner.clone();
            merged.assign(item);
            merged
        }
        None => item,
    };
    new.into_iter().zip(partners).map(merge).collect()
}

/// For each new item, the old one that it continues. No old item is given twice.
pub(crate) fn pair_items(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    if old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.origin.is_some() && old.origin == new.origin)
    {
        return (0..new.len()).map(Some).collect();
    }
    let mut pairing = Pairing { partners: vec![None; new.len()], is_taken: vec![false; old.len()] };
    pairing.by(old, new, |item| item.origin);
    // A mapping that an expression rebuilt has no origin, but the values that it passed through have theirs.
    pairing.by(old, new, |item| item.children().find_map(Value::origin));
    let hasher = RandomState::default();
    pairing.by(old, new, |item| Some(fingerprint(item, &hasher)));
    pairing.by_position(old, new);
    pairing.partners
}

struct Pairing {
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing {
    /// Pairs, in order, the remaining items that have the same mark.
    fn by<K: Hash + Eq>(&mut self, old: &[Value], new: &[Value], mark: impl Fn(&Value) -> Option<K>) {
        if self.partners.iter().all(Option::is_some) {
            return;
        }
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::default();
        for (at, item) in old.iter().enumerate().filter(|&(at, _)| !self.is_taken[at]) {
            if let Some(mark) = mark(item) {
                waiting.entry(mark).or_default().push_back(at);
            }
        }
        for (partner, item) in self.partners.iter_mut().zip(new).filter(|(partner, _)| partner.is_none()) {
            *partner = mark(item).and_then(|mark| waiting.get_mut(&mark)?.pop_front());
            if let Some(at) = *partner {
                self.is_taken[at] = true;
            }
        }
    }

    /// Pairs a computed item with the one that stood in its place.
    fn by_position(&mut self, old: &[Value], new: &[Value]) {
        let home = old.iter().find_map(Value::origin);
        let mut next = 0;
        for (partner, item) in self.partners.iter_mut().zip(new) {
            let is_moved = item.origin.zip(home).is_some_and(|(origin, home)| origin.document() == home.document());
            if partner.is_none() && !is_moved && self.is_taken.get(next) == Some(&false) {
                self.is_taken[next] = true;
                *partner = Some(next);
            }
            next = partner.map_or(next, |at| at + 1);
        }
    }
}

/// A hash that equal values share, as do a date and the string that spells it. A collision only pairs unlike items.
fn fingerprint(value: &Value, hasher: &RandomState) -> u64 {
    match &value.data {
        Data::Null => 0,
        Data::Bool(flag) => hasher.hash_one(flag),
        Data::Number(number) => hasher.hash_one(number),
        Data::String(text) | Data::Date(text) => hasher.hash_one(text),
        Data::List(items) => {
            let mut state = hasher.build_hasher();
            items.iter().for_each(|item| state.write_u64(fingerprint(item, hasher)));
            state.finish()
        }
        Data::Map(map) => map
            .iter()
            .map(|entry| hasher.hash_one((&entry.key, fingerprint(&entry.value, hasher))))
            .fold(1, u64::wrapping_add),
    }
}
