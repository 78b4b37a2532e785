//! The frame of every run: lock, let the command stage its changes, verify, ask, commit.

use std::sync::LazyLock;
use std::time::Instant;

use restow_document::Text;
use restow_engine::run::{FileRef, Run, Spooled, StoreState};
use restow_engine::signing::Keyring;
use restow_engine::{Chain, Diagnostic, Record, locked};

use super::dry_run::checked;
use super::proposal::{Contents, LARGEST_SHOWN};
use super::{FileChange, Migrator, Proposal, Report, StoreReport};
use crate::error::{self, Error, Result};
use crate::lifecycle::{MARKER, Options, Phase, Transaction, Verified, ticker};
use crate::marker::{self, LARGEST_MARKER, Marker};
use crate::pipeline::{self, Access, Locked, Pipeline, Plain, Spool};
use crate::stores::{Located, open_dirs, place_all};

/// What a command works with.
pub(crate) struct Session<'s> {
    pub(crate) migrator: &'s Migrator<'s>,
    pub(crate) stores: &'s [Located],
    pub(crate) access: &'s dyn Access,
    pub(crate) chain: &'s Chain,
    pub(crate) keyring: &'s Keyring,
    pub(crate) spool: &'s Spool,
    pub(crate) report: Report,
    /// The results that their schema refused, each with its store and path.
    rejected: Vec<(usize, String, Spooled)>,
}

