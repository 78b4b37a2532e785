use clap::Args;
use indicatif::HumanCount;
use restow_engine::inventory::{Field, Inventory};

use crate::context::Context;
use crate::diagnostics::printable;
use crate::reply::{Outcome, Reply};
use crate::summary::plural;
use crate::values::shell_word;

const FIELDS_LISTED: usize = 200;
const WIDEST_COLUMN: usize = 40;
const WIDEST_VALUES: usize = 56;

/// List each field with its types and commonest values, and flag inconsistencies
#[derive(Args)]
#[command(after_help = "Examples:\n  restow inspect\n  restow inspect 'posts/**/*.md'")]
pub(crate) struct Inspect {
    /// Globs, files or folders [default: everything here]
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
}

impl Inspect {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (inventory, warnings) = context.done(context.migrator().inspect(&self.globs))?;
        let globs: Vec<String> = self.globs.iter().map(|glob| shell_word(glob)).collect();
        let globs = if globs.is_empty() { ".".to_owned() } else { globs.join(" ") };
        let mut text = table(&inventory);
        for finding in &inventory.findings {
            text += &format!("\n{}\n", finding.message);
            let arguments: Vec<String> = finding.edit.iter().map(|argument| shell_word(argument)).collect();
            text.extend((!arguments.is_empty()).then(|| format!("  restow edit {globs} {}\n", arguments.join(" "))));
        }
        Ok(Reply::default()
            .with_fields(serde_json::json!(inventory))
            .with_text(printable(&text))
            .with_warnings(warnings))
    }
}

fn table(inventory: &Inventory) -> String {
    let mut fields: Vec<&Field> = inventory.fields.iter().collect();
    let mut counts: Vec<usize> = fields.iter().map(|field| field.records).collect();
    counts.sort_unstable_by(|left, right| right.cmp(left));
    fields.retain(|field| counts.get(FIELDS_LISTED).is_none_or(|cut| field.records >= *cut));
    fields.truncate(FIELDS_LISTED);
    let header = ["FIELD", "RECORDS", "TYPES", "COMMONEST"].map(str::to_owned);
    let rows: Vec<[String; 4]> = [header].into_iter().chain(fields.iter().map(|field| row(field))).collect();
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or(0)
    };
    let (first, second, third) = (width(0), width(1), width(2));
    let lines = rows.iter().map(|[path, records, types, values]| {
        format!("{path:first$}  {records:>second$}  {types:third$}  {values}").trim_end().to_owned() + "\n"
    });
    let mut text = format!("{}\n", plural(inventory.records, "record"));
    text.extend(lines.filter(|_| !fields.is_empty()));
    if fields.len() < inventory.fields.len() {
        text +=
            &format!("... and {}; --json lists all\n", plural(inventory.fields.len() - fields.len(), "rarer field"));
    }
    text
}

fn row(field: &Field) -> [String; 4] {
    let types = match &field.types[..] {
        [(only, _)] => (*only).to_owned(),
        several => several.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", "),
    };
    let mut values = String::new();
    for (text, count) in &field.values {
        let text = if text.is_empty() { "\"\"".to_owned() } else { text.replace(['\n', '\t'], " ") };
        let value = if *count > 1 { format!("{text} ({count})") } else { text };
        if !values.is_empty() && values.chars().count() + value.chars().count() > WIDEST_VALUES {
            break;
        }
        values += &format!("{}{value}", if values.is_empty() { "" } else { ", " });
    }
    [field.path.clone(), HumanCount(field.records as u64).to_string(), types, values]
}
