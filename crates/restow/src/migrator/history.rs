//! The past of a store: its log and snapshots, going back to one, and finishing an interrupted run.

use std::time::Instant;

use restow_engine::run::{Run as EngineRun, Task};
use restow_engine::signing::Keyring;
use restow_engine::{Diagnostic, Version};

use super::proposal::{Contents, LARGEST_SHOWN};
use super::{FileChange, Migrator, Report, StoreReport};
use crate::error::{self, Result};
use crate::lifecycle::{self, Backup, MARKER, Retention, Rollback, Run, RunKind};
use crate::marker::{self, LARGEST_MARKER, Marker};
use crate::pipeline::InScope;
use crate::stores::Located;

impl Migrator<'_> {
    fn open_stores(&self) -> Result<Vec<Located>> {
        Ok(self.locate()?.into_iter().filter(|store| !store.is_left_out).collect())
    }

    /// Undoes the latest run that has not been undone, or returns to a snapshot that is given by its id or path.
    ///
    /// It restores bytes, names, modes and times exactly, and takes a snapshot of its own. It fails if that would
    /// discard later work, unless it is [forced](Self::force).
    pub fn rollback(&self, snapshot: Option<&str>) -> Result<Report> {
        let (started, stores) = (Instant::now(), self.open_stores()?);
        let dirs = crate::stores::open_dirs(&stores);
        let rollback =
            Rollback { snapshot: snapshot.map(str::to_owned), force: self.force, records: self.records_now(&stores) };
        let report = |runs: &[Run]| {
            let version = |text: &Option<String>| text.as_ref().and_then(|text| text.parse::<Version>().ok());
            let reports = stores.iter().map(|store| {
                let run = runs.iter().find(|run| run.store == store.dir.name);
                StoreReport {
                    from: marked_version(store),
                    to: run.map_or_else(|| marked_version(store), |run| version(&run.version_before)),
                    ..StoreReport::of(store)
                }
            });
            Report {
                stores: reports.collect(),
                undoes: runs.first().cloned(),
                duration: started.elapsed(),
                ..Report::default()
            }
        };
        if self.is_dry_run {
            let preview = rollback.preview(&dirs)?;
            let contents: Contents<'_> = &|change| preview.contents(change, LARGEST_SHOWN);
            let report = Report {
                warnings: error::warnings(preview.warnings()),
                ..report(&preview.runs().cloned().collect::<Vec<_>>())
            };
            let changes = FileChange::staged(&stores, preview.changes(), contents);
            return self.propose(report, changes.len(), &|| &changes);
        }
        let (runs, verified) = rollback.stage(&dirs, self.options(RunKind::Rollback, ""))?;
        self.commit(&stores, verified, report(&runs), started)
    }

    /// What is a record in each store, as far as that can be told: a rollback must work on a damaged store too.
    fn records_now(&self, stores: &[Located]) -> Vec<Option<std::sync::Arc<dyn lifecycle::Selection>>> {
        let (keyring, Ok(compiled)) = (Keyring::default(), self.migrations.compiled()) else { return Vec::new() };
        let position = |store| marked_version(store).and_then(|version| compiled.chain.position(&version).ok());
        let states: Vec<_> = stores.iter().map(|store| marker::state_at(store, position(store).unwrap_or(0))).collect();
        let task = Task::Read { collection: None, key: None, readable_from: compiled.chain.latest() };
        let run = EngineRun::new(&compiled.chain, &states, task, &keyring).ok();
        (0..stores.len()).map(|at| run.as_ref().map(|run| InScope::of(run, stores, at))).collect()
    }

    /// Finishes or discards an interrupted run. Gives a warning for each store in which it did anything of note.
    pub fn recover(&self) -> Result<Vec<Diagnostic>> {
        let dirs = crate::stores::open_dirs(&self.locate()?);
        Ok(error::warnings(&lifecycle::recover(&dirs, &self.options(RunKind::Recover, ""))?))
    }

    /// The runs on each store, oldest first.
    pub fn history(&self) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for store in self.open_stores()? {
            runs.extend(lifecycle::history(&store.dir)?);
        }
        runs.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(runs)
    }

    /// The snapshots, store by store and oldest first.
    pub fn backups(&self) -> Result<Vec<Backup>> {
        let backups = self.open_stores()?.into_iter().map(|store| lifecycle::list_backups(&store.dir));
        Ok(backups.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Checks every byte of every snapshot, and gives them. It fails with all that are damaged.
    pub fn verify_backups(&self) -> Result<Vec<Backup>> {
        let checked = self.backups()?.into_iter().map(|backup| match backup.verify() {
            Ok(()) => Ok(backup),
            Err(error) => Err(error::diagnostics(&error)),
        });
        Ok(restow_engine::diagnostic::all(checked)?)
    }

    /// Deletes the snapshots that are not to be retained, and gives them. Nothing else ever deletes one.
    pub fn prune_backups(&self, retention: Retention) -> Result<(Vec<Backup>, Vec<Diagnostic>)> {
        let (mut deleted, mut warnings) = (Vec::new(), Vec::new());
        for store in self.open_stores()? {
            let pruned = lifecycle::prune_backups(&store.dir, retention, &self.options(RunKind::Prune, ""))?;
            deleted.extend(pruned.deleted);
            warnings.extend(error::warnings(&pruned.warnings));
        }
        Ok((deleted, warnings))
    }
}

fn marked_version(store: &Located) -> Option<Version> {
    let bytes = store.files.read_if_present(MARKER, LARGEST_MARKER).ok()??;
    Marker::parse(store, &bytes).ok().map(|marker| marker.version)
}
