//! Checks of a migration set that need no store.

use std::collections::BTreeMap;
use std::path::PathBuf;

use restow_document::decode;
use restow_engine::diagnostic::{refuse, suggest};
use restow_engine::diff::ChangeSet;
use restow_engine::file_path::base_name;
use restow_engine::plan::Plan;
use restow_engine::run::{KeptIds, Run, StoreState, Task, Texts, in_memory};
use restow_engine::schema::Schema;
use restow_engine::signing::Keyring;
use restow_engine::{Bump, Chain, Checked, Diagnostic, Location, Version};

use super::{ConfigFile, Migrations, Reader, schema_files};
use crate::error::{Error, Problems, Result};
use crate::lifecycle::{Digest, MARKER};

const FIXTURES: &str = "fixtures";

/// Files in a fixture that no migration has to give.
const INCIDENTAL: [&str; 3] = [MARKER, ".DS_Store", ".gitkeep"];

/// A migration set that has passed its checks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lint {
    /// Its migrations, in order.
    pub migrations: Vec<LintedMigration>,
    /// The versions that have a fixture.
    pub fixtures: Vec<Version>,
    /// What the fixtures showed, such as an operation that matches nothing.
    pub warnings: Vec<Diagnostic>,
}

/// One migration that has passed.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct LintedMigration {
    /// The version that it starts from.
    pub from: Version,
    /// The version that it leads to.
    pub to: Version,
    /// Its `description`, or else its file's name.
    pub description: String,
    /// How many operations it has.
    pub operations: usize,
    /// What its changes to the schema need; none if there are none.
    pub bump: Option<Bump>,
    /// Whether a fixture went through it.
    pub replayed: bool,
}

impl Migrations {
    /// The changes from the schema of one version to that of another. No migration need lead there yet.
    pub fn diff(&self, old: &Version, new: &Version) -> Result<ChangeSet> {
        let reader = self.reader()?;
        let files = schema_files(&reader)?;
        let schema = |version: &Version| -> Result<Schema> {
            let own = files.iter().find(|(own, _)| own == version);
            Ok(match own {
                Some((_, file)) => Schema::compile(file, &self.functions, &reader)?,
                None => {
                    let chain = &self.compiled()?.chain;
                    Schema::clone(&chain.schemas()[chain.position(version)?])
                }
            })
        };
        Ok(ChangeSet::between_schemas(&schema(old)?, &schema(new)?)?)
    }

    /// Checks the chain, each migration's conflicts and preconditions, and that each fixture is valid and migrates to
    /// the bytes of the next. `signing_keys` are key files or folders of them, for fixtures that are signed.
    pub fn lint(&self, signing_keys: &[PathBuf]) -> Result<Lint> {
        let (reader, config, chain) = (self.reader()?, self.config()?, &self.compiled()?.chain);
        let mut errors = misnamed(&config, chain, &reader);
        errors.extend(overlooked(chain, &reader)?);
        errors.extend(chain.check(0..chain.latest()).err().into_iter().flatten());
        refuse(errors)?;
        let fixtures = Fixtures::read(reader, &config, chain, crate::keystore::load(signing_keys)?)?;
        let Problems { errors, warnings } = fixtures.replay();
        if !errors.is_empty() {
            return Err(Error::Refused(Problems { errors, warnings }));
        }
        let migrations = chain.plans().iter().enumerate().map(|(at, plan)| {
            Ok(LintedMigration {
                from: plan.from.clone(),
                to: plan.to.clone(),
                description: plan.title().to_owned(),
                operations: plan.operations.list().len(),
                bump: chain.changes(at, at + 1)?.bump(),
                replayed: fixtures.by_position.keys().next().is_some_and(|first| *first <= at),
            })
        });
        let versions = fixtures.by_position.keys().map(|at| chain.versions()[*at].clone()).collect();
        Ok(Lint { migrations: migrations.collect::<Result<_>>()?, fixtures: versions, warnings })
    }

    fn reader(&self) -> Result<Reader<'_>, Diagnostic> {
        self.source
            .as_deref()
            .map(Reader::new)
            .ok_or_else(|| Diagnostic::new("no-migration-set", "there is no migration set"))
    }
}

