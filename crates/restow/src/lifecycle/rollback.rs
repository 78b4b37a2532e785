//! Returning to a snapshot. It goes by digests alone, and through the same stages as any other run.

use std::io::Read;
use std::sync::Arc;

use foldhash::HashSet;
use restow_engine::locked;

use super::error::{Context, Error, Result};
use super::journal::State;
use super::restore::Restore;
use super::store::Store;
use super::target::{self, Target};
use super::verify::OldAndNew;
use super::{
    Change, ChangeKind, Options, Run, RunKind, Selection, SnapshotMode, StoreDir, Transaction, Verified, Warning,
};

/// What to roll back.
#[derive(Clone, Default)]
pub(crate) struct Rollback {
    /// A snapshot's id or path. Without it, the latest run that has not been undone.
    pub snapshot: Option<String>,
    /// Go ahead even if that discards later work or mixes versions.
    pub force: bool,
    /// For each store, by position, what its records are now. With it, undoing a migration notices records that were
    /// created since. `force` leaves those as they are.
    pub records: Vec<Option<Arc<dyn Selection>>>,
}

/// What a rollback would do.
pub(crate) struct RollbackPreview {
    stores: Vec<Restore>,
    warnings: Vec<Warning>,
}

impl Rollback {
    /// Locks the stores, checks the snapshots, and stages the way back. Gives the run that it undoes, once for each
    /// store concerned, and the transaction to commit. `options.kind` and `options.snapshot` are ignored, and an
    /// empty description is filled in.
    pub(crate) fn stage(&self, stores: &[StoreDir], options: Options) -> Result<(Vec<Run>, Verified)> {
        self.stage_in(Store::open_all(stores)?, options)
    }

    pub(super) fn stage_in(&self, stores: Vec<Store>, options: Options) -> Result<(Vec<Run>, Verified)> {
        let options = Options { kind: RunKind::Rollback, snapshot: SnapshotMode::Displaced, ..options };
        let mut transaction = Transaction::begin_in(stores.clone(), options)?;
        let (plan, mut objections) = self.plan(&stores)?;
        let runs: Vec<Run> = plan.runs().cloned().collect();
        transaction.undoes = runs.first().map(|run| run.id.clone());
        locked(&transaction.warnings).extend(plan.warnings);
        for mut restore in plan.stores {
            objections.extend(match self.force || objections.is_empty() {
                true => restore.stage(&transaction, self.force)?,
                false => restore.examine()?,
            });
        }
        self.heed(objections)?;
        Ok((runs, transaction.verify(&[])?))
    }

    /// Makes the same checks without writing anything, not even a lock.
    pub(crate) fn preview(&self, stores: &[StoreDir]) -> Result<RollbackPreview> {
        let stores = Store::open_all(stores)?;
        for store in &stores {
            if store.disk.look(&State::Pending.path(store))?.is_some() {
                return Err(Error::JournalPending { file: store.root.clone() });
            }
        }
        let (mut plan, mut objections) = self.plan(&stores)?;
        for restore in &mut plan.stores {
            objections.extend(restore.examine()?);
        }
        self.heed(objections).map(|()| plan)
    }

    fn heed(&self, objections: Vec<Error>) -> Result<()> {
        if self.force { Ok(()) } else { Error::all(objections) }
    }

    /// Checks the snapshots, and gives the objections that need no look at the files.
    fn plan(&self, stores: &[Store]) -> Result<(RollbackPreview, Vec<Error>)> {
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
            for file in restore.later_records(records)?.iter().map(|path| store.path(path)) {
                objections.push(Error::LaterRecord { file: file.clone() });
                plan.warnings.push(Warning::LaterRecord { file });
            }
            plan.stores.push(restore);
        }
        Ok((plan, objections))
    }
}

impl RollbackPreview {
    /// The run to undo, once for each store concerned.
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.stores.iter().map(|restore| &restore.target.snapshot.header.run)
    }

    /// What `force` would let pass.
    pub(crate) fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Like [`Verified::changes`].
    pub(crate) fn changes(&self) -> impl Iterator<Item = Change> + '_ {
        self.stores.iter().flat_map(|restore| {
            let store = restore.target.position;
            restore.files.iter().filter_map(move |file| {
                Some(Change { store, path: file.path.to_string(), kind: file.change?, origin: None })
            })
        })
    }

    /// Like [`Verified::contents`].
    pub(crate) fn contents(&self, change: &Change, limit: u64) -> Result<OldAndNew> {
        let restore = self.stores.iter().find(|restore| restore.target.position == change.store);
        let restore = restore.ok_or(Error::NoSuchStore(change.store))?;
        let Some(file) = restore.find(&change.path) else { return Ok((None, None)) };
        let old = (change.kind != ChangeKind::Created).then(|| restore.store.read(&file.path, limit)).transpose()?;
        let Some((content, number, offset)) = file.content.as_deref() else { return Ok((old, None)) };
        if content.size > limit {
            return Err(Error::TooLarge { file: restore.store.path(&file.path), size: content.size, limit });
        }
        let (snapshot, mut new) = (restore.target.snapshot_number(*number), Vec::new());
        snapshot.bytes(*offset, content.size).read_to_end(&mut new).cannot("read", &snapshot.path)?;
        Ok((old, Some(new)))
    }
}
