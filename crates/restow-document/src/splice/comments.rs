//! Comments, for text that is spelled afresh: which member each belongs to, and which found no place.

use std::borrow::Cow;
use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::{New, Source};
use crate::layout::{Layout, NO_NODE, NodeId, ROOT, Span, Style};
use crate::lines::Lines;
use crate::{Document, Format, Origin, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Above,
    /// Within its lines, and not at the end of the last. In a conversion these count as above it.
    Amid,
    /// At the end of its line.
    Beside,
    /// Inside it, after its last member. In a conversion these pass to the next member instead.
    Below,
}

/// Those after the last member are above no node.
pub(super) const FOOTER: (NodeId, Side) = (NO_NODE, Side::Above);

/// A document's comments, by the member that each belongs to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Comments(HashMap<(NodeId, Side), Vec<Span>>);

/// How many of a document's comments its edited form lacks, apart from those of members that are not in `root`.
pub(crate) fn lost_comments(old: &Document, root: &Value, new: &Document) -> usize {
    fn has_moves(layout: &Layout, value: &Value) -> bool {
        let parent = layout.find(value.origin);
        let is_moved = |origin| layout.find(origin).is_some_and(|id| Some(layout.node(id).parent) != parent);
        New::members(value).any(|member| is_moved(member.origin) || has_moves(layout, member.value))
    }
    let source = Source::of(old);
    if !may_have_comments(source) || old.language() == new.language() && !has_moves(source.layout, root) {
        return 0;
    }
    let wanted: usize = Comments::surviving(source, root).0.values().map(Vec::len).sum();
    wanted.saturating_sub(spans(Source::of(new)).len())
}

fn may_have_comments(source: Source<'_>) -> bool {
    match source.document.map(Document::language) {
        Some(Format::Yaml | Format::Toml) => source.text.contains('#'),
        Some(Format::Jsonc) => source.text.contains('/'),
        _ => false,
    }
}

impl Comments {
    /// Those that a document keeps when it becomes `root`.
    fn surviving(source: Source<'_>, root: &Value) -> Self {
        fn mark(layout: &Layout, member: New<'_>, is_live: &mut [bool]) {
            for id in [member.origin, member.value.origin].into_iter().filter_map(|origin| layout.find(origin)) {
                is_live[id as usize] = true;
            }
            New::members(member.value).for_each(|member| mark(layout, member, is_live));
        }
        let mut is_live = vec![false; source.layout.nodes.len()];
        mark(source.layout, New::item(root), &mut is_live);
        is_live[ROOT as usize] = true;
        Self::read(source, |id| is_live[id as usize])
    }

    /// Those in or beside a member that is gone are left out, and those above it pass to the next.
    fn read(source: Source<'_>, is_live: impl Fn(NodeId) -> bool) -> Self {
        let starts = starts(source);
        let live: Vec<_> = starts.iter().filter(|(_, id)| is_live(*id)).copied().collect();
        let is_under_removed = |last: NodeId, comment: Span| {
            let removed = source.layout.lineage(last).take_while(|&id| !is_live(id)).last();
            removed.is_some_and(|id| encloses(source, id, comment))
        };
        let mut comments = Self::default();
        for span in spans(source) {
            let at = starts.partition_point(|(start, _)| *start < span.start());
            // One right after an opening bracket is about what follows.
            let is_open = |id| source.node(id).style == Style::Flow && source.node(id).value.end() > span.start();
            let before = at.checked_sub(1).and_then(|at| starts.get(at));
            let before = before.filter(|(_, id)| !source.text.starts_line(span.start()) && !is_open(*id));
            let owner = match before {
                Some(&(_, id)) => {
                    let is_closed = |id: &NodeId| {
                        source.node(*id).style == Style::Flow && source.node(*id).value.end() <= span.start()
                    };
                    let outermost = source.layout.lineage(id).skip(1).take_while(is_closed).last();
                    Some((outermost.unwrap_or(id), Side::Beside)).filter(|(id, _)| is_live(*id))
                }
                None if starts.get(at).is_some_and(|&(_, id)| !is_live(id) && !is_live(source.node(id).parent)) => None,
                None if at.checked_sub(1).is_some_and(|at| is_under_removed(starts[at].1, span)) => None,
                None => {
                    let next = live.get(live.partition_point(|(start, _)| *start < span.start()));
                    Some(next.map_or(FOOTER, |&(_, id)| (id, Side::Above)))
                }
            };
            let Some(owner @ (id, side)) = owner else { continue };
            // A line has room for one.
            if let Some(earlier) = (side == Side::Beside).then(|| comments.0.remove(&owner)).flatten() {
                comments.0.entry((id, Side::Above)).or_default().extend(earlier);
            }
            comments.0.entry(owner).or_default().push(span);
        }
        comments
    }

