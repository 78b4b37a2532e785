//! A one-off change that needs no migration.

use std::sync::OnceLock;

use foldhash::HashSet;
use rayon::prelude::*;
use restow_document::{Map, Text, Value};
use restow_engine::Diagnostic;
use restow_engine::definition::Definition;
use restow_engine::expr::Expr;
use restow_engine::globs::Globs;
use restow_engine::plan::Operations;
use restow_engine::run::{self, Run, Task};

use super::arguments::{self, Argument};
use super::{Migrator, Report, Session, ignored};
use crate::error::Result;
use crate::lifecycle::RunKind;

/// Operations on the records in some files. Paths start at the record.
///
/// ```
/// use restow::{Edit, Migrations, Migrator};
///
/// # let folder = tempfile::tempdir()?;
/// # let dir = folder.path();
/// std::fs::write(dir.join("a.yaml"), "tag: sea  # one for now\n")?;
/// let edit = Edit::new(["*.yaml"]).rename("tag", "tags").transform("tags", "[.]");
/// Migrator::new(dir, &Migrations::none()).edit(&edit)?;
/// assert!(std::fs::read_to_string(dir.join("a.yaml"))?.starts_with("tags:"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Edit {
    pub(super) globs: Vec<String>,
    pub(super) operations: Vec<Value>,
    pub(super) condition: Option<String>,
    skip_invalid: bool,
}

impl Edit {
    /// An edit of the files that some globs, files and folders name. A leading `!` excludes.
    pub fn new(globs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            globs: globs.into_iter().map(Into::into).collect(),
            operations: Vec::new(),
            condition: None,
            skip_invalid: false,
        }
    }

    /// Adds any operation, as a migration would have it.
    #[must_use]
    pub fn operation(mut self, operation: Value) -> Self {
        self.operations.push(operation);
        self
    }

    fn with<const N: usize>(self, entries: [(&str, Value); N]) -> Self {
        self.operation(Map::from_iter(entries).into())
    }

    /// Adds a rename. `to` starts at the parent of `path`, unless it starts with `/`.
    #[must_use]
    pub fn rename(self, path: &str, to: &str) -> Self {
        self.with([("rename", path.into()), ("to", to.into())])
    }

    /// Adds the creation or overwriting of a value.
    #[must_use]
    pub fn set(self, path: &str, value: impl Into<Value>) -> Self {
        self.with([("set", path.into()), ("value", value.into())])
    }

    /// Adds a removal.
    #[must_use]
    pub fn remove(self, path: &str) -> Self {
        self.with([("remove", path.into())])
    }

    /// Adds the change of a value by a jq expression.
    #[must_use]
    pub fn transform(self, path: &str, expression: &str) -> Self {
        self.with([("transform", path.into()), ("with", expression.into())])
    }

    /// Leaves alone the records of which a jq expression is false.
    #[must_use]
    pub fn only_where(self, condition: impl Into<String>) -> Self {
        Self { condition: Some(condition.into()), ..self }
    }

    /// Leaves alone, and counts, the files that have a problem, instead of failing.
    #[must_use]
    pub fn skip_invalid(self, skip_invalid: bool) -> Self {
        Self { skip_invalid, ..self }
    }

    /// A line for the log.
    fn description(&self) -> String {
        let verbs = self.operations.iter().filter_map(|operation| operation.as_map()?.iter().next());
        let verbs: Vec<String> =
            verbs.map(|verb| format!("{} {}", verb.key, verb.value.as_str().unwrap_or_default())).collect();
        let more = if self.globs.len() > 3 { " ..." } else { "" };
        format!("{} in {}{more}", verbs.join(", "), self.globs[..self.globs.len().min(3)].join(" "))
    }

    fn stage(&self, session: &mut Session<'_>, store: usize, globs: &Globs) -> Result<()> {
        let (states, _) = session.survey()?;
        let chain = session.chain.with_loose_files(globs);
        let schema = &chain.schemas()[states[store].version];
        let operations =
            Operations::for_every_record(&Definition::of_value(self.operations.clone().into()), &schema.functions)?;
        let condition = self
            .condition
            .as_ref()
            .map(|condition| Expr::compile(condition, &schema.functions)?.into_condition())
            .transpose();
        let condition = condition.map_err(|error| Diagnostic::from(error).prefixed("in the condition: "))?;

        let ignored = OnceLock::<HashSet<String>>::new();
        let selects = |file: &str| globs.matches(file) && !ignored.get().is_some_and(|ignored| ignored.contains(file));
        let edit = run::Edit {
            files: globs,
            selects: &selects,
            condition: condition.as_ref(),
            operations: &operations,
            skip_invalid: self.skip_invalid,
        };
        let run = Run::new(&chain, &states, Task::Edit(edit), session.keyring)?;
        let listings = session.list(&run)?;
        let is_record =
            |file: &&str| globs.matches(file) && !matches!(schema.collection_of(&states[store].name, file), Ok(None));
        let matched: Vec<&str> = listings[store].par_iter().map(Text::as_str).filter(is_record).collect();
        let ignored = ignored.get_or_init(|| {
            ignored::among(session.stores[store].root(), matched.iter().copied().filter(|file| !globs.names(file)))
        });
        let absent = globs.included().iter().find(|name| {
            globs.names(name)
                && globs.matches(name)
                && listings[store].binary_search(&name.as_str().into()).is_err()
                && !session.stores[store].root().join(name).is_symlink()
        });
        if absent.is_some() || matched.len() == ignored.len() {
            let problem = Diagnostic::new(
                "no-files",
                format!("no file to edit matches `{}`", absent.cloned().unwrap_or_else(|| self.globs.join("`, `"))),
            );
            let hint = match ignored.len() {
                0 => "`*` stays in one folder and `**/*` goes through all; hidden folders must be named; symbolic links and a migration set's own files are never edited".to_owned(),
                count => format!("git ignores the {count} that the globs find; to edit one, name the file itself"),
            };
            return Err(problem.with_hint(hint).into());
        }
        session.execute(&run, &listings, None)?;
        session.report.counts.files_ignored = ignored.len();
        Ok(())
    }
}

impl Migrator<'_> {
    /// Makes a one-off change. In a store with a migration set, what was valid must stay so, references follow, and
    /// derived fields are computed again. Files that git ignores are skipped unless they are named without a wildcard.
    pub fn edit(&self, edit: &Edit) -> Result<Report> {
        let stores = self.locate()?;
        let base = self.base(&stores)?;
        let arguments: Vec<Argument> = edit.globs.iter().map(|glob| Argument::glob(&base, glob)).collect();
        self.in_store_of(stores, &arguments, |migrator, stores, store| {
            let globs = arguments::globs(&arguments, &stores[store])?;
            migrator.transact(stores, self.options(RunKind::Edit, edit.description()), &|session| {
                edit.stage(session, store, &globs)
            })
        })
    }
}
