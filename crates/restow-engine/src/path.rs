//! Paths to nodes: JSON Pointers with the wildcards `*` and `**`.

use std::fmt;
use std::ops::Range;

use restow_document::{Data, MAX_DEPTH, Text, Value};

use crate::Diagnostic;

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    /// A key, or an index in a list.
    Key(Text),
    /// `*`: any one key or index.
    Any,
    /// `**`: any number of steps, none included.
    Deep,
}

/// A path that may hold wildcards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<Segment>);

/// A node that a path matched.
#[derive(Clone, Debug, Default)]
pub struct Match {
    /// The keys and indexes that lead to it.
    pub keys: Vec<Text>,
    /// The part of `keys` that each wildcard stands for.
    pub captures: Vec<Range<usize>>,
}

impl Segment {
    /// The key, unless this is a wildcard.
    pub fn key(&self) -> Option<&Text> {
        match self {
            Self::Key(key) => Some(key),
            _ => None,
        }
    }

    /// Whether this step can stand for a key.
    pub fn admits(&self, key: &str) -> bool {
        self.key().is_none_or(|own| own == key)
    }
}

impl Path {
    /// Reads a path. Its leading `/` is optional, and `/` alone is the root.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let invalid = |why: &str| Diagnostic::new("invalid-path", format!("the path `{text}` {why}"));
        let steps = text.strip_prefix('/').unwrap_or(text);
        let mut segments = Vec::new();
        for step in steps.split('/').filter(|_| !steps.is_empty()) {
            let segment = match step {
                "*" => Segment::Any,
                "**" => Segment::Deep,
                key => Segment::Key(unescape(key).ok_or_else(|| {
                    invalid("has a `~` that escapes nothing")
                        .with_hint("in a key, write ~0 for ~, ~1 for / and ~2 for *")
                })?),
            };
            if segment != Segment::Deep || segments.last() != Some(&Segment::Deep) {
                segments.push(segment);
            }
        }
        match segments.len() {
            ..=MAX_DEPTH => Ok(Self(segments)),
            _ => Err(invalid(&format!("is past the nesting limit of {MAX_DEPTH}"))),
        }
    }

    /// The path with exactly these keys.
    pub fn of<K: Into<Text> + Clone>(keys: &[K]) -> Self {
        Self(keys.iter().map(|key| Segment::Key(key.clone().into())).collect())
    }

    /// This path and then another.
    #[must_use]
    pub fn join(&self, rest: &[Segment]) -> Self {
        Self([&self.0, rest].concat())
    }

    /// The keys, unless the path has a wildcard.
    pub fn keys(&self) -> Option<Vec<Text>> {
        self.0.iter().map(|segment| segment.key().cloned()).collect()
    }

    /// How many wildcards the path has.
    pub fn wildcards(&self) -> usize {
        self.0.iter().filter(|segment| segment.key().is_none()).count()
    }

    /// Whether the path matches exactly these keys.
    pub fn matches(&self, keys: &[Text]) -> bool {
        self.states_after(keys).last() == Some(&true)
    }

    /// Whether the path matches these keys or one of their ancestors.
    pub fn contains(&self, keys: &[Text]) -> bool {
        (0..=keys.len()).any(|depth| self.matches(&keys[..depth]))
    }

    /// For each count of leading segments, whether those match the keys.
    fn states_after(&self, keys: &[Text]) -> Vec<bool> {
        let mut states = vec![false; self.0.len() + 1];
        states[0] = true;
        let skip_deep = |states: &mut [bool]| {
            self.0
                .iter()
                .enumerate()
                .for_each(|(at, segment)| states[at + 1] |= states[at] && *segment == Segment::Deep);
        };
        skip_deep(&mut states);
        for key in keys {
            for (at, segment) in self.0.iter().enumerate().rev() {
                states[at + 1] = (states[at] && segment.admits(key)) || (states[at + 1] && *segment == Segment::Deep);
            }
            states[0] = false;
            skip_deep(&mut states);
        }
        states
    }

    /// Whether every node of the other path is surely a node of this one, or inside one.
    pub fn covers(&self, other: &Self) -> bool {
        let stands_for =
            |(own, theirs): (&Segment, &Segment)| own == theirs || (*own == Segment::Any && theirs.key().is_some());
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(stands_for)
    }

    /// Whether a node of this path can be a node of the other, or hold one.
    pub fn holds_node_of(&self, other: &Self) -> bool {
        self.overlaps(other)
            && (self.0.len() <= other.0.len() || [self, other].iter().any(|path| path.0.contains(&Segment::Deep)))
    }

    /// Whether a node of one path can be a node of the other, hold one or be inside one.
    pub fn overlaps(&self, other: &Self) -> bool {
        let pairs = self.0.iter().zip(&other.0);
        let mut pairs = pairs.take_while(|(left, right)| **left != Segment::Deep && **right != Segment::Deep);
        pairs.all(|(left, right)| right.key().is_none_or(|key| left.admits(key)))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("/");
        }
        self.0.iter().try_for_each(|segment| match segment {
            Segment::Any => f.write_str("/*"),
            Segment::Deep => f.write_str("/**"),
            Segment::Key(key) => write!(f, "/{}", key.replace("~", "~0").replace("/", "~1").replace("*", "~2")),
        })
    }
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn unescape(step: &str) -> Option<Text> {
    let mut key = Text::new();
    let mut characters = step.chars();
    while let Some(character) = characters.next() {
        key.push(match character {
            '~' => ['~', '/', '*'].get(characters.next()?.to_digit(10)? as usize).copied()?,
            other => other,
        });
    }
    Some(key)
}

