//! What an edit does to YAML.

use restow_document::{Format, Syntax, YamlVersion};

use crate::script::{check_with, edit, parse, run};

fn check(rows: &[[&str; 3]]) {
    crate::script::check(Format::Yaml, rows);
}

fn version_1_1() -> Syntax {
    Syntax { yaml: YamlVersion::V1_1, ..Syntax::new(Format::Yaml) }
}

#[test]
fn a_renamed_key_stays_in_place_with_its_quotes() {
    check(&[
        ["a:   1   # one\nb: 2\n", "rename a c", "c:   1   # one\nb: 2\n"],
        ["'a': 1\n\"b\" : 2\n", "rename a it's; rename b d", "'it''s': 1\n\"d\" : 2\n"],
        ["a: 1\n", "rename a no", "\"no\": 1\n"],
        ["a: 1\n", "rename a x: #z", "\"x: #z\": 1\n"],
        ["a: 1\n", "rename a <<", "\"<<\": 1\n"],
        ["1: a\n2: b\n", "rename 1 3", "3: a\n2: b\n"],
        ["- a: 1\n  b: 2\n", "rename 0/a long", "- long: 1\n  b: 2\n"],
        ["{a: 1, b}\n", "rename a x,z; rename b c", "{\"x,z\": 1, c}\n"],
        ["{\"a\":1}\n", "rename a b", "{\"b\":1}\n"],
        ["? a\n: 1\n? b\n", "rename a c; rename b d", "? c\n: 1\n? d\n"],
        ["? |\n  a\n: 1\n", "set b 2", "? |\n  a\n: 1\nb: 2\n"],
        ["&k a: 1\n!!str b: 2\n", "rename b c", "&k a: 1\n!!str c: 2\n"],
        ["a: 1\nb: 2\n", "rename a t; rename b a; rename t b", "b: 1\na: 2\n"],
        ["a: 1 # one\nb: 2 # two\n", "rename a b", "b: 1 # one\n"],
    ]);
}

