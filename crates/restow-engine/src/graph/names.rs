//! The names that records offer to references, and the index that finds who offers one.

use foldhash::HashMap;
use rayon::prelude::*;
use restow_document::{Origin, Text, Value};

use super::row::{Kind, RowId};
use super::sites::{self, name_in};
use super::table::Table;
use crate::bindings::{Bindings, Isolated, Resolver};
use crate::canonical::{short_digest, sorted_json};
use crate::path::scalar_text;
use crate::record::Record;
use crate::run::Run;
use crate::schema::{Collection, Reference, Target};
use crate::tree::Edited;

/// A digest of a name with its namespace and scope: all that an index keeps of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NameId([u8; 16]);

impl NameId {
    pub(super) fn new(namespace: &str, scope: &str, name: &str) -> Self {
        Self(short_digest([namespace, scope, name].map(str::as_bytes)))
    }
}

/// Enough of a record's key to count it as changed.
pub(super) fn key_hash(record: &Record<'_>) -> u32 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), record.key()) as u32
}

/// A set of names that some schema of the run mentions.
pub(super) struct Namespace {
    pub(super) target: Target,
    /// The target as a schema writes it.
    pub(super) label: String,
}

/// The namespaces of a run.
pub(super) struct Namespaces {
    all: Vec<Namespace>,
    has_references: bool,
}

/// One name that a record has.
#[derive(Clone)]
pub(super) struct Offer {
    pub(super) namespace: usize,
    pub(super) scope: Text,
    pub(super) name: Text,
    pub(super) bearer: Bearer,
    pub(super) id: NameId,
}

/// What carries a name, and stays the same when the name changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Bearer {
    Record,
    Node(Origin),
    /// A node that has just been made.
    Unknown,
}

impl Namespaces {
    pub(super) fn of(run: &Run<'_>) -> Self {
        let named =
            run.collections().flat_map(|collection| &collection.references).flat_map(Reference::namespaces).cloned();
        let keyed = run.collections().filter(|collection| collection.has_unique_keys());
        let mut targets: Vec<Target> =
            named.chain(keyed.map(|collection| Target::Keys(collection.name.clone()))).collect();
        let has_references = run.schemas().any(|schema| schema.references().next().is_some());
        targets.sort();
        targets.dedup();
        Self {
            all: targets.into_iter().map(|target| Namespace { label: target.to_string(), target }).collect(),
            has_references,
        }
    }

    pub(super) fn get(&self, namespace: usize) -> &Namespace {
        &self.all[namespace]
    }

    pub(super) fn has(&self, target: &Target) -> bool {
        self.all.binary_search_by(|namespace| namespace.target.cmp(target)).is_ok()
    }

    pub(super) fn has_references(&self) -> bool {
        self.has_references
    }

    /// Every name that a record has.
    pub(super) fn offers(&self, at: RowId, record: &Record<'_>) -> Edited<Vec<Offer>> {
        let (mut offers, scope) = (Vec::new(), scope_of(record)?);
        for (namespace, Namespace { target, label }) in self.all.iter().enumerate() {
            let own_references = || {
                record
                    .definitions()
                    .flat_map(|collection| &collection.references)
                    .filter(|own| own.targets.contains(target))
            };
            let (path, scope) = match target {
                Target::Keys(collection) | Target::Values(collection, _) if *collection != record.collection => {
                    continue;
                }
                Target::Local(_) if own_references().next().is_none() => continue,
                Target::Keys(_) => (None, scope.clone()),
                Target::Values(_, path) => (Some(path), scope.clone()),
                Target::Local(path) => (Some(path), local_scope(at)),
            };
            let mut offer = |name: Option<Text>, bearer| {
                offers.extend(name.map(|name| Offer {
                    id: NameId::new(label, &scope, &name),
                    namespace,
                    scope: scope.clone(),
                    name,
                    bearer,
                }));
            };
            let node = |origin: Option<Origin>| origin.map_or(Bearer::Unknown, Bearer::Node);
            let Some(path) = path else {
                offer(record.key(), Bearer::Record);
                continue;
            };
            for (found, value) in record.find(&path.0) {
                // One field may be the id in some records and a reference to it in others.
                let refers = |own: &Reference| {
                    own.at.matches(&found.keys)
                        && Bindings::new(record, &Isolated)
                            .of_match(&found)
                            .test(own.condition.as_ref())
                            .unwrap_or(false)
                };
                if let Some(map) = value.as_map() {
                    map.iter().for_each(|entry| offer(Some(entry.key.clone()), node(entry.origin())));
                } else if !own_references().any(refers) {
                    let items = value.as_list().unwrap_or(std::slice::from_ref(&value));
                    items.iter().for_each(|item| offer(name_in(item), node(item.origin())));
                }
            }
        }
        Ok(offers)
    }

    /// How a record looks names up.
    pub(super) fn outlook<'o>(&'o self, at: RowId, record: &'o Record<'_>) -> Edited<Outlook<'o>> {
        Ok(Outlook { namespaces: &self.all, record, scope: scope_of(record)?, local_scope: local_scope(at) })
    }
}

