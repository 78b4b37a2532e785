//! The strict way to single records, for the program that owns a store.

mod fields;
mod records;

use std::path::PathBuf;
use std::sync::Arc;

use restow_document::{Map, from_value, to_value};
use restow_engine::diagnostic::suggest;
use restow_engine::path::{Path, Segment};
use restow_engine::run::{MIGRATION_REQUIRED, Run, StoreState, Task};
use restow_engine::signing::Keyring;
use restow_engine::{Diagnostic, Record};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use records::Records;

use self::records::Reading;
use crate::error::{Error, Result, cannot};
use crate::lifecycle::{MARKER, Options, RunKind};
use crate::marker::{self, LARGEST_MARKER, Marker};
use crate::pipeline::Plain;
use crate::stores::Located;
use crate::{Migrations, Migrator, Report, Stores};

/// One or more stores that are open for reading and writing records, each checked against its schema.
///
/// Reading never writes: an older store is upgraded in memory, where that is allowed.
#[derive(Clone)]
pub struct Store {
    migrations: Migrations,
    places: Stores,
    stores: Vec<Located>,
    states: Vec<StoreState>,
    signing_keys: Vec<PathBuf>,
    keyring: Arc<Keyring>,
}

impl Store {
    /// Reads the marker, and nothing else.
    ///
    /// # Errors
    /// [`Error::StorageMigrationRequired`] if the store is too old to be upgraded in memory, [`Error::StorageTooNew`],
    /// and [`Error::RecoveryRequired`] while a commit is unfinished.
    pub fn open(stores: impl Into<Stores>, migrations: &Migrations) -> Result<Self> {
        let places = stores.into();
        let stores = places.locate(migrations)?;
        Plain::check_settled(&stores)?;
        let surveyed =
            marker::survey(&stores, migrations, |at| stores[at].files.read_if_present(MARKER, LARGEST_MARKER))?;
        let states: Vec<StoreState> = surveyed.into_iter().map(|(state, _)| state).collect();
        require(migrations.compiled()?.readable_from, &stores, &states, migrations)?;
        Ok(Self {
            migrations: migrations.clone(),
            places,
            stores,
            states,
            signing_keys: Vec::new(),
            keyring: Arc::default(),
        })
    }

    /// Opens the stores, first making a current one of each folder that is missing or empty.
    pub fn create(stores: impl Into<Stores>, migrations: &Migrations) -> Result<Self> {
        let (stores, chain) = (stores.into(), &migrations.compiled()?.chain);
        let mut located = stores.locate(migrations)?;
        for store in located.iter_mut().filter(|store| !store.is_left_out) {
            let entries = std::fs::create_dir_all(store.root()).and_then(|()| std::fs::read_dir(store.root()));
            let mut entries = entries.map_err(|error| cannot("create", store.root(), &error))?;
            store.is_left_out = entries.any(|entry| entry.map_or(true, |entry| entry.file_name() != ".restow"));
        }
        located.retain(|store| !store.is_left_out);
        if !located.is_empty() {
            Migrator::new(stores.clone(), migrations).transact(
                &located,
                Options::new(RunKind::Put, "a new store"),
                &|session| {
                    (0..located.len()).try_for_each(|at| {
                        match session.access.read_other(at, MARKER, LARGEST_MARKER)? {
                            Some(_) => Ok(()),
                            None => session.mark(at, &Marker::at(chain, chain.latest(), None), false),
                        }
                    })
                },
            )?;
        }
        Self::open(stores, migrations)
    }

    /// Adds a private key file or a folder of them: for [`Store::put`] to sign with, and to check HMACs.
    pub fn signing_keys(mut self, path: impl Into<PathBuf>) -> Result<Self> {
        self.signing_keys.push(path.into());
        Ok(Self { keyring: crate::keystore::load(&self.signing_keys)?.into(), ..self })
    }

