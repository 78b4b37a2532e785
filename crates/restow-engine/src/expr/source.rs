//! An expression's source as a flat sequence of tokens.
//!
//! Checksums in stores depend on [`normalize`], so this scanner is our own: jaq's may change between releases. It also
//! runs first, and without recursion, to refuse a source that would overflow the stack in jaq's.

use super::budget::{Limit, MAX_NESTING, MAX_TOKENS};

/// The source without comments, and with white space only between tokens that would otherwise run together.
/// The result is the same in every release.
pub fn normalize(source: &str) -> String {
    let mut normal = String::with_capacity(source.len());
    for token in Tokens::new(source) {
        if let (true, Some(last), Some(next)) = (token.spaced, normal.chars().next_back(), token.text.chars().next())
            && ((is_word(last) && is_word(next)) || (is_operator(last) && is_operator(next) && next != '-'))
        {
            normal.push(' ');
        }
        // A line break inside a string is whichever the file was saved with.
        normal.push_str(&token.text.replace("\r\n", "\n"));
    }
    normal
}

/// The normal form of a source, after that of each definition that it may call, directly or not.
pub(super) fn with_called<'s>(source: &'s str, definitions: impl Iterator<Item = &'s str>) -> String {
    let mut called: foldhash::HashSet<&str> = Tokens::new(source).map(|token| token.text).collect();
    let mut parts = vec![normalize(source)];
    // A definition can call only those before it.
    for definition in definitions.flat_map(split_definitions).collect::<Vec<_>>().into_iter().rev() {
        if Tokens::new(definition).nth(1).is_some_and(|name| called.contains(name.text)) {
            called.extend(Tokens::new(definition).map(|token| token.text));
            parts.push(normalize(definition));
        }
    }
    parts.reverse();
    parts.concat()
}

/// Each outermost `def name: body;` of a source.
fn split_definitions(source: &str) -> Vec<&str> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let (mut tokens, mut rest, mut depth, mut definitions) = (Tokens::new(source), source, 0, Vec::new());
    while let Some(token) = tokens.next() {
        match token.text {
            _ if !tokens.open.is_empty() => {}
            "def" => depth += 1,
            ";" if depth > 1 => depth -= 1,
            ";" => {
                definitions.push(&rest[..rest.len() - tokens.rest.len()]);
                (rest, depth) = (tokens.rest, 0);
            }
            _ => {}
        }
    }
    definitions
}

/// The number of tokens, which bounds the depth of any recursion over the syntax.
pub(super) fn count_tokens(source: &str) -> Result<usize, Limit> {
    let mut tokens = Tokens::new(source);
    let mut count = 0;
    while let Some(token) = tokens.next() {
        // Each escape and each `.key` becomes a term of its own.
        count += 1 + token.text.matches(['\\', '.']).count();
        if tokens.open.len() > MAX_NESTING {
            return Err(Limit::Nesting);
        }
    }
    if count > MAX_TOKENS { Err(Limit::Length) } else { Ok(count) }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_.$@".contains(c)
}

fn is_operator(c: char) -> bool {
    "|=!<>+-*/%".contains(c)
}

struct Token<'a> {
    text: &'a str,
    /// Whether white space or a comment came before it.
    spaced: bool,
}

#[derive(PartialEq)]
enum Open {
    Bracket,
    Interpolation,
}

struct Tokens<'a> {
    rest: &'a str,
    open: Vec<Open>,
}

impl<'a> Tokens<'a> {
    fn new(source: &'a str) -> Self {
        Self { rest: source, open: Vec::new() }
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            // As in jq, an odd number of backslashes at its end continues a comment on the next line.
            loop {
                let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
                self.rest = rest;
                let line = line.strip_suffix('\r').unwrap_or(line);
                if line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0 {
                    break;
                }
            }
            self.rest = self.rest.trim_start();
        }
    }

    /// The length of a piece of string, from its `"` or `)` to its `"` or `\(`.
    fn string_piece(&mut self) -> usize {
        let mut bytes = self.rest.bytes().enumerate().skip(1);
        while let Some((at, byte)) = bytes.next() {
            if byte == b'"' {
                return at + 1;
            }
            if byte == b'\\' && matches!(bytes.next(), Some((_, b'('))) {
                self.open.push(Open::Interpolation);
                return at + 2;
            }
        }
        self.rest.len()
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let before = self.rest.len();
        self.skip_space();
        let spaced = self.rest.len() < before;
        let length = match self.rest.chars().next()? {
            '"' => self.string_piece(),
            '(' | '[' | '{' => {
                self.open.push(Open::Bracket);
                1
            }
            ')' | ']' | '}' => match self.open.pop() {
                Some(Open::Interpolation) => self.string_piece(),
                _ => 1,
            },
            c if is_word(c) => self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len()),
            c => c.len_utf8(),
        };
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        Some(Token { text, spaced })
    }
}
