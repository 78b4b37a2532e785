//! JSON text to a tree.

use crate::error::Problem;
use crate::layout::{Layout, NO_NODE, Node, NodeId, Span, Style};
use crate::lines::Lines;
use crate::{Data, Entry, Error, Format, MAX_DEPTH, Number, Text, Value};

pub(crate) fn read(text: &str, format: Format) -> Result<(Value, Layout), Error> {
    let mut reader = Reader::new(text, format);
    reader.skip_trivia()?;
    if reader.at == text.len() {
        return Ok(Layout::empty(text.len()));
    }
    let root = reader.item(NO_NODE, 0)?;
    reader.skip_trivia()?;
    if reader.at < text.len() {
        return Err(reader.invalid("there is more text after the value"));
    }
    Ok((root, reader.layout))
}

/// The length of the value that the text starts with.
pub(crate) fn value_length(text: &str) -> Result<usize, Error> {
    let mut reader = Reader::new(text, Format::Json);
    reader.item(NO_NODE, 0)?;
    Ok(reader.at)
}

/// Whether the text reads as exactly this value, with its keys in order and its numbers as spelled. It builds no tree.
pub(crate) fn reads_as(text: &str, format: Format, value: &Value) -> bool {
    let mut reader = Reader { text, at: 0, format, layout: () };
    reader.expect(value, 0).is_some() && reader.skip_trivia().is_ok() && reader.at == text.len()
}

/// Whether what follows a `{` is the `}` or a key and its colon.
pub(crate) fn starts_like_object(inside: &str) -> bool {
    let inside = inside.trim_ascii_start();
    let mut reader = Reader::new(inside, Format::Json);
    inside.starts_with('}')
        || inside.starts_with('"')
            && reader.string().is_ok()
            && inside.onward(reader.at).trim_ascii_start().starts_with(':')
}

struct Reader<'a, L = Layout> {
    text: &'a str,
    at: usize,
    format: Format,
    layout: L,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, format: Format) -> Self {
        Self { text, at: 0, format, layout: Layout::new(text.len()) }
    }

    fn item(&mut self, parent: NodeId, depth: usize) -> Result<Value, Error> {
        self.value(Node { head: Span::new(self.at, self.at), parent, ..Node::default() }, depth)
    }

    #[inline(always)]
    fn value(&mut self, node: Node, depth: usize) -> Result<Value, Error> {
        let start = self.at;
        let data = match self.peek() {
            b'{' | b'[' => return self.collection(node, depth),
            b'"' => Data::String(self.string()?),
            b't' => self.word("true", Data::Bool(true))?,
            b'f' => self.word("false", Data::Bool(false))?,
            b'n' => self.word("null", Data::Null)?,
            _ => {
                let number =
                    Number::parse_prefix(self.text.onward(start)).ok_or_else(|| self.invalid("expected a value"))?;
                self.at += number.as_str().len();
                Data::Number(number)
            }
        };
        let id = self.layout.push(Node { value: Span::new(start, self.at), style: Style::Plain, ..node });
        Ok(self.layout.value(id, data))
    }

    #[inline(never)]
    fn collection(&mut self, node: Node, depth: usize) -> Result<Value, Error> {
        if depth == MAX_DEPTH {
            return Err(Problem::TooDeep.at_char(self.text, self.at));
        }
        let (start, is_object) = (self.at, self.peek() == b'{');
        let close = if is_object { b'}' } else { b']' };
        let id = self.layout.push(Node { style: Style::Flow, ..node });
        let (mut entries, mut items) = (Vec::with_capacity(if is_object { 8 } else { 0 }), Vec::new());
        self.at += 1;
        self.skip_trivia()?;
        while self.peek() != close {
            if is_object {
                entries.push(self.entry(id, depth + 1)?);
            } else {
                items.push(self.item(id, depth + 1)?);
            }
            self.separator(close)?;
        }
        self.at += 1;
        self.layout.update(id, |node| node.value = Span::new(start, self.at));
        let data = match is_object {
            true => Data::Map(self.layout.map(id, entries)),
            false => Data::List(items.into()),
        };
        Ok(self.layout.value(id, data))
    }

    fn entry(&mut self, parent: NodeId, depth: usize) -> Result<Entry, Error> {
        let start = self.at;
        if self.peek() != b'"' {
            return Err(self.invalid("expected a key in double quotes"));
        }
        let name = self.string()?;
        let key = Span::new(start, self.at);
        self.skip_trivia()?;
        if self.peek() != b':' {
            return Err(self.invalid("expected `:`"));
        }
        self.at += 1;
        let head = Span::new(start, self.at);
        self.skip_trivia()?;
        Ok(Entry::read(name, self.value(Node { head, key, parent, ..Node::default() }, depth)?))
    }
}