impl Session<'_> {
    /// Reads the markers.
    pub(crate) fn survey(&mut self) -> Result<(Vec<StoreState>, Vec<Option<Marker>>)> {
        let read = |store| self.access.read_other(store, MARKER, LARGEST_MARKER);
        let surveyed = marker::survey(self.stores, self.migrator.migrations, read)?;
        for ((state, _), (store, report)) in surveyed.iter().zip(self.stores.iter().zip(&mut self.report.stores)) {
            let is_versioned = self.migrator.migrations.source.is_some() && store.exists();
            report.from = is_versioned.then(|| self.chain.versions()[state.version].clone());
            report.to = report.from.clone();
        }
        Ok(surveyed.into_iter().unzip())
    }

    pub(crate) fn list(&mut self, run: &Run<'_>) -> Result<Vec<Vec<Text>>> {
        for (at, store) in self.stores.iter().enumerate().filter(|_| !self.migrator.signing_keys.is_empty()) {
            let scope = run.scope(at);
            crate::keystore::check_apart(&self.migrator.signing_keys, store.root(), |file| scope.has_records_in(file))?;
        }
        let (listings, warnings) = pipeline::list(run, self.stores, self.access)?;
        self.report.warnings.extend(warnings);
        Ok(listings)
    }

    /// Carries out a run, and keeps the ids that it changes.
    pub(crate) fn execute(
        &mut self,
        run: &Run<'_>,
        listings: &[Vec<Text>],
        visit: Option<&(dyn Fn(&Record<'_>) + Sync)>,
    ) -> Result<()> {
        let tick = ticker(self.migrator.progress.as_ref(), Phase::Reading, listings.iter().map(Vec::len).sum());
        let mut host = Pipeline::new(self.access, self.spool);
        host.visit = visit;
        host.cancel = Some(&self.migrator.cancel);
        host.tick = &tick;
        let executed = run.execute(&host, listings);
        self.rejected = std::mem::take(&mut locked(&host.rejected));
        let outcome = executed.map_err(|failure| {
            self.report.warnings.extend(place_all(failure.warnings, self.stores));
            crate::store::refusal(place_all(failure.errors, self.stores), self.migrator.migrations)
        })?;
        self.report.warnings.extend(place_all(outcome.warnings, self.stores));
        (self.report.counts, self.report.operations) = (outcome.counts, outcome.operations);
        if self.migrator.is_dry_run { Ok(()) } else { self.keep_ids(&outcome.ids) }
    }

    /// Stages a store's marker.
    pub(crate) fn mark(&mut self, store: usize, marker: &Marker, replaces: bool) -> Result<()> {
        let file = FileRef { store, path: &MARKER.into(), is_record: false };
        self.report.stores[store].to = Some(marker.version.clone());
        Ok(self.access.write(file, &mut [marker.text()].into_iter(), replaces.then_some(file))?)
    }
}

impl Migrator<'_> {
    fn session<'s>(
        &'s self,
        stores: &'s [Located],
        access: &'s dyn Access,
        spool: &'s Spool,
        keyring: &'s Keyring,
    ) -> Result<Session<'s>> {
        let report = Report { stores: stores.iter().map(StoreReport::of).collect(), ..Report::default() };
        Ok(Session {
            migrator: self,
            stores,
            access,
            chain: &self.migrations.compiled()?.chain,
            keyring,
            spool,
            report,
            rejected: Vec::new(),
        })
    }

    /// Runs a command that writes nothing, and hashes the records that it reads.
    pub(crate) fn read_only(
        &self,
        stores: &[Located],
        command: impl FnOnce(&mut Session<'_>) -> Result<()>,
    ) -> Result<Report> {
        let (started, spool, keyring) = (Instant::now(), Spool::new(), crate::keystore::load(&self.signing_keys)?);
        Plain::check_settled(stores)?;
        let plain = Plain::new(stores, &spool).hashing();
        let mut session = self.session(stores, &plain, &spool, &keyring)?;
        command(&mut session).map_err(|error| error.with_warnings(session.report.warnings.clone()))?;
        let mut report = session.report;
        report.stores.iter_mut().enumerate().for_each(|(at, store)| store.merkle_root = plain.merkle_root(at));
        Ok(report.concluded(stores, started))
    }

    /// Runs a command that stages changes, and commits them unless this is a dry run.
    pub(crate) fn transact(
        &self,
        stores: &[Located],
        options: Options,
        command: &dyn Fn(&mut Session<'_>) -> Result<()>,
    ) -> Result<Report> {
        let (started, spool, keyring) = (Instant::now(), Spool::new(), crate::keystore::load(&self.signing_keys)?);
        let plain = Plain::new(stores, &spool);
        Plain::check_settled(stores.iter().filter(|store| self.is_dry_run || store.is_left_out))?;
        if self.is_dry_run {
            let mut session = self.session(stores, &plain, &spool, &keyring)?;
            let drafts = command(&mut session).and_then(|()| checked(plain.take_drafts(), stores));
            let drafts = drafts.map_err(|error| error.with_warnings(session.report.warnings.clone()))?;
            if !self.verify_with.is_empty() && !drafts.is_empty() {
                self.rehearse(stores, options, command)?;
            }
            let changes = FileChange::drafted(stores, drafts, &spool);
            return self.propose(session.report.concluded(stores, started), changes.len(), &|| &changes);
        }
        let transaction = Transaction::begin(&open_dirs(stores), options)?;
        let access = Locked::new(&transaction, stores, &plain);
        let mut session = self.session(stores, &access, &spool, &keyring)?;
        session.report.warnings = error::warnings(&transaction.take_warnings());
        if let Err(error) = command(&mut session) {
            let note = quarantine(&session, &access, &error);
            return Err(error.with_warnings(session.report.warnings.into_iter().chain(note).collect()));
        }
        let report = session.report.concluded(stores, started);
        for (at, store) in report.stores.iter().enumerate() {
            let [from, to] = [&store.from, &store.to].map(|version| version.as_ref().map(ToString::to_string));
            transaction.set_versions(at, from, to)?;
        }
        let verified = transaction.verify(&self.verify_with);
        let verified = verified.map_err(|error| Error::from(error).with_warnings(report.warnings.clone()))?;
        self.commit(stores, verified, report, started)
    }

    /// Asks, and commits.
    pub(super) fn commit(
        &self,
        stores: &[Located],
        verified: Verified,
        mut report: Report,
        started: Instant,
    ) -> Result<Report> {
        report.warnings.extend(error::warnings(&verified.take_warnings()));
        report.duration = started.elapsed();
        let open: Vec<Located> = stores.iter().filter(|store| !store.is_left_out).cloned().collect();
        let contents: Contents<'_> = &|change| verified.contents(change, LARGEST_SHOWN);
        let mut report = {
            let changes = LazyLock::new(|| FileChange::staged(&open, verified.changes(), contents));
            self.propose(report, verified.count_files(), &|| &changes)?
        };
        let resumed = Instant::now();
        let committed = verified.commit().map_err(|error| Error::from(error).with_warnings(report.warnings.clone()))?;
        report.stores.iter_mut().zip(committed.merkle_roots).for_each(|(store, root)| store.merkle_root = Some(root));
        report.warnings.extend(error::warnings(&committed.warnings));
        Ok(Report { snapshot: committed.snapshot, duration: report.duration + resumed.elapsed(), ..report })
    }

    /// Shows the changes to the confirmation, and fails unless they may be committed.
    pub(super) fn propose<'p>(
        &self,
        mut report: Report,
        files: usize,
        changes: &(dyn Fn() -> &'p [FileChange<'p>] + Sync),
    ) -> Result<Report> {
        report.files = files;
        if report.loses_signatures() && !self.allow_unsigned {
            let (lost, dropped) = (report.counts.signatures_lost, report.counts.cosignatures_dropped);
            let message = format!(
                "{lost} signature(s) and {dropped} co-signature(s) cannot be made again, because their keys are not held"
            );
            let problem = Diagnostic::new("signatures-lost", message)
                .with_hint("name the keys with --signing-keys, or accept the loss with --allow-unsigned");
            if self.confirm.is_none() && !self.is_dry_run {
                return Err(Error::from(problem).with_warnings(report.warnings));
            }
            report.warnings.push(problem);
        }
        let is_wanted = files == 0
            || self.confirm.as_ref().is_none_or(|ask| ask(&Proposal { report: &report, changes: &|| changes() }));
        if is_wanted || self.is_dry_run { Ok(report) } else { Err(Error::Declined) }
    }
}

impl StoreReport {
    pub(super) fn of(store: &Located) -> Self {
        Self { name: store.dir.name.clone(), path: store.root().to_owned(), from: None, to: None, merkle_root: None }
    }
}

impl Report {
    /// Without the stores that are left out.
    pub(super) fn concluded(mut self, stores: &[Located], started: Instant) -> Self {
        let mut stores = stores.iter();
        self.stores.retain(|_| stores.next().is_some_and(|store| !store.is_left_out));
        Self { duration: started.elapsed(), ..self }
    }
}

/// Keeps the results that their schema refused, and says where.
fn quarantine(session: &Session<'_>, access: &Locked<'_>, error: &Error) -> Option<Diagnostic> {
    let rejected = session
        .rejected
        .iter()
        .filter_map(|(store, path, text)| Some((access.position(*store)?, path, session.spool.get(*text).ok()?)));
    let rejected: Vec<_> = rejected.collect();
    let files = rejected.iter().map(|(store, path, text)| (*store, path.as_str(), text.as_bytes()));
    let report = rejected.first().and_then(|_| access.transaction.quarantine(files, &format!("{error}\n")).ok())?;
    Some(Diagnostic::new("quarantined", format!("the refused results are in {}", report.parent()?.display())))
}
