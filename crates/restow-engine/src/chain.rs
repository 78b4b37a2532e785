//! The versions of a migration set in order, each with its schema and the plan that leads to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::definition::{Definition, Includes};
use crate::diagnostic::{all, refuse};
use crate::diff::ChangeSet;
use crate::expr::Functions;
use crate::globs::Globs;
use crate::path::{Path, Segment};
use crate::plan::{MOST_REPORTED, Plan};
use crate::schema::{Landmarks, Schema, unknown_collection};
use crate::{Checked, Diagnostic, Version, preconditions};

/// A linear chain of versions. A *position* is an index into it, from the oldest.
#[derive(Clone)]
pub struct Chain {
    versions: Vec<Version>,
    /// A version with no file of its own shares the schema before it.
    schemas: Vec<Arc<Schema>>,
    /// The plan at a position leads from that position to the next.
    plans: Vec<Arc<Plan>>,
}

impl Chain {
    /// Compiles schema files, each with its version, and migration files in any order.
    pub fn compile(
        schemas: &[(Version, Definition)],
        migrations: &[Definition],
        functions: &Functions,
        includes: &dyn Includes,
    ) -> Checked<Self> {
        let (versions, migrations) = link(schemas, migrations)?;
        let files = all(versions.iter().map(|version| schema_file(schemas, version)))?;
        let mut compiled: Vec<Arc<Schema>> = Vec::new();
        for (at, file) in files.iter().enumerate() {
            compiled.push(match compiled.last() {
                Some(previous) if std::ptr::eq(files[at - 1], *file) => previous.clone(),
                _ => Arc::new(Schema::compile(file, functions, includes)?),
            });
        }
        let plans = migrations.iter().zip(compiled.windows(2)).map(|(file, pair)| {
            let plan = Plan::compile(file, &pair[1].functions, includes, &Path::default())?;
            fits(&plan, &pair[0], &pair[1]).map(|()| Arc::new(plan))
        });
        Ok(Self { plans: all(plans)?, versions, schemas: compiled })
    }

    /// The chain of a folder that has no migration set.
    pub fn unversioned() -> Self {
        Self::of_layout(&Schema::default())
    }

    /// One version that reads files as a schema does, and asks nothing of their records.
    pub fn of_layout(schema: &Schema) -> Self {
        let mut layout = Schema::default();
        layout.collections = schema.collections.iter().map(|collection| Arc::new(collection.layout())).collect();
        Self { versions: vec![0.into()], schemas: vec![Arc::new(layout)], plans: Vec::new() }
    }

    /// One plan between two versions of one schema.
    pub fn of_plan(schema: Schema, plan: Plan) -> Checked<Self> {
        fits(&plan, &schema, &schema)?;
        let (versions, schema) = (vec![plan.from.clone(), plan.to.clone()], Arc::new(schema));
        Ok(Self { versions, schemas: vec![schema.clone(), schema], plans: vec![Arc::new(plan)] })
    }

    /// This chain, with every other file that the globs match as a record that nothing constrains.
    #[must_use]
    pub fn with_loose_files(&self, files: &Globs) -> Self {
        let schemas = self.schemas.iter().map(|schema| Arc::new(schema.with_loose_files(files.clone()))).collect();
        Self { schemas, ..self.clone() }
    }

    /// The versions, oldest first. There is at least one.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// The position of the newest version.
    pub fn latest(&self) -> usize {
        self.versions.len() - 1
    }

    /// The schemas, one for each version.
    pub fn schemas(&self) -> &[Arc<Schema>] {
        &self.schemas
    }

    /// The plans. The one at a position leads from that version to the next.
    pub fn plans(&self) -> &[Arc<Plan>] {
        &self.plans
    }

    /// The position of a version.
    pub fn position(&self, version: &Version) -> Result<usize, Diagnostic> {
        let (oldest, newest) = (&self.versions[0], &self.versions[self.latest()]);
        self.versions.binary_search(version).map_err(|_| match () {
            () if version > newest => Diagnostic::new(
                "storage-too-new",
                format!("version {version} is newer than the latest migration, {newest}"),
            )
            .with_hint("update the program or the migration set"),
            () if version < oldest => Diagnostic::new(
                "unknown-version",
                format!("version {version} is older than the oldest migration, from {oldest}"),
            )
            .with_hint("first migrate with an earlier release of the migration set"),
            () => {
                let known: Vec<String> = self.versions.iter().map(Version::to_string).collect();
                Diagnostic::new("unknown-version", format!("the migration set has no version {version}"))
                    .with_hint(format!("its versions are {}", known.join(", ")))
            }
        })
    }

    /// The changes from the schema at one position to that at another.
    pub fn changes(&self, from: usize, to: usize) -> Checked<ChangeSet> {
        ChangeSet::between_schemas(&self.schemas[from], &self.schemas[to])
    }

    /// Checks the preconditions of the plans that start at some positions.
    pub fn check(&self, positions: impl IntoIterator<Item = usize>) -> Checked<()> {
        all(positions.into_iter().map(|at| preconditions::check(&self.plans[at], &self.changes(at, at + 1)?))).map(drop)
    }

