//! Functions of numbers. They come from `libm`, whose results are the same on every system.

use super::Function;
use crate::expr::arithmetic::{float, unrounded};
use crate::expr::val::{Outcome, Val};

pub(super) fn all() -> Vec<Function> {
    vec![
        function!("floor", |input| round(input, f64::floor)),
        function!("ceil", |input| round(input, f64::ceil)),
        function!("round", |input| round(input, f64::round)),
        function!("trunc", |input| round(input, f64::trunc)),
        function!("fabs", |input| apply(&input, f64::abs)),
        function!("sqrt", |input| apply(&input, libm::sqrt)),
        function!("exp", |input| apply(&input, libm::exp)),
        function!("exp2", |input| apply(&input, libm::exp2)),
        function!("exp10", |input| apply(&input, libm::exp10)),
        function!("log", |input| apply(&input, libm::log)),
        function!("log2", |input| apply(&input, libm::log2)),
        function!("log10", |input| apply(&input, libm::log10)),
        function!("sin", |input| apply(&input, libm::sin)),
        function!("cos", |input| apply(&input, libm::cos)),
        function!("tan", |input| apply(&input, libm::tan)),
        function!("asin", |input| apply(&input, libm::asin)),
        function!("acos", |input| apply(&input, libm::acos)),
        function!("atan", |input| apply(&input, libm::atan)),
        function!("atan2", |_, y, x| Ok(float(libm::atan2(unrounded(&y)?, unrounded(&x)?)))),
        function!("pow", |_, base, exponent| power(&base, &exponent)),
        function!("infinite", |_| Ok(float(f64::INFINITY))),
        function!("nan", |_| Ok(float(f64::NAN))),
        function!("isinfinite", |input| Ok(input.number()?.as_f64().is_infinite().into())),
        function!("isnan", |input| Ok(input.number()?.as_f64().is_nan().into())),
        function!("isnormal", |input| Ok(input.number()?.as_f64().is_normal().into())),
    ]
}

fn apply(input: &Val, function: fn(f64) -> f64) -> Outcome {
    Ok(float(function(unrounded(input)?)))
}

fn round(input: Val, function: fn(f64) -> f64) -> Outcome {
    if input.number()?.is_integer() { Ok(input) } else { apply(&input, function) }
}

fn power(base: &Val, exponent: &Val) -> Outcome {
    let integers = base.number()?.as_i64().zip(exponent.number()?.as_i64());
    match integers.and_then(|(base, exponent)| i128::from(base).checked_pow(exponent.try_into().ok()?)) {
        Some(exact) => jaq_core::ValT::from_num(&exact.to_string()),
        None => Ok(float(libm::pow(unrounded(base)?, unrounded(exponent)?))),
    }
}
