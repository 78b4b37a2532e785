//! Versions: where a store stands, taking it further, and checking it.

use std::path::PathBuf;

use restow_engine::globs::Globs;
use restow_engine::run::{Run, StoreState, Task};
use restow_engine::{Diagnostic, Version};

use super::{Migrator, Report, Session};
use crate::error::Result;
use crate::lifecycle::{MARKER, RunKind};
use crate::marker::{self, LARGEST_MARKER, Marker};
use crate::pipeline::Plain;

/// Where a store stands.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StoreStatus {
    /// Its name.
    pub name: String,
    /// Its folder.
    #[serde(serialize_with = "super::report::lossy")]
    pub path: PathBuf,
    /// Its version; none if the folder is not there.
    pub version: Option<Version>,
    /// Whether a marker says so, and not `assume-version`.
    pub has_marker: bool,
    /// The migrations that it has yet to go through, in order.
    pub pending: Vec<PendingMigration>,
}

/// A migration that a store has yet to go through.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct PendingMigration {
    /// The version that it starts from.
    pub from: Version,
    /// The version that it leads to.
    pub to: Version,
    /// Its `description`, or else its file's name.
    pub description: String,
}

impl Migrator<'_> {
    /// Reads each store's marker, and nothing else.
    pub fn status(&self) -> Result<Vec<StoreStatus>> {
        let (stores, chain) = (self.locate()?, &self.migrations.compiled()?.chain);
        Plain::check_settled(&stores)?;
        let surveyed =
            marker::survey(&stores, self.migrations, |at| stores[at].files.read_if_present(MARKER, LARGEST_MARKER))?;
        let statuses =
            stores.iter().zip(surveyed).filter(|(store, _)| !store.is_left_out).map(|(store, (state, marker))| {
                StoreStatus {
                    name: store.dir.name.clone(),
                    path: store.root().to_owned(),
                    version: store.exists().then(|| chain.versions()[state.version].clone()),
                    has_marker: marker.is_some(),
                    pending: (chain.plans()[state.version..].iter())
                        .map(|plan| PendingMigration {
                            from: plan.from.clone(),
                            to: plan.to.clone(),
                            description: plan.title().to_owned(),
                        })
                        .collect(),
                }
            });
        Ok(statuses.collect())
    }

    /// Takes the stores to the latest version or the [target](Self::target), as one. With nothing to do it writes nothing.
    pub fn run(&self) -> Result<Report> {
        let (stores, chain) = (self.locate()?, &self.migrations.compiled()?.chain);
        let target = self.target.as_ref().map_or(Ok(chain.latest()), |version| chain.position(version))?;
        let version = &chain.versions()[target];
        self.transact(&stores, self.options(RunKind::Migrate, format!("to version {version}")), &|session| {
            let (states, markers) = session.survey()?;
            let open =
                || states.iter().enumerate().filter(|(at, state)| !state.is_frozen && session.stores[*at].exists());
            if open().next().is_some() && open().all(|(_, state)| state.version > target) {
                let problem = Diagnostic::new("target-too-old", format!("the store is past version {version} already"));
                return Err(problem.with_hint("migrations only go forward; `restow rollback` goes back").into());
            }
            let behind: Vec<usize> = open().filter(|(_, state)| state.version < target).map(|(at, _)| at).collect();
            let kept_ids = session.kept_ids()?;
            if behind.is_empty()
                && kept_ids.is_empty()
                && !chain.dates_records()
                && !states.iter().any(|state| state.is_mixed)
            {
                return Ok(());
            }
            let run = Run::new(chain, &states, Task::Migrate { target, kept_ids: &kept_ids }, session.keyring)?;
            let listings = session.list(&run)?;
            session.execute(&run, &listings, None)?;
            for (at, earlier) in markers.iter().enumerate() {
                // A store that is not there is made only if a record moves into it.
                if behind.contains(&at) || (!session.stores[at].exists() && session.access.has_written_to(at)) {
                    session.mark(at, &Marker::at(chain, target, earlier.as_ref()), earlier.is_some())?;
                }
            }
            Ok(())
        })
    }

    /// Checks that the stores are of some version, and writes that in their markers.
    pub fn baseline(&self, version: &Version) -> Result<Report> {
        let (stores, chain) = (self.locate()?, &self.migrations.compiled()?.chain);
        let position = chain.position(version)?;
        marker::check_any_exists(&stores)?;
        self.transact(&stores, self.options(RunKind::Baseline, format!("at version {version}")), &|session| {
            let mut states: Vec<StoreState> =
                session.stores.iter().map(|store| marker::state_at(store, position)).collect();
            let mut markers = Vec::new();
            for (at, store) in session.stores.iter().enumerate() {
                // It is there to mend a marker, so one that cannot be read is no obstacle.
                let marker = session
                    .access
                    .read_other(at, MARKER, LARGEST_MARKER)?
                    .map(|bytes| Marker::parse(store, &bytes).ok());
                session.report.stores[at].from =
                    marker.as_ref().and_then(|marker| Some(marker.as_ref()?.version.clone()));
                if let Some(own) = session.report.stores[at].from.as_ref().filter(|_| store.is_left_out) {
                    states[at].version = chain.position(own)?;
                }
                markers.push(marker);
            }
            session.check(chain, &states)?;
            session.report.warnings.retain(|warning| warning.code != "broken-link");
            for (at, earlier) in markers
                .iter()
                .enumerate()
                .filter(|(at, _)| !session.stores[*at].is_left_out && session.stores[*at].exists())
            {
                session.mark(
                    at,
                    &Marker::at(chain, position, earlier.as_ref().and_then(Option::as_ref)),
                    earlier.is_some(),
                )?;
            }
            Ok(())
        })
    }

    /// Reads every record strictly, at its store's own version, and reports broken links as warnings. Writes nothing.
    ///
    /// With no migration set, every file of a known format is a record.
    pub fn verify(&self) -> Result<Report> {
        self.read_only(&self.locate()?, |session| {
            let (states, _) = session.survey()?;
            match self.migrations.source {
                Some(_) => session.check(session.chain, &states),
                None => session.check(&session.chain.with_loose_files(&Globs::new(["**/*"])?), &states),
            }
        })
    }
}

impl Session<'_> {
    fn check(&mut self, chain: &restow_engine::Chain, states: &[StoreState]) -> Result<()> {
        let run = Run::new(chain, states, Task::Verify, self.keyring)?;
        let listings = self.list(&run)?;
        self.execute(&run, &listings, None)
    }
}