    /// Whether a record can say that it is older than its store, by a stamp or a retired token.
    pub fn dates_records(&self) -> bool {
        let mut collections = self.schemas.iter().flat_map(|schema| schema.all());
        collections.any(|collection| collection.stamp.is_some() || collection.retired.is_some())
    }

    /// The oldest position that can be upgraded in memory: never across new ids, nor where records are signed.
    pub fn readable_from(&self) -> usize {
        let breaks = |at: &usize| {
            let (plan, target) = (&self.plans[*at], &self.schemas[at + 1]);
            let keys: Vec<Path> = self.schemas[*at].all().map(|collection| collection.key_path()).collect();
            self.schemas[*at].signs()
                || target.all().any(|collection| collection.derives_key())
                || plan.operations.list().iter().any(|operation| operation.changes_any(&keys))
        };
        match self.schemas[self.latest()].signs() {
            true => self.latest(),
            false => (0..self.plans.len()).rfind(breaks).map_or(0, |at| at + 1),
        }
    }
}

/// The versions in order, and the migration from each but the last.
fn link<'d>(
    schemas: &[(Version, Definition)],
    migrations: &'d [Definition],
) -> Checked<(Vec<Version>, Vec<&'d Definition>)> {
    let broken = |file: &Definition, message: String, hint: &str| {
        let from = ["from", "fromVersion"].into_iter().find_map(|key| file.root().get(key)?.origin());
        file.blame(from, Diagnostic::new("broken-chain", message).with_hint(hint))
    };
    let (mut by_start, mut problems) = (BTreeMap::new(), Vec::new());
    for (file, (from, to)) in migrations.iter().zip(all(migrations.iter().map(Plan::versions))?) {
        if to <= from {
            let message = format!("the migration leads from {from} to {to}, which is not later");
            problems.push(broken(file, message, "versions only rise; `restow rollback` goes back"));
        } else if let Some((_, other)) = by_start.insert(from.clone(), (to, file)) {
            let message = format!("the chain forks: {} starts from version {from} too", other.name());
            problems.push(broken(file, message, "make one of the two start where the other ends"));
        }
    }
    let first = by_start.keys().next().or(schemas.iter().map(|(version, _)| version).min());
    let mut versions: Vec<Version> = first.cloned().into_iter().collect();
    for (from, (to, file)) in &by_start {
        if let Some(reached) = versions.last().filter(|reached| *reached != from) {
            let message = format!("the chain has a gap: it reaches version {reached}, and this starts from {from}");
            problems.push(broken(file, message, "each migration starts where the one before it ends"));
        }
        versions.push(to.clone());
    }
    refuse(problems)?;
    let unreached =
        schemas.iter().filter(|(version, _)| Some(version) > versions.first() && !versions.contains(version));
    let unreached = unreached.map(|(version, file)| {
        broken(file, format!("no migration leads to version {version}"), "add one with `restow new NAME`")
    });
    refuse(unreached.collect())?;
    if versions.is_empty() {
        let problem = Diagnostic::new("no-schema", "the migration set has no schema");
        return Err(problem.with_hint("write schemas/1.yaml beside restow.yaml").into());
    }
    Ok((versions, by_start.into_values().map(|(_, file)| file).collect()))
}

fn schema_file<'d>(schemas: &'d [(Version, Definition)], version: &Version) -> Result<&'d Definition, Diagnostic> {
    let newest = schemas.iter().map(|(own, _)| own).filter(|own| *own <= version).max();
    let mut files = schemas.iter().filter(|(own, _)| Some(own) == newest);
    match (files.next(), files.next()) {
        (Some((_, file)), None) => Ok(file),
        (Some((own, file)), Some((_, other))) => {
            Err(other.invalid(None, format!("version {own} has its schema in {} already", file.name())))
        }
        (None, _) => Err(Diagnostic::new("no-schema", format!("version {version} has no schema"))
            .with_hint(format!("write schemas/{version}.yaml"))),
    }
}

/// What only the schemas can tell is wrong with a plan.
fn fits(plan: &Plan, from: &Schema, to: &Schema) -> Checked<()> {
    let names = || from.all().chain(to.all()).map(|collection| collection.name.as_str());
    let unknown = |path: &Path| {
        let name = path.0.first().and_then(Segment::key).filter(|name| !names().any(|known| known == name.as_str()))?;
        Some(unknown_collection(name, names()))
    };
    let operations = &plan.operations;
    let of_operations = operations.list().iter().filter_map(|operation| {
        operation.writes().find_map(unknown).map(|problem| operations.blame(operation, problem))
    });
    let of_preserve = plan.preserve.iter().filter_map(unknown).map(|problem| operations.file().blame(None, problem));
    refuse(of_operations.take(MOST_REPORTED).chain(of_preserve).collect())?;
    refuse(operations.conflicts_through_references(&Landmarks::of([from, to])))
}
