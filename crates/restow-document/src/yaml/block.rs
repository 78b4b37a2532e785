//! Editing YAML's block collections, whose members are runs of whole lines.

use super::alias::is_core_tag;
use super::fresh::{Neighbours, Setting};
use super::read::merged_maps;
use super::scalar::{self, Context};
use super::write::Writer;
use crate::layout::{Node, NodeId, Style};
use crate::lines::Lines;
use crate::splice::{New, Old, Step};
use crate::{Error, Value};

/// What a value comes after, with the column of that key or dash.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Root,
    Entry(usize),
    Item(usize),
}

impl Position {
    pub(super) fn of(key: Option<&str>, column: usize) -> Self {
        if key.is_some() { Self::Entry(column) } else { Self::Item(column) }
    }

    pub(super) fn column(self) -> usize {
        match self {
            Self::Root => 0,
            Self::Entry(column) | Self::Item(column) => column,
        }
    }
}

impl<'a> Writer<'a> {
    /// Where a member's lines end. Deeper comments right below are its own if they go on from its block or comment.
    fn member_end(&self, node: Node, position: Position) -> usize {
        let text = self.source.text;
        let end = text.next_line(node.value.end());
        let goes_on = node.style == Style::Block || text.byte(text.skip_blanks(node.value.end())) == b'#';
        if goes_on && position != Position::Root { self.skip_deeper_comments(end, position.column()) } else { end }
    }

    fn skip_deeper_comments(&self, mut line: usize, column: usize) -> usize {
        let text = self.source.text;
        while text.skip_blanks(line) > line + column && text.byte(text.skip_blanks(line)) == b'#' {
            line = text.next_line(line);
        }
        line
    }

    /// Writes a member up to its value.
    pub(super) fn head(&mut self, old: Old<'a>, new: New<'a>, context: Context) {
        let (text, node) = (self.source.text, self.source.node(old.id));
        self.open_scalar = None;
        // An unquoted `<<` would merge a mapping.
        let would_merge = text.cut(node.key) == "<<" && merged_maps(new.value).is_some();
        let Some(key) = new.key.filter(|_| new.key != old.key || would_merge) else {
            self.define_old_anchors(node.head.into());
            return self.copy(node.head.start(), node.head.end());
        };
        let mut at = node.head.start();
        for property in self.key_properties(node) {
            match text.cut(property.clone()) {
                anchor if anchor.starts_with('&') => _ = self.anchors.insert(anchor.onward(1), key.into()),
                tag if tag != "!!str" && is_core_tag(tag) => {
                    self.copy(at, property.start);
                    at = text.skip_blanks(property.end).min(node.key.start());
                }
                _ => {}
            }
        }
        self.copy(at, node.key.start());
        // After `?`, an empty key touches the indicator, and a list may be in the indicator's own column.
        let is_below = || text.starts_line(node.key.start()) && text.byte(node.key.start()) == b'-';
        if at < node.key.start() && (node.key.is_empty() || is_below()) {
            self.out.push(' ');
        }
        scalar::key(&mut self.out, key, text.cut(node.key), context);
        // A block scalar's span ends within its last line, so what follows is whole either way.
        self.copy(node.key.end(), node.head.end());
    }

    /// Writes what follows a member's head, through its last line. Gives the end of the old lines.
    pub(super) fn slot(&mut self, old: Old<'a>, new: &'a Value, position: Position) -> Result<usize, Error> {
        let (text, node) = (self.source.text, self.source.node(old.id));
        let end = self.member_end(node, position);
        let own_end = text.next_line(node.value.end());
        let is_alike = old.value.is_collection_like(new);
        let at = if self.stays(old, new)? {
            self.copy(node.head.end(), own_end);
            self.note_copied(node);
            own_end
        } else if is_alike && node.style == Style::Block {
            self.block_in_place(old, new, position)?
        } else if is_alike
            && node.style == Style::Flow
            && (old.value.has_children() || node.value.end() > node.value.start() + 2 || self.suits_brackets(new))
        {
            self.copy(node.head.end(), node.value.start());
            self.flow(old, new)?;
            self.copy(node.value.end(), own_end);
            own_end
        } else {
            self.replace(old, new, position)?;
            // In a file of mixed line ends, the last line keeps its own.
            if text.line_end(node.value.end()) < own_end {
                self.out.truncate(self.out.without_break().len());
                self.copy(text.line_end(node.value.end()), own_end);
            }
            if node.style == Style::Block { end } else { own_end }
        };
        self.gap(at, end);
        self.end_line();
        self.define_anchor(node, new);
        Ok(end.max(at))
    }

