//! A file's bytes as records: decoding, chunks of whole lines, and the place of each piece.

use std::io::{BufRead, Read};

use restow_document::{Format, MAX_LINE_BYTES, split};

use crate::Diagnostic;
use crate::record::Place;
use crate::tree::Edited;

/// Large enough to be worth a thread's while, small enough to stay in its cache.
const CHUNK_BYTES: u64 = 256 << 10;

/// The text of some bytes that start at `start`.
pub(crate) fn decode<'b>(bytes: &'b [u8], start: &Place) -> Edited<&'b str> {
    restow_document::decode(bytes)
        .map_err(|error| Diagnostic::of_document(&error, start.location(), &String::from_utf8_lossy(bytes), start.line))
}

/// The pieces of a text that starts at `start`, each with its place if it is a record.
pub(crate) fn pieces<'t>(
    text: &'t str,
    format: Format,
    start: &'t Place,
) -> impl Iterator<Item = (&'t str, Option<Place>)> {
    let (mut line, mut records) = (start.line, 0);
    split(text, format).map(move |piece| {
        let own = &text[piece.range];
        records += usize::from(piece.is_record);
        let place = piece.is_record.then(|| Place { line, ordinal: ordinal(format, line, records), ..start.clone() });
        line += match format {
            Format::Yaml => memchr::memchr_iter(b'\n', own.as_bytes()).count(),
            _ => 1,
        };
        (own, place)
    })
}

/// The `N` in the key of a file's `nth` record, which starts on some line.
pub(crate) fn ordinal(format: Format, line: usize, nth: usize) -> Option<usize> {
    if format == Format::JsonLines { Some(line) } else { (nth > 1).then_some(nth) }
}

/// Whole lines of a JSON Lines file.
pub(crate) struct Chunk {
    pub(crate) bytes: Vec<u8>,
    /// How many bytes of the file come before it.
    pub(crate) offset: u64,
    pub(crate) start: Place,
}

/// Cuts a JSON Lines file into chunks.
pub(crate) struct Chunker {
    offset: u64,
    next: Place,
}

impl Chunker {
    pub(crate) fn new(start: Place) -> Self {
        Self { offset: 0, next: start }
    }

    pub(crate) fn next(&mut self, source: &mut dyn BufRead) -> Edited<Option<Chunk>> {
        // Most files are less than a chunk. Those that are more should not grow each one by doubling.
        let mut bytes = Vec::with_capacity(self.offset.min(CHUNK_BYTES) as usize * 9 / 8);
        // A line past the limit is cut short there, and then refused for its length.
        (source.take(CHUNK_BYTES).read_to_end(&mut bytes))
            .and_then(|_| source.take(MAX_LINE_BYTES as u64 + 8).read_until(b'\n', &mut bytes))
            .map_err(|error| Diagnostic::new("io", error).at(self.next.location()))?;
        // Each chunk has its own copy of the names, so that threads do not contend for one reference count.
        let start = Place { line: self.next.line, ..Place::new(self.next.store.as_str(), self.next.file.as_str()) };
        let offset = self.offset;
        self.offset += bytes.len() as u64;
        self.next.line += memchr::memchr_iter(b'\n', &bytes).count();
        Ok((!bytes.is_empty()).then_some(Chunk { bytes, offset, start }))
    }
}
