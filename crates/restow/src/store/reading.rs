//! A read that is under way, a batch of files at a time.

use std::collections::VecDeque;
use std::sync::Mutex;

use restow_document::Text;
use restow_engine::run::{Run, StoreState, Task};
use restow_engine::schema::Collection;
use restow_engine::{Diagnostic, Record, locked};

use super::search::{Listings, Round, Search};
use super::{Store, refusal};
use crate::error::Result;
use crate::pipeline::{Pipeline, Plain, Spool};
use crate::stores::{Located, place_all};

/// Enough files to keep all threads busy, and few enough that their records fit in memory.
const BATCH: usize = 2048;

pub(super) type Convert<'c, T> = &'c (dyn Fn(&Record<'_>) -> Result<T, Diagnostic> + Sync);

/// A store's position, a file and a line.
type Position = (Option<usize>, Text, usize);

/// What some files gave.
struct Batch<T> {
    records: Vec<(Position, Result<T, Diagnostic>)>,
    errors: Vec<Diagnostic>,
}

pub(super) struct Reading<'s> {
    store: &'s Store,
    /// As they were when the read began.
    stores: Vec<Located>,
    states: Vec<StoreState>,
    collection: Option<&'s Collection>,
}

impl<'s> Reading<'s> {
    pub(super) fn start(store: &'s Store, collection: Option<&str>) -> Result<Self> {
        let collection = collection.map(|name| store.collection(name)).transpose()?;
        let stores = store.located();
        Ok(Self { store, states: store.survey(&stores)?, stores, collection })
    }

    fn run<'r>(&'r self, key: Option<&'r str>) -> Result<Run<'r>> {
        let (compiled, collection) = (self.store.migrations.compiled()?, self.collection.map(|own| own.name.as_str()));
        let task = Task::Read { collection, key, readable_from: compiled.readable_from };
        Ok(Run::new(&compiled.chain, &self.states, task, &self.store.keyring)?)
    }

    /// All files, in batches that can be read one by one.
    pub(super) fn batches(&self) -> Result<VecDeque<Listings>> {
        let run = self.run(None)?;
        let listings = Search { collection: self.collection, key: None }.list(Round::All, &run, &self.stores)?;
        if run.needs_all_files() {
            return Ok([listings].into());
        }
        let mut batches = VecDeque::new();
        for (at, files) in listings.into_iter().enumerate() {
            let mut files = files.into_iter();
            while files.len() > 0 {
                let mut batch = vec![Vec::new(); self.stores.len()];
                batch[at].extend(files.by_ref().take(BATCH));
                batches.push_back(batch);
            }
        }
        Ok(batches)
    }

    /// What `convert` makes of each record of a batch, with an error in the place of each file that has problems.
    pub(super) fn read<T: Send>(&self, listings: &Listings, convert: Convert<'_, T>) -> Result<Vec<Result<T>>> {
        let batch = self.execute(&self.run(None)?, None, listings, convert);
        self.check_undisturbed().map(|()| self.in_order(batch))
    }

    /// What `convert` makes of each record that has a key. Problems in other records count only if none is found.
    pub(super) fn find<T: Send>(&self, key: &str, convert: Convert<'_, T>) -> Result<Vec<T>> {
        let (run, search) = (self.run(Some(key))?, Search { collection: self.collection, key: Some(key) });
        let mut batch = Batch { records: Vec::new(), errors: Vec::new() };
        for round in search.rounds(&run) {
            batch = self.execute(&run, Some(key), &search.list(*round, &run, &self.stores)?, convert);
            if !batch.records.is_empty() {
                batch.errors.clear();
                break;
            }
        }
        self.check_undisturbed()?;
        match batch.errors.is_empty() {
            true => self.in_order(batch).into_iter().collect(),
            false => Err(self.refuse(batch.errors)),
        }
    }

    fn execute<T: Send>(
        &self,
        run: &Run<'_>,
        key: Option<&str>,
        listings: &Listings,
        convert: Convert<'_, T>,
    ) -> Batch<T> {
        let (found, spool) = (Mutex::new(Vec::with_capacity(listings.iter().map(Vec::len).sum())), Spool::new());
        let visit = |record: &Record<'_>| {
            let is_wanted =
                self.collection.map_or(!record.collection().is_empty(), |own| own.name == record.collection());
            if is_wanted && key.is_none_or(|key| record.key().is_some_and(|own| own == key)) {
                let (place, converted) = (record.place(), convert(record));
                let position = (self.position(&place.store), place.file.clone(), place.line);
                locked(&found).push((position, converted));
            }
        };
        let plain = Plain::new(&self.stores, &spool);
        let mut host = Pipeline::new(&plain, &spool);
        host.visit = Some(&visit);
        let errors = run.execute(&host, listings).err().map(|failure| failure.errors).unwrap_or_default();
        let records = std::mem::take(&mut *locked(&found));
        Batch { records, errors }
    }

    fn position(&self, store: &str) -> Option<usize> {
        self.stores.iter().position(|own| own.dir.name == store)
    }

    fn refuse(&self, problems: Vec<Diagnostic>) -> crate::Error {
        refusal(place_all(problems, &self.stores), &self.store.migrations)
    }

    fn in_order<T>(&self, Batch { records, errors }: Batch<T>) -> Vec<Result<T>> {
        let place = |problem: &Diagnostic| {
            problem
                .location
                .as_ref()
                .map(|at| (at.store.as_ref().and_then(|name| self.position(name)), at.file.clone()))
        };
        let refused = errors.chunk_by(|left, right| place(left) == place(right)).map(|problems| {
            let (store, file) = problems.first().and_then(place).unwrap_or_default();
            ((store, file, usize::MAX), Err(self.refuse(problems.to_vec())))
        });
        let records =
            records.into_iter().map(|(at, record)| (at, record.map_err(|problem| self.refuse(vec![problem]))));
        let mut results: Vec<(Position, Result<T>)> = records.chain(refused).collect();
        // Each thread's share is in order already, which a stable sort makes use of.
        results.sort_by(|(left, _), (right, _)| left.cmp(right));
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// A reader takes no lock. If a migration has committed meanwhile, files were taken for a version that they are not.
    fn check_undisturbed(&self) -> Result<()> {
        let now = self.store.survey(&self.stores)?;
        if now.iter().map(|state| state.version).eq(self.states.iter().map(|state| state.version)) {
            return Ok(());
        }
        Err(Diagnostic::new("store-changed", "the store's version changed while it was read")
            .with_hint("read again")
            .into())
    }
}
