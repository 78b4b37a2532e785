//! The real file system: what the standard library does alike everywhere.

use std::fs::{self, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use super::{Attribute, Entry, File, Fs, Kind, Open, Rename, Stat, Xattr, platform};

#[derive(Default)]
pub(crate) struct Os {
    /// `syncfs` reports the errors since its descriptor was opened.
    watched: OnceLock<fs::File>,
    /// With its path. Starting there spares the system most steps of each path.
    work_folder: OnceLock<(fs::File, PathBuf)>,
}

/// A path, perhaps with a shorter way to it from an open folder.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub(super) path: &'a Path,
    #[cfg_attr(windows, expect(dead_code, reason = "its calls take whole paths"))]
    pub(super) shortcut: Option<(&'a fs::File, &'a Path)>,
}

impl<'a> From<&'a Path> for Route<'a> {
    fn from(path: &'a Path) -> Self {
        Self { path, shortcut: None }
    }
}

impl Os {
    fn route<'a>(&'a self, path: &'a Path) -> Route<'a> {
        let shortcut = self.work_folder.get().and_then(|(folder, start)| {
            // Comparing bytes is several times as fast as comparing components.
            let rest = path.as_os_str().as_encoded_bytes().strip_prefix(start.as_os_str().as_encoded_bytes())?;
            Some((folder, Path::new(str::from_utf8(rest.strip_prefix(b"/")?).ok()?)))
        });
        Route { path, shortcut }
    }
}

impl Fs for Os {
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        platform::stat(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let describe = |entry: fs::DirEntry| {
            Ok(Entry { name: entry.file_name(), kind: kind_of(entry.file_type()?), inode: platform::inode(&entry) })
        };
        fs::read_dir(folder)?.map(|entry| describe(entry?)).collect()
    }

    fn xattrs(&self, path: &Path) -> io::Result<Vec<Xattr>> {
        platform::xattrs(path)
    }

    fn check_writable(&self, folder: &Path) -> io::Result<()> {
        platform::check_writable(folder)
    }

    fn open(&self, path: &Path, mode: Open) -> io::Result<Box<dyn File>> {
        Ok(Box::new(platform::open(self.route(path), mode)?))
    }

    fn make_folder(&self, path: &Path, mode: u32) -> io::Result<()> {
        platform::make_folder(path, mode)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        platform::remove_file(self.route(path))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(path)
    }

    fn rename(&self, from: &Path, to: &Path, mode: Rename) -> io::Result<()> {
        match mode {
            Rename::Replace => fs::rename(from, to),
            Rename::NoReplace | Rename::Exchange => platform::rename_with(self.route(from), to, mode),
        }
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        // File systems without hard links, such as FAT, answer EPERM.
        fs::hard_link(from, to).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::TooManyLinks => {
                io::Error::new(io::ErrorKind::Unsupported, error)
            }
            _ => error,
        })
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(path)
    }

    fn make_link(&self, target: &Path, path: &Path) -> io::Result<()> {
        platform::make_link(target, path)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        platform::sync(path)
    }

    #[cfg(target_vendor = "apple")]
    fn flush(&self, path: &Path) -> io::Result<()> {
        fs::File::open(path)?.sync_all()
    }

    #[cfg(target_os = "linux")]
    fn watch_for_errors(&self, path: &Path) -> io::Result<()> {
        platform::open(path.into(), Open::Read).map(|file| drop(self.watched.set(file)))
    }

    #[cfg(unix)]
    fn work_in(&self, folder: &Path) {
        let _ = platform::open(folder.into(), Open::Read).map(|open| self.work_folder.set((open, folder.into())));
    }

    fn sync_everything(&self, path: &Path) -> io::Result<()> {
        let file = platform::open(path.into(), Open::Read)?;
        let stat = platform::stat_open(&file)?;
        let is_beside = |watched: &&fs::File| platform::stat_open(watched).is_ok_and(|it| it.is_on_mount_of(&stat));
        platform::sync_everything(self.watched.get().filter(is_beside).unwrap_or(&file))
    }
}

impl File for fs::File {
    fn stat(&self) -> io::Result<Stat> {
        platform::stat_open(self)
    }

    fn xattrs(&self) -> io::Result<Vec<Xattr>> {
        platform::xattrs_open(self)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        platform::read_at(self, buffer, offset)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        platform::write_all_at(self, bytes, offset)
    }

    fn set(&self, attribute: Attribute<'_>) -> io::Result<()> {
        platform::set(self, attribute)
    }

    fn try_lock(&self) -> io::Result<bool> {
        match fs::File::try_lock(self) {
            Ok(()) => platform::try_record_lock(self),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn has_writers(&self) -> Option<bool> {
        platform::has_writers(self)
    }
}

pub(super) fn kind_of(file_type: fs::FileType) -> Kind {
    match file_type {
        kind if kind.is_symlink() => Kind::Link,
        kind if kind.is_dir() => Kind::Folder,
        kind if kind.is_file() => Kind::File,
        _ => Kind::Other,
    }
}

pub(super) fn set_modified(file: &fs::File, nanoseconds: i64) -> io::Result<()> {
    let distance = Duration::from_nanos(nanoseconds.unsigned_abs());
    file.set_modified(if nanoseconds < 0 { UNIX_EPOCH - distance } else { UNIX_EPOCH + distance })
}

/// For systems whose `open` cannot refuse links in the whole path.
pub(super) fn refuse_links(path: &Path) -> io::Result<()> {
    match path.ancestors().find(|part| part.is_symlink()) {
        Some(link) => Err(io::Error::other(format!("{} is a symbolic link", link.display()))),
        None => Ok(()),
    }
}
