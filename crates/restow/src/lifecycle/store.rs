//! A store's folder, and where restow keeps its own files in it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{Disk, parent};
use super::error::{Context, Error, Result};
use super::{Digest, Files, names};
use crate::fs::{Attribute, File, Kind, Open};

/// How a commit puts new files in place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Swap {
    /// Exchange each changed file, and leave folders alone.
    #[default]
    Files,
    /// Build a new tree beside the root and exchange the two.
    Root,
}

/// Where a store is and how to write to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct StoreDir {
    /// Names the store in snapshots, in messages and to verifiers.
    pub name: String,
    /// The folder. If it is missing the store is empty, and it is created when something is written to it.
    pub root: PathBuf,
    /// How to commit.
    pub swap: Swap,
    /// Where snapshots go instead of `.restow/backups`.
    pub backups: Option<PathBuf>,
    /// Store-relative globs of the owning program's lock files, which a run holds too.
    pub locks: Vec<String>,
}

impl StoreDir {
    /// A store with the default settings.
    pub(crate) fn new(name: impl Into<String>, root: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), root: root.into(), ..Self::default() }
    }
}

pub(super) const STAGING_PREFIX: &str = "staging-";

/// A [`StoreDir`] with its paths resolved.
#[derive(Clone)]
pub(super) struct Store {
    pub(super) files: Files,
    pub(super) name: String,
    pub(super) swap: Swap,
    pub(super) backups: PathBuf,
    pub(super) locks: Vec<String>,
}

impl Files {
    pub(super) fn own_folder(&self) -> PathBuf {
        self.root.join(names::OWN_FOLDER)
    }

    /// Whether `.restow` exists. It must be a real folder.
    pub(super) fn has_own_folder(&self) -> Result<bool> {
        let file = self.own_folder();
        match self.disk.look(&file)?.map(|stat| stat.kind) {
            None => Ok(false),
            Some(Kind::Folder) => Ok(true),
            Some(Kind::Link) => Err(Error::SymbolicLink { file }),
            Some(_) => Err(Error::NotAFolder { file }),
        }
    }
}

impl std::ops::Deref for Store {
    type Target = Files;

    fn deref(&self) -> &Files {
        &self.files
    }
}

impl Store {
    pub(super) fn open(dir: &StoreDir) -> Result<Self> {
        Self::on(&Disk::real(), dir)
    }

    pub(super) fn open_all(dirs: &[StoreDir]) -> Result<Vec<Self>> {
        dirs.iter().map(Self::open).collect()
    }

    pub(super) fn on(disk: &Disk, dir: &StoreDir) -> Result<Self> {
        let files = Files::on(disk.clone(), &dir.root)?;
        let backups = match &dir.backups {
            Some(elsewhere) => disk.locate(elsewhere)?,
            None => files.root.join(names::OWN_FOLDER).join("backups"),
        };
        Ok(Self { files, name: dir.name.clone(), swap: dir.swap, backups, locks: dir.locks.clone() })
    }

    pub(super) fn own(&self, name: &str) -> PathBuf {
        self.own_folder().join(name)
    }

    pub(super) fn staging(&self, run: &str) -> PathBuf {
        self.own(&format!("{STAGING_PREFIX}{run}"))
    }

    /// The private folder beside the root that `swap: root` builds in.
    pub(super) fn sibling(&self) -> PathBuf {
        let mut name = OsString::from(names::SIBLING_PREFIX);
        name.push(short_digest(self.root.file_name().unwrap_or_default().as_ref()));
        parent(&self.root).join(name)
    }

    /// The snapshot being written. Stores may share a backup folder, so each has its own name there.
    pub(super) fn partial_snapshot(&self) -> PathBuf {
        let owner = if self.has_own_backups() { "snapshot".into() } else { short_digest(&self.root) };
        self.backups.join(format!(".partial-{owner}"))
    }

    pub(super) fn has_own_backups(&self) -> bool {
        self.backups.starts_with(self.own_folder())
    }

    pub(super) fn snapshot(&self, id: &str) -> PathBuf {
        self.backups.join(format!("{id}.tar"))
    }

    /// The root as journals and snapshots record it.
    pub(super) fn location(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }

    /// Makes sure that git ignores `.restow`.
    pub(super) fn ignore_own_folder(&self) -> Result<()> {
        const EVERYTHING: &[u8] = b"*\n";
        let path = self.own(".gitignore");
        if self.disk.read_file(&path, 64).is_ok_and(|found| found.is_some_and(|found| found.bytes == EVERYTHING)) {
            return Ok(());
        }
        self.disk.delete(&path)?;
        self.create_ignore_file(&path, EVERYTHING)
    }

    /// Keeps snapshots that lie elsewhere in a repository out of it, unless their folder has rules of its own.
    pub(super) fn ignore_backups(&self) -> Result<()> {
        let path = self.backups.join(".gitignore");
        let is_repository = |folder: &Path| self.disk.look(&folder.join(".git")).is_ok_and(|found| found.is_some());
        if self.has_own_backups() || !self.backups.ancestors().any(is_repository) || self.disk.look(&path)?.is_some() {
            return Ok(());
        }
        self.create_ignore_file(&path, b"/.gitignore\n/.partial-*\n/snapshot-*.tar\n")
    }

    fn create_ignore_file(&self, path: &Path, rules: &[u8]) -> Result<()> {
        self.disk.open(path, Open::Create(0o666)).cannot("create", path)?.write_all_at(rules, 0).cannot("write", path)
    }

    /// Makes sure of a folder that only its owner can enter, and gives the folders that this created.
    pub(super) fn make_private(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let created = self.disk.make_folders(folder, 0o700)?;
        if created.is_empty() && self.disk.stat(folder).cannot("look at", folder)?.mode & 0o077 != 0 {
            match self.disk.set(folder, Attribute::Mode(0o700)) {
                // A file system without modes, such as FAT, shows the store's own to everyone too.
                Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::Unsupported => {}
                result => result?,
            }
        }
        created.iter().for_each(|folder| self.hand_over_folder(folder));
        Ok(created)
    }

    /// Gives one of restow's own files to the store's owner, so that a run as root does not lock them out.
    /// Anyone else may not, and need not.
    pub(super) fn hand_over(&self, file: &dyn File) {
        if let (Ok(root), Ok(stat)) = (self.disk.stat(&self.root), file.stat())
            && root.user != stat.user
        {
            let _ = file.set(Attribute::Owner { user: root.user, group: root.group });
        }
    }

    pub(super) fn hand_over_folder(&self, folder: &Path) {
        if let Ok(folder) = self.disk.open(folder, Open::Read) {
            self.hand_over(&*folder);
        }
    }
}

fn short_digest(path: &Path) -> String {
    format!("{:.16}", Digest::of(path.as_os_str().as_encoded_bytes()).to_string())
}
