//! Problems with a record's links, and where they are.

use super::Tally;
use crate::Diagnostic;
use crate::links::{LinkPlace, Site};
use crate::record::Record;

pub(crate) fn blame_link(record: &Record<'_>, at: &LinkPlace, problem: Diagnostic) -> Diagnostic {
    let span = match at {
        LinkPlace::Field(origin) => record.span(*origin),
        LinkPlace::Body(range) => {
            record.document().map(|text| text.body_offset() + range.start..text.body_offset() + range.end)
        }
    };
    record.blame_span(span, problem)
}

pub(crate) fn note_broken_links(site: &Site, record: &Record<'_>, tally: &mut Tally) {
    let Some(body) = record.body().filter(|_| record.definition().is_some_and(|collection| collection.links)) else {
        return;
    };
    for link in site.broken_links(&record.place.file, &record.data, body) {
        tally.counts.links_broken += 1;
        let problem = Diagnostic::new("broken-link", format!("the link to `{}` leads to nothing", link.destination));
        tally.warnings.push(blame_link(record, &link.at, problem));
    }
}
