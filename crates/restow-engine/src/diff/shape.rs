//! The changes between two JSON Schemas.
//!
//! Whether one schema accepts all that another does cannot be told in general. A keyword that is not understood here
//! counts as narrowed whenever it differs.

use std::collections::BTreeSet;

use restow_document::{Data, Map, Text, Value};

use super::ChangeKind::{Added, Changed, Narrowed, Removed, Required, Retyped, Widened};
use super::{Change, ChangeKind};
use crate::Bump;
use crate::canonical::brief;
use crate::expr::compare;
use crate::path::{Path, Segment, children, lookup};

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const LOWER_BOUNDS: [&str; 6] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "minContains"];
const UPPER_BOUNDS: [&str; 6] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties", "maxContains"];
const OPAQUE: &str = "pattern format multipleOf uniqueItems contains not if then else propertyNames patternProperties \
                      dependentRequired dependentSchemas dependencies additionalItems unevaluatedItems \
                      unevaluatedProperties $dynamicRef $recursiveRef";
const ANNOTATIONS: [&str; 5] = ["title", "description", "$comment", "examples", "deprecated"];

/// Definitions that refer to each other can be reached in exponentially many ways.
const MOST_VISITS: usize = 20_000;

/// The changes between the shapes of the records at a path.
pub(super) fn changes(old: Option<&Value>, new: Option<&Value>, records: &Path) -> Vec<Change> {
    let Some(new) = new else {
        return old.map(|_| Change::new(Widened, records.clone(), "it has no shape")).into_iter().collect();
    };
    let anything = Value::from(true);
    let old = old.unwrap_or(&anything);
    let mut walk = Walk { path: records.clone(), open: Vec::new(), visits: 0, changes: Vec::new() };
    walk.nodes(&Node::of(old, [old]), &Node::of(new, [new]));
    if walk.changes.is_empty() && old != new {
        walk.note(Changed, "its shape is worded otherwise");
    }
    walk.changes
}

/// All the subschemas that hold at one place, with `$ref` and `allOf` opened.
#[derive(Clone)]
struct Node<'s> {
    root: &'s Value,
    parts: Vec<&'s Value>,
}

/// What a subschema's `$ref` leads to.
fn referent<'s>(root: &'s Value, part: &Value) -> Option<&'s Value> {
    let name = part.get("$ref")?.as_str()?;
    let fragment = percent_encoding::percent_decode_str(name.strip_prefix('#').unwrap_or(name)).decode_utf8_lossy();
    if fragment.is_empty() || fragment.starts_with('/') {
        return lookup(root, &Path::parse(&fragment.replace('*', "~2")).ok()?.keys()?);
    }
    let is_named =
        |value: &Value, key| value.get(key).and_then(Value::as_str).is_some_and(|own| own == name || own == fragment);
    let all = crate::path::find(root, &[Segment::Deep]).into_iter();
    all.map(|(_, value)| value).find(|value| is_named(value, "$anchor") || is_named(value, "$id"))
}

/// A subschema without what only describes it.
fn bare(value: &Value) -> Value {
    match &value.data {
        Data::List(items) => items.iter().map(bare).collect::<Vec<_>>().into(),
        Data::Map(map) => {
            // A property may be called `title`, and then it holds a schema.
            let kept =
                map.iter().filter(|own| own.value.as_map().is_some() || !ANNOTATIONS.contains(&own.key.as_str()));
            kept.map(|entry| (entry.key.clone(), bare(&entry.value))).collect::<Map>().into()
        }
        _ => value.clone(),
    }
}

impl<'s> Node<'s> {
    fn of(root: &'s Value, values: impl IntoIterator<Item = &'s Value>) -> Self {
        let mut node = Self { root, parts: Vec::new() };
        values.into_iter().for_each(|value| node.open(value));
        node
    }

    fn open(&mut self, value: &'s Value) {
        if !self.parts.iter().any(|part| std::ptr::eq(*part, value)) {
            self.parts.push(value);
            let all_of = value.get("allOf").and_then(Value::as_list).unwrap_or_default();
            referent(self.root, value).into_iter().chain(all_of).for_each(|part| self.open(part));
        }
    }

