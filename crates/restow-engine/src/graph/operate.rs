//! A step's operations on every row, stage by stage.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use restow_document::Map;

use super::effects::Effect;
use super::names::{Bearer, Index, Lookup, Offer};
use super::row::{Kind, Row, RowId};
use super::stages;
use super::table::{Pass, Table};
use super::vacancy::Tenancy;
use crate::bindings::Bindings;
use crate::diagnostic::refuse;
use crate::migrate::{Address, Fate, Handover, Operator};
use crate::plan::{Action, Operation};
use crate::record::{Place, Record, Schemas};
use crate::run::{Hits, Step, Tally, is_pending, missing_targets};
use crate::schema::Landmarks;
use crate::tree::Edited;

/// Some operations that each record can go through without the others.
struct Stage<'s, 'a> {
    step: &'a Step<'a>,
    range: Range<usize>,
    is_first: bool,
    is_last: bool,
    landmarks: &'s Landmarks,
    /// Serves `follow`, and is empty if nothing calls that.
    index: Index,
    renames_records: bool,
}

/// A record on its way through a stage.
struct Visit<'a> {
    at: RowId,
    row: Row<'a>,
    record: Record<'a>,
    /// The names that it had before.
    names: Vec<Offer>,
}

impl<'a> Table<'a> {
    pub(super) fn operate(&mut self, step: &'a Step<'a>, landmarks: &Landmarks) -> Pass {
        let ranges = stages::of(step.operations.list(), landmarks);
        for (number, range) in ranges.iter().cloned().enumerate() {
            let operations = &step.operations.list()[range.clone()];
            let follows = operations.iter().any(Operation::follows);
            let stage = Stage {
                step,
                range,
                is_first: number == 0,
                is_last: number + 1 == ranges.len(),
                landmarks,
                index: if follows { self.index() } else { Index::default() },
                renames_records: operations.iter().any(Operation::renames_record),
            };
            let mut effects = Vec::new();
            for rows in self.batches() {
                for effect in stage.change_records(self, rows) {
                    match effect {
                        // `follow` must see every record as the stage found it.
                        Effect::Row(at, row) if !follows => self.put_row(at, *row),
                        other => effects.push(other),
                    }
                }
            }
            self.checkpoint()?;
            stage.create_records(self, &mut effects)?;
            self.settle(effects)?;
        }
        self.conclude_step(step)?;
        self.renumber()?;
        self.check_edges(step)
    }

    /// Notes the rows' new version, and refuses a step whose operations found nothing where they must.
    pub(super) fn conclude_step(&mut self, step: &Step<'a>) -> Pass {
        for row in &mut self.rows {
            let (old, new) = (row.version as usize, step.after(row.version as usize));
            let is_open = row.source.is_none_or(|source| !self.run.stores[self.files[source as usize].store].is_frozen);
            if row.is_in_step || is_open {
                row.has_new_schema |= !std::ptr::eq(self.run.schema(old), self.run.schema(new));
                row.version = new as u32;
            }
        }
        let missing = missing_targets(self.run, step, &self.tally());
        self.or_halt(refuse(missing))
    }
}

