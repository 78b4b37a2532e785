//! Writing a YAML value where there was none, or one of another kind. A value from the source keeps its text.

use super::block::Position;
use super::gap::OpenScalar;
use super::scalar::{self, Context};
use super::write::Writer;
use crate::layout::{NodeId, Style};
use crate::lines::Lines;
use crate::splice::{New, Old, Source, Step};
use crate::{Data, Error, Value};

/// YAML allows a longer key only after `?`.
const LONGEST_SIMPLE_KEY: usize = 1024;

/// The styles that the old members of a collection set for new ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Neighbours {
    has_flow_lists: bool,
    has_flow_maps: bool,
    /// The quotes that all of a list's items have.
    quotes: Style,
}

impl Neighbours {
    pub(super) fn of(source: Source<'_>, collection: &Value) -> Self {
        let style = |value: &Value| source.layout.find(value.origin).map(|id| source.node(id).style);
        let last_is_flow = |is_kind: fn(&Value) -> bool| {
            collection.children().filter(|child| is_kind(child) && child.has_children()).last().and_then(style)
                == Some(Style::Flow)
        };
        let mut quotes = collection.as_list().unwrap_or_default().iter().filter_map(style);
        let first = quotes.next().filter(|style| matches!(style, Style::SingleQuoted | Style::DoubleQuoted));
        Self {
            has_flow_lists: last_is_flow(|value| value.as_list().is_some()),
            has_flow_maps: last_is_flow(|value| value.as_map().is_some()),
            quotes: first.filter(|&first| quotes.all(|style| style == first)).unwrap_or_default(),
        }
    }

    fn style_for(self, source: Source<'_>, value: &Value) -> Style {
        let is_flat = |member: New<'_>| {
            !member.value.has_children() && (member.key.is_none() || source.layout.find(member.origin).is_none())
        };
        match value.data {
            Data::List(_) if self.has_flow_lists && New::members(value).all(is_flat) => Style::Flow,
            Data::Map(_) if self.has_flow_maps && New::members(value).all(is_flat) => Style::Flow,
            _ => self.quotes,
        }
    }
}

/// What a value takes over from the place where it is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Setting<'s> {
    pub(super) replaces: Option<NodeId>,
    pub(super) properties: &'s str,
    /// The style to have if it can.
    pub(super) style: Style,
    /// The end of its first line.
    pub(super) comment: &'s str,
    /// The exact text before and after a value that stays within the line.
    pub(super) around: Option<(&'s str, &'s str)>,
}

impl<'a> Writer<'a> {
    /// Writes a member after its indentation.
    pub(super) fn fresh_member(&mut self, new: New<'a>, column: usize, neighbours: Neighbours) -> Result<(), Error> {
        let margin = " ".repeat(column);
        self.open_scalar = None;
        self.carried.write_above(&mut self.out, new.origin, "#", &[self.options.newline, &margin]);
        if let Some(key) = new.key {
            let (mark, spelling) = (self.out.len(), self.key_spelling(new));
            scalar::key(&mut self.out, key, spelling, Context::Block);
            if self.out.len() - mark > LONGEST_SIMPLE_KEY {
                self.out.insert_str(mark, "? ");
                self.out.extend([self.options.newline, &margin]);
            }
        }
        self.out.push(if new.key.is_some() { ':' } else { '-' });
        let comment = match self.source.document {
            Some(_) if new.key.is_some() => crate::splice::Carried::from(self.source).beside(new.origin, "#"),
            _ => self.carried.beside(new.origin, "#"),
        };
        let setting =
            Setting { style: neighbours.style_for(self.source, new.value), comment: &comment, ..Setting::default() };
        self.fresh(new.value, Position::of(new.key, column), setting)
    }

