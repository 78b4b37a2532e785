//! Between a path and the way that each syntax writes it.

use std::borrow::Cow;

use foldhash::HashMap;
use percent_encoding::{percent_decode_str, percent_encode_byte};
use pulldown_cmark::{Event, Parser};

use super::paths;
use super::scan::{Link, Syntax};

/// No entity's name is longer.
const LONGEST_ENTITY: usize = 34;

/// Splits the path off a destination: its text as written, and decoded. None if it is no path in the store.
pub(super) fn read(syntax: Syntax, destination: &str) -> Option<(&str, Cow<'_, str>)> {
    let (written, path) = match syntax {
        Syntax::Wiki | Syntax::HugoRef => {
            let path = destination.split('#').next()?.trim_end();
            (!path.contains("://")).then_some((path, path.into()))?
        }
        Syntax::Include => {
            let path = destination.split(':').next()?;
            (path, path.into())
        }
        Syntax::JekyllLink | Syntax::JekyllPost => (destination, destination.into()),
        Syntax::Markdown | Syntax::Angled | Syntax::Html | Syntax::Bare => read_url(syntax, destination)?,
    };
    let is_template = memchr::memchr3(b'{', b'<', b'[', written.as_bytes()).is_some()
        && ["{{", "{%", "<%", "${", "[["].iter().any(|it| written.contains(it));
    // `/` is the home page wherever its file is.
    (!is_template && !matches!(&*path, "" | "/")).then_some((written, path))
}

fn read_url(syntax: Syntax, destination: &str) -> Option<(&str, Cow<'_, str>)> {
    if paths::is_external(destination) {
        return None;
    }
    let before_fragment = destination.split('#').next()?;
    if memchr::memchr3(b'\\', b'&', b'?', before_fragment.as_bytes()).is_none() {
        return Some((before_fragment, percent_decode_str(before_fragment).decode_utf8_lossy()));
    }
    // Obsidian leaves the question mark of `Why?.md` as it is.
    let has_query = before_fragment.contains('=') || paths::page_stem(before_fragment).is_none();
    let (mut rest, mut unescaped) = (destination, String::new());
    while let Some((text, after)) = next_character(syntax, rest) {
        if text == "#" || text == "?" && has_query {
            break;
        }
        unescaped.push_str(&text);
        rest = after;
    }
    let path = percent_decode_str(&unescaped).decode_utf8_lossy().into_owned();
    (!paths::is_external(&unescaped)).then_some((destination.strip_suffix(rest)?, path.into()))
}

/// Reads one character, backslash escape or entity.
fn next_character(syntax: Syntax, text: &str) -> Option<(Cow<'_, str>, &str)> {
    let (first, rest) = text.split_at_checked(text.chars().next()?.len_utf8())?;
    let escapes = matches!(syntax, Syntax::Markdown | Syntax::Angled);
    if first == "\\" && escapes && rest.starts_with(|c: char| c.is_ascii_punctuation()) {
        return rest.split_at_checked(1).map(|(escaped, rest)| (escaped.into(), rest));
    }
    if first == "&"
        && let Some(end) = text.bytes().take(LONGEST_ENTITY).position(|byte| byte == b';')
        && let Some((entity, rest)) = text.split_at_checked(end + 1)
        && entity.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || b"#;".contains(&byte))
        && let Some(Event::Text(decoded)) = Parser::new(entity).nth(1)
    {
        return Some((decoded.into_string().into(), rest));
    }
    Some((first.into(), rest))
}

/// Writes a path in the style of a link. Segments that the link has already keep their spelling.
/// None if the syntax cannot hold the path.
pub(super) fn write(link: &Link<'_>, path: &str) -> Option<String> {
    let mut known: HashMap<&str, &str> = HashMap::default();
    if link.path.matches('/').count() == link.written_path.matches('/').count() {
        known.extend(link.path.split('/').zip(link.written_path.split('/')));
    }
    let spell =
        |segment| known.get(segment).map(|&written| written.to_owned()).or_else(|| write_segment(link, segment));
    Some(path.split('/').map(spell).collect::<Option<Vec<_>>>()?.join("/"))
}

fn write_segment(link: &Link<'_>, segment: &str) -> Option<String> {
    let forbidden = match link.syntax {
        Syntax::Wiki if segment.contains("%%") => return None,
        Syntax::Wiki => "#|^[]\\",
        Syntax::Include => " :{}",
        Syntax::HugoRef => "#\"`\\",
        Syntax::JekyllLink | Syntax::JekyllPost => "{}",
        Syntax::Markdown | Syntax::Angled | Syntax::Html | Syntax::Bare => return Some(encode(link, segment)),
    };
    (!segment.contains(|c: char| c.is_control() || forbidden.contains(c))).then(|| segment.to_owned())
}

/// Percent-encodes what the syntax needs, and what the link's author encoded.
fn encode(link: &Link<'_>, segment: &str) -> String {
    let (syntax, old) = (link.syntax, link.written_path);
    let keeps_spaces = syntax == Syntax::Angled && !old.contains("%20") || syntax == Syntax::Html && old.contains(' ');
    let keeps_unicode = link.path.is_ascii() || !old.is_ascii();
    let keeps_parentheses = match syntax {
        Syntax::Markdown => has_paired_parentheses(segment) && !old.contains("%28"),
        _ => syntax != Syntax::Bare,
    };
    let is_markdown = matches!(syntax, Syntax::Markdown | Syntax::Angled);
    let mut encoded = String::new();
    for c in segment.chars() {
        let is_kept = match c {
            ' ' => keeps_spaces && segment.trim() == segment,
            '(' | ')' => keeps_parentheses,
            // Obsidian does not decode these, so they stay wherever they can.
            '&' => is_markdown && !segment.contains(';'),
            '\'' | '=' => is_markdown,
            ',' => syntax != Syntax::Bare,
            '%' | '#' | '?' | '"' | '<' | '>' | '\\' | '`' | '|' | '[' | ']' | '{' | '}' | '^' => false,
            _ => !c.is_control() && !c.is_whitespace() && (c.is_ascii() || keeps_unicode),
        };
        if is_kept {
            encoded.push(c);
        } else {
            encoded.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        }
    }
    encoded
}

/// Whether every parenthesis is one of a pair that holds no other, which is what all Markdown parsers accept.
fn has_paired_parentheses(segment: &str) -> bool {
    let mut parentheses = segment.matches(['(', ')']);
    std::iter::from_fn(|| Some((parentheses.next()?, parentheses.next()))).all(|pair| pair == ("(", Some(")")))
}
