//! The commit: prepare every store, look for other writers, pass the commit point, finish.

use restow_engine::locked;

use super::error::{Error, Result};
use super::exchange::{Exchange, Status};
use super::journal::{Journal, Partner, State};
use super::root_swap::{self, Tree};
use super::store::Store;
use super::verify::{Part, Verified};
use super::{Digest, Options, Phase, Run, Swap, Warning, other_writers, prepare, recovery, salvage};

/// The outcome of a commit.
#[derive(Debug)]
pub(crate) struct Committed {
    /// The id of the first changed store's snapshot. Naming it in a rollback undoes the run in every store.
    pub snapshot: Option<String>,
    /// For each store, in the order given to the transaction: that of the records that were read or created, now.
    pub merkle_roots: Vec<Digest>,
    /// Sorted.
    pub warnings: Vec<Warning>,
}

/// A store that is ready for the commit point.
struct Prepared<'a> {
    part: &'a Part,
    journal: Journal,
    run: Run,
    tree: Option<Tree>,
}

impl Prepared<'_> {
    fn store(&self) -> &Store {
        &self.part.workspace.store
    }

    fn publish_journal(&self) -> Result<()> {
        State::Draft.advance(State::Pending, self.store())
    }

    fn sync_journal(&self) -> Result<()> {
        self.store().disk.sync_all([self.store().own_folder()])
    }
}

impl Verified {
    /// Changes all stores or none, durably. With nothing staged it leaves no snapshot and no log entry.
    ///
    /// After an error that [`Error::needs_recovery`], the run counts and recovery will finish it.
    pub(crate) fn commit(self) -> Result<Committed> {
        let options = &self.transaction.options;
        let mut warnings = self.take_warnings();
        let mut prepared = self.prepare_all(&mut warnings)?;
        if !prepared.is_empty() {
            let problems = self.parts.iter().map(other_writers::check);
            let trees = prepared.iter().filter_map(|one| Some(one.tree.as_ref()?.check_current(one.store())));
            Error::all(problems.filter_map(Result::err))?;
            Error::all(trees.filter_map(Result::err))?;
            options.check_cancelled()?;
            commit_all(&mut prepared, options, &mut warnings)?;
        }
        warnings.sort();
        let merkle_root = |part: &Part| {
            let own = prepared.iter().find(|one| std::ptr::eq(one.part, part));
            own.map_or_else(|| part.merkle_roots().1, |one| one.run.merkle_after)
        };
        let snapshot = prepared.first().and_then(|first| first.run.snapshot.clone());
        Ok(Committed { snapshot, merkle_roots: self.parts.iter().map(merkle_root).collect(), warnings })
    }

    /// The stores that change, in path order.
    fn prepare_all(&self, warnings: &mut Vec<Warning>) -> Result<Vec<Prepared<'_>>> {
        let mut changed: Vec<&Part> = self.parts.iter().filter(|part| part.is_changed()).collect();
        changed.sort_by_key(|part| &part.workspace.store.root);
        let names: Vec<String> = changed.iter().map(|part| part.workspace.store.name.clone()).collect();
        let stores: Vec<&Store> = self.parts.iter().map(|part| &part.workspace.store).collect();
        let tick = self.transaction.options.phase(Phase::Syncing, changed.len());
        let mut prepared: Vec<Prepared<'_>> = Vec::new();
        for (position, part) in changed.into_iter().enumerate() {
            self.transaction.options.check_cancelled()?;
            let store = &part.workspace.store;
            let first = prepared
                .first()
                .map(|first| Partner { name: first.store().name.clone(), location: first.store().location() });
            let run = part.describe(&self.transaction, position, &names)?;
            let journal = part.prepare(&self.transaction, &run, first)?;
            let tree = match store.swap {
                Swap::Root => {
                    root_swap::build(store, &journal, State::Draft, &stores)?.map_err(|why| warnings.push(why)).ok()
                }
                Swap::Files => None,
            };
            prepared.push(Prepared { part, journal, run, tree });
            tick();
        }
        Ok(prepared)
    }
}

