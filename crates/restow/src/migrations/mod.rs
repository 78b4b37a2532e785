//! A migration set: where the stores are, their schemas, and the migrations between those.

mod config;
mod expand;
mod lint;
mod source;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use restow_document::{Value, from_value, to_value};
use restow_engine::definition::Definition;
use restow_engine::diagnostic::all;
use restow_engine::expr::Functions;
use restow_engine::file_path::{base_name, split_extension};
use restow_engine::{Chain, Checked, Diagnostic, Location, Version};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use lint::{Lint, LintedMigration};

pub(crate) use config::{CONFIG, ConfigFile, StoreEntry};
pub(crate) use expand::expand;
pub(crate) use source::{Reader, Source};

use crate::error::{Result, cannot};

/// Compiles a folder of migrations into the program, and gives it as [`Migrations`].
///
/// The path starts at the folder of the crate's `Cargo.toml`. Cargo notices when an embedded file changes, but not a
/// new one: a `build.rs` that prints `cargo::rerun-if-changed=FOLDER` mends that.
#[macro_export]
macro_rules! embed {
    ($folder:tt) => {{
        use $crate::__rust_embed as embedding;
        #[derive(embedding::Embed)]
        #[folder = $folder]
        #[crate_path = "embedding"]
        struct Folder;
        $crate::Migrations::from_files(Folder::iter().filter_map(|path| {
            let bytes = Folder::get(&path)?.data;
            Some((path.into_owned(), bytes))
        }))
    }};
}

/// A migration set. It is read and checked when it is first used, and cloning it is cheap.
#[derive(Clone)]
pub struct Migrations {
    /// None for a folder that has no migration set.
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) functions: Functions,
    pub(crate) command: String,
    compiled: Arc<OnceLock<Checked<Compiled>>>,
}

/// A migration set that has been checked.
pub(crate) struct Compiled {
    pub(crate) chain: Chain,
    /// The oldest position that is read without being migrated.
    pub(crate) readable_from: usize,
    /// The set's own files and folders on disk, which are never records.
    pub(crate) own_paths: Vec<PathBuf>,
}

impl Migrations {
    fn of(source: Option<Source>) -> Self {
        let (functions, command) = (Functions::default(), "restow migrate".to_owned());
        Self { source: source.map(Arc::new), functions, command, compiled: Arc::default() }
    }

