//! The changes between two sets of records.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foldhash::HashMap;
use rayon::prelude::*;
use restow_document::{Data, Map, Text, Value};

use super::{Change, ChangeKind, ChangeSet};
use crate::canonical::{brief, canonical_json};
use crate::diagnostic::all;
use crate::graph::sites::{self, Site};
use crate::path::{Path, Segment, lookup};
use crate::plan::RECORD_DEPTH;
use crate::record::{Place, Record, Schemas};
use crate::run::pieces::pieces;
use crate::schema::{Collection, Schema, Target};
use crate::{Bump, Checked, Location};

/// Records by their canonical paths. They are parsed but not validated, so that a damaged one can be compared too.
pub struct Graph<'s>(BTreeMap<[Text; RECORD_DEPTH], Record<'s>>);

impl<'s> Graph<'s> {
    /// Reads those files that are in a collection, from their paths and texts. Messages show them below `folder`.
    pub fn read(schema: &'s Schema, folder: &str, files: &[(&str, &str)]) -> Checked<Self> {
        let read = files.par_iter().map(|(file, text)| {
            let collection = schema.all().find(|collection| collection.files.matches(file));
            let shown = format!("{folder}{file}");
            collection.map_or(Ok(Vec::new()), |collection| Self::records(schema, collection, file, &shown, text))
        });
        let mut records = BTreeMap::new();
        for record in all(read.collect::<Vec<_>>())?.into_iter().flatten() {
            let mut path = record.canonical_name();
            // A scope or another extension lets several records have one key.
            if path[1].is_empty() || records.contains_key(&path) {
                let ordinal = record.place.ordinal.map(|ordinal| format!("#{ordinal}")).unwrap_or_default();
                path[1] = ecow::eco_format!("{}{ordinal}", record.place.file);
            }
            records.insert(path, record);
        }
        Ok(Self(records))
    }

    /// The records of one file, whose path in messages is `shown`.
    pub(crate) fn records(
        schema: &'s Schema,
        collection: &'s Collection,
        file: &str,
        shown: &str,
        text: &str,
    ) -> Checked<Vec<Record<'s>>> {
        let syntax = collection.syntax(file).map_err(|problem| problem.at(Location::file(shown)))?;
        let start = Place::new("", shown);
        let records = pieces(text, syntax.format, &start).filter_map(|(piece, place)| Some((piece, place?)));
        all(records.map(|(piece, place)| {
            let record = Record::parse(Schemas::only(schema), collection.name.clone(), place, piece, syntax);
            record.map_err(crate::Diagnostic::outside_store).map(|mut record| {
                record.place.file = file.into();
                record
            })
        }))
    }
}

impl ChangeSet {
    /// The changes from one graph to another. Records are paired by collection and key.
    pub fn between_graphs(old: &Graph<'_>, new: &Graph<'_>) -> Checked<Self> {
        let paths: BTreeSet<_> = old.0.keys().chain(new.0.keys()).collect();
        let changes = paths.into_par_iter().map(|path| {
            let (old, new) = (old.0.get(path), new.0.get(path));
            let mut comparison = Comparison::new(path, old, new);
            comparison.records(true);
            comparison.classified()
        });
        Ok(Self { changes: all(changes.collect::<Vec<_>>())?.into_iter().flatten().collect(), unwritten: 0 })
    }

    /// The changes from one record to another, whatever their keys and files are.
    pub(crate) fn between_records(old: &Record<'_>, new: &Record<'_>, unwritten: usize) -> Checked<Self> {
        let [path, new_path] = [old, new].map(Record::canonical_name);
        let mut comparison = Comparison::new(&path, Some(old), Some(new));
        comparison.records(false);
        let mut changes = comparison.classified()?;
        if path != new_path && old.definition().is_some_and(|collection| collection.key.is_some()) {
            for change in &mut changes {
                change.causes.push(Path::of(&new_path).join(&change.path.0[RECORD_DEPTH..]));
            }
        }
        Ok(Self { changes, unwritten })
    }
}