    /// Whether a value's old text stays as it is.
    pub(super) fn stays(&mut self, old: Old<'a>, new: &Value) -> Result<bool, Error> {
        let is_scalar = !new.is_collection() && self.source.node(old.id).style != Style::Alias;
        Ok(self.is_untouched(old, new) || self.keeps_alias(old, new)? || is_scalar && self.reads_the_same(old, new))
    }

    /// Whether what fills an empty `[]` or `{}` can go inside it: only scalars that bring no lines of their own.
    fn suits_brackets(&self, new: &Value) -> bool {
        let brings_lines = |member: New<'_>| self.source.layout.find(member.origin).is_some() && member.key.is_some();
        New::members(new).all(|member| !member.value.has_children() && !brings_lines(member))
    }

    fn block_in_place(&mut self, old: Old<'a>, new: &'a Value, position: Position) -> Result<usize, Error> {
        let (text, node) = (self.source.text, self.source.node(old.id));
        let steps = self.steps(old, new)?;
        let first = node.value.start();
        let from = match position {
            _ if !text.starts_line(first) => first,
            Position::Root => text.line_start(first),
            _ => text.next_line(node.properties.end()),
        };
        let empty = if new.as_map().is_some() { "{}" } else { "[]" };
        if !steps.iter().all(|step| matches!(step, Step::Drop(_))) {
            self.copy(node.head.end(), from);
        } else if position == Position::Root {
            self.copy(node.head.end(), from);
            // Fences after a blank line are front matter only if a mapping is between them.
            if !self.is_bare(new) || self.options.is_cautious || !node.properties.is_empty() {
                self.out.extend([empty, self.options.newline]);
            }
        } else {
            self.copy(node.head.end(), node.properties.end());
            self.out.extend([" ", empty]);
            self.copy(node.properties.end(), if from == first && !text.starts_line(first) { 0 } else { from });
            self.end_line();
        }
        self.block(old, &steps, from)
    }

