//! Records that have one key before anything is derived: two states of one record, such as a copy that a program
//! edited and the original that it left behind. Where their collection merges, one gives way before the ids part them.

use foldhash::HashMap;

use super::names::NameId;
use super::row::{Kind, Row, RowId};
use super::table::{Pass, Table};
use crate::schema::{Collection, Target};

impl<'a> Table<'a> {
    pub(super) fn merge_twins(&mut self) -> Pass {
        let merges = |row: &Row<'a>| {
            let collection = self.run.schema(row.version as usize).collection(&row.state.collection);
            // Signed records merge only in the cascade, which takes their co-signatures along.
            let signs = |own: &Collection| own.derived.iter().any(|derived| derived.signing().is_some());
            row.state.is_record()
                && collection.is_some_and(|own| own.merge.is_some() && own.derives_key() && !signs(own))
        };
        let mut namesakes = HashMap::<u32, u32>::default();
        self.rows.iter().filter(|row| merges(row)).for_each(|row| *namesakes.entry(row.first_key).or_default() += 1);
        // An earlier run may have given the twin a new id, and then the kept map tells which it is.
        let kept = self.kept_ids().filter(|_| self.rows.iter().any(|row| row.is_in_step && merges(row)));
        let index = kept.map(|_| self.index()).unwrap_or_default();
        let is_candidate = |row: &Row<'a>| {
            merges(row) && (namesakes.get(&row.first_key) > Some(&1) || (kept.is_some() && row.is_in_step))
        };
        let found = self.each_record(is_candidate, |at, record, found, _| {
            let (outlook, key) = (self.namespaces.outlook(at, &record)?, record.key().unwrap_or_default());
            let targets = [Target::Keys(record.collection.clone())];
            let id = outlook.id(&targets[0], &key);
            let heir = kept.filter(|_| self.row(at).is_in_step).and_then(|kept| {
                let newer = kept.get(id)?;
                let latest = kept.successor(newer, &targets, &outlook, &index);
                index.holders(outlook.id(&targets[0], latest.as_ref().unwrap_or(newer))).next()
            });
            found.push((at, id, heir));
            Ok(())
        });
        self.checkpoint()?;
        let mut holders = HashMap::<NameId, RowId>::default();
        for (at, id, heir) in found {
            // What must agree may be derived, or hold old ids. Then only the cascade can tell whether the two are one.
            let heir = heir.filter(|heir| self.merge(self.survivor(*heir), at).is_ok());
            let twin = self.survivor(*holders.entry(id).or_insert(heir.unwrap_or(at)));
            if twin != self.survivor(at)
                && let Some((survivor, other)) = self.or_halt(self.merge(twin, self.survivor(at)))?
            {
                self.rows[other as usize].state.kind = Kind::Merged(survivor);
            }
        }
        Ok(())
    }
}
