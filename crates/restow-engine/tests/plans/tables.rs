//! Runs the cases in `cases/`. Each starts with `== NAME`, and what precedes a file's first case holds for all.
//!
//! A directive's text follows ` = `, with `\n` for a line break, or stands on the next lines.
//!
//! | Directive | Text |
//! |---|---|
//! | `@schema`, `@schema2` | the schema before, and after if it differs; or `@collections`, `@collections2` |
//! | `@file PATH` | a given file; `archive:PATH` is in the second store |
//! | `@ops`, `@long` | the operations of a short-form or long-form migration |
//! | `@versions FROM TO`, `@keys` | its versions and its other keys |
//! | `@apply PATH`, `@expect` | the plan runs on this document alone |
//! | `@want PATH`, `@gone PATH` | a file afterwards; all others stay as they are |
//! | `@error CODE [INDEX]`, `@warning CODE` | part of the first error's message, or of a warning's |
//! | `@changes` | the ChangeSet between the schemas, or from the given files to the wanted ones |

use restow_engine::definition::Definition;
use restow_engine::diff::{ChangeSet, Graph};
use restow_engine::run::Texts;
use restow_engine::signing::Keyring;
use restow_engine::{Checked, Diagnostic, Standalone};

use crate::support::{Inline, STORES, migrate, schema};

#[derive(Clone, Default)]
struct Case<'t> {
    name: &'t str,
    /// Each with its argument and its text. A later one overrides an earlier one.
    directives: Vec<(&'t str, &'t str, String)>,
}

fn parse(table: &str) -> Vec<Case<'_>> {
    let mut cases = vec![Case::default()];
    for line in table.lines() {
        if let Some(name) = line.strip_prefix("== ") {
            cases.push(Case { name, ..cases[0].clone() });
            continue;
        }
        let directives = &mut cases.last_mut().unwrap().directives;
        if let Some(directive) = line.strip_prefix('@') {
            let (head, text) = directive
                .split_once(" = ")
                .map_or((directive, String::new()), |(head, text)| (head, text.replace("\\n", "\n") + "\n"));
            let (word, argument) = head.split_once(' ').unwrap_or((head, ""));
            directives.push((word, argument, text));
        } else if !line.is_empty() {
            directives.last_mut().unwrap().2 += &format!("{line}\n");
        }
    }
    cases.split_off(1)
}

fn place(path: &str) -> (usize, String) {
    let (store, path) = path.split_once(':').unwrap_or((STORES[0], path));
    (STORES.iter().position(|name| *name == store).unwrap(), path.into())
}

