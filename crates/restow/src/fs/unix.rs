//! Linux, macOS and, without exchange or extended attributes, other Unix systems.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, DirEntry, File, Permissions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, DirEntryExt, FileExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;
use xattr::FileExt as _;

use super::os::{self, Route};
use super::{Attribute, Open, Rename, Xattr};

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "bsd.rs"]
mod system;

pub(super) use system::{has_writers, stat, stat_open, sync_everything, try_record_lock};

pub(super) fn inode(entry: &DirEntry) -> u64 {
    entry.ino()
}

/// The two arguments by which the `*at` calls take a name.
fn at(route: Route<'_>) -> (BorrowedFd<'_>, &Path) {
    route.shortcut.map_or((CWD, route.path), |(folder, rest)| (folder.as_fd(), rest))
}

pub(super) fn open(route: Route<'_>, mode: Open) -> io::Result<File> {
    let (start, path) = at(route);
    let (flags, mode) = match mode {
        Open::Read => (OFlags::RDONLY, 0),
        Open::Update => (OFlags::RDWR, 0),
        Open::Create(mode) => (OFlags::RDWR | OFlags::CREATE | OFlags::EXCL, mode),
    };
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
    let mode = Mode::from_raw_mode(mode as _);
    // Noting the time of each read would cost a write for each file. Only its owner may decline that.
    #[cfg(target_os = "linux")]
    for flags in [flags | OFlags::NOATIME, flags] {
        match rustix::fs::openat2(start, path, flags, mode, rustix::fs::ResolveFlags::NO_SYMLINKS) {
            // Or else before Linux 5.6, or filtered by a container.
            Err(Errno::PERM | Errno::NOSYS) => {}
            result => return Ok(result?.into()),
        }
    }
    os::refuse_links(route.path)?;
    Ok(rustix::fs::openat(start, path, flags, mode)?.into())
}

pub(super) fn remove_file(route: Route<'_>) -> io::Result<()> {
    let (start, path) = at(route);
    Ok(rustix::fs::unlinkat(start, path, AtFlags::empty())?)
}

pub(super) fn check_writable(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::accessat(CWD, folder, Access::WRITE_OK | Access::EXEC_OK, AtFlags::EACCESS)?)
}

pub(super) fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().mode(mode).create(path)
}

pub(super) fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
pub(super) fn rename_with(from: Route<'_>, to: &Path, mode: Rename) -> io::Result<()> {
    use rustix::fs::RenameFlags;
    let flags = if mode == Rename::Exchange { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
    let (start, from) = at(from);
    match rustix::fs::renameat_with(start, from, CWD, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Err(io::ErrorKind::Unsupported.into()),
        result => Ok(result?),
    }
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
pub(super) fn rename_with(_from: Route<'_>, _to: &Path, _mode: Rename) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn sync(path: &Path) -> io::Result<()> {
    match rustix::fs::fsync(open(path.into(), Open::Read)?) {
        // Some network file systems cannot sync a folder: their servers commit each name as it changes.
        Err(Errno::INVAL) => Ok(()),
        result => Ok(result?),
    }
}

pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    Ok(rustix::io::retry_on_intr(|| rustix::io::pread(file, &mut *buffer, offset))?)
}

pub(super) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub(super) fn set(file: &File, attribute: Attribute<'_>) -> io::Result<()> {
    match attribute {
        Attribute::Owner { user, group } => std::os::unix::fs::fchown(file, Some(user), Some(group)),
        Attribute::Mode(mode) => file.set_permissions(Permissions::from_mode(mode)),
        Attribute::Modified(time) => os::set_modified(file, time),
        Attribute::Xattr(xattr) => file.set_xattr(OsStr::from_bytes(&xattr.name), &xattr.value),
        Attribute::NoXattr(name) => file.remove_xattr(OsStr::from_bytes(name)),
    }
}

pub(super) fn xattrs(path: &Path) -> io::Result<Vec<Xattr>> {
    read_xattrs(xattr::list(path), |name| xattr::get(path, name))
}

pub(super) fn xattrs_open(file: &File) -> io::Result<Vec<Xattr>> {
    read_xattrs(file.list_xattr(), |name| file.get_xattr(name))
}

fn read_xattrs(
    names: io::Result<impl Iterator<Item = OsString>>,
    get: impl Fn(&OsStr) -> io::Result<Option<Vec<u8>>>,
) -> io::Result<Vec<Xattr>> {
    let names = match names {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(Vec::new()),
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTSUP) => return Ok(Vec::new()),
        names => names?,
    };
    let mut xattrs = Vec::new();
    for name in names {
        if let Some(value) = get(&name)? {
            xattrs.push(Xattr { name: name.into_vec(), value });
        }
    }
    xattrs.sort_unstable();
    Ok(xattrs)
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}
