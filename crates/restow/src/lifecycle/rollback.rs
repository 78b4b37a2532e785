//! Returning to a snapshot. It goes by digests alone, and through the same stages as any other run.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashSet;
use rayon::prelude::*;

use super::error::{Context, Error, Result};
use super::index::{Role, Seen, Staged, locked};
use super::journal::State;
use super::layout::ExactNames;
use super::metadata::{Content, Metadata, Model};
use super::snapshot::{self, Snapshot};
use super::store::Store;
use super::target::{self, Target};
use super::verify::OldAndNew;
use super::workspace::Workspace;
use super::{Change, ChangeKind, Digest, Options, Phase, Run, RunKind, Selection, SnapshotMode, StoreDir};
use super::{Transaction, Verified, Warning, digest};
use crate::fs::Kind;

/// What to roll back.
#[derive(Clone, Default)]
pub struct Rollback {
    /// A snapshot's id or path. Without it, the latest run that has not been undone.
    pub snapshot: Option<String>,
    /// Go ahead even if that discards later work or mixes versions.
    pub force: bool,
    /// For each store, by position, what its records are now. With it, undoing a migration notices records that were
    /// created since. `force` leaves those as they are.
    pub records: Vec<Option<Arc<dyn Selection>>>,
}

/// What a rollback would do.
pub struct RollbackPreview {
    stores: Vec<Restore>,
    warnings: Vec<Warning>,
}

/// One store's part of a rollback.
struct Restore {
    store: Store,
    target: Target,
    /// Sorted by path.
    files: Vec<Wanted>,
    /// With their metadata, or `None` for those that did not exist.
    folders: BTreeMap<String, Option<Metadata>>,
}

/// A path as it should be again, and as it is.
struct Wanted {
    path: Box<str>,
    /// With the number of the snapshot that has its bytes, and their offset.
    content: Option<(Content, usize, u64)>,
    /// What the run left, with its owner. Anything else there is later work.
    left: Option<(Digest, u32, u32)>,
    touched: bool,
    record: bool,
    stream: bool,
    now: Option<Seen>,
}

impl Rollback {
    /// Locks the stores, checks the snapshots, and stages the way back. Gives the run that it undoes, once for each
    /// store concerned, and the transaction to commit. `options.kind` and `options.snapshot` are ignored, and an
    /// empty description is filled in.
    pub fn stage(&self, stores: &[StoreDir], options: Options) -> Result<(Vec<Run>, Verified)> {
        self.stage_in(Store::open_all(stores)?, options)
    }

    pub(super) fn stage_in(&self, stores: Vec<Store>, options: Options) -> Result<(Vec<Run>, Verified)> {
        let options = Options { kind: RunKind::Rollback, snapshot: SnapshotMode::Displaced, ..options };
        let mut transaction = Transaction::begin_in(stores.clone(), options)?;
        let plan = self.plan(&stores)?;
        let runs: Vec<Run> = plan.runs().cloned().collect();
        transaction.undoes = runs.first().map(|run| run.id.clone());
        locked(&transaction.warnings).extend(plan.warnings);
        plan.stores.into_iter().try_for_each(|restore| restore.stage(&transaction))?;
        Ok((runs, transaction.verify(&[])?))
    }

    /// Makes the same checks without writing anything, not even a lock.
    pub fn preview(&self, stores: &[StoreDir]) -> Result<RollbackPreview> {
        let stores = Store::open_all(stores)?;
        for store in &stores {
            if store.disk.look(&State::Pending.path(store))?.is_some() {
                return Err(Error::JournalPending { file: store.root.clone() });
            }
        }
        self.plan(&stores)
    }