/// The index that a key names in a list.
pub(crate) fn index(key: &str) -> Option<usize> {
    key.parse().ok().filter(|_| key == "0" || !key.starts_with(['0', '+']))
}

/// The child of a mapping or a list.
pub fn child<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    match &value.data {
        Data::Map(map) => map.get(key),
        Data::List(items) => items.get(index(key)?),
        _ => None,
    }
}

/// The node that some keys lead to.
pub fn lookup<'v>(root: &'v Value, keys: &[Text]) -> Option<&'v Value> {
    keys.iter().try_fold(root, |value, key| child(value, key))
}

/// The keys or indexes of a value, each with its child.
pub fn children(value: &Value) -> impl Iterator<Item = (Text, &Value)> {
    let entries = value.as_map().into_iter().flat_map(|map| map.iter()).map(|entry| (entry.key.clone(), &entry.value));
    let items = value.as_list().into_iter().flatten().enumerate();
    entries.chain(items.map(|(at, item)| (ecow::eco_format!("{at}"), item)))
}

/// The text of a string, date, number or boolean.
pub fn scalar_text(value: &Value) -> Option<Text> {
    match &value.data {
        Data::String(text) | Data::Date(text) => Some(text.clone()),
        Data::Number(number) => Some(number.as_str().into()),
        Data::Bool(flag) => Some(if *flag { "true" } else { "false" }.into()),
        Data::Null | Data::List(_) | Data::Map(_) => None,
    }
}

/// Every node that the segments match, once each, parents before their children.
pub fn find<'v>(root: &'v Value, segments: &[Segment]) -> Vec<(Match, &'v Value)> {
    let repeats = (segments.iter().filter(|segment| **segment == Segment::Deep).count() > 1).then(Default::default);
    let mut search = Search { repeats, ..Search::default() };
    search.visit(root, segments);
    search.found
}

#[derive(Default)]
struct Search<'v> {
    trail: Match,
    found: Vec<(Match, &'v Value)>,
    /// Two `**` can reach one node in many ways, so the ways already taken are remembered.
    repeats: Option<foldhash::HashSet<(Vec<Text>, usize)>>,
}

impl<'v> Search<'v> {
    fn visit(&mut self, value: &'v Value, segments: &[Segment]) {
        if self.repeats.as_mut().is_some_and(|seen| !seen.insert((self.trail.keys.clone(), segments.len()))) {
            return;
        }
        let depth = self.trail.keys.len();
        match segments.split_first() {
            None => self.found.push((self.trail.clone(), value)),
            Some((Segment::Key(key), rest)) => {
                if let Some(child) = child(value, key) {
                    self.below(key.clone(), |search| search.visit(child, rest));
                }
            }
            Some((Segment::Any, rest)) => {
                self.trail.captures.push(depth..depth + 1);
                children(value).for_each(|(key, child)| self.below(key, |search| search.visit(child, rest)));
                self.trail.captures.pop();
            }
            Some((Segment::Deep, rest)) => self.descend(value, rest, depth),
        }
    }

    fn descend(&mut self, value: &'v Value, rest: &[Segment], start: usize) {
        self.trail.captures.push(start..self.trail.keys.len());
        self.visit(value, rest);
        self.trail.captures.pop();
        children(value).for_each(|(key, child)| self.below(key, |search| search.descend(child, rest, start)));
    }

    fn below(&mut self, key: Text, visit: impl FnOnce(&mut Self)) {
        self.trail.keys.push(key);
        visit(self);
        self.trail.keys.pop();
    }
}

#[cfg(test)]
mod tests {
    use restow_document::{Document, Format, Syntax};

    use super::*;

    fn found(yaml: &str, path: &str) -> Vec<String> {
        let document = Document::parse(yaml.into(), &Syntax::new(Format::Yaml)).unwrap();
        let path = Path::parse(path).unwrap();
        let matches = find(document.root(), &path.0);
        assert!(matches.iter().all(|(found, _)| path.matches(&found.keys)));
        matches.iter().map(|(found, _)| Path::of(&found.keys).to_string()).collect()
    }

    #[test]
    fn escapes_round_trip() {
        let path = Path::parse("/a~1b/~2/~01/*/**").unwrap();
        assert_eq!(path.0[..3], Path::of(&["a/b", "*", "~1"]).0);
        assert_eq!(path.to_string(), "/a~1b/~2/~01/*/**");
        assert_eq!(Path::parse("/a~b").unwrap_err().code, "invalid-path");
    }

    #[test]
    fn wildcards_match_keys_indexes_and_depths() {
        assert_eq!(found("a: [{x: 1}, {y: 2}, {x: 3}]", "/a/*/x"), ["/a/0/x", "/a/2/x"]);
        assert_eq!(found("x: {x: 1, b: [{x: 2}]}", "/**/x"), ["/x", "/x/x", "/x/b/0/x"]);
        assert_eq!(found("x: {x: {x: 1}}", "/**/x/**/x"), ["/x/x", "/x/x/x"]);
        assert!(found("a: [1, 2]", "/a/01").is_empty());
    }

    #[test]
    fn overlap_is_being_or_holding() {
        let overlap = |left, right| Path::parse(left).unwrap().overlaps(&Path::parse(right).unwrap());
        assert!(overlap("/a/*/c", "/a/b") && overlap("/a/**/z", "/a/b/c"));
        assert!(!overlap("/a/*/c", "/a/b/d"));
    }
}
