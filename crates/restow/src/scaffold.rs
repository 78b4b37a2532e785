//! Starting a migration set, and adding a migration to one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use restow_document::{Document, Format, Map, Syntax, Text, Value};
use restow_engine::Diagnostic;
use restow_engine::file_path::{ancestors, base_name, split_extension};
use restow_engine::globs::Globs;
use restow_engine::plan::MigrationFile;
use restow_engine::schema::SchemaFile;
use schemars::generate::SchemaSettings;

use crate::error::{Result, cannot};
use crate::lifecycle::{Files, Selection};
use crate::migrations::{CONFIG, ConfigFile};
use crate::stores::relative;
use crate::{Migrations, Migrator};

/// The files of a known format outside hidden folders.
struct Candidates;

impl Selection for Candidates {
    fn enters(&self, folder: &str) -> bool {
        !base_name(folder).starts_with('.')
    }

    fn selects(&self, file: &str) -> bool {
        !base_name(file).starts_with('.') && Format::of_path(file).is_some()
    }
}

/// The kinds of file in a migration set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetFile {
    /// `restow.yaml`.
    Config,
    /// A file in `schemas/`.
    Schema,
    /// A file in `migrations/`.
    Migration,
}

impl SetFile {
    /// The JSON Schema with which editors complete and check such files.
    pub fn json_schema(self) -> String {
        // Draft 7 is the latest that the common YAML editors understand in full.
        let generator = SchemaSettings::draft07().into_generator();
        let schema = match self {
            Self::Config => generator.into_root_schema_for::<ConfigFile>(),
            Self::Schema => generator.into_root_schema_for::<SchemaFile>(),
            Self::Migration => generator.into_root_schema_for::<MigrationFile>(),
        };
        format!("{:#}\n", schema.as_value())
    }

    /// Where a set keeps that schema.
    fn schema_path(self) -> String {
        format!("schemas/editor/{self:?}.json").to_lowercase()
    }

