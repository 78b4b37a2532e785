//! Which stores a call is about, and where they are.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use restow_engine::diagnostic::suggest;
use restow_engine::file_path::is_within;
use restow_engine::{Diagnostic, Location};

use crate::Migrations;
use crate::error::{Result, cannot};
use crate::lifecycle::{Files, StoreDir};
use crate::migrations::{StoreEntry, expand};

/// The name of the store of a set that names none.
pub(crate) const ONLY_STORE: &str = "main";

/// Where a migration set's stores are. A path converts into this, for a set with one store.
///
/// ```
/// let one = restow::Stores::from("/var/lib/notes");
/// let several = restow::Stores::configured().at("global", "/etc/notes").only("local");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stores {
    /// With no name, it is the only store's.
    paths: Vec<(Option<String>, PathBuf)>,
    only: Vec<String>,
}

impl<P: AsRef<Path>> From<P> for Stores {
    fn from(path: P) -> Self {
        Self { paths: vec![(None, path.as_ref().to_owned())], only: Vec::new() }
    }
}

/// A store that has been located.
#[derive(Clone)]
pub(crate) struct Located {
    pub(crate) dir: StoreDir,
    /// Its root has no symbolic link in it.
    pub(crate) files: Files,
    pub(crate) entry: StoreEntry,
    /// The call may read it for its references, and no more.
    pub(crate) is_left_out: bool,
    /// The paths in it that belong to the migration set.
    pub(crate) own_paths: Arc<[String]>,
    pub(crate) exists: bool,
}

impl Located {
    /// Refuses a new file where the migration set or another store has its own.
    pub(crate) fn check_free(&self, path: &str) -> Result<(), crate::lifecycle::Error> {
        let is_taken = self.own_paths.iter().any(|own| is_within(path, own));
        let forbidden = || crate::lifecycle::Error::ForbiddenPath {
            path: path.into(),
            reason: "it belongs to the migration set or to another store",
        };
        if is_taken { Err(forbidden()) } else { Ok(()) }
    }

    pub(crate) fn root(&self) -> &Path {
        self.files.root()
    }

    /// Whether it was there when it was located. Staging creates its folder.
    pub(crate) fn exists(&self) -> bool {
        self.exists
    }
}

impl Stores {
    /// The stores where `restow.yaml` has them. For an embedded set, relative paths start at the working directory.
    pub fn configured() -> Self {
        Self::default()
    }

    /// The folder that stands as the store where there is no migration set: the nearest one from `start` upward, short of
    /// the home folder, that holds `.restow`, `.obsidian` or `.git`; or else `start`.
    pub fn around(start: &Path) -> Self {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut candidates = start.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
        // A run that was refused leaves just its lock, which must not move the root for later ones.
        let is_only_a_lock = |own: PathBuf| {
            let names = own.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
            own.join("lock").exists() && { names }.all(|name| name == "lock" || name == ".gitignore")
        };
        let is_root = |folder: &&Path| {
            let has = |name: &str| folder.join(name).exists();
            has(".obsidian") || has(".git") || (has(".restow") && !is_only_a_lock(folder.join(".restow")))
        };
        candidates.find(is_root).unwrap_or(start).into()
    }

    /// Puts a store somewhere else.
    #[must_use]
    pub fn at(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.paths.push((Some(name.into()), path.into()));
        self
    }

    /// Limits calls to this store, and to any other that is named so.
    #[must_use]
    pub fn only(mut self, name: impl Into<String>) -> Self {
        self.only.push(name.into());
        self
    }

