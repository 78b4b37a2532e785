//! [`Value`] as the validator sees it, without a copy.

use std::borrow::Cow;
use std::collections::HashSet;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, JsonNumber, Node, NodeIdentity, Object};
use restow_document::{Data, Map, Number, Text, Value};

use crate::canonical::canonical_json;
use crate::decimal::Decimal;

/// Tells the validator our types.
pub(super) struct Records;

impl Json for Records {
    type Node<'a> = &'a Value;
    type PreparedKey = Text;
    type StringBuffer = Value;

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Text {
        key.into()
    }

    fn with_string_node<T>(buffer: &mut Value, string: &str, f: impl FnOnce(&Value) -> T) -> T {
        *buffer = string.into();
        f(buffer)
    }
}

impl<'a> Node<'a, Records> for &'a Value {
    type Object = &'a Map;
    type Array = &'a [Value];
    type Number = Digits<'a>;

    fn as_object(&self) -> Option<&'a Map> {
        self.as_map()
    }

    fn as_array(&self) -> Option<&'a [Value]> {
        self.as_list()
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Digits<'a>> {
        if let Data::Number(number) = &self.data { Some(Digits(number)) } else { None }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Data::Bool(truth) = self.data { Some(truth) } else { None }
    }

    fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    fn json_type(&self) -> JsonType {
        match self.data {
            Data::Null => JsonType::Null,
            Data::Bool(_) => JsonType::Boolean,
            Data::Number(_) => JsonType::Number,
            Data::String(_) | Data::Date(_) => JsonType::String,
            Data::List(_) => JsonType::Array,
            Data::Map(_) => JsonType::Object,
        }
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(to_serde(self))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Value>(self).addr()))
    }
}

impl<'a> Object<'a, Records> for &'a Map {
    type Node = &'a Value;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, &'a Value)> + 'a>;

    fn len(&self) -> usize {
        Map::len(self)
    }

    fn get(&self, key: &Text) -> Option<&'a Value> {
        Map::get(self, key)
    }

    fn members(&self) -> Self::MembersIter {
        Box::new(self.iter().map(|entry| (entry.key.as_str(), &entry.value)))
    }
}

impl<'a> Array<'a, Records> for &'a [Value] {
    type Node = &'a Value;
    type ElementsIter = std::slice::Iter<'a, Value>;

    fn len(&self) -> usize {
        <[Value]>::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.iter()
    }

    /// Unlike the default, this tells apart integers that round to the same float.
    fn is_unique(&self) -> bool {
        let mut seen = HashSet::new();
        self.iter().all(|item| seen.insert(canonical_json(item)))
    }
}

pub(super) struct Digits<'a>(&'a Number);

impl JsonNumber for Digits<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.as_str().parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.as_i64()
    }

    fn as_f64(&self) -> Option<f64> {
        Some(self.0.as_f64())
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.as_str().into()
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        // `serde_json` has no infinity or NaN, so the largest float or zero stands in.
        let float = || serde_json::Number::from_f64(self.0.as_f64().clamp(f64::MIN, f64::MAX));
        let integer = self.as_i64().map(Into::into).or_else(|| self.as_u64().map(Into::into));
        Cow::Owned(integer.or_else(float).unwrap_or_else(|| 0.into()))
    }

    fn is_integer(&self) -> bool {
        self.0.is_integer() || Decimal::of(self.0).is_some_and(|decimal| decimal.is_integer())
    }

    fn is_written_as_integer(&self) -> bool {
        self.0.is_integer()
    }
}

/// For the schema itself, and for values that break it.
pub(super) fn to_serde(value: &Value) -> serde_json::Value {
    match &value.data {
        Data::Null => serde_json::Value::Null,
        Data::Bool(truth) => (*truth).into(),
        Data::Number(number) => Digits(number).to_number().into_owned().into(),
        Data::String(text) | Data::Date(text) => text.as_str().into(),
        Data::List(items) => items.iter().map(to_serde).collect(),
        Data::Map(map) => map.iter().map(|entry| (entry.key.as_str(), to_serde(&entry.value))).collect(),
    }
}
