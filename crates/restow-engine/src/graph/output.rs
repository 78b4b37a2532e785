//! From rows back to files: which are written, moved and removed.

use rayon::prelude::*;
use restow_document::{Format, Text, append};

use super::row::{Kind, Row, RowId};
use super::table::{BATCH, Pass, Table};
use crate::diagnostic::refuse;
use crate::run::{Change, FileRef};
use crate::{Checked, Diagnostic};

/// A large JSON Lines file is handed over in parts of about this size.
const PART_BYTES: usize = 1 << 20;

/// The rows that stay, file by file.
pub(super) struct Assembly {
    rows: Vec<RowId>,
    /// How many rows each source file had.
    lengths: Vec<u32>,
}

impl<'a> Table<'a> {
    /// The rows that stay, by file. Within one, those that were there come before those that arrive.
    pub(super) fn files_in_order(&self) -> Vec<RowId> {
        let mut rows: Vec<RowId> = self.all().filter(|at| !self.row(*at).state.is_gone()).collect();
        rows.par_sort_by(|left, right| {
            let (left, right) = (self.row(*left), self.row(*right));
            left.state.file().cmp(&right.state.file()).then_with(|| self.has_moved(left).cmp(&self.has_moved(right)))
        });
        rows
    }

    pub(super) fn by_file<'r>(&self, rows: &'r [RowId]) -> Vec<&'r [RowId]> {
        rows.chunk_by(|left, right| self.row(*left).state.file() == self.row(*right).state.file()).collect()
    }

    /// Gathers the rows into files, and refuses those that cannot share one or must not change.
    pub(super) fn assemble(&mut self) -> Pass<Assembly> {
        self.move_fillers();
        let mut lengths = vec![0; self.files.len()];
        self.rows
            .iter()
            .filter(|row| !row.is_new)
            .filter_map(|row| row.source)
            .for_each(|source| lengths[source as usize] += 1);
        let rows = self.files_in_order();
        self.each(self.by_file(&rows), |file, _: &mut Vec<()>, _| self.check_file(file));
        let is_changed = |row: &Row<'a>| row.is_edited || row.state.is_gone() || self.has_moved(row);
        let stranded = self.rows.iter().filter(|row| self.is_frozen(row) && is_changed(row)).map(|row| {
            let problem = Diagnostic::new(
                "would-strand-reference",
                "the record would have to follow the change, and the run leaves it out",
            );
            let hint = if row.is_skipped { "mend the file first" } else { "run on all stores together" };
            problem.with_hint(hint).at(self.location(row))
        });
        self.or_halt(refuse(stranded.collect()))?;
        self.checkpoint().map(|()| Assembly { rows, lengths })
    }

    /// What stands between a file's records goes where they all go.
    fn move_fillers(&mut self) {
        let read = self.rows.partition_point(|row| !row.is_new);
        let mut changes = Vec::new();
        for (first, file) in self.rows[..read]
            .chunk_by(|left, right| left.source == right.source)
            .scan(0, |next, file| Some((std::mem::replace(next, *next + file.len()), file)))
        {
            let is_left_behind = |row: &Row<'a>| matches!(row.state.kind, Kind::Filler) && !self.has_moved(row);
            let has_records = || file.iter().any(|row| !matches!(row.state.kind, Kind::Filler));
            if !file.iter().any(is_left_behind)
                || !has_records()
                || file.iter().any(|row| row.state.is_record() && !self.has_moved(row))
            {
                continue;
            }
            let format = |row: &Row<'a>| Format::of_path(&row.state.place.file);
            let heir = file.iter().find(|row| row.state.is_record());
            for (at, filler) in (first..).zip(file).filter(|(_, row)| is_left_behind(row)) {
                changes.push((
                    at,
                    heir.filter(|heir| format(heir) == format(filler)).map(|heir| heir.state.place.clone()),
                ));
            }
        }
        for (at, place) in changes {
            match place {
                Some(place) => self.rows[at].state.place = place,
                None => self.rows[at].state.kind = Kind::Vanished,
            }
        }
    }

    fn check_file(&self, file: &[RowId]) -> Checked<()> {
        let mut holders = file.iter().map(|at| self.row(*at)).filter(|row| !matches!(row.state.kind, Kind::Filler));
        let Some(first) = holders.next() else { return Ok(()) };
        let (store, path) = first.state.file();
        let is_outside = self.store(store).is_none_or(|store| self.run.stores[store].is_frozen);
        if self.has_moved(first) && is_outside && !self.is_frozen(first) {
            let problem = Diagnostic::new(
                "unknown-store",
                format!("the record would go to the store `{store}`, which is not part of the run"),
            );
            return Err(problem.at(self.location(first)).into());
        }
        let can_share = |other: &Row<'a>| match (first.state.kind, other.state.kind) {
            (Kind::Record(syntax), Kind::Record(_)) => {
                let is_one_file = |own: &crate::schema::Collection| own.key.is_some() && own.files.names(path);
                let were_together = !other.is_new && !first.is_new && other.source == first.source;
                let is_yaml_stream =
                    were_together || self.schemas(other).collections(&other.state.collection).any(is_one_file);
                let is_merely_moved = !were_together && matches!(self.run.task, crate::run::Task::Move { .. });
                !is_merely_moved
                    && (syntax.format == Format::JsonLines || (syntax.format == Format::Yaml && is_yaml_stream))
            }
            _ => false,
        };
        let clashes = holders.filter(|other| !can_share(other)).take(1).map(|other| {
            let message = match self.has_moved(first) {
                true => format!("this and {} would both be the file `{path}`", self.shown(first).file),
                false => format!("this would become `{path}`, which is there already"),
            };
            Diagnostic::new("file-exists", message)
                .with_hint("nothing is ever overwritten: choose another name")
                .at(self.location(other))
        });
        refuse(clashes.collect())
    }

    /// The last pass. Each row gives up its path once the host has a copy.
    pub(super) fn stage(&mut self, assembly: &Assembly) -> Pass {
        let mut is_kept = vec![false; self.files.len()];
        for batch in self.by_file(&assembly.rows).chunks(BATCH) {
            let kept = self.each(batch, |file, kept, _| self.stage_file(file, assembly, kept));
            kept.into_iter().for_each(|source| is_kept[source as usize] = true);
            batch.iter().copied().flatten().for_each(|at| self.rows[*at as usize].state.place.file = Text::new());
        }
        self.checkpoint()?;
        let gone: Vec<u32> = (0..).zip(is_kept).filter(|(_, is_kept)| !is_kept).map(|(source, _)| source).collect();
        self.each(gone, |source, _: &mut Vec<()>, _| self.host.stage(Change::Remove(self.files[source as usize])));
        self.checkpoint()
    }

    /// Stages one file, and notes the source file that need not be removed for it.
    fn stage_file(&self, rows: &[RowId], assembly: &Assembly, kept: &mut Vec<u32>) -> Checked<()> {
        let all = || rows.iter().map(|at| self.row(*at));
        let Some((first, store)) = all().next().and_then(|first| Some((first, self.store(&first.state.place.store)?)))
        else {
            return Ok(());
        };
        let is_record = all().any(|row| !row.state.collection.is_empty() || matches!(row.state.kind, Kind::Filler));
        let file = FileRef { store, path: &first.state.place.file, is_record };
        let like = first.source.map(|source| self.files[source as usize]);
        let is_intact = all().all(|row| !row.is_new && !row.is_edited && row.source == first.source)
            && first.source.is_some_and(|source| assembly.lengths[source as usize] as usize == rows.len());
        let stays = !self.has_moved(first);
        kept.extend(first.source.filter(|_| is_intact || stays));
        match like {
            Some(_) if is_intact && stays => Ok(()),
            Some(from) if is_intact => self.host.stage(Change::Move { from, to: file }),
            _ => {
                let format = all()
                    .find_map(|row| if let Kind::Record(syntax) = row.state.kind { Some(syntax.format) } else { None });
                let (mut rest, format) = (all().peekable(), format.unwrap_or(Format::Markdown));
                let mut parts = std::iter::from_fn(|| {
                    rest.peek()?;
                    let mut part = String::new();
                    while let Some(row) = rest
                        .next_if(|_| format != Format::JsonLines || part.len() < PART_BYTES || !part.ends_with('\n'))
                    {
                        match self.host.unspool(row.state.text) {
                            Ok(text) if part.is_empty() => part = text,
                            Ok(text) => append(&mut part, &text, format),
                            Err(problem) => return Some(Err(problem)),
                        }
                    }
                    Some(Ok(part))
                });
                // A new record may be cut from the very file whose name it takes, and then it replaces nothing.
                let like = like.filter(|like| stays || (like.store, like.path) != (store, file.path));
                self.host.stage(Change::Write { file, parts: &mut parts, like })
            }
        }
    }
}
