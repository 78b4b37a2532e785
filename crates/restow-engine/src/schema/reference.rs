//! Declared references: where they stand, what they name and how they are written.

use std::fmt;
use std::ops::Range;

use restow_document::Text;

use crate::Diagnostic;
use crate::expr::Expr;
use crate::path::{Path, Segment};

/// A compiled reference declaration.
#[derive(Clone)]
pub struct Reference {
    /// Where it stands in a record.
    pub at: Path,
    /// Where this is false there is no reference.
    pub condition: Option<Expr>,
    /// What it may name. The first that has the name wins.
    pub targets: Vec<Target>,
    /// How the name is written.
    pub form: Form,
    /// Whether the mapping key is the reference, not its value.
    pub by_key: bool,
    /// Which missing targets are allowed.
    pub dangling: Dangling,
    /// Whether derived fields cover it, so that its target must be derived first.
    pub hashed: bool,
}

/// A set of names that references can use. A mapping at a path offers its keys, and a list its items.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    /// The keys of a collection's records.
    Keys(Text),
    /// What stands at a path in any record of a collection.
    Values(Text, Path),
    /// What stands at a path in the record that holds the reference.
    Local(Path),
}

/// How a name stands in a string.
#[derive(Clone)]
pub enum Form {
    /// Between a prefix and a suffix, both perhaps empty.
    Template(Text, Text),
    /// Wherever a regular expression finds it.
    Pattern(regex::Regex),
}

/// Which references may name something that is not in the store.
#[derive(Clone, PartialEq)]
pub enum Dangling {
    /// None.
    Refuse,
    /// All.
    Keep,
    /// Those whose target was removed on purpose, as a value of this set records.
    RemovedBy(Target),
}

impl Target {
    /// Reads `notes`, `/notes/*/id` or `./states`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        if let Some(local) = text.strip_prefix("./") {
            return Path::parse(local).map(Self::Local);
        }
        match Path::parse(text)?.0.as_slice() {
            [Segment::Key(collection)] | [Segment::Key(collection), Segment::Any] => Ok(Self::Keys(collection.clone())),
            [Segment::Key(collection), Segment::Any, rest @ ..] => {
                Ok(Self::Values(collection.clone(), Path(rest.to_vec())))
            }
            _ => Err(Diagnostic::new("invalid-path", format!("a reference cannot lead to `{text}`"))
                .with_hint("name a collection, or write /COLLECTION/*/FIELD, or ./FIELD for the same record")),
        }
    }

    /// The collection whose records offer the names; none if it is the referring record.
    pub fn collection(&self) -> Option<&Text> {
        match self {
            Self::Keys(collection) | Self::Values(collection, _) => Some(collection),
            Self::Local(_) => None,
        }
    }

    /// The canonical path of the nodes that offer the names, for a reference in the collection `holder`.
    pub fn path(&self, holder: &Text) -> Path {
        let records = Path(vec![Segment::Key(self.collection().unwrap_or(holder).clone()), Segment::Any]);
        match self {
            Self::Keys(_) => records,
            Self::Values(_, path) | Self::Local(path) => records.join(&path.0),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keys(collection) => f.write_str(collection),
            Self::Values(collection, path) => write!(f, "/{collection}/*{path}"),
            Self::Local(path) => write!(f, ".{path}"),
        }
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Template(prefix, suffix), Self::Template(before, after)) => (prefix, suffix) == (before, after),
            (Self::Pattern(ours), Self::Pattern(theirs)) => ours.as_str() == theirs.as_str(),
            _ => false,
        }
    }
}

impl Form {
    /// Where the names stand in a string.
    pub(crate) fn names_in(&self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Template(prefix, suffix) => {
                let name = text.strip_prefix(prefix.as_str()).and_then(|rest| rest.strip_suffix(suffix.as_str()));
                name.filter(|name| !name.is_empty())
                    .map(|name| prefix.len()..prefix.len() + name.len())
                    .into_iter()
                    .collect()
            }
            Self::Pattern(pattern) => {
                pattern.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(0))?.range())).collect()
            }
        }
    }

    /// The string that is a reference to a name and nothing else.
    pub(crate) fn spell(&self, name: &str) -> Text {
        match self {
            Self::Template(prefix, suffix) => ecow::eco_format!("{prefix}{name}{suffix}"),
            Self::Pattern(_) => name.into(),
        }
    }
}

impl Reference {
    /// Every set of names that the declaration mentions.
    pub fn namespaces(&self) -> impl Iterator<Item = &Target> {
        let removals = match &self.dangling {
            Dangling::RemovedBy(target) => Some(target),
            Dangling::Refuse | Dangling::Keep => None,
        };
        self.targets.iter().chain(removals)
    }
}
