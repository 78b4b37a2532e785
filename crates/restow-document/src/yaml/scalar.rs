//! Spelling YAML scalars so that every reader, of 1.1 or 1.2, gives back the same value.

use super::resolve;
use crate::layout::Style;
use crate::lines::Lines;
use crate::{Data, Number, YamlVersion, date, json};

/// Where a scalar stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Block,
    Flow,
}

/// Writes a scalar or an empty collection on one line. A string gets the quotes of `style` if it can.
pub(super) fn write(out: &mut String, data: &Data, style: Style, context: Context) {
    match data {
        Data::Null => out.push_str("null"),
        Data::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Data::Number(value) => number(out, value),
        Data::String(text) => string(out, text, style, context),
        Data::Date(text) if date::is_yaml(text) => out.push_str(text),
        Data::Date(text) => match date::normalize(text).filter(|normal| date::is_yaml(normal)) {
            Some(normal) => out.push_str(&normal),
            None => string(out, text, style, context),
        },
        Data::List(_) => out.push_str("[]"),
        Data::Map(_) => out.push_str("{}"),
    }
}

pub(super) fn string(out: &mut String, text: &str, style: Style, context: Context) {
    match style {
        Style::SingleQuoted if text.chars().all(is_printable) => out.extend(["'", &text.replace('\'', "''"), "'"]),
        _ if style != Style::DoubleQuoted && style != Style::SingleQuoted && can_be_plain(text, context) => {
            out.push_str(text)
        }
        _ => json::quote(out, text, |character| !is_printable(character)),
    }
}

/// Writes a key in the place of one spelled `old`.
pub(super) fn key(out: &mut String, text: &str, old: &str, context: Context) {
    let kind = |text| resolve::plain(text, YamlVersion::V1_2).as_ref().map(std::mem::discriminant);
    match quotes_of(old) {
        // Among keys that are numbers or dates, another is one too.
        Style::Plain if !old.is_empty() && !text.is_empty() && kind(old).is_some() && kind(old) == kind(text) => {
            out.push_str(text)
        }
        style => string(out, text, style, context),
    }
}

pub(super) fn quotes_of(spelling: &str) -> Style {
    match spelling.as_bytes().first() {
        Some(b'"') => Style::DoubleQuoted,
        Some(b'\'') => Style::SingleQuoted,
        _ => Style::Plain,
    }
}

/// YAML 1.1 reads an exponent only after a point and with a sign.
fn number(out: &mut String, number: &Number) {
    match (number.as_str(), number.as_str().split_once(['e', 'E'])) {
        ("inf", _) => out.push_str(".inf"),
        ("-inf", _) => out.push_str("-.inf"),
        ("nan", _) => out.push_str(".nan"),
        (text, None) => out.push_str(text),
        // No other spelling could be shown to be the same number.
        (text, _) if number.scientific().is_none() => out.push_str(text),
        (_, Some((mantissa, power))) => {
            let point = if mantissa.contains('.') { "" } else { ".0" };
            out.extend([mantissa, point, if power.starts_with(['+', '-']) { "e" } else { "e+" }, power]);
        }
    }
}

/// Whether a character stands for itself within a line. YAML 1.1 breaks lines at three more than 1.2 does.
fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether a string is written without quotes wherever it stands.
pub(crate) fn is_plain_string(text: &str) -> bool {
    can_be_plain(text, Context::Flow)
}

fn can_be_plain(text: &str, context: Context) -> bool {
    let starts_well = match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] | b"<<" | b"=" => false,
        [first, ..] => !b" ?:,[]{}#&*!|>'\"%@`".contains(first),
    };
    starts_well
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
        && (context == Context::Block || fits_flow(text))
        && resolve::plain(text, YamlVersion::V1_2).is_none()
        && resolve::plain(text, YamlVersion::V1_1).is_none()
        && !looks_typed(text)
}

/// Whether a plain scalar means the same inside brackets.
pub(super) fn fits_flow(text: &str) -> bool {
    !text.contains([',', '[', ']', '{', '}', '?']) && !text.starts_with(':') && !text.ends_with(" -")
}

/// Whether other readers' patterns for numbers and dates match, though it is not a valid one: `2021-13-45`, `0x_`.
fn looks_typed(text: &str) -> bool {
    let (_, unsigned) = crate::number::split_sign(text);
    let is_made_of =
        |text: &str, others: &[u8]| text.bytes().all(|byte| byte.is_ascii_digit() || others.contains(&byte));
    match unsigned.as_bytes() {
        [b'0', b'x' | b'o' | b'b', ..] => is_made_of(&unsigned[2..], b"abcdefABCDEF_"),
        [b'0'..=b'9', _, _, _, b'-', ..] if text.matches('-').count() > 1 => is_made_of(text, b"-+:.TtZ "),
        [b'0'..=b'9' | b'.', ..] => is_made_of(unsigned, b"_:.") && unsigned.contains(['_', ':']),
        _ => false,
    }
}

/// The indicators that a block scalar's text starts with.
pub(super) fn block_header(spelling: &str) -> &str {
    spelling.split([' ', '\t', '\n', '\r']).next().unwrap_or_default()
}

/// How far the first line of text in a block scalar is indented.
pub(super) fn block_indent(spelling: &str) -> Option<usize> {
    let mut lines = spelling.line_ranges().skip(1).map(|line| spelling.cut(line).without_break());
    lines.find_map(|line| line.bytes().position(|byte| byte != b' '))
}

/// A string as a block scalar: its header, and its lines without indentation. It folds if asked to and able.
pub(super) fn block(text: &str, wants_folding: bool) -> Option<(String, Vec<&str>)> {
    let content = text.trim_end_matches('\n');
    let is_plain_text = text.chars().all(|character| is_printable(character) || matches!(character, '\n' | '\t'));
    if content.is_empty() || !is_plain_text || content.trim_start_matches('\n').starts_with([' ', '\t']) {
        return None;
    }
    let folds = wants_folding && content.split('\n').all(|line| !line.starts_with([' ', '\t']));
    let mut lines = Vec::new();
    let mut has_text = false;
    for line in content.split('\n') {
        // Folding takes one break out of each run between two lines of text.
        lines.extend((folds && has_text && !line.is_empty()).then_some(""));
        lines.push(line);
        has_text |= !line.is_empty();
    }
    let breaks = text.len() - content.len();
    lines.extend(std::iter::repeat_n("", breaks.saturating_sub(1)));
    let chomping = ["-", "", "+"][breaks.min(2)];
    Some((format!("{}{chomping}", if folds { '>' } else { '|' }), lines))
}
