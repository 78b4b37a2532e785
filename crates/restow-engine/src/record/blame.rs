//! Placing problems in a record's text.

use std::ops::Range;

use restow_document::{Entry, Origin, Text};

use super::Record;
use crate::{Diagnostic, path};

/// How many problems of one kind a record reports. Finding a line costs a pass over the text.
pub(crate) const MOST_PER_RECORD: usize = 50;

impl Record<'_> {
    /// Places a problem at the node with these keys, or the nearest one above it that is in the text.
    pub(crate) fn blame(&self, keys: &[Text], problem: Diagnostic) -> Diagnostic {
        let origin = (0..=keys.len()).rev().find_map(|depth| {
            let (key, parent) = keys[..depth].split_last()?;
            let entry = path::lookup(&self.data, parent)?.as_map().and_then(|map| map.entry(key));
            let own = |origin: &Origin| self.span(Some(*origin)).is_some();
            entry.and_then(Entry::origin).filter(own).or(path::lookup(&self.data, &keys[..depth])?.origin().filter(own))
        });
        self.blame_span(self.span(origin), problem)
    }

    /// Places a problem at a value or key of its text.
    pub fn blame_origin(&self, origin: Option<Origin>, problem: Diagnostic) -> Diagnostic {
        self.blame_span(self.span(origin), problem)
    }

    /// As [`Self::blame`], unless the problem has its place already.
    pub(crate) fn locate(&self, keys: &[Text], problem: Diagnostic) -> Diagnostic {
        if problem.location.is_some() { problem } else { self.blame(keys, problem) }
    }

    pub(crate) fn span(&self, origin: Option<Origin>) -> Option<Range<usize>> {
        self.document()?.span(origin?)
    }

    pub(crate) fn blame_span(&self, span: Option<Range<usize>>, problem: Diagnostic) -> Diagnostic {
        let location = self.shown.location();
        problem.at(match self.document() {
            Some(document) => location.narrowed(document.text(), span.or(Some(0..0)), self.shown.line),
            None => location,
        })
    }

    /// The warnings of its text, such as a key that stands twice.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let found = self.document().into_iter().flat_map(|document| document.warnings()).take(MOST_PER_RECORD);
        found.map(|warning| {
            self.blame_span(warning.span(), Diagnostic::new(warning.code(), warning).or_hint(warning.hint()))
        })
    }
}
