//! What an expression can see of the record that it runs on.

use restow_document::{Text, Value};

use crate::Diagnostic;
use crate::expr::{Env, Expr, Variable};
use crate::path::{Match, scalar_text};
use crate::record::Record;

/// Finds the record that a reference names.
pub(crate) trait Resolver: Sync {
    fn follow(&self, from: &Record<'_>, reference: &Value) -> Result<Value, String>;
}

/// For records that are read on their own.
pub(crate) struct Isolated;

impl Resolver for Isolated {
    fn follow(&self, _: &Record<'_>, _: &Value) -> Result<Value, String> {
        Err("`follow` cannot be used here: it needs a declared reference, in an operation, a rule or a derived field"
            .into())
    }
}

/// A record as its expressions see it.
#[derive(Clone, Copy)]
pub(crate) struct Bindings<'b> {
    record: &'b Record<'b>,
    resolver: &'b dyn Resolver,
    /// The path that `$value` stands for.
    keys: &'b [Text],
    /// How many of those keys lead to `.`.
    focus: usize,
}

impl<'b> Bindings<'b> {
    pub(crate) fn new(record: &'b Record<'b>, resolver: &'b dyn Resolver) -> Self {
        Self { record, resolver, keys: &[], focus: 0 }
    }

    /// With `$value` at some keys, and `.` still the record.
    pub(crate) fn of_field(self, keys: &'b [Text]) -> Self {
        Self { keys, ..self }
    }

    /// With `.` as what the last wildcard matched.
    pub(crate) fn of_match(self, found: &'b Match) -> Self {
        Self { keys: &found.keys, focus: found.captures.last().map_or(0, |capture| capture.end), ..self }
    }

    /// With `.` as the value at some keys.
    pub(crate) fn of_value(self, keys: &'b [Text]) -> Self {
        Self { keys, focus: keys.len(), ..self }
    }

    fn input(&self) -> Value {
        self.record.get(&self.keys[..self.focus]).unwrap_or_default()
    }

    pub(crate) fn eval(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        expr.eval(&self.input(), self).map_err(|error| self.record.blame(self.keys, error.into()))
    }

    /// Whether a condition holds. No condition always does.
    pub(crate) fn test(&self, condition: Option<&Expr>) -> Result<bool, Diagnostic> {
        let holds = condition.map_or(Ok(true), |expr| expr.test(&self.input(), self));
        holds.map_err(|error| self.record.blame(self.keys, error.into()))
    }

    /// The result of an expression that must give text. `what` names it in the error.
    pub(crate) fn text(&self, expr: &Expr, what: &str) -> Result<Text, Diagnostic> {
        let value = self.eval(expr)?;
        scalar_text(&value).ok_or_else(|| {
            let message = format!("{what} must be a string, but `{}` gives {}", expr.source().trim(), value.kind());
            self.record.blame(self.keys, Diagnostic::new("wrong-type", message))
        })
    }
}

impl Env for Bindings<'_> {
    fn variable(&self, which: Variable) -> Value {
        let record = self.record;
        match which {
            Variable::Value => record.get(self.keys).unwrap_or_default(),
            Variable::Record => record.data.clone(),
            Variable::Old => record.old.clone(),
            Variable::Key => record.key().map(Value::from).unwrap_or_default(),
            Variable::Body => record.body_value().unwrap_or_default(),
            Variable::File => record.place.file.clone().into(),
            Variable::Store => record.place.store.clone().into(),
        }
    }

    fn follow(&self, reference: &Value) -> Result<Value, String> {
        self.resolver.follow(self.record, reference)
    }
}
