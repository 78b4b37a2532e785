//! Tells links from what only looks like one, by parsing the text as Markdown.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::{Link, Mark};
use crate::links::paths;

/// Keeps the candidates that are links.
pub(in crate::links) fn confirm(text: &str, candidates: &mut Vec<Link<'_>>) {
    if candidates.is_empty() {
        return;
    }
    let structure = Structure::parse(&as_commonmark(text));
    candidates.retain(|link| match link.mark {
        Mark::Inline(at) => structure.inline_links.contains(&at),
        Mark::Definition(at) => !structure.content.holds(at),
        Mark::Tag(at) => structure.html.holds(at) && !structure.unrendered.holds(at),
        Mark::Prose(at) => {
            ![&structure.code, &structure.html_code, &structure.unrendered].iter().any(|spans| spans.holds(at))
                && !structure.bracketed_labels.contains(&at)
        }
        Mark::Anywhere => true,
    });
    // A path holds no other link: `[[[a](b.md)]]` is a Markdown link in brackets.
    let mut next_starts = candidates.iter().skip(1).map(|link| link.start).collect::<Vec<_>>().into_iter();
    candidates.retain(|link| next_starts.next().is_none_or(|next| link.path_end() <= next));
}

#[derive(Default)]
struct Structure {
    /// The `](` of each inline link and image.
    inline_links: HashSet<usize>,
    /// The `[[` of each Markdown link such as `[[1]](paper.pdf)`.
    bracketed_labels: HashSet<usize>,
    /// All but definitions and the marks of containers. The parser reports only a label's first definition.
    content: Spans,
    code: Spans,
    html: Spans,
    /// What is within `<code>` and `<pre>`, where tags still work.
    html_code: Spans,
    /// Comments, scripts and styles.
    unrendered: Spans,
}

impl Structure {
    fn parse(text: &str) -> Self {
        let mut structure = Self::default();
        let mut open_links = Vec::new();
        let mut read_to = 0;
        for (event, span) in
            Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES).into_offset_iter()
        {
            match event {
                Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                    structure.note_label(text, link_type, &dest_url, span.start);
                    structure.content.add(span.clone());
                    open_links.push(link_type);
                    read_to = span.start;
                    continue;
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    let is_inline = open_links.pop() == Some(LinkType::Inline);
                    let after_text = text.get(read_to..span.end).filter(|_| is_inline);
                    structure.inline_links.extend(after_text.and_then(|rest| Some(read_to + rest.find("](")?)));
                }
                Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => structure.code.add(span.clone()),
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => structure.html.add(span.clone()),
                Event::Start(Tag::Table(_)) => {}
                Event::Start(_) => continue,
                Event::End(_) => {
                    read_to = span.end;
                    continue;
                }
                _ => {}
            }
            read_to = span.end;
            structure.content.add(span);
        }
        structure.read_html(text);
        structure
    }

    /// Notes where brackets around a link's text only look like a wikilink. `[[Note]](2020)` is one all the same.
    fn note_label(&mut self, text: &str, link_type: LinkType, destination: &str, start: usize) {
        let opening = match link_type {
            LinkType::Inline if destination.contains(['.', '/', '#', ':']) => Some(start),
            LinkType::Reference => Some(start),
            LinkType::Shortcut if paths::is_external(destination) => start.checked_sub(1),
            _ => None,
        };
        self.bracketed_labels.extend(opening.filter(|&at| text.get(at..at + 2) == Some("[[")));
    }

    fn read_html(&mut self, text: &str) {
        static EDGE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i-u)<!--|-->|</?(?:code|pre|script|style|textarea)\b"));
        let mut open_code = None;
        let mut open_unrendered: Option<(usize, String)> = None;
        for span in &self.html.0 {
            for edge in EDGE.find_iter(text.get(span.clone()).unwrap_or_default()) {
                let (at, edge) = (span.start + edge.start(), edge.as_str().to_ascii_lowercase());
                match (&open_unrendered, edge.as_str()) {
                    (Some((start, closing)), _) if edge == *closing => {
                        self.unrendered.add(start + 1..at);
                        open_unrendered = None;
                    }
                    (Some(_), _) => {}
                    (None, "<!--") => open_unrendered = Some((at, "-->".to_owned())),
                    (None, "<script" | "<style" | "<textarea") => open_unrendered = Some((at, edge.replace('<', "</"))),
                    (None, "<code" | "<pre") => open_code = Some(at),
                    (None, "</code" | "</pre") => self.html_code.add(open_code.take().unwrap_or(at)..at),
                    (None, _) => {}
                }
            }
        }
    }
}

/// Masks what the parser would misread, with text of the same length: a byte order mark, the tag of an HTML block
/// with `markdown="1"`, whose content is Markdown, and the first line of a
/// MkDocs admonition or tab, whose indented content is no code, just as a list item's is not.
fn as_commonmark(text: &str) -> Cow<'_, str> {
    static ADMONITION: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:!!!|\?\?\?\+?|===) ["a-zA-Z]"#));
    let masked = ADMONITION.replace_all(text, |found: &Captures<'_>| {
        let found = found.get_match();
        let line = text.get(..found.start()).unwrap_or_default().trim_end_matches([' ', '\t', '\u{feff}']);
        let starts_line = line.is_empty() || line.ends_with('\n');
        if starts_line { format!("{:x<1$}", "-   ", found.len()) } else { found.as_str().to_owned() }
    });
    static MARKDOWN_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m)^ {0,3}<[a-z]+ (?:[^<>\n]* )?markdown(?:=["']?(?:1|block|span)["']?)?(?: [^<>\n]*)?>"#)
    });
    // As a tag within a paragraph, it keeps its own attributes too.
    let opened = MARKDOWN_BLOCK.replace_all(&masked, |found: &Captures<'_>| {
        let (indent, tag) = found[0].split_once('<').unwrap_or_default();
        tag.split_once(' ')
            .map_or_else(|| found[0].to_owned(), |(name, rest)| format!("{indent}x<{} {rest}", &name[1..]))
    });
    let masked = if let Cow::Owned(opened) = opened { opened.into() } else { masked };
    masked.strip_prefix('\u{feff}').map(|rest| format!("\n\n\n{rest}")).map_or(masked, Cow::from)
}

#[expect(clippy::expect_used, reason = "the patterns are constants that the tests use")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Spans of the text, added in order of their starts.
#[derive(Default)]
struct Spans(Vec<Range<usize>>);

impl Spans {
    fn add(&mut self, span: Range<usize>) {
        match self.0.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => self.0.push(span),
        }
    }

    fn holds(&self, at: usize) -> bool {
        self.0.get(self.0.partition_point(|span| span.end <= at)).is_some_and(|span| span.contains(&at))
    }
}
