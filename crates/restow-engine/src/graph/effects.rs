//! What a parallel pass found that it cannot do itself, and doing that afterwards.

use restow_document::Text;

use super::names::{Index, NameId, Offer};
use super::remap::Renames;
use super::row::{Row, RowId};
use super::table::{Pass, Table};
use super::vacancy::Tenancy;
use crate::migrate::Delivery;
use crate::record::Record;
use crate::tree::Edited;

/// What a pass did to one row.
pub(super) enum Effect<'a> {
    /// Its new state. A row past the last is a new one.
    Row(RowId, Box<Row<'a>>),
    /// A name that it had before.
    Name(NameId, RowId),
    Rename(NameId, Text),
    Delivery(RowId, Box<Delivery>),
    Tenancy(Box<Tenancy>),
}

impl<'a> Table<'a> {
    /// Notes the names that a record has before it changes, if any reference could use them.
    pub(super) fn note_names(
        &self,
        at: RowId,
        record: &Record<'a>,
        effects: &mut Vec<Effect<'a>>,
    ) -> Edited<Vec<Offer>> {
        let names = if self.namespaces.has_references() { self.namespaces.offers(at, record)? } else { Vec::new() };
        effects.extend(names.iter().map(|offer| Effect::Name(offer.id, at)));
        Ok(names)
    }

    /// Notes which of those names the changed record has traded for others. Gives the ones that it has now.
    pub(super) fn note_renames(
        &self,
        at: RowId,
        record: &Record<'a>,
        before: &[Offer],
        effects: &mut Vec<Effect<'a>>,
    ) -> Edited<Vec<Offer>> {
        let after = if before.is_empty() { Vec::new() } else { self.namespaces.offers(at, record)? };
        let renames = self.namespaces.renames(before, &after).into_iter();
        effects.extend(renames.map(|rename| Effect::Rename(rename.old.id, rename.new)));
        Ok(after)
    }

    /// Takes in the rows, puts nodes where they were sent, and makes references follow.
    pub(super) fn settle(&mut self, effects: Vec<Effect<'a>>) -> Pass {
        self.checkpoint()?;
        let (mut names, mut new_names, mut deliveries, mut tenancies) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for effect in effects {
            match effect {
                Effect::Row(at, row) => self.put_row(at, *row),
                Effect::Name(id, at) => names.push((id, at)),
                Effect::Rename(old, new) => new_names.push((old, new)),
                Effect::Delivery(from, delivery) => deliveries.push((from, *delivery)),
                Effect::Tenancy(tenancy) => tenancies.push(*tenancy),
            }
        }
        self.check_vacancies(tenancies)?;
        self.deliver(deliveries)?;
        let mut renames = Renames::new(if new_names.is_empty() { Index::default() } else { Index::new(names) });
        new_names.into_iter().for_each(|(old, new)| renames.add(old, new));
        self.remap(&renames, |_| true)
    }

    pub(super) fn put_row(&mut self, at: RowId, row: Row<'a>) {
        match self.rows.get_mut(at as usize) {
            Some(held) => *held = row,
            None => self.rows.push(row),
        }
    }
}
