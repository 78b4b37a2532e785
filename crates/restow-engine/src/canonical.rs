//! JSON text that depends on a value alone, for hashing and comparing.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use restow_document::{Data, Entry, Map, Number, Value};

use crate::decimal::{Decimal, MAX_EXACT_INTEGER};

/// A number that RFC 8785 would change or cannot write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("RFC 8785 cannot hold the number {number} exactly; store it as a string")]
pub struct InexactNumber {
    /// The number, shortened if it is long.
    pub number: String,
}

/// The JSON Canonicalization Scheme of RFC 8785. Refuses integers above 2^53, infinities and NaN.
pub fn jcs(value: &Value) -> Result<String, InexactNumber> {
    let mut writer = Writer::new(String::new(), Style::Jcs);
    writer.value(value, 0).map_err(|_| InexactNumber { number: writer.refused })?;
    Ok(writer.out)
}

/// Compact JSON with keys in byte order and numbers as written.
pub fn sorted_json(value: &Value) -> String {
    render(value, Style::Sorted)
}

/// Indented JSON with keys in byte order and one exact spelling for each number. It has no final newline.
pub fn canonical_json(value: &Value) -> String {
    render(value, Style::Canonical)
}

/// Compact JSON with keys and numbers as written.
pub(crate) fn compact_json(value: &Value) -> String {
    render(value, Style::AsWritten)
}

/// The start of a value's JSON, for messages. It takes the same time however large the value is.
pub(crate) fn brief(value: &Value) -> String {
    let mut writer = Writer::new(Brief::default(), Style::AsWritten);
    let cut = writer.value(value, 0).is_err();
    writer.out.0 + if cut { "…" } else { "" }
}

/// 128 bits that stand for some byte strings in an index.
pub(crate) fn short_digest<const N: usize>(parts: [&[u8]; N]) -> [u8; 16] {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    let hash = hasher.finalize();
    std::array::from_fn(|at| hash.as_bytes()[at])
}

/// A mapping's entries in byte order of the keys.
pub(crate) fn sorted_entries(map: &Map) -> Vec<&Entry> {
    entries_by(map, str::cmp)
}

fn entries_by(map: &Map, order: impl Fn(&str, &str) -> Ordering) -> Vec<&Entry> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_unstable_by(|a, b| order(&a.key, &b.key));
    entries
}

fn render(value: &Value, style: Style) -> String {
    let mut writer = Writer::new(String::new(), style);
    // Only `Style::Jcs` refuses a value, and a string takes any text.
    let _ = writer.value(value, 0);
    writer.out
}

/// Takes text until it has a line's worth.
#[derive(Default)]
struct Brief(String);

impl Brief {
    const BYTES: usize = 100;
}

impl Write for Brief {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(Self::BYTES.saturating_sub(self.0.len()));
        self.0.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    AsWritten,
    Sorted,
    Canonical,
    Jcs,
}

struct Writer<W> {
    out: W,
    style: Style,
    /// The number that made writing fail.
    refused: String,
}

impl<W: Write> Writer<W> {
    fn new(out: W, style: Style) -> Self {
        Self { out, style, refused: String::new() }
    }

    fn value(&mut self, value: &Value, depth: usize) -> fmt::Result {
        match &value.data {
            Data::Null => self.out.write_str("null"),
            Data::Bool(truth) => write!(self.out, "{truth}"),
            Data::Number(number) => self.number(number),
            Data::String(text) | Data::Date(text) => self.string(text),
            Data::List(items) => self.members(['[', ']'], items.iter().map(|item| (None, item)), depth),
            Data::Map(map) => match self.style {
                Style::AsWritten => self.entries(map.iter(), depth),
                Style::Sorted | Style::Canonical => self.entries(sorted_entries(map), depth),
                Style::Jcs => self.entries(entries_by(map, |a, b| a.encode_utf16().cmp(b.encode_utf16())), depth),
            },
        }
    }

    fn entries<'a>(&mut self, entries: impl IntoIterator<Item = &'a Entry>, depth: usize) -> fmt::Result {
        self.members(['{', '}'], entries.into_iter().map(|entry| (Some(entry.key.as_str()), &entry.value)), depth)
    }

    fn members<'a>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'a str>, &'a Value)>,
        depth: usize,
    ) -> fmt::Result {
        self.out.write_char(open)?;
        let mut empty = true;
        for (key, value) in members {
            if !std::mem::take(&mut empty) {
                self.out.write_char(',')?;
            }
            self.line(depth + 1)?;
            if let Some(key) = key {
                self.string(key)?;
                self.out.write_str(if self.style == Style::Canonical { ": " } else { ":" })?;
            }
            self.value(value, depth + 1)?;
        }
        if !empty {
            self.line(depth)?;
        }
        self.out.write_char(close)
    }

    fn line(&mut self, depth: usize) -> fmt::Result {
        if self.style == Style::Canonical { write!(self.out, "\n{:1$}", "", depth * 2) } else { Ok(()) }
    }

    fn number(&mut self, number: &Number) -> fmt::Result {
        let decimal = match self.style {
            Style::AsWritten | Style::Sorted => None,
            Style::Canonical => Decimal::of(number),
            Style::Jcs => Some(nearest_float(number).ok_or_else(|| {
                self.refused = brief(&number.clone().into());
                fmt::Error
            })?),
        };
        match decimal {
            Some(decimal) => write!(self.out, "{decimal}"),
            // JSON has no spelling for these three. These are Python's and JavaScript's, and keep them apart.
            None => self.out.write_str(match number.as_str() {
                "inf" => "Infinity",
                "-inf" => "-Infinity",
                "nan" => "NaN",
                text => text,
            }),
        }
    }

    fn string(&mut self, mut text: &str) -> fmt::Result {
        self.out.write_char('"')?;
        while let Some(at) = text.bytes().position(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            self.out.write_str(&text[..at])?;
            match text.as_bytes()[at] {
                b'"' => self.out.write_str("\\\""),
                b'\\' => self.out.write_str("\\\\"),
                0x08 => self.out.write_str("\\b"),
                b'\t' => self.out.write_str("\\t"),
                b'\n' => self.out.write_str("\\n"),
                0x0c => self.out.write_str("\\f"),
                b'\r' => self.out.write_str("\\r"),
                control => write!(self.out, "\\u{control:04x}"),
            }?;
            text = &text[at + 1..];
        }
        self.out.write_str(text)?;
        self.out.write_char('"')
    }
}

/// The shortest digits that read back as the number's float, unless that would round an integer.
fn nearest_float(number: &Number) -> Option<Decimal> {
    if number.is_integer() && number.as_i64()?.unsigned_abs() > MAX_EXACT_INTEGER {
        return None;
    }
    // Unlike the standard library's, this printer breaks ties towards an even digit, as ECMAScript does.
    Decimal::of(&Number::parse(&serde_json::Number::from_f64(number.as_f64())?.to_string())?)
}