    /// The text of such a file, which points editors to its schema.
    fn text(self, content: impl IntoIterator<Item = (&'static str, Value)>) -> Result<String> {
        let document = Document::create(&Map::from_iter(content).into(), None, &Syntax::new(Format::Yaml), None);
        let document = document.map_err(|error| Diagnostic::new(error.code(), error))?;
        let up = if self == Self::Config { "" } else { "../" };
        Ok(format!("# yaml-language-server: $schema={up}{}\n{}", self.schema_path(), document.text()))
    }

    /// Writes such a file, and brings its schema up to date.
    fn create(self, folder: &Path, path: &str, text: &str) -> Result<PathBuf> {
        let (path, schema) = (folder.join(path), folder.join(self.schema_path()));
        let make_parent = |path: &Path| path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let file = make_parent(&path).and_then(|()| std::fs::File::create_new(&path));
        file.and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
            .map_err(|error| cannot("create", &path, &error))?;
        make_parent(&schema)
            .and_then(|()| std::fs::write(&schema, self.json_schema()))
            .map_err(|error| cannot("write", &schema, &error))?;
        Ok(path)
    }
}

/// Writes `restow.yaml` and a first schema in `folder`, with a collection for each kind of file in `store`. Gives their
/// paths. `with_shapes` gives each collection a shape that its records meet as they are.
pub fn init(folder: &Path, store: &Path, with_shapes: bool) -> Result<Vec<PathBuf>> {
    let resolve = |path: &Path| path.canonicalize().map_err(|error| cannot("open", path, &error));
    let (folder, store) = (resolve(folder)?, resolve(store)?);
    let mapping = |entries: Vec<(&str, Value)>| Value::from(Map::from_iter(entries));
    let path = relative(&store, &folder).unwrap_or_else(|| store.to_string_lossy().into_owned());
    let name = store
        .file_name()
        .filter(|_| store != folder)
        .map_or("main".into(), |name| word(&name.to_string_lossy(), "main"));
    let entry =
        mapping(vec![("path", if path.is_empty() { ".".into() } else { path.into() }), ("assume-version", 1.into())]);

    let (mut files, mut entries) = (Files::at(&store)?.walk(&Candidates)?.files, Map::default());
    let ignored = crate::migrator::ignored::among(&store, files.iter().map(Text::as_str));
    files.retain(|file| !ignored.contains(file.as_str()));
    for (name, glob) in collections(&files) {
        // A migration passes nothing by, so what git ignores must be left out by name.
        let globs = Globs::new([glob.as_str()])?;
        let is_unneeded = |folder: &&str| {
            !files.iter().any(|file| file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
        };
        let tops: BTreeSet<&str> =
            ignored.iter().filter(|file| globs.matches(file)).filter_map(|file| ancestors(file).next()).collect();
        let excluded = tops.into_iter().filter(is_unneeded).map(|folder| format!("!{}", globset::escape(folder)));
        let globs: Vec<String> = [glob].into_iter().chain(excluded).collect();
        let written = if let [only] = &globs[..] {
            only.as_str().into()
        } else {
            globs.iter().map(|glob| glob.as_str().into()).collect::<Vec<Value>>().into()
        };
        let shape = with_shapes.then(|| Migrator::new(&store, &Migrations::none()).inspect(&globs)).transpose()?;
        entries.insert(
            name,
            mapping([("files", written)].into_iter().chain(shape.map(|(found, _)| ("shape", found.shape()))).collect()),
        );
    }
    let new_files = [
        (SetFile::Config, CONFIG, SetFile::Config.text([("stores", mapping(vec![(&name, entry)]))])?),
        (SetFile::Schema, "schemas/1.yaml", SetFile::Schema.text([("collections", entries.into())])?),
    ];
    new_files.iter().try_for_each(|(_, path, _)| refuse_existing(&folder.join(path)))?;
    new_files.iter().map(|(kind, path, text)| kind.create(&folder, path, text)).collect()
}

/// Markdown is one collection wherever it lies, and other files are one for each top folder and format.
fn collections(files: &[Text]) -> BTreeMap<String, String> {
    let mut groups = BTreeMap::<(String, &str), BTreeSet<String>>::new();
    for file in files {
        let Some(format) = Format::of_path(file) else { continue };
        let (folder, kind) = match (format, file.split_once('/')) {
            (Format::Markdown, _) => ("**/".to_owned(), "notes"),
            (_, Some((top, _))) => (format!("{}/**/", globset::escape(top)), format.name()),
            (_, None) => (String::new(), format.name()),
        };
        groups.entry((folder, kind)).or_default().insert(split_extension(file).1[1..].to_lowercase());
    }
    let mut collections = BTreeMap::new();
    for ((folder, kind), extensions) in groups {
        let extensions = Vec::from_iter(extensions);
        let extension =
            if let [only] = &extensions[..] { only.clone() } else { format!("{{{}}}", extensions.join(",")) };
        let names = [word(&folder, &word(kind, "records")), word(&format!("{folder} {kind}"), "records")];
        let mut names = names.clone().into_iter().chain((2..).map(|number| format!("{}-{number}", names[1])));
        let name = names.find(|name| !collections.contains_key(name)).unwrap_or_default();
        collections.insert(name, format!("{folder}*.{extension}"));
    }
    if collections.is_empty() {
        collections.insert("notes".into(), "**/*.md".into());
    }
    collections
}

/// Some text as a name that needs no quotes in YAML, a path or a shell.
fn word(text: &str, fallback: &str) -> String {
    let parts: Vec<&str> =
        text.split(|character: char| !character.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { fallback.to_owned() } else { parts.join("-").to_lowercase() }
}

/// The migration after the latest version, before it is written.
pub(crate) struct NewMigration<'m> {
    folder: &'m Path,
    /// From the set's folder.
    pub(crate) path: String,
    pub(crate) text: String,
}

impl<'m> NewMigration<'m> {
    pub(crate) fn of(migrations: &'m Migrations, name: &str, operations: Vec<Value>) -> Result<Self> {
        let from = migrations.latest()?;
        let to = from.next_major();
        let folder = migrations
            .folder()
            .ok_or_else(|| Diagnostic::new("read-only-set", "a migration set that is built in cannot be added to"))?;
        let example = if operations.is_empty() {
            "# operations:\n#   - rename: /COLLECTION/*/FIELD\n#     to: NAME\n"
        } else {
            ""
        };
        let content = [
            ("from", from.to_value()),
            ("to", to.to_value()),
            ("description", name.into()),
            ("operations", operations.into()),
        ];
        Ok(Self {
            folder,
            path: format!("migrations/{to}-{}.yaml", word(name, "migration")),
            text: SetFile::Migration.text(content)? + example,
        })
    }

    pub(crate) fn full_path(&self) -> PathBuf {
        self.folder.join(&self.path)
    }

    pub(crate) fn create(&self) -> Result<PathBuf> {
        refuse_existing(&self.full_path()).and_then(|()| SetFile::Migration.create(self.folder, &self.path, &self.text))
    }
}

/// Adds a migration with no operations after the latest version. Gives its path.
pub fn new_migration(migrations: &Migrations, name: &str) -> Result<PathBuf> {
    NewMigration::of(migrations, name, Vec::new())?.create()
}

fn refuse_existing(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(Diagnostic::new("file-exists", format!("{} is there already", path.display())).into()),
        Err(_) => Ok(()),
    }
}
