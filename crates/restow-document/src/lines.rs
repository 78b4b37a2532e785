//! Finding one's way around lines. A line ends with LF, CRLF or CR. No function panics on a bad position.

use std::ops::Range;

pub(crate) const BOM: &str = "\u{feff}";

/// Positions in a text.
pub(crate) trait Lines {
    /// The text in a range, or nothing if it is not one of this text.
    fn cut(&self, range: impl Into<Range<usize>>) -> &str;
    /// The text from a position on.
    fn onward(&self, at: usize) -> &str;
    /// The byte at a position, or 0 past the end.
    fn byte(&self, at: usize) -> u8;
    fn line_start(&self, at: usize) -> usize;
    /// Where the line's break starts.
    fn line_end(&self, at: usize) -> usize;
    /// Where the next line starts.
    fn next_line(&self, at: usize) -> usize;
    /// The first position from here that is not a space or a tab.
    fn skip_blanks(&self, at: usize) -> usize;
    /// The spaces and tabs that start the line.
    fn indentation(&self, at: usize) -> &str;
    /// Whether only spaces and tabs are before a position on its line.
    fn starts_line(&self, at: usize) -> bool;
    /// The first line break, or LF.
    fn newline(&self) -> &'static str;
    fn has_break(&self) -> bool;
    fn ends_with_break(&self) -> bool;
    /// Without one line break at the end.
    fn without_break(&self) -> &str;
    /// Each line with its break.
    fn line_ranges(&self) -> impl Iterator<Item = Range<usize>>;
}

impl Lines for str {
    fn cut(&self, range: impl Into<Range<usize>>) -> &str {
        self.get(range.into()).unwrap_or_default()
    }

    fn onward(&self, at: usize) -> &str {
        self.get(at..).unwrap_or_default()
    }

    fn byte(&self, at: usize) -> u8 {
        self.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn line_start(&self, at: usize) -> usize {
        memchr::memrchr2(b'\n', b'\r', self.as_bytes().get(..at).unwrap_or_default()).map_or(0, |found| found + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', self.as_bytes().get(at..).unwrap_or_default())
            .map_or(self.len(), |found| at + found)
    }

    fn next_line(&self, at: usize) -> usize {
        let end = self.line_end(at);
        let is_crlf = self.byte(end) == b'\r' && self.byte(end + 1) == b'\n';
        self.len().min(end + 1 + usize::from(is_crlf))
    }

    fn skip_blanks(&self, mut at: usize) -> usize {
        while matches!(self.byte(at), b' ' | b'\t') {
            at += 1;
        }
        at
    }

    fn indentation(&self, at: usize) -> &str {
        let start = self.line_start(at);
        self.cut(start..self.skip_blanks(start))
    }

    fn starts_line(&self, at: usize) -> bool {
        let before = self.cut(0..at).trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with_break()
    }

    fn newline(&self) -> &'static str {
        match self.cut(self.line_end(0)..self.next_line(0)) {
            "\r\n" => "\r\n",
            "\r" => "\r",
            _ => "\n",
        }
    }

    fn has_break(&self) -> bool {
        self.bytes().any(|byte| matches!(byte, b'\n' | b'\r'))
    }

    fn ends_with_break(&self) -> bool {
        self.ends_with(['\n', '\r'])
    }

    fn without_break(&self) -> &str {
        let text = self.strip_suffix('\n').unwrap_or(self);
        text.strip_suffix('\r').unwrap_or(text)
    }

    fn line_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let start = at;
            at = self.next_line(at);
            (start < at).then_some(start..at)
        })
    }
}

/// Where the text starts, after any byte order mark.
pub(crate) fn bom_length(text: &str) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}