    /// Each with the member whose removal would take it away, if there is one.
    fn enclosed(source: Source<'_>) -> Self {
        let (layout, starts) = (source.layout, LazyCell::new(|| starts(source)));
        let hidden: HashMap<_, _> = layout.hidden.iter().map(|hidden| (hidden.node, hidden.parent)).collect();
        let owner = |(id, side): (NodeId, Side), span: Span| {
            let next = (id != NO_NODE).then(|| source.node(id).head.start());
            if let Some(parent) = next.and_then(|_| layout.lineage(id).filter_map(|id| hidden.get(&id)).last()) {
                return if *parent == ROOT { FOOTER } else { (*parent, Side::Below) };
            }
            if next.is_some_and(|next| source.text.line_start(next) <= span.start()) || side == Side::Beside {
                return (id, if side == Side::Beside { side } else { Side::Amid });
            }
            let last = starts[..starts.partition_point(|(start, _)| *start < span.start())].last();
            let ends_before_next =
                |id: &NodeId| *id != ROOT && next.is_none_or(|at| source.node(*id).value.end() <= at);
            let mut around = last.into_iter().flat_map(|(_, last)| layout.lineage(*last)).take_while(ends_before_next);
            around.find(|id| encloses(source, *id, span)).map_or((id, side), |id| (id, Side::Below))
        };
        let mut comments = Self::default();
        for (place, spans) in Self::read(source, |_| true).0 {
            spans.into_iter().for_each(|span| comments.0.entry(owner(place, span)).or_default().push(span));
        }
        comments.0.values_mut().for_each(|spans| spans.sort_by_key(|span| span.start()));
        comments
    }
}

/// Where each member with text of its own starts, in order.
fn starts(source: Source<'_>) -> Vec<(usize, NodeId)> {
    let has_own_text = |style| !matches!(style, Style::Implied | Style::Dotted | Style::Sections);
    let nodes = (0..).zip(&source.layout.nodes).skip(1).filter(|(_, node)| has_own_text(node.style));
    let mut starts: Vec<_> = nodes.map(|(id, node)| (node.head.start(), id)).collect();
    starts.sort_unstable();
    starts
}

/// Whether a comment that follows a member's start is within it, by its brackets or its indentation.
fn encloses(source: Source<'_>, id: NodeId, comment: Span) -> bool {
    let (node, column) = (source.node(id), |at: usize| at - source.text.line_start(at));
    comment.start() < node.value.end()
        || node.style == Style::Block && column(comment.start()) > column(node.head.start())
}

/// The lines of one comment, without their markers.
fn lines_of(comment: &str) -> Vec<Cow<'_, str>> {
    if let Some(line) = comment.strip_prefix('#').or(comment.strip_prefix("//")) {
        return vec![line.into()];
    }
    let inside = comment.cut(2..comment.len() - 2).split(['\n', '\r']);
    let inside = inside.map(|line| line.trim().trim_start_matches('*').trim()).filter(|line| !line.is_empty());
    inside.map(|line| format!(" {line}").into()).collect()
}

/// The lines of all comments.
pub(super) fn lines_in(source: Source<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    spans(source).into_iter().flat_map(move |span| lines_of(source.text.cut(span)))
}

