//! The rows of a run, and passes over them.

use std::sync::{Mutex, MutexGuard};

use foldhash::HashSet;
use rayon::prelude::*;
use restow_document::{Document, Text};

use super::ids::IdLog;
use super::names::Namespaces;
use super::recent::RecentDocument;
use super::row::{Earlier, Kind, Row, RowId, State};
use crate::derive::Proofs;
use crate::record::{Place, Record, Schemas};
use crate::run::{Brake, FileRef, Host, Run, Step, Tally, render};
use crate::tree::Edited;
use crate::{Checked, Diagnostic, Location, locked};

/// How many rows a pass changes before it takes in their results, which bounds the memory for those.
pub(super) const BATCH: usize = 8192;

/// The run cannot go on. Why is in the tally.
pub(super) struct Halted;

pub(super) type Pass<T = ()> = Result<T, Halted>;

pub(super) struct Table<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) host: &'a dyn Host,
    pub(super) files: Vec<FileRef<'a>>,
    /// Those of one file are together and in order. New ones come last.
    pub(super) rows: Vec<Row<'a>>,
    pub(super) namespaces: Namespaces,
    /// The step that is under way.
    pub(super) step: Option<&'a Step<'a>>,
    /// The rows as that step found them.
    pub(super) before: Vec<Earlier<'a>>,
    /// By row, and empty if no record is signed.
    pub(super) proofs: Vec<Proofs>,
    pub(super) ids: IdLog,
    pub(super) recent: RecentDocument,
    pub(super) tally: Mutex<Tally>,
}