    fn all(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    fn below(&self, pick: impl Fn(&'s Value) -> Option<&'s Value>) -> Self {
        Self::of(self.root, self.parts.iter().filter_map(|part| pick(part)))
    }

    fn is_false(&self) -> bool {
        self.parts.iter().any(|part| part.data == Data::Bool(false))
    }

    /// Some values and all that they refer to, bare.
    fn closure(&self, values: impl IntoIterator<Item = &'s Value>) -> Vec<Value> {
        let mut reached: Vec<&Value> = values.into_iter().collect();
        let (mut seen, mut pending) = (BTreeSet::new(), reached.clone());
        while let Some(value) = pending.pop() {
            let next = referent(self.root, value).filter(|next| seen.insert(std::ptr::from_ref(*next)));
            reached.extend(next);
            let mut inner: Vec<_> = children(value).collect();
            inner.sort_by(|left, right| left.0.cmp(&right.0));
            pending.extend(inner.into_iter().map(|(_, child)| child).chain(next));
        }
        reached.into_iter().map(bare).collect()
    }

    fn types(&self) -> Vec<&'static str> {
        let allows = |written: &Value, name: &str| {
            let mut names = written.as_list().unwrap_or(std::slice::from_ref(written)).iter().filter_map(Value::as_str);
            names.any(|own| own == name || (own, name) == ("number", "integer"))
        };
        TYPES.into_iter().filter(|name| self.all("type").all(|written| allows(written, name))).collect()
    }

    /// The values that it lists; none if it allows others too.
    fn choices(&self) -> Option<Vec<&'s Value>> {
        let lists = self.all("enum").filter_map(Value::as_list).chain(self.all("const").map(std::slice::from_ref));
        let lists: Vec<&[Value]> = lists.collect();
        let (first, others) = lists.split_first()?;
        Some(first.iter().filter(|value| others.iter().all(|list| list.contains(value))).collect())
    }

    fn branches(&self) -> Vec<&'s Value> {
        self.all("anyOf").chain(self.all("oneOf")).filter_map(Value::as_list).flatten().collect()
    }

    fn names(&self, keyword: &str) -> BTreeSet<Text> {
        let name =
            |(key, item): (Text, &Value)| if keyword == "required" { item.as_str().map(Text::from) } else { Some(key) };
        self.all(keyword).flat_map(children).filter_map(name).collect()
    }

    /// What holds of the item at an index, or of those that no index is named for.
    fn item(&self, at: Option<usize>) -> Self {
        self.below(|part| {
            let listed =
                at.and_then(|at| ["prefixItems", "items"].iter().find_map(|key| part.get(key)?.as_list()?.get(at)));
            listed.or(part.get("items").filter(|items| items.as_list().is_none()))
        })
    }
}

struct Walk {
    path: Path,
    /// The pairs that are being compared further up, at which a recursive shape stops.
    open: Vec<Vec<*const Value>>,
    visits: usize,
    changes: Vec<Change>,
}

impl Walk {
    fn note(&mut self, kind: ChangeKind, detail: impl std::fmt::Display) {
        self.changes.push(Change::new(kind, self.path.clone(), detail));
    }

    fn below(&mut self, segment: Segment, work: impl FnOnce(&mut Self)) {
        self.path.0.push(segment);
        work(self);
        self.path.0.pop();
    }

    fn nodes(&mut self, old: &Node<'_>, new: &Node<'_>) {
        let pair: Vec<_> = old.parts.iter().chain(&new.parts).map(|part| std::ptr::from_ref(*part)).collect();
        let is_same = || old.closure(old.parts.iter().copied()) == new.closure(new.parts.iter().copied());
        if self.open.contains(&pair) || is_same() {
            return;
        }
        self.visits += 1;
        if self.visits > MOST_VISITS || self.open.len() > restow_document::MAX_DEPTH {
            return self.note(Narrowed, "its shape is too tangled to compare");
        }
        self.open.push(pair);
        match (old.is_false(), new.is_false()) {
            (true, true) => {}
            (true, false) => self.note(Widened, "it is allowed"),
            (false, true) => self.note(Narrowed, "it is not allowed"),
            _ if old.branches().is_empty() && !new.branches().is_empty() => {
                self.branches(std::slice::from_ref(old), new, true)
            }
            _ => {
                self.keywords(old, new);
                let branches: Vec<_> = old.branches().into_iter().map(|branch| Node::of(old.root, [branch])).collect();
                self.branches(&branches, new, false);
            }
        }
        self.open.pop();
    }

    fn keywords(&mut self, old: &Node<'_>, new: &Node<'_>) {
        if !self.types(old, new) {
            return;
        }
        self.choices(old, new);
        self.limits(old, new);
        self.properties(old, new);
        let listed = [old, new].map(|node| {
            node.all("prefixItems").chain(node.all("items")).filter_map(Value::as_list).map(<[_]>::len).max()
        });
        for at in (0..listed[0].max(listed[1]).unwrap_or(0)).map(Some).chain([None]) {
            let segment = at.map_or(Segment::Any, |at| Segment::Key(ecow::eco_format!("{at}")));
            self.below(segment, |walk| walk.nodes(&old.item(at), &new.item(at)));
        }
    }

