//! Records that change their place with no operation: a file that `mv` moves, and a line after one that has gone.

use std::collections::BTreeMap;

use foldhash::HashMap;
use restow_document::Text;

use super::effects::Effect;
use super::row::{Kind, Row, RowId};
use super::table::{Pass, Table};
use crate::run::pieces::ordinal;
use crate::run::reclassify;
use crate::schema::Target;
use crate::tree::Edited;

impl<'a> Table<'a> {
    /// Moves whole files, as `mv` does.
    pub(super) fn move_files(&mut self, moves: &BTreeMap<Text, Text>) -> Pass {
        let effects = self.each(self.all(), |at, effects, tally| {
            let mut row = self.row(at).clone();
            let to = moves.get(&row.state.place.file).filter(|_| !self.is_frozen(&row));
            if row.state.is_record() && (to.is_some() || self.namespaces.has_references()) {
                let mut record = self.record(at)?;
                let before = self.note_names(at, &record, effects)?;
                let Some(to) = to else { return Ok(()) };
                record.move_to(record.place.store.clone(), to.clone()).and_then(|()| reclassify(&mut record))?;
                self.note_renames(at, &record, &before, effects)?;
                effects.push(Effect::Row(at, self.save(row, &mut record, tally)?.into()));
            } else if let Some(to) = to {
                row.state.place.file = to.clone();
                effects.push(Effect::Row(at, self.adopt(row)?.into()));
            }
            Ok(())
        });
        self.settle(effects)
    }

    /// A page that moves into a collection is one of its records from then on.
    fn adopt(&self, mut row: Row<'a>) -> Edited<Row<'a>> {
        let (store, file) = row.state.file();
        if let Some(collection) =
            self.schemas(&row).near.collection_of(store, file)?.filter(|_| matches!(row.state.kind, Kind::Page))
        {
            (row.state.kind, row.state.collection) = (Kind::Record(collection.syntax(file)?), collection.name.clone());
        }
        Ok(row)
    }

    /// A line's key is its number, so references must follow when lines before it go.
    pub(super) fn renumber(&mut self) -> Pass {
        let is_named_by_place = |row: &Row<'a>| {
            let definition = self.schemas(row).near.collection(&row.state.collection);
            definition.is_some_and(|own| own.key.is_none() && self.namespaces.has(&Target::Keys(own.name.clone())))
        };
        if !self.rows.iter().any(|row| row.state.place.ordinal.is_some() && is_named_by_place(row)) {
            return Ok(());
        }
        let ordinals = self.new_ordinals();
        let effects = self.each_record(
            |_| !ordinals.is_empty(),
            |at, mut record, effects, _| {
                let before = self.note_names(at, &record, effects)?;
                let Some(ordinal) = ordinals.get(&at) else { return Ok(()) };
                let mut row = self.row(at).clone();
                (record.place.ordinal, row.state.place.ordinal) = (*ordinal, *ordinal);
                self.note_renames(at, &record, &before, effects)?;
                effects.push(Effect::Row(at, row.into()));
                Ok(())
            },
        );
        self.settle(effects)
    }

    fn new_ordinals(&self) -> HashMap<RowId, Option<usize>> {
        let (rows, mut ordinals) = (self.files_in_order(), HashMap::default());
        for file in self.by_file(&rows) {
            let records = (1..).zip(file).filter_map(|(line, at)| match self.row(*at).state.kind {
                Kind::Record(syntax) => Some((line, *at, syntax.format)),
                _ => None,
            });
            let numbered = (1..).zip(records).map(|(nth, (line, at, format))| (at, ordinal(format, line, nth)));
            ordinals.extend(numbered.filter(|(at, ordinal)| self.row(*at).state.place.ordinal != *ordinal));
        }
        ordinals
    }
}
