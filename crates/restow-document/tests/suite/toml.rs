//! What an edit does to TOML.

use restow_document::Format;

fn check(rows: &[[&str; 3]]) {
    crate::script::check(Format::Toml, rows);
}

#[test]
fn a_renamed_key_changes_wherever_it_is_written() {
    check(&[
        ["a   = 1 # c\n'b' = 2\n", "rename a x z; rename b d", "\"x z\"   = 1 # c\n'd' = 2\n"],
        ["a.b = 1\nc = 2\na . d = 3\n", "rename a x", "x.b = 1\nc = 2\nx . d = 3\n"],
        ["[a]\n[b]\n[ a.c ]\n[[a.d]]\n", "rename a x", "[x]\n[b]\n[ x.c ]\n[[x.d]]\n"],
        ["[[a]]\nk = 1\n[[a]]\nk = 2\n[a.s]\n", "rename a/*/k j; rename a b", "[[b]]\nj = 1\n[[b]]\nj = 2\n[b.s]\n"],
        ["t = { a.b = 1, c = 2, a.d = 3 }\n", "rename t/a x", "t = { x.b = 1, c = 2, x.d = 3 }\n"],
    ]);
}

#[test]
fn a_changed_value_keeps_its_quotes_and_comment() {
    check(&[
        ["a = 'x'  # c\n", "set a z", "a = 'z'  # c\n"],
        ["a = 'x'\n", "set a it's", "a = \"it's\"\n"],
        ["a = \"\"\"\nx\n\"\"\"\n", r#"set a "p\nq\n""#, "a = \"\"\"\np\nq\n\"\"\"\n"],
        [
            "a = 0xff\nb = 1_000\nc = +1.0\n",
            "set . {a: 255, b: 1000, c: 1.0, d: 1}",
            "a = 0xff\nb = 1_000\nc = +1.0\nd = 1\n",
        ],
        [
            "a = 1979-05-27 07:32Z\nb = 07:32\n",
            "rename a c; set d 2020-01-02",
            "c = 1979-05-27 07:32Z\nb = 07:32\nd = 2020-01-02\n",
        ],
        ["a = 1\n", "set a 2001-12-14 21:59:43.10 -5", "a = 2001-12-14T21:59:43.1-05:00\n"],
        ["a = 1\n", "set a {b: [1, 2]}", "a = { b = [1, 2] }\n"],
        ["a = 1\n", "set a -.inf", "a = -inf\n"],
        ["[a]\nb = 1\n\n[c]\n", "set a 1", "a = 1\n\n[c]\n"],
    ]);
}

#[test]
fn a_new_key_goes_last_in_its_table() {
    check(&[
        ["a = 1\n\n# about t\n[t]\n", "set b 2", "a = 1\nb = 2\n\n# about t\n[t]\n"],
        ["# about t\n[t]\n", "set b 2", "b = 2\n# about t\n[t]\n"],
        ["[t]\n  a=1\n\n[t.u]\n", "set t/b 2", "[t]\n  a=1\n  b=2\n\n[t.u]\n"],
        ["[t]\n[u]\n", "set t/b 2", "[t]\nb = 2\n[u]\n"],
        ["a.b = 1\nc = 2\n", "set a/d 3", "a.b = 1\na.d = 3\nc = 2\n"],
        ["[a.b]\nc = 1\n", "set a/d 2", "a.d = 2\n[a.b]\nc = 1\n"],
        ["a = 1\n", "set t {b: 1, u: {c: 2}}", "a = 1\n\n[t]\nb = 1\n\n[t.u]\nc = 2\n"],
        ["a = 1\n", "set t [{b: 1}, {b: 2}]", "a = 1\n\n[[t]]\nb = 1\n\n[[t]]\nb = 2\n"],
        ["[[t]]\nb = 1\n\n[u]\n", "insert t/1 {b: 2}", "[[t]]\nb = 1\n\n[[t]]\nb = 2\n\n[u]\n"],
        ["[[t]]\nb = 1\n", "insert t/0 {b: 0}", "[[t]]\nb = 0\n\n[[t]]\nb = 1\n"],
        ["a = 1\nb = 2\n", "after a c 3; before a d 4", "d = 4\na = 1\nc = 3\nb = 2\n"],
        ["t = { a = 1 }\n", "set t/b x", "t = { a = 1, b = \"x\" }\n"],
        ["t = {}\n", "set t/b 1", "t = { b = 1 }\n"],
        ["t = {\n  a = 1, # c\n}\n", "set t/b 2", "t = {\n  a = 1, # c\n  b = 2,\n}\n"],
        ["l = [\n    'a',\n]\n", "insert l/1 b", "l = [\n    'a',\n    'b',\n]\n"],
        ["\u{feff}a = 1", "set b 2", "\u{feff}a = 1\nb = 2"],
        ["", "set a 1", "a = 1\n"],
    ]);
}

#[test]
fn a_removed_entry_takes_all_its_statements() {
    check(&[
        ["# above\na = [\n  1,\n] # c\nb = 2\n", "remove a", "# above\nb = 2\n"],
        ["a.b = 1\nc = 2\na.d = 3\n", "remove a", "c = 2\n"],
        ["a.b = 1\nc = 2\n", "remove a/b", "a = {}\nc = 2\n"],
        ["[a]\n# in\nb = 1\n\n# about c\n[c]\n\n[a.d]\n", "remove a", "# about c\n[c]\n"],
        ["[a]\nb = 1\n", "remove a/b", "[a]\n"],
        ["[a.b]\nc = 1\n", "remove a/b", "a = {}\n"],
        ["[[t]]\nb = 1\n\n[[t]]\nb = 2\n", "remove t/0", "[[t]]\nb = 2\n"],
        ["a = 1\n\n[[t]]\nb = 1\n", "remove t/0", "a = 1\nt = []\n"],
        ["t = { a.b = 1, c = 2 }\n", "remove t/a", "t = { c = 2 }\n"],
    ]);
}

#[test]
fn a_moved_entry_takes_its_text_and_comments() {
    check(&[
        ["a = 0xff # c\n\n[t]\nb = 1\n", "move a t/a", "\n[t]\nb = 1\na = 0xff # c\n"],
        ["a = 'x' # c\nb = 1\n", "move a t/a", "t.a = 'x' # c\nb = 1\n"],
        [
            "[a] # head\n# in\nk  = 1 # c\n\n[b]\nj = 2\n",
            "move a b/a",
            "[b]\nj = 2\n\n[b.a] # head\n# in\nk  = 1 # c\n",
        ],
        ["[a]\n  # in\n  k   = 1 # c\n", "set a/k 2; move a x/a", "[x.a]\n  # in\n  k   = 2 # c\n"],
        ["[a]\nk = 1\n\n[b]\n", "move a x/a", "[x.a]\nk = 1\n\n[b]\n"],
        ["[[t]]\nb = 1 # 1\n\n[[t]]\nb = 2 # 2\n", "reverse t", "[[t]]\nb = 2 # 2\n\n[[t]]\nb = 1 # 1\n"],
        ["t = { a = 1 }\n\n[u]\nb = 0o7\n", "move u t/u", "t = { a = 1, u = { b = 0o7 } }\n"],
    ]);
}

#[test]
fn what_toml_cannot_hold_is_refused() {
    check(&[
        ["a = 1\n", "set a null", "!cannot-hold"],
        ["a = 1\n", "set b [1, null]", "!cannot-hold"],
        ["a = 1\n", "set b 9223372036854775808", "!cannot-hold"],
        ["a = 1\n", "set . [1]", "!cannot-hold"],
        [&(0..20).chain([15]).map(|n| format!("k{n} = 1\n")).collect::<String>(), "set b 1", "!duplicate-key"],
        ["a = 1\na = 2\n", "set b 1", "!duplicate-key"],
    ]);
}