impl Case<'_> {
    fn all(&self, word: &str) -> impl Iterator<Item = (&str, &str)> {
        self.directives.iter().filter(move |own| own.0 == word).map(|(_, argument, text)| (*argument, text.as_str()))
    }

    fn text(&self, word: &str) -> Option<&str> {
        self.all(word).last().map(|(_, text)| text)
    }

    fn files(&self, word: &str) -> Texts {
        self.all(word).map(|(path, text)| (place(path), text.to_owned())).collect()
    }

    fn schemas(&self) -> Vec<String> {
        let schema = |suffix| {
            let collections = || {
                Some(format!("collections:\n  {}", self.text(&format!("collections{suffix}"))?.replace('\n', "\n  ")))
            };
            self.text(&format!("schema{suffix}")).map(str::to_owned).or_else(collections)
        };
        ["", "2"].into_iter().filter_map(schema).collect()
    }

    fn migration(&self) -> String {
        let (from, to) = self.all("versions").last().map_or(("1", "2"), |(both, _)| both.split_once(' ').unwrap());
        let (suffix, operations) =
            self.text("long").map_or_else(|| ("", self.text("ops").unwrap()), |long| ("Version", long));
        let (keys, operations) = (self.text("keys").unwrap_or_default(), operations.replace('\n', "\n  "));
        format!("from{suffix}: {from}\nto{suffix}: {to}\n{keys}operations:\n  {operations}")
    }

    fn wanted(&self) -> Texts {
        let mut files = self.files("file");
        self.files("gone").keys().for_each(|file| assert!(files.remove(file).is_some()));
        files.extend(self.files("want"));
        files
    }

    fn changes(&self) -> Checked<String> {
        let schemas: Vec<_> = self.schemas().iter().map(|text| schema(text)).collect::<Checked<_>>()?;
        let graph = |files: Texts| {
            let files: Vec<_> = files.iter().map(|((_, path), text)| (path.as_str(), text.as_str())).collect();
            Graph::read(&schemas[0], "", &files)
        };
        let changes = match &schemas[..] {
            [old, new] => ChangeSet::between_schemas(old, new)?,
            _ => ChangeSet::between_graphs(&graph(self.files("file"))?, &graph(self.wanted())?)?,
        };
        let lines = changes.changes().iter().map(|change| {
            format!(
                "{} {} {}{}\n",
                change.bump,
                change.kind,
                change.path,
                if change.is_automatic { " automatic" } else { "" }
            )
        });
        Ok(lines.collect())
    }

    fn run(&self) -> Checked<(Vec<Diagnostic>, Texts)> {
        let (schemas, mut files) = (self.schemas(), self.files("file"));
        let Some((name, _)) = self.all("apply").last() else {
            let schemas: Vec<&str> = schemas.iter().map(String::as_str).collect();
            return migrate(&schemas, &self.migration(), &files).map(|(outcome, files)| (outcome.warnings, files));
        };
        let schema = schemas.first().map(|text| schema(text)).transpose()?;
        let document = |text| Standalone::new(name, text, schema.as_ref());
        let (plan, expected) =
            (Definition::parse("plan.yaml", &self.migration())?, self.text("expect").map(document).transpose()?);
        let applied = document(&files[&place(name)])?.apply(&plan, &Inline, expected.as_ref(), &Keyring::default())?;
        files.insert(place(name), applied.text);
        Ok((applied.outcome.warnings, files))
    }

    /// What is not as the case says.
    fn fault(&self) -> Option<String> {
        if let Some(wanted) = self.text("changes") {
            let changes = self.changes().unwrap_or_else(|errors| format!("{errors:?}"));
            return (changes != wanted).then(|| format!("the changes are\n{changes}"));
        }
        let fits = |problem: &Diagnostic, (argument, part): (&str, &str)| {
            let (code, index) =
                argument.split_once(' ').map_or((argument, None), |(code, index)| (code, index.parse().ok()));
            problem.code == code
                && problem.to_string().contains(part.trim_end())
                && (index.is_none() || index == problem.operation.as_ref().map(|operation| operation.index))
        };
        let shown = |problems: &[Diagnostic]| -> String {
            problems
                .iter()
                .map(|own| format!("{} {:?} {own}\n", own.code, own.operation.as_ref().map(|id| id.index)))
                .collect()
        };
        match (self.run(), self.all("error").last()) {
            (Err(errors), Some(error)) if fits(&errors[0], error) => None,
            (Err(errors), _) => Some(format!("it fails with\n{}", shown(&errors))),
            (Ok((warnings, files)), error) => {
                let wanted = self.wanted();
                let is_warned = warnings.len() == self.all("warning").count()
                    && warnings.iter().zip(self.all("warning")).all(|(warning, wanted)| fits(warning, wanted));
                let differing = files.keys().chain(wanted.keys().filter(|file| !files.contains_key(file)));
                let differing = differing.filter(|file| files.get(file) != wanted.get(file));
                let differing: String = differing.map(|file| format!("{file:?} is {:?}\n", files.get(file))).collect();
                (error.is_some() || !is_warned || !differing.is_empty())
                    .then(|| format!("it succeeds\n{differing}{}", shown(&warnings)))
            }
        }
    }
}

macro_rules! tables {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let cases = parse(include_str!(concat!("cases/", stringify!($name), ".txt")));
            let faults: Vec<_> = cases.iter().filter_map(|case| Some(format!("== {}: {}", case.name, case.fault()?))).collect();
            assert!(!cases.is_empty() && faults.is_empty(), "\n{}", faults.join("\n"));
        }
    )*};
}

tables!(operations, long_form, references, records, links, graph_changes, schema_changes, preconditions, documents);