fn commit_all(prepared: &mut [Prepared<'_>], options: &Options, warnings: &mut Vec<Warning>) -> Result<()> {
    let unfinished = |error| Error::CommitUnfinished { source: Box::new(error) };
    // One store with a new tree needs no journal in force: the exchange is its commit point.
    if let [only] = prepared
        && let Some(tree) = only.tree.take()
        && tree.exchange(only.store())?.map_err(|why| warnings.push(why)).is_ok()
    {
        locked(&only.part.workspace.setup).is_committed = true;
        root_swap::sync_exchange(only.store()).map_err(unfinished)?;
        clean_up(only.store(), &only.journal, State::Swapped, options, warnings);
        return Ok(());
    }
    let [first, others @ ..] = &*prepared else { return Ok(()) };
    for other in others {
        // From here on this store's recovery may have to ask the first, so that has to stay.
        locked(&first.part.workspace.setup).created_roots.clear();
        other.publish_journal().and_then(|()| other.sync_journal())?;
    }
    first.publish_journal()?;
    prepared.iter().for_each(|one| locked(&one.part.workspace.setup).is_committed = true);
    first.sync_journal().map_err(unfinished)?;

    let mut states = Vec::new();
    for one in prepared.iter_mut() {
        let (tree, statuses) = (one.tree.take(), vec![Status::Waiting; one.journal.steps.len()]);
        states.push(finish(one.store(), &one.journal, tree, &statuses, options, warnings).map_err(unfinished)?);
    }
    for (one, state) in prepared.iter().zip(states) {
        clean_up(one.store(), &one.journal, state, options, warnings);
    }
    Ok(())
}

/// Takes a store from a pending journal to wholly and durably new, and gives the state of its journal then.
pub(super) fn finish(
    store: &Store,
    journal: &Journal,
    tree: Option<Tree>,
    statuses: &[Status],
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<State> {
    if let Some(tree) = tree
        && tree.exchange(store)?.map_err(|why| warnings.push(why)).is_ok()
    {
        return root_swap::sync_exchange(store).map(|()| State::Swapped);
    }
    let exchange = Exchange::new(store, journal);
    let mut take_steps = |statuses: &[Status]| {
        let taken = exchange.run(statuses, options);
        warnings.extend(exchange.take_warnings());
        taken.and_then(|()| State::Pending.advance(State::Done, store))
    };
    match take_steps(statuses) {
        // A sync that failed may have dropped its data, so trying that again would prove nothing.
        Err(error) if error.is_disk_full() && !matches!(error, Error::Io { action: "sync", .. }) => {
            release_reserve(store, journal, State::Pending)?;
            take_steps(&exchange.survey()?)?;
        }
        result => result?,
    }
    store.disk.sync_all([store.own_folder()]).map(|()| State::Done)
}

pub(super) fn release_reserve(store: &Store, journal: &Journal, state: State) -> Result<()> {
    let mut reserve = store.staging(&journal.header.run).join(prepare::RESERVE);
    if state == State::Swapped {
        reserve = root_swap::tree_path(store).join(reserve.strip_prefix(&store.root).unwrap_or(&reserve));
    }
    // Opening it makes sure that no link leads there.
    if store.disk.open_file(&reserve)?.is_some() { store.disk.delete(&reserve) } else { Ok(()) }
}

/// The store is new by now, so a failure here is only a warning.
fn clean_up(store: &Store, journal: &Journal, state: State, options: &Options, warnings: &mut Vec<Warning>) {
    let cleaned = release_reserve(store, journal, state)
        .and_then(|()| salvage::run(store, journal, state, options, warnings))
        .and_then(|()| recovery::clear(store));
    warnings.extend(cleaned.err().map(|error| not_cleaned_up(store, &error)));
}

pub(super) fn not_cleaned_up(store: &Store, error: &Error) -> Warning {
    Warning::NotCleanedUp { file: store.root.clone(), reason: error.to_string() }
}
