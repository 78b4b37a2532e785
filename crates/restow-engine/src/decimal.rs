//! The exact value of a number, whatever its spelling and size.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use restow_document::Number;

/// Up to this size, a float holds every integer.
pub(crate) const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// A finite number as `0.<digits>` times ten to the power of `point`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Decimal {
    negative: bool,
    /// Without leading or trailing zeros, so empty for zero.
    digits: String,
    point: i64,
}

impl Decimal {
    /// Infinities, NaN and exponents beyond 64 bits give `None`.
    pub(crate) fn of(number: &Number) -> Option<Self> {
        let (negative, digits, point) = number.scientific()?;
        Some(Self { negative, digits, point: point.try_into().ok()? })
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.point >= self.digits.len() as i64
    }

    fn sign(&self) -> i8 {
        if self.negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitude = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        self.sign().cmp(&other.sign()).then(if self.negative { magnitude.reverse() } else { magnitude })
    }
}

/// The layout of ECMAScript's `Number::toString`, except that an integer with all its digits never takes an exponent.
impl Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { negative, digits, point } = self;
        let Some((first, rest)) = digits.split_at_checked(1) else { return f.write_str("0") };
        f.write_str(if *negative { "-" } else { "" })?;
        let places = point.unsigned_abs() as usize;
        if (-5..=0).contains(point) {
            write!(f, "0.{}{digits}", "0".repeat(places))
        } else if *point > 0
            && let Some((whole, fraction)) = digits.split_at_checked(places)
        {
            write!(f, "{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
        } else if (1..=21).contains(point) {
            write!(f, "{digits:0<places$}")
        } else {
            write!(f, "{first}{}{rest}e{:+}", if rest.is_empty() { "" } else { "." }, i128::from(*point) - 1)
        }
    }
}

/// An exact and total order of numbers, with NaN first.
pub(crate) fn compare(left: &Number, right: &Number) -> Ordering {
    if let (Some(left), Some(right)) = (left.as_i64(), right.as_i64()) {
        return left.cmp(&right);
    }
    let (a, b) = (left.as_f64(), right.as_f64());
    a.partial_cmp(&b).unwrap_or(b.is_nan().cmp(&a.is_nan())).then_with(|| {
        match (Decimal::of(left), Decimal::of(right)) {
            (Some(left), Some(right)) => left.compare(&right),
            (left, right) => left.is_none().cmp(&right.is_none()),
        }
    })
}
