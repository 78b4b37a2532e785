//! `restow edit`.

use crate::sandbox::Sandbox;

const NOTE: &str = "---\ntags: [a]\n---\n";
const RENAMED: &str = "---\nkeywords: [a]\n---\n";
const RENAME: [&str; 2] = ["--rename", "tags=keywords"];

fn edit<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["edit"], arguments, &RENAME].concat()
}

fn renamed(sandbox: &Sandbox) -> Vec<String> {
    sandbox.tree().into_iter().filter(|(_, text)| text == RENAMED).map(|(path, _)| path).collect()
}

#[test]
fn operations_run_in_the_order_typed() {
    let sandbox = Sandbox::new([("a.yaml", "a: 1\n")]);
    let report = sandbox.ok(&[
        "edit",
        "a.yaml",
        "--set",
        "b=2",
        "--rename",
        "b=c",
        "--set",
        "b:=.c + .a",
        "--remove",
        "a",
        "--transform",
        "c=. * 5",
    ]);
    assert_eq!(sandbox.read("a.yaml"), "c: 10\nb: 3\n");
    assert_eq!(report["operationsExecuted"], 5);
}

#[test]
fn arguments_are_globs_files_and_folders_from_the_working_directory() {
    let files = ["top.md", "a/[x].md", "a/x.md", "a/b/deep.MD", "a/.hidden/h.md", "a/skip/s.md", "c/c.md"];
    for (arguments, expected) in [
        (&["*.md"][..], &["a/[x].md", "a/x.md"][..]),
        (&["[x].md"], &["a/[x].md"]),
        (&["b", "../top.md"], &["a/b/deep.MD", "top.md"]),
        (&["**/*.md", "!skip", "!*x*.md"], &["a/b/deep.MD"]),
        (&[".hidden/*.md", "../c/*"], &["a/.hidden/h.md", "c/c.md"]),
    ] {
        let sandbox = Sandbox::new(
            files.map(|path| (path, NOTE)).into_iter().chain([(".obsidian/app.json", "{}"), ("c/picture.png", "png")]),
        );
        sandbox.ok(&[&["-C", "a"], &edit(arguments)[..]].concat());
        assert_eq!(renamed(&sandbox), expected, "{arguments:?}");
        assert!(sandbox.path(".restow").is_dir() && !sandbox.path(".restow-version").exists());
        sandbox.ok(&["-C", "c", "rollback"]);
        assert!(renamed(&sandbox).is_empty());
    }
}

#[test]
fn matching_nothing_is_an_error() {
    let sandbox = Sandbox::new([("a.md", NOTE), ("sub/b.md", NOTE)]);
    assert_eq!(sandbox.refused(&[&["-C", "sub"], &edit(&["../a.md"])[..]].concat())[0]["code"], "outside-store");
    assert_eq!(sandbox.refused(&edit(&["*.yaml"]))[0]["code"], "no-files");
    assert_eq!(sandbox.refused(&edit(&["a.md", "typo.md"]))[0]["code"], "no-files");
    assert_eq!(sandbox.refused(&["edit", "*.md", "--remove", "tgas"])[0]["code"], "no-match");
    assert_eq!(sandbox.ok(&edit(&["*.md", "--remove", "tgas"]))["warnings"][0]["code"], "no-match");
}

#[test]
fn ignored_files_are_skipped_and_counted_unless_named() {
    let ignores = [
        (".git/info/exclude", "local.md\n"),
        (".gitignore", "build/\n*.gen.md\n"),
        ("docs/.gitignore", "!kept.gen.md\n"),
    ];
    let notes = ["a.md", "local.md", "build/x/b.md", "docs/c.gen.md", "docs/kept.gen.md", "named.gen.md"];
    let sandbox = Sandbox::new(notes.map(|path| (path, NOTE)).into_iter().chain(ignores));
    assert_eq!(sandbox.ok(&edit(&["**/*.md", "named.gen.md"]))["counts"]["filesIgnored"], 3);
    assert_eq!(renamed(&sandbox), ["a.md", "docs/kept.gen.md", "named.gen.md"]);
}