    fn plan(&self, stores: &[Store]) -> Result<RollbackPreview> {
        let targets = target::find(stores, self.snapshot.as_deref())?;
        let reached: HashSet<&String> = targets.iter().map(|target| &target.snapshot.header.run.store).collect();
        let changed = targets.iter().flat_map(Target::snapshots).flat_map(|snapshot| {
            let run = &snapshot.header.run;
            run.stores.iter().filter(|name| **name != run.store)
        });
        let mut objections: Vec<Error> = changed
            .filter(|name| !reached.contains(name))
            .map(|name| Error::StoreLeftOut { store: name.clone() })
            .collect();
        let mut plan = RollbackPreview { stores: Vec::new(), warnings: Vec::new() };
        for target in targets {
            let store = stores.get(target.position).ok_or(Error::NoSuchStore(target.position))?;
            let records = self.records.get(target.position).and_then(Option::as_deref);
            let restore = Restore::plan(store, target)?;
            let later_work = restore.files.iter().filter_map(|file| Some((store.path(&file.path), file.later_work()?)));
            objections.extend(later_work.map(|(file, what)| Error::LaterWork { file, what }));
            for file in restore.later_records(records)?.iter().map(|path| store.path(path)) {
                objections.push(Error::LaterRecord { file: file.clone() });
                plan.warnings.push(Warning::LaterRecord { file });
            }
            plan.stores.push(restore);
        }
        Error::all(objections.into_iter().filter(|_| !self.force)).map(|()| plan)
    }
}

impl RollbackPreview {
    /// The run to undo, once for each store concerned.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.stores.iter().map(|restore| &restore.target.snapshot.header.run)
    }

    /// What `force` would let pass.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Like [`Verified::changes`].
    pub fn changes(&self) -> impl Iterator<Item = Change> + '_ {
        self.stores.iter().flat_map(|restore| {
            let store = restore.target.position;
            restore.files.iter().filter_map(move |file| {
                Some(Change { store, path: file.path.to_string(), kind: file.change()?, origin: None })
            })
        })
    }

    /// Like [`Verified::contents`].
    pub fn contents(&self, change: &Change, limit: u64) -> Result<OldAndNew> {
        let restore = self.stores.iter().find(|restore| restore.target.position == change.store);
        let restore = restore.ok_or(Error::NoSuchStore(change.store))?;
        let Some(file) = restore.find(&change.path) else { return Ok((None, None)) };
        let old = file.now.as_ref().map(|_| restore.store.read(&file.path, limit)).transpose()?;
        let Some((content, number, offset)) = &file.content else { return Ok((old, None)) };
        if content.size > limit {
            return Err(Error::TooLarge { file: restore.store.path(&file.path), size: content.size, limit });
        }
        let (snapshot, mut new) = (restore.target.snapshot_number(*number), Vec::new());
        snapshot.bytes(*offset, content.size).read_to_end(&mut new).cannot("read", &snapshot.path)?;
        Ok((old, Some(new)))
    }
}

impl Target {
    fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        [&self.snapshot].into_iter().chain(&self.later)
    }

    fn snapshot_number(&self, number: usize) -> &Snapshot {
        self.snapshots().nth(number).unwrap_or(&self.snapshot)
    }
}

