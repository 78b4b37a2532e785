//! The one tree that every format reads into.

use crate::{Map, Number, Origin, date};

/// A string that is cheap to clone.
pub type Text = ecow::EcoString;

/// A sequence that is cheap to clone and copied on write.
pub type List = ecow::EcoVec<Value>;

/// A node of a document. Cloning is O(1), and equality ignores origin, spelling and key order.
#[derive(Clone, Debug, Default)]
pub struct Value {
    /// What the node holds.
    pub data: Data,
    pub(crate) origin: Option<Origin>,
}

/// What a [`Value`] holds.
#[derive(Clone, Debug, Default)]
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

impl Value {
    /// Where this value was read from.
    pub fn origin(&self) -> Option<Origin> {
        self.origin
    }

    /// A date, a time or both, if the text is one in YAML's or TOML's syntax and is in the calendar.
    pub fn date(text: &str) -> Option<Self> {
        date::normalize(text).map(|_| Data::Date(text.into()).into())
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

impl Value {
    /// Whether the two are certainly equal, judged without looking inside a collection.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::List(ours), Data::List(theirs)) => std::ptr::eq(ours.as_slice(), theirs.as_slice()),
            (Data::Map(ours), Data::Map(theirs)) => ours.is_same(theirs),
            (ours, theirs) => ours == theirs,
        }
    }

    /// The items of a sequence or the values of a mapping.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Value> {
        let values = self.as_map().into_iter().flat_map(|map| map.iter().map(|entry| &entry.value));
        self.as_list().unwrap_or_default().iter().chain(values)
    }

    pub(crate) fn is_collection(&self) -> bool {
        matches!(self.data, Data::List(_) | Data::Map(_))
    }

    pub(crate) fn has_children(&self) -> bool {
        match &self.data {
            Data::List(items) => !items.is_empty(),
            Data::Map(map) => !map.is_empty(),
            _ => false,
        }
    }

    /// Whether both are sequences or both are mappings.
    pub(crate) fn is_collection_like(&self, other: &Self) -> bool {
        matches!((&self.data, &other.data), (Data::List(_), Data::List(_)) | (Data::Map(_), Data::Map(_)))
    }

    /// Whether collections nest more than `levels` deep.
    pub(crate) fn is_deeper_than(&self, levels: usize) -> bool {
        let is_deeper = |member: &Self, levels| member.is_collection() && member.is_deeper_than(levels);
        match (&self.data, levels.checked_sub(1)) {
            (Data::List(items), Some(rest)) => items.iter().any(|item| is_deeper(item, rest)),
            (Data::Map(map), Some(rest)) => map.iter().any(|entry| is_deeper(&entry.value, rest)),
            _ => self.is_collection(),
        }
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(ours), Self::Bool(theirs)) => ours == theirs,
            (Self::Number(ours), Self::Number(theirs)) => ours == theirs,
            (Self::String(ours), Self::String(theirs)) | (Self::Date(ours), Self::Date(theirs)) => ours == theirs,
            (Self::List(ours), Self::List(theirs)) => {
                std::ptr::eq(ours.as_slice(), theirs.as_slice()) || ours == theirs
            }
            (Self::Map(ours), Self::Map(theirs)) => ours == theirs,
            _ => false,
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