#[test]
fn every_bad_file_is_listed_or_else_skipped() {
    let bad: [(&str, &[u8]); 4] = [
        ("both.md", b"---\ntags: 1\nkeywords: 2\n---\n"),
        ("broken.md", b"---\na: 1\ntags: a: b\n---\n"),
        ("latin.md", b"---\ntags: 1\n---\ncaf\xe9\n"),
        ("log.jsonl", b"{\"tags\":1}\n\n{\"tags\":\n"),
    ];
    let sandbox = Sandbox::new(bad.into_iter().chain([("good.md", NOTE.as_bytes())]));
    let places: Vec<String> = sandbox
        .refused(&edit(&["*"]))
        .iter()
        .map(|error| format!("{}:{}", error["file"].as_str().unwrap(), error["line"]))
        .collect();
    assert_eq!(places[..3], ["both.md:3", "broken.md:3", "latin.md:4"]);
    assert!(places[3].starts_with("log.jsonl:"));
    assert_eq!(sandbox.ok(&edit(&["*", "--skip-invalid"]))["counts"]["filesSkipped"], 4);
    assert_eq!(renamed(&sandbox), ["good.md"]);
    assert!(bad.iter().all(|(path, bytes)| std::fs::read(sandbox.path(path)).unwrap() == *bytes));
}

#[test]
fn error_shows_the_file_the_line_and_what_to_do() {
    let done = Sandbox::new([("a.md", "---\ntags: 1\nkeywords: 2\n---\n")]).run(&edit(&["a.md"]));
    let expected = "\
error[already-exists]: `/keywords` is there already
 --> a.md:3:1
  |
3 | keywords: 2
  | ^^^^^^^^
  |
  = note: in operation 1, on tags
  = help: say what to do with `if-exists`: keep, replace or merge
";
    assert_eq!((done.status, done.stdout.as_str(), done.stderr.as_str()), (1, "", expected));
}

#[test]
fn dry_run_prints_a_patch_and_writes_nothing() {
    let sandbox = Sandbox::new([("sub/a b.yaml", "x: 1\r\ntags: 2")]);
    let done = sandbox.run(&edit(&["**/*.yaml", "--dry-run"]));
    let expected = "--- a/sub/a b.yaml\t\n+++ b/sub/a b.yaml\t\n@@ -1,2 +1,2 @@\n x: 1\r\n\
                    -tags: 2\n\\ No newline at end of file\n+keywords: 2\n\\ No newline at end of file\n";
    assert_eq!(done.stdout, expected);
    assert_eq!(sandbox.ok(&edit(&["**/*.yaml", "--dry-run"]))["diff"], expected);
    assert_eq!((sandbox.read("sub/a b.yaml").as_str(), sandbox.path(".restow").exists()), ("x: 1\r\ntags: 2", false));
}

#[test]
fn json_lines_are_changed_across_chunks_with_true_line_numbers() {
    let line = |name: &str, n: usize| {
        if n.is_multiple_of(1000) {
            "\r\n".to_owned()
        } else {
            format!("{{\"{name}\": {n}, \"pad\":\"{:200}\"}}\r\n", "")
        }
    };
    let sandbox = Sandbox::new([("log.jsonl", (1..6000).map(|n| line("tags", n)).collect::<String>())]);
    sandbox.ok(&edit(&["log.jsonl", "--where", "$key == \"log#4321\" or .tags > 5500"]));
    assert!(
        sandbox.read("log.jsonl")
            == (1..6000).map(|n| line(if n == 4321 || n > 5500 { "keywords" } else { "tags" }, n)).collect::<String>()
    );
    assert_eq!(
        sandbox.refused(&["edit", "log.jsonl", "--transform", "tags=if . == 4567 then error else . end"])[0]["line"],
        4567
    );
    assert_eq!(sandbox.ok(&["edit", "log.jsonl", "--op", "{remove: /, where: .tags}"])["counts"]["removed"], 5494);
    assert_eq!(sandbox.read("log.jsonl").lines().count(), 505);
}

