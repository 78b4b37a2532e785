//! What a transaction remembers of each file: never its bytes.

use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::sync::{Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;
use restow_document::Text;
use restow_engine::locked;

use super::metadata::{Content, Metadata};
use super::{ChangeKind, Digest};
use crate::fs::Stat;

/// Whether a file counts for the Merkle roots and for [`SnapshotMode::EveryRecord`](super::SnapshotMode).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It holds records.
    Record,
    /// The marker, the id map, an attachment.
    Other,
}

/// A file as the run found it.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    /// Has extended attributes only once the file is `displaced`.
    pub(super) content: Content,
    pub(super) inode: u64,
    pub(super) changed: i64,
    /// Where its bytes start in the snapshot.
    pub(super) archived_at: Option<NonZeroU64>,
    pub(super) is_record: bool,
    /// Read so soon after a write that another write could leave the same times.
    pub(super) is_racy: bool,
    /// Read as a stream: the kind of file that programs hold open and append to.
    pub(super) is_stream: bool,
    pub(super) has_other_links: bool,
    /// It cannot be renamed into staging.
    pub(super) is_pinned: bool,
    pub(super) displaced: bool,
}

impl Seen {
    /// `read_at` is a time from before the file's first byte was read, and `mount` is that of the store's root.
    pub(super) fn new(
        (digest, size): (Digest, u64),
        stat: &Stat,
        role: Role,
        read_at: SystemTime,
        mount: Option<u64>,
    ) -> Self {
        // Kernel clocks tick at least every 10 ms. FAT, whose times have no finer digits, counts in 2 s.
        let tick: i128 = if stat.changed % 10_000_000 == 0 { 3_000_000_000 } else { 50_000_000 };
        let read_at = read_at.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128);
        Self {
            content: Content { digest, size, metadata: Metadata::of(stat) },
            inode: stat.inode,
            changed: stat.changed,
            archived_at: None,
            is_record: role == Role::Record,
            is_racy: read_at - i128::from(stat.changed) < tick || stat.inode == 0,
            is_stream: false,
            has_other_links: stat.links > 1,
            is_pinned: stat.pinned || mount != Some(stat.mount),
            displaced: false,
        }
    }

    /// Whether nothing but the file's links or permissions can have changed.
    pub(super) fn has_size_and_time_of(&self, stat: &Stat) -> bool {
        (self.inode, self.content.size, self.content.metadata.modified) == (stat.inode, stat.size, stat.modified)
    }
}

/// A file that waits in staging under its slot's number.
#[derive(Clone, Debug)]
pub(super) struct Staged {
    pub(super) content: Content,
    pub(super) slot: usize,
    pub(super) inode: u64,
    pub(super) is_record: bool,
    /// A hard link to a file that moves unchanged.
    pub(super) is_link: bool,
    /// The store and path that it takes after, if not its own.
    pub(super) origin: Option<(usize, Text)>,
}

impl Staged {
    pub(super) fn new(content: Content, slot: usize, inode: u64) -> Self {
        Self { content, slot, inode, is_record: false, is_link: false, origin: None }
    }
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub(super) seen: Option<Box<Seen>>,
    pub(super) staged: Option<Box<Staged>>,
}

impl Entry {
    /// The old file, if the commit takes it away.
    pub(super) fn displaced(&self) -> Option<&Seen> {
        self.seen.as_deref().filter(|seen| seen.displaced)
    }

    pub(super) fn change(&self) -> Option<ChangeKind> {
        ChangeKind::of(self.displaced().is_some(), self.staged.is_some())
    }
}

/// Sorted by path. A path is held once, and shared with the walk, the origins and the journal's steps that name it.
pub(super) type Entries = Vec<(Text, Entry)>;

type Shard = HashMap<Text, Entry>;

/// A map from paths that many threads can use at once.
pub(super) struct Index {
    shards: [Mutex<Shard>; 32],
    hasher: RandomState,
}

impl Index {
    pub(super) fn new() -> Self {
        Self { shards: Default::default(), hasher: RandomState::default() }
    }

    fn shard(&self, path: &str) -> MutexGuard<'_, Shard> {
        // The last shard gets twice the share of the first. With equal shares all would double their tables at once.
        let share = (1.0 + f64::from(self.hasher.hash_one(path) as u16) / 65536.0).log2();
        locked(&self.shards[(share * self.shards.len() as f64) as usize])
    }

    /// Makes the index use these copies of some paths.
    pub(super) fn adopt(&self, paths: &[Text]) {
        paths.par_iter().with_min_len(4096).for_each(|path| _ = self.shard(path).entry(path.clone()).or_default());
    }

    /// The index's own copy of a path.
    pub(super) fn share(&self, path: &str) -> Text {
        self.shard(path).get_key_value(path).map_or_else(|| path.into(), |(own, _)| own.clone())
    }

    pub(super) fn with<T>(&self, path: &str, work: impl FnOnce(&mut Entry) -> T) -> T {
        let mut shard = self.shard(path);
        match shard.get_mut(path) {
            Some(entry) => work(entry),
            None => work(shard.entry(path.into()).or_default()),
        }
    }

    pub(super) fn take_sorted(&self) -> Entries {
        let mut entries = Entries::with_capacity(self.shards.iter().map(|shard| locked(shard).len()).sum());
        self.shards.iter().for_each(|shard| entries.extend(std::mem::take(&mut *locked(shard))));
        entries.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries
    }
}

pub(super) fn find<'a>(entries: &'a Entries, path: &str) -> Option<&'a Entry> {
    entries.get(entries.binary_search_by(|(other, _)| (**other).cmp(path)).ok()?).map(|(_, entry)| entry)
}
