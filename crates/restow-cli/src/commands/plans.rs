use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use restow::{Documents, Version};
use restow_engine::canonical::canonical_json;
use restow_engine::diff::ChangeSet;

use crate::cli::Keys;
use crate::context::Context;
use crate::diagnostics::printable;
use crate::reply::{Failure, Outcome, Reply};
use crate::summary::plural;

#[derive(Args)]
struct Schema {
    /// The schema of the documents, instead of that of --preset or --config
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

impl Schema {
    fn documents(&self, context: &Context) -> Result<Documents, Failure> {
        Ok(match (&self.schema, context.named_set()) {
            (Some(path), _) => Documents::with_schema(path)?,
            (None, Some(migrations)) => Documents::of(migrations)?,
            (None, None) => Documents::default(),
        })
    }
}

/// Run one plan on a document, and print the result
#[derive(Args)]
#[command(after_help = "With no schema, paths start at the document's root and its version is at /version.

Examples:
  restow apply plan.yaml settings.toml > settings.new.toml
  restow --preset rigor apply plan.json order.yaml --expect order-2.yaml")]
pub(crate) struct Apply {
    /// A migration file, in either form
    plan: PathBuf,
    /// The document, which stays as it is
    graph: PathBuf,
    /// The document's next version, whose breaking changes the plan must address
    #[arg(long, value_name = "NEW")]
    expect: Option<PathBuf>,
    /// Print sorted JSON, which is the same for equivalent documents
    #[arg(long)]
    canonical: bool,
    #[command(flatten)]
    schema: Schema,
    #[command(flatten)]
    keys: Keys,
    /// Accept losing a signature whose key is not held
    #[arg(long)]
    allow_unsigned: bool,
}

impl Apply {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (start, documents) = (Instant::now(), self.schema.documents(context)?.allow_unsigned(self.allow_unsigned));
        let documents = self.keys.signing_keys.iter().fold(documents, Documents::signing_keys);
        let applied = documents.apply(&self.plan, &self.graph, self.expect.as_deref())?;
        let text = if self.canonical { canonical_json(&applied.data) + "\n" } else { applied.text };
        let mut reply = Reply::default();
        if context.prints_json() {
            reply = (reply.with("fromVersion", applied.from).with("toVersion", applied.to))
                .with("operationsExecuted", applied.outcome.operations.len())
                .with("operations", applied.outcome.operations)
                .with("durationMs", start.elapsed().as_millis() as u64)
                .with("counts", applied.outcome.counts)
                .with("text", &text)
                .with_exact("value", &applied.data);
        }
        Ok(reply.with_text(text).with_warnings(applied.outcome.warnings))
    }
}

/// Classify the changes between two documents, folders or schema versions, and name the bump they need
#[derive(Args)]
#[command(after_help = "It exits with 0 whether or not they differ.

Examples:
  restow diff 1 2
  restow diff old/ new/ --schema schemas/2.yaml
  restow --preset rigor diff order.yaml order-2.yaml --json | jq -r .bump")]
pub(crate) struct Diff {
    /// A document, a folder, or a version of the migration set
    old: PathBuf,
    /// Another of the same kind
    new: PathBuf,
    #[command(flatten)]
    schema: Schema,
}

impl Diff {
    fn changes(&self, context: &Context) -> Result<ChangeSet, Failure> {
        let version = |path: &PathBuf| path.to_str()?.trim_start_matches('v').parse::<Version>().ok();
        Ok(match version(&self.old).zip(version(&self.new)).filter(|_| !(self.old.exists() && self.new.exists())) {
            Some((old, new)) => context.migrations()?.diff(&old, &new)?,
            None => self.schema.documents(context)?.diff(&self.old, &self.new)?,
        })
    }

    pub(super) fn run(self, context: &Context) -> Outcome {
        let changes = self.changes(context)?;
        let (bump, changes) = (changes.bump(), changes.into_written());
        let paths: Vec<String> = changes.iter().map(|change| change.path.to_string()).collect();
        let width = paths.iter().map(|path| path.chars().count()).max().unwrap_or(0).min(60);
        let lines = changes.iter().zip(&paths).map(|(change, path)| {
            let note = if change.is_automatic { " (automatic)" } else { "" };
            format!("{}  {:10}  {path:width$}  {}{note}\n", change.bump, change.kind, change.detail)
        });
        let verdict = bump
            .map_or("No changes.\n".into(), |bump| format!("{}: a {bump} bump.\n", plural(changes.len(), "change")));
        let text = printable(&lines.chain([verdict]).collect::<String>());
        let listed = restow_document::to_value(&changes).unwrap_or_default();
        Ok(Reply::default().with("bump", bump).with_exact("changes", &listed).with_text(text))
    }
}

/// Check a migration set with no store: its chain, conflicts, preconditions and fixtures
#[derive(Args)]
#[command(after_help = "It exits with 1 on any error, which makes it a check for pull requests.

Examples:
  restow lint")]
pub(crate) struct Lint {
    #[command(flatten)]
    keys: Keys,
}

impl Lint {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let lint = context.migrations()?.lint(&self.keys.signing_keys)?;
        let lines = lint.migrations.iter().map(|own| {
            let schema = own.bump.map_or("same schema".into(), |bump| format!("{bump} schema change"));
            let (operations, fixture) =
                (plural(own.operations, "operation"), if own.replayed { "replayed" } else { "no fixture" });
            format!("{} -> {}  {}: {operations}, {schema}, {fixture}\n", own.from, own.to, own.description)
        });
        let (migrations, fixtures) =
            (plural(lint.migrations.len(), "migration"), plural(lint.fixtures.len(), "fixture"));
        let text = printable(&lines.chain([format!("{migrations} and {fixtures}: no errors.\n")]).collect::<String>());
        let reply = Reply::default().with("migrations", lint.migrations).with("fixtures", lint.fixtures);
        Ok(reply.with_text(text).with_warnings(lint.warnings))
    }
}
