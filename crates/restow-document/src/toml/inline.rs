//! TOML's keys, scalars, arrays and inline tables.

use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

use super::write::Writer;
use crate::error::Problem;
use crate::layout::{NodeId, Span, Style};
use crate::lines::Lines;
use crate::splice::{Bracketed, New, Old, Source, Step, align, splice_brackets};
use crate::{Data, Error, Format, Value, date};

/// Spells a key with the quotes of the one spelled `old`, if it can have them.
pub(super) fn key(text: &str, old: &str) -> String {
    let builder = TomlKeyBuilder::new(text);
    let key = match old.as_bytes().first() {
        Some(b'"') => None,
        Some(b'\'') => builder.as_literal(),
        _ => builder.as_unquoted(),
    };
    key.unwrap_or_else(|| builder.as_basic()).to_toml_key()
}

pub(super) fn cannot_hold(what: impl Into<String>) -> Error {
    Problem::CannotHold { format: Format::Toml, what: what.into() }.into()
}

impl<'a> Writer<'a> {
    /// Writes a value in the place of an old one.
    pub(super) fn changed(&mut self, old: Old<'a>, new: &'a Value) -> Result<(), Error> {
        let spelling = self.source.text.cut(self.source.node(old.id).value);
        if old.value.is_same(new) {
            self.out.push_str(spelling);
            Ok(())
        } else if old.value.is_collection_like(new) && spelling.len() > 2 {
            let mut steps = Vec::new();
            self.inline_steps(old, new, &mut steps)?;
            steps.sort_by_key(|(after, _)| *after);
            splice_brackets(self, old.id, &steps.into_iter().map(|(_, step)| step).collect::<Vec<_>>())
        } else if new.origin == old.value.origin {
            self.spell(new, spelling)
        } else {
            self.value(new, spelling)
        }
    }

    /// The steps for the pairs or items between brackets, each with the node that it comes at or after.
    /// Tables made by dotted keys have no text of their own there, so their pairs stand for them.
    fn inline_steps(&mut self, old: Old<'a>, new: &'a Value, steps: &mut Vec<(NodeId, Step<'a>)>) -> Result<(), Error> {
        let mut after = steps.iter().next_back().map_or(old.id, |(after, _)| old.id.max(*after));
        for step in align(self.source.layout, old, new, New::members(new))? {
            let start = steps.len();
            match step {
                Step::Keep(table, new) if self.source.node(table.id).style == Style::Dotted => {
                    self.note_key(table, new);
                    if new.value.as_map().is_some_and(|map| !map.is_empty()) {
                        self.inline_steps(table, new.value, steps)?;
                    } else {
                        self.drop_pairs(table.id, steps);
                        self.add_inline(old.id, new, table.id, steps);
                    }
                }
                Step::Keep(old, new) => {
                    self.note_key(old, new);
                    steps.push((old.id, step));
                }
                Step::Drop(id) | Step::Hidden(id) => self.drop_pairs(id, steps),
                Step::Add(new) => self.add_inline(old.id, new, after, steps),
            }
            after = steps[start..].iter().map(|(after, _)| *after).fold(after, NodeId::max);
        }
        Ok(())
    }

    fn add_inline(&mut self, table: NodeId, new: New<'a>, after: NodeId, steps: &mut Vec<(NodeId, Step<'a>)>) {
        self.prefixes.insert(std::ptr::from_ref(new.value), self.key_prefix(table, |style| style == Style::Dotted));
        steps.push((after, Step::Add(new)));
    }

    fn drop_pairs(&self, id: NodeId, steps: &mut Vec<(NodeId, Step<'a>)>) {
        if self.source.node(id).style != Style::Dotted {
            return steps.push((id, Step::Drop(id)));
        }
        let table = self.source.original(self.source.layout.value(id, Data::Null).origin);
        for child in table
            .iter()
            .flat_map(|table| table.value.children())
            .filter_map(|child| self.source.layout.find(child.origin))
        {
            self.drop_pairs(child, steps);
        }
    }

    /// Writes a statement's text up to `end`, with its keys renamed.
    pub(super) fn renamed_text(&mut self, index: usize, end: usize) {
        let (text, statements) = (self.source.text, &self.source.layout.statements);
        let Some(statement) = statements.list.get(index) else { return };
        let mut at = statement.span.start();
        for &(span, node) in statements.keys.get(statement.keys.clone()).unwrap_or_default() {
            if let Some(name) = self.renamed.get(&node) {
                self.out.extend([text.cut(at..span.start()), &key(name, text.cut(span))]);
                at = span.end();
            }
        }
        self.out.push_str(text.cut(at..end));
    }

    /// Writes a value in a new place, with the text that it has elsewhere if it has any.
    pub(super) fn value(&mut self, new: &'a Value, neighbour: &str) -> Result<(), Error> {
        let fits = |old: &Old<'_>| match self.source.node(old.id).style {
            Style::Plain => old.value.is_same(new),
            style => style == Style::Flow && old.value.is_collection_like(new),
        };
        match self.source.original(new.origin).filter(|old| fits(old) && !self.options.is_cautious) {
            Some(old) => {
                // A copy's renamed keys are not the original's.
                let renamed = std::mem::take(&mut self.renamed);
                let written = self.changed(old, new);
                self.renamed = renamed;
                written
            }
            None => self.spell(new, neighbour),
        }
    }

