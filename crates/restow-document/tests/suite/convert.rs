//! Records in another format, and new records.

use restow_document::Format::{Json, JsonLines, Jsonc, Markdown, Toml, Yaml};
use restow_document::{Document, Format, FrontMatter, Syntax, append};

use crate::script::{check_with, parse, run, value};

fn check(from: Format, to: &Syntax, rows: &[[&str; 3]]) {
    check_with(rows, |given, script| {
        let converted = run(&parse(from, given), script, to)?;
        Ok(converted.map_or(given.into(), |converted| converted.document.into_text()))
    });
}

fn front_matter(kind: FrontMatter) -> Syntax {
    Syntax { front_matter: Some(kind), ..Syntax::new(Markdown) }
}

fn lost(format: Format, given: &str, script: &str, to: Format) -> usize {
    run(&parse(format, given), script, &Syntax::new(to)).unwrap().unwrap().lost_comments
}

#[test]
fn order_dates_and_comments_are_kept() {
    let yaml = "# head\nz: 2020-01-02 # day\ntags:\n  - a # first\n  - b\n# about t\nt:\n  k: 1.50\n# foot\n";
    let toml =
        "# head\nz = 2020-01-02 # day\ntags = [\n  \"a\", # first\n  \"b\",\n]\n\n# about t\n[t]\nk = 1.50\n# foot\n";
    check(
        Yaml,
        &Syntax::new(Toml),
        &[
            [yaml, "", toml],
            ["t: {k: 1}\na: 2\n", "", "t.k = 1\na = 2\n"],
            ["l:\n  # one\n  - a: 1 # c\n  - a: 2\n", "", "# one\n[[l]]\na = 1 # c\n\n[[l]]\na = 2\n"],
            ["a: &x [1]\nb: *x\n", "", "a = [1]\nb = [1]\n"],
            ["a: 1 # gone\n# stays\nb: 2\n", "remove a; rename b c", "# stays\nc = 2\n"],
            ["a:\n", "", "!cannot-hold"],
            ["a: 1\na: 2\n", "", "!duplicate-key"],
        ],
    );
    check(
        Toml,
        &Syntax::new(Yaml),
        &[
            [toml, "", yaml],
            [
                "a = 07:32:00\nb = 1979-05-27T07:32Z\nc = 0xff\nd = 'no'\n",
                "",
                "a: \"07:32:00\"\nb: 1979-05-27T07:32:00Z\nc: 255\nd: \"no\"\n",
            ],
            ["a = \"\"\"\nx\nz\n\"\"\"\n", "", "a: \"x\\nz\\n\"\n"],
        ],
    );
    check(
        Yaml,
        &Syntax::new(Jsonc),
        &[["# head\na: 1 # one\nb: []\n", "", "{\n  // head\n  \"a\": 1, // one\n  \"b\": []\n}\n"]],
    );
    check(Jsonc, &Syntax::new(Yaml), &[["/* head */\n{\n  \"a\": 1, // one\n}\n", "", "# head\na: 1 # one\n"]]);
    check(Json, &Syntax::new(JsonLines), &[["{\n  \"a\": [1, 2]\n}\n", "", "{\"a\":[1,2]}\n"]]);
    check(Json, &Syntax::new(Jsonc), &[["{ \"a\" :1}", "", "{ \"a\" :1}"]]);
}

#[test]
fn front_matter_changes_its_kind_and_the_body_stays() {
    let (yaml, toml) = ("---\na: x # c\n---\n\nText", "+++\na = \"x\" # c\n+++\n\nText");
    check(Markdown, &front_matter(FrontMatter::Toml), &[[yaml, "", toml], [toml, "", toml], ["Text\n", "", "Text\n"]]);
    check(Markdown, &front_matter(FrontMatter::Yaml), &[[toml, "", yaml], ["+++\n+++\nText", "", "---\n---\nText"]]);
    check(Markdown, &front_matter(FrontMatter::Json), &[[yaml, "", "{\n  \"a\": \"x\"\n}\n\nText"]]);
    check(Yaml, &Syntax::new(Markdown), &[["---\na:   'x' # c\n", "body Text", "---\na:   'x' # c\n---\nText"]]);
    check(Markdown, &Syntax::new(Yaml), &[[yaml, "body ''", "a: x # c\n"], [yaml, "", "!cannot-hold"]]);
}

#[test]
fn comments_with_no_place_are_counted() {
    let given = "# head\na: 1 # one\nb: 2 # two\n";
    assert_eq!(lost(Yaml, given, "", Json), 3);
    assert_eq!(lost(Yaml, given, "remove b", Json), 2);
    assert_eq!(lost(Yaml, given, "", Toml), 0);
    assert_eq!(lost(Jsonc, "// \u{c}\n{}", "", Yaml), 1);
    assert_eq!(lost(Yaml, "a:\n  # in\n  b: 1 # one\nc: {d: 1}\n", "move a c/a", Yaml), 2);
    assert_eq!(lost(Yaml, "a: 1 # one\nc: {d: 1}\n", "move a c/a", Yaml), 1);
    assert_eq!(lost(Toml, "t = { a = 1 }\n[u] # head\n# in\nb = 1 # one\n", "move u t/u", Toml), 3);
    assert_eq!(lost(Jsonc, "{\"a\": 1, // one\n\"b\": 2}", "", Json), 1);
}

#[test]
fn tags_with_no_place_are_counted() {
    let document = parse(Yaml, "a: !Ref x\nb: !!str 1\nc: [!Ref z]\n");
    let lost = |script, to| run(&document, script, &Syntax::new(to)).unwrap().unwrap().lost_tags;
    assert_eq!((lost("", Json), lost("remove c", Toml), lost("", Markdown)), (2, 1, 0));
}

#[test]
fn a_record_made_from_part_of_another_keeps_its_text() {
    let source = parse(Yaml, "nodes:\n  a:\n    # in\n    k:  'x' # c\n    l: [1,2]\n");
    let part = source.root().get("nodes").unwrap().get("a").unwrap();
    let created = |format, body| Document::create(part, body, &Syntax::new(format), Some(&source)).unwrap().into_text();
    assert_eq!(created(Markdown, Some("Text\n")), "---\n# in\nk:  'x' # c\nl: [1,2]\n---\nText\n");
    assert_eq!(created(Toml, None), "# in\nk = \"x\" # c\nl = [1, 2]\n");
}

#[test]
fn appended_records_stay_apart() {
    for (format, start, expected) in [(Yaml, "a: 0", "a: 0\n---\na: 1\n"), (JsonLines, "{}", "{}\n{\"a\":1}\n")] {
        let mut file = start.to_owned();
        append(&mut file, Document::create(&value("a: 1"), None, &Syntax::new(format), None).unwrap().text(), format);
        assert_eq!(file, expected);
    }
}

#[test]
fn a_number_with_a_vast_exponent_keeps_its_spelling() {
    check(Json, &Syntax::new(Yaml), &[["{\"a\": 8E88888888888888888888}", "", "a: 8E88888888888888888888\n"]]);
}
