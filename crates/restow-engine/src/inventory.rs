//! What fields some records have, and where they disagree with each other.

use std::collections::BTreeMap;

use foldhash::HashMap;
use restow_document::{Data, Map, Text, Value};
use serde::Serialize;

use crate::path::{Path, Segment, scalar_text};

/// A mapping with more keys than this is a table of data, whose keys are not fields.
const MOST_KEYS: usize = 200;
/// Past these the rarest are forgotten, so that memory is bounded. Counts of what comes back later are then too low.
const MOST_FIELDS: usize = 20_000;
const MOST_VALUES: usize = 20_000;
const LONGEST_VALUE: usize = 80;
const COMMONEST: usize = 5;

/// Gathers facts from records, in any order.
#[derive(Default)]
pub struct Census {
    records: usize,
    fields: HashMap<Path, Tallied>,
}

#[derive(Default)]
struct Tallied {
    records: usize,
    last_record: usize,
    /// Each with its count and the first file that has it.
    types: BTreeMap<&'static str, (usize, Text)>,
    values: HashMap<Text, usize>,
}

/// The fields of some records.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Inventory {
    /// How many records there are.
    pub records: usize,
    /// In the order of their paths.
    pub fields: Vec<Field>,
    /// What looks like a slip.
    pub findings: Vec<Finding>,
}

/// One field, or the items of one list.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// Its path from the record, as an edit takes it.
    pub path: String,
    /// How many records have it.
    pub records: usize,
    /// Its types, the commonest first, each with its number of values.
    pub types: Vec<(&'static str, usize)>,
    /// Its commonest values.
    pub values: Vec<(String, usize)>,
    #[serde(skip)]
    segments: Path,
}

/// An inconsistency.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `similar-names`, `mixed-types` or `similar-values`.
    pub code: &'static str,
    /// What is inconsistent.
    pub message: String,
    /// The arguments of an edit that would mend it, where that is clear.
    pub edit: Vec<String>,
}

fn type_of(value: &Value) -> &'static str {
    match value.data {
        Data::Null => "null",
        Data::Bool(_) => "boolean",
        Data::Number(_) => "number",
        Data::String(_) => "string",
        Data::Date(_) => "date",
        Data::List(_) => "list",
        Data::Map(_) => "mapping",
    }
}

fn shown(path: &Path) -> String {
    if path.0.is_empty() { "/".to_owned() } else { path.to_string().split_off(1) }
}

/// Forgets the rarest entries of a map that has grown too large.
fn thin<K, V>(map: &mut HashMap<K, V>, most: usize, count: impl Fn(&V) -> usize) {
    if map.len() > most {
        let mut counts: Vec<usize> = map.values().map(&count).collect();
        let median = *counts.select_nth_unstable(most / 2).1;
        map.retain(|_, value| count(value) > median);
    }
}

impl Census {
    /// Counts one record.
    pub fn add(&mut self, record: &Value, file: &Text) {
        self.records += 1;
        self.visit(record, &mut Path::default(), file);
        thin(&mut self.fields, MOST_FIELDS, |field| field.records);
    }

    fn visit(&mut self, value: &Value, path: &mut Path, file: &Text) {
        if !self.fields.contains_key(path) {
            self.fields.insert(path.clone(), Tallied::default());
        }
        if let Some(field) = self.fields.get_mut(path) {
            field.records += usize::from(std::mem::replace(&mut field.last_record, self.records) != self.records);
            let (count, first) = field.types.entry(type_of(value)).or_insert_with(|| (0, file.clone()));
            *count += 1;
            if file < first {
                first.clone_from(file);
            }
            if let Some(text) = scalar_text(value).filter(|text| text.len() <= LONGEST_VALUE) {
                *field.values.entry(text).or_default() += 1;
                thin(&mut field.values, MOST_VALUES, |count| *count);
            }
        }
        let are_fields = value.as_map().is_some_and(|map| map.len() <= MOST_KEYS);
        for (key, child) in crate::path::children(value) {
            path.0.push(if are_fields { Segment::Key(key) } else { Segment::Any });
            self.visit(child, path, file);
            path.0.pop();
        }
    }

    /// The facts, and what is inconsistent in them.
    pub fn finish(self) -> Inventory {
        let fields: BTreeMap<Path, Tallied> = self.fields.into_iter().collect();
        let mut findings = similar_names(&fields);
        findings.extend(fields.iter().filter_map(|(path, field)| mixed_types(path, field)));
        findings.extend(fields.iter().flat_map(|(path, field)| similar_values(path, field)));
        let fields = fields.into_iter().map(|(path, field)| Field {
            path: shown(&path),
            records: field.records,
            types: commonest_first(field.types.iter().map(|(name, (count, _))| (*name, *count))),
            values: commonest_first(field.values)
                .into_iter()
                .take(COMMONEST)
                .map(|(text, count)| (text.into(), count))
                .collect(),
            segments: path,
        });
        let is_plain_root = |field: &Field| field.segments.0.is_empty() && matches!(field.types[..], [("mapping", _)]);
        Inventory { records: self.records, fields: fields.filter(|field| !is_plain_root(field)).collect(), findings }
    }
}

