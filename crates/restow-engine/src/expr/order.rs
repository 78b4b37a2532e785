//! jq's equality and order, under which a date is its text and numbers compare exactly.

use std::cmp::Ordering;

use restow_document::{Data, Value};

use super::budget::{self, Limit, Size};
use super::val::Val;
use crate::canonical::sorted_entries;
use crate::decimal;

/// A total order. It does not check the budget: pay with [`Size::of`] first.
pub(crate) fn compare(left: &Value, right: &Value) -> Ordering {
    match (&left.data, &right.data) {
        (Data::Number(left), Data::Number(right)) => decimal::compare(left, right),
        (Data::String(left) | Data::Date(left), Data::String(right) | Data::Date(right)) => left.cmp(right),
        (Data::List(left), Data::List(right)) => {
            first_difference(left.iter().zip(right)).unwrap_or(left.len().cmp(&right.len()))
        }
        (Data::Map(left), Data::Map(right)) => {
            let (left, right) = (sorted_entries(left), sorted_entries(right));
            left.iter().map(|entry| &entry.key).cmp(right.iter().map(|entry| &entry.key)).then_with(|| {
                let values = left.iter().zip(&right).map(|(left, right)| (&left.value, &right.value));
                first_difference(values).unwrap_or(Ordering::Equal)
            })
        }
        _ => rank(left).cmp(&rank(right)),
    }
}

fn first_difference<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<Ordering> {
    pairs.map(|(left, right)| compare(left, right)).find(|order| order.is_ne())
}

pub(super) fn rank(value: &Value) -> u8 {
    match value.data {
        Data::Null => 0,
        Data::Bool(false) => 1,
        Data::Bool(true) => 2,
        Data::Number(_) => 3,
        Data::String(_) | Data::Date(_) => 4,
        Data::List(_) => 5,
        Data::Map(_) => 6,
    }
}

/// Whether two values are equal. It pays as it goes, and stops at the first difference.
pub(super) fn equal(left: &Value, right: &Value) -> bool {
    let length = |value: &Value| match &value.data {
        Data::Number(number) => number.as_str().len(),
        _ => value.as_str().map_or(0, str::len),
    };
    budget::steps(1).is_ok()
        && match (&left.data, &right.data) {
            (Data::List(left), Data::List(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(left, right)| equal(left, right))
            }
            (Data::Map(left), Data::Map(right)) => {
                left.len() == right.len()
                    && left.iter().all(|entry| {
                        budget::scan(entry.key.len()).is_ok()
                            && right.get(&entry.key).is_some_and(|right| equal(&entry.value, right))
                    })
            }
            (Data::Number(_), Data::Number(_)) => {
                budget::scan(length(left) + length(right)).is_ok() && compare(left, right).is_eq()
            }
            _ => budget::scan(length(left).min(length(right))).is_ok() && compare(left, right).is_eq(),
        }
}

/// Sorts stably. It pays first, as a sort must not see the order change when the budget runs out.
pub(super) fn sort_by_key<T>(items: &mut [T], key: impl Fn(&T) -> &Value) -> Result<(), Limit> {
    items.iter().try_for_each(|item| Size::of(key(item)).map(drop))?;
    budget::steps(items.len() * items.len().max(1).ilog2() as usize)?;
    items.sort_by(|left, right| compare(key(left), key(right)));
    Ok(())
}

impl PartialEq for Val {
    fn eq(&self, other: &Self) -> bool {
        equal(self, other)
    }
}

impl PartialOrd for Val {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if rank(self) == rank(other) {
            Size::of(self).and_then(|_| Size::of(other)).ok()?;
        }
        Some(compare(self, other))
    }
}
