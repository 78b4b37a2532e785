//! Copying the text between TOML statements, and putting new lines in.

use crate::lines::Lines;
use crate::splice::end_line;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Inserted {
    Pairs,
    /// Tables that start with a blank line.
    Sections,
    /// Tables that go right above a header, so that the blank line belongs after them.
    SectionsAbove,
}

pub(super) struct Insertion {
    pub(super) at: usize,
    pub(super) kind: Inserted,
    pub(super) text: String,
}

pub(super) struct Copier<'a> {
    text: &'a str,
    newline: &'static str,
    /// How far the old text has been copied or skipped.
    pub(super) at: usize,
    insertions: std::iter::Peekable<std::vec::IntoIter<Insertion>>,
    /// The length of the output where a dropped table had no blank line above it.
    place: Option<usize>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(text: &'a str, newline: &'static str, mut insertions: Vec<Insertion>) -> Self {
        insertions.sort_by_key(|insertion| (insertion.at, insertion.kind));
        Self { text, newline, at: 0, insertions: insertions.into_iter().peekable(), place: None }
    }

    pub(super) fn advance(&mut self, out: &mut String, to: usize) {
        while let Some(Insertion { at, kind, text }) = self.insertions.next_if(|insertion| insertion.at <= to) {
            out.push_str(self.text.cut(self.at..at));
            self.at = self.at.max(at);
            end_line(out, self.newline);
            let tight = text.strip_prefix(self.newline).unwrap_or(&text);
            match kind {
                Inserted::Sections if !out.is_empty() && self.place != Some(out.len()) => out.push_str(&text),
                Inserted::SectionsAbove => out.extend([tight, self.newline]),
                _ => out.push_str(tight),
            }
        }
        out.push_str(self.text.cut(self.at..to));
        self.at = self.at.max(to);
    }

    /// Takes away the blank line that set a dropped table apart.
    pub(super) fn close_gap(&mut self, out: &mut String) {
        let is_replaced = self.insertions.peek().is_some_and(|insertion| insertion.at <= self.at);
        if out.without_break().ends_with_break() || out.without_break().is_empty() && !out.is_empty() {
            out.truncate(out.without_break().len());
        } else if out.is_empty() && !is_replaced && self.text.line_end(self.at) == self.at {
            self.at = self.text.next_line(self.at);
        } else {
            self.place = Some(out.len());
        }
    }
}
