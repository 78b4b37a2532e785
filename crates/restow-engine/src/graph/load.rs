//! From files to rows.

use std::sync::Mutex;

use restow_document::{Format, Text};

use super::ids::IdLog;
use super::names::{Namespaces, key_hash};
use super::row::{Kind, Row, State};
use super::table::Table;
use crate::diagnostic::refuse;
use crate::record::Place;
use crate::run::pieces::{Chunker, decode, pieces};
use crate::run::{Claims, Dating, FileRef, Host, Run, Spooled, Tally, Task};
use crate::{Checked, Diagnostic};

impl<'a> Table<'a> {
    /// Reads the listed files. Problems go to the tally.
    pub(super) fn load(run: &'a Run<'a>, host: &'a dyn Host, listings: &'a [Vec<Text>]) -> Self {
        let files = listings
            .iter()
            .enumerate()
            .flat_map(|(store, paths)| paths.iter().map(move |path| FileRef { store, path, is_record: false }));
        let mut table = Self {
            run,
            host,
            files: files.collect(),
            rows: Vec::new(),
            namespaces: Namespaces::of(run),
            step: None,
            before: Vec::new(),
            proofs: Vec::new(),
            ids: IdLog::default(),
            recent: Default::default(),
            tally: Mutex::default(),
        };
        table.rows = table.each(0..table.files.len() as u32, |source, rows, tally| {
            let (first, mut own) = (rows.len(), Tally::default());
            let loaded = table.load_file(source, rows, &mut own);
            host.advance();
            own.note(loaded);
            if own.errors.is_empty() {
                tally.add(own);
                return Ok(());
            }
            // It still counts as a file that is there.
            rows.truncate(first);
            rows.push(table.whole_file(source, Kind::Attachment, Spooled::default()));
            if run.skips_invalid() {
                tally.skip(own.errors.swap_remove(0));
                return Ok(());
            }
            refuse(own.errors)
        });
        for row in table.rows.iter().filter(|row| matches!(row.state.kind, Kind::Record(_) | Kind::Filler)) {
            row.source.into_iter().for_each(|source| table.files[source as usize].is_record = true);
        }
        table
    }

    fn start(&self, source: u32) -> Place {
        let file = self.files[source as usize];
        Place::new(self.run.stores[file.store].name.clone(), file.path.clone())
    }

    fn whole_file(&self, source: u32, kind: Kind<'a>, text: Spooled) -> Row<'a> {
        let version = self.run.stores[self.files[source as usize].store].version;
        Row::new(State { text, place: self.start(source), collection: Text::new(), kind }, Some(source), version)
    }

    fn load_file(&self, source: u32, rows: &mut Vec<Row<'a>>, tally: &mut Tally) -> Checked<()> {
        let (file, start) = (self.files[source as usize], self.start(source));
        let claims = Claims::on(self.run, file.store, file.path)?;
        // An edit's globs also match files that it is to skip, which are then no records unless a collection says so.
        let Some(claims) = claims.filter(|claims| !claims.is_loose() || self.run.needs(file.store, file.path)) else {
            return self.load_other(source, rows, tally);
        };
        let (file, first) = (FileRef { is_record: true, ..file }, rows.len());
        if claims.format() == Format::JsonLines {
            let (mut lines, mut chunker) = (self.host.lines(file)?, Chunker::new(start));
            while let Some(chunk) = chunker.next(lines.source())? {
                self.host.proceed()?;
                self.load_text(source, &claims, &chunk.bytes, &chunk.start, rows, tally);
            }
            lines.finish()?;
        } else {
            self.host.edit(file, &mut |bytes| {
                self.load_text(source, &claims, bytes, &start, rows, tally);
                None
            })?;
        }
        if rows.len() == first {
            rows.push(self.whole_file(source, Kind::Filler, self.host.spool("")?));
        }
        Ok(())
    }

    fn load_text(
        &self,
        source: u32,
        claims: &Claims<'a>,
        bytes: &[u8],
        start: &Place,
        rows: &mut Vec<Row<'a>>,
        tally: &mut Tally,
    ) {
        let store = self.files[source as usize].store;
        let Some(text) = tally.note(decode(bytes, start)) else { return };
        for (piece, place) in pieces(text, claims.format(), start) {
            let row = self.host.spool(piece).and_then(|text| {
                let Some(place) = place else { return Ok(self.whole_file(source, Kind::Filler, text)) };
                let (record, Dating { version, is_derived }) = claims.date(place, piece)?;
                self.run.admit(&record, store, version, tally)?;
                self.recent.keep(text, &record);
                let (kind, first_key) = (Kind::Record(record.syntax_read()?), key_hash(&record));
                let glance = self.glance(&record, store, is_derived).map(Into::into);
                let state = State { text, place: record.place, collection: record.collection, kind };
                Ok(Row { first_key, glance, ..Row::new(state, Some(source), version) })
            });
            rows.extend(tally.note(row));
        }
    }

    fn load_other(&self, source: u32, rows: &mut Vec<Row<'a>>, tally: &mut Tally) -> Checked<()> {
        let file = self.files[source as usize];
        let may_be_relinked = self.run.reads_links && !matches!(self.run.task, Task::Verify);
        if !may_be_relinked || Format::of_path(file.path) != Some(Format::Markdown) {
            rows.push(self.whole_file(source, Kind::Attachment, Spooled::default()));
            return Ok(());
        }
        self.host.edit(file, &mut |bytes| {
            let (kind, text) = match decode(bytes, &self.start(source)) {
                Ok(text) => (Kind::Page, self.host.spool(text)),
                Err(problem) => {
                    tally.warnings.push(problem);
                    // The zeros of UTF-16 would hide every link.
                    (Kind::Undecodable, self.host.spool(&String::from_utf8_lossy(bytes).replace('\0', "")))
                }
            };
            rows.extend(tally.note::<_, Diagnostic>(text).map(|text| self.whole_file(source, kind, text)));
            None
        })
    }
}