/// Walks one record's two states side by side.
struct Comparison<'c, 's> {
    old: Option<&'c Record<'s>>,
    new: Option<&'c Record<'s>>,
    /// The canonical path of the nodes that are being compared.
    trail: Vec<Text>,
    /// How long the trail was at the outermost list on it. Below that, indexes may have shifted.
    list: Option<usize>,
    changes: Vec<Change>,
}

impl<'c, 's> Comparison<'c, 's> {
    fn new(path: &[Text], old: Option<&'c Record<'s>>, new: Option<&'c Record<'s>>) -> Self {
        Self { old, new, trail: path.to_vec(), list: None, changes: Vec::new() }
    }

    fn records(&mut self, files_matter: bool) {
        let (Some(old), Some(new)) = (self.old, self.new) else {
            return self.nodes(self.old.map(Record::data), self.new.map(Record::data));
        };
        self.nodes(Some(&old.data), Some(&new.data));
        if old.body().unwrap_or_default() != new.body().unwrap_or_default() {
            let [old, new] = [old, new].map(|record| Value::from(record.body().unwrap_or_default()));
            self.below("$body".into(), Some(&old), Some(&new));
        }
        if files_matter && old.place.file != new.place.file {
            self.below("$file".into(), Some(&old.place.file.clone().into()), Some(&new.place.file.clone().into()));
        }
    }

    fn below(&mut self, key: Text, old: Option<&Value>, new: Option<&Value>) {
        self.trail.push(key);
        self.nodes(old, new);
        self.trail.pop();
    }

    fn nodes(&mut self, old: Option<&Value>, new: Option<&Value>) {
        let kind = match (old.map(|old| &old.data), new.map(|new| &new.data)) {
            (old, new) if old == new => return,
            (Some(Data::Map(old)), Some(Data::Map(new))) => return self.maps(old, new),
            (Some(Data::Null), Some(Data::Map(new))) if !new.is_empty() => return self.maps(&Map::default(), new),
            (Some(Data::List(ours)), Some(Data::List(theirs))) => {
                if self.lists(ours, theirs) {
                    return;
                }
                ChangeKind::Changed
            }
            (Some(Data::String(old) | Data::Date(old)), Some(Data::String(new) | Data::Date(new))) => {
                if old == new {
                    return;
                }
                ChangeKind::Changed
            }
            (Some(Data::Number(_)), Some(Data::Number(_))) if old.map(canonical_json) == new.map(canonical_json) => {
                return;
            }
            (None | Some(Data::Null), Some(_)) => ChangeKind::Added,
            (Some(old), Some(new)) if std::mem::discriminant(old) == std::mem::discriminant(new) => ChangeKind::Changed,
            (_, Some(_)) => ChangeKind::Retyped,
            (_, None) => ChangeKind::Removed,
        };
        let shown: Vec<String> = old.into_iter().chain(new).map(brief).collect();
        let change = Change::new(kind, Path::of(&self.trail), shown.join(" -> "));
        let list = self.list.map(|depth| Path::of(&self.trail[..depth]));
        self.changes.push(Change { old: old.cloned(), new: new.cloned(), ..change }.caused_by(list));
    }

    fn maps(&mut self, old: &Map, new: &Map) {
        let differing = old.iter().filter(|entry| new.get(&entry.key) != Some(&entry.value));
        let added = new.iter().filter(|entry| old.get(&entry.key).is_none());
        let mut keys: Vec<&Text> = differing.chain(added).map(|entry| &entry.key).collect();
        keys.sort_unstable();
        keys.into_iter().for_each(|key| self.below(key.clone(), old.get(key), new.get(key)));
    }

