//! An ordered mapping: a plain vector while it is small, an indexed linked list once it is wide.

use std::sync::Arc;

use ecow::EcoVec;
use foldhash::HashMap;

use crate::{Origin, Text, Value};

/// Up to this many entries, a scan beats an index.
const NARROW: usize = 32;

/// A key with its value. It remembers its lines, so it keeps its layout and comments when renamed or moved.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key. One that is not a string in the source is its text.
    pub key: Text,
    /// The value.
    pub value: Value,
    pub(crate) origin: Option<Origin>,
    pub(crate) is_duplicated: bool,
}

impl Entry {
    /// An entry that is in no document yet.
    pub fn new(key: impl Into<Text>, value: Value) -> Self {
        Self { key: key.into(), value, origin: None, is_duplicated: false }
    }

    /// An entry just read, whose key is beside its value.
    pub(crate) fn read(key: Text, value: Value) -> Self {
        Self { key, origin: value.origin.map(Origin::key), value, is_duplicated: false }
    }

    /// Where the key was read from.
    pub fn origin(&self) -> Option<Origin> {
        self.origin
    }
}

/// Where a new entry goes. It goes last if the key named is absent.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    /// After all others.
    Last,
    /// Right after this key.
    After(&'a str),
    /// Right before this key.
    Before(&'a str),
}

/// An ordered mapping, copied on write. Every operation on one key takes constant time.
///
/// It holds each key once. Where the source repeats a key, that is the last occurrence.
#[derive(Clone)]
pub struct Map(Entries);

#[derive(Clone)]
enum Entries {
    Narrow(EcoVec<Entry>),
    Wide(Arc<Wide>),
}

impl Map {
    /// The number of entries.
    pub fn len(&self) -> usize {
        match &self.0 {
            Entries::Narrow(entries) => entries.len(),
            Entries::Wide(wide) => wide.index.len(),
        }
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries in order.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        match &self.0 {
            Entries::Narrow(entries) => Iter::Narrow(entries.iter()),
            Entries::Wide(wide) => Iter::Wide(wide, RING),
        }
    }

    /// The entry of a key; the last one if the source repeats it.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        match &self.0 {
            Entries::Narrow(entries) => entries.iter().find(|entry| entry.key == key),
            Entries::Wide(wide) => wide.links.get(*wide.index.get(key)?)?.entry.as_ref(),
        }
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value of a key, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let entry = match &mut self.0 {
            Entries::Narrow(entries) => {
                let at = position(entries, key)?;
                entries.make_mut().get_mut(at)
            }
            Entries::Wide(wide) => {
                let at = *wide.index.get(key)?;
                Arc::make_mut(wide).links.get_mut(at)?.entry.as_mut()
            }
        };
        entry.map(|entry| &mut entry.value)
    }

    /// Whether the source holds this key more than once.
    pub fn is_duplicated(&self, key: &str) -> bool {
        self.entry(key).is_some_and(|entry| entry.is_duplicated)
    }

    /// Overwrites the value of a key, or adds the key last.
    pub fn insert(&mut self, key: impl Into<Text>, value: Value) {
        let key = key.into();
        match self.get_mut(&key) {
            Some(held) => *held = value,
            None => self.add(Entry::new(key, value), Place::Last),
        }
    }

    /// Adds an entry, in place of any that has its key.
    pub fn place(&mut self, entry: Entry, place: Place<'_>) {
        self.remove(&entry.key);
        self.add(entry, place);
    }

    /// Takes an entry out. The others keep their order.
    pub fn remove(&mut self, key: &str) -> Option<Entry> {
        match &mut self.0 {
            Entries::Narrow(entries) => position(entries, key).map(|at| entries.remove(at)),
            Entries::Wide(wide) if wide.index.contains_key(key) => Arc::make_mut(wide).unlink(key),
            Entries::Wide(_) => None,
        }
    }

    /// Puts an entry in the place of the one with this key, and returns that one. Any other with the new key goes.
    pub fn replace(&mut self, key: &str, entry: Entry) -> Option<Entry> {
        self.entry(key)?;
        if entry.key != key {
            self.remove(&entry.key);
        }
        match &mut self.0 {
            Entries::Narrow(entries) => {
                let at = position(entries, key)?;
                Some(std::mem::replace(entries.make_mut().get_mut(at)?, entry))
            }
            Entries::Wide(wide) => {
                let wide = Arc::make_mut(wide);
                let at = wide.index.remove(key)?;
                wide.index.insert(entry.key.clone(), at);
                wide.links.get_mut(at)?.entry.replace(entry)
            }
        }
    }

    /// Builds a map from entries as a source has them, and reports each one that a later one hides.
    pub(crate) fn read(entries: Vec<Entry>, mut hidden: impl FnMut(Entry, &Entry)) -> Self {
        let mut map = match entries.len() {
            0..=NARROW if are_distinct(&entries) => return Self(Entries::Narrow(entries.into())),
            0..=NARROW => Self::default(),
            length => Self(Entries::Wide(Arc::new(Wide::with_capacity(length)))),
        };
        for mut entry in entries {
            if let Some(earlier) = map.remove(&entry.key) {
                entry.is_duplicated = true;
                hidden(earlier, &entry);
            }
            map.add(entry, Place::Last);
        }
        map
    }

    /// Whether the two share their storage.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Entries::Narrow(ours), Entries::Narrow(theirs)) => std::ptr::eq(ours.as_slice(), theirs.as_slice()),
            (Entries::Wide(ours), Entries::Wide(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    /// Whether both have the same keys, with values that `agree`.
    pub(crate) fn matches(&self, other: &Self, mut agree: impl FnMut(&Value, &Value) -> bool) -> bool {
        let is_matched = |(ours, beside): (&Entry, &Entry)| {
            let theirs = if ours.key == beside.key { Some(&beside.value) } else { other.get(&ours.key) };
            theirs.is_some_and(|theirs| agree(&ours.value, theirs))
        };
        self.len() == other.len() && self.iter().zip(other.iter()).all(is_matched)
    }

    /// Adds an entry whose key is absent.
    fn add(&mut self, entry: Entry, place: Place<'_>) {
        match &mut self.0 {
            Entries::Narrow(entries) if entries.len() < NARROW => {
                let at = match place {
                    Place::Last => None,
                    Place::After(key) => position(entries, key).map(|at| at + 1),
                    Place::Before(key) => position(entries, key),
                };
                match at {
                    Some(at) => entries.insert(at, entry),
                    None => entries.push(entry),
                }
            }
            Entries::Narrow(entries) => {
                let mut wide = Wide::with_capacity(2 * NARROW);
                std::mem::take(entries).into_iter().for_each(|entry| wide.link(entry, Place::Last));
                wide.link(entry, place);
                self.0 = Entries::Wide(Arc::new(wide));
            }
            Entries::Wide(wide) => Arc::make_mut(wide).link(entry, place),
        }
    }
}

/// Only a key whose length and last byte resemble an earlier one's is compared.
fn are_distinct(entries: &[Entry]) -> bool {
    let mut seen = 0_u64;
    entries.iter().enumerate().all(|(at, entry)| {
        let key = entry.key.as_bytes();
        let bit = 1 << ((key.len() * 11 + usize::from(key.last().copied().unwrap_or(0))) % 64);
        let is_new = seen & bit == 0;
        seen |= bit;
        is_new || position(&entries[..at], &entry.key).is_none()
    })
}

fn position(entries: &[Entry], key: &str) -> Option<usize> {
    entries.iter().position(|entry| entry.key == key)
}

/// The link that holds no entry and joins the last to the first.
const RING: usize = 0;

/// Every position in `index` and in a link is one of `links`, which never shrinks.
#[derive(Clone)]
struct Wide {
    links: Vec<Link>,
    index: HashMap<Text, usize>,
}

#[derive(Clone)]
struct Link {
    entry: Option<Entry>,
    previous: usize,
    next: usize,
}

impl Wide {
    fn with_capacity(capacity: usize) -> Self {
        let mut links = Vec::with_capacity(capacity + 1);
        links.push(Link { entry: None, previous: RING, next: RING });
        Self { links, index: HashMap::with_capacity_and_hasher(capacity, Default::default()) }
    }

    fn link(&mut self, entry: Entry, place: Place<'_>) {
        let next = match place {
            Place::Last => RING,
            Place::After(key) => self.index.get(key).map_or(RING, |&at| self.links[at].next),
            Place::Before(key) => self.index.get(key).copied().unwrap_or(RING),
        };
        let at = self.links.len();
        let previous = std::mem::replace(&mut self.links[next].previous, at);
        self.links[previous].next = at;
        self.index.insert(entry.key.clone(), at);
        self.links.push(Link { entry: Some(entry), previous, next });
    }

    fn unlink(&mut self, key: &str) -> Option<Entry> {
        let at = self.index.remove(key)?;
        let Link { previous, next, .. } = self.links[at];
        self.links[previous].next = next;
        self.links[next].previous = previous;
        self.links[at].entry.take()
    }
}

enum Iter<'a> {
    Narrow(std::slice::Iter<'a, Entry>),
    Wide(&'a Wide, usize),
}

impl<'a> Iterator for Iter<'a> {
    type Item = &'a Entry;

    fn next(&mut self) -> Option<&'a Entry> {
        match self {
            Self::Narrow(entries) => entries.next(),
            Self::Wide(wide, at) => {
                let next = wide.links.get(*at)?.next;
                let entry = wide.links.get(next)?.entry.as_ref()?;
                *at = next;
                Some(entry)
            }
        }
    }
}

impl Default for Map {
    fn default() -> Self {
        Self(Entries::Narrow(EcoVec::new()))
    }
}

impl std::fmt::Debug for Map {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.iter().map(|entry| (&entry.key, &entry.value.data))).finish()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.is_same(other) || self.matches(other, Value::eq)
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Self {
        let mut map = Self::default();
        pairs.into_iter().for_each(|(key, value)| map.insert(key, value));
        map
    }
}