    /// Each old alternative goes with the new one that breaks least. With `is_whole`, that includes its siblings.
    fn branches(&mut self, old: &[Node<'_>], new: &Node<'_>, is_whole: bool) {
        let branches = new.branches();
        if branches.is_empty() && !old.is_empty() {
            return self.note(Widened, "it has no alternatives");
        }
        for before in old {
            let trials = branches.iter().map(|branch| {
                let (start, mut after) = (self.changes.len(), Node::of(new.root, [*branch]));
                if is_whole {
                    after.parts.extend(&new.parts);
                    self.keywords(before, &after);
                } else {
                    self.nodes(before, &after);
                }
                self.changes.split_off(start)
            });
            let breaks = |changes: &[Change]| changes.iter().filter(|change| change.bump == Bump::Major).count();
            let best = trials.min_by_key(|changes| (breaks(changes), changes.len()));
            self.changes.extend(best.into_iter().flatten());
        }
        if branches.len() > old.len() {
            self.note(Widened, "it has more alternatives");
        }
    }

    /// Whether the two have enough in common to compare the rest.
    fn types(&mut self, old: &Node<'_>, new: &Node<'_>) -> bool {
        let (before, after) = (old.types(), new.types());
        let is_untyped = before.len() == TYPES.len();
        // Who lists a node's fields takes it for a mapping, and every record for one.
        let is_mapping = self.open.len() == 1 || old.all("properties").chain(old.all("required")).next().is_some();
        let shown = |types: &[&str]| match types.len() == TYPES.len() {
            true => "any type".to_owned(),
            false => {
                let named = types.iter().filter(|name| **name != "integer" || !types.contains(&"number"));
                named.copied().collect::<Vec<_>>().join(" or ")
            }
        };
        let detail = format!("{} -> {}", shown(&before), shown(&after));
        let kept = before.iter().filter(|name| after.contains(name)).count();
        match () {
            () if before == after || (is_untyped && is_mapping && after.contains(&"object")) => {}
            () if kept == before.len() => self.note(Widened, detail),
            () if kept == after.len() => self.note(Narrowed, detail),
            () => self.note(Retyped, detail),
        }
        kept > 0
    }

    fn choices(&mut self, old: &Node<'_>, new: &Node<'_>) {
        let listed = |values: &[&Value], except: &[&Value]| {
            values
                .iter()
                .filter(|value| !except.contains(value))
                .map(|value| brief(value))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match (old.choices(), new.choices()) {
            (None, None) => {}
            (None, Some(after)) => self.note(Narrowed, format!("it must be one of {}", listed(&after, &[]))),
            (Some(_), None) => self.note(Widened, "it may be any value"),
            (Some(before), Some(after)) => {
                for (kind, words, values) in
                    [(Narrowed, "cannot", listed(&before, &after)), (Widened, "may", listed(&after, &before))]
                {
                    if !values.is_empty() {
                        self.note(kind, format!("it {words} be {values}"));
                    }
                }
            }
        }
    }

    fn limits(&mut self, old: &Node<'_>, new: &Node<'_>) {
        for keyword in LOWER_BOUNDS.into_iter().chain(UPPER_BOUNDS).chain(OPAQUE.split(' ')) {
            let [before, after] = [old, new].map(|node| {
                let is_idle = |value: &&Value| keyword == "uniqueItems" && value.data == Data::Bool(false);
                node.closure(node.all(keyword).filter(|value| !is_idle(value)))
            });
            let is_looser = |after: &Value, before: &Value| match compare(after, before) {
                std::cmp::Ordering::Less => LOWER_BOUNDS.contains(&keyword),
                std::cmp::Ordering::Greater => UPPER_BOUNDS.contains(&keyword),
                std::cmp::Ordering::Equal => true,
            };
            if before != after {
                let is_implied = after.iter().all(|after| before.iter().any(|before| is_looser(after, before)));
                let [from, to] = [&before, &after].map(|values| values.first().map_or("none".to_owned(), brief));
                self.note(if is_implied { Widened } else { Narrowed }, format!("`{keyword}`: {from} -> {to}"));
            }
        }
    }

    fn properties(&mut self, old: &Node<'_>, new: &Node<'_>) {
        let [declared, required] = ["properties", "required"].map(|keyword| [old.names(keyword), new.names(keyword)]);
        for name in declared.iter().chain(&required).flatten().collect::<BTreeSet<_>>() {
            let [was_declared, is_declared] = [0, 1].map(|side| declared[side].contains(name));
            let [was_required, is_required] = [0, 1].map(|side| required[side].contains(name));
            let [before, after] = [old, new].map(|node| node.below(|part| part.get("properties")?.get(name)));
            let (was_there, is_there) = (
                (was_declared && !before.is_false()) || was_required,
                (is_declared && !after.is_false()) || is_required,
            );
            self.below(Segment::Key(name.clone()), |walk| {
                match () {
                    () if !was_there && is_required => return walk.note(Required, "a new field"),
                    () if !was_there && is_there => return walk.note(Added, "an optional field"),
                    () if was_there && was_declared && !is_there => return walk.note(Removed, "a field"),
                    () if is_required && !was_required => walk.note(Required, "it was optional"),
                    () if was_required && !is_required => walk.note(Widened, "it is optional"),
                    () => {}
                }
                walk.nodes(&before, &after);
            });
        }
        let [before, after] = [old, new].map(|node| node.below(|part| part.get("additionalProperties")));
        self.below(Segment::Any, |walk| walk.nodes(&before, &after));
    }
}
