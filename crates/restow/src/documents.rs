//! Documents and folders that are in no store: comparing them, and running one plan on a document.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use restow_document::{Format, MAX_DOCUMENT_BYTES, decode};
use restow_engine::definition::{Definition, Includes};
use restow_engine::diagnostic::all;
use restow_engine::diff::{ChangeSet, Graph};
use restow_engine::expr::Functions;
use restow_engine::globs::Globs;
use restow_engine::schema::{Collection, Schema};
use restow_engine::{Applied, Diagnostic, Standalone};

use crate::error::{Result, cannot, location};
use crate::lifecycle::{Files, Selection};
use crate::{Migrations, keystore};

/// Compares documents or folders, and runs a plan on a document. It writes nothing.
///
/// With no schema, which is the default, a document's paths start at its root and its version is at `/version`.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let [plan, settings] = ["plan.yaml", "settings.toml"].map(|name| folder.path().join(name));
/// std::fs::write(&settings, "version = 1\ncolour = 'red'  # of links\n")?;
/// std::fs::write(&plan, "from: 1\nto: 2\noperations: [{ rename: /colour, to: color }]")?;
/// let applied = restow::Documents::default().apply(&plan, &settings, None)?;
/// assert_eq!(applied.text, "version = 2\ncolor = 'red'  # of links\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Documents {
    schema: Option<Arc<Schema>>,
    signing_keys: Vec<PathBuf>,
    allow_unsigned: bool,
}

impl std::fmt::Debug for Documents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Documents").field("signing_keys", &self.signing_keys).finish_non_exhaustive()
    }
}

impl Documents {
    /// Under the schema in a file.
    pub fn with_schema(path: impl AsRef<Path>) -> Result<Self> {
        let schema = Schema::compile(&definition(path.as_ref())?, &Functions::default(), &Beside)?;
        Ok(Self { schema: Some(schema.into()), ..Self::default() })
    }

    /// Under the latest schema of a migration set.
    pub fn of(migrations: &Migrations) -> Result<Self> {
        Ok(Self { schema: migrations.compiled()?.chain.schemas().last().cloned(), ..Self::default() })
    }

    /// Adds a private key file, or a folder of them.
    #[must_use]
    pub fn signing_keys(mut self, path: impl Into<PathBuf>) -> Self {
        self.signing_keys.push(path.into());
        self
    }

    /// Consents to losing a signature whose key is not held.
    #[must_use]
    pub fn allow_unsigned(self, allow_unsigned: bool) -> Self {
        Self { allow_unsigned, ..self }
    }

    /// Runs the plan in a file on a document, and gives the result.
    ///
    /// With an `expected` document, the plan must address every breaking change that leads to that one.
    pub fn apply(&self, plan: &Path, document: &Path, expected: Option<&Path>) -> Result<Applied> {
        let (plan, source, expected) =
            (definition(plan)?, Named::read(document)?, expected.map(Named::read).transpose()?);
        let expected = expected.as_ref().map(|expected| self.standalone(expected)).transpose()?;
        let applied =
            self.standalone(&source)?.apply(&plan, &Beside, expected.as_ref(), &keystore::load(&self.signing_keys)?)?;
        if applied.outcome.counts.signatures_lost > 0 && !self.allow_unsigned {
            let problem =
                Diagnostic::new("signatures-lost", "the document would lose a signature whose key is not held");
            let hint = "name the key with --signing-keys, or consent with --allow-unsigned";
            return Err(problem.with_hint(hint).at(location(document)).into());
        }
        Ok(applied)
    }

    /// The changes from one document to another, or from one folder to another. Neither need be valid.
    pub fn diff(&self, old: &Path, new: &Path) -> Result<ChangeSet> {
        let is_folder =
            |path: &Path| path.metadata().map(|found| found.is_dir()).map_err(|error| cannot("open", path, &error));
        match [is_folder(old)?, is_folder(new)?] {
            [false, false] => {
                let [old, new] = [Named::read(old)?, Named::read(new)?];
                Ok(self.standalone(&old)?.diff(&self.standalone(&new)?)?)
            }
            [true, true] => {
                let known = format!("**/*.{{{}}}", Format::EXTENSIONS.map(|(extension, _)| extension).join(","));
                let mut plain = Schema::default();
                plain.collections.push(Collection::unconstrained("files", Globs::new([known.as_str()])?).into());
                let schema = self.schema.as_deref().unwrap_or(&plain);
                Ok(ChangeSet::between_graphs(&graph(schema, old)?, &graph(schema, new)?)?)
            }
            _ => Err(Diagnostic::new("not-comparable", "a folder cannot be compared with a document").into()),
        }
    }

    fn standalone<'t>(&self, file: &'t Named) -> Result<Standalone<'t>, Diagnostic> {
        Standalone::new(&file.name, &file.text, self.schema.as_deref())
    }
}

/// A file's `/`-separated path and its text.
struct Named {
    name: String,
    text: String,
}

impl Named {
    fn read(path: &Path) -> Result<Self, Diagnostic> {
        let (mut bytes, limit) = (Vec::new(), MAX_DOCUMENT_BYTES as u64);
        let read = std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
        if read.map_err(|error| cannot("read", path, &error))? as u64 > limit {
            let problem =
                Diagnostic::new("file-too-large", format!("the file is past the limit of {} MiB", limit >> 20));
            return Err(problem.at(location(path)));
        }
        let failed = |error| Diagnostic::of_document(&error, location(path), &String::from_utf8_lossy(&bytes), 1);
        let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        Ok(Self { name, text: decode(&bytes).map_err(failed)?.to_owned() })
    }
}

fn definition(path: &Path) -> Result<Definition, Diagnostic> {
    Named::read(path).and_then(|file| Definition::parse(&file.name, &file.text))
}

/// Finds a file from the folder of the one that names it.
struct Beside;

impl Includes for Beside {
    fn read(&self, from: &str, path: &str) -> Result<(String, String), Diagnostic> {
        let from = Path::new(from);
        // The schema of a migration set may name a file from the set's root.
        let from_set = from.parent().map(|folder| folder.with_file_name(path)).filter(|other| other.is_file());
        let beside = from.with_file_name(path);
        Named::read(from_set.as_ref().filter(|_| !beside.exists()).unwrap_or(&beside))
            .map(|file| (file.name, file.text))
    }
}

impl Selection for Schema {
    fn enters(&self, folder: &str) -> bool {
        self.all().any(|collection| collection.files.enters(folder))
    }

    fn selects(&self, file: &str) -> bool {
        self.all().any(|collection| collection.files.matches(file))
    }
}

fn graph<'s>(schema: &'s Schema, folder: &Path) -> Result<Graph<'s>> {
    let paths = Files::at(folder)?.walk(schema)?.files;
    let files = all(paths.par_iter().map(|path| Named::read(&folder.join(path.as_str()))).collect::<Vec<_>>())?;
    let files: Vec<_> = paths.iter().zip(&files).map(|(path, file)| (path.as_str(), file.text.as_str())).collect();
    Ok(Graph::read(schema, &folder.join("").to_string_lossy(), &files)?)
}
