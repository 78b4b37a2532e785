//! YAML events to a tree.
//!
//! The parser locates scalars. A cursor that follows it through the text locates the indicators, anchors and tags.

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, StructureStyle, Tag};

use super::resolve;
use crate::error::Problem;
use crate::layout::{Hidden, Hiding, Layout, NO_NODE, Node, NodeId, Span, Style};
use crate::lines::{BOM, Lines};
use crate::{Data, Entry, Error, Format, MAX_DEPTH, Map, Place, Text, Value, YamlVersion};

/// What a value weighs apart from its text, towards the bound on alias expansion.
const NODE_WEIGHT: usize = 16;

/// What aliases may add to a document: this much, and `EXPANSION_FACTOR` times its own size.
const EXPANSION_ALLOWANCE: usize = 16 << 20;
const EXPANSION_FACTOR: usize = 16;

pub(super) struct Tree {
    pub(super) root: Value,
    pub(super) layout: Layout,
    /// Whether a flow mapping starts with `{{`, which people write only as a placeholder.
    pub(super) has_double_braces: bool,
}

/// Parses `text`. Scalars are taken from `original`, which differs only within those that are on one line.
pub(super) fn parse(text: &str, original: &str, version: YamlVersion) -> Result<Tree, Error> {
    let options = granit_parser::options! {
        emit_comments: false,
        flow_nesting_limit: MAX_DEPTH + 1,
        block_nesting_limit: MAX_DEPTH + 1,
    };
    // The parser takes a zero for the end of its input.
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        return Err(Problem::invalid(Format::Yaml, "a NUL character is not allowed").at(at..at + 1));
    }
    let reader = Reader {
        parser: Parser::new_from_str_with_options(text, options),
        text,
        original,
        version,
        at: 0,
        layout: Layout::new(text.len()),
        anchors: Vec::new(),
        weight: 0,
        expansion: 0,
        deepest: 0,
        is_in_key: false,
        has_double_braces: false,
    };
    reader.stream()
}

type Located<'a> = (Event<'a>, std::ops::Range<usize>);

#[derive(Clone)]
struct Anchored {
    name: Span,
    value: Value,
    weight: usize,
    height: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    original: &'a str,
    version: YamlVersion,
    /// The end of the last thing read.
    at: usize,
    layout: Layout,
    /// By the parser's number for them. One is absent until its value is complete.
    anchors: Vec<Option<Anchored>>,
    /// The size of all that was read, with aliases expanded.
    weight: usize,
    /// The part of the weight that aliases added.
    expansion: usize,
    /// The greatest depth reached within the value being read.
    deepest: usize,
    is_in_key: bool,
    has_double_braces: bool,
}

