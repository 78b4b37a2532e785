//! The causes of a syntax error that no parser knows of: what tools and pasting leave in a file.

use crate::error::Problem;
use crate::lines::Lines;
use crate::{Error, Format};

/// The error to report in place of a parser's.
pub(crate) fn explain(error: Error, text: &str, format: Format) -> Error {
    // What is missing at the end belongs to the last line that has text, not to the fence or the record after it.
    let end = text.trim_ascii_end().len();
    let error = match error.span() {
        Some(span) if span.start == text.len() => error.problem().clone().at(end..end),
        _ => error,
    };
    merge_conflict(text).or_else(|| slip(&error, text, format)).unwrap_or(error)
}

fn slip(error: &Error, text: &str, format: Format) -> Option<Error> {
    let span = error.span().filter(|_| error.code().starts_with("invalid-"))?;
    let line = text.cut(text.line_start(span.start)..text.line_end(span.start));
    let has_no_break_space =
        |line: &str| line.trim_start_matches(' ').starts_with('\u{a0}') || line.contains(":\u{a0}");
    let is_json = matches!(format, Format::Json | Format::Jsonc | Format::JsonLines);
    let (reason, hint) = match text.onward(span.start) {
        _ if line.starts_with("```") => ("this is the fence of a Markdown code block", "remove the fence's lines"),
        rest if rest.starts_with('\u{a0}') || has_no_break_space(line) => {
            ("this line has a no-break space (U+00A0)", "type an ordinary space in its place")
        }
        rest if is_json && (rest.starts_with("NaN") || rest.trim_start_matches('-').starts_with("Infinity")) => {
            ("NaN and Infinity are not numbers in JSON", "write null or a string")
        }
        _ if format == Format::JsonLines && matches!(text.trim_ascii(), "[" | "{") => {
            ("the value goes on past its line", "put each record on one line, or name the file `.json`")
        }
        _ if format == Format::JsonLines && text.without_break().has_break() => {
            ("lines end with CR alone", "save the file with LF or CRLF line ends")
        }
        _ => return None,
    };
    Some(Problem::Slip { format, reason, hint }.at(span))
}

/// Whether both ends of a conflict are there.
pub(crate) fn has_whole_conflict(text: &str) -> bool {
    text.contains('<') && text.contains("\n>>>>>>> ") && (text.starts_with("<<<<<<< ") || text.contains("\n<<<<<<< "))
}

pub(crate) fn merge_conflict(text: &str) -> Option<Error> {
    let is_marker =
        |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") || line.trim_ascii_end() == "=======";
    let line = text.line_ranges().find(|line| is_marker(text.cut(line.clone())))?;
    Some(Problem::MergeConflict.at(line.start..text.line_end(line.start)))
}
