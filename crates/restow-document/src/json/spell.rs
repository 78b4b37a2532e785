//! Values in JSON's syntax.

use std::fmt::Write;

use crate::Value;

impl Value {
    /// The value as JSON on one line. Numbers keep their digits, and one that is not finite is `null`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The value as JSON, indented by two spaces.
    pub fn to_json_pretty(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }
}

/// Writes a string in double quotes, with escapes that JSON and YAML share for the characters that `is_unsafe`.
pub(crate) fn quote(out: &mut String, text: &str, is_unsafe: impl Fn(char) -> bool) {
    out.push('"');
    let (ordinary, rest) =
        text.split_at(text.bytes().take_while(|byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(byte)).count());
    out.push_str(ordinary);
    for character in rest.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            _ if character < ' ' || is_unsafe(character) => {
                character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}"));
            }
            _ => out.push(character),
        }
    }
    out.push('"');
}