#[test]
fn setting_the_file_converts_and_links_follow() {
    let sandbox =
        Sandbox::new([("a.yaml", "# who\nname: Ada  # first\nborn: 1815-12-10\n"), ("index.md", "[Ada](a.yaml)\n")]);
    sandbox.ok(&["edit", "a.yaml", "--set", "$file=people/ada.toml"]);
    assert!(
        sandbox.read("people/ada.toml").starts_with("# who\nname = \"Ada\"")
            && sandbox.read("people/ada.toml").ends_with("born = 1815-12-10\n")
    );
    assert_eq!((sandbox.read("index.md").as_str(), sandbox.tree().len()), ("[Ada](people/ada.toml)\n", 2));
    assert_eq!(sandbox.refused(&["edit", "people/*", "--set", "$file=../out.toml"])[0]["code"], "unsafe-path");
    for flags in [&[][..], &["--dry-run"]] {
        sandbox.write("people/bob.toml", "name = 'Bob'\n");
        assert_eq!(
            sandbox.refused(&[&["edit", "people/ada.toml", "--set", "$file=people/bob.toml"], flags].concat())[0]["code"],
            "file-exists"
        );
    }
}

fn configured() -> Sandbox {
    Sandbox::new([
        ("restow.yaml", "stores:\n  main: { path: store, assume-version: 1 }\n"),
        (
            "schemas/1.yaml",
            "collections:\n  notes:\n    files: '*.md'\n    shape: { required: [title] }\n    references: [{ at: /up, to: notes }]\n",
        ),
        ("store/a.md", "---\ntitle: A\ntags: [a]\n---\n"),
        ("store/b.md", "---\ntitle: B\nup: a\n---\n"),
        ("store/untitled.md", NOTE),
        ("README.md", NOTE),
    ])
}

#[test]
fn in_a_configured_store_an_edit_may_mend_but_not_break() {
    let sandbox = configured();
    assert_eq!(sandbox.refused(&["edit", "store/*.md", "--remove", "title"]).len(), 2);
    assert_eq!(sandbox.refused(&["edit", "store/b.md", "--set", "up=nowhere"])[0]["code"], "dangling-reference");
    assert_eq!(sandbox.ok(&edit(&["store"]))["warnings"][0]["file"], "store/untitled.md");
    sandbox.ok(&["edit", "store/untitled.md", "--add", "title=C"]);
    sandbox.ok(&["edit", "store/a.md", "--set", "$file=z.md"]);
    assert_eq!(sandbox.read("store/b.md"), "---\ntitle: B\nup: z\n---\n");
    sandbox.ok(&["verify"]);
}