    /// Writes the members of a block, and the old text from `at` between them. Gives the end of the old lines.
    pub(super) fn block(&mut self, old: Old<'a>, steps: &[Step<'a>], mut at: usize) -> Result<usize, Error> {
        let (text, first) = (self.source.text, self.source.node(old.id).value.start());
        let (column, mark) = (self.column(first), self.out.len());
        // As in `- key: value`, the first member may share its line. It is written as if it did not, then pulled up.
        let shares_line = !self.out.is_empty() && !self.out.ends_with_break();
        let position = Position::of(old.value.as_map().map(|_| ""), column);
        let mut neighbours = None;
        for step in steps {
            let Some(id) = step.node() else {
                let below = if at > first { self.skip_deeper_comments(at, column) } else { at };
                self.gap(std::mem::replace(&mut at, below), below);
                if self.out.len() > mark {
                    self.end_line();
                }
                self.pad(column);
                if let Step::Add(new) = *step {
                    let neighbours = *neighbours.get_or_insert_with(|| Neighbours::of(self.source, old.value));
                    self.added(new, column, neighbours)?;
                }
                continue;
            };
            let node = self.source.node(id);
            let line = text.line_start(node.head.start());
            self.gap(at, line);
            if !matches!(step, Step::Drop(_)) {
                match self.source.own_indentation(node.head.start()) {
                    Some(indentation) => self.out.push_str(indentation),
                    None => self.pad(column),
                }
            }
            let end = match *step {
                Step::Keep(old, new) => {
                    self.head(old, new, Context::Block);
                    self.slot(old, new.value, position)?
                }
                Step::Hidden(id) => self.hidden_lines(id, position)?,
                _ => self.member_end(node, position),
            };
            at = at.max(end);
        }
        if shares_line {
            self.pull_up(mark, column);
        }
        Ok(at)
    }

    fn hidden_lines(&mut self, id: NodeId, position: Position) -> Result<usize, Error> {
        self.check_hidden(id)?;
        let node = self.source.node(id);
        let end = self.member_end(node, position);
        self.copy(node.head.start(), end);
        self.note_copied(node);
        self.open_scalar.take_if(|_| end > self.source.text.next_line(node.value.end()));
        self.end_line();
        Ok(end)
    }

    /// Joins the line at `mark` to the dash before it, unless it is a comment or blank.
    pub(super) fn pull_up(&mut self, mark: usize, column: usize) {
        let ink = self.out.skip_blanks(mark);
        if ink == mark + column && !matches!(self.out.byte(ink), b'#' | b'\n' | b'\r') {
            self.out.replace_range(mark..ink, "");
        } else {
            let dash_end = self.out.cut(0..mark).trim_end_matches([' ', '\t']).len();
            self.out.replace_range(dash_end..mark, self.options.newline);
        }
    }

    /// Writes a member that is new here, after its indentation. One that is moved brings its lines.
    pub(super) fn added(&mut self, new: New<'a>, column: usize, neighbours: Neighbours) -> Result<(), Error> {
        let brings_lines = |old: &Old<'_>| {
            self.source.parent_style(old.id) == Style::Block
                && old.key.is_some() == new.key.is_some()
                && self.can_move(old.id)
        };
        let Some(old) = self.source.original(new.origin).filter(|old| brings_lines(old)) else {
            return self.fresh_member(new, column, neighbours);
        };
        let (mark, from) = (self.out.len(), self.column(self.source.node(old.id).head.start()));
        self.head(old, new, Context::Block);
        self.slot(old, new.value, Position::of(new.key, from))?;
        self.shift(mark, from, column);
        Ok(())
    }

    /// Writes another value in the place of an old one, with its anchor, spacing, quotes and comment.
    fn replace(&mut self, old: Old<'a>, new: &'a Value, position: Position) -> Result<(), Error> {
        let (text, node) = (self.source.text, self.source.node(old.id));
        let rest_of_line = |at: usize| text.cut(at..text.line_end(at));
        let comment_at = |at: usize| Some(rest_of_line(at)).filter(|rest| rest.trim_ascii_start().starts_with('#'));
        let (properties, keeps_all) = self.lasting_properties(old, new);
        let mut setting =
            Setting { properties: &properties, replaces: Some(old.id), style: node.style, ..Setting::default() };
        let mut from = node.head.end();
        if position == Position::Root {
            // What is above the root stays above it.
            let start = if node.properties.is_empty() { node.value.start() } else { node.properties.start() };
            from = from.max(text.line_start(start));
            self.copy(node.head.end(), from);
        } else if old.key.is_some() && (node.key.end() == from || text.byte(from - 1) != b':') {
            self.end_line();
            self.pad(position.column());
            self.out.push(':');
        }
        let above = comment_at(node.properties.end()).filter(|_| node.properties.end() >= from && from > 0);
        match node.style {
            Style::Block | Style::Omitted => setting.comment = above.unwrap_or_default(),
            Style::BlockScalar => {
                let header = rest_of_line(node.value.start());
                setting.comment = comment_at(node.value.start() + header.find([' ', '\t']).unwrap_or(header.len()))
                    .or(above)
                    .unwrap_or_default();
            }
            _ => {
                setting.comment = comment_at(node.value.end()).or(above).unwrap_or_default();
                if keeps_all {
                    setting.around = Some((text.cut(from..node.value.start()), rest_of_line(node.value.end())));
                }
            }
        }
        self.fresh(new, position, setting)
    }
}