impl Restore {
    /// The earliest snapshot that mentions a path says what it was.
    fn plan(store: &Store, target: Target) -> Result<Self> {
        let (mut files, mut folders) = (Vec::new(), BTreeMap::new());
        for (number, snapshot) in target.snapshots().enumerate() {
            let manifest = snapshot.verified_manifest()?;
            let covers_all = number == 0 && snapshot.header.every_record;
            files.extend(manifest.files.into_iter().filter(|line| line.touched || covers_all).map(|line| {
                let left = if line.touched && number == 0 { &line.after } else { &line.before };
                Wanted {
                    left: left.as_ref().map(|left| (left.digest, left.metadata.user, left.metadata.group)),
                    content: line.before.map(|before| (before, number, line.offset)),
                    path: line.path,
                    touched: line.touched,
                    record: line.record,
                    stream: line.stream,
                    now: None,
                }
            }));
            for line in manifest.folders {
                folders.entry(line.path).or_insert(line.before);
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|later, earlier| later.path == earlier.path);
        let exact_names = ExactNames::of(store);
        let problems: Vec<Error> =
            files.par_iter_mut().with_min_len(32).filter_map(|file| file.observe(store, &exact_names).err()).collect();
        Error::all(problems).map(|()| Self { store: store.clone(), target, files, folders })
    }

    fn find(&self, path: &str) -> Option<&Wanted> {
        self.files.get(self.files.binary_search_by(|file| (*file.path).cmp(path)).ok()?)
    }

    fn later_records(&self, records: Option<&dyn Selection>) -> Result<Vec<String>> {
        let header = &self.target.snapshot.header;
        let changes_version = header.every_record && header.run.version_before != self.target.version;
        let Some(records) = records.filter(|_| changes_version) else { return Ok(Vec::new()) };
        Ok(self.store.walk(records)?.files.into_iter().filter(|path| self.find(path).is_none()).collect())
    }

    fn stage(self, transaction: &Transaction) -> Result<()> {
        let (position, run) = (self.target.position, &self.target.snapshot.header.run);
        transaction.set_versions(position, self.target.version.clone(), run.version_before.clone())?;
        let workspace = transaction.workspace(position)?;
        let tick = transaction.options.phase(Phase::Restoring, self.files.len());
        let stage = |file: Wanted| {
            transaction.options.check_cancelled()?;
            file.stage(workspace, &self.target).map(|()| tick())
        };
        Error::all(
            self.files.into_par_iter().with_min_len(32).filter_map(|file| stage(file).err()).collect::<Vec<_>>(),
        )?;
        let mut notes = locked(&workspace.notes);
        for (path, before) in self.folders {
            match before {
                Some(metadata) => drop(notes.new_folders.insert(path, Some(Model::Exactly(metadata)))),
                None => notes.old_folders.push(path),
            }
        }
        // Even with no file left to restore, the log has to learn that the run is undone.
        notes.must_be_logged = true;
        Ok(())
    }
}

impl Wanted {
    fn observe(&mut self, store: &Store, exact_names: &ExactNames<'_>) -> Result<()> {
        let (file, read_at) = (store.path(&self.path), SystemTime::now());
        let found = match store.disk.hash_file(&file) {
            // The run may have put a folder where the file was.
            Err(Error::NotAFile { .. }) if store.disk.look(&file)?.is_some_and(|stat| stat.kind == Kind::Folder) => {
                None
            }
            found => found?,
        };
        // Where case is ignored, a name that the run gave up answers for the one that it took instead.
        let is_other_case = found.is_some() && self.left.is_none() && !exact_names.contains(&self.path)?;
        let role = if self.record { Role::Record } else { Role::Other };
        let found = found.filter(|_| !is_other_case);
        self.now = found.map(|(digest, stat)| Seen {
            is_stream: self.stream,
            ..Seen::new(digest, stat.size, &stat, role, read_at)
        });
        Ok(())
    }

    fn digests(&self) -> (Option<Digest>, Option<Digest>) {
        (self.now.as_ref().map(|now| now.content.digest), self.content.as_ref().map(|(content, ..)| content.digest))
    }

    fn later_work(&self) -> Option<&'static str> {
        let ((now, wanted), left) = (self.digests(), self.left.map(|left| left.0));
        (now != wanted && now != left).then_some(match (left, now) {
            (None, _) => "created",
            (_, None) => "removed",
            _ => "changed",
        })
    }

    fn change(&self) -> Option<ChangeKind> {
        let (now, wanted) = self.digests();
        let has_other_metadata = self.now.as_ref().zip(self.content.as_ref()).is_some_and(|(now, (wanted, ..))| {
            let (now, wanted) = (&now.content.metadata, &wanted.metadata);
            (now.mode, now.modified) != (wanted.mode, wanted.modified)
        });
        ChangeKind::of(now.is_some(), wanted.is_some())
            .filter(|_| now != wanted || (self.touched && has_other_metadata))
    }

    fn stage(self, workspace: &Workspace, target: &Target) -> Result<()> {
        let (is_change, exists) = (self.change().is_some(), self.now.is_some());
        self.now.into_iter().try_for_each(|now| workspace.remember(&self.path, now))?;
        if !is_change {
            return Ok(());
        }
        let displaced = exists.then(|| workspace.displace(&self.path, None)).transpose()?;
        let Some((Content { digest, size, mut metadata }, number, offset)) = self.content else { return Ok(()) };
        if let Some(now) = displaced.map(|now| now.content.metadata) {
            // A store that has since passed to another user stays theirs.
            if self.left.is_some_and(|(_, user, group)| (user, group) != (now.user, now.group)) {
                (metadata.user, metadata.group) = (now.user, now.group);
            }
            // A snapshot has the extended attributes only of what its run displaced.
            if !self.touched {
                metadata.xattrs = now.xattrs;
            }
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
