//! Writing one record, by the code that a migration writes with.

use restow_document::{Text, Value};

use super::audit::Known;
use super::names::{Bearer, Lookup};
use super::table::{Pass, Row, RowId, Table};
use crate::Diagnostic;
use crate::derive::Deriver;
use crate::diagnostic::suggest;
use crate::plan::Position;
use crate::record::{Place, Record, Schemas};
use crate::run::{Run, Tally};
use crate::tree::Edited;

/// A record with the given fields, in its file as far as that is known before anything is derived.
pub(crate) fn new_record<'a>(run: &Run<'a>, collection: &str, fields: &Value) -> Edited<Record<'a>> {
    let (version, schema) = (run.chain.latest(), run.schema(run.chain.latest()));
    let unknown = || {
        Diagnostic::new("unknown-collection", format!("the schema has no collection `{collection}`"))
            .or_hint(suggest(collection, schema.all().map(|own| own.name.as_str())))
    };
    let definition = schema.collection(collection).ok_or_else(unknown)?;
    let store = run.stores.iter().find(|store| !store.is_frozen && definition.spans(&store.name));
    let store =
        store.ok_or_else(|| Diagnostic::new("unknown-store", format!("no store of the run holds `{collection}`")))?;
    let mut record = Record::create(
        Schemas::only(schema),
        collection.into(),
        Place::new(store.name.clone(), ""),
        fields.clone(),
        None,
    );
    record.settle(&collection.into(), None)?;
    if let Some(field) = &definition.stamp {
        record.set(
            field,
            run.chain.versions()[version].to_value_like(record.get(field).as_ref()),
            &Position::Natural,
        )?;
    }
    Ok(record)
}

impl<'a> Table<'a> {
    pub(super) fn put(&mut self, collection: &str, fields: &Value) -> Pass {
        self.checkpoint()?;
        let (index, at) = (self.index(), self.rows.len() as RowId);
        let mut tally = Tally::default();
        let derive = || -> Edited<_> {
            let mut record = new_record(self.run, collection, fields)?;
            let Some(collection) = record.definition() else { return Ok((record, None)) };
            let lookup = Lookup { table: self, index: &index, recent: None };
            let signatures =
                Deriver { collection, resolver: &lookup, keyring: self.run.keyring }.recompute(&mut record)?;
            if signatures.lost || signatures.dropped {
                return Err(Diagnostic::new("key-not-held", "the record names a signer whose key is not held")
                    .with_hint("name the key's file or folder with --signing-keys"));
            }
            if collection.filename.is_none() && fields.get("$file").is_none() {
                record.settle(&collection.name, None)?;
            }
            record.shown = record.place.clone();
            let key = self.namespaces.offers(at, &record)?.into_iter().find(|offer| offer.bearer == Bearer::Record);
            let same_key = key.filter(|_| collection.has_unique_keys()).and_then(|key| index.holders(key.id).next());
            let is_namesake =
                |other: &RowId| self.row(*other).state.is_record() && self.row(*other).state.place == record.place;
            let held = same_key.or_else(|| self.all().find(is_namesake).filter(|_| collection.key.is_none()));
            Ok((record, held))
        };
        let (mut record, held) = self.or_halt(derive())?;
        let merges = record.definition().is_some_and(|collection| collection.merge.is_some());
        if let Some(held) = held.filter(|_| !merges) {
            return self.update(held, &record);
        }
        let row = self.or_halt(self.save(Row::created(None, self.run.chain.latest()), &mut record, &mut tally))?;
        self.rows.push(row);
        if let Some(held) = held {
            // The fact is held already, unless the two differ in what must agree.
            return self.or_halt(self.merge(held, at)).map(drop);
        }
        let files = self.assemble()?;
        self.audit_rows(&Known::default(), &self.index(), |row| row.is_new)?;
        self.stage(&files)
    }

    /// Gives a record new fields, changing only the text of those that differ.
    fn update(&mut self, at: RowId, new: &Record<'a>) -> Pass {
        let known = self.audit_source()?.without(at);
        self.change(None, |table| {
            let mut tally = Tally::default();
            let updated = table.record(at).and_then(|mut record| {
                record.data.assign(new.data.clone());
                let body = [Text::from("$body")];
                new.get(&body).into_iter().try_for_each(|text| record.set(&body, text, &Position::Natural))?;
                table.save(table.row(at).clone(), &mut record, &mut tally)
            });
            table.tally().add(tally);
            table.rows[at as usize] = table.or_halt(updated)?;
            Ok(())
        })?;
        self.conclude(&known)
    }
}