/// Each of these reads what it is given, or gives up with None.
impl Reader<'_, ()> {
    fn expect(&mut self, value: &Value, depth: usize) -> Option<()> {
        self.skip_trivia().ok()?;
        match &value.data {
            Data::Null => self.expect_text("null"),
            Data::Bool(flag) => self.expect_text(if *flag { "true" } else { "false" }),
            Data::Number(number) if number.is_finite() => self.expect_text(number.as_str()),
            Data::String(text) => self.expect_string(text),
            Data::List(items) if depth < MAX_DEPTH => {
                self.expect_members(*b"[]", items.iter(), |reader, item| reader.expect(item, depth + 1))
            }
            Data::Map(map) if depth < MAX_DEPTH => self.expect_members(*b"{}", map.iter(), |reader, entry| {
                reader.skip_trivia().ok()?;
                reader.expect_string(&entry.key)?;
                reader.expect_mark(b':')?;
                reader.expect(&entry.value, depth + 1)
            }),
            _ => None,
        }
    }

    fn expect_members<T>(
        &mut self,
        [open, close]: [u8; 2],
        members: impl Iterator<Item = T>,
        mut expect: impl FnMut(&mut Self, T) -> Option<()>,
    ) -> Option<()> {
        self.expect_mark(open)?;
        for (at, member) in members.enumerate() {
            if at > 0 {
                self.expect_mark(b',')?;
            }
            expect(self, member)?;
        }
        self.expect_mark(close)
    }

    #[inline]
    fn expect_mark(&mut self, mark: u8) -> Option<()> {
        self.skip_trivia().ok()?;
        (self.peek() == mark).then(|| self.at += 1)
    }

    /// If more of a number or a word follows, the mark that is expected next is missing.
    fn expect_text(&mut self, text: &str) -> Option<()> {
        self.text.onward(self.at).starts_with(text).then(|| self.at += text.len())
    }

    #[inline(always)]
    fn expect_string(&mut self, text: &str) -> Option<()> {
        (self.peek() == b'"').then(|| self.at += 1)?;
        let run = self.literal_run();
        match self.peek() {
            b'"' => (run == text).then(|| self.at += 1),
            _ => (self.escaped_string(run).ok()? == text).then_some(()),
        }
    }
}

impl<'a, L> Reader<'a, L> {
    #[cold]
    fn invalid(&self, reason: &str) -> Error {
        let reason = if self.at < self.text.len() { reason.to_owned() } else { format!("{reason}, but the text ends") };
        Problem::invalid(self.format, reason).at_char(self.text, self.at)
    }

    fn peek(&self) -> u8 {
        self.text.byte(self.at)
    }

