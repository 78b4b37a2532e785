//! Errors and warnings: what happened, where, and what to do.

use std::fmt;
use std::ops::{Deref, Range};

use restow_document::Text;

/// How much of a long line an excerpt shows on each side of the place at fault.
const EXCERPT_REACH: usize = 120;

/// An error or a warning. Its parts are those of [`Details`].
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<Details>);

/// The parts of a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Details {
    /// A stable name for this kind of problem.
    pub code: &'static str,
    /// What happened.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The file at fault.
    pub location: Option<Location>,
    /// The operation that caused it.
    pub operation: Option<OperationId>,
}

/// Names one operation of a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct OperationId {
    /// Its place in the plan as declared, from 0.
    pub index: usize,
    /// Its path as written.
    pub target_path: String,
}

/// A file, and perhaps a place in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// The store that `file` is relative to; none if the path stands on its own.
    pub store: Option<Text>,
    /// The file's path.
    pub file: Text,
    /// The line at fault.
    pub excerpt: Option<Excerpt>,
}

/// A line of source.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// Its number in the file, from 1.
    pub line: usize,
    /// The line, or the part of a long one that matters.
    pub text: String,
    /// The bytes of `text` at fault.
    pub highlight: Range<usize>,
}

impl Excerpt {
    /// The line on which `span` starts, in a text that begins at line `first_line` of its file.
    pub fn new(source: &str, span: Range<usize>, first_line: usize) -> Self {
        let at = source.floor_char_boundary(span.start);
        let (before, after) = source.split_at(at);
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let start = source.ceil_char_boundary(start.max(at.saturating_sub(EXCERPT_REACH)));
        let end = at + after.find(['\r', '\n']).unwrap_or(after.len());
        let end = source.floor_char_boundary(end.min(at + EXCERPT_REACH));
        Self {
            line: first_line + memchr::memchr_iter(b'\n', before.as_bytes()).count(),
            text: source[start..end].to_owned(),
            highlight: at - start..source.floor_char_boundary(span.end.clamp(at, end)) - start,
        }
    }
}

impl Location {
    /// A whole file of a store.
    pub fn in_store(store: &str, file: &str) -> Self {
        Self { store: Some(store.into()), file: file.into(), excerpt: None }
    }

    /// A whole file that is in no store.
    pub fn file(file: &str) -> Self {
        Self { store: None, file: file.into(), excerpt: None }
    }

    /// Narrows this to a span of the file's text from `first_line` on.
    #[must_use]
    pub fn narrowed(self, source: &str, span: Option<Range<usize>>, first_line: usize) -> Self {
        Self { excerpt: span.map(|span| Excerpt::new(source, span, first_line)), ..self }
    }
}

impl Diagnostic {
    /// A problem that has no place yet.
    pub fn new(code: &'static str, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { code, message: message.to_string(), hint: None, location: None, operation: None }))
    }

    /// Says what to do.
    #[must_use]
    pub fn with_hint(self, hint: impl fmt::Display) -> Self {
        self.or_hint(Some(hint.to_string()))
    }

    /// Says what to do, if there is anything to say.
    #[must_use]
    pub fn or_hint(mut self, hint: Option<String>) -> Self {
        self.0.hint = hint.or(self.0.hint.take());
        self
    }

    /// Puts some words before the message.
    #[must_use]
    pub fn prefixed(mut self, words: &str) -> Self {
        self.0.message.insert_str(0, words);
        self
    }

    /// Says where.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    /// Says that its file's path stands on its own.
    pub(crate) fn outside_store(mut self) -> Self {
        self.0.location.iter_mut().for_each(|location| location.store = None);
        self
    }

    /// Names the operation that caused it.
    #[must_use]
    pub fn caused_by(mut self, operation: OperationId) -> Self {
        self.0.operation = Some(operation);
        self
    }

    /// A document's error, found in `source`, which begins at line `first_line` of the file.
    pub fn of_document(error: &restow_document::Error, file: Location, source: &str, first_line: usize) -> Self {
        Self::new(error.code(), error).or_hint(error.hint()).at(file.narrowed(source, error.span(), first_line))
    }

    /// Puts diagnostics in one order, whatever the threads that found them did.
    pub fn sort(diagnostics: &mut Vec<Self>) {
        diagnostics.sort_by(|left, right| left.rank().cmp(&right.rank()));
        diagnostics.dedup();
    }

    fn rank(&self) -> impl Ord + '_ {
        let place = self.location.as_ref().map(|at| (&at.store, &at.file, at.excerpt.as_ref().map(|line| line.line)));
        (place, self.operation.as_ref().map(|operation| operation.index), self.code, &self.message)
    }
}

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(Location { file, excerpt: Some(excerpt), .. }) => write!(f, "{file}:{}: ", excerpt.line)?,
            Some(Location { file, .. }) => write!(f, "{file}: ")?,
            None => {}
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Diagnostic {}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

impl From<crate::expr::ExprError> for Diagnostic {
    fn from(error: crate::expr::ExprError) -> Self {
        Self::new(error.code(), &error).or_hint(error.hint())
    }
}

impl From<&crate::links::LinkError> for Diagnostic {
    fn from(error: &crate::links::LinkError) -> Self {
        Self::new(error.code(), error).or_hint(error.hint())
    }
}

impl From<crate::signing::SigningError> for Diagnostic {
    fn from(error: crate::signing::SigningError) -> Self {
        Self::new(error.code(), &error).or_hint(error.hint())
    }
}

/// The result of work that reports all of its problems, not the first.
pub type Checked<T> = Result<T, Vec<Diagnostic>>;

/// All the values, or all the problems.
pub fn all<T, E: Into<Vec<Diagnostic>>>(results: impl IntoIterator<Item = Result<T, E>>) -> Checked<Vec<T>> {
    let (mut values, mut problems) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(found) => problems.extend(found.into()),
        }
    }
    refuse(problems).map(|()| values)
}

/// Fails if there are any problems.
pub fn refuse(problems: Vec<Diagnostic>) -> Checked<()> {
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// A hint that offers the name nearest to a wrong one, or else lists them all.
pub fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_unstable();
    names.dedup();
    let nearest = names.iter().min_by_key(|name| strsim::damerau_levenshtein(wrong, name))?;
    Some(if strsim::damerau_levenshtein(wrong, nearest) <= 2 {
        format!("did you mean `{nearest}`?")
    } else {
        format!("choose from `{}`", names.join("`, `"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excerpt_is_the_line_without_its_end() {
        let excerpt = Excerpt::new("a: 1\r\nb: é\r\nc: 3\r\n", 9..30, 10);
        assert_eq!(excerpt, Excerpt { line: 11, text: "b: é".into(), highlight: 3..5 });
    }

    #[test]
    fn excerpt_of_a_long_line_is_a_window() {
        let excerpt = Excerpt::new(&"é".repeat(10_000), 9_001..9_004, 1);
        assert_eq!((excerpt.text.len(), excerpt.highlight), (2 * EXCERPT_REACH, 120..124));
    }

    #[test]
    fn span_past_the_end_is_the_end() {
        assert_eq!(Excerpt::new("a\nb", 7..9, 1), Excerpt { line: 2, text: "b".into(), highlight: 1..1 });
    }
}
