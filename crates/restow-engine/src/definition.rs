//! The files that people write to configure restow, read into types with errors that show the line.

use std::borrow::Cow;
use std::sync::Arc;

use restow_document::{Document, Format, Origin, Syntax, Text, Value};
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::expr::{Expr, Functions};
use crate::path::{Path, scalar_text};
use crate::{Diagnostic, Location};

/// A parsed configuration, schema or migration file.
#[derive(Clone, Debug)]
pub struct Definition {
    name: Text,
    root: Value,
    /// None if it was built by a program or from arguments.
    document: Option<Arc<Document>>,
}

/// Gives a definition the files that it names.
pub trait Includes {
    /// The name and text of the file that the definition `from` calls `path`.
    fn read(&self, from: &str, path: &str) -> Result<(String, String), Diagnostic>;
}

impl Definition {
    /// Parses YAML, or JSON if the name says so.
    pub fn parse(name: &str, text: &str) -> Result<Self, Diagnostic> {
        let format = Format::of_path(name).filter(|format| matches!(format, Format::Json | Format::Jsonc));
        let failed = |error: &_| Diagnostic::of_document(error, Location::file(name), text, 1);
        let document = Document::parse(text.to_owned(), &Syntax::new(format.unwrap_or(Format::Yaml)));
        let document = document.map_err(|error| failed(&error))?;
        // A repeated key would silently drop half of what its author meant.
        match document.warnings().first() {
            Some(warning) => Err(failed(warning)),
            None => Ok(Self { name: name.into(), root: document.root().clone(), document: Some(Arc::new(document)) }),
        }
    }

    /// A definition that is in no file.
    pub fn of_value(root: Value) -> Self {
        Self { name: Text::new(), root, document: None }
    }

    /// The file's name, as messages show it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's content.
    pub fn root(&self) -> &Value {
        &self.root
    }

    /// Reads a part of this file into a type.
    pub fn decode<T: DeserializeOwned>(&self, value: &Value) -> Result<T, Diagnostic> {
        restow_document::from_value(value).map_err(|error| {
            self.blame(error.origin().or(value.origin()), Diagnostic::new("invalid-definition", error))
        })
    }

    /// Places a problem at a key or value of this file.
    pub fn blame(&self, origin: Option<Origin>, problem: Diagnostic) -> Diagnostic {
        let Some(document) = &self.document else { return problem };
        problem.at(Location::file(&self.name).narrowed(
            document.text(),
            origin.and_then(|origin| document.span(origin)),
            1,
        ))
    }

    pub(crate) fn invalid(&self, origin: Option<Origin>, message: impl std::fmt::Display) -> Diagnostic {
        self.blame(origin, Diagnostic::new("invalid-definition", message))
    }

    pub(crate) fn path(&self, written: &Written) -> Result<Path, Diagnostic> {
        Path::parse(&written.text).map_err(|problem| self.blame(written.origin, problem))
    }

    pub(crate) fn paths(&self, written: &WrittenList) -> Result<Vec<Path>, Diagnostic> {
        written.0.iter().map(|path| self.path(path)).collect()
    }

    /// A path to exactly one field of a record.
    pub(crate) fn field(&self, written: &Written) -> Result<Vec<Text>, Diagnostic> {
        let keys = self.path(written)?.keys().filter(|keys| !keys.is_empty());
        keys.ok_or_else(|| self.invalid(written.origin, format!("`{}` must name one field", written.text)))
    }

    pub(crate) fn expr(&self, written: &Written, functions: &Functions) -> Result<Expr, Diagnostic> {
        Expr::compile(&written.text, functions).map_err(|error| self.blame(written.origin, error.into()))
    }

    /// What some text has been compiled to, as a condition.
    pub(crate) fn condition(&self, written: &Written, compiled: Expr) -> Result<Expr, Diagnostic> {
        compiled.into_condition().map_err(|error| self.blame(written.origin, error.into()))
    }

    /// The name and text of a file that this one names.
    pub(crate) fn include(&self, path: &Written, includes: &dyn Includes) -> Result<(String, String), Diagnostic> {
        includes.read(&self.name, &path.text).map_err(|problem| self.blame(path.origin, problem))
    }

    /// Adds the definitions in the file that `functions:` names, and gives their source too.
    pub(crate) fn functions(
        &self,
        path: Option<&Written>,
        base: &Functions,
        includes: &dyn Includes,
    ) -> Result<(Functions, String), Diagnostic> {
        let Some(path) = path else { return Ok((base.clone(), String::new())) };
        let (name, source) = self.include(path, includes)?;
        let functions = base.with_definitions(&source).map_err(|error| {
            let location = Location::file(&name).narrowed(&source, error.span(), 1);
            Diagnostic::from(error).at(location)
        })?;
        Ok((functions, source))
    }
}

/// A scalar of a definition, read as text, that remembers where it stands.
#[derive(Clone, Debug)]
pub struct Written {
    /// What was written.
    pub text: Text,
    /// Where.
    pub origin: Option<Origin>,
}

impl Written {
    /// Reads a scalar.
    pub fn of(value: &Value) -> Result<Self, String> {
        let text =
            scalar_text(value).ok_or_else(|| format!("expected text but found {}; put it in quotes", value.kind()))?;
        Ok(Self { text, origin: value.origin() })
    }
}

impl From<&str> for Written {
    fn from(text: &str) -> Self {
        Self { text: text.into(), origin: None }
    }
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl JsonSchema for Written {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

/// One scalar or a list of them.
#[derive(Clone, Debug, Default)]
pub struct WrittenList(pub Vec<Written>);

impl WrittenList {
    /// The texts.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|written| written.text.as_str())
    }
}

impl<'de> Deserialize<'de> for WrittenList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let items = value.as_list().unwrap_or(std::slice::from_ref(&value));
        items.iter().map(Written::of).collect::<Result<_, _>>().map(Self).map_err(D::Error::custom)
    }
}

impl JsonSchema for WrittenList {
    fn schema_name() -> Cow<'static, str> {
        "OneOrMany".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [Written::json_schema(generator), Vec::<Written>::json_schema(generator)] })
    }
}

/// For a field where `null` is a value, not the lack of one.
pub(crate) fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
