//! One task on some stores: which files it needs, and how it goes through them.

mod brake;
mod broken_links;
mod host;
mod identify;
mod memory;
mod outcome;
pub(crate) mod pieces;
mod scope;
mod sequence;
mod step;
mod stream;
mod tally;
mod task;

use std::ops::RangeInclusive;
use std::sync::OnceLock;

pub use host::{Change, FileRef, Host, Lines, Spooled};
pub use memory::{Texts, in_memory};
pub use outcome::{Failure, OperationCount, Outcome};
pub use scope::Scope;
pub use tally::Counts;
pub use task::{Edit, StoreState, Task};

pub use crate::graph::{IdChange, KeptIds};

pub(crate) use brake::Brake;
pub(crate) use broken_links::{blame_link, note_broken_links};
pub(crate) use identify::{Claims, Dating};
pub(crate) use outcome::{is_pending, missing_targets};
pub(crate) use sequence::advance;
pub(crate) use step::{Step, reclassify, render};
pub(crate) use tally::{Hits, Tally};

use restow_document::Text;

use crate::bindings::Resolver;
use crate::derive::{Deriver, Proofs};
use crate::expr::{Expr, Variable};
use crate::links::{Site, SiteFile};
use crate::plan::{Action, Operation};
use crate::record::Record;
use crate::schema::{Collection, Landmarks, Schema};
use crate::signing::Keyring;
use crate::{Chain, Checked, Diagnostic, graph, validate};

/// A task that is ready to be carried out.
pub struct Run<'a> {
    pub(crate) chain: &'a Chain,
    pub(crate) stores: &'a [StoreState],
    pub(crate) task: Task<'a>,
    pub(crate) keyring: &'a Keyring,
    pub(crate) steps: Vec<Step<'a>>,
    dates_records: bool,
    /// Whether records depend on each other, so that all are indexed first.
    needs_graph: bool,
    /// Whether it checks or rewrites links, and so needs to know every file.
    pub(crate) reads_links: bool,
    /// Whether any expression reads `$old`.
    pub(crate) reads_old: bool,
    /// In each store, the paths that the listing passed by.
    passed_by: OnceLock<Vec<Vec<String>>>,
    /// The one file that a `put` concerns, where no other matters.
    only_file: Option<crate::Place>,
}

impl<'a> Run<'a> {
    /// Prepares a task. `keyring` holds the keys that it may sign with, and the secrets that HMACs are checked with.
    pub fn new(chain: &'a Chain, stores: &'a [StoreState], task: Task<'a>, keyring: &'a Keyring) -> Checked<Self> {
        let dates_records = chain.dates_records();
        let (steps, only_file) = (Vec::new(), None);
        let mut run = Self {
            chain,
            stores,
            task,
            keyring,
            steps,
            dates_records,
            needs_graph: false,
            reads_links: false,
            reads_old: false,
            only_file,
            passed_by: OnceLock::new(),
        };
        run.steps = run.plan_steps();
        chain.check(
            run.steps.iter().filter(|step| is_pending(&run, step)).filter_map(|step| Some(step.migration?.from)),
        )?;
        run.needs_graph = run.records_depend_on_each_other();
        run.reads_links = run.links_matter();
        let reads_old = run.expressions().any(|expr| expr.uses(Variable::Old));
        run.reads_old = reads_old;
        if let Task::Put { collection, record } = &run.task
            && !run.collections().any(Collection::needs_index)
        {
            run.only_file = Some(graph::new_record(&run, collection, record)?.place);
        }
        Ok(run)
    }

