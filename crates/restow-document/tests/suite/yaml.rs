use crate::script::check;
use restow_document::Format;
#[test]
fn ordinary() {
    check(
        Format::Yaml,
        &[
            ["a: 1 # one\nb: 2\n", "rename a c; set b x; set d [1, 2]", "c: 1 # one\nb: x\nd:\n  - 1\n  - 2\n"],
            ["a:\n  b: 1\n  c: [x, y]\n", "remove a/b; set a/c/1 z", "a:\n  c: [x, z]\n"],
            ["a: 1\nb: 2\n", "move a x/z", "x:\n  z: 1\nb: 2\n"],
        ],
    );
    check(
        Format::Markdown,
        &[
            ["---\na: 1\n---\nText\n", "rename a b; set c true", "---\nb: 1\nc: true\n---\nText\n"],
            ["Text\n", "set c true", "---\nc: true\n---\nText\n"],
        ],
    );
    check(
        Format::Json,
        &[["{\n  \"a\": 1\n}\n", "rename a b; set c {d: 1}", "{\n  \"b\": 1,\n  \"c\": {\n    \"d\": 1\n  }\n}\n"]],
    );
    check(
        Format::JsonLines,
        &[["{\"a\":1}\n{\"a\":2}\n", "rename a b; set c 1", "{\"b\":1,\"c\":1}\n{\"b\":2,\"c\":1}\n"]],
    );
    check(
        Format::Toml,
        &[["a = 1\n\n[t]\nb = 2\n", "rename t u; set c x; set u/b 3", "a = 1\nc = \"x\"\n\n[u]\nb = 3\n"]],
    );
}