impl<'a> Stage<'_, 'a> {
    fn lookup<'l>(&'l self, table: &'l Table<'a>) -> Lookup<'l> {
        Lookup { table, index: &self.index, recent: None }
    }

    fn change_records(&self, table: &Table<'a>, rows: Range<RowId>) -> Vec<Effect<'a>> {
        let needs_all = self.is_first || self.renames_records || table.namespaces.has_references();
        table.each_record_in(
            rows,
            |row| needs_all || row.is_in_step,
            |at, mut record, effects, tally| {
                let (names, mut row) = (table.note_names(at, &record, effects)?, table.row(at).clone());
                if self.is_first && !table.is_frozen(&row) {
                    row.is_in_step = self.step.enter(table.run, &mut record, row.version as usize)?;
                    row.is_stale = row.is_in_step && self.step.migration.is_some();
                }
                self.note_arrival(None, at, &record, effects);
                if row.is_in_step {
                    self.advance(table, self.range.start, Visit { at, row, record, names }, effects, tally)?;
                }
                Ok(())
            },
        )
    }

    fn note_arrival(&self, operation: Option<usize>, row: RowId, record: &Record<'a>, effects: &mut Vec<Effect<'a>>) {
        let address = self.renames_records.then(|| Address::of(record)).flatten();
        effects
            .extend(address.map(|address| Effect::Tenancy(Tenancy { operation, arrives: true, address, row }.into())));
    }

    /// Runs the operations from `first` on.
    fn advance(
        &self,
        table: &Table<'a>,
        first: usize,
        visit: Visit<'a>,
        effects: &mut Vec<Effect<'a>>,
        tally: &mut Tally,
    ) -> Edited {
        let (Visit { at, mut row, mut record, names }, lookup) = (visit, self.lookup(table));
        let mut operator = Operator::new(self.step, &lookup, tally);
        operator.journey = self.renames_records.then(Vec::new);
        let fate = operator.run(&mut record, first..self.range.end)?;
        let Operator { deliveries, handovers, journey, .. } = operator;
        effects.extend(deliveries.into_iter().map(|delivery| Effect::Delivery(at, delivery.into())));
        for (operation, addresses) in journey.into_iter().flatten() {
            let tenancies = [false, true].into_iter().zip(addresses).filter_map(|(arrives, address)| {
                Some(Tenancy { operation: Some(operation), arrives, address: address?, row: at })
            });
            effects.extend(tenancies.map(|tenancy| Effect::Tenancy(tenancy.into())));
        }
        let mut kept = Vec::new();
        if fate == Fate::Removed {
            row.state.kind = Kind::Removed;
        } else {
            if self.is_last {
                self.step.leave(&mut record)?;
            }
            kept = table.note_renames(at, &record, &names, effects)?;
            row = table.save(row, &mut record, tally)?;
        }
        self.note_handovers(&handovers, &names, &kept, effects);
        effects.push(Effect::Row(at, row.into()));
        Ok(())
    }

    /// A node that left its record, or merged into another, passes its references on to the node that it became.
    fn note_handovers(&self, handovers: &[Handover], before: &[Offer], kept: &[Offer], effects: &mut Vec<Effect<'a>>) {
        if handovers.is_empty() {
            return;
        }
        let kept: HashSet<Bearer> = kept.iter().map(|offer| offer.bearer).collect();
        let named = handovers.iter().filter(|handover| self.landmarks.is_named(&handover.to));
        let heirs: HashMap<Bearer, _> =
            named.map(|handover| (handover.node.map_or(Bearer::Record, Bearer::Node), handover.to.last())).collect();
        for old in before.iter().filter(|old| !kept.contains(&old.bearer)) {
            let new = heirs.get(&old.bearer).copied().flatten().filter(|new| **new != old.name);
            effects.extend(new.map(|new| Effect::Rename(old.id, new.clone())));
        }
    }

    /// Makes the records that operations name, and that were not there when those ran.
    fn create_records(&self, table: &Table<'a>, effects: &mut Vec<Effect<'a>>) -> Pass {
        let mut next = table.rows.len() as RowId;
        for at in self.range.clone().filter(|_| is_pending(table.run, self.step)) {
            let operation = &self.step.operations.list()[at];
            if operation.creates_record() && table.tally().hits_of(self.step.offset + at).found == 0 {
                let mut tally = Tally::default();
                let created = self.create(table, at, next, effects, &mut tally);
                table.tally().add(tally);
                next += RowId::from(
                    table.or_halt(created.map_err(|problem| self.step.operations.blame(operation, problem)))?,
                );
            }
        }
        Ok(())
    }

    /// Makes the record of one operation, in the first store that is open. Returns whether its condition held.
    fn create(
        &self,
        table: &Table<'a>,
        at: usize,
        row: RowId,
        effects: &mut Vec<Effect<'a>>,
        tally: &mut Tally,
    ) -> Edited<bool> {
        let (run, operation, lookup) = (table.run, &self.step.operations.list()[at], self.lookup(table));
        let (Action::Add(source) | Action::Set(source)) = &operation.action else { return Ok(false) };
        let keys = operation.target.keys().unwrap_or_default();
        let ([collection, key], Some(store)) = (&keys[..], run.stores.iter().find(|store| !store.is_frozen)) else {
            return Ok(false);
        };
        let (schemas, version) = match self.step.migration {
            Some(migration) => (migration.schemas, migration.from),
            None => (Schemas::only(run.schema(store.version)), store.version),
        };
        let place = Place::new(store.name.clone(), "");
        let mut record = Record::create(schemas, collection.clone(), place, Map::default().into(), None);
        let is_wanted = Bindings::new(&record, &lookup).test(operation.condition.as_ref())?;
        tally.hit(self.step.offset + at, Hits { found: 1, matched: usize::from(is_wanted) });
        if is_wanted {
            record.data = Operator::value(operation, source, Bindings::new(&record, &lookup), None)?;
            record.settle(collection, Some(key))?;
            self.note_arrival(Some(at), row, &record, effects);
            let visit = Visit { at: row, row: Row::created(None, version), record, names: Vec::new() };
            self.advance(table, at + 1, visit, effects, tally)?;
        }
        Ok(is_wanted)
    }
}
