//! Starting a migration set, and adding a migration to one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use restow_document::{Format, Value};
use restow_engine::Diagnostic;
use restow_engine::globs::{split_extension, split_folder};

use crate::Migrations;
use crate::error::{Result, cannot};
use crate::lifecycle::{Files, Selection};
use crate::migrations::CONFIG;
use crate::stores::relative;

/// The files of a known format outside hidden folders and those of package managers.
struct Candidates;

impl Selection for Candidates {
    fn enters(&self, folder: &str) -> bool {
        let name = split_folder(folder).1;
        !name.starts_with('.') && name != "node_modules"
    }

    fn selects(&self, file: &str) -> bool {
        !split_folder(file).1.starts_with('.') && Format::of_path(file).is_some()
    }
}

/// Writes `restow.yaml` and a first schema in `folder`, with a collection for each kind of file in `store`. Gives their paths.
pub fn init(folder: &Path, store: &Path) -> Result<Vec<PathBuf>> {
    let resolve = |path: &Path| path.canonicalize().map_err(|error| cannot("open", path, &error));
    let (folder, store) = (resolve(folder)?, resolve(store)?);
    let path = relative(&store, &folder)
        .map_or_else(|| store.to_string_lossy().into_owned(), |path| if path.is_empty() { ".".into() } else { path });
    let name = store
        .file_name()
        .filter(|_| store != folder)
        .map_or("main".into(), |name| word(&name.to_string_lossy(), "main"));
    let config = format!(
        "stores:\n  {name}:\n    path: {}\n    assume-version: 1  # of a store that has no .restow-version yet\n",
        Value::from(path).to_json()
    );
    let collections = collections(&Files::at(&store)?.walk(&Candidates)?.files);
    let entries = collections
        .iter()
        .map(|(name, glob)| format!("  {name}:\n    files: {}\n", Value::from(glob.as_str()).to_json()));
    let schema = format!("collections:\n{}", entries.collect::<String>());
    let files = [(folder.join(CONFIG), config), (folder.join("schemas/1.yaml"), schema)];
    files.iter().try_for_each(|(path, _)| refuse_existing(path))?;
    files.into_iter().map(|(path, text)| create(&path, &text).map(|()| path)).collect()
}

/// Markdown is one collection wherever it lies, and other files are one for each top folder and format.
fn collections(files: &[String]) -> BTreeMap<String, String> {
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

/// Adds a migration with no operations after the latest version. Gives its path.
pub fn new_migration(migrations: &Migrations, name: &str) -> Result<PathBuf> {
    let from = migrations.latest()?;
    let to = from.next_major();
    let folder = migrations
        .folder()
        .ok_or_else(|| Diagnostic::new("read-only-set", "a migration set that is built in cannot be added to"))?;
    let path = folder.join(format!("migrations/{to}-{}.yaml", word(name, "migration")));
    let text = format!(
        "from: {}\nto: {}\ndescription: {}\noperations: []\n# operations:\n#   - rename: /COLLECTION/*/FIELD\n#     to: NAME\n",
        from.to_value().to_json(),
        to.to_value().to_json(),
        Value::from(name).to_json(),
    );
    refuse_existing(&path).and_then(|()| create(&path, &text)).map(|()| path)
}

fn refuse_existing(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(Diagnostic::new("file-exists", format!("{} is there already", path.display())).into()),
        Err(_) => Ok(()),
    }
}

fn create(path: &Path, text: &str) -> Result<()> {
    let file = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create_new(path));
    Ok(file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| cannot("create", path, &error))?)
}
