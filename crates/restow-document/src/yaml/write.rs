//! An edited tree to YAML text: the writer's state, and whole documents.

use foldhash::HashMap;

use super::block::Position;
use super::fresh::Setting;
use super::gap::OpenScalar;
use super::resolve;
use crate::layout::{NodeId, ROOT, Style};
use crate::lines::Lines;
use crate::splice::{Carried, Old, Options, Outcome, Source, end_line, match_final_break};
use crate::{Data, Document, Error, Value};

/// How a document lays out its YAML.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Habits {
    /// How much deeper than its key a mapping is.
    pub(super) map_indent: usize,
    /// How much deeper than its key a list's dashes are.
    pub(super) list_indent: usize,
    /// Whether braces have spaces inside.
    pub(super) pads_braces: bool,
}

impl Habits {
    fn of(source: Source<'_>) -> Self {
        let text = source.text;
        let column = |at: usize| at - text.line_start(at);
        let indent_of = |wants_list: bool| {
            source.layout.nodes.windows(2).find_map(|pair| {
                let [node, first] = pair else { return None };
                let is_under_key =
                    node.style == Style::Block && !node.key.is_empty() && text.starts_line(node.value.start());
                let is_list = first.key.is_empty() && text.byte(first.head.start()) == b'-';
                (is_under_key && is_list == wants_list)
                    .then(|| column(node.value.start()).saturating_sub(column(node.head.start())))
            })
        };
        let (map_indent, list_indent) = (indent_of(false), indent_of(true));
        let mut braces =
            source.layout.nodes.iter().filter(|node| node.style == Style::Flow).map(|node| text.cut(node.value));
        let map_indent = map_indent.or(list_indent).filter(|&indent| indent > 0).unwrap_or(2);
        Self {
            map_indent,
            list_indent: list_indent.unwrap_or(map_indent),
            pads_braces: braces
                .find(|text| text.starts_with('{') && text.len() > 3)
                .is_some_and(|text| text.starts_with("{ ")),
        }
    }
}

/// Writes a document's data with its root changed.
pub(crate) fn rewrite(out: &mut String, document: &Document, root: &Value, options: Options) -> Result<Outcome, Error> {
    let source = Source::of(document);
    let mut writer = Writer::new(source, Carried::from(Source::none()), options);
    writer.root(Old::root(document), root)?;
    let is_break_text = writer.open_scalar.is_some_and(|scalar| scalar.keeps_blank_lines)
        && writer.out.without_break().ends_with_break();
    if !is_break_text {
        match_final_break(&mut writer.out, source.text);
    }
    out.push_str(&writer.out);
    Ok(writer.outcome)
}

/// Writes a new document, with the text of `source` and the comments `carried` where they fit.
pub(crate) fn create<'a>(
    out: &mut String,
    root: &'a Value,
    source: Source<'a>,
    carried: Carried<'a>,
    options: Options,
) -> Result<Outcome, Error> {
    let mut writer = Writer::new(source, carried, options);
    writer.is_copying = true;
    if !writer.is_bare(root) {
        writer.fresh(root, Position::Root, Setting::default())?;
    }
    writer.carried.write_footer(&mut writer.out, "#", options.newline);
    out.push_str(&writer.out);
    Ok(writer.outcome)
}

pub(super) struct Writer<'a> {
    pub(super) out: String,
    pub(super) source: Source<'a>,
    pub(super) options: Options,
    pub(super) carried: Carried<'a>,
    pub(super) outcome: Outcome,
    /// The value that each anchor written so far has in the output.
    pub(super) anchors: HashMap<&'a str, Value>,
    pub(super) open_scalar: Option<OpenScalar>,
    /// Whether the text being written is a second copy, which may neither define nor use anchors.
    pub(super) is_copying: bool,
    /// Whether the output will be read by other rules than the source was.
    changes_version: bool,
}

impl<'a> Writer<'a> {
    fn new(source: Source<'a>, carried: Carried<'a>, options: Options) -> Self {
        Self {
            out: String::with_capacity(source.text.len().min(4096) + 64),
            source,
            options,
            carried,
            outcome: Outcome::default(),
            anchors: HashMap::default(),
            open_scalar: None,
            is_copying: options.is_cautious,
            changes_version: source.document.is_some_and(|document| document.syntax().yaml != options.yaml),
        }
    }

    fn root(&mut self, old: Old<'a>, new: &'a Value) -> Result<(), Error> {
        let (text, node) = (self.source.text, self.source.node(ROOT));
        self.copy(0, node.head.end());
        let end = if node.style == Style::Omitted && node.properties.is_empty() {
            if old.value != new {
                self.end_line();
                self.fresh(new, Position::Root, Setting::default())?;
            }
            node.head.end()
        } else {
            self.slot(old, new, Position::Root)?
        };
        self.gap(end, text.len());
        self.end_line();
        Ok(())
    }

    /// Whether a root is written as nothing at all.
    pub(super) fn is_bare(&self, root: &Value) -> bool {
        self.options.is_front_matter && root.as_map().is_some_and(|map| map.is_empty())
    }

    pub(super) fn habits(&self) -> Habits {
        let of = || Habits::of(self.source);
        self.source.studies().map_or_else(of, |studies| *studies.yaml_habits.get_or_init(of))
    }

    pub(super) fn copy(&mut self, from: usize, to: usize) {
        self.out.push_str(self.source.text.cut(from..to));
    }

    pub(super) fn pad(&mut self, column: usize) {
        self.out.extend(std::iter::repeat_n(' ', column));
    }

    pub(super) fn end_line(&mut self) {
        end_line(&mut self.out, self.options.newline);
    }

    pub(super) fn column(&self, at: usize) -> usize {
        at - self.source.text.line_start(at)
    }

    /// Whether the text of a node can be written in another place.
    pub(super) fn can_move(&self, id: NodeId) -> bool {
        !(self.is_copying && self.source.node(id).is_linked)
    }

    /// Whether a value's old text can be copied without a look inside.
    pub(super) fn is_untouched(&self, old: Old<'_>, new: &Value) -> bool {
        !self.source.node(old.id).is_linked && self.reads_the_same(old, new)
    }

    /// Whether a value's old text, apart from any aliases in it, still means the new value.
    pub(super) fn reads_the_same(&self, old: Old<'_>, new: &Value) -> bool {
        let node = self.source.node(old.id);
        old.value.is_same(new)
            && match node.style {
                Style::Plain if self.changes_version && !self.source.text.cut(node.properties).contains("!!") => {
                    let resolved = resolve::plain(self.source.text.cut(node.value), self.options.yaml);
                    resolved.map_or(matches!(new.data, Data::String(_)), |data| data == new.data)
                }
                _ => !(self.changes_version && new.has_children()),
            }
    }
}
