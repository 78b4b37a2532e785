//! An edited tree to JSON text.

use super::quote;
use crate::error::Problem;
use crate::layout::{NodeId, ROOT, Style};
use crate::lines::Lines;
use crate::splice::{
    Bracketed, Carried, New, Old, Options, Outcome, Source, align, end_line, reindent, splice_brackets,
};
use crate::{Data, Document, Error, Format, Text, Value};

/// How a document spaces its JSON.
#[derive(Clone, Debug)]
pub(crate) struct Habits {
    /// One level of indentation, if members are on lines of their own.
    indent: Option<Text>,
    colon: &'static str,
    comma_space: &'static str,
}

impl Habits {
    const PRETTY: Self = Self { indent: Some(Text::inline("  ")), colon: ": ", comma_space: " " };
    const COMPACT: Self = Self { indent: None, colon: ":", comma_space: "" };

    /// Judges by the first few members, or gives nothing if there are none.
    fn of(source: Source<'_>) -> Option<Self> {
        let text = source.text;
        let members = source.layout.nodes.get(1..)?.iter().take(64);
        let indent = members.clone().find_map(|node| source.own_indentation(node.head.start())).map(Text::from);
        let colon = members.clone().find(|node| !node.key.is_empty()).map(|node| text.byte(node.head.end()) == b' ');
        let mut commas = members.clone().map(|node| node.value.end()).filter(|&end| text.byte(end) == b',');
        let comma =
            commas.find(|end| !matches!(text.byte(end + 1), b'\n' | b'\r')).map(|end| text.byte(end + 1) == b' ');
        let is_spaced = |seen: Option<bool>, other: Option<bool>| seen.or(other).unwrap_or(indent.is_some());
        let (colon, comma_space) =
            (if is_spaced(colon, comma) { ": " } else { ":" }, if is_spaced(comma, colon) { " " } else { "" });
        (members.count() > 0).then_some(Self { indent, colon, comma_space })
    }
}

/// Writes a document's data with its root changed.
pub(crate) fn rewrite(out: &mut String, document: &Document, root: &Value, options: Options) -> Result<Outcome, Error> {
    let source = Source::of(document);
    let (text, node) = (source.text, source.node(ROOT));
    let mut writer = Writer { out, source, options, carried: Carried::from(Source::none()) };
    writer.out.push_str(text.cut(0..node.value.start()));
    if node.style == Style::Omitted && root != document.root() {
        if !text.is_empty() {
            end_line(writer.out, options.newline);
        }
        writer.value(root, writer.root_line())?;
        writer.out.push_str(options.newline);
    } else if node.style != Style::Omitted {
        let line = (options.format != Format::JsonLines).then_some("");
        writer.changed(Old::root(document), root, line)?;
    }
    writer.out.push_str(text.onward(node.value.end()));
    Ok(Outcome::default())
}

/// Writes a new document, with the text of `source` and the comments `carried` where they fit.
pub(crate) fn create<'a>(
    out: &mut String,
    root: &'a Value,
    source: Source<'a>,
    carried: Carried<'a>,
    options: Options,
) -> Result<Outcome, Error> {
    let carried = if options.format == Format::Jsonc { carried } else { Carried::from(Source::none()) };
    let mut writer = Writer { out, source, options, carried };
    writer.value(root, writer.root_line())?;
    writer.out.push_str(options.newline);
    writer.carried.write_footer(writer.out, "//", options.newline);
    Ok(Outcome::default())
}

struct Writer<'a, 'o> {
    out: &'o mut String,
    source: Source<'a>,
    options: Options,
    carried: Carried<'a>,
}

