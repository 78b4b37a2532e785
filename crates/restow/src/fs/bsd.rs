//! macOS and the BSDs, in place of what only Linux offers.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::nanoseconds;
use crate::fs::{Stat, os};

pub(in crate::fs) fn stat(path: &Path) -> io::Result<Stat> {
    path.symlink_metadata().map(describe)
}

pub(in crate::fs) fn stat_open(file: &File) -> io::Result<Stat> {
    file.metadata().map(describe)
}

fn describe(metadata: Metadata) -> Stat {
    // UF_IMMUTABLE, UF_APPEND, SF_IMMUTABLE and SF_APPEND.
    #[cfg(target_os = "macos")]
    let pinned = std::os::macos::fs::MetadataExt::st_flags(&metadata) & 0x0006_0006 != 0;
    #[cfg(not(target_os = "macos"))]
    let pinned = false;
    Stat {
        kind: os::kind_of(metadata.file_type()),
        mount: 0,
        device: metadata.dev(),
        inode: metadata.ino(),
        links: metadata.nlink(),
        size: metadata.size(),
        modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        mode: metadata.mode() & 0o7777,
        user: metadata.uid(),
        group: metadata.gid(),
        pinned,
    }
}

pub(in crate::fs) fn sync_everything(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Here `flock` already excludes `fcntl` locks.
pub(in crate::fs) fn try_record_lock(_file: &File) -> io::Result<bool> {
    Ok(true)
}

pub(in crate::fs) fn has_writers(_file: &File) -> Option<bool> {
    None
}
