//! Spelling new TOML statements: pairs, and tables with headers.

use super::inline::key;
use super::write::Writer;
use crate::layout::{NO_NODE, Node, Style};
use crate::lines::Lines;
use crate::splice::{New, Old};
use crate::{Error, Value};

/// Whether a value can be written under one or more headers.
pub(super) fn fits_headers(value: &Value) -> bool {
    value.has_children() && value.as_list().is_none_or(|items| items.iter().all(|item| item.as_map().is_some()))
}

/// What comes before and within a pair on its line.
#[derive(Clone, Copy)]
pub(super) struct PairStyle<'s> {
    pub(super) indentation: &'s str,
    /// The dotted keys of the tables that it is in, each with its dot.
    pub(super) prefix: &'s str,
    pub(super) equals: &'s str,
    /// Whether a mapping is written as dotted keys and not in braces.
    pub(super) is_dotted: bool,
}

impl PairStyle<'_> {
    pub(super) const USUAL: Self = Self { indentation: "", prefix: "", equals: " = ", is_dotted: true };
}

impl<'a> Writer<'a> {
    /// How a value was written in the source.
    pub(super) fn old_style(&self, value: &Value) -> Option<Style> {
        self.source.layout.find(value.origin).map(|id| self.source.node(id).style)
    }

    /// The node of a member that was in this table in the source.
    fn inner_node(&self, member: New<'_>, table: &Value) -> Option<Node> {
        let layout = self.source.layout;
        Some(layout.node(layout.find_child(layout.find(table.origin)?, member.origin)?))
    }

    /// A pair keeps its spacing for as long as it is among the same neighbours.
    fn style_within(&self, member: New<'_>, table: &Value) -> PairStyle<'a> {
        let is_pair = |node: &Node| matches!(node.style, Style::Plain | Style::Flow);
        match self
            .inner_node(member, table)
            .filter(|node| is_pair(node) && self.old_style(table) == Some(Style::Section))
        {
            Some(node) => PairStyle {
                indentation: self.source.text.indentation(node.head.start()),
                equals: self.source.text.cut(node.key.end()..node.value.start()),
                ..PairStyle::USUAL
            },
            None => PairStyle::USUAL,
        }
    }

    /// Writes the comments above a member, unless they stay behind in the same document.
    fn comments_above(&mut self, member: New<'_>, table: &Value, indentation: &str) {
        if self.inner_node(member, table).is_some() || self.is_creating {
            self.carried.write_above(
                &mut self.out,
                member.origin,
                &[indentation, "#"].concat(),
                &[self.options.newline],
            );
        }
    }

    /// Writes an entry as one or more lines of `key = value`.
    pub(super) fn pair(&mut self, new: New<'a>, style: PairStyle<'_>) -> Result<(), Error> {
        let name = key(new.key.unwrap_or_default(), self.key_spelling(new));
        let (comment, newline) = (self.carried.beside(new.origin, "#"), self.options.newline);
        let is_dotted = style.is_dotted && self.old_style(new.value) != Some(Style::Flow);
        if is_dotted && new.value.as_map().is_some_and(|map| !map.is_empty()) {
            if !comment.is_empty() {
                self.out.extend([style.indentation, comment.trim_ascii_start(), newline]);
            }
            let prefix = [style.prefix, &name, "."].concat();
            return New::members(new.value).try_for_each(|member| {
                self.comments_above(member, new.value, style.indentation);
                self.pair(member, PairStyle { prefix: &prefix, ..style })
            });
        }
        self.out.extend([style.indentation, style.prefix, &name, style.equals]);
        self.value(new.value, "").map_err(|error| error.within_key(&[style.prefix, &name].concat()))?;
        self.out.extend([&comment, newline]);
        Ok(())
    }

    /// Writes an entry under headers, each after a blank line. `prefix` is the path to it, with a dot.
    pub(super) fn sections(&mut self, new: New<'a>, parent: &Value, prefix: &str) -> Result<(), Error> {
        let path = [prefix, &key(new.key.unwrap_or_default(), self.key_spelling(new))].concat();
        let Some(items) = new.value.as_list() else { return self.section(new, parent, &path) };
        let mark = self.out.len();
        self.out.push_str(self.options.newline);
        self.comments_above(new, parent, "");
        let comment = self.carried.beside(new.origin, "#");
        self.out.extend([comment.trim_ascii_start(), if comment.is_empty() { "" } else { self.options.newline }]);
        let lead = self.out.split_off(mark);
        items.iter().try_for_each(|item| self.section(New::item(item), new.value, &path))?;
        self.out.replace_range(mark..mark + self.options.newline.len(), &lead);
        Ok(())
    }

    /// Writes one table after a blank line: an entry, or an item of an array of tables.
    pub(super) fn section(&mut self, new: New<'a>, parent: &Value, path: &str) -> Result<(), Error> {
        let (newline, prefix) = (self.options.newline, [path, "."].concat());
        let (open, close) = if new.key.is_some() { ("[", "]") } else { ("[[", "]]") };
        let is_intact =
            |old: &Old<'_>| old.id != crate::layout::ROOT && old.value.is_same(new.value) && !self.options.is_cautious;
        let old = self
            .source
            .original(new.value.origin)
            .filter(|old| self.source.node(old.id).style == Style::Section && is_intact(old));
        let pairs = self.pair_count(new.value);
        let is_implied = pairs == 0
            && new.value.has_children()
            && new.key.is_some()
            && old.is_none()
            && !self.carried.has_any(new.origin);
        if !is_implied {
            self.out.push_str(newline);
            self.comments_above(new, parent, "");
            self.out.extend([open, path, close]);
        }
        let Some(old) = old else {
            if !is_implied {
                self.out.extend([&self.carried.beside(new.origin, "#"), newline]);
            }
            return self.table_body(new.value, &prefix);
        };
        // A table that is only moved keeps its lines.
        let (text, statements) = (self.source.text, &self.source.layout.statements);
        let header = self.source.node(old.id).head;
        let rest = statements.list.get(statements.index_at(header.end())..).unwrap_or_default();
        let end =
            rest.iter().take_while(|statement| statement.scope != NO_NODE).map(|statement| statement.span.end()).max();
        self.out.extend([text.cut(header.end()..text.line_end(end.unwrap_or(header.end()))), newline]);
        for member in New::members(new.value) {
            if matches!(self.old_style(member.value), Some(Style::Section | Style::Sections | Style::Implied)) {
                self.sections(member, new.value, &prefix)?;
            }
        }
        Ok(())
    }

    fn wants_headers(&self, value: &Value) -> bool {
        match self.old_style(value) {
            Some(Style::Flow | Style::Dotted) => false,
            Some(Style::Section) if value.as_map().is_some() => true,
            _ => fits_headers(value),
        }
    }

    /// How many of a table's entries are written as pairs. Headers must follow all pairs, and the order is kept.
    fn pair_count(&self, table: &Value) -> usize {
        table.children().enumerate().filter(|(_, value)| !self.wants_headers(value)).last().map_or(0, |(at, _)| at + 1)
    }

    /// Writes the entries of a table, after its header.
    pub(super) fn table_body(&mut self, table: &'a Value, prefix: &str) -> Result<(), Error> {
        let pairs = self.pair_count(table);
        for (at, member) in New::members(table).enumerate() {
            if at < pairs {
                let style = self.style_within(member, table);
                self.comments_above(member, table, style.indentation);
                self.pair(member, style)?;
            } else {
                self.sections(member, table, prefix)?;
            }
        }
        Ok(())
    }
}
