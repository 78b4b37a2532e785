//! HTML tags, and the tags of mdBook, Hugo and Jekyll.

use super::{Mark, Scanner, Syntax};

const MDBOOK_INCLUDES: [&str; 4] = ["#include", "#rustdoc_include", "#playground", "#playpen"];

impl<'a> Scanner<'a> {
    pub(super) fn tag(&mut self, at: usize) -> Option<()> {
        let text = self.text.get(at + 1..).filter(|text| text.starts_with(|c: char| c.is_ascii_alphabetic()))?;
        let (element, attributes) = take(text, |c| c.is_ascii_alphanumeric() || c == '-');
        self.attributes(element, attributes, Mark::Tag(at))
    }

    fn attributes(&mut self, element: &str, mut text: &'a str, mark: Mark) -> Option<()> {
        loop {
            let (name, value, rest) = attribute(text)?;
            let is = |known: &str| name.eq_ignore_ascii_case(known);
            if is("href") || is("src") || is("poster") || is("data") && element.eq_ignore_ascii_case("object") {
                self.add(Syntax::Html, mark, value.trim_ascii());
            } else if is("srcset") && !value.contains("{{") {
                self.source_set(value, mark);
            }
            text = rest;
        }
    }

    /// A URL runs to the next space, and may have commas within. Its descriptors run to the next comma.
    fn source_set(&mut self, mut text: &'a str, mark: Mark) {
        while !text.is_empty() {
            let (url, rest) = take(text.trim_ascii_start(), |c| !c.is_ascii_whitespace());
            self.add(Syntax::Bare, mark, url.trim_end_matches(','));
            text = if url.ends_with(',') { rest } else { rest.split_once(',').map_or("", |(_, rest)| rest) };
        }
    }

    pub(super) fn template(&mut self, at: usize) -> Option<()> {
        let (before, text) = self.text.split_at_checked(at).filter(|(before, _)| !before.ends_with('\\'))?;
        let mark = Mark::Prose(before.len());
        if let Some(text) = text.strip_prefix("{{<").or(text.strip_prefix("{{%")) {
            self.shortcode(text, mark)
        } else if let Some(text) = text.strip_prefix("{%") {
            // The `{%` within `{{%` is a shortcode's.
            self.liquid_tag(Some(text).filter(|_| !before.ends_with('{'))?, mark)
        } else {
            let (inner, rest) = take(text.strip_prefix("{{")?, |c| !"{}".contains(c));
            let rest = rest.strip_prefix("}}")?;
            let mut words = inner.split_whitespace();
            match words.next()? {
                word if MDBOOK_INCLUDES.contains(&word) => self.add(Syntax::Include, Mark::Anywhere, words.next()?),
                "site.baseurl" if words.next().is_none() && rest.starts_with('/') => {
                    self.add(Syntax::Bare, mark, take(rest, |c| !c.is_whitespace() && !"\"'()<>{".contains(c)).0)
                }
                _ => {
                    let (url, filter) = quoted(inner.trim_start())?;
                    let is_url = matches!(filter.trim().strip_prefix('|')?.trim(), "relative_url" | "absolute_url");
                    self.add(Syntax::Bare, mark, Some(url).filter(|url| is_url && url.starts_with('/'))?)
                }
            }
        }
    }

    fn shortcode(&mut self, text: &'a str, mark: Mark) -> Option<()> {
        let (name, mut arguments) = take(text.trim_start(), |c| c.is_alphanumeric() || "-_".contains(c));
        if !matches!(name, "ref" | "relref") {
            return self.attributes(name, arguments, mark);
        }
        let start = arguments.trim_start();
        let (word, rest) = take(start, |c| !c.is_whitespace() && !"=>%{".contains(c));
        if let Some((path, _)) = quoted(start).or((!rest.starts_with('=')).then_some((word, rest))) {
            return self.add(Syntax::HugoRef, mark, path);
        }
        loop {
            let (name, value, rest) = attribute(arguments)?;
            if name == "path" {
                return self.add(Syntax::HugoRef, mark, value);
            }
            arguments = rest;
        }
    }

    fn liquid_tag(&mut self, text: &'a str, mark: Mark) -> Option<()> {
        let (inner, rest) = take(text, |c| !"{}\n".contains(c));
        let inner = inner.strip_suffix('%').filter(|_| rest.starts_with('}'))?.trim_matches('-').trim();
        let (name, argument) = inner.split_once(char::is_whitespace)?;
        match name {
            "link" => self.add(Syntax::JekyllLink, mark, argument.trim_start()),
            "post_url" => self.add(Syntax::JekyllPost, mark, argument.trim_start()),
            "include_relative" => self.add(Syntax::Include, mark, argument.split_whitespace().next()?),
            _ => None,
        }
    }
}

/// The name and value of the attribute after some space, and the text that follows.
fn attribute(text: &str) -> Option<(&str, &str, &str)> {
    let (space, text) = take(text, |c| c.is_ascii_whitespace());
    let (name, rest) = take(text, |c| c.is_ascii_alphanumeric() || "_.:-@".contains(c));
    if space.is_empty() || name.is_empty() {
        return None;
    }
    let Some(text) = rest.trim_ascii_start().strip_prefix('=').map(str::trim_ascii_start) else {
        return Some((name, "", rest));
    };
    let (value, rest) =
        quoted(text).unwrap_or_else(|| take(text, |c| !c.is_ascii_whitespace() && !"\"'<>{".contains(c)));
    Some((name, value, rest))
}

/// What lies within the quotes that start this text, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| "\"'`".contains(*c))?;
    text.strip_prefix(quote)?.split_once(quote)
}

fn take(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}