fn commonest_first<T: Ord>(counts: impl IntoIterator<Item = (T, usize)>) -> Vec<(T, usize)> {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by(|left, right| right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
    counts
}

/// A name without what people vary by accident: case, separators and the plural.
fn essence(name: &str) -> String {
    let letters = name.to_lowercase().replace(['_', '-', ' '], "");
    let singular = ["ies", "es", "s", "y", "e"].into_iter().find_map(|ending| letters.strip_suffix(ending));
    let stem = singular.filter(|stem| stem.len() > 2).unwrap_or(&letters);
    stem.trim_end_matches('s').to_owned()
}

fn similar_names(fields: &BTreeMap<Path, Tallied>) -> Vec<Finding> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (path, field) in fields {
        if let Some((Segment::Key(name), parent)) = path.0.split_last() {
            families.entry(parent).or_default().push(((essence(name), path), field.records));
        }
    }
    let mut findings = Vec::new();
    for siblings in families.into_values().map(commonest_first) {
        for (at, ((ours, other), count)) in siblings.iter().enumerate() {
            // A name that is only nearly the same is a slip if it is rare, and not one of a numbered series.
            let is_slip = |theirs: &str, most: usize| {
                most >= count * 5
                    && !ours.contains(char::is_numeric)
                    && strsim::normalized_damerau_levenshtein(ours, theirs) >= 0.79
            };
            let mut commoner = siblings[..at.min(MOST_KEYS)].iter();
            let Some(((_, usual), most)) =
                commoner.find(|((theirs, _), most)| ours == theirs || is_slip(theirs, *most))
            else {
                continue;
            };
            let name = shown(&Path(usual.0.last().cloned().into_iter().collect()));
            findings.push(Finding {
                code: "similar-names",
                message: format!("`{}` (in {count}) stands beside `{}` (in {most})", shown(other), shown(usual)),
                edit: vec!["--rename".into(), format!("{}={name}", shown(other)), "--if-exists".into(), "merge".into()],
            });
        }
    }
    findings
}

fn mixed_types(path: &Path, field: &Tallied) -> Option<Finding> {
    let types = commonest_first(
        field.types.iter().filter(|(name, _)| **name != "null").map(|(name, (count, file))| ((*name, file), *count)),
    );
    let (((usual, _), most), others) = types.split_first().filter(|(_, others)| !others.is_empty())?;
    let rare: Vec<String> =
        others.iter().map(|((name, file), count)| format!("a {name} in {count} (such as {file})")).collect();
    let are_scalars = others.iter().all(|((name, _), _)| !matches!(*name, "list" | "mapping"));
    let expression = match *usual {
        "list" if are_scalars => Some("if . == null then . else toarray end"),
        "string" if others.iter().all(|((name, _), _)| matches!(*name, "number" | "boolean")) => {
            Some("if . == null then . else tostring end")
        }
        _ => None,
    };
    Some(Finding {
        code: "mixed-types",
        message: format!("`{}` is a {usual} in {most}, but {}", shown(path), rare.join(" and ")),
        edit: expression
            .into_iter()
            .flat_map(|expression| ["--transform".into(), format!("{}={expression}", shown(path))])
            .collect(),
    })
}

fn similar_values(path: &Path, field: &Tallied) -> Vec<Finding> {
    let mut groups = BTreeMap::<String, Vec<_>>::new();
    // Where values seldom repeat, as in titles, two that look alike mean nothing.
    let repeats = field.values.values().sum::<usize>() * 2 >= field.values.len() * 3;
    for (text, count) in field.values.iter().filter(|_| repeats) {
        groups.entry(text.trim().trim_start_matches('#').to_lowercase()).or_default().push((text, *count));
    }
    let finding = |group: Vec<(&Text, usize)>| {
        let ((usual, _), others) = group.split_first().filter(|(_, others)| !others.is_empty())?;
        let spellings: Vec<String> =
            group.iter().map(|(text, count)| format!("{} ({count})", Value::from(text.as_str()).to_json())).collect();
        let map: Map = others.iter().map(|(text, _)| (text.as_str(), Value::from(usual.as_str()))).collect();
        let operation = Map::from_iter([("transform", Value::from(shown(path))), ("map", map.into())]);
        let message = format!("`{}` has {}", shown(path), spellings.join(" and "));
        Some(Finding { code: "similar-values", message, edit: vec!["--op".into(), Value::from(operation).to_json()] })
    };
    groups.into_values().map(commonest_first).filter_map(finding).take(COMMONEST * 2).collect()
}

impl Inventory {
    /// A JSON Schema that all the records meet: the types of their top-level fields, and which of those all have.
    pub fn shape(&self) -> Value {
        let top = || {
            self.fields.iter().filter_map(|field| {
                Some((field.segments.keys()?.pop().filter(|_| field.segments.0.len() == 1)?, field))
            })
        };
        let property = |field: &Field| {
            let mut names: Vec<&str> = (field.types.iter())
                .map(|(name, _)| match *name {
                    "date" => "string",
                    "list" => "array",
                    "mapping" => "object",
                    same => same,
                })
                .collect();
            names.sort_unstable();
            names.dedup();
            let types = if let [only] = names[..] {
                only.into()
            } else {
                Value::from(names.into_iter().map(Value::from).collect::<Vec<_>>())
            };
            Value::from(Map::from_iter([("type", types)]))
        };
        let required: Vec<Value> =
            top().filter(|(_, field)| field.records == self.records).map(|(name, _)| name.into()).collect();
        let properties: Map = top().map(|(name, field)| (name, property(field))).collect();
        Map::from_iter([("required", Value::from(required)), ("properties", properties.into())]).into()
    }
}
