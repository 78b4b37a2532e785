//! Front matter and bodies.

use restow_document::{Fences, Format, FrontMatter, Syntax};

use crate::script::{check_with, edit, parse, run};

fn check(rows: &[[&str; 3]]) {
    crate::script::check(Format::Markdown, rows);
}

#[test]
fn every_kind_is_edited_as_found() {
    check(&[
        ["---\na: 1\n---\nText\n\n---\na: 2\n---\n", "rename a b", "---\nb: 1\n---\nText\n\n---\na: 2\n---\n"],
        ["---  \na: 1\n...\nText", "set b 2", "---  \na: 1\nb: 2\n...\nText"],
        ["+++\na = 1\n+++\nText\n", "set b 2", "+++\na = 1\nb = 2\n+++\nText\n"],
        ["{\n  \"a\": 1\n}\nText\n", "set b 2", "{\n  \"a\": 1,\n  \"b\": 2\n}\nText\n"],
        ["---json\n{\"a\": 1}\n---\nText\n", "set b 2", "---json\n{\"a\": 1, \"b\": 2}\n---\nText\n"],
        ["--- YAML\na: 1\n---\n", "set b 2", "--- YAML\na: 1\nb: 2\n---\n"],
        ["---js\n{a: f()}\n---\n", "set b 2", "!script-front-matter"],
        ["---\n\u{feff}a: 1\n---\n", "set b 2", "---\n\u{feff}a: 1\nb: 2\n---\n"],
        ["---toml\na = 1\n---\n", "set b 2", "---toml\na = 1\nb = 2\n---\n"],
        ["\u{feff}---\na: 1\n---", "set b 2", "\u{feff}---\na: 1\nb: 2\n---"],
        ["\n---\na: 1\n---\nText\n", "set b 2", "\n---\na: 1\nb: 2\n---\nText\n"],
    ]);
}

#[test]
fn front_matter_may_be_empty_or_absent() {
    check(&[
        ["---\na: 1\n---\nText\n", "remove a", "---\n---\nText\n"],
        ["+++\na = 1\n+++\nText\n", "remove a", "+++\n+++\nText\n"],
        ["{\"a\": 1}\nText\n", "remove a", "{}\nText\n"],
        ["---\n---\nText\n", "set a 1", "---\na: 1\n---\nText\n"],
        ["---\n\n# none\n---\n", "set a 1", "---\n\n# none\na: 1\n---\n"],
        ["Text\n", "set a 1", "---\na: 1\n---\nText\n"],
        ["\u{feff}Text\n", "set a 1", "\u{feff}---\na: 1\n---\nText\n"],
        ["", "set a 1", "---\na: 1\n---\n"],
        ["{{ partial }}\n", "set a 1", "---\na: 1\n---\n{{ partial }}\n"],
        ["\n---\nBetween rules\n---\n", "set a 1", "---\na: 1\n---\n\n---\nBetween rules\n---\n"],
        ["\n---\na: 1\n---\nText\n", "remove a", "\n---\n---\nText\n"],
    ]);
    let created = |text| {
        let document = parse(Format::Markdown, text);
        run(&document, "set a 1", document.syntax()).unwrap().unwrap().created_front_matter
    };
    assert_eq!((created("Text\n"), created("---\n---\n")), (true, false));
}

#[test]
fn users_text_never_becomes_a_fence() {
    check(&[
        ["---\na: 1\n---\n", r#"set a "x\n---\nz""#, "---\na: \"x\\n---\\nz\"\n---\n"],
        ["---\na: |\n  x\n---\n", r#"set a "---\n""#, "---\na: |\n  ---\n---\n"],
        ["+++\na = 1\n+++\n", r#"set b "x\n+++\nz""#, "+++\na = 1\nb = \"x\\n+++\\nz\"\n+++\n"],
        ["Text", r#"body "---\na: 1\n---\n""#, "---\n---\n---\na: 1\n---\n"],
    ]);
}

#[test]
fn the_body_changes_alone() {
    check(&[
        ["---\na:  1\n---\nOld", "body New", "---\na:  1\n---\nNew"],
        ["---\na: 1\n---", "body New", "---\na: 1\n---\nNew"],
        ["---\ra: 1\r---\rOld", r#"body "\nNew""#, "---\ra: 1\r---\r\n\nNew"],
        ["Old", "body New", "New"],
        ["---\nOld", "body New", "New"],
    ]);
}

#[test]
fn an_unclosed_fence_is_a_warning_until_front_matter_is_written() {
    let given = "---\na: 1\nText\n";
    assert_eq!(parse(Format::Markdown, given).warnings()[0].code(), "unclosed-fence");
    check(&[[given, "set b 2", "!unclosed-fence"], [given, "remove b", given]]);
}

#[test]
fn other_fences_can_be_named() {
    let fences = Fences { format: FrontMatter::Toml, open: "<!--".into(), close: "-->".into() };
    let syntax = Syntax { fences: Some(fences), ..Syntax::new(Format::Markdown) };
    check_with(
        &[
            ["<!--\na = 1\n-->\nText\n", "set b 2", "<!--\na = 1\nb = 2\n-->\nText\n"],
            ["Text\n", "set b 2", "<!--\nb = 2\n-->\nText\n"],
            ["---\na: 1 # c\n---\nText\n", "", "<!--\na = 1 # c\n-->\nText\n"],
        ],
        |given, script| edit(&syntax, given, script),
    );
}