impl<'a> Reader<'a> {
    fn stream(mut self) -> Result<Tree, Error> {
        let (mut root, mut empty_end) = (None, None);
        loop {
            let (event, span) = self.next()?;
            match event {
                Event::StreamEnd { .. } => break,
                Event::DocumentStart { explicit: true, .. } => self.at = span.end,
                Event::DocumentStart { .. } => self.at = self.skip_prefix(),
                Event::DocumentEnd { .. } if root.is_none() => {
                    empty_end =
                        Some(skip_trivia(self.text, self.at)).filter(|&at| self.text.onward(at).starts_with("..."));
                }
                Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, anchor_id: 0, tag: None, .. } => {}
                _ if !event.is_node() => {}
                _ if root.is_some() => return Err(Problem::SeveralDocuments.at_char(self.text, span.start)),
                _ => {
                    let head = Span::new(self.at, self.at);
                    root = Some(self.value(Node { head, parent: NO_NODE, ..Node::default() }, (event, span), 0)?);
                }
            }
        }
        self.layout.anchors = self.anchors.into_iter().flatten().map(|anchor| (anchor.name, anchor.value)).collect();
        let (root, layout) = match root {
            Some(root) => (root, self.layout),
            None => Layout::empty(empty_end.unwrap_or(self.text.len())),
        };
        Ok(Tree { root, layout, has_double_braces: self.has_double_braces })
    }

    /// Skips the end markers and byte order marks before a document that has no start marker.
    fn skip_prefix(&self) -> usize {
        let mut at = self.at;
        loop {
            let next = skip_trivia(self.text, at);
            let rest = self.text.onward(next);
            let is_marker =
                rest.starts_with("...") && self.text.byte(next + 3) <= b' ' && self.text.line_start(next) == next;
            if !is_marker && !rest.starts_with(BOM) {
                return at;
            }
            at = next + 3;
        }
    }

    fn next(&mut self) -> Result<Located<'a>, Error> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.byte_range().unwrap_or_default())),
            Some(Err(error)) => Err(self.explain(&error)),
            None => Err(Problem::invalid(Format::Yaml, "the text ends too soon").at_char(self.text, self.text.len())),
        }
    }

    #[cold]
    fn explain(&self, error: &ScanError) -> Error {
        let at = error.marker().byte_offset().unwrap_or(self.at);
        let slip = |reason, hint| Problem::Slip { format: Format::Yaml, reason, hint };
        let problem = match error.kind() {
            ErrorKind::RecursionLimitExceeded => Problem::TooDeep,
            _ if self.text.indentation(at).contains('\t') => {
                slip("a tab is used for indentation", "indent with spaces")
            }
            ErrorKind::MappingValueNotAllowed => slip(
                "a `: ` follows, but no key can be here",
                "quote a value that holds `: `, or check the indentation",
            ),
            ErrorKind::SimpleKeyExpected => slip(
                "this line is not `key: value`",
                "look for a missing `:`, a missing space after it, or a missing closing fence",
            ),
            ErrorKind::ExpectedBlockMappingKey => slip(
                "expected the next key",
                "check the indentation; if text goes on after `]` or a quote, quote the whole value",
            ),
            kind => Problem::invalid(Format::Yaml, kind.to_string()),
        };
        problem.at_char(self.text, at)
    }

    /// Moves past an indicator if it comes next.
    fn take(&mut self, indicator: u8) -> bool {
        let at = skip_trivia(self.text, self.at);
        let is_next = self.text.byte(at) == indicator;
        if is_next {
            self.at = at + 1;
        }
        is_next
    }

    /// Moves past a node's anchor and tag. Gives the span of both, and that of the anchor's name.
    fn properties(&mut self, event: &Event<'_>) -> (Span, Span) {
        let count = usize::from(event.anchor_id().is_some()) + usize::from(event.tag().is_some());
        let (mut first, mut name) = (None, Span::default());
        for _ in 0..count {
            let start = skip_trivia(self.text, self.at);
            self.at = property_end(self.text, start);
            first.get_or_insert(start);
            if self.text.byte(start) == b'&' {
                name = Span::new(start + 1, self.at);
            }
        }
        (Span::new(first.unwrap_or(self.at), self.at), name)
    }

    fn value(&mut self, mut node: Node, (event, span): Located<'a>, depth: usize) -> Result<Value, Error> {
        let (properties, name) = self.properties(&event);
        let anchor = event.anchor_id();
        node.properties = properties;
        node.is_linked |= anchor.is_some();
        let id = self.layout.push(node);
        let (weight, deepest) = (self.weight, std::mem::replace(&mut self.deepest, depth));
        let start = skip_trivia(self.text, self.at);
        self.weight += NODE_WEIGHT;
        let (style, data) = match event {
            Event::Scalar { value, style, tag, .. } => self.scalar(&value, style, tag.as_deref(), start..span.end)?,
            Event::Alias { anchor_id, .. } => (Style::Alias, self.alias(anchor_id, span, depth)?),
            _ if depth == MAX_DEPTH => return Err(Problem::TooDeep.at_char(self.text, start)),
            Event::SequenceStart { style, .. } => self.sequence(id, style, depth + 1)?,
            Event::MappingStart { style, .. } => {
                // A pair's key may start with a brace of its own, but then the event covers no text.
                let style = match style {
                    StructureStyle::Block => Style::Block,
                    _ if self.text.byte(start) == b'{' && !span.is_empty() => Style::Flow,
                    _ => Style::Pair,
                };
                (style, Data::Map(self.mapping(id, style, depth + 1)?))
            }
            _ => return Err(Problem::invalid(Format::Yaml, "expected a value").at_char(self.text, start)),
        };
        self.layout.update(id, |node| {
            node.value = Span::new(start.min(self.at), self.at);
            node.style = style;
            node.is_linked |= style == Style::Alias;
        });
        if self.layout.node(id).is_linked {
            self.layout.update(node.parent, |parent| parent.is_linked = true);
        }
        let value = if self.is_in_key { data.into() } else { self.layout.value(id, data) };
        if let Some(anchor) = anchor {
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            let (weight, height) = (self.weight - weight, self.deepest - depth);
            self.anchors[anchor] = Some(Anchored { name, value: value.clone(), weight, height });
        }
        self.deepest = self.deepest.max(deepest);
        Ok(value)
    }

    fn scalar(
        &mut self,
        value: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        span: std::ops::Range<usize>,
    ) -> Result<(Style, Data), Error> {
        let (style, value, end) = match style {
            ScalarStyle::Plain { implicit: true, .. } => (Style::Omitted, "", self.at),
            ScalarStyle::Plain { .. } => (Style::Plain, value, span.end),
            ScalarStyle::SingleQuoted { .. } => (Style::SingleQuoted, value, span.end),
            ScalarStyle::DoubleQuoted { .. } => (Style::DoubleQuoted, value, span.end),
            _ => (Style::BlockScalar, value, block_scalar_end(self.text, span.clone(), value)),
        };
        let value = if self.text.as_ptr() == self.original.as_ptr() {
            value
        } else {
            self.unmasked(value, style, span.start..end)?
        };
        self.at = end;
        self.weight += value.len();
        let is_resolved = matches!(style, Style::Plain | Style::Omitted) && tag.is_none_or(|tag| tag.original() != "!");
        let data = match tag.and_then(Tag::core_suffix) {
            Some(tag) => resolve::tagged(tag, value, self.version).ok_or_else(|| {
                Problem::invalid(Format::Yaml, format!("this is not a valid `!!{tag}`")).at(span.start.min(end)..end)
            })?,
            None => is_resolved
                .then(|| resolve::plain(value, self.version))
                .flatten()
                .unwrap_or_else(|| Data::String(value.into())),
        };
        Ok((style, data))
    }

    /// A scalar with its placeholders back in it. That takes a text in which nothing else is escaped.
    fn unmasked<'v>(&self, value: &'v str, style: Style, span: std::ops::Range<usize>) -> Result<&'v str, Error>
    where
        'a: 'v,
    {
        let quote = usize::from(style != Style::Plain);
        let inside = span.start + quote..span.end.saturating_sub(quote);
        match self.text.cut(span.clone()) == self.original.cut(span.clone()) {
            true => Ok(value),
            false if value == self.text.cut(inside.clone()) => Ok(self.original.cut(inside)),
            false => Err(Problem::invalid(Format::Yaml, "a placeholder is among escapes").at(span)),
        }
    }

    fn alias(&mut self, anchor: usize, span: std::ops::Range<usize>, depth: usize) -> Result<Data, Error> {
        self.at = span.end;
        let Some(Some(anchored)) = self.anchors.get(anchor) else {
            return Err(Problem::invalid(Format::Yaml, "this alias is inside the value that it names").at(span));
        };
        let limit = EXPANSION_ALLOWANCE.saturating_add(self.text.len().saturating_mul(EXPANSION_FACTOR));
        self.weight = self.weight.saturating_add(anchored.weight);
        self.expansion = self.expansion.saturating_add(anchored.weight);
        self.deepest = depth + anchored.height;
        if self.expansion > limit {
            return Err(Problem::AliasExpansion { limit }.at(span));
        }
        if self.deepest > MAX_DEPTH {
            return Err(Problem::TooDeep.at(span));
        }
        Ok(anchored.value.data.clone())
    }

    fn sequence(&mut self, parent: NodeId, style: StructureStyle, depth: usize) -> Result<(Style, Data), Error> {
        let is_flow = style == StructureStyle::Flow && self.take(b'[');
        let mut items = Vec::new();
        self.deepest = depth;
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::SequenceEnd { .. }) {
                break;
            }
            let start = skip_trivia(self.text, self.at);
            self.at = start + usize::from(!is_flow);
            items.push(self.value(Node { head: Span::new(start, self.at), parent, ..Node::default() }, next, depth)?);
            _ = is_flow && self.take(b',');
        }
        _ = is_flow && self.take(b']');
        Ok((if is_flow { Style::Flow } else { Style::Block }, Data::List(items.into())))
    }

    fn mapping(&mut self, parent: NodeId, style: Style, depth: usize) -> Result<Map, Error> {
        let is_flow = style == Style::Flow && self.take(b'{');
        self.layout.update(parent, |node| node.style = style);
        self.has_double_braces |= is_flow && self.text.byte(self.at) == b'{';
        let (mut entries, mut merges) = (Vec::with_capacity(8), Vec::new());
        self.deepest = depth;
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. }) {
                break;
            }
            let (name, node) = self.key(parent, next, depth)?;
            let next = self.next()?;
            let value = self.value(node, next, depth)?;
            if self.text.cut(node.key) == "<<" && merged_maps(&value).is_some() {
                merges.push((entries.len(), value));
            } else {
                entries.push(Entry::read(name, value));
            }
            _ = is_flow && self.take(b',');
        }
        _ = is_flow && self.take(b'}');
        let followers: Vec<_> = merges.iter().map(|(at, _)| entries.get(*at).map(|entry| entry.key.clone())).collect();
        let mut map = self.layout.map(parent, entries);
        for ((_, merge), follower) in merges.into_iter().zip(followers) {
            for entry in merged_maps(&merge).unwrap_or_default().iter().filter_map(Value::as_map).flat_map(Map::iter) {
                if map.entry(&entry.key).is_none() {
                    map.place(entry.clone(), follower.as_deref().map_or(Place::Last, Place::Before));
                }
            }
            if let Some(node) = self.layout.find(merge.origin) {
                self.layout.hidden.push(Hidden { node, parent, reason: Hiding::Merge(merge) });
            }
        }
        Ok(map)
    }

    /// Reads a key and its colon. Gives its name, and the node for its value to complete.
    fn key(&mut self, parent: NodeId, (event, span): Located<'a>, depth: usize) -> Result<(Text, Node), Error> {
        let start = skip_trivia(self.text, self.at);
        let is_explicit = self.text.byte(start) == b'?' && (span.start > start || span.is_empty());
        self.at = start + usize::from(is_explicit);
        let (name, key, is_linked) = match &event {
            Event::Scalar {
                value, style: ScalarStyle::Plain { implicit: false, .. }, anchor_id: 0, tag: None, ..
            } if value == self.text.cut(span.clone()) => {
                self.at = span.end;
                (self.original.cut(span.clone()).into(), Span::new(span.start, span.end), false)
            }
            _ => self.unusual_key(parent, (event, span), depth)?,
        };
        self.weight += name.len();
        // `? key` may have no colon of its own, and the next may be that of an outer entry.
        let colon = skip_trivia(self.text, self.at);
        let is_own = |reader: &Self| {
            let column = |at: usize| at - reader.text.line_start(at);
            let is_in_block = reader.layout.node(parent).style == Style::Block;
            !is_in_block || column(colon) == column(start) && reader.text.byte(colon + 1) <= b' '
        };
        _ = (!is_explicit || is_own(self)) && self.take(b':');
        Ok((name, Node { head: Span::new(start, self.at), key, parent, is_linked, ..Node::default() }))
    }

    /// Reads a key as a value, and forgets its nodes. One that is not a string is named by its text.
    /// Also gives its span, and whether it has an anchor or an alias.
    fn unusual_key(&mut self, parent: NodeId, event: Located<'a>, depth: usize) -> Result<(Text, Span, bool), Error> {
        let first_node = self.layout.nodes.len();
        let was_in_key = std::mem::replace(&mut self.is_in_key, true);
        let value = self.value(Node { parent, ..Node::default() }, event, depth)?;
        self.is_in_key = was_in_key;
        let node = self.layout.node(first_node as NodeId);
        self.layout.nodes.truncate(first_node);
        let name = match value.data {
            Data::String(name) | Data::Date(name) => name,
            _ if node.style == Style::Alias => value.to_json().into(),
            _ => self.original.cut(node.value).into(),
        };
        Ok((name, node.value, node.is_linked))
    }
}

