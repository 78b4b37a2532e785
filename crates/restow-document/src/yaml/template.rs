//! Template placeholders such as `{{date}}` and `<% tp.date %>`, which are text to people but syntax to YAML.

use std::ops::Range;

use super::read::parse;
use crate::layout::{Layout, Style};
use crate::lines::Lines;
use crate::{Error, Value, YamlVersion};

/// Reads YAML. Where placeholders upset the parser, it is shown letters in their place and they read as text.
pub(crate) fn read(text: &str, version: YamlVersion) -> Result<(Value, Layout), Error> {
    let plain = parse(text, text, version);
    if plain.as_ref().is_ok_and(|tree| !tree.has_double_braces) {
        return plain.map(|tree| (tree.root, tree.layout));
    }
    let tree = masked(text, version).map_or(plain, Ok)?;
    Ok((tree.root, tree.layout))
}

fn masked(text: &str, version: YamlVersion) -> Option<super::read::Tree> {
    let mut placeholders = placeholders(text);
    if placeholders.is_empty() {
        return None;
    }
    let all_masked = mask(text, &placeholders);
    let trial = parse(&all_masked, text, version).ok()?;
    let scalars = trial.layout.nodes.iter().flat_map(|node| {
        let is_scalar = matches!(node.style, Style::Plain | Style::SingleQuoted | Style::DoubleQuoted);
        std::iter::once(node.key).chain(is_scalar.then_some(node.value))
    });
    let scalars: Vec<_> = scalars.filter(|span| !span.is_empty() && !text.cut(*span).has_break()).collect();
    placeholders.retain(|placeholder| {
        let at = scalars.partition_point(|span| span.end() <= placeholder.start);
        let around = scalars.get(at).filter(|span| span.start() <= placeholder.start);
        around.is_some_and(|span| needs_mask(text.cut(placeholder.clone()), all_masked.byte(span.start())))
    });
    parse(&mask(text, &placeholders), text, version).ok()
}

/// Quotes shield a placeholder, unless it holds the same quotes unescaped, as in `"<% now("YYYY") %>"`.
fn needs_mask(placeholder: &str, first_of_scalar: u8) -> bool {
    match first_of_scalar {
        b'"' => placeholder.contains('"') && !placeholder.contains("\\\""),
        b'\'' => placeholder.replace("''", "").contains('\''),
        _ => true,
    }
}

/// Every `{{…}}`, `{%…%}` and `<%…%>` that is closed on its own line.
fn placeholders(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for line in text.line_ranges() {
        let mut at = line.start;
        while let Some(offset) = text.cut(at..line.end).find(['{', '<']) {
            at += offset;
            let close = match text.cut(at..at + 2) {
                "{{" => "}}",
                "{%" => "%}",
                "<%" => "%>",
                _ => {
                    at += 1;
                    continue;
                }
            };
            let Some(length) = text.cut(at + 2..line.end).find(close) else { break };
            found.push(at..at + length + 4);
            at += length + 4;
        }
    }
    found
}

fn mask(text: &str, placeholders: &[Range<usize>]) -> String {
    let mut masked = String::with_capacity(text.len());
    for placeholder in placeholders {
        masked.push_str(text.cut(masked.len()..placeholder.start));
        masked.extend(std::iter::repeat_n('x', placeholder.len()));
    }
    masked.push_str(text.onward(masked.len()));
    masked
}
