//! What only Linux offers: `statx`, `syncfs` and leases.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, FlockOperation, StatxAttributes, StatxFlags};
use rustix::io::Errno;

use super::nanoseconds;
use crate::fs::{Kind, Stat};

pub(in crate::fs) fn stat(path: &Path) -> io::Result<Stat> {
    statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW)
}

pub(in crate::fs) fn stat_open(file: &File) -> io::Result<Stat> {
    statx(file, Path::new(""), AtFlags::EMPTY_PATH)
}

fn statx(from: impl AsFd, path: &Path, flags: AtFlags) -> io::Result<Stat> {
    let stat = rustix::fs::statx(from, path, flags, StatxFlags::BASIC_STATS | StatxFlags::MNT_ID)?;
    let has_mount = StatxFlags::from_bits_retain(stat.stx_mask).contains(StatxFlags::MNT_ID);
    Ok(Stat {
        kind: match FileType::from_raw_mode(stat.stx_mode.into()) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Other,
        },
        mount: if has_mount { stat.stx_mnt_id } else { 0 },
        device: rustix::fs::makedev(stat.stx_dev_major, stat.stx_dev_minor),
        inode: stat.stx_ino,
        links: stat.stx_nlink.into(),
        size: stat.stx_size,
        modified: nanoseconds(stat.stx_mtime.tv_sec, stat.stx_mtime.tv_nsec.into()),
        changed: nanoseconds(stat.stx_ctime.tv_sec, stat.stx_ctime.tv_nsec.into()),
        mode: u32::from(stat.stx_mode) & 0o7777,
        user: stat.stx_uid,
        group: stat.stx_gid,
        pinned: stat.stx_attributes.intersects(StatxAttributes::IMMUTABLE | StatxAttributes::APPEND),
    })
}

pub(in crate::fs) fn sync_everything(file: &File) -> io::Result<()> {
    // ext4, XFS, Btrfs, F2FS, tmpfs and overlayfs. FUSE and network file systems may not pass `syncfs` on.
    const HONOUR_SYNCFS: [u32; 6] = [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];
    // Linux 5.8 brought both mount ids and a `syncfs` that reports errors.
    if stat_open(file)?.mount == 0 || !HONOUR_SYNCFS.contains(&(rustix::fs::fstatfs(file)?.f_type as u32)) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    Ok(rustix::fs::syncfs(file)?)
}

/// On Linux `flock` and `fcntl` locks do not see each other, and a program may use either.
pub(in crate::fs) fn try_record_lock(file: &File) -> io::Result<bool> {
    let attempt = rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockShared);
    Ok(!matches!(attempt, Err(Errno::AGAIN | Errno::ACCESS)))
}

/// A read lease is granted only while nobody has the file open for writing. It ends when the file is closed.
#[expect(unsafe_code, reason = "no safe wrapper has leases, and without them a write to a displaced file is lost")]
pub(in crate::fs) fn has_writers(file: &File) -> Option<bool> {
    const F_SETSIG: libc::c_int = 10;
    let fd = file.as_raw_fd();
    // SAFETY: `fd` stays open while `file` is borrowed, and both commands take an integer, not a pointer.
    let leased = unsafe {
        // Breaking a lease sends SIGIO, which kills. SIGURG is ignored.
        libc::fcntl(fd, F_SETSIG, libc::SIGURG) == 0 && libc::fcntl(fd, libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if leased { Some(false) } else { (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true) }
}
