use std::io::Read;

use clap::Args;
use restow::{Diagnostic, Store, Value};
use restow_document::{Document, Format, MAX_DOCUMENT_BYTES, Syntax, decode};
use restow_engine::Location;

use crate::cli::Keys;
use crate::context::Context;
use crate::diagnostics::printable;
use crate::reply::{Failure, Outcome, Reply};
use crate::summary;

fn open(context: &Context, keys: &Keys) -> Result<Store, Failure> {
    Ok(keys.signing_keys.iter().try_fold(Store::open(context.stores(), context.migrations()?)?, Store::signing_keys)?)
}

/// Print a record or a field as JSON, as the latest version has it
#[derive(Args)]
#[command(after_help = "In a key, write ~1 for each /.

Examples:
  restow get /notes/tide
  restow get '/notes/sea~1tide/$body'
  restow get '/notes/*/title'")]
pub(crate) struct Get {
    /// /COLLECTION/KEY/FIELD, or the start of that
    path: String,
    #[command(flatten)]
    keys: Keys,
}

impl Get {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let value: Value = open(context, &self.keys)?.get(&self.path)?;
        Ok(Reply::default().with_text(value.to_json_pretty().trim_end().to_owned() + "\n").with_exact("value", &value))
    }
}

/// Write one record from JSON on standard input, deriving its ids and signatures
#[derive(Args)]
#[command(after_help = r#"The keys $file, $body and $store are the record's path, Markdown text and store.

Examples:
  echo '{"$file": "tide.md", "title": "Tide", "$body": "High at six.\n"}' | restow put notes"#)]
pub(crate) struct Put {
    /// The record's collection
    collection: String,
    #[command(flatten)]
    keys: Keys,
}

impl Put {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (store, mut bytes) = (open(context, &self.keys)?, Vec::new());
        let read = std::io::stdin().take(MAX_DOCUMENT_BYTES as u64 + 8).read_to_end(&mut bytes);
        read.map_err(|error| Diagnostic::new("io", format!("cannot read standard input: {error}")))?;
        let record = decode(&bytes).and_then(|text| Document::parse(text.to_owned(), &Syntax::new(Format::Json)));
        let record = record.and_then(|record| record.warnings().first().cloned().map_or(Ok(record), Err));
        let record = record.map_err(|error| {
            Diagnostic::of_document(&error, Location::file("<stdin>"), &String::from_utf8_lossy(&bytes), 1)
        })?;
        let report = store.put(&self.collection, record.root())?;
        let text = format!("created: {}\nchanged: {}\n", report.counts.created, report.counts.changed);
        let reply = Reply::default().with("created", report.counts.created).with_fields(summary::json(&report, false));
        Ok(reply.with_text(text).with_warnings(report.warnings))
    }
}

/// Print the map from old ids to new ones
#[derive(Args)]
#[command(
    after_help = "Each line has the collection, the old id and the new one, between tabs.\n\nExamples:\n  restow ids"
)]
pub(crate) struct Ids {}

impl Ids {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let changes = context.migrator().id_changes()?;
        let text: String =
            changes.iter().map(|change| format!("{}\t{}\t{}\n", change.of, change.old, change.new)).collect();
        Ok(Reply::default().with_text(printable(&text)).with("ids", changes))
    }
}
