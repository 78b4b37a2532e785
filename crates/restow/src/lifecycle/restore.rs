//! One store's part of a rollback: what each path was, what it is now, and staging the difference.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use rayon::iter::Either::{Left, Right};
use rayon::prelude::*;
use restow_document::Text;
use restow_engine::locked;

use super::disk::Contents;
use super::error::{Context, Error, Result};
use super::index::{Role, Seen, Staged};
use super::metadata::{Content, Metadata, Model};
use super::path_checks::ExactNames;
use super::snapshot::{self, FileLine, Line};
use super::store::Store;
use super::target::Target;
use super::workspace::Workspace;
use super::{ChangeKind, Digest, Phase, Selection, Transaction, digest};
use crate::fs::{Cursor, Kind};

pub(super) struct Restore {
    pub(super) store: Store,
    pub(super) target: Target,
    /// Sorted by path.
    pub(super) files: Vec<Wanted>,
    /// With their metadata, or `None` for those that did not exist.
    folders: BTreeMap<String, Option<Metadata>>,
}

/// A path as it should be again.
pub(super) struct Wanted {
    pub(super) path: Box<str>,
    /// With the number of the snapshot that has its bytes, and their offset.
    pub(super) content: Option<Box<(Content, usize, u64)>>,
    /// What it takes, once the file has been examined.
    pub(super) change: Option<ChangeKind>,
    /// What the run left, with its owner. Anything else there is later work.
    left: Option<(Digest, u32, u32)>,
    touched: bool,
    record: bool,
    stream: bool,
}

/// The file that is at a path now.
struct Found {
    seen: Seen,
    /// Unless it is large.
    contents: Option<Contents>,
}

/// The user and group of the store's root. A store may have been copied to where its owner has other numbers.
#[derive(Clone, Copy)]
struct Owners {
    before: (u32, u32),
    now: (u32, u32),
}

impl Owners {
    /// What belonged to the store's owner comes back as the present owner's.
    fn pass_on(self, metadata: Metadata) -> Metadata {
        let user = if metadata.user == self.before.0 { self.now.0 } else { metadata.user };
        let group = if metadata.group == self.before.1 { self.now.1 } else { metadata.group };
        Metadata { user, group, ..metadata }
    }
}

impl Restore {
    /// The earliest snapshot that mentions a path says what it was.
    pub(super) fn plan(store: &Store, target: Target) -> Result<Self> {
        let (mut files, mut folders) = (Vec::new(), BTreeMap::new());
        for (number, snapshot) in target.snapshots().enumerate() {
            let covers_all = number == 0 && snapshot.header.every_record;
            snapshot.verify(|line| match line {
                Line::File(line) if line.touched || covers_all => files.push(Wanted::new(line, number)),
                Line::File(_) => {}
                Line::Folder(line) => drop(folders.entry(line.path).or_insert(line.before)),
            })?;
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|later, earlier| later.path == earlier.path);
        Ok(Self { store: store.clone(), target, files, folders })
    }

    pub(super) fn find(&self, path: &str) -> Option<&Wanted> {
        self.files.get(self.files.binary_search_by(|file| (*file.path).cmp(path)).ok()?)
    }

    pub(super) fn later_records(&self, records: Option<&dyn Selection>) -> Result<Vec<Text>> {
        let header = &self.target.snapshot.header;
        let changes_version = header.every_record && header.run.version_before != self.target.version;
        let Some(records) = records.filter(|_| changes_version) else { return Ok(Vec::new()) };
        Ok(self.store.walk(records)?.files.into_iter().filter(|path| self.find(path).is_none()).collect())
    }

    /// Notes what each path takes, and gives the later work that this would discard.
    pub(super) fn examine(&mut self) -> Result<Vec<Error>> {
        let exact_names = ExactNames::of(&self.store);
        each(self.files.par_iter_mut(), |file| Ok(file.examine(&self.store, None, &exact_names)?.1))
    }

    /// Examines and stages with one read of each file. Unless forced, it stages nothing more after any later work.
    pub(super) fn stage(self, transaction: &Transaction, is_forced: bool) -> Result<Vec<Error>> {
        let (position, run) = (self.target.position, &self.target.snapshot.header.run);
        transaction.set_versions(position, self.target.version.clone(), run.version_before.clone())?;
        let workspace = transaction.workspace(position)?;
        let tick = transaction.options.phase(Phase::Restoring, self.files.len());
        let root = self.store.disk.look(&self.store.root)?;
        let before = self.target.snapshot.header.owner;
        let owners = Owners { before, now: root.map_or(before, |root| (root.user, root.group)) };
        let (exact_names, is_refused) = (ExactNames::of(&self.store), AtomicBool::new(false));
        let later_work = each(self.files.into_par_iter(), |mut file| {
            transaction.options.check_cancelled()?;
            let (found, later_work) = file.examine(&self.store, workspace.mount, &exact_names)?;
            if later_work.is_some() && !is_forced {
                is_refused.store(true, Ordering::Relaxed);
            }
            if !is_refused.load(Ordering::Relaxed) {
                file.stage(found, workspace, &self.target, owners)?;
            }
            tick();
            Ok(later_work)
        })?;
        let mut notes = locked(&workspace.notes);
        for (path, before) in self.folders {
            match before {
                Some(metadata) => drop(notes.new_folders.insert(path, Some(Model::Exactly(owners.pass_on(metadata))))),
                None => notes.old_folders.push(path),
            }
        }
        // Even with no file left to restore, the log has to learn that the run is undone.
        notes.must_be_logged = true;
        Ok(later_work)
    }
}

