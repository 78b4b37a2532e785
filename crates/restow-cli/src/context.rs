//! What the global options choose: the migration set and the stores.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use restow::{Diagnostic, Migrations, Migrator, Report, Run, RunKind, Stores};
use restow_engine::diagnostic::suggest;
use signal_hook::consts::TERM_SIGNALS;

use crate::cli::{Consent, Global, Keys, Safeguards};
use crate::progress::Bar;
use crate::reply::{Failure, Outcome, Reply};
use crate::values::shell_word;
use crate::{diff, prompt, summary};

pub(crate) struct Context {
    pub(crate) working_directory: PathBuf,
    /// None where there is no migration set.
    configured: Option<Migrations>,
    none: Migrations,
    global: Global,
    cancel: Arc<AtomicBool>,
    bar: Bar,
}

impl Context {
    pub(crate) fn new(global: Global) -> Result<Self, Failure> {
        let entered = global.directory.iter().try_for_each(std::env::set_current_dir);
        let working_directory = entered.and_then(|()| std::env::current_dir()?.canonicalize()).map_err(|error| {
            let folder = global.directory.as_deref().unwrap_or(Path::new("."));
            Diagnostic::new("io", format!("cannot work in {}: {error}", folder.display()))
        })?;
        if let Some(jobs) = global.jobs {
            let built = rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global();
            built.map_err(|error| Diagnostic::new("io", format!("cannot start {jobs} threads: {error}")))?;
        }
        let configured = match (&global.preset, &global.config) {
            (Some(name), _) => Some(preset(name, &global.store)?),
            (None, Some(path)) => Some(Migrations::load(path)?),
            (None, None) => Migrations::discover(&working_directory)?,
        };
        Ok(Self {
            working_directory,
            configured,
            none: Migrations::none(),
            global,
            cancel: Arc::default(),
            bar: Bar::new(),
        })
    }

    /// The migration set, if there is one.
    pub(crate) fn configured(&self) -> Option<&Migrations> {
        self.configured.as_ref()
    }

    /// The migration set that an option names, as opposed to one that was found.
    pub(crate) fn named_set(&self) -> Option<&Migrations> {
        self.configured().filter(|_| self.global.preset.is_some() || self.global.config.is_some())
    }

    pub(crate) fn prints_json(&self) -> bool {
        self.global.json
    }

    /// The migration set, for a command that needs one.
    pub(crate) fn migrations(&self) -> Result<&Migrations, Diagnostic> {
        self.configured().ok_or_else(|| {
            Diagnostic::new("no-migration-set", "there is no restow.yaml in this folder or above it")
                .with_hint("start one with `restow init`, or name one with --config or --preset")
        })
    }

    pub(crate) fn stores(&self) -> Stores {
        let Global { store, only, global, local, .. } = &self.global;
        let unnamed = store.iter().rfind(|store| !store.contains('=')).map(Stores::from);
        let base = unnamed.or_else(|| self.configured().map(|_| Stores::configured()));
        let base = base.unwrap_or_else(|| Stores::around(&self.working_directory));
        let placed = store
            .iter()
            .filter_map(|store| store.split_once('='))
            .fold(base, |stores, (name, path)| stores.at(name, path));
        let shorthands = [global.then_some("global"), local.then_some("local")].into_iter().flatten();
        only.iter().map(String::as_str).chain(shorthands).fold(placed, Stores::only)
    }

