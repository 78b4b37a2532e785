//! What differs between two graphs or two schemas, and how far the version must move for that.

mod graph;
mod schema;
mod shape;

use std::fmt;

use restow_document::{Map, Text, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use graph::Graph;

use crate::bindings::{Bindings, Isolated};
use crate::path::{Path, Segment};
use crate::plan::RECORD_DEPTH;
use crate::record::{Place, Record, Schemas};
use crate::schema::Schema;
use crate::{Bump, Diagnostic};

/// What happened to a node, or to what a schema says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// It is gone.
    Removed,
    /// A record has another key or file, or a collection another name.
    Renamed,
    /// It is of another type or format.
    Retyped,
    /// A reference leads elsewhere, or is declared otherwise.
    Redirected,
    /// A record must have it, and need not before.
    Required,
    /// Less is allowed there.
    Narrowed,
    /// More is allowed there.
    Widened,
    /// A key, an id, a file name or a signature comes about in another way.
    Rederived,
    /// Anything else.
    Changed,
}

impl ChangeKind {
    /// What it needs unless a schema says otherwise.
    fn bump(self) -> Bump {
        match self {
            Self::Changed => Bump::Patch,
            Self::Added | Self::Widened => Bump::Minor,
            _ => Bump::Major,
        }
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One difference.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What happened.
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    /// The canonical path of the node. Between schemas, a wildcard stands for the key.
    pub path: Path,
    /// What it needs of the version. A major change is a breaking one.
    pub bump: Bump,
    /// The difference in a few words.
    pub detail: String,
    /// Whether restow carries it out by itself, so that it needs no operation.
    #[serde(rename = "automatic")]
    pub is_automatic: bool,
    /// The value before, between graphs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    /// The value after, between graphs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    /// Other nodes whose change can bring this one about, as the rename of a target does to a reference.
    #[serde(skip)]
    pub(crate) causes: Vec<Path>,
}

impl Change {
    fn new(kind: ChangeKind, path: Path, detail: impl fmt::Display) -> Self {
        let (bump, detail) = (kind.bump(), detail.to_string());
        Self { kind, path, bump, detail, is_automatic: false, old: None, new: None, causes: Vec::new() }
    }

    fn automatic(self) -> Self {
        Self { is_automatic: true, ..self }
    }

    fn caused_by(mut self, causes: impl IntoIterator<Item = Path>) -> Self {
        self.causes.extend(causes);
        self
    }

    /// Whether an operation must address it.
    pub fn needs_operation(&self) -> bool {
        self.bump == Bump::Major && !self.is_automatic
    }

    /// Takes the bump of the first entry under `bumps` that fits, in the collection of this name.
    fn reclassify(&mut self, schema: &Schema, collection: &str) -> Result<(), Diagnostic> {
        let rules = schema.collection(collection).map_or(&[][..], |own| &own.bumps);
        let key = |segment: &Segment| segment.key().cloned().unwrap_or_else(|| "*".into());
        let keys: Vec<Text> = self.path.0.iter().skip(RECORD_DEPTH).map(key).collect();
        for rule in rules.iter().filter(|rule| rule.kinds.is_empty() || rule.kinds.contains(&self.kind)) {
            if !rule.at.matches(&keys) || (rule.condition.is_some() && self.old.is_none() && self.new.is_none()) {
                continue;
            }
            let values = [("old", &self.old), ("new", &self.new)];
            let values: Map =
                values.into_iter().map(|(name, value)| (name, value.clone().unwrap_or_default())).collect();
            let subject = Record::create(Schemas::only(schema), Text::new(), Place::new("", ""), values.into(), None);
            let fits = Bindings::new(&subject, &Isolated).test(rule.condition.as_ref()).map_err(|problem| {
                let message = format!("an entry under `bumps` fails on `{}`: {}", self.path, problem.message);
                Diagnostic::new(problem.code, message).or_hint(problem.hint.clone())
            })?;
            if fits {
                self.bump = rule.bump;
                break;
            }
        }
        Ok(())
    }
}

/// The classified differences, in a fixed order.
#[derive(Clone, Debug, Default)]
pub struct ChangeSet {
    changes: Vec<Change>,
    /// How many leading segments of a canonical path its reader does not write.
    unwritten: usize,
}

impl ChangeSet {
    /// The changes, with canonical paths.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The changes, with paths as a plan writes them: from its root, for a document that has no schema.
    pub fn into_written(mut self) -> Vec<Change> {
        self.changes.iter_mut().for_each(|change| drop(change.path.0.drain(..self.unwritten)));
        self.changes
    }

    /// The least bump that covers every change; none if nothing differs.
    pub fn bump(&self) -> Option<Bump> {
        self.changes.iter().map(|change| change.bump).max()
    }

    pub(crate) fn written_path(&self, change: &Change) -> Path {
        Path(change.path.0[self.unwritten..].to_vec())
    }

    /// A change as a message names it.
    pub(crate) fn describe(&self, change: &Change) -> String {
        format!("`{}` is {} ({})", self.written_path(change), change.kind, change.detail)
    }
}