#[test]
fn a_changed_scalar_keeps_its_style_and_comment() {
    check(&[
        ["a:   'x'   # c\n", "set a it's", "a:   'it''s'   # c\n"],
        ["a: \"x\"\n", "set a z", "a: \"z\"\n"],
        ["a: 'x'\n", r#"set a "1\n2""#, "a: \"1\\n2\"\n"],
        ["a: 'x'\n", "set a 1", "a: 1\n"],
        ["a: 0x10\nb: 1.50\nc: ~\n", "set . {a: 16, b: 1.5, c: null, d: 1}", "a: 0x10\nb: 1.50\nc: ~\nd: 1\n"],
        ["a:\nb: 1\n", "set a x", "a: x\nb: 1\n"],
        ["a: # c\nb: 1\n", "set a x", "a: x # c\nb: 1\n"],
        ["a:\n  x\nb: 1\n", "set a z", "a:\n  z\nb: 1\n"],
        ["a: one\n  two\nb: 1\n", "set a z", "a: z\nb: 1\n"],
        ["a:\tx\t# c\n", "set a z", "a:\tz\t# c\n"],
        ["a: 2020-01-02\n", "set a 2021-03-04", "a: 2021-03-04\n"],
        ["a: 2020-01-02\n", "set a '2020-01-02'; set b 1", "a: 2020-01-02\nb: 1\n"],
        ["-\n- x\n", "set 0 z", "- z\n- x\n"],
        ["? a\n", "set a 1", "? a\n: 1\n"],
    ]);
}

#[test]
fn a_new_string_is_plain_only_if_every_reader_agrees() {
    let quoted = [
        "",
        "no",
        "On",
        "y",
        "~",
        "null",
        "true",
        "1",
        "1e3",
        "0o7",
        "010",
        "1_000",
        "1:30",
        "0b1",
        ".inf",
        "2020-01-02",
        "2021-13-45",
        " x",
        "x ",
        "a: b",
        "a #b",
        "#a",
        "- a",
        "[[Note]]",
        "{{x}}",
        "*a",
        "&a",
        "!a",
        "|",
        ">",
        "%a",
        "@a",
        "`a",
        "---",
        "...",
        "<<",
        "=",
        "a:",
    ];
    for text in quoted {
        assert_eq!(
            edit(&Syntax::new(Format::Yaml), "", &format!("set a '{text}'")).unwrap(),
            format!("a: \"{text}\"\n")
        );
    }
    for text in ["x", "two words", "a:b", "a#b", "http://x/y?z=1", "-x", "1.2.3", "é 日本 🙂", "x[1]", "a, b", "v1"]
    {
        assert_eq!(edit(&Syntax::new(Format::Yaml), "", &format!("set a '{text}'")).unwrap(), format!("a: {text}\n"));
    }
    check(&[
        ["", r#"set a "\0\e\x85\u2028\t\"\\""#, "a: \"\\u0000\\u001b\\u0085\\u2028\\t\\\"\\\\\"\n"],
        ["", "set a 1e3; set b .inf; set c .nan", "a: 1.0e+3\nb: .inf\nc: .nan\n"],
    ]);
}

#[test]
fn block_scalars_stay_block_scalars() {
    check(&[
        ["a: | # c\n    x\n\nb: 1\n", r#"set a "p\n\nq\n""#, "a: | # c\n    p\n\n    q\n\nb: 1\n"],
        ["a: >-\n  x\n  z\nb: 1\n", r#"set a "p\nq""#, "a: >-\n  p\n\n  q\nb: 1\n"],
        ["a: |\n  x\nb: 1\n", r#"set a "p\n\n""#, "a: |+\n  p\n\nb: 1\n"],
        ["a: |\n  x\n\nb: 1\n", r#"set a "p\n\n""#, "a: |+\n  p\n\nb: 1\n"],
        ["a: |\n  x\nb: 1\n", r#"set a " p""#, "a: \" p\"\nb: 1\n"],
        ["a: |\n  x\nb: 1\n", "set a 2", "a: 2\nb: 1\n"],
        ["a: |+\n  x\n\n", "set b 1", "a: |+\n  x\n\nb: 1\n"],
        ["a: |\n  x\n  # text\n# comment\n", "set b 1", "a: |\n  x\n  # text\nb: 1\n# comment\n"],
        ["a: |\n  x\n\nb: 1\n", "remove a", "\nb: 1\n"],
        ["a: |2\n    x\n  z\nb:\n  c: 1\n", "move a b/a", "b:\n  c: 1\n  a: |2\n      x\n    z\n"],
        ["a: |+\n  x\nb: 1\n\nc: 2\n", "remove b", "a: |+\n  x\nc: 2\n"],
        ["a: |\n  x\nb:\n  # deep\n  c: 1\nd: 2\n", "remove b", "a: |\n  x\nd: 2\n"],
        ["a: |\n  x\nb: 1\n  # deep\nd: 2\n", "remove b", "a: |\n  x\n# deep\nd: 2\n"],
        ["a: |+\n  x\n\t\n\nb: 1\n", "set b 2", "a: |+\n  x\n\t\n\nb: 2\n"],
        ["a: |-\n  x", "set b 1", "a: |-\n  x\nb: 1"],
        ["a: |+\n  x\n\nb: 1", "remove b", "a: |+\n  x\n\n"],
        ["a: 1\nb: |\n  x", "set a 2", "a: 2\nb: |\n  x"],
    ]);
}

#[test]
fn a_new_key_goes_last_in_its_neighbours_style() {
    check(&[
        ["a:\n    b: 1\n\n# about c\nc: 2\n", "set a/d 3", "a:\n    b: 1\n    d: 3\n\n# about c\nc: 2\n"],
        ["a:\n    b: 1\n", "set c/d/e 1", "a:\n    b: 1\nc:\n    d:\n        e: 1\n"],
        ["a:\n- 1\n", "set b [x, {c: 1, d: [2]}]", "a:\n- 1\nb:\n- x\n- c: 1\n  d:\n  - 2\n"],
        ["a: [1]\n", "set b [x, z]", "a: [1]\nb: [x, z]\n"],
        ["a: { b: 1 }\n", "set c {d: 2}", "a: { b: 1 }\nc: { d: 2 }\n"],
        ["a: 1\n", "set b []; set c {}; set d null", "a: 1\nb: []\nc: {}\nd: null\n"],
        ["a: 1\n# about b\nb: 2\n", "after a c 3", "a: 1\nc: 3\n# about b\nb: 2\n"],
        ["a: 1\n# about b\nb: 2\n", "before b c 3", "a: 1\nc: 3\n# about b\nb: 2\n"],
        ["# head\n\na: 1\n", "before a c 3", "# head\n\nc: 3\na: 1\n"],
        ["- a: 1\n", "before 0/a b 2", "- b: 2\n  a: 1\n"],
        ["-   a: 1\n", "set 0/b 2", "-   a: 1\n    b: 2\n"],
        ["  a: 1\n", "set b 2", "  a: 1\n  b: 2\n"],
        ["a: 1\n...\n", "set b 2", "a: 1\nb: 2\n...\n"],
        ["a: {}\n", "set a/b 1", "a: {b: 1}\n"],
        ["a: # c\n", "set a {b: 1}", "a: # c\n  b: 1\n"],
        ["a:\n  - 'x'\n  - 'z'\n", "insert a/1 w", "a:\n  - 'x'\n  - 'w'\n  - 'z'\n"],
    ]);
}

#[test]
fn a_removed_entry_takes_its_own_lines() {
    check(&[
        ["# above\na: 1 # beside\nb: 2\n", "remove a", "# above\nb: 2\n"],
        ["a:\n  # in\n  b: 1\n  # still in\n# next\nc: 2\n", "remove a", "# next\nc: 2\n"],
        ["a: # c\n  b: 1\nd: 2\n", "remove a/b", "a: {} # c\nd: 2\n"],
        ["a:\n- 1\nd: 2\n", "remove a/0", "a: []\nd: 2\n"],
        ["a:\n  # above\n  b: 1\n", "remove a/b", "a: {}\n  # above\n"],
        ["a: 1\n", "remove a", "{}\n"],
        ["- a: 1\n  b: 2\n", "remove 0/a", "- b: 2\n"],
        ["- a: 1\n  # about b\n  b: 2\n", "remove 0/a", "-\n  # about b\n  b: 2\n"],
        ["- a: 1\n- b\n", "remove 0/a", "- {}\n- b\n"],
        ["- - 1\n  - 2\n", "remove 0/0", "- - 2\n"],
        ["- a # 1\n- b # 2\n- c # 3\n", "set . [a, c]", "- a # 1\n- c # 3\n"],
        ["a: 1\nb: 2", "remove b", "a: 1"],
    ]);
}

#[test]
fn a_value_may_change_its_kind() {
    check(&[
        ["a: x # c\nb: 1\n", "set a [x, z]", "a: # c\n  - x\n  - z\nb: 1\n"],
        ["a: # c\n  - x\n  - z\nb: 1\n", "set a x", "a: x # c\nb: 1\n"],
        ["a:\n- x\nb: 1\n", "set a {c: 1}", "a:\n  c: 1\nb: 1\n"],
        ["- x\n- z\n", "set 0 {a: 1, b: 2}", "- a: 1\n  b: 2\n- z\n"],
        ["- a: 1\n  b: 2\n- z\n", "set 0 x", "- x\n- z\n"],
        ["# head\na: 1\n", "set . [1]", "# head\n- 1\n"],
        ["--- x\n", "set . {a: 1}", "---\na: 1\n"],
        [" ...\nx\n", "set . 2", " 2\n"],
        ["x\n", "set . 2", "2\n"],
        ["a: [x, z]\n", "set a/0 {b: [1]}", "a: [{b: [1]}, z]\n"],
    ]);
}

#[test]
fn a_moved_entry_takes_its_layout_and_comments() {
    check(&[
        ["a: 1 # one\nb: 2\n", "move a x/z", "x:\n  z: 1 # one\nb: 2\n"],
        ["a: 'v'\nb: 2\n", "move a a/value", "a:\n  value: 'v'\nb: 2\n"],
        [
            "# stays\na: # head\n  # in\n  b:  [1,2] # end\n\n  c: |\n    t\nz:\n    w: 1\n",
            "move a z/a",
            "# stays\nz:\n    w: 1\n    a: # head\n      # in\n      b:  [1,2] # end\n\n      c: |\n        t\n",
        ],
        ["a:\n  b:\n  - 1 # one\n  c: 2\n", "move a/b b", "a:\n  c: 2\nb:\n- 1 # one\n"],
        ["a:\n  b: \"x\n    z\"\n", "move a/b b", "a: {}\nb: \"x\n  z\"\n"],
        ["a: 0x1F\nb: {c: 1}\n", "move a b/a", "b: {c: 1, a: 0x1F}\n"],
        ["a: x, z\nb: {c: 1}\n", "move a b/a", "b: {c: 1, a: \"x, z\"}\n"],
        ["a: {b: 'x', c: 1}\n", "move a/b b", "a: {c: 1}\nb: 'x'\n"],
        ["a: 1 # one\nb: {\n  c: 2\n}\n", "move a b/a", "b: {\n  c: 2,\n  a: 1 # one\n}\n"],
        ["a: 1 # one\nb: {}\n", "move a b/a", "b:\n  a: 1 # one\n"],
        ["- a # 1\n- b: 1 # 2\n  c: 2\n", "reverse .", "- b: 1 # 2\n  c: 2\n- a # 1\n"],
        ["a:\n  b: 0x1 # c\nl:\n  - x\n", "move a l/1", "l:\n  - x\n  - b: 0x1 # c\n"],
        ["a:\n  - 'x' # c\n", "copy a b", "a:\n  - 'x' # c\nb:\n  - 'x' # c\n"],
    ]);
}

#[test]
fn flow_collections_keep_their_spacing() {
    check(&[
        ["[ a,b,  c ]\n", "set 1 x", "[ a,x,  c ]\n"],
        ["[ a, b ]\n", "insert 2 c; remove 0", "[ b, c ]\n"],
        ["[a,b]\n", "insert 0 c", "[c,a,b]\n"],
        ["[\"a\"]\n", "insert 1 b", "[\"a\", \"b\"]\n"],
        ["[ a ]\n", "remove 0", "[]\n"],
        ["a: []\n", "insert a/0 x", "a: [x]\n"],
        ["a: [\n  1, # one\n  2, # two\n]\n", "remove a/0; insert a/1 3", "a: [\n  2, # two\n  3,\n]\n"],
        ["a: [\n  1,\n  2 # two\n]\n", "insert a/2 3", "a: [\n  1,\n  2, # two\n  3\n]\n"],
        ["{a, b: }\n", "set a 1; set b 2", "{a: 1, b: 2 }\n"],
        ["{a: }\n", "set b 2", "{a: , b: 2 }\n"],
        ["[//host/a\n]\n", "insert 1 /*", "[//host/a, /*\n]\n"],
        ["[a: 1, b]\n", "set 0/a 2", "[a: 2, b]\n"],
        ["[a: 1, b]\n", "set 0/c 2", "[{a: 1, c: 2}, b]\n"],
        ["{\"a\": \"x\"}\n", "set b z", "{\"a\": \"x\", \"b\": \"z\"}\n"],
    ]);
}

#[test]
fn tags_are_kept_while_they_are_true() {
    check(&[
        ["a: !Ref x\n", "set a z", "a: !Ref z\n"],
        ["a: !!str 1\n", "set a 2", "a: 2\n"],
        ["a: !!str 1\n", "set a x", "a: !!str x\n"],
        ["a: !T\n  b: 1\n", "set a/c 2; rename a d", "d: !T\n  b: 1\n  c: 2\n"],
        ["a: !T\n  b: 1\n", "remove a/b", "a: !T {}\n"],
        ["a: !Ref x\nb: [1]\n", "move a b/1", "b: [1, !Ref x]\n"],
        ["--- !!set\n? a\n", "set b null", "--- !!set\n? a\nb: null\n"],
    ]);
}

#[test]
fn an_edit_does_not_reach_through_an_alias_unasked() {
    let (alias, merge) = ("a: &x\n  k: 1\nb: *x\n", "a: &x\n  k: 1\nb:\n  <<: *x\n  m: 2\n");
    check(&[
        [alias, "rename a c; rename b d", "c: &x\n  k: 1\nd: *x\n"],
        [alias, "set a/k 2", "!through-alias"],
        [alias, "set a/k 2; through-aliases", "a: &x\n  k: 2\nb: *x\n"],
        [alias, "rename */k j", "a: &x\n  j: 1\nb: *x\n"],
        [alias, "set b/k 2", "a: &x\n  k: 1\nb:\n  k: 2\n"],
        [alias, "remove b", "a: &x\n  k: 1\n"],
        [alias, "remove a", "!stranded-alias"],
        [alias, "remove a; through-aliases", "b:\n  k: 1\n"],
        [alias, "move a z/a", "z:\n  a: &x\n    k: 1\nb: *x\n"],
        [alias, "copy a c", "a: &x\n  k: 1\nb: *x\nc:\n  k: 1\n"],
        ["a: &x 1\nb: 2\n", "copy . b", "a: &x 1\nb:\n  a: 1\n  b: 2\n"],
        ["a: &x 1\n", "set a 2", "a: &x 2\n"],
        ["[&x 1, *x]\n", "set 0 2", "!through-alias"],
        ["&x a: 1\nb: *x\n", "rename a c", "!through-alias"],
        ["<<: x\n", "set << {k: 1}", "\"<<\":\n  k: 1\n"],
        [merge, "set b/k 3", "a: &x\n  k: 1\nb:\n  <<: *x\n  m: 2\n  k: 3\n"],
        [merge, "remove b/m", "a: &x\n  k: 1\nb:\n  <<: *x\n"],
        [merge, "remove b/k", "!inherited-key"],
        [merge, "set a/j 2", "!through-alias"],
        [merge, "set a/k 2", "!through-alias"],
        [merge, "set a/k 2; through-aliases", "a: &x\n  k: 2\nb:\n  <<: *x\n  m: 2\n"],
        [merge, "rename a/k j", "!through-alias"],
        [merge, "rename a/k j; through-aliases", "a: &x\n  j: 1\nb:\n  <<: *x\n  m: 2\n"],
        [merge, "rename */k j", "a: &x\n  j: 1\nb:\n  <<: *x\n  m: 2\n"],
        [merge, "remove a", "!stranded-alias"],
        [merge, "remove a; through-aliases", "b:\n  k: 1\n  m: 2\n"],
        ["a: &x {k: 1}\nb: {<<: *x, k: 2}\n", "set a/k 3", "a: &x {k: 3}\nb: {<<: *x, k: 2}\n"],
        ["a: &x {k: 1}\nb: {<<: *x, k: 2}\n", "remove b/k", "!inherited-key"],
    ]);
}

#[test]
fn merge_keys_give_the_first_mapping_precedence() {
    let document = parse(Format::Yaml, "a: &a {k: 1}\nb: &b {k: 2, j: 2}\nc: {<<: [*a, *b], m: 3}\n");
    assert_eq!(document.root().get("c").unwrap().to_json(), r#"{"k":1,"j":2,"m":3}"#);
}

#[test]
fn a_duplicate_key_is_an_error_only_if_touched() {
    let given = "a: 1\nb: 2\na: 3\n";
    assert_eq!(parse(Format::Yaml, given).warnings()[0].span(), Some(10..11));
    check(&[
        [given, "rename b c; set d 4", "a: 1\nc: 2\na: 3\nd: 4\n"],
        [given, "remove b", "a: 1\na: 3\n"],
        [given, "set a 4", "!duplicate-key"],
        [given, "rename a c", "!duplicate-key"],
        ["a: 1\nb: 2\nc: 2\na: 3\n", "before b a 3", "!duplicate-key"],
        ["m:\n  a: 1\n  a: 2\nl: [x]\n", "move m l/1", "!duplicate-key"],
        ["m:\n  a: 1\n  a: 2\n", "move m x/m", "x:\n  m:\n    a: 1\n    a: 2\n"],
        [given, "remove a", "!duplicate-key"],
    ]);
}

#[test]
fn ordinary_mess_stays() {
    check(&[
        ["\u{feff}a: 1\n", "before a b 2", "\u{feff}b: 2\na: 1\n"],
        ["a: 1", "set b 2", "a: 1\nb: 2"],
        ["a: 1\r\nb: 2\nc: 3\r\n", "set b 4; set d 5", "a: 1\r\nb: 4\nc: 3\r\nd: 5\r\n"],
        ["a: 1\rb: 2\r", "set c 3", "a: 1\rb: 2\rc: 3\r"],
        ["", "set a 1", "a: 1\n"],
        ["# only a comment\n", "set a 1", "# only a comment\na: 1\n"],
        ["---\n", "set a 1", "---\na: 1\n"],
        ["%YAML 1.2\n---\na: 1  \n\n\n", "set b 2", "%YAML 1.2\n---\na: 1  \nb: 2\n\n\n"],
        ["a: {{date}}\nb: <% x: 1 %> z\n", "rename a c; set d 1", "c: {{date}}\nb: <% x: 1 %> z\nd: 1\n"],
        ["a: {{ t | f: 1 }} x\nb: [{{u}}]\n", "insert b/1 z", "a: {{ t | f: 1 }} x\nb: [{{u}}, z]\n"],
    ]);
    for (given, text) in [
        ("{{date}}", "{{date}}"),
        (r#""<% now("YYYY") %> x""#, r#"<% now("YYYY") %> x"#),
        ("'{{ f '-' }}'", "{{ f '-' }}"),
        (r#""{{ f \"-\" }}""#, r#"{{ f "-" }}"#),
    ] {
        let document = parse(Format::Yaml, &format!("a: {given}\nb: {{{{other}}}}\n"));
        assert_eq!(document.root().get("a").unwrap().as_str(), Some(text));
    }
}

#[test]
fn each_document_of_a_stream_is_a_record() {
    check(&[
        ["a: 1\n---\n# two\na: 2\n...\n---\n", "set b 0", "a: 1\nb: 0\n---\n# two\na: 2\nb: 0\n...\n---\n"],
        ["---\n---\na: 1\n--- {a: 2}\n", "rename a b", "---\n---\nb: 1\n--- {b: 2}\n"],
        ["a: |\n  ---\n---\na: 2", "rename a b", "b: |\n  ---\n---\nb: 2"],
    ]);
}

#[test]
fn version_1_1_has_more_booleans_and_numbers() {
    let given = "a: yes\nb: 010\nc: 1_000\nd: 1:30\ne: 1e3\n";
    check_with(
        &[[given, "set . {a: true, b: 8, c: 1000, d: 90, e: '1e3', f: 'off'}", &format!("{given}f: \"off\"\n")]],
        |given, script| edit(&version_1_1(), given, script),
    );
    let converted = run(&parse(Format::Yaml, given), "", &version_1_1()).unwrap().unwrap();
    assert_eq!(converted.document.text(), "a: \"yes\"\nb: 10\nc: \"1_000\"\nd: \"1:30\"\ne: 1.0e+3\n");
}
