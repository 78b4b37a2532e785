//! Inline links, definitions and wikilinks.

use super::{Mark, Scanner, Syntax, ends_in_escape};

/// How deep the Markdown parser lets parentheses nest in a destination.
const DEEPEST_PARENTHESES: usize = 33;

impl Scanner<'_> {
    pub(super) fn inline(&mut self, at: usize) -> Option<()> {
        let (syntax, destination) = destination(self.text.get(at + 2..)?)?;
        self.add(syntax, Mark::Inline(at), destination)
    }

    pub(super) fn definition(&mut self, at: usize) -> Option<()> {
        let before = self.text.get(..at).filter(|before| !ends_in_escape(before))?;
        let mut brackets = memchr::memrchr2_iter(b'[', b']', before.as_bytes());
        let opening = brackets.find(|&at| !before.get(..at).is_some_and(ends_in_escape))?;
        let (before, label) = before.split_at_checked(opening)?;
        // Only the marks of quotes and lists may come before it on its line.
        let line = before.trim_end_matches(|c: char| c.is_ascii_digit() || " \t>-+*.)\u{feff}".contains(c));
        if !label.starts_with('[') || label.starts_with("[^") || !(line.is_empty() || line.ends_with(['\n', '\r'])) {
            return None;
        }
        // `[//]: # (note)` and `[comment]: <> (note)` are comments, and have no path.
        let (syntax, destination) = destination(self.text.get(at + 2..)?)?;
        self.add(syntax, Mark::Definition(at), destination)
    }

    pub(super) fn wikilink(&mut self, at: usize) -> Option<()> {
        let before = self.text.get(..at)?;
        let bytes = before.as_bytes();
        if before.ends_with(']') {
            return None;
        }
        // The nearest pair of brackets on the line must be an opening one.
        let second = memchr::memrchr3_iter(b'[', b']', b'\n', bytes)
            .find(|&at| bytes[at] == b'\n' || at > 0 && bytes[at - 1] == bytes[at])?;
        let (before, link) = before.split_at_checked(second.checked_sub(1)?)?;
        let inner = link.strip_prefix("[[").filter(|_| !ends_in_escape(before))?;
        // `[[label][reference]]` is a Markdown link in brackets.
        inner.split('|').next().filter(|name| !name.contains("]["))?;
        // In a table the bar is escaped.
        let destination = inner.split_once('|').map_or(inner, |(name, _)| name.trim_end_matches('\\'));
        self.add(Syntax::Wiki, Mark::Prose(before.len()), destination.trim())
    }
}

/// The destination that starts this text, as CommonMark delimits it.
fn destination(text: &str) -> Option<(Syntax, &str)> {
    let mut text = text.trim_start_matches([' ', '\t']);
    if let Some(next_line) = text.strip_prefix("\r\n").or(text.strip_prefix(['\n', '\r'])) {
        text = next_line.trim_start_matches([' ', '\t', '>']);
    }
    let (syntax, text) = text.strip_prefix('<').map_or((Syntax::Markdown, text), |text| (Syntax::Angled, text));
    let mut bytes = text.bytes().enumerate().peekable();
    let mut depth = 0;
    while let Some((at, byte)) = bytes.next() {
        match (syntax, byte) {
            (_, b'\\') => drop(bytes.next_if(|(_, byte)| byte.is_ascii_punctuation())),
            (Syntax::Angled, b'>') => return Some((syntax, text.get(..at)?)),
            (Syntax::Angled, b'<' | b'\n' | b'\r') => return None,
            (Syntax::Angled, _) => {}
            (_, b'(') if depth == DEEPEST_PARENTHESES => return None,
            (_, b'(') => depth += 1,
            (_, b')') if depth > 0 => depth -= 1,
            (_, b')' | ..=b' ') => return Some((syntax, text.get(..at)?)),
            _ => {}
        }
    }
    (syntax == Syntax::Markdown).then_some((syntax, text))
}