    fn plan_steps(&self) -> Vec<Step<'a>> {
        let target = match &self.task {
            Task::Edit(edit) => return vec![Step { operations: edit.operations, migration: None, offset: 0 }],
            Task::Move { .. } | Task::Put { .. } | Task::Verify => return Vec::new(),
            Task::Migrate { target, .. } => *target,
            Task::Read { .. } => self.chain.latest(),
        };
        let open = self.stores.iter().filter(|store| !store.is_frozen);
        let mut oldest = open.map(|store| *self.versions_of(store).start()).min().unwrap_or(target);
        if let Task::Read { readable_from, .. } = self.task {
            oldest = oldest.max(readable_from);
        }
        let mut offset = 0;
        let steps = (oldest..target).map(|from| {
            let step = Step::migration(&self.chain.plans()[from], from, self.chain.schemas(), offset);
            offset += step.operations.list().len();
            step
        });
        steps.collect()
    }

    fn operations(&self) -> impl Iterator<Item = &'a Operation> {
        self.steps.iter().flat_map(|step| step.operations.list())
    }

    fn expressions(&self) -> impl Iterator<Item = &'a Expr> {
        self.operations().flat_map(Operation::expressions).chain(self.collections().flat_map(Collection::recipes))
    }

    /// The schemas that records may have at some time in the run.
    pub(crate) fn schemas(&self) -> impl Iterator<Item = &'a Schema> {
        let ranges: Vec<_> = self.stores.iter().map(|store| self.versions_of(store)).collect();
        let versions =
            (0..=self.chain.latest()).filter(move |version| ranges.iter().any(|range| range.contains(version)));
        versions.map(|version| self.schema(version))
    }

    pub(crate) fn collections(&self) -> impl Iterator<Item = &'a Collection> {
        self.schemas().flat_map(Schema::all)
    }

    /// Whether an operation makes a file appear, go or change its name. Removing a line does none of that.
    fn moves_files(&self, operation: &Operation) -> bool {
        let mut named = self.collections().filter(|collection| operation.target.0[0].admits(&collection.name));
        operation.moves_files()
            && !(matches!(operation.action, Action::Remove) && named.all(Collection::holds_only_lines))
    }

    fn records_depend_on_each_other(&self) -> bool {
        let restructures = self.operations().any(|operation| self.moves_files(operation));
        match &self.task {
            Task::Move { .. } | Task::Put { .. } => true,
            // Reading one record does not look at those that it refers to, unless an expression does.
            Task::Read { collection, .. } => {
                let names = Landmarks::of(self.schemas()).names;
                let is_wanted = |own: &&Collection| collection.is_none_or(|name| own.name == name);
                restructures
                    || self
                        .collections()
                        .filter(is_wanted)
                        .any(|own| own.follows() || (own.derives() && !self.steps.is_empty()))
                    || self.operations().any(|operation| operation.follows() || operation.changes_any(&names))
            }
            _ => {
                restructures
                    || self.collections().any(|collection| collection.needs_index() || collection.url.is_some())
            }
        }
    }

    fn links_matter(&self) -> bool {
        let mut linking = self.collections().filter(|collection| collection.links).peekable();
        match &self.task {
            Task::Move { .. } => true,
            Task::Verify => linking.peek().is_some(),
            Task::Read { .. } | Task::Put { .. } => false,
            Task::Migrate { .. } | Task::Edit(_) => {
                (linking.peek().is_some() && self.operations().any(|operation| self.moves_files(operation)))
                    || linking.any(|collection| collection.filename.is_some() || collection.url.is_some())
            }
        }
    }

    pub(crate) fn schema(&self, version: usize) -> &'a Schema {
        &self.chain.schemas()[version]
    }

    /// The positions that a store's records may be at, or pass.
    fn versions_of(&self, store: &StoreState) -> RangeInclusive<usize> {
        match self.task {
            _ if store.is_mixed || self.dates_records => 0..=self.chain.latest(),
            Task::Migrate { target, .. } if !store.is_frozen => store.version..=target.max(store.version),
            Task::Read { .. } => store.version..=self.chain.latest(),
            _ => store.version..=store.version,
        }
    }

    fn collections_of(&self, store: &StoreState) -> impl Iterator<Item = &'a Collection> {
        let mut schemas: Vec<&Schema> = self.versions_of(store).map(|version| self.schema(version)).collect();
        schemas.dedup_by(|left, right| std::ptr::eq(*left, *right));
        schemas.into_iter().flat_map(Schema::all).filter(|collection| collection.spans(&store.name))
    }

    pub(crate) fn writes(&self) -> bool {
        !matches!(self.task, Task::Verify | Task::Read { .. })
    }

    pub(crate) fn is_one_off(&self) -> bool {
        matches!(self.task, Task::Edit(_) | Task::Move { .. } | Task::Put { .. })
    }

    pub(crate) fn skips_invalid(&self) -> bool {
        matches!(&self.task, Task::Edit(edit) if edit.skip_invalid)
    }

    /// Tells of the paths that each listing passed by, such as symbolic links, so that links to them are not taken for broken.
    pub fn pass_by(&self, passed_by: Vec<Vec<String>>) {
        self.passed_by.get_or_init(|| passed_by);
    }

    /// What links can lead to in a store that has these files.
    pub(crate) fn site(&self, store: usize, files: impl IntoIterator<Item = SiteFile>) -> Site {
        let links = self.passed_by.get().and_then(|links| links.get(store)).into_iter().flatten();
        Site::new(files).in_vault(self.stores[store].is_vault).with_unlisted(links.map(Into::into))
    }

    /// Whether all files must be in one call of [`Run::execute`], because their records depend on each other.
    pub fn needs_all_files(&self) -> bool {
        self.needs_graph
    }

    /// Carries out the task on the files of each store that are in its [`Run::scope`], sorted.
    ///
    /// After a failure the host may hold some staged changes, which must be discarded.
    pub fn execute(&self, host: &dyn Host, listings: &[Vec<Text>]) -> Result<Outcome, Failure> {
        let (mut tally, ids) = match self.needs_graph {
            true => graph::run(self, host, listings),
            false => (stream::run(self, host, listings), Vec::new()),
        };
        tally.note(host.proceed());
        outcome::conclude(self, tally, ids)
    }

    /// Counts a record that has just been read, and refuses it if it is too old for the task.
    pub(crate) fn admit(
        &self,
        record: &Record<'_>,
        store: usize,
        version: usize,
        tally: &mut Tally,
    ) -> Result<(), Diagnostic> {
        tally.counts.read += usize::from(!self.stores[store].is_frozen);
        tally.warnings.extend(record.warnings());
        let (oldest, due) = match self.task {
            Task::Verify => (self.stores[store].version, self.stores[store].version),
            Task::Read { readable_from, .. } => (readable_from, self.chain.latest()),
            _ => return Ok(()),
        };
        if version >= oldest || self.stores[store].is_frozen {
            return Ok(());
        }
        Err(record.blame(&[], Diagnostic::new(MIGRATION_REQUIRED, self.too_old(version, due))))
    }

    /// Says that a record has yet to go through a migration, and names that.
    pub(crate) fn too_old(&self, version: usize, due: usize) -> String {
        let (versions, next) = (self.chain.versions(), &self.chain.plans()[version]);
        format!("the record is of version {}, not {}; {}: {}", versions[version], versions[due], next.to, next.title())
    }

    /// Everything that its schema finds wrong with a record, its references aside.
    pub(crate) fn check(&self, record: &Record<'_>, resolver: &dyn Resolver) -> Vec<Diagnostic> {
        self.prove(record, resolver, &mut Proofs::default())
    }

    /// As [`Self::check`], for a record that the run comes back to.
    pub(crate) fn prove(&self, record: &Record<'_>, resolver: &dyn Resolver, proofs: &mut Proofs) -> Vec<Diagnostic> {
        let Some(collection) = record.definition() else { return Vec::new() };
        let mut problems = validate::check(record, collection, resolver);
        if collection.derives() {
            problems.extend(Deriver { collection, resolver, keyring: self.keyring }.verify(record, proofs).err());
        }
        problems
    }

    /// Says of some problems that they are in what the run would write, whose lines they show.
    pub(crate) fn of_result(&self, problems: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let when = match self.task {
            Task::Migrate { .. } | Task::Read { .. } => "after the migration, ",
            Task::Edit(_) | Task::Move { .. } => "after the change, ",
            Task::Put { .. } | Task::Verify => "",
        };
        problems.into_iter().map(|problem| problem.prefixed(when)).collect()
    }
}

/// The code of a record or store that is too old to be read.
pub const MIGRATION_REQUIRED: &str = "migration-required";
