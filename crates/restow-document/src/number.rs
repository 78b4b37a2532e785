//! Numbers of any size, held as their digits.

use std::hash::{Hash, Hasher};

use ecow::eco_format;

use crate::Text;

/// Changing the base takes quadratic time, so longer hexadecimal, octal and binary numbers are not read as numbers.
const MAX_RADIX_DIGITS: usize = 4096;

/// A number that keeps its digits.
///
/// Equality is numeric and exact: `1.0` equals `1.00` and `nan` equals `nan`, but an integer never equals a float.
#[derive(Clone, Debug)]
pub struct Number(Text);

impl Number {
    /// Reads a number in JSON's syntax, or `inf`, `-inf` or `nan`.
    pub fn parse(text: &str) -> Option<Self> {
        let is_number =
            Self::json_length(text.as_bytes()) == Some(text.len()) || matches!(text, "inf" | "-inf" | "nan");
        is_number.then(|| Self(text.into()))
    }

    /// The JSON number that `text` starts with.
    pub(crate) fn parse_prefix(text: &str) -> Option<Self> {
        Some(Self(text.get(..Self::json_length(text.as_bytes())?)?.into()))
    }

    fn json_length(bytes: &[u8]) -> Option<usize> {
        let digits_end = |from: usize| {
            let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let mut at = usize::from(bytes.first() == Some(&b'-'));
        at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits_end(at)? };
        if bytes.get(at) == Some(&b'.') {
            at = digits_end(at + 1)?;
        }
        if matches!(bytes.get(at), Some(b'e' | b'E')) {
            at = digits_end(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
        }
        Some(at)
    }

    /// Reads a decimal that may have a `+`, leading zeros, or no digit on one side of its point.
    pub(crate) fn parse_loose(text: &str) -> Option<Self> {
        if let Some(number) = Self::parse_prefix(text).filter(|number| number.0.len() == text.len()) {
            return Some(number);
        }
        let (negative, unsigned) = split_sign(text);
        let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if whole.len() + fraction.len() == 0 || !whole.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let whole = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
        let point = match (mantissa.contains('.'), fraction) {
            (false, _) => "",
            (true, "") => ".0",
            (true, _) => ".",
        };
        Self::parse(&format!("{}{whole}{point}{fraction}{exponent}", if negative { "-" } else { "" }))
    }

    /// Reads an integer in a base up to 36.
    pub(crate) fn parse_radix(negative: bool, digits: &str, radix: u32) -> Option<Self> {
        const LIMB: u64 = 1_000_000_000;
        if digits.is_empty() || digits.len() > MAX_RADIX_DIGITS {
            return None;
        }
        let mut limbs = vec![0];
        for digit in digits.chars() {
            let mut carry = u64::from(digit.to_digit(radix)?);
            for limb in &mut limbs {
                let product = *limb * u64::from(radix) + carry;
                (*limb, carry) = (product % LIMB, product / LIMB);
            }
            limbs.extend((carry > 0).then_some(carry));
        }
        let decimal: String = limbs.iter().rev().map(|limb| format!("{limb:09}")).collect();
        Self::parse_loose(&format!("{}{decimal}", if negative { "-" } else { "" }))
    }

    /// The number in JSON's syntax, as written if it was written so; or `inf`, `-inf` or `nan`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The number, if it is written as an integer and fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// The nearest float.
    pub fn as_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// Whether it has neither fraction nor exponent.
    pub fn is_integer(&self) -> bool {
        self.0.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
    }

    /// Whether it is neither infinite nor `nan`.
    pub fn is_finite(&self) -> bool {
        self.0.ends_with(|last: char| last.is_ascii_digit())
    }

    /// Whether it is negative, its significant digits, and the power of ten that makes `0.<digits>` its size.
    ///
    /// Infinities, NaN and exponents beyond 64 bits have none.
    pub fn scientific(&self) -> Option<(bool, String, i128)> {
        if !self.is_finite() {
            return None;
        }
        let (negative, unsigned) = split_sign(&self.0);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let significant = digits.trim_start_matches('0');
        if significant.is_empty() {
            return Some((false, String::new(), 0));
        }
        let power = i128::from(exponent.parse::<i64>().ok()?) + significant.len() as i128 - fraction.len() as i128;
        Some((negative, significant.trim_end_matches('0').to_owned(), power))
    }
}

/// Whether the text starts with `-`, and what follows its sign.
pub(crate) fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
            || self.is_integer() == other.is_integer()
                && self.scientific().is_some_and(|ours| Some(ours) == other.scientific())
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.scientific().hash(state);
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self(eco_format!("{number}"))
    }
}

impl From<f64> for Number {
    fn from(number: f64) -> Self {
        Self(eco_format!("{number:?}").to_ascii_lowercase())
    }
}
