//! Help, completions, the manual page, the schemas for editors and the README's picture.

use restow_engine::definition::Definition;
use restow_engine::shape::Shape;

use crate::sandbox::{Sandbox, repository, tree};

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.run(&["--help"]).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn every_command_has_examples_completions_and_a_place_in_both_manuals() {
    let sandbox = Sandbox::new::<&str, &str>([]);
    let generated = ["man", "bash", "zsh", "fish", "powershell"].map(|what| sandbox.run(&["generate", what]).stdout);
    let (commands, manual) =
        (commands(&sandbox), std::fs::read_to_string(repository().join("docs/commands.md")).unwrap());
    assert!(commands.len() > 15);
    for command in commands {
        assert!(sandbox.run(&[&command, "--help"]).stdout.contains("Examples:\n"), "{command}");
        assert!(
            generated.iter().all(|text| text.contains(&command)) && manual.contains(&format!("`{command}")),
            "{command}"
        );
    }
}

#[test]
fn editor_schemas_accept_every_set_here_and_refuse_a_misspelt_key() {
    let sandbox = Sandbox::new([("a.md", "")]);
    sandbox.ok(&["init"]);
    sandbox.ok(&["new", "x"]);
    let ours = ["examples", "crates/restow-cli/presets"].map(|folder| tree(&repository().join(folder)));
    for (kind, part, written) in [
        ("config", "restow.yaml", "restow.yaml"),
        ("schema", "schemas/", "schemas/1.yaml"),
        ("migration", "migrations/", "migrations/2-x.yaml"),
    ] {
        let pointer = sandbox.read(written).lines().next().unwrap().split_once("$schema=").unwrap().1.to_owned();
        let text = std::fs::read_to_string(sandbox.path(written).with_file_name(pointer)).unwrap();
        assert_eq!(text, sandbox.run(&["generate", &format!("{kind}-schema")]).stdout);
        let shape = Shape::compile(Definition::parse("schema.json", &text).unwrap().root()).unwrap();
        let violations = |text: &str| shape.check(Definition::parse("file.yaml", text).unwrap().root());
        let is_one = |path: &str| {
            path.rsplit_once(part).is_some_and(|(_, rest)| {
                rest.is_empty() || (rest.starts_with(char::is_numeric) && rest.ends_with(".yaml"))
            })
        };
        for (path, text) in ours.iter().flatten().filter(|(path, _)| is_one(path)) {
            assert_eq!(violations(text), [], "{path}");
        }
        assert_eq!(
            (violations(&sandbox.read(written)).len(), violations(&(sandbox.read(written) + "slip: 1\n")).len()),
            (0, 1)
        );
    }
}

/// With `RESTOW_DRAW=1`, this draws the picture again.
#[cfg(unix)]
#[test]
fn picture_in_the_readme_is_of_a_real_run() {
    let sandbox = Sandbox::new(tree(&repository().join("examples/garden/notes")));
    let mut screen = String::new();
    for arguments in [
        &["edit", "plants/bean.md", "--rename", "tags=keywords", "--dry-run"][..],
        &["mv", "plants/sweetcorn.md", "crops/", "--dry-run"],
    ] {
        let done = sandbox.command(crate::sandbox::RESTOW).args(arguments).env("CLICOLOR_FORCE", "1").output().unwrap();
        screen += &format!(
            "\x1b[1;33m$ restow {}\x1b[0m\n{}\n",
            arguments.join(" "),
            String::from_utf8([done.stdout, done.stderr].concat()).unwrap()
        );
    }
    let (picture, path) =
        (anstyle_svg::Term::new().min_width_px(640).render_svg(screen.trim_end()), repository().join("docs/run.svg"));
    if std::env::var_os("RESTOW_DRAW").is_some() {
        std::fs::write(&path, &picture).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == picture, "run this test with RESTOW_DRAW=1");
}

#[test]
fn every_error_code_is_in_the_manual() {
    let manual = std::fs::read_to_string(repository().join("docs/errors.md")).unwrap();
    let sources = tree(&repository().join("crates"))
        .into_iter()
        .filter(|(path, _)| path.contains("/src/") && path.ends_with(".rs"));
    let mut codes = std::collections::BTreeSet::new();
    for (_, source) in sources {
        let made = source
            .split("Diagnostic::new(")
            .skip(1)
            .filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
        let tables = source.split("fn code(").skip(1).filter_map(|rest| rest.split("\n    }\n").next());
        codes.extend(made.chain(tables.flat_map(|table| table.split('"').skip(1).step_by(2))).map(str::to_owned));
    }
    assert!(codes.len() > 100);
    codes.retain(|code| !manual.contains(&format!("`{code}`")));
    assert!(codes.is_empty(), "{codes:?}");
}
