//! A step's operations on every row: those on single records, those between records, and the renames that result.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use restow_document::{Format, Map, Text, Value};

use super::names::{Bearer, Index, Lookup, NameId, Offer};
use super::remap::Renames;
use super::stages;
use super::table::{Kind, Pass, Row, RowId, Table};
use crate::Diagnostic;
use crate::bindings::{Bindings, Resolver};
use crate::diagnostic::refuse;
use crate::migrate::{Delivery, Fate, Operator, Preserved, deposit};
use crate::path::{Path, lookup};
use crate::plan::{Action, Operation, RECORD_DEPTH};
use crate::record::{Place, Record, Schemas};
use crate::run::pieces::ordinal;
use crate::run::{Hits, Step, Tally, is_pending, missing_targets, reclassify};
use crate::schema::{Landmarks, Target};
use crate::tree::Edited;

/// One stage of a step.
struct Stage<'a> {
    step: &'a Step<'a>,
    range: Range<usize>,
    is_first: bool,
    is_last: bool,
}

/// What a stage did to one row.
enum Effect<'a> {
    Row(RowId, Box<Row<'a>>),
    /// A name that it had before.
    Name(NameId, RowId),
    Rename(NameId, Text),
    Delivery(RowId, Box<Delivery>),
}

/// A store, a collection and a key.
type Address = (Text, Text, Text);

impl<'a> Table<'a> {
    pub(super) fn operate(&mut self, step: &'a Step<'a>) -> Pass {
        let stages = stages::of(step.operations.list(), &Landmarks::of(self.run.schemas()));
        for (number, range) in stages.iter().enumerate() {
            self.run_stage(&Stage {
                step,
                range: range.clone(),
                is_first: number == 0,
                is_last: number + 1 == stages.len(),
            })?;
        }
        for row in &mut self.rows {
            let (old, new) = (row.version as usize, step.after(row.version as usize));
            if row.is_in_step
                || row.source.is_none_or(|source| !self.run.stores[self.files[source as usize].store].is_frozen)
            {
                row.has_new_schema |= !std::ptr::eq(self.run.schema(old), self.run.schema(new));
                row.version = new as u32;
            }
        }
        let missing = missing_targets(self.run, step, &self.tally());
        self.or_halt(refuse(missing))?;
        self.renumber()?;
        self.check_edges(step)
    }

    fn run_stage(&mut self, stage: &Stage<'a>) -> Pass {
        let operations = &stage.step.operations.list()[stage.range.clone()];
        let index = if operations.iter().any(Operation::follows) { self.index() } else { Index::default() };
        let tracks_names = self.namespaces.has_references();
        let effects = self.each_record(
            |row| tracks_names || stage.is_first || row.is_in_step,
            |at, mut record, effects, tally| {
                let before = if tracks_names { self.namespaces.offers(at, &record)? } else { Vec::new() };
                effects.extend(before.iter().map(|offer| Effect::Name(offer.id, at)));
                let mut row = self.row(at).clone();
                if stage.is_first && !self.is_frozen(&row) {
                    row.is_in_step = stage.step.enter(self.run, &mut record, row.version as usize)?;
                    row.is_stale = row.is_in_step && stage.step.migration.is_some();
                }
                if row.is_in_step {
                    let lookup = Lookup { table: self, index: &index, recent: None };
                    let row =
                        self.advance(stage, stage.range.start, (at, row, record), &before, &lookup, effects, tally)?;
                    effects.push(Effect::Row(at, row.into()));
                }
                Ok(())
            },
        );
        self.checkpoint()?;
        let mut results = Results::default();
        self.take_effects(effects, &mut results);
        self.create_records(stage, &index, &mut results)?;
        self.deliver(stage.step, std::mem::take(&mut results.deliveries))?;
        self.remap(&results.into_renames(), |_| true)
    }