fn scope_of(record: &Record<'_>) -> Edited<Text> {
    let Some(expr) = record.definitions().find_map(|collection| collection.scope.as_ref()) else {
        return Ok(Text::new());
    };
    let scope = Bindings::new(record, &Isolated).eval(expr)?;
    Ok(scalar_text(&scope).unwrap_or_else(|| sorted_json(&scope).into()))
}

fn local_scope(at: RowId) -> Text {
    ecow::eco_format!("{at}")
}

/// The namespaces as one record sees them.
pub(super) struct Outlook<'o> {
    namespaces: &'o [Namespace],
    record: &'o Record<'o>,
    scope: Text,
    local_scope: Text,
}

impl Outlook<'_> {
    /// The scope in which the record looks for a target's names.
    pub(super) fn scope(&self, target: &Target) -> &str {
        let is_scoped = |collection: &Collection| collection.scope.is_some();
        match target.collection() {
            None => &self.local_scope,
            Some(collection) if self.record.schemas.collections(collection).any(is_scoped) => &self.scope,
            Some(_) => "",
        }
    }

    pub(super) fn id(&self, target: &Target, name: &str) -> NameId {
        let scope = self.scope(target);
        let known = self.namespaces.binary_search_by(|namespace| namespace.target.cmp(target));
        NameId::new(known.map_or("", |at| &self.namespaces[at].label), scope, name)
    }

    /// The record's own key, where that must be unique.
    pub(super) fn key(&self) -> Option<(Text, NameId)> {
        let collection = self.record.definition().filter(|collection| collection.has_unique_keys())?;
        let key = self.record.key()?;
        let id = self.id(&Target::Keys(collection.name.clone()), &key);
        Some((key, id))
    }

    /// What a name may mean under a declaration, in the order of preference.
    pub(super) fn ids(&self, reference: &Reference, name: &str) -> impl Iterator<Item = NameId> {
        reference.targets.iter().map(move |target| self.id(target, name))
    }
}

/// Who offers each name.
#[derive(Default)]
pub(super) struct Index(Vec<(NameId, RowId)>);

impl Index {
    pub(super) fn new(mut entries: Vec<(NameId, RowId)>) -> Self {
        entries.par_sort_unstable();
        Self(entries)
    }

    /// With the names of one more row.
    pub(super) fn with(mut self, at: RowId, offers: &[Offer]) -> Self {
        self.0.extend(offers.iter().map(|offer| (offer.id, at)));
        Self::new(self.0)
    }

    pub(super) fn holders(&self, id: NameId) -> impl Iterator<Item = RowId> {
        let first = self.0.partition_point(|(own, _)| *own < id);
        self.0[first..].iter().take_while(move |(own, _)| *own == id).map(|(_, row)| *row)
    }

    pub(super) fn has(&self, id: NameId) -> bool {
        self.holders(id).next().is_some()
    }
}

impl Table<'_> {
    /// Indexes the rows as they are now.
    pub(super) fn index(&self) -> Index {
        let mut entries = self.each_record(
            |row| !self.namespaces.all.is_empty() && row.glance.is_none(),
            |at, record, entries, _| {
                entries.extend(self.namespaces.offers(at, &record)?.iter().map(|offer| (offer.id, at)));
                Ok(())
            },
        );
        for at in self.all() {
            entries.extend(self.row(at).glance.iter().flat_map(|glance| &glance.offers).map(|id| (*id, at)));
        }
        Index::new(entries)
    }
}

/// Serves `follow`.
pub(super) struct Lookup<'l> {
    pub(super) table: &'l Table<'l>,
    pub(super) index: &'l Index,
    /// Names that were given after the index was made.
    pub(super) recent: Option<&'l HashMap<NameId, RowId>>,
}

impl Lookup<'_> {
    fn find(&self, from: &Record<'_>, text: &str) -> Edited<Option<RowId>> {
        let outlook = self.table.namespaces.outlook(RowId::MAX, from)?;
        let holder =
            |id| self.recent.and_then(|recent| recent.get(&id).copied()).or_else(|| self.index.holders(id).next());
        let resolve = |reference: &Reference| {
            let name = &text[reference.form.names_in(text).into_iter().next()?];
            outlook.ids(reference, name).find_map(holder)
        };
        // Two collections may have one name, so the declarations of the places that hold this text decide.
        let mut sites = sites::all(from);
        sites.retain(|site| text.contains(site.name()));
        let mut declared = from.definitions().flat_map(|collection| &collection.references);
        let found = if sites.is_empty() {
            declared.find_map(resolve)
        } else {
            sites.iter().find_map(|site| resolve(site.reference))
        };
        Ok(found.map(|at| self.table.survivor(at)))
    }
}

impl Table<'_> {
    pub(super) fn survivor(&self, mut at: RowId) -> RowId {
        while let Kind::Merged(other) = self.row(at).state.kind {
            at = other;
        }
        at
    }
}

impl Resolver for Lookup<'_> {
    fn follow(&self, from: &Record<'_>, reference: &Value) -> Result<Value, String> {
        let Some(text) = name_in(reference) else { return Ok(Value::default()) };
        let found = self.find(from, &text).map_err(|problem| problem.message.clone())?;
        let record =
            found.filter(|at| self.table.row(*at).state.is_record()).map(|at| self.table.record(at)).transpose();
        record.map(|record| record.map(|record| record.data).unwrap_or_default()).map_err(|problem| problem.to_string())
    }
}