    /// Spells a value. A string gets the quotes of the one spelled `old`, if it can have them.
    fn spell(&mut self, new: &'a Value, old: &str) -> Result<(), Error> {
        match &new.data {
            Data::Null => return Err(cannot_hold("null")),
            Data::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Data::Number(number) if number.is_integer() && number.as_i64().is_none() => {
                return Err(cannot_hold(format!("the integer {number}, which needs more than 64 bits")));
            }
            Data::Number(number) => self.out.push_str(number.as_str()),
            Data::String(text) => self.string(text, old),
            Data::Date(text) if date::is_toml(text) => self.out.push_str(text),
            Data::Date(text) => {
                self.out.push_str(&date::normalize(text).ok_or_else(|| cannot_hold(format!("the date {text}")))?)
            }
            Data::List(items)
                if items.iter().any(|item| item.has_children() || self.carried.has_any(item.origin))
                    && self.depth == 0 =>
            {
                self.tall_array(items)?;
            }
            Data::List(_) => self.one_line(new, "[", "]")?,
            Data::Map(map) if map.is_empty() => self.out.push_str("{}"),
            Data::Map(_) => self.one_line(new, "{ ", " }")?,
        }
        Ok(())
    }

    fn one_line(&mut self, new: &'a Value, open: &str, close: &str) -> Result<(), Error> {
        self.out.push_str(open);
        self.depth += 1;
        for (at, member) in New::members(new).enumerate() {
            self.out.push_str(if at == 0 { "" } else { ", " });
            self.inline_member(member, "")?;
        }
        self.depth -= 1;
        self.out.push_str(close);
        Ok(())
    }

    fn tall_array(&mut self, items: &'a [Value]) -> Result<(), Error> {
        let newline = self.options.newline;
        self.out.extend(["[", newline]);
        self.depth += 1;
        for item in items {
            self.out.push_str("  ");
            self.carried.write_above(&mut self.out, item.origin, "#", &[newline, "  "]);
            self.value(item, "")?;
            self.out.extend([",", &self.carried.beside(item.origin, "#"), newline]);
        }
        self.depth -= 1;
        self.out.push(']');
        Ok(())
    }

    fn inline_member(&mut self, new: New<'a>, neighbour: &str) -> Result<(), Error> {
        if let Some(name) = new.key {
            self.out.extend([&key(name, self.key_spelling(new)), " = "]);
        }
        self.value(new.value, neighbour)
    }

    /// How the key of a moved entry was spelled.
    pub(super) fn key_spelling(&self, new: New<'_>) -> &'a str {
        self.source.text.cut(self.source.layout.find(new.origin).map_or(Span::default(), |id| self.source.node(id).key))
    }

    fn string(&mut self, text: &str, old: &str) {
        let builder = TomlStringBuilder::new(text);
        let may_span_lines = !self.options.is_cautious && self.depth == 0;
        let string = match old.as_bytes() {
            [b'\'', b'\'', b'\'', ..] if may_span_lines => builder.as_ml_literal(),
            [b'"', b'"', b'"', ..] if may_span_lines => Some(builder.as_ml_basic()),
            [b'\'', ..] => builder.as_literal(),
            [] if may_span_lines && text.contains('\n') => Some(builder.as_ml_basic()),
            _ => None,
        };
        match string {
            Some(string) => self.out.push_str(&string.to_toml_value().replace('\n', self.options.newline)),
            None => crate::json::quote(&mut self.out, text, |character| character == '\u{7f}'),
        }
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

    /// Only TOML 1.1 breaks lines within braces, and an edit must not start to need it.
    fn admits_comments(&self, brackets: &str) -> bool {
        brackets.starts_with('[') || brackets.trim_end_matches(['}', ' ', '\t']).ends_with_break()
    }

    fn is_untouched(&self, old: Old<'_>, new: &Value) -> bool {
        old.value.is_same(new) && self.source.parent_style(old.id) != Style::Dotted
    }

    fn kept(&mut self, old: Old<'a>, new: New<'a>, _: Option<&'a str>) -> Result<(), Error> {
        let node = self.source.node(old.id);
        if old.key.is_some() {
            self.renamed_text(self.source.layout.statements.index_at(node.head.start()), node.value.start());
        }
        self.changed(old, new.value)
    }

    fn added(&mut self, new: New<'a>, neighbour: Option<NodeId>, _: Option<&'a str>) -> Result<(), Error> {
        let prefix = self.prefixes.get(&std::ptr::from_ref(new.value));
        self.out.push_str(prefix.map_or("", String::as_str));
        let neighbour =
            neighbour.filter(|_| new.key.is_none()).map_or("", |id| self.source.text.cut(self.source.node(id).value));
        self.depth += 1;
        let written = self.inline_member(new, neighbour);
        self.depth -= 1;
        written
    }
}
