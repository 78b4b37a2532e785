//! Expressions: jq without a clock, an environment or input, and bounded in steps, depth and memory.
//!
//! jaq parses and runs them, directly on [`Value`]. `lower` rewrites its syntax tree so that every loop passes a
//! check of the `budget`, and `builtins` with `prelude.jq` are the only functions there are.

mod arithmetic;
mod budget;
mod builtins;
mod compile;
mod error;
mod lower;
mod order;
mod paths;
mod source;
#[cfg(test)]
mod tests;
mod val;

use std::fmt;
use std::sync::Arc;

use jaq_core::{Ctx, Vars};
use restow_document::Value;

use self::compile::Program;
use self::error::Fault;
use self::val::Val;
use crate::canonical::brief;

pub use self::error::ExprError;
pub(crate) use self::error::LIMIT_PASSED;
pub(crate) use self::order::compare;
pub use self::source::normalize;

/// A variable that an expression can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// `$value`: the value at the operation's path.
    Value,
    /// `$record`: the whole record.
    Record,
    /// `$old`: the record before this migration.
    Old,
    /// `$key`: the record's key.
    Key,
    /// `$body`: the text of a Markdown record.
    Body,
    /// `$file`: the record's path in its store.
    File,
    /// `$store`: the name of the record's store.
    Store,
}

impl Variable {
    const ALL: [Self; 7] = [Self::Value, Self::Record, Self::Old, Self::Key, Self::Body, Self::File, Self::Store];

    /// The name in an expression, with its `$`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Value => "$value",
            Self::Record => "$record",
            Self::Old => "$old",
            Self::Key => "$key",
            Self::Body => "$body",
            Self::File => "$file",
            Self::Store => "$store",
        }
    }
}

/// What an expression can see besides its input.
pub trait Env {
    /// The value of a variable. Each one that the expression [uses](Expr::uses) is asked for once an evaluation.
    fn variable(&self, which: Variable) -> Value;

    /// The record that a reference names, or why there is none.
    fn follow(&self, reference: &Value) -> Result<Value, String>;
}

/// A program's own function of `.`.
pub type NativeFunction = Arc<dyn Fn(&Value) -> Result<Value, String> + Send + Sync>;

/// The functions that an expression can call besides the built-in ones, which they override.
#[derive(Clone, Default)]
pub struct Functions {
    natives: Vec<(Arc<str>, NativeFunction)>,
    definitions: Vec<Arc<str>>,
}

impl Functions {
    /// Adds a sequence of `def name: body;`, which may call every function added before.
    pub fn with_definitions(&self, jq_source: &str) -> Result<Self, ExprError> {
        compile::check_definitions(jq_source, self)?;
        let mut functions = self.clone();
        functions.definitions.push(jq_source.into());
        Ok(functions)
    }

    /// The sources of the definitions that were added.
    pub(crate) fn definitions(&self) -> &[Arc<str>] {
        &self.definitions
    }

    /// A text that changes whenever an expression does, or a definition that it calls, comments and layout aside.
    pub(crate) fn meaning(&self, expr: &Expr) -> String {
        source::with_called(expr.source(), self.definitions.iter().map(AsRef::as_ref))
    }

    /// Adds a program's own function of `.`. It must give the same result whenever it has the same input.
    #[must_use]
    pub fn with_native(&self, name: &str, function: NativeFunction) -> Self {
        let mut functions = self.clone();
        functions.natives.push((name.into(), function));
        functions
    }
}

impl fmt::Debug for Functions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let natives: Vec<_> = self.natives.iter().map(|(name, _)| name).collect();
        f.debug_struct("Functions").field("natives", &natives).field("definitions", &self.definitions).finish()
    }
}

/// A compiled expression. Cloning is O(1).
#[derive(Clone)]
pub struct Expr {
    source: Arc<str>,
    program: Arc<Program>,
}

impl Expr {
    /// Parses an expression and checks that every function and variable in it exists.
    pub fn compile(source: &str, functions: &Functions) -> Result<Self, ExprError> {
        Ok(Self { source: source.into(), program: Arc::new(compile::expression(source, functions)?) })
    }

    /// The expression as a condition. One that has `=` for `==` would be true of everything, and is refused.
    pub fn into_condition(self) -> Result<Self, ExprError> {
        let message = || format!("`{}` assigns, so as a condition it is always true", self.source.trim());
        match self.program.assigns {
            true => Err(Fault::Syntax { message: message(), hint: Some("to compare, write `==`") }.into()),
            false => Ok(self),
        }
    }

    /// The expression's one result. Parts of the input that it passes through keep their origins.
    pub fn eval(&self, input: &Value, env: &dyn Env) -> Result<Value, ExprError> {
        self.run(input, env, Val::into_checked)
    }

    /// Whether the expression's one result is neither `false` nor `null`.
    pub fn test(&self, input: &Value, env: &dyn Env) -> Result<bool, ExprError> {
        self.run(input, env, |result| result.is_true())
    }

    /// The text that was compiled.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the expression, or a definition that it calls, calls `follow`.
    pub fn follows(&self) -> bool {
        self.program.follows
    }

    /// Whether the expression, or a definition that it calls, reads a variable.
    pub fn uses(&self, variable: Variable) -> bool {
        self.program.variables.contains(&variable)
    }

    fn run<T>(&self, input: &Value, env: &dyn Env, finish: impl FnOnce(Val) -> T) -> Result<T, ExprError> {
        let program = &*self.program;
        let variables = program.variables.iter().map(|&which| env.variable(which));
        let given: Vec<_> = variables.chain([input.clone()]).collect();
        let variables = Vars::new(given.iter().take(program.variables.len()).cloned().map(Val::given));
        let result = budget::within(given, program.height, || {
            let context = Ctx::<builtins::Jq>::new(builtins::Host { program, env }, variables);
            let mut results = program.filter.id.run((context, Val::given(input.clone())));
            let mut next = || results.next().transpose().map_err(Fault::raised);
            let first = next()?.ok_or(Fault::NoResult)?;
            match next()? {
                None => Ok(finish(first)),
                Some(second) => Err(Fault::SeveralResults(brief(&first), brief(&second))),
            }
        });
        Ok(result.map_err(Fault::Limit)??)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expr").field(&self.source).finish()
    }
}
