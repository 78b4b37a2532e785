//! Finding a Markdown file's front matter and body.

use std::ops::Range;

use crate::error::Problem;
use crate::explain::merge_conflict;
use crate::lines::{Lines, bom_length};
use crate::{Error, Fences, FrontMatter, json};

/// The usual lines around a kind of front matter. JSON's braces are its fences.
pub(crate) fn usual_fences(kind: FrontMatter) -> Option<(&'static str, &'static str)> {
    match kind {
        FrontMatter::Yaml => Some(("---", "---")),
        FrontMatter::Toml => Some(("+++", "+++")),
        FrontMatter::Json => None,
    }
}

/// Where the front matter is.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub(crate) kind: FrontMatter,
    /// Where the opening fence starts.
    pub(crate) start: usize,
    /// The text between the fences.
    pub(crate) data: Range<usize>,
    /// Where the body starts.
    pub(crate) end: usize,
}

pub(crate) enum Found {
    Absent,
    /// A fence with nothing to read after it. The file is all body, and gets no front matter above that.
    Unreadable(Error),
    Block(Block),
    /// A block after blank lines, which is front matter only if it reads as a mapping.
    Doubtful(Block),
}

pub(crate) fn find(text: &str, custom: Option<&Fences>) -> Result<Found, Error> {
    let first = bom_length(text);
    let start = first.max(text.line_start(text.len() - text.onward(first).trim_ascii_start().len()));
    let line = text.cut(start..text.line_end(start)).trim_ascii_end();
    let found = if let Some(fences) = custom.filter(|fences| fences.open.trim_ascii_end() == line) {
        fenced(text, start, fences.format, &[fences.close.trim_ascii_end()])
    } else if line == "---" {
        fenced(text, start, FrontMatter::Yaml, &["---", "..."])
    } else if line == "+++" {
        fenced(text, start, FrontMatter::Toml, &["+++"])
    } else if let Some(language) = line.strip_prefix("---") {
        named(text, start, language.trim_ascii_start())
    } else if line.starts_with("<<<<<<< ") && has_fence_after(text, start) {
        return Err(Problem::MergeConflict.at(start..text.line_end(start)));
    } else if start == first {
        bare_json(text, start)?
    } else {
        Found::Absent
    };
    Ok(match found {
        Found::Block(block) if start > first => Found::Doubtful(block),
        _ if start > first => Found::Absent,
        found => found,
    })
}

fn has_fence_after(text: &str, line: usize) -> bool {
    ["---", "+++"].iter().any(|open| text.onward(text.next_line(line)).starts_with(open))
}

/// Front matter whose opening fence names its language, as in `---toml`.
fn named(text: &str, start: usize, language: &str) -> Found {
    let kind = match language.to_ascii_lowercase().as_str() {
        "yaml" | "yml" => FrontMatter::Yaml,
        "toml" => FrontMatter::Toml,
        "json" => FrontMatter::Json,
        "js" | "javascript" | "node" | "coffee" => {
            return Found::Unreadable(Problem::ScriptFrontMatter.at(start..text.line_end(start)));
        }
        _ => return Found::Absent,
    };
    fenced(text, start, kind, &["---"])
}

fn fenced(text: &str, start: usize, kind: FrontMatter, closers: &[&str]) -> Found {
    let from = text.next_line(start);
    let rest = text.onward(from);
    match rest.line_ranges().find(|line| closers.contains(&rest.cut(line.clone()).trim_ascii_end())) {
        Some(close) => {
            // A script that puts a fence before a file leaves the file's byte order mark after it.
            let mark = if kind == FrontMatter::Yaml { bom_length(rest) } else { 0 };
            Found::Block(Block { kind, start, data: from + mark..from + close.start, end: from + close.end })
        }
        None => {
            let closer = closers.first().copied().unwrap_or_default();
            Found::Unreadable(Problem::UnclosedFence(closer.to_owned()).at(start..text.line_end(start)))
        }
    }
}

/// An object on lines of its own. Templates and MDX start with braces too, but not with a key after them.
fn bare_json(text: &str, start: usize) -> Result<Found, Error> {
    let rest = text.onward(start);
    if !rest.strip_prefix('{').is_some_and(json::starts_like_object) {
        return Ok(Found::Absent);
    }
    let end = start
        + json::value_length(rest).map_err(|error| {
            let failed_line = rest.next_line(error.span().map_or(0, |span| span.start));
            merge_conflict(rest.cut(0..failed_line)).unwrap_or(error).shifted(start)
        })?;
    if text.skip_blanks(end) < text.line_end(end) {
        return Ok(Found::Absent);
    }
    let end = text.next_line(end);
    Ok(Found::Block(Block { kind: FrontMatter::Json, start, data: start..end, end }))
}
