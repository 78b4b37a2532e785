//! Text that cannot be read: each gets its cause and its line.

use restow_document::Format::{Json, JsonLines, Markdown, Toml, Yaml};
use restow_document::{Document, Error, Format, MAX_DEPTH, MAX_LINE_BYTES, Syntax, Value, decode};

use crate::script::{edit, parse, run, write};

fn refusal(format: Format, text: &str) -> Error {
    Document::parse(text.into(), &Syntax::new(format)).expect_err(&text[..text.len().min(80)])
}

#[test]
fn the_cause_and_the_line_are_named() {
    let conflict = "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> theirs\n";
    for (format, text, line, words) in [
        (Yaml, conflict, 1, "merge conflict"),
        (Yaml, "b: 0\n<<<<<<< HEAD\na: 1\n=======\n>>>>>>> theirs\n", 2, "merge conflict"),
        (Yaml, "a: [\n<<<<<<< HEAD\n x,\n=======\n>>>>>>> theirs\n]\n", 2, "merge conflict"),
        (Markdown, &format!("---\nb: 0\n{conflict}---\n"), 3, "merge conflict"),
        (Markdown, "<<<<<<< HEAD\n---\na: 1\n---\n=======\n", 1, "merge conflict"),
        (Markdown, &format!("{{\n\"b\": 0,\n{conflict}}}\n"), 3, "merge conflict"),
        (Toml, &format!("b = 0\n{conflict}"), 2, "merge conflict"),
        (Json, &format!("{{\n{conflict}}}"), 2, "merge conflict"),
        (JsonLines, "=======\n", 1, "merge conflict"),
        (Yaml, "a:\n\tb: 1\n", 2, "a tab"),
        (Yaml, "a: 1\nb: x: z\n", 2, "no key can be here"),
        (Yaml, "a: 1\nb:2\nc: 3\n", 2, "not `key: value`"),
        (Yaml, "a: 1\nb: [[A]], [[B]]\n", 2, "the next key"),
        (Yaml, "a: 1\nb: *nowhere\n", 2, "invalid YAML"),
        (Yaml, "a: !!int x\n", 1, "not a valid `!!int`"),
        (Markdown, "---\na: 1\nb: \"open\nc: 2\n---\n", 3, "invalid YAML"),
        (Markdown, "+++\na = 1\nb = \n+++\n", 3, "invalid TOML"),
        (Json, "{\n// c\n}", 2, "does not allow comments"),
        (Json, "[\n1,\n]", 2, "does not allow trailing commas"),
        (Json, "{\n'a': 1}", 2, "double quotes"),
        (Json, "{}\n{}\n", 2, "more text"),
        (Toml, "a = 1\na = 2\n", 2, "more than once"),
        (Yaml, "```yaml\na: 1\n```\n", 1, "code block"),
        (Toml, "```toml\na = 1\n```\n", 1, "code block"),
        (Yaml, "a: 1\nb:\u{a0}2\nc: 3\n", 2, "no-break space"),
        (Json, "{\n\"a\":\u{a0}1}", 2, "no-break space"),
        (Toml, "a =\u{a0}1\n", 1, "no-break space"),
        (Json, "[1,\n-Infinity]", 2, "NaN and Infinity"),
        (JsonLines, "[\n", 1, "past its line"),
        (JsonLines, "{}\r{}\r", 1, "CR alone"),
        (Toml, "a = 0x\n", 1, "invalid TOML"),
    ] {
        let error = refusal(format, text);
        assert!(error.to_string().contains(words), "{text}: {error}");
        assert_eq!(text[..error.span().unwrap().start].matches('\n').count() + 1, line, "{text}: {error}");
    }
    assert!(refusal(Json, "// c\n{}").hint().unwrap().contains("jsonc"));
}

#[test]
fn other_encodings_are_named() {
    for (bytes, name) in [
        (&b"\xff\xfea\0:\0"[..], "UTF-16"),
        (b"\xfe\xff\0a\0:", "UTF-16"),
        (b"a\0:\0 \x001\0", "UTF-16"),
        (b"a: caf\xe9\n", "Latin-1"),
    ] {
        assert!(decode(bytes).unwrap_err().to_string().contains(name), "{name}");
    }
}

fn nested(depth: usize) -> [(Format, String); 8] {
    let brackets = format!("{}{}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    [
        (Json, format!("{{\"a\":{brackets}}}")),
        (Yaml, format!("a: {brackets}")),
        (Yaml, format!("a:\n{}x", "- ".repeat(depth - 1))),
        (
            Yaml,
            (0..depth.min(2000))
                .map(|level| format!("{}a:\n", " ".repeat(level)))
                .collect::<String>()
                .trim_end()
                .to_owned()
                + " 1",
        ),
        (Toml, format!("a = {brackets}")),
        (Toml, format!("{}a = 1", "a.".repeat(depth - 1))),
        (Toml, format!("[{}a]", "a.".repeat(depth - 2))),
        (Toml, format!("a = {}1{}", "{a = ".repeat(depth - 1), "}".repeat(depth - 1))),
    ]
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for (format, text) in [MAX_DEPTH + 1, 100_000].into_iter().flat_map(nested) {
        assert_eq!(refusal(format, &text).code(), "depth-limit", "{}", &text[..40]);
    }
    assert_eq!(refusal(Yaml, &"? ".repeat(100_000)).code(), "depth-limit");
    let deep = (0..MAX_DEPTH).fold(Value::default(), |inner, _| vec![inner].into());
    assert_eq!(write(&parse(Json, "[]"), &vec![deep].into()).unwrap_err().code(), "depth-limit");
}

/// Tests run on the 2 MiB stack that worker threads have too.
#[test]
fn nesting_at_the_limit_is_edited_and_converted() {
    for (format, text) in nested(MAX_DEPTH) {
        let document = parse(format, &text);
        let deepest = format!("set {}* 7", "*/".repeat(MAX_DEPTH - 2));
        assert!(edit(document.syntax(), &text, &deepest).unwrap().contains('7'));
        for target in [Json, Yaml, Toml] {
            let converted = run(&document, "rename a b", &Syntax::new(target)).unwrap().unwrap();
            assert_eq!(converted.document.root().get("b"), document.root().get("a"));
        }
    }
}

#[test]
fn growth_through_aliases_is_refused() {
    let doubling = |line: fn(usize) -> String| format!("a0: &a0 {{k: x}}\n{}", (1..60).map(line).collect::<String>());
    for text in [
        doubling(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)),
        doubling(|n| format!("a{n}: &a{n} {{<<: [*a{0}, *a{0}], k{n}: *a{0}}}\n", n - 1)),
    ] {
        assert_eq!(refusal(Yaml, &text).code(), "alias-limit");
    }
}

#[test]
fn a_line_past_the_limit_is_refused() {
    assert_eq!(refusal(JsonLines, &"1".repeat(MAX_LINE_BYTES + 1)).code(), "size-limit");
}
