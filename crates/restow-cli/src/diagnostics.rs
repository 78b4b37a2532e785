//! Errors and warnings as a compiler shows them, and as JSON.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use restow::Diagnostic;
use serde_json::{Value, json};

use crate::reply::note;
use crate::summary::plural;

/// Further errors get one line each.
const ERRORS_IN_FULL: usize = 10;
const WARNINGS_LISTED: usize = 20;

static WORKING_DIRECTORY: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_dir().and_then(|folder| folder.canonicalize()).unwrap_or_default());

/// A path from the working directory, if it is below that or near it.
pub(crate) fn shown(path: &Path) -> String {
    let near = WORKING_DIRECTORY.ancestors().take(4).take_while(|folder| folder.parent().is_some());
    let relative = near
        .enumerate()
        .find_map(|(up, folder)| Some(Path::new(&"../".repeat(up)).join(path.strip_prefix(folder).ok()?)));
    let text = relative.as_deref().unwrap_or(path).to_string_lossy().trim_end_matches('/').to_owned();
    if text.is_empty() { ".".to_owned() } else { text }
}

/// Some words with the paths in them shortened.
fn shortened(text: &str) -> String {
    match WORKING_DIRECTORY.parent() {
        Some(_) => format!(" {text}").replace(&format!(" {}", WORKING_DIRECTORY.join("").display()), " ").split_off(1),
        None => text.to_owned(),
    }
}

/// Text from a file, which must not be able to steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "\u{fffd}")
}

pub(crate) fn json(problem: &Diagnostic) -> Value {
    let (location, operation) = (problem.location.as_ref(), problem.operation.as_ref());
    let mut object = json!({
        "code": problem.code,
        "message": shortened(&problem.message),
        "hint": problem.hint.as_deref().map(shortened),
        "file": location.map(|at| shown(at.file.as_str().as_ref())),
        "line": location.and_then(|at| Some(at.excerpt.as_ref()?.line)),
        "operationIndex": operation.map(|operation| operation.index),
        "targetPath": operation.map(|operation| &operation.target_path),
    });
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    object
}

fn in_full(problem: &Diagnostic) -> String {
    let (message, file) =
        (shortened(&problem.message), problem.location.as_ref().map(|at| shown(at.file.as_str().as_ref())));
    let mut group = Group::with_title(Level::ERROR.primary_title(&message).id(problem.code));
    match (&file, problem.location.as_ref().and_then(|at| at.excerpt.as_ref())) {
        (Some(file), Some(excerpt)) => {
            let marked = AnnotationKind::Primary.span(excerpt.highlight.clone());
            group =
                group.element(Snippet::source(&excerpt.text).line_start(excerpt.line).path(file).annotation(marked));
        }
        (Some(file), None) if !message.contains(file) => group = group.element(Origin::path(file)),
        _ => {}
    }
    let cause = problem
        .operation
        .iter()
        .map(|operation| format!("in operation {}, on {}", operation.index + 1, operation.target_path));
    group = group.elements(cause.map(|cause| Level::NOTE.message(printable(&cause))));
    group = group.elements(problem.hint.iter().map(|hint| Level::HELP.message(printable(&shortened(hint)))));
    format!("{}\n\n", Renderer::styled().render(&[group]))
}

fn in_a_line(label: &str, colour: AnsiColor, problem: &Diagnostic) -> String {
    let (style, message) = (Style::new().bold().fg_color(Some(colour.into())), shortened(&problem.message));
    let place =
        problem.location.iter().map(|at| (shown(at.file.as_str().as_ref()), &at.excerpt)).map(|place| match place {
            (file, Some(excerpt)) => format!("{file}:{}: ", excerpt.line),
            (file, None) if !message.contains(&file) => format!("{file}: "),
            _ => String::new(),
        });
    let hint = problem.hint.iter().filter(|_| label == "warning").map(|hint| format!(" ({})", shortened(hint)));
    format!("{style}{label}{style:#}: {}\n", printable(&place.chain([message.clone()]).chain(hint).collect::<String>()))
}

pub(crate) fn print_errors(errors: &[Diagnostic]) {
    let (first, rest) = errors.split_at(errors.len().min(ERRORS_IN_FULL));
    let mut text: String = first
        .iter()
        .map(in_full)
        .chain(rest.iter().map(|problem| in_a_line("error", AnsiColor::BrightRed, problem)))
        .collect();
    if errors.len() > 1 {
        text += &format!("{}\n", plural(errors.len(), "error"));
    }
    note(text.strip_suffix("\n\n").map(|text| format!("{text}\n")).as_ref().unwrap_or(&text));
}

pub(crate) fn print_warnings(warnings: &[Diagnostic], lists_all: bool) {
    // No kind may crowd out another, which could be the one that names a kept file.
    let mut seen = std::collections::BTreeMap::<&str, usize>::new();
    let mut is_listed = |warning: &&Diagnostic| {
        let count = seen.entry(warning.code).or_default();
        *count += 1;
        lists_all || *count <= WARNINGS_LISTED
    };
    let lines: Vec<String> = warnings
        .iter()
        .filter(&mut is_listed)
        .map(|warning| in_a_line("warning", AnsiColor::Yellow, warning))
        .collect();
    note(&lines.concat());
    if lines.len() < warnings.len() {
        note(&format!(
            "... and {} of the same kinds; --json lists all\n",
            plural(warnings.len() - lines.len(), "more warning")
        ));
    }
}