    #[inline]
    fn skip_trivia(&mut self) -> Result<(), Error> {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                b'/' => self.skip_comment()?,
                _ => return Ok(()),
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> Result<(), Error> {
        let end = match self.text.byte(self.at + 1) {
            b'/' => self.text.line_end(self.at),
            b'*' => {
                let length = self.text.onward(self.at + 2).find("*/");
                self.at + 4 + length.ok_or_else(|| self.invalid("this comment is never closed"))?
            }
            _ => return Err(self.invalid("unexpected `/`")),
        };
        if self.format != Format::Jsonc {
            return Err(Problem::NeedsJsonc("comments").at(self.at..end));
        }
        self.at = end;
        Ok(())
    }

    fn word(&mut self, word: &str, data: Data) -> Result<Data, Error> {
        if !self.text.onward(self.at).starts_with(word) {
            return Err(self.invalid("expected a value"));
        }
        self.at += word.len();
        Ok(data)
    }

    fn separator(&mut self, close: u8) -> Result<(), Error> {
        self.skip_trivia()?;
        let comma = self.at;
        match self.peek() {
            b',' => self.at += 1,
            byte if byte == close => return Ok(()),
            _ => return Err(self.invalid(&format!("expected `,` or `{}`", char::from(close)))),
        }
        self.skip_trivia()?;
        if self.peek() == close && self.format != Format::Jsonc {
            return Err(Problem::NeedsJsonc("trailing commas").at(comma..comma + 1));
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Text, Error> {
        self.at += 1;
        let run = self.literal_run();
        if self.peek() != b'"' {
            return self.escaped_string(run);
        }
        self.at += 1;
        Ok(run.into())
    }

    /// Takes the characters that stand for themselves, eight at a time.
    #[inline(always)]
    fn literal_run(&mut self) -> &'a str {
        const ONES: u64 = u64::MAX / 255;
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let start = self.at;
        while let Some(chunk) = self.text.as_bytes().get(self.at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*chunk);
            let stops = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
            self.at += stops.trailing_zeros() as usize / 8;
            if stops != 0 {
                return self.text.cut(start..self.at);
            }
        }
        while !matches!(self.peek(), b'"' | b'\\' | ..b' ') {
            self.at += 1;
        }
        self.text.cut(start..self.at)
    }

    #[inline(never)]
    fn escaped_string(&mut self, start: &str) -> Result<Text, Error> {
        let mut string = start.to_owned();
        while self.peek() == b'\\' {
            string.push(self.escape()?);
            string.push_str(self.literal_run());
        }
        if self.peek() != b'"' {
            return Err(
                self.invalid("expected the string's closing `\"`; line breaks and control characters need escapes")
            );
        }
        self.at += 1;
        Ok(string.into())
    }

    fn escape(&mut self) -> Result<char, Error> {
        let character = match self.text.byte(self.at + 1) {
            byte @ (b'"' | b'\\' | b'/') => char::from(byte),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => {
                let first = self.code_unit(self.at).ok_or_else(|| self.invalid("unknown escape"))?;
                let units = std::iter::once(first).chain(self.code_unit(self.at + 6));
                let decoded = char::decode_utf16(units).next().and_then(Result::ok);
                let character = decoded.ok_or_else(|| self.invalid("this escape is half of a surrogate pair"))?;
                self.at += 6 * character.len_utf16();
                return Ok(character);
            }
        };
        self.at += 2;
        Ok(character)
    }

    fn code_unit(&self, at: usize) -> Option<u16> {
        let digits = self.text.onward(at).strip_prefix("\\u")?.get(..4)?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_reads_as_a_value_only_if_nothing_differs() {
        let value = read(r#"{"a":[1,"é\n",null],"b":{}}"#, Format::Json).unwrap().0;
        assert!(reads_as(" { \"a\": [1, \"\\u00e9\\n\", null], \"b\": { } }\n", Format::Json, &value));
        let text = value.to_json();
        let slips = [("1", "12"), ("1", "1.0"), ("null", "null,"), ("null", "nulls"), ("é", "e"), ("\\n", "\n")];
        for (from, to) in slips.into_iter().chain([("{}", "[]"), ("}}", "}}}"), ("}}", "},\"b\":{}}"), (":", "")]) {
            assert!(!reads_as(&text.replace(from, to), Format::Json, &value), "{to}");
        }
    }
}
