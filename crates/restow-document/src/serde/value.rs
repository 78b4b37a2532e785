//! `Serialize` and `Deserialize` for [`Value`].

use std::cell::Cell;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Data, List, Map, Number, Value};

/// The name by which a `Value` asks our own deserializer for the value itself.
pub(super) const WHOLE_VALUE: &str = "$restow::Value";

thread_local! {
    /// Serde's data model has no room for origins, so the answer travels beside it.
    pub(super) static HANDED_OVER: Cell<Option<Value>> = const { Cell::new(None) };
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.data {
            Data::Null => serializer.serialize_unit(),
            Data::Bool(flag) => serializer.serialize_bool(*flag),
            Data::Number(number) => number.serialize(serializer),
            Data::String(text) | Data::Date(text) => serializer.serialize_str(text),
            Data::List(items) => serializer.collect_seq(items),
            Data::Map(map) => serializer.collect_map(map.iter().map(|entry| (entry.key.as_str(), &entry.value))),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.as_str();
        match self.as_i64() {
            Some(integer) if text != "-0" => serializer.serialize_i64(integer),
            _ if !self.is_finite() || serde_json::to_string(&self.as_f64()).is_ok_and(|shortest| shortest == text) => {
                serializer.serialize_f64(self.as_f64())
            }
            _ => serde_json::from_str::<&RawValue>(text).map_err(ser::Error::custom)?.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(WHOLE_VALUE, AnyValue)
    }
}

struct AnyValue;

fn integer<E: de::Error>(number: impl ToString) -> Result<Value, E> {
    Number::parse(&number.to_string()).map(Value::from).ok_or_else(|| E::custom("not a number"))
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        HANDED_OVER.take().map_or_else(|| deserializer.deserialize_any(self), Ok)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        Value::deserialize(deserializer)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::default())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::default())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        integer(number)
    }

    fn visit_i128<E: de::Error>(self, number: i128) -> Result<Value, E> {
        integer(number)
    }

    fn visit_u128<E: de::Error>(self, number: u128) -> Result<Value, E> {
        integer(number)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).collect::<Result<List, _>>().map(Value::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_entry::<String, Value>().transpose())
            .collect::<Result<Map, _>>()
            .map(Value::from)
    }
}
