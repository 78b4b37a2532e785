//! Reading a store with no transaction. Nothing here writes.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::disk::{Disk, missing};
use super::error::Result;
use super::names;
use crate::fs::{Cursor, Kind};

/// The files below a root. The root may be a symbolic link or missing; links below it are not followed.
#[derive(Clone)]
pub(crate) struct Files {
    pub(super) disk: Disk,
    pub(super) root: PathBuf,
}

impl Files {
    /// Resolves the root once, for any number of reads.
    pub(crate) fn at(root: &Path) -> Result<Self> {
        Self::on(Disk::real(), root)
    }

    pub(super) fn on(disk: Disk, root: &Path) -> Result<Self> {
        Ok(Self { root: disk.locate(root)?, disk })
    }

    /// The absolute root with links resolved: equal for two stores that are one folder.
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A whole file. One of more than `limit` bytes is refused unread.
    pub(crate) fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        self.read_if_present(path, limit)?.ok_or_else(|| missing(&self.path(path)))
    }

    /// Like [`Files::read`], for a file that need not exist.
    pub(crate) fn read_if_present(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        Ok(self.disk.read_file(&self.checked(path)?, limit)?.map(|contents| contents.bytes))
    }

    /// A file of any size, unbuffered.
    pub(crate) fn stream(&self, path: &str) -> Result<impl Read + Send + use<>> {
        Ok(Cursor { file: self.disk.open_existing(&self.checked(path)?)?.0, offset: 0 })
    }

    /// The longest start of a path that is a folder, with no link on the way.
    pub(super) fn real_folder_of<'a>(&self, path: &'a str) -> Result<&'a str> {
        let mut real = "";
        for (end, _) in path.match_indices('/').chain([(path.len(), "")]) {
            match self.disk.look(&self.path(&path[..end]))? {
                Some(stat) if stat.kind == Kind::Folder => real = &path[..end],
                _ => break,
            }
        }
        Ok(real)
    }

    pub(super) fn checked(&self, path: &str) -> Result<PathBuf> {
        names::check_inside(path).map(|()| self.path(path))
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        let mut full = PathBuf::with_capacity(self.root.as_os_str().len() + path.len() + 1);
        full.push(&self.root);
        // One push is much faster, but Windows needs another separator.
        if cfg!(unix) && !path.is_empty() && !path.starts_with('/') {
            full.push(path);
        } else {
            full.extend(path.split('/').filter(|name| !name.is_empty()));
        }
        full
    }
}