    pub(crate) fn locate(&self, migrations: &Migrations) -> Result<Vec<Located>> {
        let (config, own_paths) =
            (migrations.config()?, migrations.compiled().map_or(&[][..], |compiled| &compiled.own_paths));
        let implied = [(ONLY_STORE.to_owned(), StoreEntry::default())];
        let entries = if config.stores.is_empty() { &implied[..] } else { &config.stores };
        let names = || entries.iter().map(|(name, _)| name.as_str());
        let mut named = self.paths.iter().filter_map(|(name, _)| name.as_ref()).chain(&self.only);
        if let Some(unknown) = named.find(|name| !names().any(|known| known == *name)) {
            let problem = Diagnostic::new("unknown-store", format!("there is no store `{unknown}`"));
            return Err(problem.or_hint(suggest(unknown, names())).into());
        }
        if entries.len() > 1 && self.paths.iter().any(|(name, _)| name.is_none()) {
            let problem =
                Diagnostic::new("unknown-store", "the migration set has several stores, and one path was given");
            return Err(problem.with_hint("name each with `Stores::at`").into());
        }
        let mut stores: Vec<Located> = Vec::new();
        for (name, entry) in entries {
            let configured =
                |path: &String| Ok::<_, Diagnostic>(migrations.folder().unwrap_or("".as_ref()).join(expand(path)?));
            let given = self.paths.iter().rfind(|(own, _)| own.as_ref().is_none_or(|own| own == name));
            let root = given
                .map(|(_, path)| Ok(path.clone()))
                .or_else(|| entry.path.as_ref().map(configured))
                .ok_or_else(|| {
                    Diagnostic::new("invalid-store-path", format!("nothing says where the store `{name}` is"))
                        .with_hint(format!("give it a `path` in restow.yaml, or use --store {name}=PATH"))
                })??;
            let root = std::path::absolute(&root).map_err(|error| cannot("open", &root, &error))?;
            let (files, is_left_out) = (Files::at(&root)?, !self.only.is_empty() && !self.only.contains(name));
            // Two names for one folder, as when a program's workspace is the home folder, are one store.
            if let Some(same) = stores.iter_mut().find(|other| other.root() == files.root()) {
                refuse_divided(migrations, &same.dir.name, name)?;
                same.is_left_out &= is_left_out;
                same.entry.mixed |= entry.mixed;
                let further = entry.locks.texts().filter(|glob| !same.entry.locks.texts().any(|own| own == *glob));
                same.dir.locks.extend(further.map(str::to_owned));
                continue;
            }
            let own_paths = own_paths
                .iter()
                .filter_map(|path| relative(path, files.root()))
                .filter(|path| !path.is_empty())
                .collect();
            let (backups, locks) =
                (entry.backups.as_ref().map(configured).transpose()?, entry.locks.texts().map(str::to_owned).collect());
            let dir = StoreDir { name: name.clone(), root, swap: entry.swap, backups, locks };
            stores.push(Located {
                exists: files.root().exists(),
                dir,
                files,
                entry: entry.clone(),
                is_left_out,
                own_paths,
            });
        }
        // A store inside another is no part of that one.
        let roots: Vec<PathBuf> = stores.iter().map(|store| store.root().to_owned()).collect();
        for store in &mut stores {
            let inner = roots.iter().filter_map(|root| relative(root, store.root())).filter(|path| !path.is_empty());
            store.own_paths = store.own_paths.iter().cloned().chain(inner).collect();
        }
        Ok(stores)
    }
}

/// A folder with two names goes by the first, so a collection that only the second has would be passed over.
fn refuse_divided(migrations: &Migrations, first: &str, second: &str) -> Result<(), Diagnostic> {
    let schemas = migrations.compiled().into_iter().flat_map(|compiled| compiled.chain.schemas());
    let lost = schemas.flat_map(|schema| schema.all()).find(|own| own.spans(second) && !own.spans(first));
    lost.map_or(Ok(()), |own| {
        let message =
            format!("the stores `{first}` and `{second}` are one folder, and `{}` is only in `{second}`", own.name);
        Err(Diagnostic::new("invalid-store-path", message).with_hint("give each store a folder of its own"))
    })
}

/// The stores that a call may write to.
pub(crate) fn open_dirs(stores: &[Located]) -> Vec<StoreDir> {
    stores.iter().filter(|store| !store.is_left_out).map(|store| store.dir.clone()).collect()
}

/// Gives each diagnostic in a store the whole path of its file.
pub(crate) fn place_all(diagnostics: Vec<Diagnostic>, stores: &[Located]) -> Vec<Diagnostic> {
    let place = |diagnostic: Diagnostic| {
        let Some(Location { store: Some(name), file, excerpt }) = diagnostic.location.clone() else {
            return diagnostic;
        };
        let Some(store) = stores.iter().find(|store| store.dir.name == name.as_str()) else { return diagnostic };
        diagnostic.at(Location { excerpt, ..crate::error::location(&store.root().join(file.as_str())) })
    };
    diagnostics.into_iter().map(place).collect()
}

/// A path without `.` and `..`, whatever is on disk.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The `/`-separated path from a root to something in it.
pub(crate) fn relative(path: &Path, root: &Path) -> Option<String> {
    let steps: Option<Vec<&str>> = path.strip_prefix(root).ok()?.iter().map(|step| step.to_str()).collect();
    Some(steps?.join("/"))
}