impl<'a> Table<'a> {
    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        locked(&self.tally)
    }

    pub(super) fn row(&self, at: RowId) -> &Row<'a> {
        &self.rows[at as usize]
    }

    pub(super) fn all(&self) -> std::ops::Range<RowId> {
        0..self.rows.len() as RowId
    }

    /// All rows, so many at a time that their results fit in memory.
    pub(super) fn batches(&self) -> impl Iterator<Item = std::ops::Range<RowId>> + use<> {
        let end = self.all().end;
        self.all().step_by(BATCH).map(move |start| start..end.min(start + BATCH as RowId))
    }

    /// Stops the run if anything has gone wrong.
    pub(super) fn checkpoint(&self) -> Pass {
        if self.tally().errors.is_empty() && self.host.proceed().is_ok() { Ok(()) } else { Err(Halted) }
    }

    /// The value, or a halt with the problems noted.
    pub(super) fn or_halt<T, E: Into<Vec<Diagnostic>>>(&self, result: Result<T, E>) -> Pass<T> {
        self.tally().note(result).ok_or(Halted)
    }

    /// Works on some items in parallel, and gives the results in order. Problems go to the tally.
    pub(super) fn each<I: Send, T: Send>(
        &self,
        items: impl IntoParallelIterator<Item = I, Iter: IndexedParallelIterator>,
        work: impl Fn(I, &mut Vec<T>, &mut Tally) -> Checked<()> + Sync,
    ) -> Vec<T> {
        if self.tally().is_cut_short {
            return Vec::new();
        }
        let (items, brake) = (items.into_par_iter().enumerate().with_min_len(4), Brake::new(self.run));
        let items = items.filter(|(number, _)| brake.admits(*number) && self.host.proceed().is_ok());
        let shares = items.fold(<(Vec<T>, Tally)>::default, |(mut results, mut tally), (number, item)| {
            let done = work(item, &mut results, &mut tally);
            tally.note(done.inspect_err(|problems| brake.watch(number, problems)));
            (results, tally)
        });
        let shares: Vec<_> = shares.collect();
        let mut all = Vec::with_capacity(shares.iter().map(|(results, _)| results.len()).sum());
        for (results, tally) in shares {
            self.tally().add(tally);
            all.extend(results);
        }
        brake.conclude(&mut self.tally());
        all
    }

    /// As [`Self::each`], on every record that `wanted` picks.
    pub(super) fn each_record<T: Send>(
        &self,
        wanted: impl Fn(&Row<'a>) -> bool + Sync,
        work: impl Fn(RowId, Record<'a>, &mut Vec<T>, &mut Tally) -> Checked<()> + Sync,
    ) -> Vec<T> {
        self.each_record_in(self.all(), wanted, work)
    }

    /// As [`Self::each_record`], among some rows.
    pub(super) fn each_record_in<T: Send>(
        &self,
        rows: std::ops::Range<RowId>,
        wanted: impl Fn(&Row<'a>) -> bool + Sync,
        work: impl Fn(RowId, Record<'a>, &mut Vec<T>, &mut Tally) -> Checked<()> + Sync,
    ) -> Vec<T> {
        self.each(rows, |at, results, tally| match self.row(at) {
            row if row.state.is_record() && wanted(row) => work(at, self.record(at)?, results, tally),
            _ => Ok(()),
        })
    }

    pub(super) fn replace(&mut self, rows: impl IntoIterator<Item = (RowId, Row<'a>)>) {
        rows.into_iter().for_each(|(at, row)| self.rows[at as usize] = row);
    }

    /// The schemas that describe a row now.
    pub(super) fn schemas(&self, row: &Row<'a>) -> Schemas<'a> {
        let migration = self.step.and_then(|step| step.migration).filter(|_| row.is_in_step);
        migration.map_or_else(|| Schemas::only(self.run.schema(row.version as usize)), |migration| migration.schemas)
    }

    /// The file that a row was read from; none if it is new.
    fn read_from(&self, row: &Row<'a>) -> Option<FileRef<'a>> {
        row.source.filter(|_| !row.is_new).map(|source| self.files[source as usize])
    }

    /// Where the user can find a row.
    pub(super) fn shown(&self, row: &Row<'a>) -> Place {
        match self.read_from(row) {
            Some(file) => Place {
                line: row.line as usize,
                ..Place::new(self.run.stores[file.store].name.clone(), file.path.clone())
            },
            None => row.state.place.clone(),
        }
    }

    pub(super) fn location(&self, row: &Row<'a>) -> Location {
        self.shown(row).location()
    }

    pub(super) fn has_moved(&self, row: &Row<'a>) -> bool {
        self.read_from(row)
            .is_none_or(|file| (self.run.stores[file.store].name.as_str(), file.path.as_str()) != row.state.file())
    }

    /// A record as it is now.
    pub(super) fn record(&self, at: RowId) -> Edited<Record<'a>> {
        let row = self.row(at);
        let mut record = self.record_in(&row.state, self.schemas(row), row)?;
        let before = self.before.get(at as usize).filter(|before| before.text != row.state.text);
        if let Some(Earlier { text, kind: Kind::Record(syntax), .. }) =
            before.filter(|_| self.run.reads_old || record.key().is_none())
            && let Ok(old) = Document::parse(self.host.unspool(*text)?, syntax)
        {
            record.old = old.root().clone();
        }
        Ok(record)
    }

    /// A record or page as it was at some time.
    pub(super) fn record_in(&self, state: &State<'a>, schemas: Schemas<'a>, row: &Row<'a>) -> Edited<Record<'a>> {
        let syntax = match state.kind {
            Kind::Record(syntax) => syntax,
            _ => crate::schema::plain_syntax("page.md")?,
        };
        let (collection, place) = (state.collection.clone(), self.shown(row));
        let mut record = match self.recent.get(state.text, syntax) {
            Some(document) => Record::of_document(schemas, collection, place, document, syntax),
            None => Record::parse(schemas, collection, place, &self.host.unspool(state.text)?, syntax)?,
        };
        self.recent.keep(state.text, &record);
        record.place = state.place.clone();
        Ok(record)
    }

    /// A row with a record's changes. What it derives is stale if anything changed.
    pub(super) fn save(&self, row: Row<'a>, record: &mut Record<'a>, tally: &mut Tally) -> Edited<Row<'a>> {
        self.save_since(row, record, false, tally)
    }

    /// As [`Self::save`], for a record whose text may have had some changes written into it already.
    pub(super) fn save_since(
        &self,
        mut row: Row<'a>,
        record: &mut Record<'a>,
        has_new_text: bool,
        tally: &mut Tally,
    ) -> Edited<Row<'a>> {
        let syntax = record.syntax()?;
        if render(record, tally)? || has_new_text {
            row.state.text = self.host.spool(record.text())?;
            self.recent.keep(row.state.text, record);
            (row.is_edited, row.is_stale) = (true, true);
        }
        row.is_stale |= row.state.place != record.place;
        if !matches!(row.state.kind, Kind::Page) {
            row.state.kind = Kind::Record(syntax);
        }
        (row.state.place, row.state.collection) = (record.place.clone(), record.collection.clone());
        Ok(row)
    }

    pub(super) fn begin(&mut self, step: Option<&'a Step<'a>>) {
        self.step = step;
        let earlier = |row: &Row<'a>| {
            let State { text, place, collection, kind } = &row.state;
            let is_as_read = !self.has_moved(row) && place.line == row.line as usize && place.ordinal.is_none();
            let place = (!is_as_read).then(|| place.clone().into());
            Earlier { text: *text, collection: collection.clone(), kind: *kind, place }
        };
        self.before = self.rows.par_iter().map(earlier).collect();
    }

    /// A row as the step found it.
    pub(super) fn state_before(&self, at: RowId) -> State<'a> {
        let Earlier { text, collection, kind, place } = &self.before[at as usize];
        let place = place.as_deref().cloned().unwrap_or_else(|| self.shown(self.row(at)));
        State { text: *text, place, collection: collection.clone(), kind: *kind }
    }

    pub(super) fn proofs_of(&self, at: RowId) -> Proofs {
        self.proofs.get(at as usize).cloned().unwrap_or_default()
    }

    pub(super) fn keep_proofs(&mut self, at: RowId, proofs: Proofs) {
        if !proofs.is_empty() {
            self.proofs.resize_with(self.rows.len(), Proofs::default);
            self.proofs[at as usize] = proofs;
        }
    }

    pub(super) fn end(&mut self) {
        (self.step, self.before) = (None, Vec::new());
        self.rows.par_iter_mut().for_each(|row| (row.is_in_step, row.is_stale) = (false, false));
    }

    /// Goes back to the rows as they were loaded, and leaves some files alone from now on.
    pub(super) fn restart(&mut self, rows: Vec<Row<'a>>, tally: Tally, skipped: &HashSet<Text>) {
        (self.rows, self.tally, self.ids) = (rows, tally.into(), IdLog::default());
        self.rows.iter_mut().for_each(|row| row.is_skipped = skipped.contains(&row.state.place.file));
        self.end();
    }

    /// The position of a store.
    pub(super) fn store(&self, name: &str) -> Option<usize> {
        self.run.stores.iter().position(|store| store.name == name)
    }

    /// Whether the run must leave a row as it is.
    pub(super) fn is_frozen(&self, row: &Row<'a>) -> bool {
        row.is_skipped || self.read_from(row).is_some_and(|file| self.run.stores[file.store].is_frozen)
    }
}
