//! Why an expression did not compile or gave no value.

use std::ops::Range;

use jaq_core::Exn;

use super::budget::Limit;
use super::val::Val;
use crate::canonical::brief;

/// The code of an expression that passed a limit.
pub(crate) const LIMIT_PASSED: &str = "expression-limit";

/// Why an expression did not compile or gave no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct ExprError {
    fault: Box<Fault>,
    span: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("{message}")]
    Syntax { message: String, hint: Option<&'static str> },
    #[error("{message}")]
    UnknownFunction { message: String, hint: String },
    #[error("there is no variable `{name}`")]
    UnknownVariable { name: String, hint: String },
    #[error("{0}")]
    Failed(String),
    #[error("the expression gave no result")]
    NoResult,
    #[error("the expression gave more than one result: {0}, then {1}")]
    SeveralResults(String, String),
    #[error("{0}")]
    Limit(Limit),
}

impl Fault {
    /// An error that the expression raised and did not catch.
    pub(super) fn raised(exception: Exn<'_, Val>) -> Self {
        const LONGEST: usize = 400;
        // Anything but an error is the budget's halt, which the caller reports instead.
        let raised = exception.get_err().map(jaq_core::Error::into_val).unwrap_or_default();
        Self::Failed(match raised.as_str() {
            Some(text) if text.len() > LONGEST => format!("{}…", &text[..text.floor_char_boundary(LONGEST)]),
            Some(text) => text.to_owned(),
            None => format!("the expression raised the error {}", brief(&raised)),
        })
    }

    /// Points at `part`, if that is a slice of `source`.
    pub(super) fn at(self, part: &str, source: &str) -> ExprError {
        let start = part.as_ptr().addr().checked_sub(source.as_ptr().addr());
        let span = start.map(|start| start..start + part.len()).filter(|span| span.end <= source.len());
        ExprError { fault: Box::new(self), span }
    }
}

impl From<Fault> for ExprError {
    fn from(fault: Fault) -> Self {
        Self { fault: Box::new(fault), span: None }
    }
}

impl ExprError {
    /// A stable name for the kind of error.
    pub fn code(&self) -> &'static str {
        match *self.fault {
            Fault::Syntax { .. } => "expression-syntax",
            Fault::UnknownFunction { .. } => "unknown-function",
            Fault::UnknownVariable { .. } => "unknown-variable",
            Fault::Failed(_) => "expression-failed",
            Fault::NoResult => "expression-no-result",
            Fault::SeveralResults(..) => "expression-several-results",
            Fault::Limit(_) => LIMIT_PASSED,
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match &*self.fault {
            Fault::Syntax { hint, .. } => (*hint)?,
            Fault::UnknownFunction { hint, .. } | Fault::UnknownVariable { hint, .. } => hint,
            Fault::NoResult => "add a fallback, as in `(EXPR) // null`, or leave such records out with `where`",
            Fault::SeveralResults(..) => "collect them with `[EXPR]`, or use `first(EXPR)` or `any(EXPR; CONDITION)`",
            Fault::Limit(Limit::Steps | Limit::Calls) => "look for a loop or a recursion that never ends",
            Fault::Limit(_) | Fault::Failed(_) => return None,
        };
        Some(hint.to_owned())
    }

    /// The bytes of the source that a compile error is about.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}
