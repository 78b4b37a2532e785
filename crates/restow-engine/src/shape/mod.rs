//! The shape of a collection's records, as a JSON Schema.

mod instance;
mod keywords;
mod message;

use std::fmt;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use restow_document::Value;

use self::instance::{Records, to_serde};

/// A compiled JSON Schema. Cloning is O(1).
#[derive(Clone)]
pub struct Shape(Arc<Validator<Records>>);

/// Why a value is not a JSON Schema that can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shape is not a valid JSON Schema: {}{message}", if path.is_empty() { String::new() } else { format!("`{}` ", path.join("/")) })]
pub struct ShapeError {
    /// Keys and indexes from the schema's root to the fault.
    pub path: Vec<String>,
    /// What is wrong there.
    pub message: String,
}

/// One way in which a record does not have its shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShapeViolation {
    /// Keys and indexes from the record's root to a value that the record has.
    pub path: Vec<String>,
    /// What is wrong with that value, worded to follow its name: "must be a string, not a number (3)".
    pub message: String,
}

impl Shape {
    /// Compiles a JSON Schema of any draft, 2020-12 unless it has `$schema`. A `$ref` may only lead inside it.
    pub fn compile(schema: &Value) -> Result<Self, ShapeError> {
        keywords::check(schema, &mut Vec::new())?;
        let validator = jsonschema::options_for::<Records>().offline().build(&to_serde(schema)).map_err(|error| {
            let ShapeViolation { path, message } = violation(&error, schema);
            ShapeError { path, message }
        })?;
        Ok(Self(Arc::new(validator)))
    }

    /// Every violation, in the same order for the same record. Dates count as strings.
    pub fn check(&self, record: &Value) -> Vec<ShapeViolation> {
        if self.0.is_valid(record) {
            return Vec::new();
        }
        let mut violations = Vec::new();
        for error in self.0.iter_errors(record) {
            match error.kind() {
                ValidationErrorKind::AdditionalProperties { unexpected }
                | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                    violations.extend(unexpected.iter().map(|key| ShapeViolation {
                        path: path(&error).chain([key.clone()]).collect(),
                        message: "is not a key that the shape allows".to_owned(),
                    }));
                }
                _ => violations.push(violation(&error, record)),
            }
        }
        violations.sort_by(|a, b| (&a.path, &a.message).cmp(&(&b.path, &b.message)));
        violations.dedup();
        violations
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shape").finish_non_exhaustive()
    }
}

fn path<'a>(error: &'a ValidationError<'_>) -> impl Iterator<Item = String> + 'a {
    error.instance_path().as_str().split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

fn violation(error: &ValidationError<'_>, root: &Value) -> ShapeViolation {
    let path: Vec<_> = path(error).collect();
    let value = path.iter().try_fold(root, |value, step| match value.as_list() {
        Some(items) => items.get(step.parse::<usize>().ok()?),
        None => value.get(step),
    });
    ShapeViolation { message: message::describe(error, value.unwrap_or(root)), path }
}
