//! Values to and from Rust types.

mod decoder;
mod value;

use std::fmt::Display;

use serde::de::{self, DeserializeOwned};

use crate::{Format, Origin, Value, json};

/// Reads a Rust value out of a tree. Fields of type [`Value`] keep their origins, dates and digits.
///
/// # Errors
/// If the tree does not have the type's shape.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, DecodeError> {
    decoder::decode(std::marker::PhantomData, value)
}

/// Turns a Rust value into the tree that its JSON would read as.
///
/// # Errors
/// If JSON cannot hold it, as with a map whose keys are not scalars.
pub fn to_value<T: serde::Serialize + ?Sized>(value: &T) -> Result<Value, DecodeError> {
    let text = serde_json::to_string(value).map_err(de::Error::custom)?;
    json::read(&text, Format::Json).map(|(root, _)| root).map_err(de::Error::custom)
}

/// Why a tree and a Rust type do not fit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct DecodeError {
    message: String,
    origin: Option<Origin>,
}

impl DecodeError {
    /// The innermost key or value at fault.
    pub fn origin(&self) -> Option<Origin> {
        self.origin
    }

    fn within(self, origin: Option<Origin>) -> Self {
        Self { origin: self.origin.or(origin), ..self }
    }

    fn unknown(what: &str, name: &str, valid: &[&str]) -> Self {
        let distance = |candidate: &str| strsim::osa_distance(&name.to_lowercase(), &candidate.to_lowercase());
        let nearest = valid.iter().min_by_key(|candidate| distance(candidate));
        let advice = match nearest {
            Some(near) if distance(near) <= near.len().div_ceil(3) => format!("; did you mean `{near}`?"),
            Some(near) => format!("; the nearest is `{near}`, out of `{}`", valid.join("`, `")),
            None => String::new(),
        };
        de::Error::custom(format_args!("unknown {what} `{name}`{advice}"))
    }
}

impl de::Error for DecodeError {
    fn custom<T: Display>(message: T) -> Self {
        Self { message: message.to_string(), origin: None }
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a sequence" => "a list",
            name if name == "a map" || name.starts_with("struct ") => "a mapping",
            name => name,
        };
        let found = match found {
            de::Unexpected::Unit => "nothing".to_owned(),
            de::Unexpected::Seq => "a list".to_owned(),
            de::Unexpected::Map => "a mapping".to_owned(),
            scalar => format!("the {scalar}"),
        };
        Self::custom(format_args!("expected {expected}, found {found}"))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("value", variant, expected)
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("key", field, expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format_args!("missing key `{field}`"))
    }
}
