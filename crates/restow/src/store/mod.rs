//! The strict way to single records, for the program that owns a store.

mod fields;
mod nodes;
mod reading;
mod records;
mod search;

use std::path::PathBuf;
use std::sync::Arc;

use restow_document::{Data, Value, from_value, to_value};
use restow_engine::Diagnostic;
use restow_engine::run::{MIGRATION_REQUIRED, Run, StoreState, Task};
use restow_engine::schema::{Collection, unknown_collection};
use restow_engine::signing::Keyring;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use records::Records;

use self::reading::Reading;
use crate::error::{Error, Result, cannot};
use crate::lifecycle::{MARKER, Options, RunKind};
use crate::marker::{self, LARGEST_MARKER, Marker};
use crate::pipeline::Plain;
use crate::stores::Located;
use crate::{Migrations, Migrator, Report, Stores};

/// One or more stores that are open for reading and writing records, each checked against its schema.
///
/// Reading never writes: an older store is upgraded in memory, where that is allowed. A `Store` holds no lock and no
/// file open, and each call reads the marker anew, so it may be kept and shared while the folder is migrated.
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Note {
///     #[serde(rename = "$key")]
///     name: String,
///     title: String,
///     #[serde(rename = "$body")]
///     text: String,
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let dir = folder.path();
/// let store = restow::Store::create(dir, &restow::embed!("tests/notes"))?;
/// store.put("notes", &Note { name: "sea/tide".into(), title: "Tide".into(), text: "High at six.\n".into() })?;
/// assert_eq!(std::fs::read_to_string(dir.join("sea/tide.md"))?, "---\ntitle: Tide\n---\nHigh at six.\n");
///
/// let note: Option<Note> = store.record("notes", "sea/tide")?;
/// assert_eq!(note.map(|note| note.text).as_deref(), Some("High at six.\n"));
/// assert_eq!(store.get::<String>("/notes/sea~1tide/title")?, "Tide");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Store {
    migrations: Migrations,
    stores: Vec<Located>,
    signing_keys: Vec<PathBuf>,
    keyring: Arc<Keyring>,
}

impl Store {
    /// Takes the folder of a set's one store, or [`Stores`]. It reads the marker, and no record.
    ///
    /// # Errors
    /// [`Error::StorageMigrationRequired`] if the store is too old to be upgraded in memory, [`Error::StorageTooNew`],
    /// and [`Error::RecoveryRequired`] while a commit is unfinished. Any later call may fail so too.
    pub fn open(stores: impl Into<Stores>, migrations: &Migrations) -> Result<Self> {
        let stores = stores.into().locate(migrations)?;
        let store = Self { migrations: migrations.clone(), stores, signing_keys: Vec::new(), keyring: Arc::default() };
        store.survey(&store.stores).map(|_| store)
    }

