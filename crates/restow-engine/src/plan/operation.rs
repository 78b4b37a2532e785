//! One compiled operation.

use restow_document::{Map, Origin, Place, Text, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::definition::{Definition, Written};
use crate::expr::Expr;
use crate::path::{Path, Segment};
use crate::record::Pseudo;
use crate::{Diagnostic, OperationId};

/// The segments of a canonical path that name a record: its collection and its key.
pub const RECORD_DEPTH: usize = 2;

/// The closed set of operations, version 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[expect(missing_docs, reason = "see `Action`")]
pub enum OperationType {
    RemoveNode,
    AddNode,
    RenameNode,
    ModifyAttribute,
    TransformValue,
    AddEdge,
    RemoveEdge,
}

/// What to do when the key that an operation would create is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum IfExists {
    /// The value that is there stays.
    Keep,
    /// The new value takes its place.
    Replace,
    /// Mappings are joined by key, and other values into one list without repeats.
    Merge,
}

/// Where a new key goes in its mapping.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Position {
    /// Last, or in the place of the key that it replaces.
    #[default]
    Natural,
    /// After this key, if it is there.
    After(Text),
    /// Before this key, if it is there.
    Before(Text),
}

/// An operation that is ready to run.
#[derive(Clone, Debug)]
pub struct Operation {
    /// Its index and path as declared.
    pub id: OperationId,
    /// Where it stands in its file.
    pub origin: Option<Origin>,
    /// The canonical path of the nodes that it writes, an attribute included.
    pub target: Path,
    /// How many leading segments of `target` must be there already.
    pub existing: usize,
    /// What it does.
    pub action: Action,
    /// Where this is false, it does nothing.
    pub condition: Option<Expr>,
    /// Where a key that it creates goes.
    pub position: Position,
    /// What it does when that key is there; by default, fail.
    pub if_exists: Option<IfExists>,
    /// Whether a string that it writes is a date.
    pub as_date: bool,
    /// Whether it may change other values through an alias.
    pub through_aliases: bool,
}

/// What an [`Operation`] does.
#[derive(Clone, Debug)]
pub enum Action {
    /// Removes nodes.
    Remove,
    /// Creates nodes.
    Add(Source),
    /// Moves nodes.
    Rename(Destination),
    /// Creates or overwrites nodes.
    Set(Source),
    /// Changes values.
    Transform {
        /// Gives each new value.
        with: Source,
        /// The keys that the new value may lack.
        may_remove: Vec<Path>,
    },
    /// Makes a reference to the node at this canonical path.
    AddEdge(Vec<Text>),
    /// Removes a reference.
    RemoveEdge {
        /// The canonical path of its target.
        to: Vec<Text>,
        /// Whether a later operation fills the attribute again, so that it keeps its place.
        redirected: bool,
    },
}

/// Where a written value comes from.
#[derive(Clone, Debug)]
pub enum Source {
    /// The plan holds it.
    Literal(Value),
    /// An expression gives it.
    Computed(Expr),
    /// The old value is looked up.
    Mapped(Map),
}

/// Where a rename leads.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The canonical path.
    pub path: Path,
    /// For each of its wildcards, which of the source's it repeats.
    pub repeats: Vec<usize>,
}

impl Position {
    pub(crate) fn of(file: &Definition, after: Option<&Written>, before: Option<&Written>) -> Result<Self, Diagnostic> {
        match (after, before) {
            (None, None) => Ok(Self::Natural),
            (Some(key), None) => Ok(Self::After(key.text.clone())),
            (None, Some(key)) => Ok(Self::Before(key.text.clone())),
            (Some(_), Some(key)) => Err(file.invalid(key.origin, "give `after` or `before`, not both")),
        }
    }

    pub(crate) fn place(&self) -> Place<'_> {
        match self {
            Self::Natural => Place::Last,
            Self::After(key) => Place::After(key),
            Self::Before(key) => Place::Before(key),
        }
    }
}