    /// Equal items are partners wherever they stand, and the others pair up in order. False if only the order differs.
    fn lists(&mut self, old: &[Value], new: &[Value]) -> bool {
        let [old_forms, new_forms] = [old, new].map(|items| items.iter().map(canonical_json).collect::<Vec<_>>());
        let mut waiting = HashMap::<&str, VecDeque<usize>>::default();
        new_forms.iter().enumerate().for_each(|(at, form)| waiting.entry(form).or_default().push_back(at));
        let is_gone = |at: &usize| waiting.get_mut(old_forms[*at].as_str()).and_then(VecDeque::pop_front).is_none();
        let gone: Vec<usize> = (0..old.len()).filter(is_gone).collect();
        let mut come: Vec<usize> = waiting.into_values().flatten().collect();
        come.sort_unstable();
        let outer = self.list;
        self.list = outer.or(Some(self.trail.len()));
        for turn in 0..gone.len().max(come.len()) {
            let (from, to) = (gone.get(turn), come.get(turn));
            let index = ecow::eco_format!("{}", from.or(to).unwrap_or(&0));
            self.below(index, from.map(|at| &old[*at]), to.map(|at| &new[*at]));
        }
        self.list = outer;
        !gone.is_empty() || !come.is_empty() || old_forms == new_forms
    }

    /// The changes, as what the schema makes of them.
    fn classified(mut self) -> Checked<Vec<Change>> {
        let Some(record) = self.old.or(self.new).filter(|_| !self.changes.is_empty()) else { return Ok(Vec::new()) };
        let Some(collection) = record.definition() else { return Ok(self.changes) };
        let sites = sites::all(record);
        let mut by_keys = HashMap::<&[Text], Vec<&Site<'_>>>::default();
        sites.iter().for_each(|site| by_keys.entry(&site.keys).or_default().push(site));
        let mut classified = Vec::with_capacity(self.changes.len());
        for mut change in std::mem::take(&mut self.changes) {
            let keys = change.path.keys().unwrap_or_default().split_off(RECORD_DEPTH);
            if collection.stamp.as_ref() == Some(&keys) {
                continue;
            }
            let sites = by_keys.get(&keys[..]).map_or(&[][..], Vec::as_slice);
            let is_name = collection.key.as_ref() == Some(&keys) || keys == ["$file"];
            if change.kind == ChangeKind::Changed && is_name {
                change.kind = ChangeKind::Renamed;
            } else if change.kind == ChangeKind::Changed && sites.iter().any(|site| !site.is_kept_in(&change.new)) {
                change.kind = ChangeKind::Redirected;
            }
            change.bump = change.kind.bump();
            if is_name || keys.is_empty() {
                let names = [Path::of(&["$file"])].into_iter().chain(collection.key.as_deref().map(Path::of));
                change.causes.extend(names.map(|field| Path::of(&self.trail).join(&field.0)));
            }
            change.causes.extend(sites.iter().flat_map(|site| self.bearers(record, site)));
            if collection.derived.iter().any(|derived| keys.starts_with(&derived.field)) {
                change.is_automatic = true;
                change.bump = if is_name { change.bump } else { Bump::Patch };
            }
            change.reclassify(record.schemas.near, &collection.name)?;
            classified.push(change);
        }
        Ok(classified)
    }

    /// The nodes that can bear the name that a reference gives.
    fn bearers(&self, record: &Record<'_>, site: &Site<'_>) -> Vec<Path> {
        let name = [Segment::Key(site.name().into())];
        let bearer = |target: &Target| match target {
            Target::Keys(collection) => Path::of(std::slice::from_ref(collection)).join(&name),
            Target::Values(..) => target.path(&record.collection),
            Target::Local(path) => {
                let is_keyed = path.keys().and_then(|keys| lookup(&record.data, &keys)?.as_map()).is_some();
                Path::of(&self.trail).join(&path.0).join(if is_keyed { &name } else { &[] })
            }
        };
        site.reference.targets.iter().map(bearer).collect()
    }
}

impl Site<'_> {
    /// Whether it names the same once its node has a new value.
    fn is_kept_in(&self, new: &Option<Value>) -> bool {
        let names_it = |text: &str| self.reference.form.names_in(text).into_iter().any(|at| text[at] == *self.name());
        self.reference.by_key || new.as_ref().and_then(Value::as_str).is_some_and(names_it)
    }
}
