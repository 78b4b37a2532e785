//! jq's operators, with exact integers.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use restow_document::{Data, Map, Number, Place, Value};

use super::budget::{self, Size};
use super::order::{compare, sort_by_key};
use super::paths::{own_list, own_map};
use super::val::{Outcome, Val, fail};
use crate::decimal::MAX_EXACT_INTEGER;

/// Reads a decimal number. It keeps its spelling if that is JSON's, and its digits in any case.
pub(super) fn parse(text: &str) -> Option<Val> {
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') || unsigned.parse::<f64>().is_err() {
        return None;
    }
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let mantissa = mantissa.trim_start_matches('0').trim_end_matches('.');
    let zero = if mantissa.is_empty() || mantissa.starts_with('.') { "0" } else { "" };
    Number::parse(&[sign, zero, mantissa, exponent].concat()).map(Val::given)
}

/// A computed number as jq prints it: the shortest digits that read back, and no fraction if it is whole.
pub(super) fn float(number: f64) -> Val {
    if number.fract() == 0.0 && is_exact(number) {
        return Val::given(number as i64);
    }
    let shortest = format!("{number:?}");
    let padded = shortest
        .split_once('e')
        .and_then(|(mantissa, exponent)| Number::parse(&format!("{mantissa}e{:+03}", exponent.parse::<i32>().ok()?)));
    Val::given(padded.unwrap_or_else(|| number.into()))
}

fn is_exact(number: f64) -> bool {
    number.abs() <= MAX_EXACT_INTEGER as f64
}

fn integer(number: i128) -> Option<Val> {
    i64::try_from(number).ok().map(Number::from).or_else(|| Number::parse(&number.to_string())).map(Val::given)
}

/// The number, if it is whole and known exactly.
fn whole(number: &Number) -> Option<i128> {
    if number.is_integer() {
        return number.as_str().parse().ok();
    }
    Some(number.as_f64()).filter(|&it| it.fract() == 0.0 && it.abs() < MAX_EXACT_INTEGER as f64).map(|it| it as i128)
}

/// The number as a float, unless that would round an integer.
pub(super) fn unrounded(value: &Val) -> Outcome<f64> {
    let number = value.number()?;
    if number.is_integer() && number.as_i64().is_none_or(|it| it.unsigned_abs() > MAX_EXACT_INTEGER) {
        return Err(fail(format_args!("cannot calculate with {value} without losing digits")));
    }
    Ok(number.as_f64())
}

/// Calculates in integers where that is exact, else in floats where that rounds no integer.
fn calculate(left: &Val, right: &Val, exact: fn(i128, i128) -> Option<i128>, rounded: fn(f64, f64) -> f64) -> Outcome {
    let (a, b) = (left.number()?, right.number()?);
    let integers = whole(a).zip(whole(b)).filter(|_| a.is_integer() || b.is_integer());
    match integers.and_then(|(a, b)| exact(a, b)).and_then(integer) {
        Some(result) => Ok(result),
        None => Ok(float(rounded(unrounded(left)?, unrounded(right)?))),
    }
}

fn cannot(verb: &str, left: &Val, word: &str, right: &Val) -> Outcome {
    Err(fail(format_args!("cannot {verb} {left} {word} {right}")))
}

impl Add for Val {
    type Output = Outcome;

    fn add(self, right: Self) -> Outcome {
        let levels = self.levels().max(right.levels()).max(1);
        match (&self.data, &right.data) {
            (Data::Null, _) => return Ok(right),
            (_, Data::Null) => return Ok(self),
            (Data::Number(_), Data::Number(_)) => return calculate(&self, &right, i128::checked_add, f64::add),
            (Data::String(_) | Data::Date(_), Data::String(_) | Data::Date(_))
            | (Data::List(_), Data::List(_))
            | (Data::Map(_), Data::Map(_)) => {}
            _ => return cannot("add", &self, "and", &right),
        }
        // The left side grows in place when nothing shares it, which keeps `reduce` and `add` linear.
        let mut sum = self.into_value();
        match (&mut sum.data, &right.data) {
            (Data::String(text) | Data::Date(text), Data::String(more) | Data::Date(more)) => {
                budget::fits_text(text.len() + more.len())?;
                let before = text.as_ptr();
                text.push_str(more);
                budget::bytes(if text.as_ptr() == before { more.len() } else { text.len() })?;
                return Ok(Self::given(std::mem::take(text)));
            }
            (Data::List(items), Data::List(more)) => {
                budget::items(more.len())?;
                own_list(items)?;
                items.extend_from_slice(more);
            }
            (Data::Map(map), Data::Map(more)) => merge(map, more, false)?,
            _ => {}
        }
        Ok(Self::built(sum, levels))
    }
}

