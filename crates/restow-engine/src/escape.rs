//! Text that a collection keeps out of its front matter, because its program would take it for the closing fence.

use std::fmt::Write as _;
use std::ops::Range;

use restow_document::{Data, Document, Value};

use crate::Diagnostic;
use crate::path::children;
use crate::record::Record;
use crate::schema::Collection;

/// Where the text first stands between a document's fences.
fn find(document: &Document, text: &str) -> Option<Range<usize>> {
    document.front_matter()?;
    let head = document.text().get(..document.body_offset())?.trim_ascii_end();
    let inside = head.len() - head.trim_start().split_once('\n')?.1.len()..head.rfind('\n')?;
    let start = inside.start + head.get(inside)?.find(text)?;
    Some(start..start + text.len())
}

/// The problem of a record whose front matter has the text as it is.
pub(crate) fn check(record: &Record<'_>, collection: &Collection) -> Option<Diagnostic> {
    let text = collection.escape.as_ref()?;
    let span = find(record.document()?, text)?;
    let problem = Diagnostic::new(
        "unescaped",
        format!("`{text}` stands in the front matter, where `{}` forbids it", collection.name),
    );
    Some(record.blame_span(Some(span), problem.with_hint("take it out, or write it with an escape in double quotes")))
}

/// The record's document with each string that has the text spelled anew. What that cannot mend is left to [`check`].
pub(crate) fn apply(record: &Record<'_>) -> Option<Document> {
    let (text, document) = (record.definition()?.escape.as_ref()?, record.document()?);
    find(document, text)?;
    let (mut strings, mut pending) = (Vec::new(), vec![document.root()]);
    while let Some(value) = pending.pop() {
        pending.extend(children(value).map(|(_, child)| child));
        if let (Data::String(string), Some(span)) = (&value.data, record.span(value.origin()))
            && document.text().get(span.clone())?.contains(text.as_str())
        {
            strings.push((span, string));
        }
    }
    strings.sort_by_key(|(span, _)| span.start);
    // An alias gives its anchor's string a second time.
    strings.dedup_by_key(|(span, _)| span.start);
    let (mut escaped, mut done) = (String::new(), 0);
    for (span, string) in strings {
        escaped += document.text().get(done..span.start)?;
        quote(&mut escaped, string, text);
        done = span.end;
    }
    escaped += document.text().get(done..)?;
    let is_faithful =
        |new: &Document| done > 0 && Value::eq(new.root(), document.root()) && new.body() == document.body();
    Document::parse(escaped, document.syntax()).ok().filter(is_faithful)
}

/// A string in the double quotes that YAML, JSON and TOML share, with the start of each `text` in it as an escape.
fn quote(out: &mut String, string: &str, text: &str) {
    out.push('"');
    for (at, character) in string.char_indices() {
        let is_unprintable = character.is_control()
            || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            ..='\u{ffff}' if is_unprintable || string[at..].starts_with(text) => {
                let _ = write!(out, "\\u{:04X}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out.push('"');
}
