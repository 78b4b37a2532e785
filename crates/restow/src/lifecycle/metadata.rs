//! Carrying a file's mode, owner, ACL and extended attributes over to its replacement.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Digest;
use super::disk::Disk;
use super::error::{Context, Error, Result};
use crate::fs::{Attribute, File, Kind, Open, Stat, Xattr};

const ACCESS_ACL: &[u8] = b"system.posix_acl_access";
const DEFAULT_ACL: &[u8] = b"system.posix_acl_default";
const SET_GROUP: u32 = 0o2000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Metadata {
    pub(super) mode: u32,
    pub(super) user: u32,
    pub(super) group: u32,
    /// Nanoseconds since 1970.
    pub(super) modified: i64,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub(super) xattrs: Box<[Xattr]>,
}

/// One state of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Content {
    pub(super) digest: Digest,
    pub(super) size: u64,
    pub(super) metadata: Metadata,
}

/// Where a staged file or folder gets its metadata.
#[derive(Clone, Debug)]
pub(super) enum Model {
    /// All but the time from a source.
    Like(Metadata),
    /// All from a source.
    Exactly(Metadata),
    /// What it would get if the owner of this folder created it there.
    NewIn(Metadata),
    /// Readable only by the owner of this folder.
    PrivateIn(Metadata),
}

impl Metadata {
    /// Without extended attributes, which cost a call of their own.
    pub(super) fn of(stat: &Stat) -> Self {
        Self { mode: stat.mode, user: stat.user, group: stat.group, modified: stat.modified, xattrs: Box::default() }
    }

    pub(super) fn read(disk: &Disk, path: &Path) -> Result<Self> {
        Ok(Self { xattrs: xattrs(disk, path)?, ..Self::of(&disk.stat(path).cannot("look at", path)?) })
    }

    pub(super) fn has_access_of(&self, stat: &Stat) -> bool {
        (self.mode, self.user, self.group) == (stat.mode, stat.user, stat.group)
    }
}

pub(super) fn xattrs(disk: &Disk, path: &Path) -> Result<Box<[Xattr]>> {
    Ok(disk.xattrs(path).cannot("read the extended attributes of", path)?.into())
}

/// Takes the ACLs off a work folder, so that what is created in it inherits none.
pub(super) fn stop_inheritance(disk: &Disk, folder: &Path) -> Result<()> {
    let acls = xattrs(disk, folder)?.into_iter().filter(|xattr| [ACCESS_ACL, DEFAULT_ACL].contains(&&*xattr.name));
    acls.into_iter().try_for_each(|acl| disk.set(folder, Attribute::NoXattr(&acl.name)))
}

impl Model {
    /// The mode to create a file with. It is usually the final one, which saves a call.
    pub(super) fn file_mode(&self) -> u32 {
        match self {
            // Setting an extended attribute needs write permission.
            Self::Like(source) | Self::Exactly(source) => source.mode & 0o777 | 0o600,
            Self::NewIn(folder) => folder.mode & 0o666 | 0o600,
            Self::PrivateIn(_) => 0o600,
        }
    }

    pub(super) fn make_folder(&self, disk: &Disk, path: &Path, shown_as: &Path) -> Result<Metadata> {
        let mode = if let Self::NewIn(parent) = self { parent.mode & 0o777 | 0o700 } else { 0o700 };
        disk.make_folder(path, mode).cannot("create", shown_as)?;
        let folder = disk.open(path, Open::Read).cannot("open", path)?;
        let mut metadata = self.apply(disk, &*folder, path, shown_as)?.0;
        // The commit could neither move nor fill a folder that takes after a read-only one.
        if metadata.mode & 0o700 != 0o700 {
            metadata.mode |= 0o700;
            folder.set(Attribute::Mode(metadata.mode)).cannot("create", shown_as)?;
        }
        Ok(metadata)
    }

    /// Sets what differs on a finished file at `path`, and gives its metadata and inode.
    pub(super) fn apply(&self, disk: &Disk, file: &dyn File, path: &Path, shown_as: &Path) -> Result<(Metadata, u64)> {
        let stat = file.stat().cannot("look at", path)?;
        let mut wanted = self.wanted(&stat);
        let not_kept = |what, source: io::Error| match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Error::Io { action: "stage", file: shown_as.into(), source }
            }
            _ => Error::MetadataNotKept { what, file: shown_as.into(), source },
        };
        // A change of owner clears set-id bits and capabilities, and an ACL changes the mode: hence this order.
        if (wanted.user, wanted.group) != (stat.user, stat.group) {
            let set_owner = |user| file.set(Attribute::Owner { user, group: wanted.group });
            match (set_owner(wanted.user), self) {
                (Ok(()), _) => {}
                (Err(error), Self::Like(_) | Self::Exactly(_)) => return Err(not_kept("owner", error)),
                (Err(_), _) => {
                    wanted.group = set_owner(stat.user).map_or(stat.group, |()| wanted.group);
                    wanted.user = stat.user;
                }
            }
        }
        // An ACL may take away the write permission that setting the others needs.
        let (acl, others): (Vec<_>, Vec<_>) = wanted.xattrs.iter().partition(|xattr| xattr.name == ACCESS_ACL);
        for xattr in others.into_iter().chain(acl) {
            // A security label may be forbidden to set and right already.
            if let Err(error) = file.set(Attribute::Xattr(xattr))
                && !xattrs(disk, path)?.contains(xattr)
            {
                return Err(not_kept("extended attributes", error));
            }
        }
        if wanted.mode != stat.mode || !wanted.xattrs.is_empty() {
            file.set(Attribute::Mode(wanted.mode)).map_err(|error| not_kept("mode", error))?;
        }
        if wanted.modified != stat.modified {
            file.set(Attribute::Modified(wanted.modified)).map_err(|error| not_kept("time", error))?;
        }
        Ok((wanted, stat.inode))
    }

    fn wanted(&self, created: &Stat) -> Metadata {
        let folder = match self {
            Self::Like(source) => return Metadata { modified: created.modified, ..source.clone() },
            Self::Exactly(source) => return source.clone(),
            Self::NewIn(folder) | Self::PrivateIn(folder) => folder,
        };
        let mut wanted = Metadata { user: folder.user, ..Metadata::of(created) };
        if folder.mode & SET_GROUP != 0 || folder.user != created.user {
            wanted.group = folder.group;
        }
        let is_folder = created.kind == Kind::Folder;
        if let Self::NewIn(_) = self
            && let Some(default) = folder.xattrs.iter().find(|xattr| xattr.name == DEFAULT_ACL)
        {
            let access = Xattr { name: ACCESS_ACL.into(), value: default.value.clone() };
            wanted.xattrs = [access].into_iter().chain(is_folder.then(|| default.clone())).collect();
            wanted.mode = mode_of_acl(&default.value) & if is_folder { 0o777 } else { 0o666 };
        }
        if is_folder {
            wanted.mode = wanted.mode & !SET_GROUP | folder.mode & SET_GROUP;
        }
        wanted
    }
}

/// The permission bits that go with a Linux ACL: a version, then entries of tag, permissions and id, sorted by tag.
fn mode_of_acl(acl: &[u8]) -> u32 {
    let (entries, _) = acl.get(4..).unwrap_or_default().as_chunks::<8>();
    entries.iter().fold(0, |mode, &[tag, _, permissions, ..]| {
        let shift = match tag {
            0x01 => 6,
            // The mask follows the owning group, and overrides it.
            0x04 | 0x10 => 3,
            0x20 => 0,
            _ => return mode,
        };
        mode & !(7 << shift) | u32::from(permissions & 7) << shift
    })
}
