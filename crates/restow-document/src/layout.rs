//! Where each value lies in the text and how it is written. Every format's reader fills the same table.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::Problem;
use crate::{Data, Entry, Error, Map, Text, Value};

/// Names the piece of a parsed document that a value or an entry was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    document: NonZeroU32,
    /// Twice the node's number, plus one for its key.
    part: u32,
}

impl Origin {
    /// The key beside this value.
    pub(crate) fn key(self) -> Self {
        Self { part: self.part | 1, ..self }
    }

    pub(crate) fn is_key(self) -> bool {
        self.part & 1 == 1
    }

    /// The number of its document.
    pub(crate) fn document(self) -> u32 {
        self.document.get()
    }

    fn node(self) -> NodeId {
        self.part >> 1
    }
}

pub(crate) type NodeId = u32;

pub(crate) const ROOT: NodeId = 0;

/// The parent of the root.
pub(crate) const NO_NODE: NodeId = NodeId::MAX;

/// A range of bytes. The size limit keeps every position within 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub(crate) fn start(self) -> usize {
        self.start as usize
    }

    pub(crate) fn end(self) -> usize {
        self.end as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start >= self.end
    }
}

impl From<Span> for Range<usize> {
    fn from(span: Span) -> Self {
        span.start()..span.end()
    }
}

/// How a value is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Style {
    /// Not at all: YAML's omitted null, or a document with nothing in it.
    #[default]
    Omitted,
    /// A scalar that is not one of YAML's quoted or block scalars.
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// A YAML scalar after `|` or `>`.
    BlockScalar,
    Alias,
    /// A YAML collection laid out by indentation.
    Block,
    /// A collection in brackets.
    Flow,
    /// A YAML mapping of one entry in a flow sequence, without braces.
    Pair,
    /// A TOML table with a header, or the root.
    Section,
    /// A TOML table that is named only in the headers of tables within it.
    Implied,
    /// A TOML table made by dotted keys.
    Dotted,
    /// A TOML array of tables with `[[headers]]`.
    Sections,
}

/// One entry or item, or the root.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    /// From its first byte to the end of the `:`, `=` or `-` before its value.
    pub(crate) head: Span,
    /// The key alone, with its quotes.
    pub(crate) key: Span,
    /// YAML's anchor and tag.
    pub(crate) properties: Span,
    /// The value alone. A block ends with its last value, before any comment.
    pub(crate) value: Span,
    pub(crate) parent: NodeId,
    pub(crate) style: Style,
    /// Whether it is or holds an anchor or an alias, so that its text depends on other text.
    pub(crate) is_linked: bool,
}

/// An entry that is in the text but not in the tree.
#[derive(Clone, Debug)]
pub(crate) struct Hidden {
    pub(crate) node: NodeId,
    pub(crate) parent: NodeId,
    pub(crate) reason: Hiding,
}

impl Hidden {
    /// The value of `<<`, if it is that.
    pub(crate) fn merge(&self) -> Option<&Value> {
        match &self.reason {
            Hiding::Merge(merge) => Some(merge),
            Hiding::Duplicate(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Hiding {
    /// A later entry has this key.
    Duplicate(Text),
    /// It is `<<`, with this mapping or list of mappings.
    Merge(Value),
}

/// The nodes of one document. Positions count from the start of its data, after any byte order mark or fence.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    document: NonZeroU32,
    pub(crate) nodes: Vec<Node>,
    /// In order of their parents.
    pub(crate) hidden: Vec<Hidden>,
    /// The name of each YAML anchor with its value, in the order of the text.
    pub(crate) anchors: Vec<(Span, Value)>,
    pub(crate) statements: crate::toml::Statements,
    pub(crate) warnings: Vec<Error>,
}

impl Layout {
    pub(crate) fn new(text_length: usize) -> Self {
        Self {
            document: next_document(),
            nodes: Vec::with_capacity((text_length / 12).clamp(1, 1024)),
            hidden: Vec::new(),
            anchors: Vec::new(),
            statements: Default::default(),
            warnings: Vec::new(),
        }
    }

    /// A document with nothing in it, which reads as an empty mapping whose first key goes at `at`.
    pub(crate) fn empty(at: usize) -> (Value, Self) {
        let mut layout = Self::new(0);
        let span = Span::new(at, at);
        let root = layout.push(Node { head: span, value: span, parent: NO_NODE, ..Node::default() });
        (layout.value(root, Data::Map(Map::default())), layout)
    }

    /// The number of the document, as its origins have it.
    pub(crate) fn number(&self) -> u32 {
        self.document.get()
    }

    pub(crate) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        (self.nodes.len() - 1) as NodeId
    }

    pub(crate) fn node(&self, id: NodeId) -> Node {
        self.nodes.get(id as usize).copied().unwrap_or_default()
    }

    pub(crate) fn update(&mut self, id: NodeId, change: impl FnOnce(&mut Node)) {
        self.nodes.get_mut(id as usize).map(change);
    }

    /// The value that was read at a node.
    pub(crate) fn value(&self, id: NodeId, data: Data) -> Value {
        Value { data, origin: Some(Origin { document: self.document, part: id << 1 }) }
    }

    /// The node that an origin names, if it is one of this document.
    pub(crate) fn find(&self, origin: Option<Origin>) -> Option<NodeId> {
        let origin = origin.filter(|origin| origin.document == self.document)?;
        Some(origin.node()).filter(|&id| (id as usize) < self.nodes.len())
    }

    /// The node that an origin names, if it is directly within `parent`.
    pub(crate) fn find_child(&self, parent: NodeId, origin: Option<Origin>) -> Option<NodeId> {
        self.find(origin).filter(|&id| self.node(id).parent == parent)
    }

    /// A node, its parent, and so on up to the root.
    pub(crate) fn lineage(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| (id != ROOT).then(|| self.node(id).parent))
    }

    pub(crate) fn hidden_in(&self, parent: NodeId) -> &[Hidden] {
        let start = self.hidden.partition_point(|hidden| hidden.parent < parent);
        let end = self.hidden.partition_point(|hidden| hidden.parent <= parent);
        self.hidden.get(start..end).unwrap_or_default()
    }

    /// Builds the mapping at a node, and notes its duplicate keys.
    pub(crate) fn map(&mut self, parent: NodeId, entries: Vec<Entry>) -> Map {
        Map::read(entries, |earlier, later| {
            if let (Some(node), Some(repeat)) = (self.find(earlier.origin), self.find(later.origin)) {
                self.warnings.push(Problem::DuplicateKey(earlier.key.clone()).at(self.node(repeat).key));
                self.hidden.push(Hidden { node, parent, reason: Hiding::Duplicate(earlier.key) });
            }
        })
    }
}

/// A number for a new document. Threads take them in blocks so as not to contend.
///
/// They wrap around. That is harmless: an origin only suggests a text, and the value decides whether it is used.
fn next_document() -> NonZeroU32 {
    const BLOCK: u32 = 1024;
    static NEXT_BLOCK: AtomicU32 = AtomicU32::new(0);
    thread_local!(static LAST: Cell<u32> = const { Cell::new(BLOCK - 1) });
    let block_is_spent = LAST.get() % BLOCK == BLOCK - 1;
    LAST.set(if block_is_spent { NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed) } else { LAST.get() } + 1);
    NonZeroU32::new(LAST.get()).unwrap_or(NonZeroU32::MIN)
}
