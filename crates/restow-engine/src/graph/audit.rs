//! Checks the table before and after a change: each record by its schema, and its keys and references by the index.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};
use restow_document::Text;

use super::names::{Index, Lookup, NameId, key_hash};
use super::row::{Kind, Row, RowId};
use super::sites;
use super::table::{Pass, Table};
use crate::Diagnostic;
use crate::bindings::Isolated;
use crate::derive::{Deriver, Proofs};
use crate::diagnostic::refuse;
use crate::links::Site;
use crate::path::Path;
use crate::record::{MOST_PER_RECORD, Record};
use crate::run::{Tally, Task, note_broken_links};
use crate::schema::{Dangling, Target};
use crate::tree::Edited;
use crate::validate::is_mendable;

/// The problems that records had before the run, and that it need not mend.
#[derive(Default)]
pub(super) struct Known(HashSet<(RowId, u64)>);

impl Known {
    /// Those of all records but one, which must be wholly right.
    pub(super) fn without(mut self, at: RowId) -> Self {
        self.0.retain(|(row, _)| *row != at);
        self
    }
}

fn mark(at: RowId, problem: &Diagnostic) -> (RowId, u64) {
    (at, foldhash::quality::FixedState::default().hash_one(&problem.message))
}

/// A target that is missing on purpose, with a warning.
type Removal = (NameId, Diagnostic);

/// What the audit of the source keeps of a record.
enum Finding {
    Known((RowId, u64)),
    Removal(Removal),
    Proofs(RowId, Proofs),
}

impl<'a> Table<'a> {
    /// Checks the records as they were read.
    pub(super) fn audit_source(&mut self) -> Pass<Known> {
        // Among files that could not be read, references would only seem to dangle.
        let is_whole = self.tally().errors.is_empty();
        let is_final = matches!(self.run.task, Task::Verify);
        let (index, sites) = (self.index(), if is_final && self.run.reads_links { self.sites()? } else { Vec::new() });
        let is_open = |at: &RowId| {
            let row = self.row(*at);
            let is_confirmed = row.glance.as_ref().is_some_and(|glance| glance.is_confirmed(*at, &index));
            row.state.is_record() && !is_confirmed && (is_whole || !self.is_frozen(row))
        };
        let findings = self.each(self.all().filter(is_open).collect::<Vec<_>>(), |at, findings, tally| {
            let record = self.record(at)?;
            let (mut proofs, mut removals) = (Proofs::default(), Vec::new());
            let lookup = Lookup { table: self, index: &index, recent: None };
            let mut problems = self.run.prove(&record, &lookup, &mut proofs);
            if is_whole {
                problems.extend(self.check_graph(at, &record, &index, is_final, &mut removals)?);
            }
            let is_frozen = self.is_frozen(self.row(at));
            let (known, fatal): (Vec<_>, _) =
                problems.into_iter().partition(|problem| is_frozen || (self.run.is_one_off() && is_mendable(problem)));
            if is_final && !is_frozen && fatal.is_empty() {
                self.accept(at, &record, &sites, tally);
            }
            findings.extend(known.iter().map(|problem| Finding::Known(mark(at, problem))));
            if is_final {
                findings.extend(removals.into_iter().map(Finding::Removal));
            } else if !proofs.is_empty() {
                findings.push(Finding::Proofs(at, proofs));
            }
            refuse(fatal)
        });
        let (mut known, mut removals) = (Known::default(), Vec::new());
        for finding in findings {
            match finding {
                Finding::Known(mark) => known.0.extend([mark]),
                Finding::Removal(removal) => removals.push(removal),
                Finding::Proofs(at, proofs) => self.keep_proofs(at, proofs),
            }
        }
        self.count_removals(removals);
        self.checkpoint().map(|()| known)
    }

    /// Checks the records as the run would leave them, and counts what it did.
    pub(super) fn audit_result(&self, known: &Known) -> Pass {
        self.audit_rows(known, &self.index(), |_| true)
    }