impl Action {
    /// What the short form calls it.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Remove => "remove",
            Self::Add(_) => "add",
            Self::Rename(_) => "rename",
            Self::Set(_) => "set",
            Self::Transform { .. } => "transform",
            Self::AddEdge(_) => "add edge",
            Self::RemoveEdge { .. } => "remove edge",
        }
    }
}

impl Operation {
    /// Its phase in a long-form plan, from 1 to 5.
    pub fn phase(&self) -> u8 {
        match self.action {
            Action::Remove => 1,
            Action::Add(_) | Action::Rename(_) => 2,
            Action::Set(_) => 3,
            Action::Transform { .. } => 4,
            Action::AddEdge(_) | Action::RemoveEdge { .. } => 5,
        }
    }

    /// Where it moves nodes to, if it is a rename.
    pub fn destination(&self) -> Option<&Path> {
        match &self.action {
            Action::Rename(destination) => Some(&destination.path),
            _ => None,
        }
    }

    /// The canonical paths that it changes.
    pub fn writes(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.target).chain(self.destination())
    }

    /// Whether it takes the nodes at its path away.
    pub(crate) fn takes(&self) -> bool {
        matches!(self.action, Action::Remove | Action::Rename(_))
    }

    /// The canonical path at which it leaves a value.
    pub(crate) fn fills(&self) -> Option<&Path> {
        if self.takes() { self.destination() } else { Some(&self.target) }
    }

    /// Its expressions.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let computed = match &self.action {
            Action::Add(Source::Computed(expr))
            | Action::Set(Source::Computed(expr))
            | Action::Transform { with: Source::Computed(expr), .. } => Some(expr),
            _ => None,
        };
        self.condition.iter().chain(computed)
    }

    /// Whether an expression of its looks at other records.
    pub(crate) fn follows(&self) -> bool {
        self.expressions().any(Expr::follows)
    }

    /// Whether its path has no wildcard, so that it is an error if nothing is there.
    pub(crate) fn is_literal(&self) -> bool {
        self.target.wildcards() == 0
    }

    /// The part of its path inside a record.
    pub(crate) fn inner(&self) -> &[Segment] {
        self.target.0.get(RECORD_DEPTH..).unwrap_or_default()
    }

    pub(crate) fn is_edge(&self) -> bool {
        matches!(self.action, Action::AddEdge(_) | Action::RemoveEdge { .. })
    }

    /// Whether it makes the one record that it names, if that is not there.
    pub(crate) fn creates_record(&self) -> bool {
        matches!(self.action, Action::Add(_) | Action::Set(_)) && self.inner().is_empty() && self.is_literal()
    }

    /// Whether it gives whole records another key or collection.
    pub(crate) fn renames_record(&self) -> bool {
        self.inner().is_empty() && self.destination().is_some_and(|to| to.0.len() == RECORD_DEPTH)
    }

    /// Whether it carries nodes from one record to another, as a split or a join does.
    pub(crate) fn crosses_records(&self) -> bool {
        let Action::Rename(to) = &self.action else { return false };
        let own = self.target.0[..RECORD_DEPTH].iter().filter(|step| step.key().is_none()).count();
        let stays = to.path.0[..RECORD_DEPTH] == self.target.0[..RECORD_DEPTH]
            && to.repeats.iter().copied().take(own).eq(0..own);
        !stays && !self.renames_record()
    }

    /// Whether it can make a file appear, go or change its name.
    pub(crate) fn moves_files(&self) -> bool {
        let names_file =
            |path: &Path| matches!(Pseudo::at(&path.0[RECORD_DEPTH..]), Some(Pseudo::File | Pseudo::Store));
        (self.inner().is_empty() && matches!(self.action, Action::Remove))
            || self.renames_record()
            || self.creates_record()
            || self.crosses_records()
            || self.writes().any(names_file)
    }
}
