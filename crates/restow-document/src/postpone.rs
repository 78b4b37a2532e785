//! Which edits need not be written one by one, because writing them together gives the same bytes.
//!
//! What a writer makes of an edit can depend on the text around it, and so on the edits before. These kinds do not:
//! a plain word for a key, a new scalar in the place of one on a single line, and a line of `word: word` that comes or
//! an entry that goes, in a YAML mapping with no loose lines that would have to find their owner.

use crate::layout::{NodeId, ROOT, Style};
use crate::lines::Lines;
use crate::splice::Source;
use crate::{Data, Document, Entry, Format, Map, Value, yaml};

/// Well within the length at which YAML spells a key in another way.
const LONGEST_WORD: usize = 100;

impl Document {
    /// Whether a further edit, from `before` to `after`, can be left unwritten like those that led to `before`.
    ///
    /// `before` is the root, or an `after` for which this held. If it holds, rewriting to `after` gives the bytes that
    /// rewriting and parsing after each edit would, and they read back as exactly `after`. A `false` proves nothing.
    pub fn can_postpone(&self, before: &Value, after: &Value) -> bool {
        let layout = &self.layout;
        let is_plain = layout.anchors.is_empty() && layout.hidden.is_empty() && layout.warnings.is_empty();
        let judge = Judge { document: self, source: Source::of(self) };
        is_plain && self.has_frame_of(self.syntax()) && judge.value(ROOT, [self.root(), before, after], false)
    }
}

struct Judge<'a> {
    document: &'a Document,
    source: Source<'a>,
}

impl Judge<'_> {
    /// The values at a node: as read, before the edit, and after it.
    fn value(&self, id: NodeId, [read, before, after]: [&Value; 3], is_in_list: bool) -> bool {
        if after.origin != read.origin {
            return false;
        }
        if before.is_same(after) {
            return spelled_alike(before, after);
        }
        let node = self.source.node(id);
        match (node.style, &read.data, &before.data, &after.data) {
            _ if !node.properties.is_empty() => false,
            (Style::Block | Style::Flow | Style::Section, Data::Map(read), Data::Map(before), Data::Map(after)) => {
                self.entries(id, [read, before, after], is_in_list)
            }
            (Style::Block | Style::Flow, Data::List(read), Data::List(before), Data::List(after)) => {
                let mut items = read.iter().zip(before).zip(after);
                read.len() == after.len()
                    && items.all(|((read, before), after)| {
                        self.source
                            .layout
                            .find(read.origin)
                            .is_some_and(|id| self.value(id, [read, before, after], true))
                    })
            }
            (Style::Plain | Style::SingleQuoted | Style::DoubleQuoted, ..) if id != ROOT => {
                let spelling = self.source.text.cut(node.value);
                // A scalar passes its quotes on, so a second change must find them as the first did.
                let is_like_read = || {
                    std::mem::discriminant(&read.data) == std::mem::discriminant(&before.data)
                        && word_of(before).is_some()
                        && word_of(read).is_some_and(|word| spells(spelling, word))
                };
                !spelling.has_break() && reads_back(after) && (before.is_same(read) || is_like_read())
            }
            _ => false,
        }
    }

    fn entries(&self, id: NodeId, [read, before, after]: [&Map; 3], is_in_list: bool) -> bool {
        let layout = self.source.layout;
        let is_new = |entry: &Entry| layout.find(entry.origin).is_none();
        let (mut reads, mut befores) = (read.iter(), before.iter());
        let mut kept = 0;
        for entry in after.iter().filter(|entry| !is_new(entry)) {
            let is_own = |other: &&Entry| other.origin == entry.origin;
            let (Some(read), Some(before), Some(id)) =
                (reads.find(is_own), befores.find(is_own), layout.find(entry.origin))
            else {
                return false;
            };
            let is_local = (before.key == entry.key || self.can_rename(id, &read.key, &entry.key))
                && self.value(id, [&read.value, &before.value, &entry.value], is_in_list);
            if !is_local {
                return false;
            }
            kept += 1;
        }
        let is_simple_line = |entry: &Entry| {
            let earlier = before.entry(&entry.key);
            // A new entry would take over the lines of an old one with its key.
            layout.find(entry.value.origin).is_none()
                && earlier.map_or_else(|| is_word(&entry.key) && read.entry(&entry.key).is_none(), is_new)
                && (earlier.is_some_and(|earlier| {
                    earlier.value.is_same(&entry.value) && spelled_alike(&earlier.value, &entry.value)
                }) || word_of(&entry.value).is_some())
        };
        let has_same_members = kept == read.len() && kept == after.len();
        // Items are told apart by the origins of what they hold, which a new entry has only once it is written.
        has_same_members
            || (kept > 0
                && !is_in_list
                && self.has_tidy_lines(id)
                && after.iter().filter(|entry| is_new(entry)).all(is_simple_line))
    }

    fn can_rename(&self, id: NodeId, read: &str, new: &str) -> bool {
        let node = self.source.node(id);
        let is_named_once = !matches!(node.style, Style::Section | Style::Implied | Style::Dotted | Style::Sections);
        is_named_once
            && node.head.start() == node.key.start()
            && spells(self.source.text.cut(node.key), read)
            && is_word(read)
            && is_word(new)
    }

    /// Whether a node is a block mapping, in YAML whose every line belongs to one entry and ends alike.
    fn has_tidy_lines(&self, id: NodeId) -> bool {
        let (Source { text, layout, .. }, node) = (self.source, self.source.node(id));
        let is_tidy = |line: &str| {
            let content = line.without_break();
            let is_loose = matches!(content.trim_ascii_start().bytes().next(), None | Some(b'#' | b'?' | b':' | b'%'));
            !is_loose && line.onward(content.len()) == self.document.newline
        };
        let is_all_tidy = || {
            layout.nodes.iter().all(|node| node.style != Style::BlockScalar)
                && text.line_ranges().all(|line| is_tidy(text.cut(line)))
        };
        self.document.language() == Format::Yaml
            && node.style == Style::Block
            && text.starts_line(node.value.start())
            && self.source.studies().is_some_and(|studies| *studies.has_tidy_lines.get_or_init(is_all_tidy))
    }
}

/// Equal numbers can differ in their text.
fn spelled_alike(before: &Value, after: &Value) -> bool {
    match (&before.data, &after.data) {
        (Data::Number(before), Data::Number(after)) => before.as_str() == after.as_str(),
        _ => true,
    }
}

/// Whether text needs neither quotes nor escapes in any format, as a key or in YAML.
fn is_word(text: &str) -> bool {
    text.len() <= LONGEST_WORD
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && yaml::is_plain_string(text)
}

/// The one spelling of a boolean, an integer or a word.
fn word_of(value: &Value) -> Option<&str> {
    match &value.data {
        Data::Bool(flag) => Some(if *flag { "true" } else { "false" }),
        Data::Number(number) => Some(number.as_str()).filter(|text| text.parse::<i64>().is_ok() && *text != "-0"),
        Data::String(text) => Some(text.as_str()).filter(|text| is_word(text)),
        _ => None,
    }
}

fn spells(spelling: &str, word: &str) -> bool {
    let within = |quote| spelling.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(spelling) == word
}

/// Whether every format can hold a value on one line, and gives it back as the same kind with the same text.
fn reads_back(value: &Value) -> bool {
    match &value.data {
        Data::String(text) => !text.contains(char::is_control),
        _ => word_of(value).is_some(),
    }
}
