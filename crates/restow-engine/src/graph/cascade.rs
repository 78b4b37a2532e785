//! New ids in dependency order: each record is derived after those that it refers to, in waves and with no recursion.

use foldhash::HashMap;
use restow_document::Text;

use super::ids::{IdChange, IdLog};
use super::names::{Bearer, Lookup, NameId};
use super::remap::Renames;
use super::row::{Kind, Row, RowId};
use super::schedule::{Node, Schedule};
use super::sites::Site;
use super::table::{BATCH, Pass, Table};
use crate::Diagnostic;
use crate::bindings::{Bindings, Isolated};
use crate::canonical::brief;
use crate::derive::{Deriver, Proofs};
use crate::expr::compare;
use crate::record::{Record, Schemas};
use crate::run::Tally;
use crate::schema::Collection;
use crate::tree::Edited;

/// What deriving one row gave.
struct Derivation<'a> {
    row: Row<'a>,
    key: Option<NameId>,
    /// Each name that changed: its old id, the name, and its new id.
    renames: Vec<(NameId, Text, NameId)>,
    log: String,
    proofs: Proofs,
}

/// What the waves have done so far.
struct Progress {
    renames: Renames,
    /// Who has each key of a finished row, and each name that is new.
    holders: HashMap<NameId, RowId>,
    /// Only `merge` and `follow` ask for those.
    needs_holders: bool,
}

impl<'a> Table<'a> {
    /// The collection that derives for a row, or merges it.
    pub(super) fn deriving(&self, row: &Row<'a>) -> Option<&'a Collection> {
        let collection = self.run.schema(row.version as usize).collection(&row.state.collection);
        collection.filter(|collection| row.state.is_record() && (collection.derives() || collection.merge.is_some()))
    }

    /// A record under its own version alone.
    pub(super) fn settled_record(&self, at: RowId) -> Edited<Record<'a>> {
        let schemas = Schemas::only(self.run.schema(self.row(at).version as usize));
        self.record(at).map(|record| record.under(schemas))
    }

    pub(super) fn cascade(&mut self) -> Pass {
        let follows = self.run.collections().any(|collection| collection.derives() && collection.follows());
        if !self.rows.iter().any(|row| row.is_stale && (follows || self.deriving(row).is_some())) {
            return Ok(());
        }
        let index = self.index();
        let mut schedule = self.schedule(&index)?;
        let needs_holders = follows || self.run.collections().any(|collection| collection.merge.is_some());
        let mut progress = Progress { renames: Renames::new(index), holders: HashMap::default(), needs_holders };
        let is_ready = |at: &RowId| schedule.nodes[*at as usize].waiting == 0 && self.deriving(self.row(*at)).is_some();
        let (mut cosignatures, mut ordinary): (Vec<RowId>, Vec<RowId>) =
            self.all().filter(is_ready).partition(|at| schedule.nodes[*at as usize].is_cosignature);
        while !ordinary.is_empty() || !cosignatures.is_empty() {
            // A co-signature covers its whole target, so it waits until every merge that can concern that is decided.
            let wave = std::mem::take(if ordinary.is_empty() { &mut cosignatures } else { &mut ordinary });
            wave.chunks(BATCH).try_for_each(|batch| self.derive_batch(batch, &mut schedule, &mut progress))?;
            for edge in wave.iter().flat_map(|at| schedule.dependents(*at)).collect::<Vec<_>>() {
                let dependent = schedule.edges[edge].1;
                let node = &mut schedule.nodes[dependent as usize];
                node.waiting -= 1;
                if node.waiting == 0 {
                    (if node.is_cosignature { &mut cosignatures } else { &mut ordinary }).push(dependent);
                }
            }
        }
        self.checkpoint()?;
        self.refuse_cycle(&schedule)?;
        let flushed = self.ids.flush(self.host);
        self.or_halt(flushed)?;
        let renames = progress.renames;
        drop((schedule, progress.holders));
        self.remap_unhashed(&renames)
    }

    fn remap_unhashed(&mut self, renames: &Renames) -> Pass {
        if self.run.schemas().flat_map(|schema| schema.references()).any(|(_, reference)| !reference.hashed) {
            self.rewrite_references(|table, at, record| {
                record.schemas = Schemas::only(table.run.schema(table.row(at).version as usize));
                renames.apply(&table.namespaces, at, record, |site| !site.reference.hashed)
            });
        }
        self.checkpoint()
    }

