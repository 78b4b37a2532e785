//! Files that hold several records: JSON Lines and YAML streams.

use std::ops::Range;

use crate::Format;
use crate::lines::{BOM, Lines};

/// A stretch of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Its bytes.
    pub range: Range<usize>,
    /// Whether it is a record, and not a blank line or an empty document.
    pub is_record: bool,
}

/// Cuts a file, or whole lines of a JSON Lines file, into pieces that each parse on their own.
///
/// The pieces tile the text. A file of any format but JSON Lines has at least one record, even if it is empty.
pub fn split(text: &str, format: Format) -> impl Iterator<Item = Piece> {
    let mut whole = match format {
        Format::JsonLines => None,
        Format::Yaml if text.line_ranges().any(|line| YamlLine::of(text.cut(line)).has_content()) => None,
        _ => Some(Piece { range: 0..text.len(), is_record: true }),
    };
    let mut at = if whole.is_some() { text.len() } else { 0 };
    std::iter::from_fn(move || {
        let (start, rest) = (at, text.onward(at));
        if rest.is_empty() {
            return whole.take();
        }
        let (length, is_record) = if format == Format::Yaml { first_document(rest) } else { first_line(rest) };
        at += length;
        Some(Piece { range: start..at, is_record })
    })
}

/// Adds a piece to a file, with the line end or document marker that keeps it a record of its own.
pub fn append(file_text: &mut String, record_text: &str, format: Format) {
    let is_started = !file_text.is_empty() && file_text != BOM;
    if is_started && !record_text.is_empty() && matches!(format, Format::JsonLines | Format::Yaml) {
        let is_yaml = format == Format::Yaml;
        if !(file_text.ends_with('\n') || is_yaml && file_text.ends_with('\r')) {
            file_text.push_str(if file_text.newline() == "\r\n" { "\r\n" } else { "\n" });
        }
        if let Some(marker) = is_yaml.then(|| missing_marker(file_text, record_text)).flatten() {
            let newline = file_text.newline();
            file_text.extend([marker, newline]);
        }
    }
    file_text.push_str(record_text);
}

fn missing_marker(file: &str, record: &str) -> Option<&'static str> {
    let is_significant = |line: &YamlLine| *line != YamlLine::Blank;
    let first = record.line_ranges().map(|line| YamlLine::of(record.cut(line))).find(is_significant)?;
    if matches!(first, YamlLine::Start { .. } | YamlLine::End) {
        return None;
    }
    match (file.rsplit(['\n', '\r']).map(YamlLine::of).find(is_significant)?, first) {
        (YamlLine::End, _) => None,
        (_, YamlLine::Directive) => Some("..."),
        (YamlLine::Start { has_content: false }, _) => None,
        _ => Some("---"),
    }
}

fn first_line(text: &str) -> (usize, bool) {
    let length = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
    (length, !text.cut(0..length).trim_start_matches('\u{feff}').trim_ascii_start().is_empty())
}

/// YAML forbids a marker at the start of a line within any scalar, so lines alone tell where documents end.
fn first_document(text: &str) -> (usize, bool) {
    let (mut is_open, mut has_content) = (false, false);
    for range in text.line_ranges() {
        let line = YamlLine::of(text.cut(range.clone()));
        match line {
            YamlLine::Start { .. } if is_open => return (range.start, has_content),
            YamlLine::End => return (range.end, has_content),
            YamlLine::Start { .. } | YamlLine::Content => is_open = true,
            YamlLine::Blank | YamlLine::Directive => {}
        }
        has_content |= line.has_content();
    }
    (text.len(), has_content)
}

/// What a line is to a YAML stream.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum YamlLine {
    /// Nothing, or a comment.
    Blank,
    Directive,
    Start {
        has_content: bool,
    },
    End,
    Content,
}

impl YamlLine {
    pub(crate) fn of(line: &str) -> Self {
        let line = line.strip_prefix(BOM).unwrap_or(line);
        let is_blank =
            |text: &str| matches!(text.trim_start_matches([' ', '\t', '\r', '\n']).bytes().next(), None | Some(b'#'));
        let after = |marker| {
            line.strip_prefix(marker).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']))
        };
        match after("---") {
            Some(rest) => Self::Start { has_content: !is_blank(rest) },
            None if after("...").is_some_and(is_blank) => Self::End,
            None if line.starts_with('%') => Self::Directive,
            None if is_blank(line) => Self::Blank,
            None => Self::Content,
        }
    }

    /// A directive counts, so that the parser sees it and can object.
    fn has_content(self) -> bool {
        matches!(self, Self::Content | Self::Directive | Self::Start { has_content: true })
    }
}
