//! The built-in functions that are written in Rust. Nothing that is not listed here or in the prelude can be called.

/// A function that gives one result, from its input and the values of its arguments.
macro_rules! function {
    ($name:literal, |$input:pat_param $(, $arg:ident)*| $body:expr) => {{
        const ARITY: usize = <[&str]>::len(&[$(stringify!($arg)),*]);
        let native = jaq_core::Native::<$crate::expr::builtins::Jq>::new(|(context, input)| {
            $crate::expr::builtins::call::<ARITY>(context, input, |$input, [$($arg),*]| $body)
        });
        ($name, jaq_core::native::v(ARITY), native)
    }};
}

mod collections;
mod control;
mod math;
mod regex;
mod text;
mod time;

use jaq_core::box_iter::box_once;
use jaq_core::data::HasLut;
use jaq_core::native::{run, v};
use jaq_core::{DataT, Exn, Lut, ValXs};

use super::Env;
use super::budget::{self, Limit};
use super::compile::Program;
use super::val::{Outcome, Val, fail};

type Function = jaq_core::native::Fun<Jq>;
type Context<'a> = jaq_core::Ctx<'a, Jq>;

/// Tells jaq our types.
pub(super) struct Jq;

impl DataT for Jq {
    type V<'a> = Val;
    type Data<'a> = Host<'a>;
}

#[derive(Clone, Copy)]
pub(super) struct Host<'a> {
    pub(super) program: &'a Program,
    pub(super) env: &'a dyn Env,
}

impl<'a> HasLut<'a, Jq> for Host<'a> {
    /// jaq calls this once for each term that it runs. It cannot fail, so the next check reports a spent budget.
    fn lut(&self) -> &'a Lut<Jq> {
        let _ = budget::steps(1);
        &self.program.filter.lut
    }
}

pub(super) fn all() -> impl Iterator<Item = Function> {
    const FROM_JAQ: [&str; 7] = ["path", "path_value", "keys_unsorted", "first", "last", "limit", "skip"];
    let from_jaq = jaq_core::funs().filter(|(name, ..)| FROM_JAQ.contains(name));
    let groups = [control::all, collections::all, math::all, regex::all, text::all, time::all, host];
    from_jaq.chain(groups.into_iter().flat_map(|group| group()))
}

/// The functions that call out to the program.
fn host() -> Vec<Function> {
    vec![
        run::<Jq>(("follow", v(1), |(context, input)| {
            let env = context.data().env;
            call(context, input, |_, [reference]| {
                let reference = reference.into_checked();
                budget::check()?;
                let record = env.follow(&reference).map_err(fail)?;
                budget::credit(&record);
                Ok(Val::given(record))
            })
        })),
        run::<Jq>(("!native", v(1), |(context, input)| {
            let natives = &context.data().program.natives;
            call(context, input, |input, [index]| {
                let native =
                    natives.get(index.number()?.as_f64() as usize).ok_or_else(|| index.is_not("a function"))?;
                budget::Size::of(&input)?;
                let result = native(&input).map_err(fail)?;
                let size = budget::Size::written(&result)?;
                Ok(Val::built(result, size.nesting))
            })
        })),
    ]
}

fn call<'a, const N: usize>(
    mut context: Context<'a>,
    input: Val,
    body: impl FnOnce(Val, [Val; N]) -> Outcome,
) -> ValXs<'a, Val> {
    let mut args: [Val; N] = std::array::from_fn(|_| context.pop_var());
    args.reverse();
    let result = budget::check().map(|()| body(input, args));
    box_once(result.map_err(halt).and_then(|result| Ok(result?)))
}

/// An exception that `try` does not catch.
fn halt<'a>(_: Limit) -> Exn<'a, Val> {
    Exn::halt(1)
}
