//! Puts nodes into the records that renames have sent them to: the second half of a split or a join.

use foldhash::{HashMap, HashSet};
use restow_document::Map;

use super::row::{Row, RowId};
use super::table::{Pass, Table};
use crate::migrate::{Address, Delivery, deposit};
use crate::path::Path;
use crate::plan::{Operation, RECORD_DEPTH};
use crate::record::{Place, Record};
use crate::tree::Edited;

type Receiver<'a> = (Row<'a>, Record<'a>);

impl<'a> Table<'a> {
    /// Each delivery comes with the row that sent it. A record that is not there is made.
    pub(super) fn deliver(&mut self, mut deliveries: Vec<(RowId, Delivery)>) -> Pass {
        let Some(step) = self.step.filter(|_| !deliveries.is_empty()) else { return Ok(()) };
        let collections: HashSet<_> = deliveries.iter().map(|(_, delivery)| delivery.to[0].clone()).collect();
        let existing = self.each_record(
            |row| collections.contains(&row.state.collection),
            |at, record, found, _| {
                found.extend(Address::of(&record).map(|address| (address, at)));
                Ok(())
            },
        );
        let existing: HashMap<Address, RowId> = existing.into_iter().collect();
        deliveries.sort_by_key(|(from, delivery)| (delivery.operation, *from));
        // New records keep the order of their nodes, which shows where they are lines of one file.
        let (mut by_record, mut places) = (Vec::<(Address, Vec<_>)>::new(), HashMap::default());
        for (from, delivery) in deliveries {
            let address = self.address(self.row(from), &delivery, &existing);
            let definition = self.schemas(self.row(from)).collections(&address.collection).next();
            let is_new_line = delivery.to.len() == RECORD_DEPTH && definition.is_some_and(|own| own.numbers_lines());
            let place =
                if is_new_line { by_record.len() } else { *places.entry(address.clone()).or_insert(by_record.len()) };
            match by_record.get_mut(place) {
                Some((_, others)) => others.push((from, delivery)),
                None => by_record.push((address, vec![(from, delivery)])),
            }
        }
        let arrivals = by_record.iter_mut().flat_map(|(address, deliveries)| {
            // A new record's links count as written where its first node was.
            let page = existing.get(address).copied().unwrap_or(deliveries[0].0);
            deliveries.iter_mut().map(move |(from, delivery)| (*from, page, &mut delivery.entry.value))
        });
        self.relink_arrivals(arrivals.filter(|(from, page, _)| from != page).collect())?;
        let received = self.each(by_record, |(address, deliveries), received, tally| {
            let at = existing.get(&address).copied();
            let mut receiver = at.map(|at| self.record(at).map(|record| (self.row(at).clone(), record))).transpose()?;
            for (from, delivery) in deliveries {
                let (sender, operation) = (self.row(from), &step.operations.list()[delivery.operation]);
                let words = format!("moving to `{}`: ", Path::of(&delivery.to));
                let outcome = self.receive(receiver, &address, sender, operation, delivery);
                let blame = |problem: crate::Diagnostic| problem.prefixed(&words).at(self.location(sender));
                receiver = Some(outcome.map_err(|problem| blame(problem).caused_by(operation.id.clone()))?);
            }
            if let Some((row, mut record)) = receiver {
                received.push((at.unwrap_or(RowId::MAX), self.save(row, &mut record, tally)?));
            }
            Ok(())
        });
        received.into_iter().for_each(|(at, row)| self.put_row(at, row));
        self.checkpoint()
    }

    /// A node stays in its sender's store if its collection is there, and else goes where its record is or belongs.
    fn address(&self, sender: &Row<'a>, delivery: &Delivery, existing: &HashMap<Address, RowId>) -> Address {
        let (collection, key, home) = (&delivery.to[0], &delivery.to[1], &sender.state.place.store);
        let in_store = |store: &restow_document::Text| Address {
            store: store.clone(),
            collection: collection.clone(),
            key: key.clone(),
        };
        let definition = self.schemas(sender).collections(collection).next().filter(|own| !own.spans(home));
        let mut elsewhere = definition.into_iter().flat_map(|own| own.stores.iter().flatten()).map(in_store);
        let held = elsewhere.clone().find(|address| existing.contains_key(address));
        held.or_else(|| elsewhere.next()).unwrap_or_else(|| in_store(home))
    }

    fn receive(
        &self,
        receiver: Option<Receiver<'a>>,
        address: &Address,
        sender: &Row<'a>,
        operation: &Operation,
        Delivery { to, entry, document, .. }: Delivery,
    ) -> Edited<Receiver<'a>> {
        let keys = &to[RECORD_DEPTH..];
        let found = |data| -> Edited<Receiver<'a>> {
            let place = Place::new(address.store.clone(), sender.state.place.file.clone());
            let mut record =
                Record::create(self.schemas(sender), address.collection.clone(), place, data, document.clone());
            record.settle(&address.collection, Some(&address.key))?;
            Ok((Row::created(sender.source, sender.version as usize), record))
        };
        let guest = document.clone().map(|document| (document, entry.clone()));
        let (row, mut record) = match receiver {
            None if keys.is_empty() => found(entry.value)?,
            receiver => {
                let (row, mut record) = receiver.map_or_else(|| found(Map::default().into()), Ok)?;
                deposit(&mut record, keys, entry, operation.if_exists, &operation.position)?;
                (row, record)
            }
        };
        record.guests.extend(guest);
        Ok((row, record))
    }
}
