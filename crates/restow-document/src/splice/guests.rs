//! The comments and tags of values that come from other documents, as in a split or a join. A writer knows only its own
//! source, so what it left out is added to its result, or else counted.

use std::borrow::Cow;

use foldhash::HashMap;

use super::comments::{Carried, FOOTER, Side, lines_in};
use super::{New, Source};
use crate::layout::{Node, NodeId, ROOT, Style};
use crate::lines::Lines;
use crate::{Document, Entry, Format, Origin, Rewritten, Value, verify, yaml};

impl Rewritten {
    /// Adds the comments and tags that some entries had in their documents, and counts those that find no place.
    ///
    /// `root` is what this was written from, and `cut_from` the source that [`Document::create`] was given.
    pub fn welcome<'a>(
        &mut self,
        root: &Value,
        cut_from: Option<&Document>,
        guests: impl Iterator<Item = (&'a Document, &'a Entry)> + Clone,
    ) {
        let home = |(document, _): (&'a Document, _)| (document.layout.number(), Carried::from(Source::of(document)));
        let output = &self.document;
        let mut search = Search {
            output,
            homes: guests.clone().map(home).collect(),
            cut_from: cut_from.map(|source| source.layout.number()),
            written: HashMap::default(),
            additions: Vec::new(),
            lost_comments: 0,
            lost_tags: 0,
        };
        for line in cut_from.iter().flat_map(|_| lines_in(Source::of(output))) {
            *search.written.entry(line.trim().to_owned()).or_default() += 1;
        }
        search.visit(New::item(root), output.root(), None);
        let left: usize = guests.map(|(_, entry)| search.count_left(New::entry(entry), None)).sum();
        self.lost_comments += search.lost_comments + left;
        self.lost_tags += search.lost_tags;
        let mut additions = search.additions;
        if additions.is_empty() {
            return;
        }
        additions.sort_by_key(|addition| (addition.at, addition.kind));
        let body = output.body().unwrap_or_default();
        match verify::read_back(with_additions(output, &additions), output.syntax(), output.root(), body, false) {
            Ok(document) => self.document = document,
            Err(_) => {
                let tags = additions.iter().filter(|addition| addition.kind == Kind::Tag).count();
                self.lost_tags += tags;
                self.lost_comments += additions.len() - tags;
            }
        }
    }
}

/// Some text, with its place in the output's data.
struct Addition {
    at: usize,
    kind: Kind,
    text: String,
}

/// In the order that they take at one place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Tag,
    EndOfLine,
    Line,
}

struct Search<'a, 'o> {
    output: &'o Document,
    /// By the numbers of their documents.
    homes: HashMap<u32, Carried<'a>>,
    cut_from: Option<u32>,
    /// How often the writer has taken each line of a comment along from there.
    written: HashMap<String, usize>,
    additions: Vec<Addition>,
    lost_comments: usize,
    lost_tags: usize,
}

fn document_of(origin: Option<Origin>) -> Option<u32> {
    origin.map(|origin| origin.document())
}

