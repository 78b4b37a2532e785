//! Which collection a file is in, and of which version each of its records is.

use restow_document::{Format, Syntax, Text};

use super::{Run, StoreState};
use crate::bindings::{Bindings, Isolated};
use crate::derive::Deriver;
use crate::expr::Expr;
use crate::record::{Place, Record, Schemas};
use crate::schema::{Collection, LOOSE, Schema};
use crate::tree::Edited;
use crate::validate::retired_token;
use crate::{Location, Version, escape};

/// One version's hold on a file.
#[derive(Clone, Copy)]
struct Claim<'a> {
    version: usize,
    collection: &'a Collection,
    syntax: &'a Syntax,
}

/// Of which version a record is.
#[derive(Clone, Copy)]
pub(crate) struct Dating {
    pub(crate) version: usize,
    /// Finding that out has shown that all its derived fields are right.
    pub(crate) is_derived: bool,
}

impl From<usize> for Dating {
    fn from(version: usize) -> Self {
        Self { version, is_derived: false }
    }
}

/// Reads the records of one file.
pub(crate) struct Claims<'a> {
    run: &'a Run<'a>,
    store: &'a StoreState,
    /// Oldest first.
    all: Vec<Claim<'a>>,
    /// The one nearest to the store's own version.
    home: Claim<'a>,
}

impl<'a> Claims<'a> {
    /// None if no version that matters has the file in a collection.
    pub(crate) fn on(run: &'a Run<'a>, store: usize, file: &str) -> Edited<Option<Self>> {
        let store = &run.stores[store];
        let (mut all, mut previous) = (Vec::new(), None::<(&Schema, Option<Claim<'a>>)>);
        for version in run.versions_of(store) {
            let schema = run.schema(version);
            let claim = match previous {
                Some((same, claim)) if std::ptr::eq(same, schema) => claim.map(|claim| Claim { version, ..claim }),
                _ => {
                    let claimant = schema.collection_of(&store.name, file)?;
                    let claim =
                        claimant.map(|own| own.syntax(file).map(|syntax| Claim { version, collection: own, syntax }));
                    claim.transpose().map_err(|problem| problem.at(Location::in_store(&store.name, file)))?
                }
            };
            previous = Some((schema, claim));
            all.extend(claim);
        }
        let home = all.iter().find(|claim| claim.version >= store.version).or(all.last()).copied();
        Ok(home.map(|home| Self { run, store, all, home }))
    }

    /// Whether only an edit's globs make the file a record.
    pub(crate) fn is_loose(&self) -> bool {
        self.home.collection.name == LOOSE
    }

    pub(crate) fn format(&self) -> Format {
        self.home.syntax.format
    }

    fn at(&self, version: usize) -> Option<&Claim<'a>> {
        self.all.iter().find(|claim| claim.version == version)
    }

    /// A record and the position of its version.
    pub(crate) fn read(&self, place: Place, text: &str) -> Edited<(Record<'a>, usize)> {
        self.date(place, text).map(|(record, dating)| (record, dating.version))
    }

    pub(crate) fn date(&self, place: Place, text: &str) -> Edited<(Record<'a>, Dating)> {
        let schemas = Schemas::only(self.run.schema(self.home.version));
        let mut record = Record::parse(schemas, self.home.collection.name.clone(), place, text, self.home.syntax)?;
        let dating = match self.run.dates_records || self.store.is_mixed {
            true => self.version(&mut record)?,
            false => self.store.version.into(),
        };
        self.view_as(&mut record, dating.version)?;
        Ok((record, dating))
    }

    /// Makes the record what a version takes it for, which may be nothing at all.
    fn view_as(&self, record: &mut Record<'a>, version: usize) -> Edited {
        let claim = self.at(version);
        record.schemas = Schemas::only(self.run.schema(version));
        record.collection = claim.map_or_else(Text::new, |claim| claim.collection.name.clone());
        claim.map_or(Ok(()), |claim| record.read_as(claim.syntax))
    }

    fn version(&self, record: &mut Record<'a>) -> Edited<Dating> {
        let mut stamps = self.all.iter().rev().filter_map(|claim| claim.collection.stamp.as_ref());
        let dating = match stamps.find_map(|field| Some((field, record.get(field)?))) {
            Some((field, stamp)) => Version::from_value(&stamp)
                .and_then(|stamp| self.run.chain.position(&stamp))
                .map_err(|problem| record.blame(field, problem))?
                .into(),
            None if self.store.is_mixed => self.detect(record),
            None => self.store.version.into(),
        };
        let is_retired = |version| self.at(version).is_some_and(|claim| has_retired_token(record, claim.collection));
        if !is_retired(dating.version) {
            return Ok(dating);
        }
        Ok((0..dating.version)
            .rfind(|older| self.at(*older).is_some() && !is_retired(*older))
            .map_or(dating, Dating::from))
    }

    /// The newest version that the record meets. If it meets none, the nearest is left to say what is wrong with it.
    fn detect(&self, record: &mut Record<'a>) -> Dating {
        let mut candidates =
            self.all.iter().rev().filter(|claim| claim.version <= self.store.version || self.tells_apart(claim));
        let met = candidates
            .find(|claim| self.view_as(record, claim.version).is_ok() && self.meets(record, claim.collection));
        met.map_or(self.home.version.into(), |Claim { version, collection, .. }| {
            let signs = collection.derived.iter().any(|derived| derived.signing().is_some());
            Dating { version: *version, is_derived: collection.detect.is_none() && !signs && !collection.follows() }
        })
    }

    fn meets(&self, record: &Record<'a>, collection: &'a Collection) -> bool {
        match &collection.detect {
            _ if escape::check(record, collection).is_some() => false,
            Some(detect) => Bindings::new(record, &Isolated).test(Some(detect)).unwrap_or(false),
            None => {
                let deriver = Deriver { collection, resolver: &Isolated, keyring: self.run.keyring };
                !has_retired_token(record, collection) && deriver.holds_alone(record)
            }
        }
    }

    /// Whether meeting this version shows that a record has been through the migration to it.
    fn tells_apart(&self, claim: &Claim<'a>) -> bool {
        let Some(before) = claim.version.checked_sub(1).and_then(|version| self.at(version)) else { return true };
        let marks = |claim: &Claim<'a>| {
            let collection = claim.collection;
            let sources: Vec<&str> = collection.recipes().chain(&collection.detect).map(Expr::source).collect();
            let definitions = (!sources.is_empty()).then(|| self.run.schema(claim.version).functions.definitions());
            let retired = collection.retired.as_ref().map(|retired| (&retired.keys, &retired.values));
            (sources, definitions, retired, &collection.escape)
        };
        marks(claim) != marks(before)
    }
}

fn has_retired_token(record: &Record<'_>, collection: &Collection) -> bool {
    collection.retired.as_ref().is_some_and(|retired| retired_token(&record.data, retired).is_some())
}
