//! [`Value`] as jaq sees it.

use std::fmt::{self, Display};
use std::ops::Deref;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{Error, ValR, ValT, ValX};
use restow_document::{Data, List, Map, Number, Text, Value};

use super::budget::{self, Limit, MAX_NESTING, Size};
use super::paths;
use crate::canonical::{brief, compact_json};

/// A result whose error the expression can catch.
pub(super) type Outcome<T = Val> = Result<T, Error<Val>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Val {
    value: Value,
    /// At least the levels of lists and mappings that the expression has built above what it was given.
    /// It lets nesting be limited without a walk of every new value.
    built: usize,
}

impl Val {
    /// A scalar, or a value from outside the expression.
    pub(super) fn given(value: impl Into<Value>) -> Self {
        Self { value: value.into(), built: 0 }
    }

    /// A value with at most `built` new levels. One that nests too deep ends the evaluation.
    pub(super) fn built(value: impl Into<Value>, built: usize) -> Self {
        let value = value.into();
        if built <= MAX_NESTING {
            return Self { value, built };
        }
        match Size::of(&value) {
            Ok(size) if size.nesting <= MAX_NESTING => Self { value, built: size.nesting },
            _ => {
                budget::pass(Limit::Nesting);
                Self::default()
            }
        }
    }

    /// A new string, paid for.
    pub(super) fn text(text: impl Into<Text>) -> Self {
        let text = text.into();
        budget::bytes(text.len()).map_or_else(|_| Self::default(), |()| Self::given(text))
    }

    /// A new mapping.
    pub(super) fn from_entries<K: Into<Text>>(entries: impl IntoIterator<Item = (K, Self)>) -> Outcome {
        let (mut map, mut built) = (Map::default(), 0);
        for (key, value) in entries {
            let key = key.into();
            budget::items(2)?;
            budget::scan(key.len())?;
            built = built.max(value.built);
            map.insert(key, value.value);
        }
        Ok(Self::built(map, built + 1))
    }

    /// An item or an entry's value of this one.
    pub(super) fn child(&self, value: &Value) -> Self {
        Self { value: value.clone(), built: self.built.saturating_sub(1) }
    }

    pub(super) fn levels(&self) -> usize {
        self.built
    }

    pub(super) fn into_value(self) -> Value {
        self.value
    }

    /// The value as a result. What was built must fit the budget when written out, however much it shares.
    pub(super) fn into_checked(self) -> Value {
        if self.built > 0 && Size::written(&self).is_ok_and(|size| size.nesting > MAX_NESTING) {
            budget::pass(Limit::Nesting);
        }
        self.value
    }