/// Every comment: what looks like one between keys and scalars.
fn spans(source: Source<'_>) -> Vec<Span> {
    let text = source.text;
    if !may_have_comments(source) {
        return Vec::new();
    }
    let mut tokens: Vec<_> = source.layout.statements.key_spans().collect();
    for node in &source.layout.nodes {
        let value = match node.style {
            Style::Plain | Style::SingleQuoted | Style::DoubleQuoted | Style::Alias => node.value,
            Style::BlockScalar => Span::new(text.line_end(node.value.start()), node.value.end()),
            _ => Span::default(),
        };
        tokens.extend([node.key, node.properties, value].into_iter().filter(|span| !span.is_empty()));
    }
    tokens.push(Span::new(text.len(), text.len()));
    tokens.sort_unstable_by_key(|span| span.start());
    let (mut found, mut at) = (Vec::new(), 0);
    for token in tokens {
        while at < token.start() {
            let end = source.comment_end(at);
            found.extend(end.map(|end| Span::new(at, end)));
            at = end.unwrap_or(at + 1);
        }
        at = at.max(token.end());
    }
    found
}

/// The comments that a writer may take along. Each is given out once.
pub(crate) struct Carried<'a> {
    pub(super) source: Source<'a>,
    /// Those of a whole document being converted. Otherwise they are the source's own, found when first asked for.
    converted: Option<Comments>,
    taken: HashSet<(NodeId, Side)>,
}

impl<'a> Carried<'a> {
    /// For members taken out of a document.
    pub(crate) fn from(source: Source<'a>) -> Self {
        Self { source, converted: None, taken: HashSet::default() }
    }

    /// For a whole document that becomes `root`.
    pub(crate) fn converting(source: Source<'a>, root: &Value) -> Self {
        Self { converted: Some(Comments::surviving(source, root)), ..Self::from(source) }
    }

    fn comments(&self) -> Option<&Comments> {
        let own = || Some(self.source.studies()?.comments.get_or_init(|| Comments::enclosed(self.source)));
        self.converted.as_ref().or_else(own)
    }

    /// The lines of the comments at a place, without their markers.
    pub(super) fn take(&mut self, place: Option<(NodeId, Side)>) -> Vec<Cow<'a, str>> {
        let text = self.source.text;
        let spans = place.and_then(|place| self.comments()?.0.get(&place).filter(|_| !self.taken.contains(&place)));
        let Some(spans) = spans else { return Vec::new() };
        let lines = spans.iter().flat_map(|span| lines_of(text.cut(*span))).collect();
        self.taken.extend(place);
        lines
    }

    pub(super) fn place(&self, origin: Option<Origin>, side: Side) -> Option<(NodeId, Side)> {
        Some((self.source.layout.find(origin)?, side))
    }

    /// Whether a member has a comment above or beside it.
    pub(crate) fn has_any(&self, origin: Option<Origin>) -> bool {
        let has = |side| {
            self.place(origin, side).is_some_and(|place| self.comments().is_some_and(|all| all.0.contains_key(&place)))
        };
        has(Side::Above) || has(Side::Beside)
    }

    /// Writes the comments above a member, each after `marker` and before `line_end`.
    pub(crate) fn write_above(&mut self, out: &mut String, origin: Option<Origin>, marker: &str, line_end: &[&str]) {
        for line in self.take(self.place(origin, Side::Above)) {
            out.extend([marker, &line].iter().chain(line_end).copied());
        }
    }

    /// The comments beside a member, as the end of a line.
    pub(crate) fn beside(&mut self, origin: Option<Origin>, marker: &str) -> String {
        self.take(self.place(origin, Side::Beside)).iter().flat_map(|line| [" ", marker, line]).collect()
    }

    /// Writes what a converted document has after its last member.
    pub(crate) fn write_footer(&mut self, out: &mut String, marker: &str, newline: &str) {
        for line in self.take(self.converted.as_ref().map(|_| FOOTER)) {
            out.extend([marker, &line, newline]);
        }
    }

    /// Whether every format allows the characters of every comment.
    pub(crate) fn is_printable(&self) -> bool {
        let mut all = self.comments().into_iter().flat_map(|comments| comments.0.values().flatten());
        let is_barred = |character: char| match character {
            '\t' | '\n' | '\r' => false,
            _ => character.is_control() || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}'),
        };
        all.all(|span| !self.source.text.cut(*span).contains(is_barred))
    }
}
