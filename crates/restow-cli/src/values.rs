//! Values and operations as they are typed in arguments.

use restow::{Data, Diagnostic, Map, Value};
use restow_document::{Document, Format, Syntax};

/// Some text as one word of a shell command.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|character| character.is_alphanumeric() || "-_=./".contains(character));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn quoted(text: &str) -> String {
    shell_word(&Value::from(text).to_json())
}

/// Reads `VALUE` as YAML, and refuses one that YAML would not read as it looks.
pub(crate) fn value(text: &str) -> Result<Value, Diagnostic> {
    let refuse = |why: &str| {
        Diagnostic::new("ambiguous-value", format!("the value `{text}` {why}"))
            .with_hint(format!("for that text, write {}", quoted(text)))
    };
    let trimmed = text.trim();
    if trimmed.is_empty() {
        return Ok(text.into());
    }
    if trimmed.starts_with("[[") && trimmed.ends_with("]]") && !trimmed[2..trimmed.len() - 2].contains([']', '"', '\''])
    {
        return Err(refuse("reads as a list in a list, not as a wikilink"));
    }
    if trimmed.starts_with(['&', '!', '|', '>', '%']) || trimmed.starts_with("---") {
        return Err(refuse("starts with a sign that YAML takes for syntax"));
    }
    let document = Document::parse(trimmed.to_owned(), &Syntax::new(Format::Yaml))
        .map_err(|error| refuse(&format!("is not YAML: {error}")))?;
    let root = document.root();
    let end = root.origin().and_then(|origin| document.span(origin)).map_or(0, |span| span.end);
    match &root.data {
        _ if trimmed.starts_with('#') => Err(refuse("is a comment in YAML")),
        Data::Map(_) if !trimmed.starts_with('{') => Err(refuse("reads as a mapping")),
        Data::List(_) if !trimmed.starts_with('[') => Err(refuse("reads as a list")),
        _ if end < trimmed.len() => Err(refuse("would lose its end as a ` #` comment")),
        Data::String(read) if !trimmed.starts_with(['"', '\'']) && read != trimmed => {
            Err(refuse("would have its lines joined"))
        }
        Data::Number(read) if read.as_str() != trimmed => Err(refuse(&format!("reads as the number {read}"))),
        _ => Ok(root.clone()),
    }
}

/// Reads the argument of an operation's flag.
pub(crate) fn operation(verb: &str, argument: &str) -> Result<Value, Diagnostic> {
    let with = |path: &str, name: &str, value: Value| Ok(Map::from_iter([(verb, path.into()), (name, value)]).into());
    let assignment = argument
        .split_once('=')
        .map(|(path, rest)| path.strip_suffix(':').map_or((path, false, rest), |path| (path, true, rest)));
    match (verb, assignment) {
        // It would create a key that starts with a dot.
        ("set" | "add", Some((path, ..))) if path.starts_with('.') => {
            let hint =
                format!("write {}; for a key that does start with a dot, write /{path}", path[1..].replace('.', "/"));
            Err(Diagnostic::new("invalid-path", format!("`{path}` is a jq filter, and --{verb} takes a path"))
                .with_hint(hint))
        }
        ("op", _) => {
            let parsed = Document::parse(argument.to_owned(), &Syntax::new(Format::Yaml));
            parsed.map(|document| document.root().clone()).map_err(|error| {
                Diagnostic::new("usage", format!("--op is not YAML: {error}"))
                    .with_hint("write it as in a migration: --op '{rename: tags, to: keywords}'")
            })
        }
        ("remove", _) => Ok(Map::from_iter([(verb, argument.into())]).into()),
        ("rename", Some((path, false, to))) => with(path, "to", to.into()),
        ("transform", Some((path, _, expression))) => with(path, "with", expression.into()),
        ("set" | "add", Some((path, true, expression))) => with(path, "compute", expression.into()),
        ("set" | "add", Some((path, false, text))) => with(path, "value", value(text)?),
        _ => {
            let form = match verb {
                "rename" => "PATH=NEW_NAME",
                "transform" => "PATH=EXPRESSION",
                _ => "PATH=VALUE or PATH:=EXPRESSION",
            };
            Err(Diagnostic::new("usage", format!("--{verb} takes {form}, not `{argument}`")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn value_is_yaml() {
        for (typed, json) in [
            ("3", "3"),
            ("a b", r#""a b""#),
            ("[a, 1]", r#"["a",1]"#),
            ("'a: #b'", r#""a: #b""#),
            ("", r#""""#),
            ("C#", r#""C#""#),
            ("[[1],[2]]", "[[1],[2]]"),
            ("{a: 1}", r#"{"a":1}"#),
        ] {
            assert_eq!(value(typed).unwrap().to_json(), json);
        }
    }

    #[test]
    fn value_that_would_not_stay_as_typed_is_refused_with_its_quoted_form() {
        for typed in [
            "Issue #4",
            "#tag",
            "Note: this",
            "[[Page]]",
            "[[a, b|c]]",
            "- item",
            "&a b",
            "!b c",
            "*b",
            "a\nb",
            "'a' # b",
            "> quote",
            "01234",
            "+4412",
            "0x1F",
        ] {
            let hint = value(typed).unwrap_err().hint.clone().unwrap();
            assert!(hint.ends_with(&quoted(typed)), "{typed}");
        }
    }
}