/// The versions and stores that the set names and does not have.
fn misnamed(config: &ConfigFile, chain: &Chain, reader: &Reader<'_>) -> Vec<Diagnostic> {
    let assumed = config.stores.iter().filter_map(|(_, store)| chain.position(store.assume_version.as_ref()?).err());
    let names = || config.stores.iter().map(|(name, _)| name.as_str());
    let latest = chain.schemas()[chain.latest()].all();
    let spanned =
        latest.flat_map(|collection| collection.stores.iter().flatten().map(move |store| (collection, store)));
    let unknown = spanned.filter(|(_, store)| !config.stores.is_empty() && !names().any(|name| name == store.as_str()));
    let unknown = unknown.map(|(collection, store)| {
        let message = format!("`{}` is in the store `{store}`, and there is none of that name", collection.name);
        Diagnostic::new("unknown-store", message).or_hint(suggest(store, names()))
    });
    let problems = assumed.map(|problem| problem.prefixed("`assume-version`: ")).chain(unknown);
    problems.map(|problem| problem.at(Location::file(&reader.config_name()))).collect()
}

/// The migrations in subfolders, which never run, that lead past the latest version.
fn overlooked(chain: &Chain, reader: &Reader<'_>) -> Result<Vec<Diagnostic>> {
    let nested = reader.tree("migrations")?.into_iter().filter(|(path, _)| path.contains('/'));
    let problems = nested.filter_map(|(path, _)| {
        let file = reader.definition(&format!("migrations/{path}")).ok()?;
        let (_, to) = Plan::versions(&file).ok().filter(|(_, to)| Some(to) > chain.versions().last())?;
        let problem = Diagnostic::new(
            "invalid-version",
            format!("the migration to {to} is in a subfolder, and would be ignored"),
        );
        Some(file.blame(None, problem.with_hint("move it directly into migrations/")))
    });
    Ok(problems.collect())
}

/// Small stores at some versions: `fixtures/VERSION/`, with a folder for each store if there are several.
struct Fixtures<'f> {
    reader: Reader<'f>,
    chain: &'f Chain,
    keyring: Keyring,
    stores: Vec<StoreState>,
    /// Each with the name of its folder.
    by_position: BTreeMap<usize, (String, Texts)>,
}

impl<'f> Fixtures<'f> {
    fn read(reader: Reader<'f>, config: &ConfigFile, chain: &'f Chain, keyring: Keyring) -> Result<Self> {
        let mut stores: Vec<_> = (config.stores.iter())
            .map(|(name, store)| StoreState {
                name: name.as_str().into(),
                is_mixed: store.mixed,
                ..StoreState::default()
            })
            .collect();
        stores.resize_with(stores.len().max(1), || StoreState {
            name: crate::stores::ONLY_STORE.into(),
            ..StoreState::default()
        });
        let mut by_position = BTreeMap::<usize, (String, Texts)>::new();
        for (path, bytes) in reader.tree(FIXTURES)? {
            // Beside the versions there may be a README or keys.
            let Some((folder, file)) = path.split_once('/') else { continue };
            let version = folder.trim_start_matches('v').parse::<Version>().ok();
            let Some(version) = version.filter(|version| *version >= chain.versions()[0]) else { continue };
            let here = |problem: Diagnostic| problem.at(Location::file(&reader.name(&format!("{FIXTURES}/{path}"))));
            let (_, files) = by_position
                .entry(chain.position(&version).map_err(here)?)
                .or_insert_with(|| (folder.into(), Texts::new()));
            if INCIDENTAL.contains(&base_name(file)) {
                continue;
            }
            let in_store = |(at, store): (usize, &StoreState)| {
                Some((at, file.strip_prefix(store.name.as_str())?.strip_prefix('/')?))
            };
            let place = if stores.len() == 1 { Some((0, file)) } else { stores.iter().enumerate().find_map(in_store) };
            let astray = || {
                Diagnostic::new("unknown-store", "the set has several stores, and the file is in the folder of none")
            };
            let (store, file) = place.ok_or_else(|| here(astray()))?;
            // Bytes that are no text can only be moved and compared. Zeros keep their stand-in from reading as a record.
            let text = decode(&bytes).map_or_else(|_| format!("\0\0\0\0{}", Digest::of(&bytes)), str::to_owned);
            files.insert((store, file.to_owned()), text);
        }
        Ok(Self { reader, chain, keyring, stores, by_position })
    }

