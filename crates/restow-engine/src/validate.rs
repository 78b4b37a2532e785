//! What a schema asks of one record: its shape, rules, key, and no token of an older version.

use restow_document::{Data, FrontMatter, Text, Value};

use crate::bindings::{Bindings, Resolver};
use crate::canonical::brief;
use crate::path::{Path, children, scalar_text};
use crate::record::{MOST_PER_RECORD, Record};
use crate::schema::{Collection, Retired, Rule, RuleTest};
use crate::tree::Edited;
use crate::{Diagnostic, escape};

/// The problems of a record that hand-editing can cause, and that a one-off edit need not mend.
const MENDABLE: [&str; 8] = [
    "shape",
    "rule",
    "missing-key",
    "duplicate-record",
    "dangling-reference",
    "wrong-front-matter",
    "retired-token",
    "unescaped",
];

pub(crate) fn is_mendable(problem: &Diagnostic) -> bool {
    MENDABLE.contains(&problem.code)
}

/// Everything that is wrong with a record, derived fields and references aside.
pub(crate) fn check(record: &Record<'_>, collection: &Collection, resolver: &dyn Resolver) -> Vec<Diagnostic> {
    let mut problems: Vec<_> =
        front_matter(record, collection).into_iter().chain(escape::check(record, collection)).collect();
    if let Some((keys, token)) = collection.retired.as_ref().and_then(|retired| retired_token(&record.data, retired)) {
        let problem = Diagnostic::new("retired-token", format!("`{token}` belongs to an older version"));
        problems.push(record.blame(
            &keys,
            problem.with_hint("a migration must rewrite it; if it is prose, list its path under `free-text`"),
        ));
    }
    if let Some(field) =
        collection.key.as_ref().filter(|field| record.get(field).as_ref().and_then(scalar_text).is_none())
    {
        let problem = Diagnostic::new(
            "missing-key",
            format!("the record has no key: `{}` must be a string or a number", Path::of(field)),
        );
        problems.push(record.blame(field, problem));
    }
    for violation in collection.shape.iter().flat_map(|(_, shape)| shape.check(&record.data)).take(MOST_PER_RECORD) {
        let keys: Vec<Text> = violation.path.iter().map(Text::from).collect();
        let message =
            if keys.is_empty() { violation.message } else { format!("`{}`: {}", Path::of(&keys), violation.message) };
        let hint = format!("mend the record, or the `shape` of `{}` in the schema", collection.name);
        problems.push(record.blame(&keys, Diagnostic::new("shape", message).with_hint(hint)));
    }
    for rule in &collection.rules {
        problems.extend(broken(record, rule, resolver).unwrap_or_else(Vec::from));
    }
    problems
}

fn front_matter(record: &Record<'_>, collection: &Collection) -> Option<Diagnostic> {
    let found = record.document()?.front_matter()?;
    let demanded = collection.syntax(&record.place.file).ok()?.front_matter.filter(|demanded| *demanded != found)?;
    let name = |kind| match kind {
        FrontMatter::Yaml => "YAML",
        FrontMatter::Toml => "TOML",
        FrontMatter::Json => "JSON",
    };
    let message = format!("the front matter is {}, and `{}` demands {}", name(found), collection.name, name(demanded));
    Some(record.blame(&[], Diagnostic::new("wrong-front-matter", message)))
}

fn broken(record: &Record<'_>, rule: &Rule, resolver: &dyn Resolver) -> Edited<Vec<Diagnostic>> {
    let mut problems = Vec::new();
    for (found, _) in record.find(&rule.at.0) {
        let bindings = Bindings::new(record, resolver).of_value(&found.keys);
        let offenders = match &rule.test {
            RuleTest::Assert(expr) if bindings.test(Some(expr))? => continue,
            RuleTest::Assert(_) => vec![found.keys.last().cloned().or_else(|| record.key()).unwrap_or_default()],
            RuleTest::Offenders(expr) => {
                let listed = bindings.eval(expr)?;
                let not_a_list = || {
                    Diagnostic::new("wrong-type", format!("a rule's `offenders` gives {}, not a list", listed.kind()))
                };
                let items = listed.as_list().ok_or_else(|| record.blame(&found.keys, not_a_list()))?;
                items.iter().map(|item| scalar_text(item).unwrap_or_else(|| brief(item).into())).collect()
            }
        };
        for offender in offenders.iter().take(MOST_PER_RECORD - problems.len()) {
            let keys = [&found.keys[..], std::slice::from_ref(offender)].concat();
            problems.push(record.blame(&keys, Diagnostic::new("rule", rule.message.replace("{}", offender))));
        }
    }
    Ok(problems)
}

/// The first retired token outside free text, and where it stands.
pub(crate) fn retired_token(root: &Value, retired: &Retired) -> Option<(Vec<Text>, Text)> {
    fn search(value: &Value, retired: &Retired, trail: &mut Vec<Text>) -> Option<Text> {
        let is_wire = |trail: &[Text]| !retired.free_text.iter().any(|free| free.contains(trail));
        if let Data::String(text) = &value.data {
            return (retired.values.contains(text) && is_wire(trail)).then(|| text.clone());
        }
        for (key, child) in children(value) {
            let is_retired = value.as_map().is_some() && retired.keys.contains(&key) && is_wire(trail);
            trail.push(key.clone());
            if let Some(token) = is_retired.then_some(key).or_else(|| search(child, retired, trail)) {
                return Some(token);
            }
            trail.pop();
        }
        None
    }
    let mut trail = Vec::new();
    search(root, retired, &mut trail).map(|token| (trail, token))
}
