//! Windows: no exchange, no owners, and a mode that is only the read-only flag.

use std::fs::{DirEntry, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use super::os::Route;
use super::{Attribute, Open, Rename, Stat, Xattr, os};

/// Lets `CreateFile` open a folder.
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
const GENERIC_READ: u32 = 0x8000_0000;

pub(super) fn stat(path: &Path) -> io::Result<Stat> {
    path.symlink_metadata().map(describe)
}

pub(super) fn stat_open(file: &File) -> io::Result<Stat> {
    file.metadata().map(describe)
}

fn describe(metadata: Metadata) -> Stat {
    const TICKS_FROM_1601_TO_1970: i64 = 116_444_736_000_000_000;
    let modified = (metadata.last_write_time() as i64).saturating_sub(TICKS_FROM_1601_TO_1970).saturating_mul(100);
    Stat {
        kind: os::kind_of(metadata.file_type()),
        mount: 0,
        device: 0,
        inode: 0,
        links: 1,
        size: metadata.len(),
        modified,
        changed: modified,
        mode: if metadata.permissions().readonly() { 0o555 } else { 0o777 },
        user: 0,
        group: 0,
        pinned: false,
    }
}

pub(super) fn inode(_entry: &DirEntry) -> u64 {
    0
}

pub(super) fn open(Route { path, .. }: Route<'_>, mode: Open) -> io::Result<File> {
    os::refuse_links(path)?;
    let mut options = OpenOptions::new();
    options.read(true).write(mode != Open::Read).create_new(matches!(mode, Open::Create(_)));
    if path.is_dir() {
        options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS).access_mode(GENERIC_READ | FILE_WRITE_ATTRIBUTES);
    }
    options.open(path)
}

pub(super) fn remove_file(route: Route<'_>) -> io::Result<()> {
    std::fs::remove_file(route.path)
}

pub(super) fn check_writable(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub(super) fn make_folder(path: &Path, _mode: u32) -> io::Result<()> {
    std::fs::create_dir(path)
}

pub(super) fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, path)
}

pub(super) fn rename_with(_from: Route<'_>, _to: &Path, _mode: Rename) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// `FlushFileBuffers` needs write access, which a read-only file gives only while its flag is lifted.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        let mut writable = permissions.clone();
        #[expect(clippy::permissions_set_readonly_false, reason = "on Windows it only clears a flag")]
        writable.set_readonly(false);
        std::fs::set_permissions(path, writable)?;
    }
    let file = OpenOptions::new().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?;
    if permissions.readonly() {
        file.set_permissions(permissions)?;
    }
    file.sync_all()
}

pub(super) fn sync_everything(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub(super) fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = file.seek_write(bytes, offset)?;
        bytes = bytes.get(count..).filter(|_| count > 0).ok_or(io::ErrorKind::WriteZero)?;
        offset += count as u64;
    }
    Ok(())
}

pub(super) fn set(file: &File, attribute: Attribute<'_>) -> io::Result<()> {
    match attribute {
        Attribute::Mode(mode) => {
            let mut permissions = file.metadata()?.permissions();
            permissions.set_readonly(mode & 0o200 == 0);
            file.set_permissions(permissions)
        }
        Attribute::Modified(time) => os::set_modified(file, time),
        Attribute::Owner { .. } | Attribute::Xattr(_) | Attribute::NoXattr(_) => Ok(()),
    }
}

pub(super) fn xattrs(_path: &Path) -> io::Result<Vec<Xattr>> {
    Ok(Vec::new())
}

pub(super) fn xattrs_open(_file: &File) -> io::Result<Vec<Xattr>> {
    Ok(Vec::new())
}

pub(super) fn try_record_lock(_file: &File) -> io::Result<bool> {
    Ok(true)
}

pub(super) fn has_writers(_file: &File) -> Option<bool> {
    None
}
