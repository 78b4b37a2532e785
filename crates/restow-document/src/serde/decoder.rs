//! A serde deserializer over a tree, whose errors know their origin.

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::DecodeError;
use super::value::{HANDED_OVER, WHOLE_VALUE};
use crate::{Data, Entry, Number, Value};

pub(super) fn decode<'de, S: DeserializeSeed<'de>>(seed: S, value: &Value) -> Result<S::Value, DecodeError> {
    seed.deserialize(Decoder(value)).map_err(|error| error.within(value.origin))
}

struct Decoder<'a>(&'a Value);

fn visit_number<'de, V: Visitor<'de>>(number: &Number, visitor: V) -> Result<V::Value, DecodeError> {
    match (number.as_str().parse(), number.as_i64()) {
        (Ok(natural), _) => visitor.visit_u64(natural),
        (_, Some(integer)) => visitor.visit_i64(integer),
        _ => visitor.visit_f64(number.as_f64()),
    }
}

macro_rules! wide_integers {
    ($($method:ident => $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            match &self.0.data {
                Data::Number(number) if let Ok(integer) = number.as_str().parse() => visitor.$visit(integer),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match &self.0.data {
            Data::Null => visitor.visit_unit(),
            Data::Bool(flag) => visitor.visit_bool(*flag),
            Data::Number(number) => visit_number(number, visitor),
            Data::String(text) | Data::Date(text) => visitor.visit_str(text),
            Data::List(items) => {
                let mut rest = Items(items.iter());
                let read = visitor.visit_seq(&mut rest)?;
                rest.0.next().map_or(Ok(read), |extra| Err(DecodeError::custom("too many items").within(extra.origin)))
            }
            Data::Map(map) => visitor.visit_map(Entries::new(map.iter())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        if self.0.data == Data::Null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, DecodeError> {
        if name == WHOLE_VALUE {
            HANDED_OVER.set(Some(self.0.clone()));
        }
        visitor.visit_newtype_struct(self)
    }

    // A key with nothing after it is how people write an empty list or mapping.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        if self.0.data == Data::Null { visitor.visit_seq(Items([].iter())) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0.data {
            Data::Null => visitor.visit_map(Entries::new(std::iter::empty())),
            Data::List(_) => Err(DecodeError::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, DecodeError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        match &self.0.data {
            Data::String(name) => visitor.visit_enum(StrDeserializer::new(name)),
            Data::Number(name) => visitor.visit_enum(StrDeserializer::new(name.as_str())),
            Data::Map(map) if map.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(map.iter())))
            }
            _ => Err(DecodeError::custom(format_args!(
                "expected one of `{}`, found {}",
                variants.join("`, `"),
                self.0.kind()
            ))),
        }
    }

    wide_integers!(deserialize_i128 => visit_i128, deserialize_u128 => visit_u128);

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Value>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        self.0.next().map(|item| decode(seed, item)).transpose()
    }
}

struct Entries<'a, I> {
    rest: I,
    value: Option<&'a Value>,
}

impl<I> Entries<'_, I> {
    fn new(rest: I) -> Self {
        Self { rest, value: None }
    }
}

impl<'de, 'a, I: Iterator<Item = &'a Entry>> MapAccess<'de> for Entries<'a, I> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.value = Some(&entry.value);
        let key = Value { data: Data::String(entry.key.clone()), origin: entry.origin };
        seed.deserialize(Key(&key)).map(Some).map_err(|error| error.within(entry.origin))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DecodeError> {
        decode(seed, self.value.take().unwrap_or(&Value::default()))
    }
}

/// A key is always text, but a type may want it as a number.
struct Key<'a>(&'a Value);

macro_rules! numeric_keys {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            match self.0.as_str().and_then(Number::parse) {
                Some(number) => visit_number(&number, visitor),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        Decoder(self.0).deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        if name == WHOLE_VALUE {
            Decoder(self.0).deserialize_newtype_struct(name, visitor)
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        Decoder(self.0).deserialize_enum(name, variants, visitor)
    }

    numeric_keys! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    forward_to_deserialize_any! {
        bool i128 u128 f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
