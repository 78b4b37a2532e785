//! Finds the links in a text, in two steps.
//!
//! [`candidates`] is quick and finds all that looks like a link. [`confirm`] parses the text as Markdown and drops
//! what is none, such as code. A caller that has nothing to do about any candidate skips that step.

mod brackets;
mod structure;
mod tags;

use std::borrow::Cow;
use std::ops::Range;

pub(super) use self::structure::confirm;
use super::spelling;

/// How a destination is written, which decides how it is decoded and resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    /// `[text](destination)` or `[label]: destination`.
    Markdown,
    /// The same within `<` and `>`.
    Angled,
    /// The value of an attribute.
    Html,
    /// A URL that a space, a comma or a parenthesis may end, as in `srcset`.
    Bare,
    /// `[[destination|label]]`.
    Wiki,
    /// `{{#include destination}}` and its like.
    Include,
    /// `{{< ref "destination" >}}`.
    HugoRef,
    /// `{% link destination %}`.
    JekyllLink,
    /// `{% post_url destination %}`.
    JekyllPost,
}

impl Syntax {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Markdown | Self::Angled => "a Markdown link",
            Self::Html | Self::Bare => "a URL",
            Self::Wiki => "a wikilink",
            Self::Include => "an include",
            Self::HugoRef => "a shortcode",
            Self::JekyllLink | Self::JekyllPost => "a Liquid tag",
        }
    }
}

/// What makes a candidate a link. Each holds the offset of the mark that it was found by.
#[derive(Clone, Copy, Debug)]
enum Mark {
    /// The `](` of an inline link or image.
    Inline(usize),
    /// The `]:` of a definition.
    Definition(usize),
    /// The `<` of an HTML tag.
    Tag(usize),
    /// The opening of a wikilink or a template's tag, which counts outside code.
    Prose(usize),
    /// mdBook expands an include even in code, which is where most are.
    Anywhere,
}

#[derive(Debug)]
pub(super) struct Link<'a> {
    pub(super) syntax: Syntax,
    /// The offset of the destination.
    pub(super) start: usize,
    /// The destination, with its query and fragment.
    pub(super) written: &'a str,
    /// The start of the destination that is its path.
    pub(super) written_path: &'a str,
    /// The path, decoded.
    pub(super) path: Cow<'a, str>,
    mark: Mark,
}

impl Link<'_> {
    pub(super) fn path_end(&self) -> usize {
        self.start + self.written_path.len()
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.start + self.written.len()
    }
}

/// All that looks like a link to a path, in order.
pub(super) fn candidates(text: &str) -> Vec<Link<'_>> {
    let mut scanner = Scanner { text, links: Vec::new() };
    for at in memchr::memchr3_iter(b']', b'<', b'{', text.as_bytes()) {
        match text.as_bytes().get(at..at + 2) {
            Some(b"](") => scanner.inline(at),
            Some(b"]:") => scanner.definition(at),
            Some(b"]]") => scanner.wikilink(at),
            Some(b"{{" | b"{%") => scanner.template(at),
            Some([b'<', _]) => scanner.tag(at),
            _ => None,
        };
    }
    scanner.links.sort_by_key(|link| link.start);
    scanner.links
}

/// Each of its methods reads what may be a link at an offset, and gives up with None.
struct Scanner<'a> {
    text: &'a str,
    links: Vec<Link<'a>>,
}

impl<'a> Scanner<'a> {
    /// Adds a destination, which is a slice of the text.
    fn add(&mut self, syntax: Syntax, mark: Mark, written: &'a str) -> Option<()> {
        let (written_path, path) = spelling::read(syntax, written)?;
        let start = written.as_ptr().addr() - self.text.as_ptr().addr();
        self.links.push(Link { syntax, start, written, written_path, path, mark });
        Some(())
    }
}

/// Whether a backslash at the end of this text escapes what follows.
fn ends_in_escape(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}