    /// How the key of a moved entry was spelled.
    pub(super) fn key_spelling(&self, new: New<'_>) -> &'a str {
        self.source.layout.find(new.origin).map_or("", |id| self.source.text.cut(self.source.node(id).key))
    }

    /// The old value whose text can stand for a new one elsewhere.
    pub(super) fn copyable(&self, new: &Value) -> Option<Old<'a>> {
        let old = self.source.original(new.origin)?;
        let node = self.source.node(old.id);
        let is_whole = match node.style {
            Style::Block | Style::Flow => {
                old.value.is_collection_like(new) && new.has_children() && old.value.has_children()
            }
            Style::Plain | Style::SingleQuoted | Style::DoubleQuoted | Style::BlockScalar => {
                self.reads_the_same(old, new)
            }
            _ => false,
        };
        (is_whole && !(node.is_linked && new.is_collection())).then_some(old)
    }

    /// The tag that a copied value takes along.
    pub(super) fn tag(&self, old: Old<'_>) -> &'a str {
        self.properties(self.source.node(old.id)).find(|property| property.starts_with('!')).unwrap_or_default()
    }

    /// Writes a value after its key or dash, through its last line.
    pub(super) fn fresh(&mut self, new: &'a Value, position: Position, setting: Setting<'_>) -> Result<(), Error> {
        let is_elsewhere = |old: &Old<'_>| Some(old.id) != setting.replaces && !self.options.is_cautious;
        match self.copyable(new).filter(|old| is_elsewhere(old)) {
            Some(old) if self.copied(old, new, position, setting)? => return Ok(()),
            _ => {}
        }
        let is_flow = setting.style == Style::Flow && setting.replaces.is_none();
        if new.has_children() && !is_flow {
            // The original of a linked value is still in its place, with its anchors.
            let is_second = self.source.layout.find(new.origin).is_some_and(|id| self.source.node(id).is_linked);
            let was_copying = self.is_copying;
            self.is_copying |= is_second;
            let (column, mark) = self.open_block(new, position, setting);
            for member in New::members(new) {
                self.pad(column);
                self.added(member, column, Neighbours::default())?;
            }
            self.close_block(column, mark);
            self.is_copying = was_copying;
        } else if !self.block_scalar(new, position, setting) {
            self.within_line(position, setting, |writer| match new.has_children() {
                true => writer.fresh_flow(new, setting.style),
                false => {
                    scalar::write(&mut writer.out, &new.data, setting.style, Context::Block);
                    Ok(())
                }
            })?;
        }
        Ok(())
    }

    /// Writes a space if the line has begun, then the text if there is any.
    fn word(&mut self, text: &str) {
        if !self.out.is_empty() && !self.out.ends_with([' ', '\n', '\r']) {
            self.out.push(' ');
        }
        self.out.push_str(text);
    }

    fn properties_first(&mut self, setting: Setting<'_>) {
        if !setting.properties.is_empty() {
            self.word(setting.properties);
        }
    }

    fn within_line(
        &mut self,
        position: Position,
        setting: Setting<'_>,
        write: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match setting.around {
            Some((before, _)) if !before.is_empty() || position == Position::Root => self.out.push_str(before),
            _ => {
                self.properties_first(setting);
                self.word("");
            }
        }
        write(self)?;
        self.out.extend([setting.around.map_or(setting.comment, |(_, after)| after), self.options.newline]);
        Ok(())
    }

    /// Ends the line before a block's members. Gives their column, and their start if the first joins a dash.
    fn open_block(&mut self, new: &Value, position: Position, setting: Setting<'_>) -> (usize, Option<usize>) {
        if let Position::Item(column) = position
            && setting.properties.is_empty()
            && setting.comment.is_empty()
        {
            self.out.push(' ');
            return (column + 2, Some(self.out.len()));
        }
        self.properties_first(setting);
        let is_line_start = self.out.is_empty() || self.out.ends_with_break();
        self.out.push_str(if is_line_start { setting.comment.trim_ascii_start() } else { setting.comment });
        self.end_line();
        let column = match position {
            Position::Root => 0,
            Position::Item(column) => column + 2,
            Position::Entry(column) if new.as_list().is_some() => column + self.habits().list_indent,
            Position::Entry(column) => column + self.habits().map_indent,
        };
        (column, None)
    }

    fn close_block(&mut self, column: usize, mark: Option<usize>) {
        if let Some(mark) = mark {
            self.pull_up(mark, column);
        }
    }

    /// Writes a value with the text that it has elsewhere, unless that does not fit here.
    fn copied(
        &mut self,
        old: Old<'a>,
        new: &'a Value,
        position: Position,
        setting: Setting<'_>,
    ) -> Result<bool, Error> {
        let (text, node) = (self.source.text, self.source.node(old.id));
        let (spelling, tag) = (text.cut(node.value), self.tag(old));
        let anchor = setting.properties.split(' ').find(|property| property.starts_with('&')).unwrap_or_default();
        let properties = format!("{anchor} {tag}");
        let properties = properties.trim_ascii();
        let setting =
            Setting { properties, around: setting.around.filter(|_| properties == setting.properties), ..setting };
        if node.style == Style::Block {
            let steps: Vec<Step<'a>> = self.steps(old, new)?;
            let first = node.value.start();
            let from = if text.starts_line(first) && old.id != crate::layout::ROOT {
                text.next_line(node.properties.end())
            } else {
                first
            };
            // Written after a line break of its own, so that every line of it is indented alike.
            let outer = std::mem::replace(&mut self.out, "\n".to_owned());
            let written = self.block(old, &steps, from);
            let lines = std::mem::replace(&mut self.out, outer);
            written?;
            let (column, mark) = self.open_block(new, position, setting);
            let start = self.out.len();
            self.out.push_str(&lines);
            self.shift(start, self.column(first), column);
            self.out.remove(start);
            self.close_block(column, mark);
            return Ok(true);
        }
        let is_in_block = self.source.parent_style(old.id) == Style::Block;
        if (spelling.has_break() || node.style == Style::BlockScalar) && (!is_in_block || position == Position::Root) {
            return Ok(false);
        }
        let mark = self.out.len();
        if node.style == Style::BlockScalar {
            self.properties_first(setting);
            self.word(scalar::block_header(spelling));
            self.out.extend([setting.comment, spelling.onward(spelling.line_end(0)), self.options.newline]);
            self.note_copied(node);
        } else {
            let setting = Setting { around: setting.around.filter(|(before, _)| !before.has_break()), ..setting };
            self.within_line(position, setting, |writer| match node.style {
                Style::Flow => writer.flow(old, new),
                _ => {
                    writer.out.push_str(spelling);
                    Ok(())
                }
            })?;
        }
        if spelling.has_break() || node.style == Style::BlockScalar {
            self.shift(mark, self.column(node.head.start()), position.column());
        }
        Ok(true)
    }

    /// Writes a string as a block scalar, if it replaces one and can be one.
    fn block_scalar(&mut self, new: &Value, position: Position, setting: Setting<'_>) -> bool {
        let old = setting.replaces.filter(|_| setting.style == Style::BlockScalar && !self.options.is_cautious);
        let (Some(old), Data::String(string)) = (old, &new.data) else { return false };
        let spelling = self.source.text.cut(self.source.node(old).value);
        let Some((header, lines)) = scalar::block(string, spelling.starts_with('>')) else { return false };
        let column = position.column();
        let indent = scalar::block_indent(spelling).filter(|&indent| indent > column).unwrap_or(column + 2);
        self.open_scalar = Some(OpenScalar { column, indent, keeps_blank_lines: header.contains('+'), old_end: None });
        self.properties_first(setting);
        self.word(&header);
        self.out.extend([setting.comment, self.options.newline]);
        for line in lines {
            self.pad(if line.is_empty() { 0 } else { indent });
            self.out.extend([line, self.options.newline]);
        }
        true
    }
}