impl<'a> Search<'a, '_> {
    /// `outer` is the document that the member's parent came from.
    fn visit(&mut self, member: New<'_>, read: &Value, outer: Option<u32>) {
        let Some(id) = self.output.layout.find(read.origin) else { return };
        let origin = member.origin.or(member.value.origin);
        self.add_tag(member.value, id);
        // The comments above an entry stay behind when it moves, unless it becomes a record.
        if document_of(origin) == outer || id == ROOT {
            self.add_comments(origin, Side::Above, id);
        }
        self.add_comments(origin, Side::Amid, id);
        self.add_comments(origin, Side::Beside, id);
        for (at, inner) in New::members(member.value).enumerate() {
            let read = inner.key.map_or_else(|| read.as_list()?.get(at), |key| read.get(key));
            read.into_iter().for_each(|read| self.visit(inner, read, document_of(member.value.origin)));
        }
        self.add_comments(origin, Side::Below, id);
    }

    /// The comments of a member that [`Self::visit`] has not placed.
    fn count_left(&mut self, member: New<'_>, outer: Option<u32>) -> usize {
        let origin = member.origin.or(member.value.origin);
        let sides = [Side::Above, Side::Amid, Side::Beside, Side::Below]
            .into_iter()
            .skip(usize::from(document_of(origin) != outer));
        let own: usize = sides.map(|side| self.take(origin, side).len()).sum();
        let inner = New::members(member.value).map(|inner| self.count_left(inner, document_of(member.value.origin)));
        own + inner.sum::<usize>()
    }

    /// The lines at one side of a member, less those that are in the output already.
    fn take(&mut self, origin: Option<Origin>, side: Side) -> Vec<Cow<'a, str>> {
        let Some(home) = document_of(origin).and_then(|number| self.homes.get_mut(&number)) else { return Vec::new() };
        let place = home.place(origin, side).map(|place| if place == (ROOT, Side::Below) { FOOTER } else { place });
        let mut lines = home.take(place);
        if document_of(origin) == self.cut_from {
            let written = &mut self.written;
            lines
                .retain(|line| written.get_mut(line.trim()).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
        }
        lines
    }

    fn add_comments(&mut self, origin: Option<Origin>, side: Side, id: NodeId) {
        let lines = self.take(origin, side);
        let marker = match self.output.language() {
            Format::Yaml | Format::Toml => "#",
            Format::Jsonc => "//",
            Format::Markdown | Format::Json | Format::JsonLines => return self.lost_comments += lines.len(),
        };
        for line in lines {
            let Source { text, layout, .. } = Source::of(self.output);
            let node = layout.node(id);
            let own_line = |at, like| (at, Kind::Line, text.indentation(text.line_start(like)));
            let (at, kind, margin) = match side {
                Side::Above | Side::Amid | Side::Beside if id == ROOT => (0, Kind::Line, ""),
                Side::Above | Side::Amid => own_line(text.line_start(node.head.start()), node.head.start()),
                Side::Beside => (end_of_first_line(text, node), Kind::EndOfLine, " "),
                Side::Below => own_line(text.next_line(node.value.end()), node.value.start()),
            };
            self.additions.push(Addition { at, kind, text: [margin, marker, &line].concat() });
        }
    }

    fn add_tag(&mut self, value: &Value, id: NodeId) {
        let home = document_of(value.origin).and_then(|number| self.homes.get(&number));
        let Some(tag) = home.and_then(|home| yaml::own_tag(home.source, value)) else { return };
        let (text, node) = (Source::of(self.output).text, self.output.layout.node(id));
        let (at, text) = match node.style {
            _ if text.cut(node.properties).contains(tag) => return,
            _ if self.output.language() != Format::Yaml => return self.lost_tags += 1,
            Style::Block if id == ROOT => (0, [tag, self.output.newline].concat()),
            // Before a block that starts on the line of its dash, it would be the first key's.
            Style::Block if !text.starts_line(node.value.start()) => return self.lost_tags += 1,
            Style::Block => (node.head.end(), format!(" {tag}")),
            _ => (node.value.start(), format!("{tag} ")),
        };
        self.additions.push(Addition { at, kind: Kind::Tag, text });
    }
}

/// Where a comment beside a member goes.
fn end_of_first_line(text: &str, node: Node) -> usize {
    let is_one_token = matches!(node.style, Style::Plain | Style::SingleQuoted | Style::DoubleQuoted | Style::Flow);
    text.line_end(if is_one_token { node.value.end() } else { node.head.start() })
}

fn with_additions(document: &Document, additions: &[Addition]) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for Addition { at, kind, text } in additions {
        let at = document.data.start + at;
        out.push_str(document.text().cut(std::mem::replace(&mut copied, at)..at));
        if *kind == Kind::Line {
            super::end_line(&mut out, document.newline);
        }
        out.extend([text.as_str(), if *kind == Kind::Line { document.newline } else { "" }]);
    }
    out + document.text().onward(copied)
}