    /// Opens the stores, first making a current one of each folder that is missing or empty.
    ///
    /// # Errors
    /// As [`Store::open`], and if a folder cannot be made.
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
            let (migrator, marker) =
                (Migrator::new(stores.clone(), migrations), Marker::at(chain, chain.latest(), None));
            migrator.transact(&located, Options::new(RunKind::Put, "a new store"), &|session| {
                // Another process may have got there first.
                (0..located.len()).try_for_each(|at| match session.access.read_other(at, MARKER, LARGEST_MARKER)? {
                    Some(_) => Ok(()),
                    None => session.mark(at, &marker, false),
                })
            })?;
        }
        Self::open(stores, migrations)
    }

    /// Adds a private key file or a folder of them: for [`Store::put`] to sign with, and to check HMACs.
    ///
    /// # Errors
    /// If a key cannot be read.
    pub fn signing_keys(mut self, path: impl Into<PathBuf>) -> Result<Self> {
        self.signing_keys.push(path.into());
        Ok(Self { keyring: crate::keystore::load(&self.signing_keys)?.into(), ..self })
    }

    /// The records of a collection, in the order of their files. They are read in parallel, a batch at a time.
    ///
    /// A struct gets a record's body, file, store or key in a field that serde renames to `$body`, `$file`, `$store` or
    /// `$key`. A file that its schema refuses, or a record that does not fit `T`, gives an error in its place, and the
    /// others still follow.
    pub fn records<T: DeserializeOwned + Send>(&self, collection: &str) -> Records<'_, T> {
        Records::new(Reading::start(self, Some(collection)))
    }

    /// The record of a collection that has some key, if there is one.
    ///
    /// Where the key is the file's path or stands in its name, no other record is read.
    ///
    /// # Errors
    /// If the record is invalid or does not fit `T`, if several have the key, or if none has and a file that might
    /// cannot be read.
    pub fn record<T: DeserializeOwned + Send>(&self, collection: &str, key: &str) -> Result<Option<T>> {
        let mut found = Reading::start(self, Some(collection))?.find(key, &records::typed())?;
        if found.len() > 1 {
            let message = format!("{} records of `{collection}` have the key `{key}`", found.len());
            return Err(Diagnostic::new("duplicate-record", message).into());
        }
        Ok(found.pop())
    }

    /// The node at a canonical path such as `/notes/tide/title`.
    ///
    /// A collection gives a mapping from keys to records, and a path with a wildcard one from each path that it matches.
    ///
    /// # Errors
    /// As [`Store::record`], and with the code `not-found` if the path has no wildcard and nothing is there.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        from_value(&nodes::at(self, path)?)
            .map_err(|error| Diagnostic::new("wrong-type", format!("`{path}`: {error}")).into())
    }

    /// Writes a record atomically, with no snapshot: derives its ids, file name and signatures, and checks it.
    ///
    /// `$key` or `$file`, `$store` and `$body` are keys of the record where needed. A record with the same key is updated
    /// in place, or stays as it is where the collection has `merge`. The report's `counts.created` tells which.
    ///
    /// # Errors
    /// [`Error::StorageMigrationRequired`] unless the store is current, and [`Error::Refused`] if the record is invalid.
    pub fn put(&self, collection: &str, record: &impl Serialize) -> Result<Report> {
        let (stores, latest) = (self.located(), self.migrations.compiled()?.chain.latest());
        let record = to_value(record).map_err(|error| Diagnostic::new("wrong-type", error))?;
        let record = with_file_for_key(record, self.collection(collection)?, &stores)?;
        let mut migrator = Migrator::new(Stores::configured(), &self.migrations);
        migrator.signing_keys.clone_from(&self.signing_keys);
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

    /// The stores as they are now. One that was absent may have been made since.
    fn located(&self) -> Vec<Located> {
        self.stores.iter().map(|store| Located { exists: store.root().exists(), ..store.clone() }).collect()
    }

    /// Reads the markers, and fails unless the stores can be read.
    fn survey(&self, stores: &[Located]) -> Result<Vec<StoreState>> {
        Plain::check_settled(stores)?;
        let read = |at: usize| stores[at].files.read_if_present(MARKER, LARGEST_MARKER);
        let states: Vec<_> =
            marker::survey(stores, &self.migrations, read)?.into_iter().map(|(state, _)| state).collect();
        require(self.migrations.compiled()?.readable_from, stores, &states, &self.migrations).map(|()| states)
    }

    fn collection(&self, name: &str) -> Result<&Collection> {
        let chain = &self.migrations.compiled()?.chain;
        let schema = &chain.schemas()[chain.latest()];
        schema
            .collection(name)
            .ok_or_else(|| unknown_collection(name, schema.all().map(|own| own.name.as_str())).into())
    }
}

/// Trades `$key` for the `$file` that it stands for, and drops the extras that an `Option` left null.
fn with_file_for_key(mut record: Value, collection: &Collection, stores: &[Located]) -> Result<Value> {
    let Data::Map(fields) = &mut record.data else { return Ok(record) };
    for name in records::EXTRAS {
        if fields.get(name).is_some_and(|value| value.data == Data::Null) {
            fields.remove(name);
        }
    }
    let key = fields.get("$key").cloned();
    fields.remove("$key");
    let is_keyed_by_path = collection.key.is_none() && collection.filename.is_none() && !collection.holds_only_lines();
    let Some(key) = key.as_ref().and_then(Value::as_str).filter(|_| is_keyed_by_path && fields.get("$file").is_none())
    else {
        return Ok(record);
    };
    let files = collection.files.files_for(key, &[]);
    let held = files.iter().find(|file| stores.iter().any(|store| store.root().join(file).exists()));
    let file = held.or(files.first()).ok_or_else(|| {
        Diagnostic::new("outside-collection", format!("no file of `{}` can have the key `{key}`", collection.name))
            .with_hint("choose a key that fits the collection's globs, or set `$file`")
    })?;
    fields.insert("$file", Value::from(file.as_str()));
    Ok(record)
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
