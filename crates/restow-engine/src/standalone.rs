//! One document on its own, as a store of one record: what `apply` and `diff` work on.

use std::sync::Arc;

use restow_document::Value;

use crate::definition::{Definition, Includes};
use crate::diagnostic::suggest;
use crate::diff::{ChangeSet, Graph};
use crate::file_path::base_name;
use crate::globs::Globs;
use crate::path::Path;
use crate::plan::{Plan, RECORD_DEPTH};
use crate::record::Record;
use crate::run::{KeptIds, Outcome, Run, StoreState, Task, Texts, in_memory};
use crate::schema::{Collection, Schema};
use crate::signing::Keyring;
use crate::{Chain, Checked, Diagnostic, Location, Version, preconditions};

/// The collection of a document that has no schema.
const DOCUMENT: &str = "document";

/// A document that is in no store.
pub struct Standalone<'t> {
    /// Its path, as messages show it.
    name: &'t str,
    text: &'t str,
    schema: Schema,
    /// Its path in the store that it makes up.
    file: &'t str,
    has_schema: bool,
}

/// What a plan made of a document.
#[non_exhaustive]
pub struct Applied {
    /// The new text.
    pub text: String,
    /// The new data, with `$body` if there is one.
    pub data: Value,
    /// The version that the plan started from.
    pub from: Version,
    /// The version that it led to.
    pub to: Version,
    /// What each operation did, and any warnings.
    pub outcome: Outcome,
}

impl<'t> Standalone<'t> {
    /// A document with a `/`-separated path. Without a schema, paths start at its root and its version is at `/version`.
    ///
    /// It is of the collection whose globs match the end of its path, or else of the only one.
    pub fn new(name: &'t str, text: &'t str, schema: Option<&Schema>) -> Result<Self, Diagnostic> {
        let mut own = schema.cloned().unwrap_or_default();
        let mut tails = name.rmatch_indices('/').map(|(slash, _)| &name[slash + 1..]).chain([name]);
        let claimed = tails.find(|tail| own.all().any(|collection| collection.files.matches(tail)));
        if schema.is_none() {
            let document = Collection::unconstrained(DOCUMENT, Globs::default());
            own.collections.push(Arc::new(Collection { stamp: Some(vec!["version".into()]), ..document }));
        }
        if claimed.is_none() && own.collections.len() != 1 {
            let names = suggest("", own.all().map(|collection| collection.name.as_str())).unwrap_or_default();
            let problem = Diagnostic::new("outside-collection", "the file's path does not tell its collection");
            return Err(problem.with_hint(format!("name it as the globs of one do; {names}")).at(Location::file(name)));
        }
        for collection in own.collections.iter_mut().map(Arc::make_mut) {
            (collection.stores, collection.links) = (None, false);
            if claimed.is_none() {
                collection.files = Globs::new(["**"])?;
            }
        }
        let file = claimed.unwrap_or(base_name(name));
        Ok(Self { name, text, schema: own, file, has_schema: schema.is_some() })
    }