    /// The set of a `restow.yaml`, or of the folder that holds one.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let path = std::fs::canonicalize(path).map_err(|error| cannot("open", path, &error))?;
        let (folder, config) = match path.parent().zip(path.file_name()).filter(|_| !path.is_dir()) {
            Some((folder, name)) => (folder.to_owned(), name.to_string_lossy().into_owned()),
            None => (path, CONFIG.to_owned()),
        };
        Ok(Self::of(Some(Source::Folder { folder, config, draft: None })))
    }

    /// The set of the nearest `restow.yaml` in or above a folder, if there is one.
    pub fn discover(start: impl AsRef<Path>) -> Result<Option<Self>> {
        let start = std::path::absolute(&start).map_err(|error| cannot("open", start.as_ref(), &error))?;
        start.ancestors().map(|folder| folder.join(CONFIG)).find(|file| file.is_file()).map(Self::load).transpose()
    }

    /// A set from the `/`-separated paths and the bytes of its files. [`embed!`] calls this.
    pub fn from_files(files: impl IntoIterator<Item = (impl Into<String>, impl Into<Cow<'static, [u8]>>)>) -> Self {
        let files: BTreeMap<_, _> = files.into_iter().map(|(path, bytes)| (path.into(), bytes.into())).collect();
        Self::of(Some(Source::Memory(files)))
    }

    /// Where the embedded folder holds several sets: the one in the subfolder of this name.
    pub fn subset(&self, name: &str) -> Option<Self> {
        let Source::Memory(files) = self.source.as_deref()? else { return None };
        let files =
            files.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(name)?.strip_prefix('/')?, bytes.clone())));
        let source = self.subsets().any(|own| own == name).then(|| Self::from_files(files))?.source;
        Some(Self { source, compiled: Arc::default(), ..self.clone() })
    }

    /// The names that [`Migrations::subset`] takes: of the embedded subfolders that hold a `restow.yaml`.
    pub fn subsets(&self) -> impl Iterator<Item = &str> {
        let files = self
            .source
            .iter()
            .filter_map(|source| if let Source::Memory(files) = &**source { Some(files.keys()) } else { None });
        files
            .flatten()
            .filter_map(|path| path.strip_suffix(CONFIG)?.strip_suffix('/'))
            .filter(|name| !name.contains('/'))
    }

    /// No set at all: for [edits](crate::Migrator::edit) and [moves](crate::Migrator::move_files) in any folder.
    pub fn none() -> Self {
        Self::of(None)
    }

    /// Lets expressions call one of the program's own functions, on `.`. It must depend on nothing but its argument.
    ///
    /// ```
    /// // A schema can now say `compute: .title | note_id`.
    /// let migrations = restow::embed!("tests/notes").function("note_id", |title: String| title.to_lowercase());
    /// ```
    #[must_use]
    pub fn function<I: DeserializeOwned, O: Serialize>(
        mut self,
        name: &str,
        function: impl Fn(I) -> O + Send + Sync + 'static,
    ) -> Self {
        let native = move |input: &Value| {
            let input = from_value(input).map_err(|error| error.to_string())?;
            to_value(&function(input)).map_err(|error| error.to_string())
        };
        self.functions = self.functions.with_native(name, Arc::new(native));
        Self { compiled: Arc::default(), ..self }
    }

    /// Sets the command that errors tell the user to run. The default is `restow migrate`.
    #[must_use]
    pub fn command_name(self, command: impl Into<String>) -> Self {
        Self { command: command.into(), ..self }
    }

    /// The newest version.
    pub fn latest(&self) -> Result<&Version> {
        self.compiled().map(|compiled| &compiled.chain.versions()[compiled.chain.latest()])
    }

    /// The folder of a set that is on disk.
    pub fn folder(&self) -> Option<&Path> {
        match self.source.as_deref()? {
            Source::Folder { folder, .. } => Some(folder),
            Source::Memory(_) => None,
        }
    }

    /// This set as it would be with one more file.
    pub(crate) fn with_draft(&self, path: &str, text: &str) -> Self {
        let Some(Source::Folder { folder, config, .. }) = self.source.as_deref() else { return self.clone() };
        let source =
            Source::Folder { folder: folder.clone(), config: config.clone(), draft: Some((path.into(), text.into())) };
        Self { source: Some(source.into()), compiled: Arc::default(), ..self.clone() }
    }

    /// `restow.yaml` alone, which is all that a rollback or a recovery needs.
    pub(crate) fn config(&self) -> Result<ConfigFile> {
        Ok(self.source.as_ref().map(|source| Reader::new(source).config()).transpose()?.unwrap_or_default())
    }

    pub(crate) fn compiled(&self) -> Result<&Compiled> {
        let compile = || match &self.source {
            Some(source) => compile(source, &self.functions),
            None => Ok(Compiled { chain: Chain::unversioned(), readable_from: 0, own_paths: Vec::new() }),
        };
        self.compiled.get_or_init(compile).as_ref().map_err(|errors| errors.clone().into())
    }
}

impl fmt::Debug for Migrations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migrations")
            .field("folder", &self.folder())
            .field("command", &self.command)
            .finish_non_exhaustive()
    }
}

fn schema_files(reader: &Reader<'_>) -> Checked<Vec<(Version, Definition)>> {
    // Beside the versions there may be shapes that they include.
    let schemas = reader.definitions("schemas")?.into_iter().filter_map(|path| {
        let version: Version = split_extension(base_name(&path)).0.trim_start_matches('v').parse().ok()?;
        Some(reader.definition(&path).map(|file| (version, file)))
    });
    all(schemas)
}

fn compile(source: &Source, functions: &Functions) -> Checked<Compiled> {
    let reader = Reader::new(source);
    let config = reader.config()?;
    let schemas = schema_files(&reader)?;
    let migrations = all(reader.definitions("migrations")?.iter().map(|path| reader.definition(path)))?;
    let chain = Chain::compile(&schemas, &migrations, functions, &reader)?;

    let is_unread = |path: &&String| base_name(path).starts_with(char::is_numeric) && !reader.has_read(path);
    if let Some(path) = reader.definitions("schemas")?.iter().find(is_unread) {
        let problem =
            Diagnostic::new("invalid-version", "a schema's name is its version alone, and this file would be ignored");
        return Err(reader
            .definition(path)?
            .blame(None, problem.with_hint("name it like 2.yaml or 1.4.0.yaml"))
            .into());
    }

    let in_config = |problem: Diagnostic| problem.at(Location::file(&reader.config_name()));
    let read_from = config.read_from.as_ref().filter(|version| **version > chain.versions()[0]);
    let read_from = read_from.map(|version| chain.position(version)).transpose().map_err(in_config)?;
    let readable_from = chain.readable_from().max(read_from.unwrap_or(0));
    Ok(Compiled { chain, readable_from, own_paths: reader.into_own_paths() })
}
