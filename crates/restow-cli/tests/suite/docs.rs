//! Runs the examples in the README and the manual.
//!
//! A page's `console` blocks run in order in one shell, in a scratch folder that holds a copy of `examples/`. A command
//! starts with `$ ` and goes on in lines that start with `> `. The lines after it are its output, where `[..]` stands for
//! any text and a line `...` for any lines. It must succeed unless that output has the word `error`. A block whose info
//! string has `file=PATH` is written to that path when its turn comes.
#![cfg(unix)]

use crate::sandbox::{RESTOW, Sandbox, repository, tree};

const SEPARATOR: &str = "\n@@restow-docs@@ ";

struct Example {
    command: String,
    output: Vec<String>,
}

fn examples(page: &str) -> Vec<Example> {
    let (mut examples, mut lines) = (Vec::<Example>::new(), page.lines());
    while let Some(line) = lines.next() {
        let fence = &line[..line.len() - line.trim_start_matches('`').len()];
        if fence.len() < 3 {
            continue;
        }
        let (info, block) =
            (&line[fence.len()..], lines.by_ref().take_while(|line| *line != fence).collect::<Vec<_>>());
        if let Some(path) = info.split(' ').find_map(|word| word.strip_prefix("file=")) {
            let command = format!(
                "mkdir -p \"$(dirname '{path}')\" && cat > '{path}' <<'END-OF-BLOCK'\n{}\nEND-OF-BLOCK",
                block.join("\n")
            );
            examples.push(Example { command, output: Vec::new() });
        }
        for line in block.into_iter().filter(|_| info == "console") {
            match (line.strip_prefix("$ "), examples.last_mut()) {
                (Some(command), _) => examples.push(Example { command: command.to_owned(), output: Vec::new() }),
                (None, Some(last)) if last.output.is_empty() && line.starts_with("> ") => {
                    last.command += &format!("\n{}", &line[2..])
                }
                (None, Some(last)) => last.output.push(line.to_owned()),
                (None, None) => panic!("a console block starts with `$ `, not with {line:?}"),
            }
        }
    }
    examples
}

fn line_matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once("[..]") {
        None => pattern.trim_end() == line.trim_end(),
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|tail| {
            (0..=tail.len()).filter_map(|skipped| tail.get(skipped..)).any(|tail| line_matches(rest, tail))
        }),
    }
}

fn matches(patterns: &[String], lines: &[&str]) -> bool {
    match patterns.split_first() {
        None => lines.iter().all(|line| line.is_empty()),
        Some((pattern, rest)) if pattern == "..." => (0..=lines.len()).any(|skipped| matches(rest, &lines[skipped..])),
        Some((pattern, rest)) => {
            line_matches(pattern, lines.first().unwrap_or(&"")) && matches(rest, lines.get(1..).unwrap_or_default())
        }
    }
}

/// How many commands the page has, and what is wrong with the first that fails.
fn run(name: &str, page: &str) -> (usize, Option<String>) {
    let examples = examples(page);
    let sandbox = Sandbox::new(
        tree(&repository().join("examples")).into_iter().map(|(path, text)| (format!("examples/{path}"), text)),
    );
    let script: String =
        examples.iter().map(|example| format!("{}\nprintf '{SEPARATOR}%s\\n' $?\n", example.command)).collect();
    let output = sandbox.command("sh").arg("-c").arg(format!("exec 2>&1\n{script}")).output().unwrap();
    let mut rest = String::from_utf8_lossy(&output.stdout).into_owned();
    for example in &examples {
        let (output, after) = rest.split_once(SEPARATOR).unwrap_or((&rest, "none\n"));
        let (status, after) = after.split_once('\n').unwrap();
        let may_fail = example.output.iter().any(|line| line.contains("error"));
        if !matches(&example.output, &output.lines().collect::<Vec<_>>()) || (status != "0" && !may_fail) {
            return (
                examples.len(),
                Some(format!("{name}: $ {}\nexit status {status}, output:\n{output}", example.command)),
            );
        }
        rest = after.to_owned();
    }
    (examples.len(), None)
}

#[test]
fn every_example_gives_the_output_shown() {
    let mut pages = tree(&repository().join("docs"));
    pages.retain(|name, _| name.ends_with(".md"));
    pages.insert("README.md".into(), std::fs::read_to_string(repository().join("README.md")).unwrap());
    let (counts, failures): (Vec<usize>, Vec<_>) = pages.iter().map(|(name, page)| run(name, page)).unzip();
    let failures: Vec<String> = failures.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(counts.iter().sum::<usize>() > 0);
}

#[test]
fn wrong_output_or_status_is_noticed() {
    let page = |block: &str| run("page", &format!("```console\n{block}\n```\n")).1;
    assert_eq!(page("$ printf 'a b\\nc\\nd\\n'\na[..]\n...\nd"), None);
    assert!(page("$ echo a\nb").is_some() && page("$ echo a").is_some() && page("$ false\n...").is_some());
}

#[test]
fn demo_migrates_a_copy_and_rolls_it_back() {
    let output = Sandbox::new::<&str, &str>([])
        .command("sh")
        .arg(repository().join("examples/demo.sh"))
        .env("RESTOW", RESTOW)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
    assert!(
        text.contains("+keywords: [ climber, 'summer' ]   # keep these short")
            && text.contains("[[runner-bean|beans]]"),
        "{text}"
    );
}