    fn derive_batch(&mut self, batch: &[RowId], schedule: &mut Schedule, progress: &mut Progress) -> Pass {
        let derivations = self.each(batch, |at, derivations, tally| {
            derivations.push((*at, self.derive(*at, schedule.nodes[*at as usize], progress, tally)?));
            Ok(())
        });
        self.checkpoint()?;
        for (at, derivation) in derivations {
            let mut key = schedule.nodes[at as usize].key;
            if let Some(derivation) = derivation {
                let is_dropped = !derivation.row.state.is_record();
                if is_dropped
                    || !derivation.renames.is_empty()
                    || self.before.get(at as usize).is_none_or(|before| before.text != derivation.row.state.text)
                {
                    schedule.stir_dependents(at, is_dropped);
                }
                for (old, name, new) in derivation.renames {
                    progress.renames.add(old, name);
                    if progress.needs_holders && Some(new) != derivation.key {
                        progress.holders.entry(new).or_insert(at);
                    }
                }
                (self.rows[at as usize], key) = (derivation.row, derivation.key);
                self.keep_proofs(at, derivation.proofs);
                let logged = self.ids.add(&derivation.log, self.host);
                self.or_halt(logged)?;
            }
            // Other records that arrive at one key are left for the audit to refuse.
            let Some(key) = key.filter(|_| progress.needs_holders) else { continue };
            let rival = *progress.holders.entry(key).or_insert(at);
            if rival != at
                && let Some((survivor, other)) = self.or_halt(self.merge(rival, at))?
            {
                self.rows[other as usize].state.kind = Kind::Merged(survivor);
                progress.holders.insert(key, survivor);
                schedule.stir_dependents(other, false);
            }
        }
        Ok(())
    }

    /// None if the row stays as it is.
    fn derive(&self, at: RowId, node: Node, progress: &Progress, tally: &mut Tally) -> Edited<Option<Derivation<'a>>> {
        let mut row = self.row(at).clone();
        let Some(collection) = self.deriving(&row).filter(|_| row.is_stale || node.is_stirred) else { return Ok(None) };
        let dropped = |mut row: Row<'a>| {
            row.state.kind = Kind::Dropped;
            Ok(Some(Derivation { row, key: None, renames: Vec::new(), log: String::new(), proofs: Proofs::default() }))
        };
        if node.is_cosignature && node.has_lost_target {
            return dropped(row);
        }
        let mut record = self.settled_record(at)?;
        let before = self.namespaces.offers(at, &record)?;
        let is_hashed = |site: &Site<'_>| site.reference.hashed;
        let is_remapped = progress.renames.apply(&self.namespaces, at, &mut record, is_hashed)?;
        if !(row.is_stale || is_remapped || collection.follows()) {
            return Ok(None);
        }
        let lookup = Lookup { table: self, index: &progress.renames.before, recent: Some(&progress.holders) };
        let (deriver, mut proofs) =
            (Deriver { collection, resolver: &lookup, keyring: self.run.keyring }, self.proofs_of(at));
        let signatures = deriver.recompute(&mut record, &mut proofs)?;
        if signatures.dropped {
            return dropped(row);
        }
        row.signatures = row.signatures.and(signatures);
        let after = self.namespaces.offers(at, &record)?;
        let key = after
            .iter()
            .find(|offer| offer.bearer == Bearer::Record && collection.has_unique_keys())
            .map(|offer| offer.id);
        let (mut renames, mut log) = (Vec::new(), String::new());
        for rename in self.namespaces.renames(&before, &after) {
            let (namespace, old) = (self.namespaces.get(rename.old.namespace), rename.old);
            if namespace.target.collection().is_some() && !row.is_new {
                let (of, scope) = (namespace.label.clone(), old.scope.to_string());
                log += &IdLog::line(&IdChange { of, scope, old: old.name.to_string(), new: rename.new.to_string() });
            }
            renames.push((old.id, rename.new.clone(), NameId::new(&namespace.label, &old.scope, &rename.new)));
        }
        Ok(Some(Derivation { row: self.save(row, &mut record, tally)?, key, renames, log, proofs }))
    }

    /// Which of two records with one key survives, and which gives way. None if their collection does not merge.
    pub(super) fn merge(&self, first: RowId, second: RowId) -> Edited<Option<(RowId, RowId)>> {
        let Some(merge) = self.deriving(self.row(second)).and_then(|collection| collection.merge.as_ref()) else {
            return Ok(None);
        };
        let (first, second) = (first.min(second), first.max(second));
        let records = [self.settled_record(first)?, self.settled_record(second)?];
        let both = |expr| {
            Ok::<_, Diagnostic>([
                Bindings::new(&records[0], &Isolated).eval(expr)?,
                Bindings::new(&records[1], &Isolated).eval(expr)?,
            ])
        };
        let [ours, theirs] = both(&merge.same)?;
        if ours != theirs {
            let (key, other) = (records[1].key().unwrap_or_default(), &records[0].shown.file);
            let message = format!(
                "this record and {other} both have the key `{key}`, but `{}` gives {} and {}",
                merge.same.source().trim(),
                brief(&theirs),
                brief(&ours)
            );
            let problem = Diagnostic::new("merge-conflict", message)
                .with_hint("they are not the same fact; one of them must get another key");
            return Err(records[1].blame(&[], problem));
        }
        let is_second_first = match &merge.first {
            Some(order) if !self.row(second).is_new => both(order).map(|[ours, theirs]| compare(&theirs, &ours))?,
            _ => std::cmp::Ordering::Equal,
        };
        // In a tie, the one that needs no change stays.
        let is_changed = |at| self.row(at).is_edited || self.has_moved(self.row(at));
        Ok(Some(if is_second_first.then(is_changed(second).cmp(&is_changed(first))).is_lt() {
            (second, first)
        } else {
            (first, second)
        }))
    }
}
