//! The changes of a run as a unified diff, in the form that `git apply` and `patch -p1` read.

use std::fmt::Write;
use std::io::IsTerminal;
use std::ops::Range;
use std::time::{Duration, Instant};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;
use restow::{FileChange, Proposal};
use similar::{Algorithm, ChangeTag, DiffOp};

use crate::diagnostics::{printable, shown};
use crate::reply;

const CONTEXT_LINES: usize = 3;
const FILES_AT_ONCE: usize = 256;
/// After this, a file's diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
struct Look {
    has_colour: bool,
    is_terminal: bool,
    /// Only git's headers can tell of a rename. Without them, `git apply` works from any folder of a repository.
    has_git_headers: bool,
}

fn plain_look(proposal: &Proposal<'_>) -> Look {
    let has_git_headers = proposal
        .changes()
        .iter()
        .any(|change| change.old_path().zip(change.new_path()).is_some_and(|(old, new)| old != new));
    Look { has_git_headers, ..Look::default() }
}

pub(crate) fn text(proposal: &Proposal<'_>) -> restow::Result<String> {
    let look = plain_look(proposal);
    proposal.changes().par_iter().map(|change| of_file(change, look)).collect()
}

pub(crate) fn print(proposal: &Proposal<'_>) -> restow::Result<()> {
    let output = std::io::stdout();
    let look = Look {
        has_colour: anstream::AutoStream::choice(&output) != ColorChoice::Never,
        is_terminal: output.is_terminal(),
        ..plain_look(proposal)
    };
    proposal.changes().chunks(FILES_AT_ONCE).try_for_each(|changes| {
        let text: restow::Result<String> = changes.par_iter().map(|change| of_file(change, look)).collect();
        Ok(reply::print(text?.as_bytes())?)
    })
}

impl Look {
    fn line(self, output: &mut String, style: Style, sign: &str, text: &str) {
        let style = if self.has_colour { style } else { Style::new() };
        let _ = match self.is_terminal {
            true => writeln!(output, "{style}{sign}{}{style:#}", printable(text.trim_end_matches('\r'))),
            false => writeln!(output, "{style}{sign}{text}{style:#}"),
        };
    }
}

/// A name as git writes it.
fn quoted(name: &str) -> String {
    if !name.contains(|character: char| character.is_ascii_control() || matches!(character, '"' | '\\')) {
        return name.to_owned();
    }
    let escaped = name.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn of_file(change: &FileChange<'_>, look: Look) -> restow::Result<String> {
    let (old, new) = (change.old_path().map(|path| shown(&path)), change.new_path().map(|path| shown(&path)));
    let (Some(from), Some(to)) = (old.as_ref().or(new.as_ref()), new.as_ref().or(old.as_ref())) else {
        return Ok(String::new());
    };
    let (a, b, mut output) = (quoted(&format!("a/{from}")), quoted(&format!("b/{to}")), String::new());
    // `patch` cannot tell two names with spaces apart unless they are in quotes.
    let spaced =
        |name: &str| if name.contains(' ') && !name.starts_with('"') { format!("\"{name}\"") } else { name.to_owned() };
    let mut header = vec![format!("diff --git {} {}", spaced(&a), spaced(&b))];
    header.extend(old.is_none().then(|| "new file mode 100644".to_owned()));
    header.extend(new.is_none().then(|| "deleted file mode 100644".to_owned()));
    if from != to {
        header.extend([format!("rename from {}", quoted(from)), format!("rename to {}", quoted(to))]);
    }
    header.retain(|_| look.has_git_headers);
    let contents = change.contents()?;
    let texts = contents.as_ref().and_then(|(old, new)| str::from_utf8(old).ok().zip(str::from_utf8(new).ok()));
    let name = |name: &str, is_there: bool| match is_there {
        true => format!("{name}{}", if name.contains(' ') { "\t" } else { "" }),
        false => "/dev/null".to_owned(),
    };
    match (&contents, texts) {
        (Some((old, new)), _) if old == new => {}
        (None, _) => header.push(format!("Files {a} and {b} differ, and are too large to show")),
        (_, None) => header.push(format!("Binary files {a} and {b} differ")),
        _ => header.extend([format!("--- {}", name(&a, old.is_some())), format!("+++ {}", name(&b, new.is_some()))]),
    }
    header.iter().for_each(|line| look.line(&mut output, Style::new().bold(), "", line));
    texts.into_iter().for_each(|(old, new)| hunks(old, new, look, &mut output));
    Ok(output)
}

fn hunks(old: &str, new: &str, look: Look, output: &mut String) {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Instant::now().checked_add(PATIENCE));
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let span = |range: fn(&DiffOp) -> Range<usize>| {
            let (start, count) = (
                hunk.first().map_or(0, |first| range(first).start),
                hunk.iter().map(|one| range(one).len()).sum::<usize>(),
            );
            format!("{},{count}", start + usize::from(count > 0))
        };
        look.line(
            output,
            AnsiColor::Cyan.on_default(),
            "",
            &format!("@@ -{} +{} @@", span(DiffOp::old_range), span(DiffOp::new_range)),
        );
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old[..], &new[..])) {
            let (style, sign) = match change.tag() {
                ChangeTag::Equal => (Style::new(), " "),
                ChangeTag::Delete => (AnsiColor::Red.on_default(), "-"),
                ChangeTag::Insert => (AnsiColor::Green.on_default(), "+"),
            };
            let line: &str = change.value();
            look.line(output, style, sign, line.strip_suffix('\n').unwrap_or(line));
            if !line.ends_with('\n') {
                output.push_str("\\ No newline at end of file\n");
            }
        }
    }
}