    /// For a command that works with or without a migration set.
    pub(crate) fn migrator(&self) -> Migrator<'_> {
        self.equip(Migrator::new(self.stores(), self.configured().unwrap_or(&self.none)))
    }

    /// For a command about earlier runs. Beside a migration set, the latest may have been an edit outside its stores.
    pub(crate) fn migrator_of_latest_run(&self) -> Migrator<'_> {
        self.migrator_with_snapshot(None)
    }

    /// As [`Self::migrator_of_latest_run`], among the runs that can be undone or the one with some snapshot.
    pub(crate) fn migrator_with_snapshot(&self, snapshot: Option<&str>) -> Migrator<'_> {
        let (own, beside) = (self.migrator(), Migrator::new(Stores::around(&self.working_directory), &self.none));
        let is_meant = |run: &Run| match snapshot {
            Some(name) => run.snapshot.as_ref().is_some_and(|id| name.contains(id)),
            None => !run.undone && run.kind != RunKind::Rollback,
        };
        let latest = |migrator: &Migrator<'_>| migrator.history().ok()?.into_iter().rfind(is_meant).map(|run| run.id);
        let Global { preset, config, store, only, global, local, .. } = &self.global;
        let is_chosen =
            preset.is_some() || config.is_some() || !store.is_empty() || !only.is_empty() || *global || *local;
        if self.configured.is_some() && !is_chosen && latest(&beside).is_some_and(|beside| Some(beside) > latest(&own))
        {
            self.equip(beside)
        } else {
            own
        }
    }

    fn equip<'m>(&self, migrator: Migrator<'m>) -> Migrator<'m> {
        for signal in TERM_SIGNALS {
            // Without the handler a signal ends the process, which the journal makes safe too.
            let _ = signal_hook::flag::register(*signal, self.cancel.clone());
        }
        let bar = self.bar.clone();
        migrator.from_working_directory().cancel_on(self.cancel.clone()).on_progress(move |progress| bar.show(progress))
    }

    /// Runs a command that changes files: shows the diff of a dry run, asks on a terminal, and sums up.
    pub(crate) fn change(
        &self,
        migrator: Migrator<'_>,
        consent: &Consent,
        command: impl FnOnce(&Migrator<'_>) -> restow::Result<Report>,
    ) -> Outcome {
        let (shown, was_asked) = (RefCell::new(Ok(String::new())), std::cell::Cell::new(None));
        let migrator = match () {
            () if consent.dry_run => migrator.dry_run(true).confirm(|proposal| {
                self.bar.clear();
                *shown.borrow_mut() =
                    if self.global.json { diff::text(proposal) } else { diff::print(proposal).map(|()| String::new()) };
                true
            }),
            () if !consent.yes && prompt::is_possible() => migrator.confirm(|proposal| {
                self.bar.clear();
                was_asked.set(Some(proposal.report().warnings.len()));
                prompt::ask(proposal, &self.cancel)
            }),
            () => migrator,
        };
        let report = command(&migrator);
        drop(migrator);
        self.bar.clear();
        let (mut report, diff) = (report?, shown.into_inner()?);
        let reply = Reply::default().with_fields(summary::json(&report, consent.dry_run));
        let reply = match was_asked.get() {
            _ if consent.dry_run => {
                reply.with("diff", diff).with_note(summary::proposed(&report) + "Dry run: nothing was written.\n")
            }
            Some(seen) => {
                report.warnings.drain(..if self.global.json { 0 } else { seen });
                reply.with_text(summary::committed(&report))
            }
            None => reply.with_text(summary::details(&report) + &summary::committed(&report)),
        };
        Ok(reply.with_warnings(report.warnings))
    }

    /// Ends the progress bar of a command that only reads.
    pub(crate) fn done<T>(&self, result: T) -> T {
        self.bar.clear();
        result
    }
}

impl Keys {
    pub(crate) fn apply<'m>(&self, migrator: Migrator<'m>) -> Migrator<'m> {
        self.signing_keys.iter().fold(migrator, Migrator::signing_keys)
    }
}

impl Safeguards {
    pub(crate) fn apply<'m>(&self, migrator: Migrator<'m>) -> Migrator<'m> {
        self.verify_with
            .iter()
            .fold(self.keys.apply(migrator), Migrator::verify_with)
            .allow_unsigned(self.allow_unsigned)
    }
}

fn preset(name: &str, stores: &[String]) -> Result<Migrations, Failure> {
    let presets = restow::embed!("presets");
    let unknown = || Diagnostic::new("usage", format!("there is no preset `{name}`"));
    let set =
        presets.subset(name).ok_or_else(|| Failure::Usage(unknown().or_hint(suggest(name, presets.subsets()))))?;
    // The command must work when it is pasted into a shell.
    let stores: String = stores.iter().map(|store| format!(" --store {}", shell_word(store))).collect();
    Ok(set.command_name(format!("restow --preset {name}{stores} migrate")))
}
