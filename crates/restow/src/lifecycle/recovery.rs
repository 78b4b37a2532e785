//! Locking stores, and finishing or discarding whatever an interrupted run left in them.

use std::path::Path;

use super::error::{Error, Result};
use super::exchange::{Exchange, Status};
use super::journal::{Journal, Partner, State};
use super::lock::Lock;
use super::store::{STAGING_PREFIX, Store};
use super::{Options, StoreDir, Swap, Warning, commit, history, keep, root_swap, salvage};
use crate::fs::Kind;

/// Makes each store wholly old or wholly new, and clears what interrupted runs left. It works on a full disk, and
/// unlike [`Transaction::begin`](super::Transaction::begin) it accepts a journal that was made in another location.
///
/// There is a [`Warning::Recovered`] for each store in which a run was finished.
pub(crate) fn recover(stores: &[StoreDir], options: &Options) -> Result<Vec<Warning>> {
    recover_in(Store::open_all(stores)?, options)
}

pub(super) fn recover_in(stores: Vec<Store>, options: &Options) -> Result<Vec<Warning>> {
    let mut written_to = Vec::new();
    for store in stores {
        if store.has_own_folder()? {
            written_to.push(store);
        }
    }
    let locks = lock_all(&written_to, options)?;
    let warnings = recover_locked(&written_to, &locks, options, true)?;
    // The disk may be full.
    written_to.iter().for_each(|store| drop(store.ignore_own_folder()));
    Ok(warnings)
}

/// Locks in path order, so that two runs cannot wait for each other. A store with no root has no lock.
pub(super) fn lock_all(stores: &[Store], options: &Options) -> Result<Vec<Option<Lock>>> {
    let mut locks: Vec<Option<Lock>> = stores.iter().map(|_| None).collect();
    let mut in_order: Vec<_> = stores.iter().zip(&mut locks).collect();
    in_order.sort_by_key(|(store, _)| &store.root);
    for (store, lock) in in_order {
        match store.disk.look(&store.root)? {
            Some(root) if root.kind == Kind::Folder => *lock = Some(Lock::take(store, options)?),
            Some(_) => return Err(Error::NotAFolder { file: store.root.clone() }),
            None => {}
        }
    }
    Ok(locks)
}

pub(super) fn recover_locked(
    stores: &[Store],
    locks: &[Option<Lock>],
    options: &Options,
    is_explicit: bool,
) -> Result<Vec<Warning>> {
    let all: Vec<&Store> = stores.iter().collect();
    let (mut warnings, mut problems) = (Vec::new(), Vec::new());
    for (store, _) in stores.iter().zip(locks).filter(|(_, lock)| lock.is_some()) {
        let recovery = Recovery { store, all: &all, options, is_explicit };
        problems.extend(recovery.run(&mut warnings).err());
    }
    Error::all(problems).map(|()| warnings)
}

struct Recovery<'a> {
    store: &'a Store,
    all: &'a [&'a Store],
    options: &'a Options,
    /// Asked for by name, and not as the start of another run.
    is_explicit: bool,
}

