//! What a command has to say, for people or as JSON, and its exit status.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use restow::{Diagnostic, Error};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::diagnostics;

pub(crate) type Outcome = Result<Reply, Failure>;

const REFUSED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const ACTION_REQUIRED: u8 = 3;

/// A command's result.
#[derive(Default)]
pub(crate) struct Reply {
    fields: Map<String, Value>,
    exact: BTreeMap<&'static str, Box<RawValue>>,
    /// For standard output.
    text: String,
    /// For standard error, where standard output holds a document.
    note: String,
    warnings: Vec<Diagnostic>,
    /// The warnings are the result, so none is left out.
    lists_all_warnings: bool,
    is_action_required: bool,
}

pub(crate) enum Failure {
    Usage(Diagnostic),
    Failed(Error),
}

impl Reply {
    /// Adds a member to the JSON object.
    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.fields.insert(name.to_owned(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// Adds a member whose numbers keep their digits, however many those are.
    pub(crate) fn with_exact(mut self, name: &'static str, value: &restow::Value) -> Self {
        self.exact.extend(RawValue::from_string(value.to_json()).ok().map(|value| (name, value)));
        self
    }

    pub(crate) fn with_fields(mut self, object: Value) -> Self {
        if let Value::Object(fields) = object {
            self.fields.extend(fields);
        }
        self
    }

    pub(crate) fn with_text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    pub(crate) fn and_text(self, more: &str) -> Self {
        Self { text: self.text + more, ..self }
    }

    pub(crate) fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub(crate) fn with_warnings(self, warnings: Vec<Diagnostic>) -> Self {
        Self { warnings, ..self }
    }

    pub(crate) fn listing_all_warnings(self) -> Self {
        Self { lists_all_warnings: true, ..self }
    }

    pub(crate) fn requiring_action(self, is_action_required: bool) -> Self {
        Self { is_action_required, ..self }
    }
}

impl Failure {
    pub(crate) fn usage(message: impl std::fmt::Display) -> Self {
        Self::Usage(Diagnostic::new("usage", message.to_string().trim_start_matches("error: ").trim_end()))
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// What `--json` prints.
#[derive(Serialize)]
struct Object {
    status: &'static str,
    errors: Vec<Value>,
    warnings: Vec<Value>,
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(flatten)]
    exact: BTreeMap<&'static str, Box<RawValue>>,
}

/// Prints an outcome, and gives its exit status.
pub(crate) fn deliver(outcome: Outcome, as_json: bool) -> ExitCode {
    let (status, errors, reply) = match outcome {
        Ok(reply) => (if reply.is_action_required { ACTION_REQUIRED } else { 0 }, Vec::new(), reply),
        Err(Failure::Usage(problem)) => (WRONG_USAGE, vec![problem], Reply::default()),
        Err(Failure::Failed(error)) => {
            let is_required = matches!(error, Error::StorageMigrationRequired { .. } | Error::RecoveryRequired(_));
            let problems = error.into_problems();
            (
                if is_required { ACTION_REQUIRED } else { REFUSED },
                problems.errors,
                Reply::default().with_warnings(problems.warnings),
            )
        }
    };
    let has_committed =
        reply.fields.get("dryRun") == Some(&false.into()) && reply.fields.get("files").is_some_and(|files| files != 0);
    let text = if as_json {
        let list = |problems: &[Diagnostic]| problems.iter().map(diagnostics::json).collect::<Vec<_>>();
        let status = if errors.is_empty() { "ok" } else { "error" };
        let object = Object {
            status,
            errors: list(&errors),
            warnings: list(&reply.warnings),
            fields: reply.fields,
            exact: reply.exact,
        };
        serde_json::to_string_pretty(&object).unwrap_or_default() + "\n"
    } else {
        diagnostics::print_warnings(&reply.warnings, reply.lists_all_warnings);
        diagnostics::print_errors(&errors);
        note(&reply.note);
        reply.text
    };
    match print(text.as_bytes()) {
        Err(problem) if status == 0 => {
            diagnostics::print_errors(&[problem]);
            // Any other status would say that the store is as it was.
            if has_committed { ExitCode::SUCCESS } else { REFUSED.into() }
        }
        _ => status.into(),
    }
}

/// Writes to standard output. A reader that has gone away, such as `head`, is no error.
pub(crate) fn print(bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut output = std::io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::new("io", format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, in colour if that is a terminal. There is nowhere to report a failure.
pub(crate) fn note(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
