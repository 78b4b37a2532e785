//! The journal: what a commit is about to do, so that it can be finished after a crash.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use restow_document::Text;
use serde::{Deserialize, Serialize};

use super::digest::{CHUNK, Digest, Hashing};
use super::error::{Context, Error, Result};
use super::index::Seen;
use super::snapshot::{check_format, write_line};
use super::store::Store;
use super::{StoreDir, Swap, history, names, slots};
use crate::fs::{Cursor, Rename};

pub(super) const FORMAT: u32 = 1;

/// A journal's name says how far its commit got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Being written. It binds nobody.
    Draft,
    /// The store may be part old and part new.
    Pending,
    /// The files are in place, and staging holds what they displaced.
    Done,
    /// The root is exchanged, and the old tree lies beside it.
    Swapped,
}

impl State {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Draft => "journal.draft",
            Self::Pending => "journal",
            Self::Done => "journal.done",
            Self::Swapped => "journal.swapped",
        }
    }

    pub(super) fn path(self, store: &Store) -> PathBuf {
        store.own(self.name())
    }

    pub(super) fn advance(self, to: Self, store: &Store) -> Result<()> {
        store.disk.rename(&self.path(store), &to.path(store), Rename::Replace).cannot("write", &to.path(store))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    pub(super) format: u32,
    pub(super) run: String,
    pub(super) location: String,
    pub(super) swap: Swap,
    /// The run's first store, unless this is it.
    pub(super) decided_by: Option<Partner>,
    /// Innermost first.
    pub(super) removed_folders: Vec<String>,
    /// Outermost first, with their slots.
    pub(super) created_folders: Vec<(String, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Partner {
    pub(super) name: String,
    pub(super) location: String,
}

/// One path's change: created if it has no `old`, removed if it has no `new`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) path: Text,
    pub(super) slot: usize,
    pub(super) old: Option<Digest>,
    pub(super) new: Option<Digest>,
    /// The staged file's, where digests cannot tell it from the old one: the bytes are equal, or it is a hard link to
    /// a file that may be written to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) inode: Option<NonZeroU64>,
    /// Whether the old file is of the kind that programs hold open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) hold: bool,
    /// Such a file as this process read it, if its times would show a later write.
    #[serde(skip)]
    pub(super) as_read: Option<Box<Seen>>,
}

pub(super) struct Journal {
    pub(super) header: Header,
    /// In the order to take them.
    pub(super) steps: Vec<Step>,
}

/// Whether a commit in the store is unfinished, so that its files may be part old and part new. Writes nothing.
///
/// A reader should then fail with [`Error::JournalPending`].
pub(crate) fn pending_journal(store: &StoreDir) -> Result<bool> {
    let store = Store::open(store)?;
    Ok(store.disk.look(&State::Pending.path(&store))?.is_some())
}

impl Journal {
    /// A header line, a line for each step, and the digest of all that.
    pub(super) fn write_draft(&self, store: &Store) -> Result<()> {
        let path = State::Draft.path(store);
        let file = store.disk.create_private(&path)?;
        store.hand_over(&*file);
        let mut out = BufWriter::with_capacity(CHUNK, Hashing::new(Cursor { file, offset: 0 }));
        let mut write = || {
            write_line(&mut out, &self.header)?;
            self.steps.iter().try_for_each(|step| write_line(&mut out, step))?;
            out.flush()?;
            let checksum = out.get_ref().digest();
            write_line(&mut out, &checksum)?;
            out.flush()
        };
        write().cannot("write", &path)
    }

    pub(super) fn read(store: &Store, state: State) -> Result<Option<Self>> {
        let path = state.path(store);
        let Some((file, _)) = store.disk.open_file(&path)? else { return Ok(None) };
        let mut lines = BufReader::new(Cursor { file, offset: 0 }).split(b'\n').peekable();
        let mut hashed = Hashing::new(std::io::sink());
        let (mut header, mut steps) = (None, Vec::new());
        while let Some(line) = lines.next().transpose().cannot("read", &path)? {
            if lines.peek().is_none() {
                return match (header, serde_json::from_slice::<Digest>(&line)) {
                    (Some(header), Ok(sum)) if sum == hashed.digest() => {
                        Self { header, steps }.checked(&path).map(Some)
                    }
                    _ => break,
                };
            }
            hashed.write_all(&line).and_then(|()| hashed.write_all(b"\n")).cannot("read", &path)?;
            if header.is_none() {
                check_format(&line, FORMAT, &path)?;
                header = Some(serde_json::from_slice(&line).map_err(|error| damaged(&path, error))?);
            } else {
                steps.push(serde_json::from_slice(&line).map_err(|error| damaged(&path, error))?);
            }
        }
        Err(damaged(&path, "its checksum does not match"))
    }

    /// A store may come from anywhere, and its journal with it.
    fn checked(self, file: &Path) -> Result<Self> {
        if !self.header.run.chars().all(|c| c.is_ascii_alphanumeric() || c == '.') || self.header.run.contains("..") {
            return Err(damaged(file, "it does not name a run"));
        }
        let mut paths = self.paths().filter(|path| history::number(path).is_none());
        paths.try_for_each(names::check_writable).map_err(|error| damaged(file, error))?;
        drop(paths);
        Ok(self)
    }

    /// The folders in staging that the commit uses.
    pub(super) fn slot_folders(&self, staging: &Path) -> Vec<PathBuf> {
        let folders = self.header.created_folders.iter().map(|(_, slot)| *slot);
        slots::folders(staging, self.steps.iter().map(|step| step.slot).chain(folders))
    }

    /// Every file and folder that the commit changes.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        let removed = self.header.removed_folders.iter().map(String::as_str);
        let created = self.header.created_folders.iter().map(|(path, _)| path.as_str());
        self.steps.iter().map(|step| &*step.path).chain(removed).chain(created)
    }
}

fn damaged(file: &Path, reason: impl ToString) -> Error {
    Error::JournalDamaged { file: file.into(), reason: reason.to_string() }
}