impl Recovery<'_> {
    fn run(&self, warnings: &mut Vec<Warning>) -> Result<()> {
        let store = self.store;
        let mut lost = Vec::new();
        if let Some(journal) = Journal::read(store, State::Pending)? {
            let finished = self.pending(&journal, warnings);
            lost = finished.map_err(|error| match error.needs_recovery() {
                true => error,
                false => Error::CommitUnfinished { source: Box::new(error) },
            })?;
        }
        match self.clean_up(warnings) {
            // Keeping a file takes a little space. The store is whole, and can be read and pruned meanwhile.
            Err(error) if self.is_explicit && error.is_disk_full() => {
                warnings.push(commit::not_cleaned_up(store, &error));
            }
            result => result?,
        }
        Error::all(lost)
    }

    fn clean_up(&self, warnings: &mut Vec<Warning>) -> Result<()> {
        let store = self.store;
        let finished = match Journal::read(store, State::Done)? {
            Some(journal) => Some((journal, State::Done)),
            None => Journal::read(store, State::Swapped)?.map(|journal| (journal, State::Swapped)),
        };
        finished.iter().try_for_each(|(journal, state)| commit::release_reserve(store, journal, *state))?;
        warnings.extend(keep::check_held(store)?);
        if let Some((journal, state)) = finished {
            // A run that was killed may not have synced its last rename.
            match state {
                State::Swapped => root_swap::sync_exchange(store)?,
                _ => store.disk.sync_all([store.own_folder()])?,
            }
            salvage::run(store, &journal, state, self.options, warnings)?;
        }
        clear(store)
    }

    /// Finishes the run or discards its journal. Gives an error for each file that could not be made new.
    fn pending(&self, journal: &Journal, warnings: &mut Vec<Warning>) -> Result<Vec<Error>> {
        let (store, header) = (self.store, &journal.header);
        let has_moved = header.location != store.location();
        if has_moved && !self.is_explicit {
            return Err(Error::JournalFromElsewhere {
                file: State::Pending.path(store),
                made_in: header.location.clone(),
            });
        }
        let statuses = Exchange::new(store, journal).survey()?;
        if let Some(first) = &header.decided_by {
            let is_displaced = |(step, status): (&super::journal::Step, &Status)| {
                *status == Status::Displaced || (*status == Status::Taken && step.new.is_none())
            };
            if !journal.steps.iter().zip(&statuses).any(is_displaced)
                && !self.has_committed(first, &header.run, has_moved)?
            {
                return store.disk.delete(&State::Pending.path(store)).map(|()| Vec::new());
            }
        }
        // A run that was killed may not have synced the name of the journal that decides.
        store.disk.sync_all(header.decided_by.is_none().then(|| store.own_folder()))?;
        for folder in journal.slot_folders(&store.staging(&header.run)) {
            store.disk.make_folders(&folder, 0o700)?;
        }
        store.disk.delete_tree(&store.sibling())?;
        let tree = match header.swap == Swap::Root && statuses.iter().all(|status| *status == Status::Waiting) {
            // Building needs space, which exchanging the files does not.
            true => root_swap::build(store, journal, State::Pending, self.all).ok().and_then(Result::ok),
            false => None,
        };
        commit::finish(store, journal, tree, &statuses, self.options, warnings)?;
        warnings.push(Warning::Recovered { file: store.root.clone(), run: header.run.clone() });
        let lost = journal.steps.iter().zip(statuses).filter(|(_, status)| *status == Status::Lost);
        Ok(lost.map(|(step, _)| Error::StagedCopyLost { file: store.path(&step.path) }).collect())
    }

    /// Asks the run's first store, which need not be locked: its journal goes only after its log has the run.
    fn has_committed(&self, first: &Partner, run: &str, has_moved: bool) -> Result<bool> {
        let recorded = Store::on(&self.store.disk, &StoreDir::new(&first.name, Path::new(&first.location)))?;
        let named = self.all.iter().copied().find(|store| store.name == first.name && self.is_explicit);
        let first = match named {
            Some(named) if has_moved || !recorded.has_own_folder()? => named,
            _ => &recorded,
        };
        if !first.has_own_folder()? {
            return Err(Error::DecidingStoreMissing { store: first.name.clone(), file: first.root.clone() });
        }
        if Journal::read(first, State::Pending)?.is_some_and(|journal| journal.header.run == run) {
            return first.disk.sync_all([first.own_folder()]).map(|()| true);
        }
        for number in history::numbers(first)?.into_iter().rev() {
            if history::read(first, number)?.id == run {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Deletes a run's work files. No journal may be pending, and anything worth keeping must have been kept.
pub(super) fn clear(store: &Store) -> Result<()> {
    let disk = &store.disk;
    let journals = [State::Draft, State::Done, State::Swapped].map(State::name);
    for entry in disk.entries(&store.own_folder())? {
        if entry.name.to_str().is_some_and(|name| name.starts_with(STAGING_PREFIX) || journals.contains(&name)) {
            disk.delete_tree(&store.own_folder().join(entry.name))?;
        }
    }
    if disk.look(&store.backups)?.is_some_and(|stat| stat.kind == Kind::Folder) {
        disk.delete_tree(&store.partial_snapshot())?;
    }
    disk.delete_tree(&store.sibling())
}
