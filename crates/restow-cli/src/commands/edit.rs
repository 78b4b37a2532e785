use clap::{ArgGroup, ArgMatches, Args};
use restow::{Data, Value};

use crate::cli::{Consent, Safeguards};
use crate::context::Context;
use crate::diagnostics::shown;
use crate::reply::{Failure, Outcome};
use crate::values;

const VERBS: [&str; 6] = ["rename", "set", "add", "remove", "transform", "op"];

const EXAMPLES: &str = r#"Operations run in the order given. A PATH starts at the record, as in author/name or tags/*.

Examples:
  restow edit '**/*.md' --rename tags=keywords --dry-run
  restow edit posts --where '.draft == false' --remove draft
  restow edit '**/*.md' --add 'slug:=.title | slug' --if-exists keep
  restow edit '**/*.md' --transform 'tags/*=downcase'
  restow edit '*.yaml' --op '{add: owner, value: ops, after: name}'"#;

/// Change fields in many files at once
#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("operations").args(VERBS).required(true).multiple(true))]
pub(crate) struct Edit {
    /// Globs, files or folders. A leading ! excludes
    #[arg(required = true, value_name = "GLOB")]
    globs: Vec<String>,
    /// Rename or move a field
    #[arg(long, value_name = "PATH=NEW")]
    rename: Vec<String>,
    /// Create or overwrite a field. VALUE is YAML; PATH:=EXPR computes it
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
    /// Create a field that is not there yet
    #[arg(long, value_name = "PATH=VALUE")]
    add: Vec<String>,
    /// Remove a field
    #[arg(long, value_name = "PATH")]
    remove: Vec<String>,
    /// Change a value by a jq expression
    #[arg(long, value_name = "PATH=EXPR")]
    transform: Vec<String>,
    /// Any operation, as a migration would have it
    #[arg(long, value_name = "YAML")]
    op: Vec<String>,
    /// Change only the records of which this jq expression is true
    #[arg(long = "where", value_name = "EXPR")]
    condition: Option<String>,
    /// What --add and --rename do where the new key is there already [default: fail]
    #[arg(long, value_name = "ACTION", value_parser = ["keep", "replace", "merge"])]
    if_exists: Option<String>,
    /// Leave files with a problem alone, instead of stopping
    #[arg(long)]
    skip_invalid: bool,
    /// Keep the edit as the next migration, and run that
    #[arg(long, value_name = "NAME", conflicts_with = "skip_invalid")]
    save: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    safeguards: Safeguards,
}

impl Edit {
    pub(super) fn run(self, context: &Context, matches: &ArgMatches) -> Outcome {
        if self.condition.is_none() && self.remove.iter().any(|path| path == "/") {
            return Err(Failure::usage("`--remove /` deletes whole records, and needs --where to say which"));
        }
        let edit = restow::Edit::new(&self.globs).skip_invalid(self.skip_invalid);
        let edit = self.operations(matches)?.into_iter().fold(edit, restow::Edit::operation);
        let edit = self.condition.iter().fold(edit, restow::Edit::only_where);
        let migrator = self.safeguards.apply(context.migrator());
        let Some(name) = &self.save else {
            return context.change(migrator, &self.consent, |migrator| migrator.edit(&edit));
        };
        context.migrations()?;
        let mut saved = String::new();
        let reply = context.change(migrator, &self.consent, |migrator| {
            migrator.save(&edit, name).map(|(report, path)| {
                saved = shown(&path);
                report
            })
        })?;
        Ok(if self.consent.dry_run {
            reply
        } else {
            reply.and_text(&format!("Saved as {saved}\n")).with("saved", saved)
        })
    }

    /// In the order in which they were typed.
    fn operations(&self, matches: &ArgMatches) -> Result<Vec<Value>, Failure> {
        let arguments = [&self.rename, &self.set, &self.add, &self.remove, &self.transform, &self.op];
        let mut typed = Vec::new();
        for (verb, arguments) in VERBS.into_iter().zip(arguments) {
            typed.extend(
                matches
                    .indices_of(verb)
                    .into_iter()
                    .flatten()
                    .zip(arguments)
                    .map(|(at, argument)| (at, verb, argument)),
            );
        }
        typed.sort_unstable();
        let operations = typed.into_iter().map(|(_, verb, argument)| {
            let mut operation = values::operation(verb, argument).map_err(|problem| match problem.code {
                "usage" => Failure::Usage(problem),
                _ => problem.into(),
            })?;
            if let (Data::Map(keys), Some(action)) = (&mut operation.data, &self.if_exists)
                && keys.get("add").or(keys.get("rename")).is_some()
                && keys.get("if-exists").is_none()
            {
                keys.insert("if-exists", action.as_str().into());
            }
            Ok(operation)
        });
        operations.collect()
    }
}
