//! What an edit does to JSON, JSON with comments, and JSON Lines.

use restow_document::Format;

use crate::script::check;

#[test]
fn untouched_text_stays() {
    check(
        Format::Json,
        &[
            [
                r#"{"a" : 1.50, "b":"\u00e9\/", "c": 1E2}"#,
                "rename a x; set c 2",
                r#"{"x" : 1.50, "b":"\u00e9\/", "c": 2}"#,
            ],
            [r#"{"a": "\u00e9"}"#, "set a ü", r#"{"a": "\u00fc"}"#],
            [r#"{"a": "x"}"#, r#"set a "ü\"\n""#, r#"{"a": "ü\"\n"}"#],
            ["\u{feff} [1]\n\n", "set 0 2", "\u{feff} [2]\n\n"],
            ["1\n", "set . x", "\"x\"\n"],
            [r#"{"a":1,"b":2,"a":3}"#, "remove b", r#"{"a":1,"a":3}"#],
            [r#"{"a":1,"b":2,"a":3}"#, "remove a", "!duplicate-key"],
            ["{}", "set a .inf", "!cannot-hold"],
        ],
    );
}

#[test]
fn new_members_follow_their_neighbours() {
    check(
        Format::Json,
        &[
            [
                "{\n\t\"a\": 1\n}\n",
                "set b {c: [1]}",
                "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": [\n\t\t\t1\n\t\t]\n\t}\n}\n",
            ],
            [r#"{"a":1}"#, "set b {c: [1, 2]}", r#"{"a":1,"b":{"c":[1,2]}}"#],
            [r#"{ "a": 1 }"#, "before a b [1, 2]", r#"{ "b": [1, 2], "a": 1 }"#],
            ["{\n  \"a\": [1, 2]\n}", "insert a/2 3", "{\n  \"a\": [1, 2, 3]\n}"],
            ["{\n  \"a\": {}\n}", "set a/b 1", "{\n  \"a\": {\n    \"b\": 1\n  }\n}"],
            ["{\n    \"a\": {\n    }\n}", "set a/b 1", "{\n    \"a\": {\n        \"b\": 1\n\n    }\n}"],
            ["{}\n", "set a 1", "{\n  \"a\": 1\n}\n"],
            ["", "set a 1", "{\n  \"a\": 1\n}\n"],
            ["{}", "set a 2020-01-02", "{\n  \"a\": \"2020-01-02\"\n}"],
            ["[ 1\n, 2\n]", "insert 2 3", "[ 1\n, 2\n, 3\n]"],
        ],
    );
}

#[test]
fn a_removed_member_takes_one_comma() {
    let tall = "{\n  \"a\": 1,\n  \"b\": 2,\n\n  \"c\": 3\n}\n";
    check(
        Format::Json,
        &[
            [tall, "remove a", "{\n  \"b\": 2,\n\n  \"c\": 3\n}\n"],
            [tall, "remove c", "{\n  \"a\": 1,\n  \"b\": 2\n}\n"],
            [tall, "set . {}", "{}\n"],
            ["[1, 2, 3]", "remove 0", "[2, 3]"],
            ["[1, 2, 3]", "remove 1", "[1, 3]"],
            ["[\n  1, 2,\n  3, 4\n]", "remove 2", "[\n  1, 2,\n  4\n]"],
        ],
    );
}

#[test]
fn a_moved_member_keeps_its_layout() {
    check(
        Format::Json,
        &[
            [
                "{\n  \"a\": {\n    \"k\": [1,  2.50]\n  },\n  \"b\": 1\n}",
                "move a x/a",
                "{\n  \"x\": {\n    \"a\": {\n      \"k\": [1,  2.50]\n    }\n  },\n  \"b\": 1\n}",
            ],
            [r#"{"a":{"b":"\/"},"c":1}"#, "move a/b b", r#"{"a":{},"c":1,"b":"\/"}"#],
            ["[1.0, {\"a\" :1}]", "reverse .", "[{\"a\" :1}, 1.0]"],
        ],
    );
}

#[test]
fn comments_and_trailing_commas_stay_in_jsonc() {
    let given = "// head\n{\n  // about a\n  \"a\": 1, // one\n  \"b\": { /* in */ \"c\": 2 },\n}\n";
    check(
        Format::Jsonc,
        &[
            [
                given,
                "rename a x; set d 3",
                "// head\n{\n  // about a\n  \"x\": 1, // one\n  \"b\": { /* in */ \"c\": 2 },\n  \"d\": 3,\n}\n",
            ],
            [given, "remove a", "// head\n{\n  // about a\n  \"b\": { /* in */ \"c\": 2 },\n}\n"],
            [given, "remove b; move a x/a", "// head\n{\n  // about a\n  \"x\": {\n    \"a\": 1 // one\n  },\n}\n"],
            ["{\n  \"a\": 1 // one\n}", "set b 2", "{\n  \"a\": 1, // one\n  \"b\": 2\n}"],
            ["{\n  \"a\": 1, // one\n  \"b\": 2\n}", "remove b", "{\n  \"a\": 1 // one\n}"],
            [
                "{\n  \"a\": 1, // one\n  \"b\": {\n    \"c\": 2\n  }\n}",
                "move a b/a",
                "{\n  \"b\": {\n    \"c\": 2,\n    \"a\": 1 // one\n  }\n}",
            ],
            ["{\n  // none yet\n}", "set a 1", "{\n  \"a\": 1\n  // none yet\n}"],
        ],
    );
}

#[test]
fn each_line_of_json_lines_stays_one_line() {
    check(
        Format::JsonLines,
        &[
            [
                "{\"a\":1}\n\n  \n{\"a\": 2}",
                "set b {c: [1, 2]}",
                "{\"a\":1,\"b\":{\"c\":[1,2]}}\n\n  \n{\"a\": 2, \"b\": {\"c\": [1, 2]}}",
            ],
            ["\u{feff}{}\n{}\n", r#"set a "x\nz""#, "\u{feff}{\"a\":\"x\\nz\"}\n{\"a\":\"x\\nz\"}\n"],
            [" {\"a\":1}\n", "set b [1]", " {\"a\":1,\"b\":[1]}\n"],
            ["", "set a 1", ""],
        ],
    );
}