    /// What messages call a file of a fixture.
    fn name(&self, folder: &str, store: &str, file: &str) -> String {
        let store = if self.stores.len() == 1 { String::new() } else { format!("{store}/") };
        self.reader.name(&format!("{FIXTURES}/{folder}/{store}{file}"))
    }

    /// Runs a task on one fixture. Gives the warnings, and the files afterwards.
    fn run(&self, version: usize, task: Task<'_>) -> Checked<(Vec<Diagnostic>, Texts)> {
        let (folder, files) = &self.by_position[&version];
        let place = |problem: Diagnostic| match problem.location.clone() {
            Some(Location { store: Some(store), file, excerpt }) => {
                problem.at(Location { excerpt, ..Location::file(&self.name(folder, &store, &file)) })
            }
            _ => problem,
        };
        let place_all = |problems: Vec<Diagnostic>| problems.into_iter().map(place).collect::<Vec<_>>();
        let is_vault = |at| files.keys().any(|(store, file)| *store == at && file.starts_with(".obsidian/"));
        let stores = self.stores.iter().enumerate().map(|(at, store)| StoreState {
            version,
            is_vault: is_vault(at),
            ..store.clone()
        });
        let stores: Vec<_> = stores.collect();
        let (outcome, files) =
            in_memory(&Run::new(self.chain, &stores, task, &self.keyring)?, files).map_err(place_all)?;
        Ok((place_all(outcome.warnings), files))
    }

    /// Takes each fixture to the version of the next, and the last to the latest version.
    fn replay(&self) -> Problems {
        let (mut problems, kept_ids) = (Problems::default(), KeptIds::default());
        for version in self.by_position.keys().copied() {
            let next = self.by_position.range(version + 1..).next();
            let task = match next.map_or(self.chain.latest(), |(target, _)| *target) {
                target if target == version => Task::Verify,
                target => Task::Migrate { target, kept_ids: &kept_ids },
            };
            match self.run(version, task) {
                Err(errors) => problems.errors.extend(errors),
                Ok((warnings, result)) => {
                    problems.warnings.extend(warnings);
                    problems
                        .errors
                        .extend(next.into_iter().flat_map(|(_, wanted)| self.mismatches(version, &result, wanted)));
                }
            }
        }
        Diagnostic::sort(&mut problems.errors);
        Diagnostic::sort(&mut problems.warnings);
        problems
    }

    fn mismatches(&self, from: usize, result: &Texts, (folder, wanted): &(String, Texts)) -> Vec<Diagnostic> {
        let source = format!("migrating {FIXTURES}/{}", self.by_position[&from].0);
        let places = wanted.keys().chain(result.keys().filter(|place| !wanted.contains_key(place)));
        let mismatches = places.filter(|place| result.get(place) != wanted.get(place)).map(|place| {
            let file = Location::file(&self.name(folder, &self.stores[place.0].name, &place.1));
            let (message, location) = match (result.get(place), wanted.get(place)) {
                (Some(given), Some(wanted)) => {
                    let same = given
                        .split_inclusive('\n')
                        .zip(wanted.split_inclusive('\n'))
                        .take_while(|(left, right)| left == right);
                    let start: usize = same.map(|(line, _)| line.len()).sum();
                    let line = given[start..]
                        .split_inclusive('\n')
                        .next()
                        .map_or("no more lines".into(), |line| format!("{line:?}"));
                    (format!("{source} gives {line:.200} here"), file.narrowed(wanted, Some(start..wanted.len()), 1))
                }
                (Some(_), None) => (format!("{source} gives this file, and the fixture lacks it"), file),
                (None, _) => (format!("{source} does not give this file"), file),
            };
            Diagnostic::new("fixture-mismatch", message).with_hint("mend the migration, or the fixture").at(location)
        });
        mismatches.collect()
    }
}
