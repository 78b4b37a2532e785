//! The one tree that every format reads into.

use std::sync::Arc;

/// A string that is cheap to clone.
pub type Text = ecow::EcoString;

/// A sequence that is cheap to clone and copied on write.
pub type List = ecow::EcoVec<Value>;

/// Names the piece of a parsed document that a value or an entry was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub(crate) document: u32,
    pub(crate) node: u32,
}

/// A node of a document. Cloning is O(1), and equality ignores origin, spelling and key order.
#[derive(Clone, Debug, Default)]
pub struct Value {
    /// What the node holds.
    pub data: Data,
    pub(crate) origin: Option<Origin>,
}

/// What a [`Value`] holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Data {
    /// No value.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number of any size.
    Number(Number),
    /// A string.
    String(Text),
    /// A YAML or TOML date, time or both, as written.
    Date(Text),
    /// A sequence.
    List(List),
    /// An ordered mapping.
    Map(Map),
}

/// A number that keeps its digits.
#[derive(Clone, Debug, PartialEq)]
pub struct Number(Text);

impl Number {
    /// Reads a number in JSON's syntax.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse::<f64>().ok().map(|_| Self(text.into()))
    }

    /// The number in JSON's syntax, as written if it was written so; or `inf`, `-inf` or `nan`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The number, if it is written as an integer and fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// The nearest float.
    pub fn as_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// Whether it has neither fraction nor exponent.
    pub fn is_integer(&self) -> bool {
        self.0.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self(ecow::eco_format!("{number}"))
    }
}

impl From<f64> for Number {
    fn from(number: f64) -> Self {
        Self(ecow::eco_format!("{number:?}").to_ascii_lowercase())
    }
}

/// A key with its value. It remembers its lines, so it keeps its layout and comments when renamed or moved.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key. One that is not a string in the source is its text.
    pub key: Text,
    /// The value.
    pub value: Value,
    pub(crate) origin: Option<Origin>,
}

impl Entry {
    /// An entry that is in no document yet.
    pub fn new(key: impl Into<Text>, value: Value) -> Self {
        Self { key: key.into(), value, origin: None }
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

/// An ordered mapping, copied on write.
#[derive(Clone, Debug, Default)]
pub struct Map(Arc<Vec<Entry>>);

impl Map {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entries in order.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter()
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().rposition(|entry| entry.key == key)
    }

    /// The entry of a key; the last one if the source repeats it.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.0.get(self.position(key)?)
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value of a key, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let at = self.position(key)?;
        Some(&mut Arc::make_mut(&mut self.0)[at].value)
    }

    /// Whether the source holds this key more than once.
    pub fn is_duplicated(&self, key: &str) -> bool {
        self.0.iter().filter(|entry| entry.key == key).count() > 1
    }

    /// Overwrites the value of a key, or adds the key last.
    pub fn insert(&mut self, key: impl Into<Text>, value: Value) {
        let key = key.into();
        match self.get_mut(&key) {
            Some(held) => *held = value,
            None => self.place(Entry::new(key, value), Place::Last),
        }
    }

    /// Adds an entry whose key the map does not hold.
    pub fn place(&mut self, entry: Entry, place: Place<'_>) {
        let at = match place {
            Place::Last => None,
            Place::After(key) => self.position(key).map(|at| at + 1),
            Place::Before(key) => self.position(key),
        };
        let at = at.unwrap_or(self.len());
        Arc::make_mut(&mut self.0).insert(at, entry);
    }

    /// Takes an entry out. The others keep their order.
    pub fn remove(&mut self, key: &str) -> Option<Entry> {
        let at = self.position(key)?;
        Some(Arc::make_mut(&mut self.0).remove(at))
    }

    /// Puts an entry in the place of the one with this key, and returns that one.
    pub fn replace(&mut self, key: &str, entry: Entry) -> Option<Entry> {
        let at = self.position(key)?;
        Some(std::mem::replace(&mut Arc::make_mut(&mut self.0)[at], entry))
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|entry| self.get(&entry.key) == other.get(&entry.key))
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Self {
        let mut map = Self::default();
        pairs.into_iter().for_each(|(key, value)| map.insert(key, value));
        map
    }
}

impl Value {
    /// Where this value was read from.
    pub fn origin(&self) -> Option<Origin> {
        self.origin
    }

    /// Takes the content of `new`. Every part that stays equal keeps its order and its text.
    pub fn assign(&mut self, new: Value) {
        if *self != new {
            self.data = new.data;
        }
    }

    /// The text of a string or a date.
    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::String(text) | Data::Date(text) => Some(text),
            _ => None,
        }
    }

    /// The mapping, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        match &self.data {
            Data::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The items, if this is a sequence.
    pub fn as_list(&self) -> Option<&[Value]> {
        match &self.data {
            Data::List(items) => Some(items),
            _ => None,
        }
    }

    /// The value of a key, if this is a mapping that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The kind of value, for messages: "a string", "a mapping".
    pub fn kind(&self) -> &'static str {
        match self.data {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Number(_) => "a number",
            Data::String(_) => "a string",
            Data::Date(_) => "a date",
            Data::List(_) => "a list",
            Data::Map(_) => "a mapping",
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self { data, origin: None }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Data::$variant(source.into()).into()
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Number, f64 => Number, Number => Number, List => List, Vec<Value> => List, Map => Map);
value_from!(&str => String, String => String, Text => String);