fn merge(map: &mut Map, more: &Map, deep: bool) -> Outcome<()> {
    budget::items(more.len())?;
    own_map(map)?;
    for entry in more.iter() {
        budget::scan(entry.key.len())?;
        match (map.get_mut(&entry.key), &entry.value.data) {
            (Some(Value { data: Data::Map(inner), .. }), Data::Map(more)) if deep => merge(inner, more, deep)?,
            (Some(held), _) => *held = entry.value.clone(),
            (None, _) => map.place(entry.clone(), Place::Last),
        }
    }
    Ok(())
}

impl Sub for Val {
    type Output = Outcome;

    fn sub(self, right: Self) -> Outcome {
        match (&self.data, &right.data) {
            (Data::Number(_), Data::Number(_)) => calculate(&self, &right, i128::checked_sub, f64::sub),
            (Data::List(_), Data::List(unwanted)) => {
                let mut unwanted: Vec<_> = unwanted.iter().collect();
                sort_by_key(&mut unwanted, |item| item)?;
                Size::of(&self)?;
                Ok(self.items()?.filter(|item| unwanted.binary_search_by(|it| compare(it, item)).is_err()).collect())
            }
            _ => cannot("subtract", &right, "from", &self),
        }
    }
}

impl Mul for Val {
    type Output = Outcome;

    fn mul(self, right: Self) -> Outcome {
        match (&self.data, &right.data) {
            (Data::Number(_), Data::Number(_)) => calculate(&self, &right, i128::checked_mul, f64::mul),
            (Data::String(text) | Data::Date(text), Data::Number(times))
            | (Data::Number(times), Data::String(text) | Data::Date(text)) => {
                let times = times.as_f64();
                if times < 0.0 || times.is_nan() {
                    return Ok(Self::default());
                }
                budget::fits_text(text.len().saturating_mul(times as usize))?;
                Ok(Self::text(text.as_str().repeat(times as usize)))
            }
            (Data::Map(_), Data::Map(more)) => {
                let levels = self.levels().max(right.levels()).max(1);
                let mut product = self.into_value();
                if let Data::Map(map) = &mut product.data {
                    merge(map, more, true)?;
                }
                Ok(Self::built(product, levels))
            }
            _ => cannot("multiply", &self, "by", &right),
        }
    }
}

impl Div for Val {
    type Output = Outcome;

    fn div(self, right: Self) -> Outcome {
        match (&self.data, &right.data) {
            (Data::Number(a), Data::Number(b)) if b.as_f64() != 0.0 => {
                // A small quotient of a large integer, such as seconds from nanoseconds, only loses part of a fraction.
                if let Some((a, b)) = whole(a).zip(whole(b))
                    && let Some((quotient, rest)) = a.checked_div(b).zip(a.checked_rem(b))
                    && rest != 0
                    && unrounded(&self).is_err()
                    && is_exact(quotient as f64)
                {
                    let (quotient, fraction) = (quotient as f64, rest as f64 / b as f64);
                    // Rounding must not reach the next integer, or `floor` would be off by one.
                    let next = (quotient.abs() + 1.0).next_down();
                    return Ok(float((quotient + fraction).clamp(-next, next)));
                }
                calculate(&self, &right, |a, b| a.checked_div(b).filter(|quotient| quotient * b == a), f64::div)
            }
            (Data::String(_) | Data::Date(_), Data::String(_) | Data::Date(_)) => split(&self, &right),
            _ => cannot("divide", &self, "by", &right),
        }
    }
}

pub(super) fn split(text: &Val, separator: &Val) -> Outcome {
    let (text, separator) = (text.string()?, separator.string()?);
    Ok(if text.is_empty() || separator.is_empty() {
        text.chars().map(Val::text).collect()
    } else {
        text.split(separator).map(Val::text).collect()
    })
}

impl Rem for Val {
    type Output = Outcome;

    fn rem(self, right: Self) -> Outcome {
        match (&self.data, &right.data) {
            (Data::Number(_), Data::Number(divisor)) if divisor.as_f64().trunc() != 0.0 => {
                calculate(&self, &right, i128::checked_rem, |a, b| a.trunc() % b.trunc())
            }
            _ => cannot("divide", &self, "by", &right),
        }
    }
}

impl Neg for Val {
    type Output = Outcome;

    fn neg(self) -> Outcome {
        let text = self.number()?.as_str();
        let negated = match text.strip_prefix('-') {
            _ if text == "0" => None,
            Some(unsigned) => parse(unsigned),
            None => parse(&format!("-{text}")),
        };
        Ok(negated.unwrap_or(float(-self.number()?.as_f64())))
    }
}