    fn record(&self) -> Checked<Record<'_>> {
        self.record_of(self.file, self.text)
    }

    fn record_of(&self, file: &str, text: &str) -> Checked<Record<'_>> {
        let records = match self.schema.collection_of("", file).map_err(|problem| self.shown(problem))? {
            Some(collection) => Graph::records(&self.schema, collection, file, self.name, text)?,
            None => Vec::new(),
        };
        <[Record<'_>; 1]>::try_from(records).map(|[record]| record).map_err(|records| {
            let problem =
                Diagnostic::new("not-one-record", format!("the file holds {} records, not one", records.len()));
            problem
                .with_hint("`migrate` and `edit` change many, and `diff` compares their folders")
                .at(Location::file(self.name))
                .into()
        })
    }

    /// A problem of the store's one file, at the path that the user knows.
    fn shown(&self, problem: Diagnostic) -> Diagnostic {
        match problem.location.clone().filter(|at| at.store.is_some()) {
            Some(at) => problem.at(Location { store: None, file: self.name.into(), ..at }),
            None => problem,
        }
    }

    fn version(&self, record: &Record<'_>) -> Result<Option<Version>, Diagnostic> {
        let Some(field) = record.definition().and_then(|collection| collection.stamp.as_ref()) else { return Ok(None) };
        let missing = || Diagnostic::new("no-version", format!("the document has no version at `{}`", Path::of(field)));
        let version = record.get(field).ok_or_else(missing).and_then(|stamp| Version::from_value(&stamp));
        version.map(Some).map_err(|problem| self.shown(record.blame(field, problem)))
    }

    fn changes(&self, old: &Record<'_>, new: &Record<'_>) -> Checked<ChangeSet> {
        ChangeSet::between_records(old, new, if self.has_schema { 0 } else { RECORD_DEPTH })
    }

    /// The changes from this document to another.
    pub fn diff(&self, new: &Standalone<'_>) -> Checked<ChangeSet> {
        self.changes(&self.record()?, &new.record()?)
    }

    /// Runs a plan, if its preconditions hold, and validates the result. The document itself stays as it is.
    ///
    /// The ChangeSet leads from this document to `expected`, or else to the result.
    pub fn apply(
        &self,
        plan: &Definition,
        includes: &dyn Includes,
        expected: Option<&Standalone<'_>>,
        keyring: &Keyring,
    ) -> Checked<Applied> {
        let source = self.record()?;
        let root = source.canonical_name();
        let root = Path::of(if self.has_schema { &[] } else { &root[..] });
        let plan = Plan::compile(plan, &self.schema.functions, includes, &root)?;
        let expected =
            expected.map(|own| own.record().and_then(|record| Ok((own.version(&record)?, record)))).transpose()?;
        let (expected_version, expected) = expected.unzip();
        preconditions::check_versions(&plan, self.version(&source)?.as_ref(), expected_version.flatten().as_ref())?;
        let chain = Chain::of_plan(self.schema.clone(), plan)?;
        let plan = &chain.plans()[0];
        let demanded = expected.as_ref().map(|expected| self.changes(&source, expected)).transpose()?;
        demanded.iter().try_for_each(|changes| preconditions::check(plan, changes))?;

        let (mut outcome, file, text) = self.run(&chain, keyring)?;
        let result = self.record_of(&file, &text)?;
        match demanded.zip(expected) {
            Some((changes, expected)) => {
                let shortfall = self.changes(&result, &expected)?;
                outcome.warnings.extend(preconditions::check_outcome(plan, &changes, &shortfall)?);
            }
            // The operations made every change there is, so that only the bump can be wrong.
            None => preconditions::check_bump(plan, &self.changes(&source, &result)?)?,
        }
        Ok(Applied { data: whole(&result), text, from: plan.from.clone(), to: plan.to.clone(), outcome })
    }

    fn run(&self, chain: &Chain, keyring: &Keyring) -> Checked<(Outcome, String, String)> {
        let shown =
            |problems: Vec<Diagnostic>| problems.into_iter().map(|problem| self.shown(problem)).collect::<Vec<_>>();
        let (stores, kept_ids) = ([StoreState::default()], KeptIds::default());
        let run = Run::new(chain, &stores, Task::Migrate { target: 1, kept_ids: &kept_ids }, keyring)?;
        let source = Texts::from([((0, self.file.to_owned()), self.text.to_owned())]);
        let (mut outcome, mut files) = in_memory(&run, &source).map_err(shown)?;
        outcome.warnings = shown(outcome.warnings);
        let count = files.len();
        let Some(((_, file), text)) = files.pop_first().filter(|_| count == 1) else {
            let problem = Diagnostic::new("not-one-record", format!("the plan leaves {count} files, not one"));
            return Err(problem.with_hint("`migrate` splits, adds and removes files").into());
        };
        Ok((outcome, file, text))
    }
}

/// A record's data with its body, whose line ends are a matter of style.
fn whole(record: &Record<'_>) -> Value {
    match (record.data.as_map(), record.body().filter(|body| !body.is_empty())) {
        (Some(fields), Some(body)) => {
            let mut fields = fields.clone();
            fields.insert("$body", body.replace("\r\n", "\n").into());
            fields.into()
        }
        _ => record.data.clone(),
    }
}
