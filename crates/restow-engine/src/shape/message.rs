//! The validator's errors in plain words.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use restow_document::{Data, Value};

use crate::canonical::brief;

/// What is wrong with `value`, worded to follow its name.
pub(super) fn describe(error: &ValidationError<'_>, value: &Value) -> String {
    let found = brief(value);
    match error.kind() {
        Kind::Required { property } => format!("lacks the required key {property}"),
        Kind::Type { .. } => format!("must be {}, not {}", types(error).join(" or "), described(value)),
        Kind::Constant { expected_value } => format!("must be {}, not {found}", shortened(expected_value.to_string())),
        Kind::Enum { options } => {
            let options: Vec<_> = options.as_array().into_iter().flatten().map(ToString::to_string).collect();
            format!("must be one of {}, not {found}", shortened(options.join(", ")))
        }
        Kind::Minimum { limit } => format!("must be at least {limit}, not {found}"),
        Kind::Maximum { limit } => format!("must be at most {limit}, not {found}"),
        Kind::ExclusiveMinimum { limit } => format!("must be more than {limit}, not {found}"),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}, not {found}"),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}, not {found}"),
        Kind::MinLength { limit } => format!("must have at least {}", count(*limit, "character")),
        Kind::MaxLength { limit } => format!("must have at most {}", count(*limit, "character")),
        Kind::MinItems { limit } => format!("must have at least {}", count(*limit, "item")),
        Kind::MaxItems { limit } => format!("must have at most {}", count(*limit, "item")),
        Kind::AdditionalItems { limit } => format!("must have at most {}", count(*limit as u64, "item")),
        Kind::MinProperties { limit } => format!("must have at least {}", count(*limit, "key")),
        Kind::MaxProperties { limit } => format!("must have at most {}", count(*limit, "key")),
        Kind::Pattern { pattern } => format!("must match `{}`, and {found} does not", shortened(pattern.clone())),
        Kind::Format { format } => format!("must have the format {format}, and {found} does not"),
        Kind::UniqueItems => "must not repeat an item".to_owned(),
        Kind::Contains => "has no item that fits `contains`".to_owned(),
        Kind::FalseSchema => "is not allowed".to_owned(),
        Kind::Not { .. } => format!("must not fit the shape under `not`, and {found} does"),
        Kind::OneOfMultipleValid { .. } => "fits more than one of the shapes under `oneOf`".to_owned(),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => alternatives(error, context, value),
        Kind::PropertyNames { error } => {
            let key = Value::from(error.instance().as_str().unwrap_or_default());
            format!("has the key {}, which {}", brief(&key), describe(error, &key))
        }
        Kind::Referencing(error) => format!("has a reference that does not lead inside the shape: {error}"),
        _ => format!("does not fit `{}`: {}", error.kind().keyword(), error.masked()),
    }
}

/// Names the types where the alternatives differ in nothing else, or else the fault in the one of the right type.
fn alternatives(error: &ValidationError<'_>, branches: &[Vec<ValidationError<'_>>], value: &Value) -> String {
    let here = |inner: &&ValidationError<'_>| inner.instance_path() == error.instance_path();
    let wrong_type = |branch: &[ValidationError<'_>]| -> Vec<_> {
        branch.iter().filter(|inner| inner.instance_path() == error.instance_path()).flat_map(types).collect()
    };
    let plausible: Vec<_> = branches.iter().filter(|branch| wrong_type(branch).is_empty()).collect();
    match plausible.as_slice() {
        [] => {
            let types: Vec<_> = branches.iter().flat_map(|branch| wrong_type(branch)).collect();
            format!("must be {}, not {}", types.join(" or "), described(value))
        }
        [only] if let Some(inner) = only.iter().find(here) => describe(inner, value),
        _ => format!("fits none of the shapes under `{}`", error.kind().keyword()),
    }
}

/// The types that a `type` error asks for.
fn types(error: &ValidationError<'_>) -> Vec<&'static str> {
    let name = |kind| match kind {
        JsonType::Null => "null",
        JsonType::Boolean => "a boolean",
        JsonType::Integer => "an integer",
        JsonType::Number => "a number",
        JsonType::String => "a string",
        JsonType::Array => "a list",
        JsonType::Object => "a mapping",
    };
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(kind) } => vec![name(*kind)],
        Kind::Type { kind: TypeKind::Multiple(kinds) } => kinds.iter().map(name).collect(),
        _ => Vec::new(),
    }
}

fn described(value: &Value) -> String {
    match value.data {
        Data::Null | Data::List(_) | Data::Map(_) => value.kind().to_owned(),
        _ => format!("{} ({})", value.kind(), brief(value)),
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn shortened(text: String) -> String {
    const LONGEST: usize = 120;
    if text.len() > LONGEST { format!("{}…", &text[..text.floor_char_boundary(LONGEST)]) } else { text }
}
