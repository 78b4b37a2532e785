//! The comments of values that come from other documents, as in a join. A writer knows only its own source, so these
//! are added to its result.

use std::borrow::Cow;

use foldhash::HashMap;

use super::comments::{Carried, FOOTER, Side};
use super::{New, Source};
use crate::layout::{Node, ROOT, Style};
use crate::lines::Lines;
use crate::{Document, Format, Rewritten, Value, verify};

impl Rewritten {
    /// Adds the comments that the values of `root`, which this was written from, had in other documents. Those that find
    /// no place are counted.
    ///
    /// `cut_from` is the source that [`Document::create`] was given, and `guests` are any others.
    pub fn add_comments<'a>(
        &mut self,
        root: &Value,
        cut_from: Option<&'a Document>,
        guests: impl IntoIterator<Item = &'a Document>,
    ) {
        let output = &self.document;
        let marker = match output.language() {
            Format::Yaml | Format::Toml => Some("#"),
            Format::Jsonc => Some("//"),
            Format::Markdown | Format::Json | Format::JsonLines => None,
        };
        let carried = |document: &'a Document| (document.layout.number(), Carried::from(Source::of(document)));
        let mut homes: HashMap<_, _> = guests.into_iter().chain(cut_from).map(carried).collect();
        homes.retain(|_, home| !home.is_empty());
        if homes.is_empty() {
            return;
        }
        let written = cut_from.filter(|_| marker.is_some()).map(|source| source.layout.number());
        let mut search = Search { output: Source::of(output), homes, written, found: Vec::new() };
        search.visit(New::item(root), output.root(), None);
        let found = search.found;
        let text = marker.filter(|_| !found.is_empty()).map(|marker| with_comments(output, &found, marker));
        let body = output.body().unwrap_or_default();
        match text.and_then(|text| verify::read_back(text, output.syntax(), output.root(), body, false).ok()) {
            Some(document) => self.document = document,
            None => self.lost_comments += found.len(),
        }
    }
}

/// One line of a comment, with its place in the output's data.
struct Comment<'a> {
    at: usize,
    /// None at the end of a line.
    indentation: Option<&'a str>,
    text: Cow<'a, str>,
}

struct Search<'a> {
    output: Source<'a>,
    /// By the numbers of their documents.
    homes: HashMap<u32, Carried<'a>>,
    /// The document whose inner comments the writer has taken along.
    written: Option<u32>,
    found: Vec<Comment<'a>>,
}

impl Search<'_> {
    /// `outer` is the document that the member's parent came from.
    fn visit(&mut self, member: New<'_>, read: &Value, outer: Option<u32>) {
        let Some(id) = self.output.layout.find(read.origin) else { return };
        let origin = member.origin.or(member.value.origin);
        let number = origin.map(|origin| origin.document());
        let is_written = number == self.written && id != ROOT;
        if let Some(home) = number.filter(|_| !is_written).and_then(|number| self.homes.get_mut(&number)) {
            let (text, node) = (self.output.text, self.output.node(id));
            let line = text.line_start(node.head.start());
            let on_own_line = |at| (at, Some(text.indentation(line)));
            // The comments above an entry stay behind when it moves, and those inside it go along.
            let above = home.place(origin, Side::Above).filter(|_| number == outer);
            let beside = home.place(origin, Side::Beside);
            let footer = beside.filter(|(own, _)| *own == ROOT && number != self.written).map(|_| FOOTER);
            for (place, (at, indentation)) in [
                (above, on_own_line(line)),
                (beside, if id == ROOT { on_own_line(0) } else { (end_of_first_line(text, node), None) }),
                (footer, on_own_line(text.next_line(node.value.end()))),
            ] {
                self.found.extend(home.take(place).into_iter().map(|text| Comment { at, indentation, text }));
            }
        }
        let number = member.value.origin.map(|origin| origin.document());
        for (at, inner) in New::members(member.value).enumerate() {
            let read = inner.key.map_or_else(|| read.as_list()?.get(at), |key| read.get(key));
            read.into_iter().for_each(|read| self.visit(inner, read, number));
        }
    }
}

/// Where a comment beside a member goes.
fn end_of_first_line(text: &str, node: Node) -> usize {
    let is_one_token = matches!(node.style, Style::Plain | Style::SingleQuoted | Style::DoubleQuoted | Style::Flow);
    text.line_end(if is_one_token { node.value.end() } else { node.head.start() })
}

fn with_comments(document: &Document, comments: &[Comment<'_>], marker: &str) -> String {
    let mut ordered: Vec<_> = comments.iter().collect();
    ordered.sort_by_key(|comment| (comment.at, comment.indentation.is_some()));
    let (mut out, mut copied) = (String::new(), 0);
    for Comment { at, indentation, text } in ordered {
        let at = document.data.start + at;
        out.push_str(document.text().cut(std::mem::replace(&mut copied, at)..at));
        match indentation {
            Some(indentation) => {
                super::end_line(&mut out, document.newline);
                out.extend([indentation, marker, text, document.newline]);
            }
            None => out.extend([" ", marker, text]),
        }
    }
    out + document.text().onward(copied)
}
