//! Writing one record, by the code that a migration writes with.

use restow_document::{Text, Value};

use super::audit::Known;
use super::names::{Index, Lookup};
use super::row::{Row, RowId};
use super::table::{Pass, Table};
use crate::Diagnostic;
use crate::derive::{Deriver, Proofs};
use crate::diagnostic::refuse;
use crate::plan::Position;
use crate::record::{Place, Record, Schemas};
use crate::run::{MIGRATION_REQUIRED, Run, Tally};
use crate::schema::unknown_collection;
use crate::tree::Edited;

/// A record with the given fields, in its file as far as that is known before anything is derived.
pub(crate) fn new_record<'a>(run: &Run<'a>, collection: &str, fields: &Value) -> Edited<Record<'a>> {
    let (version, schema) = (run.chain.latest(), run.schema(run.chain.latest()));
    let unknown = || unknown_collection(collection, schema.all().map(|own| own.name.as_str()));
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
        self.refuse_stragglers(collection)?;
        let (index, at) = (self.index(), self.rows.len() as RowId);
        let mut tally = Tally::default();
        let derive = || -> Edited<_> {
            let mut record = new_record(self.run, collection, fields)?;
            let Some(collection) = record.definition() else { return Ok((record, None)) };
            let lookup = Lookup { table: self, index: &index, recent: None };
            let signatures = Deriver { collection, resolver: &lookup, keyring: self.run.keyring }
                .recompute(&mut record, &mut Proofs::default())?;
            if signatures.lost || signatures.dropped {
                return Err(Diagnostic::new("key-not-held", "the record names a signer whose key is not held")
                    .with_hint("name the key's file or folder with --signing-keys"));
            }
            if collection.filename.is_none() && fields.get("$file").is_none() {
                record.settle(&collection.name, None)?;
            }
            record.shown = record.place.clone();
            let same_key = self.namespaces.outlook(at, &record)?.key().and_then(|(_, id)| index.holders(id).next());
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
            return self.confirm_held(held, at, &index);
        }
        let index = index.with(at, &self.or_halt(self.namespaces.offers(at, &record))?);
        let files = self.assemble()?;
        self.audit_rows(&Known::default(), &index, |row| row.is_new)?;
        self.stage(&files)
    }

    /// An older record has an id by an older recipe, so the same fact would be recorded beside it.
    fn refuse_stragglers(&self, collection: &str) -> Pass {
        let (chain, latest) = (self.run.chain, self.run.chain.latest());
        let is_straggler = |row: &&Row<'a>| {
            row.state.collection == collection && (row.version as usize) < latest && !self.is_frozen(row)
        };
        let has_derived_keys = self.run.schema(latest).collection(collection).is_some_and(|own| own.derives_key());
        let Some(row) = self.rows.iter().filter(|_| has_derived_keys).find(is_straggler) else { return Ok(()) };
        let problem = Diagnostic::new(MIGRATION_REQUIRED, self.run.too_old(row.version as usize, chain.latest()));
        self.or_halt(Err(problem.at(self.location(row))))
    }

    /// A fact is held already if both records are sound, and agree in what must agree.
    fn confirm_held(&self, held: RowId, new: RowId, index: &Index) -> Pass {
        for at in [held, new] {
            let record = self.or_halt(self.record(at))?;
            self.or_halt(refuse(self.run.check(&record, &Lookup { table: self, index, recent: None })))?;
        }
        self.or_halt(self.merge(held, new)).map(drop)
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
