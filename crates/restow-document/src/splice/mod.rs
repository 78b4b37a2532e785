//! What every format's writer shares: the old text, the pairing of old members with new, and brackets and commas.
//!
//! A writer walks the old tree and the new one together and copies the text of whatever is the same. Origins only say
//! where to look for a text. The values decide whether it is used.

mod align;
mod brackets;
mod comments;
mod guests;

use std::sync::{LazyLock, OnceLock};

pub(crate) use align::{Step, align};
pub(crate) use brackets::{Bracketed, splice_brackets};
pub(crate) use comments::{Carried, Comments, lost_comments};

use crate::layout::{Layout, NO_NODE, Node, NodeId, ROOT, Style};
use crate::lines::Lines;
use crate::{Document, Entry, Format, Map, Origin, Text, Value, YamlVersion, json, yaml};

/// How to write.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) format: Format,
    pub(crate) yaml: YamlVersion,
    pub(crate) newline: &'static str,
    pub(crate) is_front_matter: bool,
    pub(crate) through_aliases: bool,
    /// Spell new text in forms that their surroundings cannot affect, such as a string on one line.
    pub(crate) is_cautious: bool,
}

/// What writing found out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    /// Whether some alias now gives another value than the new tree has there.
    pub(crate) changed_aliases: bool,
}

/// An entry, an item or the root as it was read.
#[derive(Clone, Copy)]
pub(crate) struct Old<'a> {
    pub(crate) id: NodeId,
    pub(crate) key: Option<&'a str>,
    pub(crate) value: &'a Value,
}

/// An entry, an item or the root as it should be.
#[derive(Clone, Copy)]
pub(crate) struct New<'a> {
    pub(crate) key: Option<&'a str>,
    pub(crate) value: &'a Value,
    /// Where the whole member comes from, which may not be where its value does.
    pub(crate) origin: Option<Origin>,
}

impl<'a> New<'a> {
    pub(crate) fn entry(entry: &'a Entry) -> Self {
        Self { key: Some(&entry.key), value: &entry.value, origin: entry.origin }
    }

    pub(crate) fn item(value: &'a Value) -> Self {
        Self { key: None, value, origin: value.origin }
    }

    /// The entries or items of a collection.
    pub(crate) fn members(value: &'a Value) -> impl Iterator<Item = Self> {
        let (mut entries, mut items) = (value.as_map().map(Map::iter), value.as_list().unwrap_or_default().iter());
        std::iter::from_fn(move || match &mut entries {
            Some(entries) => entries.next().map(Self::entry),
            None => items.next().map(Self::item),
        })
    }

    /// The member that a move put within newly made mappings, or else this one.
    pub(crate) fn innermost(self) -> Self {
        let first = self.value.as_map().filter(|_| self.origin.is_none()).and_then(|map| map.iter().next());
        first.map_or(self, |entry| Self::entry(entry).innermost())
    }
}

/// A value, with its key if it is an entry's.
type Member = (Option<Text>, Value);

/// What takes a pass over a whole document to find out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Studies {
    /// What was read at each node.
    members: OnceLock<Vec<Option<Member>>>,
    pub(crate) comments: OnceLock<Comments>,
    pub(crate) yaml_habits: OnceLock<yaml::Habits>,
    pub(crate) json_habits: OnceLock<json::Habits>,
    pub(crate) has_tidy_lines: OnceLock<bool>,
}

/// The document whose text a writer may copy.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) document: Option<&'a Document>,
    /// The part that holds the tree.
    pub(crate) text: &'a str,
    pub(crate) layout: &'a Layout,
}

impl<'a> Source<'a> {
    pub(crate) fn of(document: &'a Document) -> Self {
        Self { document: Some(document), text: document.text().cut(document.data.clone()), layout: &document.layout }
    }

    /// No text to copy: everything is spelled afresh.
    pub(crate) fn none() -> Self {
        static EMPTY: LazyLock<Layout> = LazyLock::new(|| Layout::empty(0).1);
        Self { document: None, text: "", layout: &EMPTY }
    }

    pub(crate) fn node(&self, id: NodeId) -> Node {
        self.layout.node(id)
    }

    /// The style of the collection that a node is in.
    pub(crate) fn parent_style(&self, id: NodeId) -> Style {
        self.node(self.node(id).parent).style
    }

    pub(crate) fn studies(&self) -> Option<&'a Studies> {
        self.document.map(|document| &**document.studies.get_or_init(Box::default))
    }

    /// What was read at an origin, if it is one of this document.
    pub(crate) fn original(&self, origin: Option<Origin>) -> Option<Old<'a>> {
        let (id, document) = (self.layout.find(origin)?, self.document?);
        let members = self.studies()?.members.get_or_init(|| {
            let mut members = vec![None; self.layout.nodes.len()];
            self.index(NO_NODE, None, document.root(), &mut members);
            members
        });
        let (key, value) = members.get(id as usize)?.as_ref()?;
        Some(Old { id, key: key.as_deref(), value })
    }

    fn index(&self, parent: NodeId, key: Option<&Text>, value: &Value, members: &mut [Option<Member>]) {
        let Some(id) = self.layout.find_child(parent, value.origin) else { return };
        members[id as usize] = Some((key.cloned(), value.clone()));
        value.as_list().unwrap_or_default().iter().for_each(|item| self.index(id, None, item, members));
        for entry in value.as_map().iter().flat_map(|map| map.iter()) {
            self.index(id, Some(&entry.key), &entry.value, members);
        }
    }

    /// The end of the comment that starts at a position between tokens.
    pub(crate) fn comment_end(&self, at: usize) -> Option<usize> {
        let has_slashes = || self.document.is_some_and(|document| document.language() == Format::Jsonc);
        match (self.text.byte(at), self.text.byte(at + 1)) {
            (b'#', _) => Some(self.text.line_end(at)),
            (b'/', b'/') if has_slashes() => Some(self.text.line_end(at)),
            (b'/', b'*') if has_slashes() => self.text.onward(at + 2).find("*/").map(|length| at + length + 4),
            _ => None,
        }
    }

    /// The spaces and tabs before a position, if nothing else is before it on its line.
    pub(crate) fn own_indentation(&self, at: usize) -> Option<&'a str> {
        self.text.starts_line(at).then(|| self.text.indentation(at))
    }
}

impl<'a> Old<'a> {
    pub(crate) fn root(document: &'a Document) -> Self {
        Self { id: ROOT, key: None, value: document.root() }
    }
}

/// Changes the indentation of every line that starts after `mark`, from one to another. Empty lines stay empty.
pub(crate) fn reindent(out: &mut String, mark: usize, from: &str, to: &str) {
    if from == to {
        return;
    }
    let rest = out.split_off(out.next_line(mark));
    for line in rest.line_ranges().map(|line| rest.cut(line)) {
        let shared = line.bytes().zip(from.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
        if !line.without_break().is_empty() {
            // A line left of the old margin, such as a comment, stays as far left of the new one.
            out.push_str(to.cut(0..to.len().saturating_sub(from.len() - shared)));
        }
        out.push_str(line.onward(shared));
    }
}

/// Ends the line, unless it has ended.
pub(crate) fn end_line(out: &mut String, newline: &str) {
    if !out.is_empty() && !out.ends_with_break() {
        out.push_str(newline);
    }
}

/// Takes off the last line end if the old text had none.
pub(crate) fn match_final_break(out: &mut String, old: &str) {
    if !old.is_empty() && !old.ends_with_break() {
        out.truncate(out.without_break().len());
    }
}