    /// Runs a stage's operations on one record, from `first` on.
    #[expect(clippy::too_many_arguments, reason = "shared by records that are read and records that are created")]
    fn advance(
        &self,
        stage: &Stage<'a>,
        first: usize,
        (at, mut row, mut record): (RowId, Row<'a>, Record<'a>),
        before: &[Offer],
        resolver: &dyn Resolver,
        effects: &mut Vec<Effect<'a>>,
        tally: &mut Tally,
    ) -> Edited<Row<'a>> {
        let mut operator = Operator::new(stage.step, resolver, tally);
        let fate = operator.run(&mut record, first..stage.range.end)?;
        let deliveries = operator.deliveries;
        let by_bearer: HashMap<Bearer, &Offer> =
            before.iter().filter(|_| !deliveries.is_empty()).map(|offer| (offer.bearer, offer)).collect();
        for delivery in deliveries {
            let bearer = delivery
                .entry
                .origin()
                .map_or(if delivery.is_whole { Bearer::Record } else { Bearer::Unknown }, Bearer::Node);
            let renamed = by_bearer
                .get(&bearer)
                .zip(delivery.to.last())
                .filter(|(old, new)| bearer != Bearer::Unknown && old.name != **new);
            effects.extend(renamed.map(|(old, new)| Effect::Rename(old.id, new.clone())));
            effects.push(Effect::Delivery(at, delivery.into()));
        }
        if fate == Fate::Removed {
            row.state.kind = Kind::Removed;
            return Ok(row);
        }
        if stage.is_last {
            stage.step.leave(&mut record)?;
        }
        if !before.is_empty() {
            let renames = self.namespaces.renames(before, &self.namespaces.offers(at, &record)?);
            effects.extend(renames.into_iter().map(|rename| Effect::Rename(rename.old.id, rename.new)));
        }
        self.save(row, &mut record, tally)
    }

    fn take_effects(&mut self, effects: Vec<Effect<'a>>, results: &mut Results) {
        for effect in effects {
            match effect {
                Effect::Row(at, row) if at as usize == self.rows.len() => self.rows.push(*row),
                Effect::Row(at, row) => self.rows[at as usize] = *row,
                Effect::Name(id, at) => results.names.push((id, at)),
                Effect::Rename(old, new) => results.renames.push((old, new)),
                Effect::Delivery(from, delivery) => results.deliveries.push((from, *delivery)),
            }
        }
    }

    /// The schemas and the version of a record that a step makes beside one in some store.
    fn newcomer(&self, step: &Step<'a>, store: usize) -> (Schemas<'a>, usize) {
        let version = self.run.stores[store].version;
        step.migration
            .map_or((Schemas::only(self.run.schema(version)), version), |migration| (migration.schemas, migration.from))
    }

    /// Makes the records that operations name, and that were not there when those ran.
    fn create_records(&mut self, stage: &Stage<'a>, index: &Index, results: &mut Results) -> Pass {
        let step = stage.step;
        let Some(store) =
            self.run.stores.iter().position(|store| !store.is_frozen).filter(|_| is_pending(self.run, step))
        else {
            return Ok(());
        };
        for (at, operation) in stage.range.clone().zip(&step.operations.list()[stage.range.clone()]) {
            let (Action::Add(source) | Action::Set(source)) = &operation.action else { continue };
            let is_due = operation.creates_record() && self.tally().hits_of(step.offset + at).found == 0;
            let Some([collection, key]) =
                operation.target.keys().filter(|_| is_due).and_then(|keys| <[Text; 2]>::try_from(keys).ok())
            else {
                continue;
            };
            let (mut effects, mut tally, row_id) = (Vec::new(), Tally::default(), self.rows.len() as RowId);
            let (schemas, version) = self.newcomer(step, store);
            let lookup = Lookup { table: self, index, recent: None };
            let mut create = || -> Edited {
                let place = Place::new(self.run.stores[store].name.clone(), "");
                let mut record = Record::create(schemas, collection.clone(), place, Map::default().into(), None);
                let is_wanted = Bindings::new(&record, &lookup).test(operation.condition.as_ref())?;
                tally.hit(step.offset + at, Hits { found: 1, matched: usize::from(is_wanted) });
                if is_wanted {
                    record.data = Operator::value(operation, source, Bindings::new(&record, &lookup), None)?;
                    record.settle(&collection, Some(&key))?;
                    let row = self.advance(
                        stage,
                        at + 1,
                        (row_id, Row::created(None, version), record),
                        &[],
                        &lookup,
                        &mut effects,
                        &mut tally,
                    )?;
                    effects.push(Effect::Row(row_id, row.into()));
                }
                Ok(())
            };
            let created = create().map_err(|problem| step.operations.blame(operation, problem));
            self.tally().add(tally);
            self.or_halt(created)?;
            self.take_effects(effects, results);
        }
        Ok(())
    }

    /// Where each record of some collections is.
    fn addresses(&self, wanted: impl Fn(&str) -> bool + Sync) -> HashMap<Address, RowId> {
        let found = self.each_record(
            |row| wanted(&row.state.collection),
            |at, record, found, _| {
                found
                    .extend(record.key().map(|key| ((record.place.store.clone(), record.collection.clone(), key), at)));
                Ok(())
            },
        );
        found.into_iter().collect()
    }

    /// Puts nodes into the records that they were sent to, making those that are not there.
    fn deliver(&mut self, step: &'a Step<'a>, mut deliveries: Vec<(RowId, Delivery)>) -> Pass {
        deliveries.sort_by_key(|(from, delivery)| (delivery.operation, *from));
        let mut by_record = BTreeMap::<Address, Vec<(RowId, Delivery)>>::new();
        for (from, delivery) in deliveries {
            let (sender, [collection, key, ..]) = (self.row(from), &delivery.to[..]) else { continue };
            let definition = self.schemas(sender).collections(collection).next();
            let elsewhere = definition
                .filter(|own| !own.spans(&sender.state.place.store))
                .and_then(|own| own.stores.as_ref()?.first());
            let address = (elsewhere.unwrap_or(&sender.state.place.store).clone(), collection.clone(), key.clone());
            by_record.entry(address).or_default().push((from, delivery));
        }
        if by_record.is_empty() {
            return Ok(());
        }
        let collections: foldhash::HashSet<&str> =
            by_record.keys().map(|(_, collection, _)| collection.as_str()).collect();
        let existing = self.addresses(|collection| collections.contains(collection));
        let received = self.each(Vec::from_iter(by_record), |(address, deliveries), received, tally| {
            let at = existing.get(&address).copied();
            received.extend(self.receive(step, at, &address, deliveries, tally)?.map(|row| (at, row)));
            Ok(())
        });
        for (at, row) in received {
            match at {
                Some(at) => self.rows[at as usize] = row,
                None => self.rows.push(row),
            }
        }
        self.checkpoint()
    }

    fn receive(
        &self,
        step: &Step<'a>,
        at: Option<RowId>,
        (store, collection, key): &Address,
        deliveries: Vec<(RowId, Delivery)>,
        tally: &mut Tally,
    ) -> Edited<Option<Row<'a>>> {
        let mut receiver = at.map(|at| Ok::<_, Diagnostic>((self.row(at).clone(), self.record(at)?))).transpose()?;
        for (from, Delivery { operation, to, mut entry, document, .. }) in deliveries {
            let (operation, sender, keys) = (&step.operations.list()[operation], self.row(from), &to[RECORD_DEPTH..]);
            let is_founding = receiver.is_none() && keys.is_empty();
            let mut put = || -> Edited {
                if receiver.is_none() {
                    let data: Value =
                        if is_founding { std::mem::take(&mut entry.value) } else { Map::default().into() };
                    let place = Place::new(store.clone(), sender.state.place.file.clone());
                    let mut record =
                        Record::create(self.schemas(sender), collection.clone(), place, data, document.clone());
                    record.settle(collection, Some(key))?;
                    receiver = Some((Row::created(sender.source, sender.version as usize), record));
                }
                let mut receiving = receiver.iter_mut().filter(|_| !is_founding);
                receiving.try_for_each(|(_, record)| {
                    deposit(record, keys, entry.clone(), operation.if_exists, &operation.position)
                })
            };
            put().map_err(|problem| {
                problem
                    .prefixed(&format!("moving to `{}`: ", Path::of(&to)))
                    .at(self.location(sender))
                    .caused_by(operation.id.clone())
            })?;
        }
        receiver.map(|(row, mut record)| self.save(row, &mut record, tally)).transpose()
    }

    /// Moves whole files, as `mv` does.
    pub(super) fn move_files(&mut self, moves: &BTreeMap<Text, Text>) -> Pass {
        let effects = self.each(self.all(), |at, effects, tally| {
            let mut row = self.row(at).clone();
            let to = moves.get(&row.state.place.file).filter(|_| !self.is_frozen(&row));
            if row.state.is_record() && (to.is_some() || self.namespaces.has_references()) {
                let mut record = self.record(at)?;
                let before = self.namespaces.offers(at, &record)?;
                effects.extend(before.iter().map(|offer| Effect::Name(offer.id, at)));
                let Some(to) = to else { return Ok(()) };
                record.move_to(record.place.store.clone(), to.clone()).and_then(|()| reclassify(&mut record))?;
                let renames = self.namespaces.renames(&before, &self.namespaces.offers(at, &record)?);
                effects.extend(renames.into_iter().map(|rename| Effect::Rename(rename.old.id, rename.new)));
                effects.push(Effect::Row(at, self.save(row, &mut record, tally)?.into()));
            } else if let Some(to) = to {
                row.state.place.file = to.clone();
                effects.push(Effect::Row(at, self.adopt(row)?.into()));
            }
            Ok(())
        });
        self.checkpoint()?;
        let mut results = Results::default();
        self.take_effects(effects, &mut results);
        self.remap(&results.into_renames(), |_| true)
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
    fn renumber(&mut self) -> Pass {
        let is_named_by_place = |row: &Row<'a>| {
            let definition = self.schemas(row).near.collection(&row.state.collection);
            definition.is_some_and(|own| own.key.is_none() && self.namespaces.has(&Target::Keys(own.name.clone())))
        };
        if !self.rows.iter().any(|row| row.state.place.ordinal.is_some() && is_named_by_place(row)) {
            return Ok(());
        }
        let mut ordinals = HashMap::default();
        for file in
            self.files_in_order().chunk_by(|left, right| self.row(*left).state.file() == self.row(*right).state.file())
        {
            let records = file.iter().enumerate().filter_map(|(line, at)| match self.row(*at).state.kind {
                Kind::Record(syntax) => Some((line + 1, *at, syntax.format)),
                _ => None,
            });
            let numbered = (1..)
                .zip(records)
                .map(|(nth, (line, at, format)): (_, (_, _, Format))| (at, ordinal(format, line, nth)));
            ordinals.extend(numbered.filter(|(at, ordinal)| self.row(*at).state.place.ordinal != *ordinal));
        }
        let effects = self.each_record(
            |_| !ordinals.is_empty(),
            |at, mut record, effects, _| {
                let before = self.namespaces.offers(at, &record)?;
                effects.extend(before.iter().map(|offer| Effect::Name(offer.id, at)));
                record.place.ordinal = ordinals.get(&at).copied().unwrap_or(record.place.ordinal);
                let renames = self.namespaces.renames(&before, &self.namespaces.offers(at, &record)?);
                effects.extend(renames.into_iter().map(|rename| Effect::Rename(rename.old.id, rename.new)));
                Ok(())
            },
        );
        ordinals.into_iter().for_each(|(at, ordinal)| self.rows[at as usize].state.place.ordinal = ordinal);
        let mut results = Results::default();
        self.take_effects(effects, &mut results);
        self.remap(&results.into_renames(), |_| true)
    }

    /// Refuses each new edge whose target is not there.
    fn check_edges(&self, step: &Step<'a>) -> Pass {
        let edges = || {
            let made = step.numbered().filter(|(number, _)| self.tally().hits_of(*number).matched > 0);
            made.filter_map(|(number, operation)| match &operation.action {
                Action::AddEdge(to) => Some((number, operation, to)),
                _ => None,
            })
        };
        let mut by_record = HashMap::<&[Text], Vec<_>>::default();
        edges().for_each(|(number, _, to)| {
            by_record.entry(&to[..RECORD_DEPTH]).or_default().push((number, &to[RECORD_DEPTH..]))
        });
        let reached = self.each_record(
            |_| !by_record.is_empty(),
            |_, record, reached, _| {
                let own = by_record
                    .get(&[record.collection.clone(), record.key().unwrap_or_default()][..])
                    .into_iter()
                    .flatten();
                reached.extend(own.filter(|(_, keys)| has_node(&record.data, keys)).map(|(number, _)| *number));
                Ok(())
            },
        );
        let reached: foldhash::HashSet<usize> = reached.into_iter().collect();
        let astray = edges().filter(|(number, ..)| !reached.contains(number)).take(100).map(|(_, operation, to)| {
            let problem =
                Diagnostic::new("edge-to-nothing", format!("the edge leads to `{}`, which is not there", Path::of(to)));
            step.operations.blame(operation, problem)
        });
        self.or_halt(refuse(astray.collect()))
    }

    pub(super) fn check_preserved(&self) -> Pass {
        let Some((step, migration)) = self.step.and_then(|step| Some((step, step.migration?))) else { return Ok(()) };
        self.each(0..self.before.len() as RowId, |at, _: &mut Vec<()>, _| {
            let (row, before) = (self.row(at), &self.before[at as usize]);
            if step.preserve().is_empty()
                || !row.is_in_step
                || matches!(row.state.kind, Kind::Merged(_) | Kind::Dropped)
            {
                return Ok(());
            }
            let old = self.record_in(before, Schemas::only(migration.schemas.far), row)?;
            let preserved = Preserved::of(&old, step.preserve());
            let new = row.state.is_record().then(|| self.record(at)).transpose()?;
            refuse(preserved.violations(new.as_ref().unwrap_or(&old), new.is_some())).inspect_err(|_| self.reject(row))
        });
        self.checkpoint()
    }
}

/// Whether a node is there. The last key may also be an item of a list of names.
fn has_node(root: &Value, keys: &[Text]) -> bool {
    let listed = |(name, parent): (&Text, &[Text])| {
        lookup(root, parent)
            .and_then(Value::as_list)
            .is_some_and(|items| items.iter().any(|item| item.as_str() == Some(name)))
    };
    lookup(root, keys).is_some() || keys.split_last().is_some_and(listed)
}

/// What a stage leaves to do once all rows have been through it.
#[derive(Default)]
struct Results {
    names: Vec<(NameId, RowId)>,
    renames: Vec<(NameId, Text)>,
    deliveries: Vec<(RowId, Delivery)>,
}

impl Results {
    fn into_renames(self) -> Renames {
        let mut renames = Renames::new(if self.renames.is_empty() { Index::default() } else { Index::new(self.names) });
        self.renames.into_iter().for_each(|(old, new)| renames.add(old, new));
        renames
    }
}