    /// The records of a collection, in the order of their files. They are read in parallel, a batch at a time.
    ///
    /// A struct gets a record's body, file, store or key in a field that serde renames to `$body`, `$file`, `$store` or
    /// `$key`. A bad record gives an error, and the others still follow.
    pub fn records<T: DeserializeOwned + Send>(&self, collection: &str) -> Records<'_, T> {
        Records::new(Reading::start(self, Some(collection), None))
    }

    /// The record of a collection that has some key, if there is one.
    pub fn record<T: DeserializeOwned + Send>(&self, collection: &str, key: &str) -> Result<Option<T>> {
        let mut found = Records::new(Reading::start(self, Some(collection), Some(key))).collect::<Result<Vec<T>>>()?;
        match found.len() {
            0 | 1 => Ok(found.pop()),
            count => Err(Diagnostic::new(
                "duplicate-record",
                format!("{count} records of `{collection}` have the key `{key}`"),
            )
            .into()),
        }
    }

    /// The node at a canonical path such as `/notes/tide/title`.
    ///
    /// A collection gives a mapping from keys to records, and a path with a wildcard one from each path that it matches.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let pattern = Path::parse(path)?;
        let named = |at: usize| {
            pattern
                .0
                .get(at)
                .and_then(Segment::key)
                .map(|key| key.as_str())
                .filter(|_| !pattern.0[..at].contains(&Segment::Deep))
        };
        let records = Path(
            pattern
                .0
                .iter()
                .take(2)
                .map(|step| if *step == Segment::Deep { Segment::Any } else { step.clone() })
                .collect(),
        );
        let inner = &pattern.0[pattern.0.iter().take(2).take_while(|step| **step != Segment::Deep).count()..];
        let nodes_of = |record: &Record<'_>| {
            let start = [record.collection().into(), record.key().unwrap_or_default()];
            let is_named = records.0.iter().zip(&start).all(|(step, own)| step.admits(own));
            let nodes = record.find(inner).into_iter().filter(|_| is_named);
            Ok(nodes
                .map(|(found, value)| ([&start[..], &found.keys].concat(), record.place().file.clone(), value))
                .collect::<Vec<_>>())
        };
        let mut reading = Reading::start(self, named(0), named(1))?;
        let (mut found, mut last) = (Map::default(), None);
        while let Some(batch) = reading.next_batch(&nodes_of) {
            for (keys, file, value) in batch.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                let name = if pattern.0.len() == 1 && pattern.wildcards() == 0 {
                    keys[1].to_string()
                } else {
                    Path::of(&keys).to_string()
                };
                // Keys are unique only within a store or a scope.
                let name = if found.get(&name).is_some() { format!("{name} ({file})") } else { name };
                found.insert(name, last.insert(value).clone());
            }
        }
        let value = match last {
            _ if pattern.wildcards() > 0 || pattern.0.len() < 2 || found.len() > 1 => found.into(),
            Some(value) => value,
            None => {
                return Err(Diagnostic::new("not-found", format!("there is nothing at `{path}`"))
                    .with_hint("a path is /COLLECTION/KEY/FIELD, with ~1 for each / in a key")
                    .into());
            }
        };
        from_value(&value).map_err(|error| Diagnostic::new("wrong-type", format!("`{path}`: {error}")).into())
    }

    /// Writes a record atomically, with no snapshot: derives its ids, file name and signatures, and checks it.
    ///
    /// `$file`, `$store` and `$body` are keys of the record where needed. A record with the same key is updated in place,
    /// or stays as it is where the collection has `merge`. The report's `counts.created` tells which.
    pub fn put(&self, collection: &str, record: &impl Serialize) -> Result<Report> {
        let mut record = to_value(record).map_err(|error| Diagnostic::new("wrong-type", error))?;
        if let restow_document::Data::Map(fields) = &mut record.data {
            fields.remove("$key");
        }
        let mut migrator = Migrator::new(Stores::configured(), &self.migrations);
        migrator.signing_keys.clone_from(&self.signing_keys);
        let (stores, latest) = (self.places.locate(&self.migrations)?, self.migrations.compiled()?.chain.latest());
        migrator.transact(&stores, Options::new(RunKind::Put, collection), &|session| {
            let (states, _) = session.survey()?;
            require(latest, &stores, &states, &self.migrations)?;
            let run = Run::new(session.chain, &states, Task::Put { collection, record: &record }, session.keyring)?;
            let listings = session.list(&run)?;
            session.execute(&run, &listings, None)?;
            let new = (0..states.len()).filter(|at| !stores[*at].exists() && session.access.has_written_to(*at));
            new.collect::<Vec<_>>()
                .into_iter()
                .try_for_each(|at| session.mark(at, &Marker::at(session.chain, latest, None), false))
        })
    }

    fn check_collection(&self, name: &str) -> Result<()> {
        let chain = &self.migrations.compiled()?.chain;
        let schema = &chain.schemas()[chain.latest()];
        let unknown = || Diagnostic::new("unknown-collection", format!("the schema has no collection `{name}`"));
        schema
            .collection(name)
            .map(drop)
            .ok_or_else(|| unknown().or_hint(suggest(name, schema.all().map(|own| own.name.as_str()))).into())
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store")
            .field("roots", &self.stores.iter().map(Located::root).collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}

/// Fails unless every store is at some position or past it.
fn require(position: usize, stores: &[Located], states: &[StoreState], migrations: &Migrations) -> Result<()> {
    let Some((store, state)) =
        stores.iter().zip(states).find(|(_, state)| !state.is_frozen && state.version < position)
    else {
        return Ok(());
    };
    let chain = &migrations.compiled()?.chain;
    let (found, plan) = (&chain.versions()[state.version], &chain.plans()[position - 1]);
    Err(migration_required(
        store.root().to_owned(),
        format!("it is at version {found}; {}: {}", plan.to, plan.title()),
        migrations,
    ))
}

fn migration_required(path: PathBuf, reason: String, migrations: &Migrations) -> Error {
    migrations.latest().map_or_else(
        |error| error,
        |latest| Error::StorageMigrationRequired {
            path,
            required: latest.clone().into(),
            reason: Some(reason),
            command: migrations.command.clone(),
        },
    )
}

/// The error for some problems. If all that is wrong is that records are too old, it says so.
pub(crate) fn refusal(errors: Vec<Diagnostic>, migrations: &Migrations) -> Error {
    match errors.first().and_then(|first| Some((first, first.location.as_ref()?))) {
        Some((first, at)) if errors.iter().all(|problem| problem.code == MIGRATION_REQUIRED) => {
            migration_required(at.file.as_str().into(), first.message.clone(), migrations)
        }
        _ => errors.into(),
    }
}
