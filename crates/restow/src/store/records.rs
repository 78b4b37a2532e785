//! Records as the program's own types.

use std::collections::VecDeque;

use restow_document::{Data, Text, Value, from_value};
use restow_engine::{Diagnostic, Record};
use serde::de::DeserializeOwned;

use super::fields;
use super::reading::Reading;
use super::search::Listings;
use crate::error::Result;

/// What a record has beside its data.
pub(super) const EXTRAS: [&str; 4] = ["$body", "$file", "$store", "$key"];

/// The iterator of [`Store::records`](crate::Store::records).
#[must_use = "nothing is read until it is iterated"]
pub struct Records<'s, T> {
    rest: Option<(Reading<'s>, VecDeque<Listings>)>,
    ready: std::vec::IntoIter<Result<T>>,
}

impl<'s, T> Records<'s, T> {
    pub(super) fn new(reading: Result<Reading<'s>>) -> Self {
        match reading.and_then(|reading| reading.batches().map(|batches| (reading, batches))) {
            Ok(rest) => Self { rest: Some(rest), ready: Vec::new().into_iter() },
            Err(error) => Self { rest: None, ready: vec![Err(error)].into_iter() },
        }
    }
}

impl<T: DeserializeOwned + Send> Iterator for Records<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        while self.ready.len() == 0 {
            let (reading, batches) = self.rest.as_mut()?;
            let read = reading.read(&batches.pop_front()?, &typed());
            self.ready = read.inspect_err(|_| batches.clear()).unwrap_or_else(|error| vec![Err(error)]).into_iter();
        }
        self.ready.next()
    }
}

impl<T: DeserializeOwned + Send> std::iter::FusedIterator for Records<'_, T> {}

impl<T> std::fmt::Debug for Records<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Records").finish_non_exhaustive()
    }
}

/// Makes a `T` of a record, with the extras that `T` has fields for.
pub(super) fn typed<T: DeserializeOwned>() -> impl Fn(&Record<'_>) -> Result<T, Diagnostic> + Sync {
    let wanted = fields::of::<T>();
    let extras: Vec<Text> = EXTRAS.into_iter().filter(|name| wanted.contains(name)).map(Text::from).collect();
    move |record| {
        let mut value = record.data().clone();
        if let Data::Map(map) = &mut value.data {
            for name in &extras {
                let extra =
                    if name == "$key" { record.key().map(Value::from) } else { record.get(std::slice::from_ref(name)) };
                extra.into_iter().for_each(|extra| map.insert(name.clone(), extra));
            }
        }
        from_value(&value).map_err(|error| record.blame_origin(error.origin(), Diagnostic::new("wrong-type", error)))
    }
}