/// The mappings that `<<` merges, if its value is one or a list of them.
pub(super) fn merged_maps(value: &Value) -> Option<&[Value]> {
    let maps = value.as_list().unwrap_or(std::slice::from_ref(value));
    maps.iter().all(|map| map.as_map().is_some()).then_some(maps)
}

/// The first position from `at`, which is between tokens, that is in neither white space nor a comment.
pub(super) fn skip_trivia(text: &str, mut at: usize) -> usize {
    loop {
        match text.byte(at) {
            b' ' | b'\t' | b'\n' | b'\r' => at += 1,
            b'#' => at = text.line_end(at),
            _ => return at,
        }
    }
}

/// The end of the anchor or tag that starts here.
pub(super) fn property_end(text: &str, start: usize) -> usize {
    let rest = text.onward(start);
    let length = match rest.starts_with("!<") {
        true => rest.find('>').map(|at| at + 1),
        false => rest.find([' ', '\t', '\n', '\r', ',', '[', ']', '{', '}']),
    };
    start + length.unwrap_or(rest.len())
}

/// The end of a block scalar's last line. The parser's span runs on over blank lines that are not part of the value.
fn block_scalar_end(text: &str, span: std::ops::Range<usize>, value: &str) -> usize {
    const WHITE: [char; 4] = [' ', '\t', '\n', '\r'];
    let header = super::scalar::block_header(text.onward(span.start));
    let ink = value.trim_end_matches(WHITE);
    let last_inked =
        if ink.is_empty() { span.start } else { span.start + text.cut(span).trim_end_matches(WHITE).len() };
    let white = value.onward(ink.len());
    let white = if header.contains('+') { white } else { white.trim_end_matches('\n') };
    let own_lines = white.split_inclusive('\n').count();
    let blank_lines = if ink.is_empty() { own_lines } else { own_lines.saturating_sub(1) };
    text.line_end((0..blank_lines).fold(last_inked, |at, _| text.next_line(at)))
}
