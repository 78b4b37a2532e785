//! TOML events to a tree, and to the list of statements that a table's scattered text is found by.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use toml_parser::decoder::ScalarKind;
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{Expected, ParseError, Raw, Source};

use crate::error::Problem;
use crate::layout::{Layout, NO_NODE, Node, NodeId, ROOT, Span, Style};
use crate::lines::{BOM, Lines};
use crate::number::split_sign;
use crate::{Data, Entry, Error, Format, MAX_DEPTH, Number, Text, Value, date};

/// Every header and every `key = value`, those in inline tables too, in the order of the text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Statements {
    pub(super) list: Vec<Statement>,
    /// The parts of their dotted keys, each with the node that it names.
    pub(super) keys: Vec<(Span, NodeId)>,
}

impl Statements {
    pub(crate) fn key_spans(&self) -> impl Iterator<Item = Span> {
        self.keys.iter().map(|(span, _)| *span)
    }

    /// The number of the first statement that starts at or after a position.
    pub(super) fn index_at(&self, at: usize) -> usize {
        self.list.partition_point(|statement| statement.span.start() < at)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// The table that a header opens, or the value of a pair.
    pub(super) node: NodeId,
    /// The section or inline table that a pair is written in. A header has none.
    pub(super) scope: NodeId,
    pub(super) keys: Range<usize>,
    pub(super) span: Span,
}

pub(crate) fn read(text: &str) -> Result<(Value, Layout), Error> {
    // The file's own mark is not in this text, and the lexer would skip another.
    if text.starts_with(BOM) {
        return Err(Problem::invalid(Format::Toml, "a byte order mark is allowed only at the start").at_char(text, 0));
    }
    let source = Source::new(text);
    let (mut events, mut failure) = (Vec::new(), None);
    let mut keep = |event: Event| {
        if !matches!(
            event.kind(),
            EventKind::Whitespace | EventKind::Comment | EventKind::Newline | EventKind::ValueSep
        ) {
            events.push(event);
        }
    };
    let mut validated = ValidateWhitespace::new(&mut keep, source);
    parse_document(&source.lex().into_vec(), &mut RecursionGuard::new(&mut validated, MAX_DEPTH as u32), &mut failure);
    check(failure)?;
    let mut reader = Reader {
        text,
        events: events.into_iter(),
        layout: Layout::new(text.len()),
        drafts: Vec::new(),
        children: HashMap::default(),
    };
    reader.document()?;
    // What only reading needed is freed before the tree is built.
    (reader.events, reader.children) = Default::default();
    let root = reader.finish(ROOT);
    Ok((root, reader.layout))
}

fn check(failure: Option<ParseError>) -> Result<(), Error> {
    let Some(error) = failure else { return Ok(()) };
    let name = |expected: &Expected| match expected {
        Expected::Literal("\n") => Some("a new line".to_owned()),
        Expected::Literal(text) => Some(format!("`{}`", text.escape_debug())),
        Expected::Description(text) => Some((*text).to_owned()),
        _ => None,
    };
    let expected: Vec<_> = error.expected().unwrap_or_default().iter().filter_map(name).collect();
    let problem = match error.description() {
        reason if reason.contains("recurs") => Problem::TooDeep,
        reason if expected.is_empty() => Problem::invalid(Format::Toml, reason),
        reason => Problem::invalid(Format::Toml, format!("{reason}; expected {}", expected.join(" or "))),
    };
    Err(problem.at(error.unexpected().or(error.context()).map_or(0..0, |span| span.start()..span.end())))
}

fn span_of(event: Event) -> Span {
    Span::new(event.span().start(), event.span().end())
}

/// This many entries of a table are found by a scan, which beats an index.
const SCANNED: usize = 8;

/// A node whose children may still be added to.
#[derive(Default)]
struct Draft {
    key: Text,
    /// A scalar, or an empty collection of the right kind.
    data: Data,
    children: Vec<NodeId>,
    depth: usize,
}

struct Reader<'a> {
    text: &'a str,
    events: std::vec::IntoIter<Event>,
    layout: Layout,
    /// One for each node of the layout.
    drafts: Vec<Draft>,
    /// The entries of each table after its first few.
    children: HashMap<(NodeId, Text), NodeId>,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Result<(), Error> {
        let mut section = self.add(NO_NODE, None, Span::default(), Style::Section)?;
        self.layout.update(ROOT, |root| root.value = Span::new(0, self.text.len()));
        while let Some(event) = self.events.next() {
            match event.kind() {
                EventKind::StdTableOpen | EventKind::ArrayTableOpen => section = self.header(event)?,
                _ => self.pair(section, event)?,
            }
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Event, Error> {
        self.events
            .next()
            .ok_or_else(|| Problem::invalid(Format::Toml, "the text ends too soon").at_char(self.text, self.text.len()))
    }

    fn raw(&self, event: Event) -> Raw<'a> {
        Raw::new_unchecked(self.text.cut(span_of(event)), event.encoding(), event.span())
    }

    fn draft(&mut self, id: NodeId) -> &mut Draft {
        &mut self.drafts[id as usize]
    }

    fn child(&self, table: NodeId, name: &Text) -> Option<NodeId> {
        let children = &self.drafts[table as usize].children;
        let scanned = children.iter().take(SCANNED).find(|&&id| self.drafts[id as usize].key == *name);
        scanned.or_else(|| children.get(SCANNED).and_then(|_| self.children.get(&(table, name.clone())))).copied()
    }

    fn add(&mut self, parent: NodeId, key: Option<Text>, span: Span, style: Style) -> Result<NodeId, Error> {
        let depth = self.drafts.get(parent as usize).map_or(0, |parent| parent.depth + 1);
        if depth + usize::from(style != Style::Plain) > MAX_DEPTH {
            return Err(Problem::TooDeep.at(span));
        }
        let head = Span::new(span.start(), span.start());
        let key_span = if key.is_some() { span } else { Span::default() };
        let id = self.layout.push(Node { head, key: key_span, value: span, parent, style, ..Node::default() });
        if let Some(table) = self.drafts.get_mut(parent as usize) {
            table.children.push(id);
            if let Some(key) = key.as_ref().filter(|_| table.children.len() > SCANNED) {
                self.children.insert((parent, key.clone()), id);
            }
        }
        let data =
            if style == Style::Sections { Data::List(Default::default()) } else { Data::Map(Default::default()) };
        self.drafts.push(Draft { key: key.unwrap_or_default(), data, children: Vec::new(), depth });
        Ok(id)
    }

    /// Follows a dotted key to the table that its last part is in, making tables of the `style` given on the way.
    /// Gives that table, the last part with its span, and the event after it.
    fn path(
        &mut self,
        mut table: NodeId,
        mut event: Event,
        style: Style,
    ) -> Result<(NodeId, Text, Span, Event), Error> {
        loop {
            let (mut name, mut failure) = (Cow::Borrowed(""), None);
            self.raw(event).decode_key(&mut name, &mut failure);
            check(failure)?;
            let (name, span, after) = (Text::from(&*name), span_of(event), self.next()?);
            if after.kind() != EventKind::KeySep {
                return Ok((table, name, span, after));
            }
            let named = match self.child(table, &name) {
                Some(named) => named,
                None => self.add(table, Some(name.clone()), span, style)?,
            };
            self.layout.statements.keys.push((span, named));
            table = match (self.layout.node(named).style, style) {
                (Style::Dotted, _) | (Style::Section | Style::Implied, Style::Implied) => named,
                (Style::Implied, _) => {
                    self.layout.update(named, |node| node.style = Style::Dotted);
                    named
                }
                (Style::Sections, Style::Implied) => self.draft(named).children.last().copied().unwrap_or(named),
                _ => {
                    return Err(Problem::invalid(
                        Format::Toml,
                        format!("`{name}` is defined elsewhere and cannot be extended here"),
                    )
                    .at(span));
                }
            };
            event = self.next()?;
        }
    }

    fn header(&mut self, open: Event) -> Result<NodeId, Error> {
        let (first_key, first) = (self.layout.statements.keys.len(), self.next()?);
        let (parent, name, key, close) = self.path(ROOT, first, Style::Implied)?;
        let span = Span::new(open.span().start(), close.span().end());
        let is_array = open.kind() == EventKind::ArrayTableOpen;
        let named = match self.child(parent, &name).map(|id| (id, self.layout.node(id).style)) {
            None => self.add(parent, Some(name), key, if is_array { Style::Sections } else { Style::Section })?,
            Some((named, Style::Sections)) if is_array => named,
            Some((named, Style::Implied)) if !is_array => named,
            Some(_) => return Err(Problem::DuplicateKey(name).at(key)),
        };
        let node = if is_array { self.add(named, None, span, Style::Section)? } else { named };
        self.layout.update(node, |node| {
            *node = Node {
                head: span,
                value: span,
                style: Style::Section,
                key: if is_array { node.key } else { key },
                ..*node
            };
        });
        let statements = &mut self.layout.statements;
        statements.keys.push((key, named));
        statements.list.push(Statement { node, scope: NO_NODE, keys: first_key..statements.keys.len(), span });
        Ok(node)
    }

    fn pair(&mut self, scope: NodeId, first: Event) -> Result<(), Error> {
        let (first_key, start) = (self.layout.statements.keys.len(), first.span().start());
        let (parent, name, key, equals) = self.path(scope, first, Style::Dotted)?;
        if self.child(parent, &name).is_some() {
            return Err(Problem::DuplicateKey(name).at(key));
        }
        let (statements, node) = (&mut self.layout.statements, self.drafts.len() as NodeId);
        let index = statements.list.len();
        statements.keys.push((key, node));
        statements.list.push(Statement { node, scope, keys: first_key..statements.keys.len(), span: key });
        let event = self.next()?;
        let end = self.value(parent, Some(name), key, event)?;
        self.layout.update(node, |node| node.head = Span::new(start, equals.span().end()));
        self.layout.statements.list[index].span = Span::new(start, end);
        Ok(())
    }

    /// Reads a value, and gives its end.
    fn value(&mut self, parent: NodeId, name: Option<Text>, key: Span, first: Event) -> Result<usize, Error> {
        let is_scalar = !matches!(first.kind(), EventKind::ArrayOpen | EventKind::InlineTableOpen);
        let id = self.add(parent, name, key, if is_scalar { Style::Plain } else { Style::Flow })?;
        let mut last = first;
        if is_scalar {
            self.draft(id).data = self.scalar(first)?;
        } else {
            let is_array = first.kind() == EventKind::ArrayOpen;
            if is_array {
                self.draft(id).data = Data::List(Default::default());
            }
            loop {
                last = self.next()?;
                match last.kind() {
                    EventKind::ArrayClose | EventKind::InlineTableClose => break,
                    _ if is_array => _ = self.value(id, None, span_of(last), last)?,
                    _ => self.pair(id, last)?,
                }
            }
        }
        self.layout.update(id, |node| node.value = Span::new(first.span().start(), last.span().end()));
        Ok(last.span().end())
    }

    fn scalar(&self, event: Event) -> Result<Data, Error> {
        let (mut text, mut failure) = (Cow::Borrowed(""), None);
        let kind = self.raw(event).decode_scalar(&mut text, &mut failure);
        check(failure)?;
        let (negative, unsigned) = split_sign(&text);
        let data = match kind {
            // A file's line ends are not part of its data.
            ScalarKind::String if self.text.cut(span_of(event)).contains("\r\n") => {
                let (unix, mut text) = (self.text.cut(span_of(event)).replace("\r\n", "\n"), String::new());
                _ = Raw::new_unchecked(&unix, event.encoding(), event.span()).decode_scalar(&mut text, &mut ());
                Some(Data::String(text.into()))
            }
            ScalarKind::String => Some(Data::String((&*text).into())),
            ScalarKind::Boolean(flag) => Some(Data::Bool(flag)),
            ScalarKind::DateTime => date::is_toml(&text).then(|| Data::Date((&*text).into())),
            ScalarKind::Float if unsigned == "nan" => Some(Data::Number(f64::NAN.into())),
            ScalarKind::Float => Number::parse(text.strip_prefix('+').unwrap_or(&text)).map(Data::Number),
            ScalarKind::Integer(radix) if radix.value() == 10 => {
                Number::parse_loose(&text).filter(Number::is_integer).map(Data::Number)
            }
            ScalarKind::Integer(radix) => Number::parse_radix(negative, unsigned, radix.value()).map(Data::Number),
        };
        data.ok_or_else(|| Problem::invalid(Format::Toml, kind.invalid_description()).at(span_of(event)))
    }

    fn finish(&mut self, id: NodeId) -> Value {
        let Draft { data, children, .. } = std::mem::take(self.draft(id));
        let data = match data {
            Data::List(_) => Data::List(children.into_iter().map(|child| self.finish(child)).collect()),
            Data::Map(_) => {
                let entry = |child| Entry::read(std::mem::take(&mut self.draft(child).key), self.finish(child));
                Data::Map(crate::Map::read(children.into_iter().map(entry).collect(), |_, _| {}))
            }
            scalar => scalar,
        };
        self.layout.value(id, data)
    }
}
