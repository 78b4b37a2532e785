//! Reading a collection, a batch of files at a time.

use std::collections::VecDeque;
use std::sync::Mutex;

use restow_document::{Data, Text, Value, from_value};
use restow_engine::run::{Run, Task};
use restow_engine::{Diagnostic, Record};
use serde::de::DeserializeOwned;

use super::{Store, fields, refusal};
use crate::error::{Error, Result};
use crate::pipeline::{self, Pipeline, Plain, Spool, locked};
use crate::stores::place_all;

/// Enough files to keep all threads busy, and few enough that their records fit in memory.
const BATCH: usize = 2048;

/// A read that is under way.
pub(super) struct Reading<'s> {
    store: &'s Store,
    collection: Option<String>,
    key: Option<String>,
    /// Each has a listing for every store.
    batches: VecDeque<Vec<Vec<String>>>,
}

impl<'s> Reading<'s> {
    pub(super) fn start(store: &'s Store, collection: Option<&str>, key: Option<&str>) -> Result<Self> {
        collection.into_iter().try_for_each(|name| store.check_collection(name))?;
        Plain::check_settled(&store.stores)?;
        let mut reading = Self {
            store,
            collection: collection.map(str::to_owned),
            key: key.map(str::to_owned),
            batches: VecDeque::new(),
        };
        let (run, spool) = (reading.run()?, Spool::new());
        let (listings, _) = pipeline::list(&run, &store.stores, &Plain::new(&store.stores, &spool))?;
        if run.needs_all_files() {
            reading.batches.push_back(listings);
            return Ok(reading);
        }
        for (at, files) in listings.iter().enumerate() {
            let only = |files: &[String]| {
                (0..listings.len()).map(|other| if other == at { files.to_vec() } else { Vec::new() }).collect()
            };
            reading.batches.extend(files.chunks(BATCH).map(only));
        }
        Ok(reading)
    }

    fn run(&self) -> Result<Run<'_>> {
        let compiled = self.store.migrations.compiled()?;
        let task = Task::Read {
            collection: self.collection.as_deref(),
            key: self.key.as_deref(),
            readable_from: compiled.readable_from,
        };
        Ok(Run::new(&compiled.chain, &self.store.states, task, &self.store.keyring)?)
    }

    /// What `convert` makes of each record of the next batch, and then the errors.
    pub(super) fn next_batch<T: Send>(
        &mut self,
        convert: &(dyn Fn(&Record<'_>) -> Result<T, Diagnostic> + Sync),
    ) -> Option<Vec<Result<T>>> {
        let (listings, stores) = (self.batches.pop_front()?, &self.store.stores);
        let run = match self.run() {
            Ok(run) => run,
            Err(error) => return Some(vec![Err(error)]),
        };
        let (found, spool) = (Mutex::new(Vec::new()), Spool::new());
        let visit = |record: &Record<'_>| {
            let is_wanted =
                self.collection.as_ref().map_or(!record.collection().is_empty(), |name| name == record.collection());
            if is_wanted && self.key.as_ref().is_none_or(|key| record.key().is_some_and(|own| own == *key)) {
                let (place, converted) = (record.place(), convert(record));
                let store = stores.iter().position(|store| store.dir.name == place.store.as_str());
                locked(&found).push(((store, place.file.clone(), place.line), converted));
            }
        };
        let plain = Plain::new(stores, &spool);
        let mut host = Pipeline::new(&plain, &spool);
        host.visit = Some(&visit);
        let errors = run.execute(&host, &listings).err().map(|failure| failure.errors).unwrap_or_default();
        let mut found = std::mem::take(&mut *locked(&found));
        found.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        let refuse = |problems| refusal(place_all(problems, stores), &self.store.migrations);
        let results = found.into_iter().map(|(_, converted)| converted.map_err(|problem| refuse(vec![problem])));
        Some(results.chain((!errors.is_empty()).then(|| Err(refuse(errors)))).collect())
    }
}

/// The iterator of [`Store::records`].
#[must_use = "nothing is read until it is iterated"]
pub struct Records<'s, T> {
    reading: Option<Reading<'s>>,
    ready: std::vec::IntoIter<Result<T, Error>>,
}

impl<'s, T> Records<'s, T> {
    pub(super) fn new(reading: Result<Reading<'s>>) -> Self {
        match reading {
            Ok(reading) => Self { reading: Some(reading), ready: Vec::new().into_iter() },
            Err(error) => Self { reading: None, ready: vec![Err(error)].into_iter() },
        }
    }
}

impl<T: DeserializeOwned + Send> Iterator for Records<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        while self.ready.len() == 0 {
            let extras: Vec<&str> = fields::of::<T>()
                .iter()
                .copied()
                .filter(|name| ["$body", "$file", "$store", "$key"].contains(name))
                .collect();
            self.ready = self.reading.as_mut()?.next_batch(&|record| typed(record, &extras))?.into_iter();
        }
        self.ready.next()
    }
}

impl<T> std::fmt::Debug for Records<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Records").finish_non_exhaustive()
    }
}

fn typed<T: DeserializeOwned>(record: &Record<'_>, extras: &[&str]) -> Result<T, Diagnostic> {
    let mut value = record.data().clone();
    if let Data::Map(map) = &mut value.data {
        for name in extras {
            let extra = if *name == "$key" { record.key().map(Value::from) } else { record.get(&[Text::from(*name)]) };
            extra.into_iter().for_each(|extra| map.insert(*name, extra));
        }
    }
    from_value(&value).map_err(|error| record.blame_origin(error.origin(), Diagnostic::new("wrong-type", error)))
}