/// Gives all objections, or fails with all errors.
fn each<F: IndexedParallelIterator>(
    files: F,
    work: impl Fn(F::Item) -> Result<Option<Error>> + Sync,
) -> Result<Vec<Error>> {
    let outcomes = files.with_min_len(32).filter_map(|file| work(file).transpose());
    let (objections, errors): (Vec<Error>, Vec<Error>) =
        outcomes.partition_map(|outcome| outcome.map_or_else(Right, Left));
    Error::all(errors).map(|()| objections)
}

impl Wanted {
    fn new(line: FileLine, snapshot: usize) -> Self {
        let left = if line.touched && snapshot == 0 { &line.after } else { &line.before };
        Self {
            left: left.as_ref().map(|left| (left.digest, left.metadata.user, left.metadata.group)),
            content: line.before.map(|before| Box::new((before, snapshot, line.offset))),
            path: line.path,
            change: None,
            touched: line.touched,
            record: line.record,
            stream: line.stream,
        }
    }

    /// Notes the change, and gives what is at the path, with an objection if that is later work.
    fn examine(
        &mut self,
        store: &Store,
        mount: Option<u64>,
        exact_names: &ExactNames<'_>,
    ) -> Result<(Option<Found>, Option<Error>)> {
        let found = self.find(store, mount, exact_names)?;
        let (now, wanted) =
            (found.as_ref().map(|found| &found.seen.content), self.content.as_ref().map(|wanted| &wanted.0));
        let has_other_metadata = now.zip(wanted).is_some_and(|(Content { metadata: now, .. }, wanted)| {
            (now.mode, now.modified) != (wanted.metadata.mode, wanted.metadata.modified)
        });
        let (now, wanted) = (now.map(|now| now.digest), wanted.map(|wanted| wanted.digest));
        let differs = now != wanted || (self.touched && has_other_metadata);
        self.change = ChangeKind::of(now.is_some(), wanted.is_some()).filter(|_| differs);

        let left = self.left.map(|left| left.0);
        let what = match (left, now) {
            _ if now == wanted || now == left => return Ok((found, None)),
            (None, _) => "created",
            (_, None) => "removed",
            _ => "changed",
        };
        Ok((found, Some(Error::LaterWork { file: store.path(&self.path), what })))
    }

    fn find(&self, store: &Store, mount: Option<u64>, exact_names: &ExactNames<'_>) -> Result<Option<Found>> {
        let (path, read_at) = (store.path(&self.path), SystemTime::now());
        let opened = match store.disk.open_file(&path) {
            // The run may have put a folder where the file was.
            Err(Error::NotAFile { .. }) if store.disk.look(&path)?.is_some_and(|stat| stat.kind == Kind::Folder) => {
                None
            }
            opened => opened?,
        };
        let Some((file, stat)) = opened else { return Ok(None) };
        // Where case is ignored, a name that the run gave up answers for the one that it took instead.
        if self.left.is_none() && !exact_names.contains(&self.path)? {
            return Ok(None);
        }
        let (from, mut bytes) = (Cursor { file: &*file, offset: 0 }, (stat.size < digest::CHUNK as u64).then(Vec::new));
        let read = match &mut bytes {
            Some(bytes) => digest::copy(from, bytes, stat.size),
            None => digest::copy(from, io::sink(), stat.size),
        };
        let whole = read.cannot("read", &path)?;
        let role = if self.record { Role::Record } else { Role::Other };
        Ok(Some(Found {
            seen: Seen { is_stream: self.stream, ..Seen::new(whole, &stat, role, read_at, mount) },
            contents: bytes.map(|bytes| Contents { bytes, stat, file }),
        }))
    }

    fn stage(self, found: Option<Found>, workspace: &Workspace, target: &Target, owners: Owners) -> Result<()> {
        let found =
            found.map(|found| workspace.remember(&self.path, found.seen).map(|()| found.contents)).transpose()?;
        if self.change.is_none() {
            return Ok(());
        }
        let displaced = found.map(|contents| workspace.displace(&self.path, contents.as_ref())).transpose()?;
        let Some((Content { digest, size, mut metadata }, number, offset)) = self.content.map(|wanted| *wanted) else {
            return Ok(());
        };
        if let Some(now) = displaced.map(|now| now.content.metadata) {
            // A file that has since passed to another user stays theirs.
            if self.left.is_some_and(|(_, user, group)| (user, group) != (now.user, now.group)) {
                (metadata.user, metadata.group) = (now.user, now.group);
            }
            // A snapshot has the extended attributes only of what its run displaced.
            if !self.touched {
                metadata.xattrs = now.xattrs;
            }
        } else {
            metadata = owners.pass_on(metadata);
        }
        let snapshot = target.snapshot_number(number);
        let staged = workspace.write_slot(&self.path, &Model::Exactly(metadata), |slot| {
            match digest::copy(workspace.options.interruptible(snapshot.bytes(offset, size)), slot, size)? {
                copied if copied == (digest, size) => Ok(copied),
                _ => Err(io::Error::other(snapshot::damaged(&snapshot.path, "it changed while it was read"))),
            }
        })?;
        workspace.assign(&self.path, Staged { is_record: self.record, ..staged })
    }
}