#[test]
fn beside_a_configured_store_an_edit_stays_outside_it_and_can_be_undone() {
    let sandbox = configured();
    let before = sandbox.tree();
    assert_eq!(sandbox.refused(&edit(&["**/*.md"]))[0]["code"], "outside-store");
    sandbox.ok(&edit(&["store/a.md"]));
    sandbox.ok(&edit(&["**/*.md", "!store"]));
    assert_eq!(renamed(&sandbox), ["README.md"]);
    sandbox.ok(&["rollback"]);
    assert!(renamed(&sandbox).is_empty() && sandbox.tree() != before);
    sandbox.ok(&["rollback"]);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn entry_that_moves_into_its_own_child_has_its_comments_once() {
    let sandbox = Sandbox::new([
        ("a.yaml", "a: # c\n  - 1 # d\nb: 2\n"),
        ("a.jsonc", "{\n  \"a\": 1, // c\n  \"b\": 2\n}\n"),
        ("a.toml", "a = 1 # c\nb = 2\n"),
    ]);
    sandbox.ok(&["edit", ".", "--rename", "a=a/x"]);
    assert_eq!(sandbox.read("a.yaml"), "a:\n  x: # c\n    - 1 # d\nb: 2\n");
    assert_eq!(sandbox.read("a.jsonc"), "{\n  \"a\": {\n    \"x\": 1 // c\n  },\n  \"b\": 2\n}\n");
    assert_eq!(sandbox.read("a.toml"), "a.x = 1 # c\nb = 2\n");
}

#[test]
fn habits_from_other_tools_are_caught() {
    let sandbox = Sandbox::new([("a.yaml", "draft: true\nauthor: { name: Ada }\n")]);
    for (arguments, hint) in [
        (&["--where", ".draft = false", "--remove", "draft"][..], "`==`"),
        (&["--op", "{remove: draft, where: .draft = false}"], "`==`"),
        (&["--set", ".author.name=Bob"], "write author/name"),
        (&["--remove", ""], "the record itself"),
        (&["--set", "=1"], "the record itself"),
        (&["--remove", "author.name"], "separated by `/`"),
    ] {
        assert!(
            sandbox.refused(&[&["edit", "a.yaml"], arguments].concat())[0]["hint"].to_string().contains(hint),
            "{arguments:?}"
        );
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = Sandbox::new([("a.md", NOTE)]);
    for arguments in [
        &["edit", "a.md"][..],
        &["edit", "a.md", "--rename", "tags"],
        &["frobnicate"],
        &["edit", "a.md", "--remove", "/"],
        &["--preset", "nope", "status"],
    ] {
        assert_eq!(sandbox.json(arguments, 2)["errors"][0]["code"], "usage");
    }
}

#[test]
fn store_of_another_set_is_left_out_with_a_warning() {
    let sandbox = Sandbox::new([
        ("a.md", NOTE),
        ("set/restow.yaml", "tags: 1\n"),
        ("set/b.md", NOTE),
        ("old/.restow-version", ""),
        ("old/c.md", NOTE),
    ]);
    assert_eq!(sandbox.ok(&edit(&["."]))["warnings"].as_array().unwrap().len(), 2);
    assert_eq!((renamed(&sandbox), sandbox.read("set/restow.yaml")), (vec!["a.md".to_owned()], "tags: 1\n".to_owned()));
    assert_eq!(sandbox.json(&edit(&["set/b.md"]), 1)["warnings"][0]["code"], "nested-store");
    assert_eq!(sandbox.refused(&["mv", "set", "moved"])[0]["code"], "invalid-move");
}

#[test]
fn refused_run_does_not_make_its_folder_a_store() {
    let sandbox = Sandbox::new([("a/n.md", ""), ("b/i.md", "[[n]]")]);
    sandbox.refused(&["rollback"]);
    sandbox.ok(&["-C", "a", "mv", "n.md", "m.md"]);
    assert_eq!(sandbox.read("b/i.md"), "[[n]]");
}

#[cfg(target_os = "linux")]
#[test]
fn commit_is_a_success_even_if_its_report_cannot_be_written() {
    let sandbox = Sandbox::new([("a.md", NOTE)]);
    let run = |arguments: &[&str]| {
        sandbox
            .command(crate::sandbox::RESTOW)
            .args(arguments)
            .stdout(std::fs::File::create("/dev/full").unwrap())
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!([run(&edit(&["a.md", "--dry-run"])), run(&edit(&["a.md"]))], [Some(1), Some(0)]);
}

#[test]
fn file_past_the_size_limit_is_refused_unread_or_else_skipped() {
    let sandbox = Sandbox::new([("a.md", NOTE)]);
    std::fs::File::create(sandbox.path("huge.json")).unwrap().set_len((256 << 20) + 1).unwrap();
    assert_eq!(sandbox.json(&edit(&["."]), 1)["errors"][0]["file"], "huge.json");
    assert_eq!(sandbox.ok(&edit(&[".", "--skip-invalid"]))["counts"]["filesSkipped"], 1);
    assert_eq!(sandbox.read("a.md"), RENAMED);
}