impl<'a> Writer<'a, '_> {
    fn habits(&self) -> &'a Habits {
        static USUAL: [Habits; 2] = [Habits::PRETTY, Habits::COMPACT];
        let usual = &USUAL[usize::from(self.options.format == Format::JsonLines)];
        let studied = |studies: &'a crate::splice::Studies| {
            studies.json_habits.get_or_init(|| Habits::of(self.source).unwrap_or_else(|| usual.clone()))
        };
        self.source.studies().map_or(usual, studied)
    }

    fn root_line(&self) -> Option<&'static str> {
        self.habits().indent.as_ref().map(|_| "")
    }

    /// Writes a value in the place of an old one.
    fn changed(&mut self, old: Old<'a>, new: &'a Value, line: Option<&str>) -> Result<(), Error> {
        let text = self.source.text.cut(self.source.node(old.id).value);
        if old.value.is_same(new) {
            self.out.push_str(text);
        } else if old.value.is_collection_like(new) && text.len() > 2 {
            let steps = align(self.source.layout, old, new, New::members(new))?;
            splice_brackets(self, old.id, &steps)?;
        } else if let (Some(old), Some(new)) = (old.value.as_str(), new.as_str()) {
            match old == new {
                true => self.out.push_str(text),
                false => self.string(new, text.is_ascii() && !old.is_ascii()),
            }
        } else if new.origin == old.value.origin {
            self.fresh(new, line)?;
        } else {
            self.value(new, line)?;
        }
        Ok(())
    }

    /// Writes a value in a new place, in its old layout if it has one that fits there.
    fn value(&mut self, new: &'a Value, line: Option<&str>) -> Result<(), Error> {
        let fits =
            |old: &Old<'_>| old.value.is_same(new) || old.value.is_collection_like(new) && old.value.has_children();
        let Some(old) = self
            .source
            .original(new.origin)
            .filter(|old| fits(old) && self.source.node(old.id).style != Style::Omitted)
        else {
            return self.fresh(new, line);
        };
        let (node, mark) = (self.source.node(old.id), self.out.len());
        self.changed(old, new, line)?;
        if self.source.text.cut(node.value).has_break() {
            reindent(self.out, mark, self.source.text.indentation(node.value.start()), line.unwrap_or_default());
        }
        Ok(())
    }

    fn fresh(&mut self, new: &'a Value, line: Option<&str>) -> Result<(), Error> {
        match &new.data {
            Data::Null => self.out.push_str("null"),
            Data::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Data::Number(number) if number.is_finite() => self.out.push_str(number.as_str()),
            Data::Number(number) => {
                return Err(Problem::CannotHold { format: Format::Json, what: format!("the number {number}") }.into());
            }
            Data::String(text) | Data::Date(text) => self.string(text, false),
            Data::List(_) => self.collection(new, ['[', ']'], line)?,
            Data::Map(_) => self.collection(new, ['{', '}'], line)?,
        }
        Ok(())
    }

    fn collection(&mut self, new: &'a Value, [open, close]: [char; 2], line: Option<&str>) -> Result<(), Error> {
        let (habits, newline) = (self.habits(), self.options.newline);
        let inner = line.zip(habits.indent.as_deref()).map(|(line, indent)| [line, indent].concat());
        let mut members = New::members(new).peekable();
        self.out.push(open);
        while let Some(member) = members.next() {
            if let Some(inner) = &inner {
                self.out.extend([newline, inner]);
                self.carried.write_above(self.out, member.origin, "//", &[newline, inner]);
            }
            self.member(member, inner.as_deref())?;
            let is_last = members.peek().is_none();
            self.out.push_str(if is_last { "" } else { "," });
            match inner {
                Some(_) => {
                    let comment = self.comment_beside(member);
                    self.out.push_str(&comment);
                }
                None if !is_last => self.out.push_str(habits.comma_space),
                None => {}
            }
        }
        if inner.is_some() && new.has_children() {
            self.out.extend([newline, line.unwrap_or_default()]);
        }
        self.out.push(close);
        Ok(())
    }

    fn comment_beside(&mut self, member: New<'_>) -> String {
        match self.source.document.filter(|_| self.options.format == Format::Jsonc) {
            Some(_) => Carried::from(self.source).beside(member.origin, "//"),
            None => self.carried.beside(member.origin, "//"),
        }
    }

    fn member(&mut self, new: New<'a>, line: Option<&str>) -> Result<(), Error> {
        if let Some(key) = new.key {
            self.string(key, false);
            self.out.push_str(self.habits().colon);
        }
        self.value(new.value, line)
    }

    fn string(&mut self, text: &str, is_ascii_only: bool) {
        quote(self.out, text, |character| is_ascii_only && !character.is_ascii());
    }
}

impl<'a> Bracketed<'a> for Writer<'a, '_> {
    fn source(&self) -> Source<'a> {
        self.source
    }

    fn out(&mut self) -> &mut String {
        self.out
    }

    fn newline(&self) -> &'static str {
        self.options.newline
    }

    fn indent(&self) -> &'a str {
        self.habits().indent.as_deref().unwrap_or_default()
    }

    fn comma_space(&self) -> &'a str {
        self.habits().comma_space
    }

    fn kept(&mut self, old: Old<'a>, new: New<'a>, line: Option<&'a str>) -> Result<(), Error> {
        let (text, node) = (self.source.text, self.source.node(old.id));
        let mut at = node.head.start();
        if let (Some(old_key), Some(key)) = (old.key, new.key.filter(|_| new.key != old.key)) {
            self.string(key, text.cut(node.key).is_ascii() && !old_key.is_ascii());
            at = node.key.end();
        }
        self.out.push_str(text.cut(at..node.value.start()));
        self.changed(old, new.value, line)
    }

    fn added(&mut self, new: New<'a>, neighbour: Option<NodeId>, line: Option<&'a str>) -> Result<(), Error> {
        let colon = neighbour
            .map(|id| self.source.node(id))
            .map(|node| self.source.text.cut(node.key.end()..node.value.start()));
        let Some((key, colon @ (":" | ": " | " : "))) = new.key.zip(colon) else { return self.member(new, line) };
        self.string(key, false);
        self.out.push_str(colon);
        self.value(new.value, line)
    }
}