    pub(super) fn audit_rows(&self, known: &Known, index: &Index, wanted: impl Fn(&Row<'a>) -> bool + Sync) -> Pass {
        let removals = self.each_record(wanted, |at, record, removals, tally| {
            let row = self.row(at);
            let is_changed = row.is_edited || self.has_moved(row);
            let follows = record.definition().is_some_and(|collection| collection.follows());
            let mut problems = match is_changed || row.has_new_schema || follows {
                true => self.run.prove(&record, &Lookup { table: self, index, recent: None }, &mut self.proofs_of(at)),
                false => Vec::new(),
            };
            problems.extend(self.check_graph(at, &record, index, true, removals)?);
            let (remaining, new): (Vec<_>, Vec<_>) =
                problems.into_iter().partition(|problem| known.0.contains(&mark(at, problem)));
            if !new.is_empty() {
                self.reject(row);
                return refuse(self.run.of_result(new));
            }
            tally.warnings.extend(remaining.into_iter().filter(|_| is_changed));
            if !self.is_frozen(row) {
                self.count(row, &record, is_changed, tally);
                self.accept(at, &record, &[], tally);
            }
            Ok(())
        });
        self.count_removals(removals);
        self.count_departures();
        self.checkpoint()
    }

    fn count_departures(&self) {
        let counts = &mut self.tally().counts;
        for row in self.rows.iter().filter(|row| !row.is_new) {
            counts.removed += usize::from(matches!(row.state.kind, Kind::Removed));
            counts.merged += usize::from(matches!(row.state.kind, Kind::Merged(_)));
            counts.cosignatures_dropped += usize::from(matches!(row.state.kind, Kind::Dropped));
        }
    }

    fn accept(&self, at: RowId, record: &Record<'a>, sites: &[Site], tally: &mut Tally) {
        if let Some(site) = self.store(&self.row(at).state.place.store).and_then(|store| sites.get(store)) {
            note_broken_links(site, record, tally);
        }
        if !self.run.writes() && self.row(at).glance.is_none() {
            self.host.visit(record);
        }
    }

    fn count(&self, row: &Row<'a>, record: &Record<'a>, is_changed: bool, tally: &mut Tally) {
        let deriver = record.definition().map(|collection| Deriver {
            collection,
            resolver: &Isolated,
            keyring: self.run.keyring,
        });
        let is_cosignature = deriver.is_some_and(|deriver| deriver.is_cosignature(record));
        let counts = &mut tally.counts;
        counts.created += usize::from(row.is_new);
        counts.changed += usize::from(is_changed && !row.is_new);
        counts.rekeyed +=
            usize::from(!row.is_new && !record.collection.is_empty() && row.first_key != key_hash(record));
        counts.signatures_remade += usize::from(row.signatures.remade && !row.signatures.lost);
        counts.signatures_lost += usize::from(row.signatures.lost);
        counts.cosignatures_remade += usize::from(row.signatures.cosignature_remade);
        counts.cosignatures_kept += usize::from(is_cosignature && !row.signatures.cosignature_remade);
    }

    fn count_removals(&self, removals: Vec<Removal>) {
        let distinct: HashMap<NameId, Diagnostic> = removals.into_iter().rev().collect();
        let mut tally = self.tally();
        tally.counts.content_removed = distinct.len();
        tally.warnings.extend(distinct.into_values());
    }

    /// Hands a result that is refused to the host.
    pub(super) fn reject(&self, row: &Row<'a>) {
        self.host.unspool(row.state.text).into_iter().for_each(|text| self.reject_text(row, &text));
    }

    pub(super) fn reject_text(&self, row: &Row<'a>, text: &str) {
        if let Some(store) = self.store(&row.state.place.store).filter(|store| !self.run.stores[*store].is_frozen) {
            self.host.reject(crate::run::FileRef { store, path: &row.state.place.file, is_record: true }, text);
        }
    }

    /// What is wrong with a record's key and references. Records that would merge are wrong only if `is_final`.
    fn check_graph(
        &self,
        at: RowId,
        record: &Record<'a>,
        index: &Index,
        is_final: bool,
        removals: &mut Vec<Removal>,
    ) -> Edited<Vec<Diagnostic>> {
        let Some(collection) = record.definition() else { return Ok(Vec::new()) };
        let (outlook, mut problems) = (self.namespaces.outlook(at, record)?, Vec::new());
        if collection.has_unique_keys()
            && (is_final || !self.run.collections().any(|own| own.name == collection.name && own.merge.is_some()))
            && let Some((key, id)) = outlook.key()
            && let Some(first) = index.holders(id).next().filter(|first| *first != at)
        {
            let message = format!("the key `{key}` is also that of {}", self.shown(self.row(first)).file);
            let problem = Diagnostic::new("duplicate-record", message).with_hint("give one of the two another key");
            problems.push(record.blame(collection.key.as_deref().unwrap_or_default(), problem));
        }
        for reference in collection.references.iter().filter(|reference| reference.dangling != Dangling::Keep) {
            for site in sites::of(record, reference)? {
                let name = site.name();
                let catches_up =
                    || !is_final && self.kept_ids().is_some_and(|kept| kept.latest(&site, &outlook, index).is_some());
                if problems.len() >= MOST_PER_RECORD
                    || outlook.ids(reference, name).any(|id| index.has(id))
                    || catches_up()
                {
                    continue;
                }
                let removal = match &reference.dangling {
                    // A removal may name its target bare, or as the reference is written.
                    Dangling::RemovedBy(removals) => [name, &reference.form.spell(name)]
                        .into_iter()
                        .map(|name| outlook.id(removals, name))
                        .find(|id| index.has(*id)),
                    Dangling::Keep | Dangling::Refuse => None,
                };
                match removal {
                    Some(id) => {
                        let message = format!("`{name}` was removed on purpose; the reference to it stays");
                        removals.push((id, record.blame(&site.keys, Diagnostic::new("content-removed", message))));
                    }
                    None => problems.push(record.blame(&site.keys, dangling(name, &site.keys, &reference.targets))),
                }
            }
        }
        Ok(problems)
    }
}

fn dangling(name: &str, keys: &[Text], targets: &[Target]) -> Diagnostic {
    let targets: Vec<String> = targets.iter().map(Target::to_string).collect();
    Diagnostic::new(
        "dangling-reference",
        format!("`{}` refers to `{name}`, which is not in `{}`", Path::of(keys), targets.join("` or `")),
    )
    .with_hint("mend or remove the reference, or declare it with `dangling: keep`")
}
