//! Keeping a one-off edit as the next migration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use restow_document::{Map, Text, Value};
use restow_engine::Diagnostic;
use restow_engine::file_path::is_within;
use restow_engine::path::{Path, scalar_text};
use restow_engine::plan::VERBS;

use super::arguments::{self, Argument};
use super::{Edit, Migrator, Report};
use crate::error::Result;
use crate::lifecycle::{Below, MARKER};
use crate::scaffold::NewMigration;

impl Migrator<'_> {
    /// Writes an edit as the next migration, and runs that. Gives the migration's path too.
    ///
    /// The stores must be current, and the edit's globs must cover whole collections. If the run fails, is declined or is
    /// a dry run, no migration is kept.
    pub fn save(&self, edit: &Edit, name: &str) -> Result<(Report, PathBuf)> {
        if self.status()?.iter().any(|store| !store.pending.is_empty()) {
            let problem =
                Diagnostic::new("migrations-pending", "an edit can be saved only when no migration is pending");
            return Err(problem.with_hint(format!("run `{}` first", self.migrations.command)).into());
        }
        let collections = self.collections_of(edit)?;
        let operations = collections
            .iter()
            .flat_map(|name| edit.operations.iter().map(|operation| for_collection(operation, name, edit)));
        let migration = NewMigration::of(self.migrations, name, operations.collect())?;
        let migrations = self.migrations.with_draft(&migration.path, &migration.text);
        // The file comes first: a store must never be at a version that its set lacks.
        let path = if self.is_dry_run { migration.full_path() } else { migration.create()? };
        let report = Migrator { migrations: &migrations, ..self.clone() }.run();
        if report.as_ref().is_err_and(|error| !self.is_dry_run && !matches!(error, crate::Error::RecoveryRequired(_))) {
            let _ = std::fs::remove_file(&path);
        }
        Ok((report?, path))
    }

    /// The collections whose files an edit names.
    fn collections_of(&self, edit: &Edit) -> Result<Vec<String>> {
        let stores = self.locate()?;
        let (base, chain) = (self.base(&stores)?, &self.migrations.compiled()?.chain);
        let arguments: Vec<Argument> = edit.globs.iter().map(|glob| Argument::glob(&base, glob)).collect();
        let refuse = |message: String| {
            let hint = "a migration is about whole collections: name all of their files, and narrow it with a condition on `$file`";
            Err(Diagnostic::new("not-a-collection", message).with_hint(hint).into())
        };
        self.in_store_of(stores, &arguments, |_, stores, store| {
            let (store, schema) = (&stores[store], &chain.schemas()[chain.latest()]);
            let globs = arguments::globs(&arguments, store)?;
            let is_own = |file: &str| file == MARKER || store.own_paths.iter().any(|own| is_within(file, own));
            // For each collection: whether any of its files is named, and one that is not.
            let mut found = BTreeMap::<&str, (bool, Option<Text>)>::new();
            for file in store.files.walk(&Below(String::new()))?.files.into_iter().filter(|file| !is_own(file)) {
                let Some(collection) = schema.collection_of(&store.dir.name, &file)? else { continue };
                let (is_named, left_out) = found.entry(&collection.name).or_default();
                if globs.matches(&file) { *is_named = true } else { *left_out = Some(file) }
            }
            found.retain(|_, (is_named, _)| *is_named);
            match found.iter().find_map(|(name, (_, left_out))| Some((name, left_out.as_ref()?))) {
                Some((name, file)) => refuse(format!("the globs leave out `{file}` of the collection `{name}`")),
                None if found.is_empty() => refuse("the globs match no file of a collection".to_owned()),
                None => Ok(found.into_keys().map(str::to_owned).collect()),
            }
        })
    }
}

/// An edit's operation, with its paths from the store instead of the record.
fn for_collection(operation: &Value, collection: &str, edit: &Edit) -> Value {
    let Some(written) = operation.as_map() else { return operation.clone() };
    let canonical = |path: &str| {
        format!("{}/*/{}", Path::of(&[collection]), path.strip_prefix('/').unwrap_or(path))
            .trim_end_matches('/')
            .to_owned()
    };
    let is_path =
        |key: &str, text: &str| VERBS.iter().any(|(verb, _)| *verb == key) || (key == "to" && text.starts_with('/'));
    let entries = written.iter().map(|entry| match entry.value.as_str().filter(|text| is_path(&entry.key, text)) {
        Some(path) => (entry.key.clone(), canonical(path).into()),
        None => (entry.key.clone(), entry.value.clone()),
    });
    let mut saved: Map = entries.collect();
    if let Some(condition) = &edit.condition {
        // An edit's condition is of the record as it was before any operation.
        let own = saved.get("where").and_then(scalar_text).map(|own| format!(" and ({own})"));
        saved.insert("where", format!("($old | {condition}){}", own.unwrap_or_default()).into());
    }
    saved.into()
}
