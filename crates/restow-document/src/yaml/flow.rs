//! Editing and spelling YAML's flow collections.

use super::scalar::{self, Context};
use super::write::Writer;
use crate::layout::{NodeId, Style};
use crate::lines::Lines;
use crate::splice::{Bracketed, New, Old, Source, Step, splice_brackets};
use crate::{Error, Value};

impl<'a> Writer<'a> {
    /// Writes an old flow collection with new members.
    pub(super) fn flow(&mut self, old: Old<'a>, new: &'a Value) -> Result<(), Error> {
        let steps = self.steps(old, new)?;
        splice_brackets(self, old.id, &steps)
    }

    /// Writes a value on one line, with the quotes of `style` if it is a string.
    pub(super) fn fresh_flow(&mut self, new: &'a Value, style: Style) -> Result<(), Error> {
        if !new.has_children() {
            scalar::write(&mut self.out, &new.data, style, Context::Flow);
            return Ok(());
        }
        let (open, close) = match new.as_map() {
            None => ("[", "]"),
            Some(_) if self.habits().pads_braces => ("{ ", " }"),
            Some(_) => ("{", "}"),
        };
        for (at, member) in New::members(new).enumerate() {
            self.out.push_str(if at == 0 { open } else { ", " });
            self.flow_member(member, None)?;
        }
        self.out.push_str(close);
        Ok(())
    }

    /// Writes a member that is new in these brackets, quoted like its neighbour.
    fn flow_member(&mut self, new: New<'a>, neighbour: Option<NodeId>) -> Result<(), Error> {
        let (text, neighbour) = (self.source.text, neighbour.map(|id| self.source.node(id)).unwrap_or_default());
        let mut style = neighbour.style;
        if let Some(key) = new.key {
            let is_like_json = scalar::quotes_of(text.cut(neighbour.key)) == Style::DoubleQuoted;
            style = if is_like_json { Style::DoubleQuoted } else { Style::Plain };
            let spelling = if is_like_json { "\"" } else { self.key_spelling(new) };
            scalar::key(&mut self.out, key, spelling, Context::Flow);
            self.out.push_str(": ");
        }
        self.flow_value(new.value, style)
    }

    /// Writes a value that is new in this place, with the text that it has elsewhere if that fits in brackets.
    fn flow_value(&mut self, new: &'a Value, style: Style) -> Result<(), Error> {
        let fits = |old: &Old<'_>| {
            let node = self.source.node(old.id);
            let spelling = self.source.text.cut(node.value);
            !matches!(node.style, Style::Block | Style::BlockScalar)
                && !spelling.has_break()
                && (node.style != Style::Plain || scalar::fits_flow(spelling) && !self.options.is_cautious)
        };
        let old = self.copyable(new);
        let tag = old.map(|old| self.tag(old)).unwrap_or_default();
        if !tag.is_empty() {
            self.out.extend([tag, " "]);
        }
        match old.filter(|old| fits(old)) {
            Some(old) if new.is_collection() => self.flow(old, new),
            Some(old) => {
                self.out.push_str(self.source.text.cut(self.source.node(old.id).value));
                Ok(())
            }
            None => self.fresh_flow(new, style),
        }
    }

    fn flow_slot(&mut self, old: Old<'a>, new: &'a Value) -> Result<(), Error> {
        let (text, node) = (self.source.text, self.source.node(old.id));
        let is_alike = old.value.is_collection_like(new);
        if self.stays(old, new)? {
            self.copy(node.head.end(), node.value.end());
            return Ok(());
        }
        if is_alike && node.style == Style::Flow {
            self.copy(node.head.end(), node.value.start());
            return self.flow(old, new);
        }
        if is_alike
            && node.style == Style::Pair
            && let [Step::Keep(old, new)] = self.steps(old, new)?[..]
        {
            return self.kept(old, new, None);
        }
        let (properties, keeps_all) = self.lasting_properties(old, new);
        if keeps_all
            && node.style != Style::Omitted
            && (old.key.is_none()
                || node.value.start() > node.head.end()
                || !new.is_collection() && text.byte(node.key.start()) == b'"')
        {
            self.copy(node.head.end(), node.value.start());
        } else {
            if old.key.is_some() {
                self.out.push_str(if node.key.end() == node.head.end() { ": " } else { " " });
            }
            self.out.extend([properties.as_str(), if properties.is_empty() { "" } else { " " }]);
        }
        let is_elsewhere = new.origin != old.value.origin && !properties.contains('!');
        if is_elsewhere { self.flow_value(new, node.style) } else { self.fresh_flow(new, node.style) }
    }
}

impl<'a> Bracketed<'a> for Writer<'a> {
    fn source(&self) -> Source<'a> {
        self.source
    }

    fn out(&mut self) -> &mut String {
        &mut self.out
    }

    fn newline(&self) -> &'static str {
        self.options.newline
    }

    fn is_untouched(&self, old: Old<'_>, new: &Value) -> bool {
        Writer::is_untouched(self, old, new)
    }

    fn kept(&mut self, old: Old<'a>, new: New<'a>, _: Option<&'a str>) -> Result<(), Error> {
        self.head(old, new, Context::Flow);
        self.flow_slot(old, new.value)?;
        self.define_anchor(self.source.node(old.id), new.value);
        Ok(())
    }

    fn added(&mut self, new: New<'a>, neighbour: Option<NodeId>, line: Option<&'a str>) -> Result<(), Error> {
        let is_from_brackets = |old: &Old<'_>| {
            self.source.parent_style(old.id) == Style::Flow
                && old.key.is_some() == new.key.is_some()
                && self.can_move(old.id)
        };
        match self.source.original(new.origin).filter(|old| is_from_brackets(old)) {
            Some(old) => self.kept(old, new, line),
            None => self.flow_member(new, neighbour),
        }
    }

    fn hidden(&mut self, id: NodeId) -> Result<(), Error> {
        let node = self.source.node(id);
        self.copy(node.head.start(), node.value.end());
        self.check_hidden(id)
    }
}
