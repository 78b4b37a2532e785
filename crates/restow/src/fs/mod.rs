//! The one door to the file system, so that tests can fail or cut power at any call.
//!
//! Paths are absolute and lead through no symbolic link. What a system cannot do fails with
//! [`io::ErrorKind::Unsupported`], and the caller takes a slower way.

mod os;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(test)]
#[cfg(unix)]
pub(crate) mod simulated;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use os::Os;

/// The calls that take a name.
pub(crate) trait Fs: Send + Sync {
    /// The absolute path with every link resolved. The only call that follows links.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;
    fn stat(&self, path: &Path) -> io::Result<Stat>;
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;
    fn xattrs(&self, path: &Path) -> io::Result<Vec<Xattr>>;
    /// Fails unless this process may add and remove names in the folder.
    fn check_writable(&self, folder: &Path) -> io::Result<()>;
    /// Opens a file or folder without waiting, even if it is a pipe.
    fn open(&self, path: &Path, mode: Open) -> io::Result<Box<dyn File>>;
    fn make_folder(&self, path: &Path, mode: u32) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    fn remove_folder(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path, mode: Rename) -> io::Result<()>;
    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;
    fn make_link(&self, target: &Path, path: &Path) -> io::Result<()>;
    /// Sends a file's bytes and metadata, or a folder's names, to the disk. Durable after [`Fs::flush`].
    fn sync(&self, path: &Path) -> io::Result<()>;
    /// Empties the disk's own cache, on systems where [`Fs::sync`] does not.
    fn flush(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
    /// Makes [`Fs::sync_everything`] report each write that fails from now on, even if another program hears of it first.
    fn watch_for_errors(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
    /// Says that many calls on paths below this folder will follow, and that nobody else will move it meanwhile.
    fn work_in(&self, _folder: &Path) {}
    /// Makes everything on the path's file system durable.
    fn sync_everything(&self, path: &Path) -> io::Result<()>;
}

/// The calls on an open file or folder.
pub(crate) trait File: Send + Sync {
    fn stat(&self) -> io::Result<Stat>;
    fn xattrs(&self) -> io::Result<Vec<Xattr>>;
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn set(&self, attribute: Attribute<'_>) -> io::Result<()>;
    /// Takes the exclusive advisory lock until the file is closed; false if another holds it.
    fn try_lock(&self) -> io::Result<bool>;
    /// Whether any process has the file open for writing, where the system can tell.
    fn has_writers(&self) -> Option<bool>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Open {
    Read,
    Update,
    /// A new file with this mode less the umask. Fails if the name is taken.
    Create(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rename {
    Replace,
    NoReplace,
    Exchange,
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(windows, expect(dead_code, reason = "Windows has no numeric owners or extended attributes"))]
pub(crate) enum Attribute<'a> {
    Owner { user: u32, group: u32 },
    Mode(u32),
    Modified(i64),
    Xattr(&'a Xattr),
    NoXattr(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) name: OsString,
    pub(crate) kind: Kind,
    pub(crate) inode: u64,
}

/// Times are nanoseconds since 1970. An inode or mount of 0 means that the system gives none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stat {
    pub(crate) kind: Kind,
    /// Names can be renamed and linked only within one mount.
    pub(crate) mount: u64,
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) links: u64,
    pub(crate) size: u64,
    pub(crate) modified: i64,
    pub(crate) changed: i64,
    pub(crate) mode: u32,
    pub(crate) user: u32,
    pub(crate) group: u32,
    /// Immutable or append-only, so that not even its owner can rename it.
    pub(crate) pinned: bool,
}

impl Stat {
    pub(crate) fn is_same_file(&self, other: &Stat) -> bool {
        self.inode != 0 && (self.device, self.inode) == (other.device, other.inode)
    }

    /// For two folders. A Btrfs subvolume shares its parent's mount, but not its device.
    pub(crate) fn is_on_mount_of(&self, other: &Stat) -> bool {
        (self.mount, self.device) == (other.mount, other.device)
    }
}

/// An extended attribute. Linux keeps ACLs in these too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Xattr {
    #[serde(with = "faster_hex::nopfx_lowercase")]
    pub(crate) name: Vec<u8>,
    #[serde(with = "faster_hex::nopfx_lowercase")]
    pub(crate) value: Vec<u8>,
}

/// Turns "there is no such name" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Reads an open file from an offset on.
pub(crate) struct Cursor<F> {
    pub(crate) file: F,
    pub(crate) offset: u64,
}

impl<F: std::ops::Deref<Target: File>> io::Read for Cursor<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl<F: std::ops::Deref<Target: File>> io::Write for Cursor<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all_at(bytes, self.offset)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