    pub(super) fn is_true(&self) -> bool {
        !matches!(self.data, Data::Null | Data::Bool(false))
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// The text of a string or a date, with reading it paid for.
    pub(super) fn string(&self) -> Outcome<&str> {
        let text = self.as_str().ok_or_else(|| self.is_not("a string"))?;
        budget::scan(text.len())?;
        Ok(text)
    }

    pub(super) fn number(&self) -> Outcome<&Number> {
        let Data::Number(number) = &self.data else { return Err(self.is_not("a number")) };
        budget::scan(number.as_str().len())?;
        Ok(number)
    }

    /// The items of a list, with reading them paid for.
    pub(super) fn items(&self) -> Outcome<impl DoubleEndedIterator<Item = Self>> {
        let items = self.as_list().ok_or_else(|| self.is_not("a list"))?;
        budget::steps(items.len())?;
        Ok(items.iter().map(|item| self.child(item)))
    }

    pub(super) fn is_not(&self, expected: &str) -> Error<Self> {
        fail(format_args!("expected {expected}, found {self}"))
    }

    /// JSON, or a string's own text.
    pub(super) fn into_text(self) -> Outcome {
        match &self.data {
            Data::String(_) => Ok(self),
            Data::Date(text) => Ok(Self::given(text.clone())),
            _ => self.to_json(compact_json),
        }
    }

    pub(super) fn to_json(&self, write: impl FnOnce(&Value) -> String) -> Outcome {
        budget::fits_text(Size::written(self)?.text)?;
        Ok(Self::text(write(self)))
    }

    /// The keys or indexes with their values. It ends with an error once the budget is spent.
    fn members<T: 'static>(self, member: fn(Key, Self) -> T) -> BoxIter<'static, ValR<T, Self>> {
        let count = match &self.data {
            Data::List(items) => items.len(),
            Data::Map(map) => map.len(),
            _ => return box_once(Err(fail(format_args!("cannot iterate over {self}")))),
        };
        let (mut spent, mut batch) = (false, Vec::new().into_iter());
        Box::new((0..count).map_while(move |index| {
            if spent {
                return None;
            }
            if let Err(limit) = budget::steps(1) {
                spent = true;
                return Some(Err(limit.into()));
            }
            let Data::Map(map) = &self.data else {
                return Some(Ok(member(Key::Index(index), self.child(self.as_list()?.get(index)?))));
            };
            // A mapping has no iterator that owns it. Batches that double keep both a whole walk and its start cheap.
            if batch.len() == 0 {
                let entries = map.iter().skip(index).take(index.max(16));
                batch = Vec::from_iter(entries.map(|entry| (entry.key.clone(), self.child(&entry.value)))).into_iter();
            }
            batch.next().map(|(key, value)| Ok(member(Key::Name(key), value)))
        }))
    }
}

enum Key {
    Name(Text),
    Index(usize),
}

pub(super) fn fail(message: impl Display) -> Error<Val> {
    Error::str(message)
}

impl From<Limit> for Error<Val> {
    fn from(_: Limit) -> Self {
        // The budget remembers which limit it was.
        Self::new(Val::default())
    }
}

impl Deref for Val {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

/// A description for messages.
impl Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.write_str("null") } else { write!(f, "{} ({})", self.kind(), brief(self)) }
    }
}

impl From<bool> for Val {
    fn from(truth: bool) -> Self {
        Self::given(truth)
    }
}

impl From<isize> for Val {
    fn from(number: isize) -> Self {
        Self::given(number as i64)
    }
}

impl From<usize> for Val {
    fn from(number: usize) -> Self {
        Self::given(number as i64)
    }
}

impl From<String> for Val {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

/// A slice as a step of a path.
impl From<Range<Self>> for Val {
    fn from(range: Range<Self>) -> Self {
        Self::from_entries([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
            .unwrap_or_default()
    }
}

impl FromIterator<Self> for Val {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        let (mut list, mut built) = (List::new(), 0);
        for item in items {
            if budget::items(1).is_err() {
                return Self::default();
            }
            built = built.max(item.built);
            list.push(item.value);
        }
        Self::built(list, built + 1)
    }
}

impl ValT for Val {
    fn from_num(text: &str) -> Outcome {
        super::arithmetic::parse(text).ok_or_else(|| fail(format_args!("{text} is not a number")))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> Outcome {
        let entries = entries.into_iter().map(|(key, value)| match key.value.data {
            Data::String(key) | Data::Date(key) => Ok((key, value)),
            _ => Err(key.is_not("a string as a key")),
        });
        Self::from_entries(entries.collect::<Outcome<Vec<_>>>()?)
    }

    fn key_values(self) -> BoxIter<'static, ValR<(Self, Self), Self>> {
        self.members(|key, value| match key {
            Key::Name(name) => (Self::given(name), value),
            Key::Index(index) => (index.into(), value),
        })
    }

    fn values(self) -> BoxIter<'static, Outcome> {
        self.members(|_, value| value)
    }

    fn index(self, key: &Self) -> Outcome {
        paths::get(&self, key)
    }

    fn range(self, range: Range<&Self>) -> Outcome {
        paths::slice(&self, range.start.map(Deref::deref), range.end.map(Deref::deref))
    }

    // `lower` turns every assignment into a call of `!update`, so jaq has no use for the next three.

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        Err(Error::path_expr(self).into())
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        _: &Self,
        opt: Opt,
        update: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        self.map_values(opt, update)
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        _: Range<&Self>,
        opt: Opt,
        update: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        self.map_values(opt, update)
    }

    fn as_bool(&self) -> bool {
        self.is_true()
    }

    fn into_string(self) -> Self {
        // Only a spent budget fails here.
        self.into_text().unwrap_or_default()
    }
}
