//! What a migration promises of its result: that its new edges lead somewhere, and that `preserve` holds.

use foldhash::{HashMap, HashSet};
use restow_document::{Text, Value};

use super::row::{Kind, RowId};
use super::table::{Pass, Table};
use crate::Diagnostic;
use crate::diagnostic::refuse;
use crate::migrate::Preserved;
use crate::path::{Path, child, lookup, scalar_text};
use crate::plan::{Action, MOST_REPORTED, Operation, PathIndex, RECORD_DEPTH};
use crate::record::Schemas;
use crate::run::Step;

impl<'a> Table<'a> {
    /// The edges that a step made, unless a later operation may have renamed their target. Those the audit checks.
    fn new_edges(&self, step: &Step<'a>) -> Vec<(&'a Operation, &'a [Text])> {
        let (mut edges, mut moved_later) = (Vec::new(), PathIndex::default());
        let numbered: Vec<_> = step.numbered().skip_while(|(_, operation)| !operation.is_edge()).collect();
        for (number, operation) in numbered.into_iter().rev() {
            match &operation.action {
                Action::AddEdge(to) if self.tally().hits_of(number).matched > 0 => {
                    edges.extend(moved_later.overlapping(&Path::of(to).0).is_none().then_some((operation, &to[..])));
                }
                Action::Rename(_) | Action::Set(_) | Action::Transform { .. } => {
                    moved_later.insert(&operation.target.0, ())
                }
                _ => {}
            }
        }
        edges.reverse();
        edges
    }

    /// Refuses each new edge whose target is not there.
    pub(super) fn check_edges(&self, step: &Step<'a>) -> Pass {
        let edges = self.new_edges(step);
        let mut by_record = HashMap::<&[Text], Vec<&[Text]>>::default();
        edges.iter().for_each(|(_, to)| by_record.entry(&to[..RECORD_DEPTH]).or_default().push(to));
        let reached = self.each_record(
            |row| !by_record.is_empty() && !row.state.collection.is_empty(),
            |_, record, reached, _| {
                let own = by_record.get(&record.canonical_name()[..]);
                let mut listed = HashMap::default();
                reached.extend(
                    own.into_iter().flatten().filter(|to| has_node(&record.data, &to[RECORD_DEPTH..], &mut listed)),
                );
                Ok(())
            },
        );
        let reached: HashSet<&[Text]> = reached.into_iter().collect();
        let astray = edges.iter().filter(|(_, to)| !reached.contains(to)).take(MOST_REPORTED).map(|(operation, to)| {
            let message = format!("the edge leads to `{}`, which is not there", Path::of(to));
            step.operations.blame(operation, Diagnostic::new("edge-to-nothing", message))
        });
        self.or_halt(refuse(astray.collect()))
    }

    pub(super) fn check_preserved(&self) -> Pass {
        let step = self.step.filter(|step| !step.preserve().is_empty());
        let Some((step, migration)) = step.and_then(|step| Some((step, step.migration?))) else { return Ok(()) };
        self.each(0..self.before.len() as RowId, |at, _: &mut Vec<()>, _| {
            let (row, before) = (self.row(at), &self.state_before(at));
            if !row.is_in_step || matches!(row.state.kind, Kind::Merged(_) | Kind::Dropped) {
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

/// Whether a node is there. Below a name or a list of names, the last key is a name. `listed` remembers those.
fn has_node<'k>(root: &Value, keys: &'k [Text], listed: &mut HashMap<&'k [Text], HashSet<Text>>) -> bool {
    let Some((name, parent)) = keys.split_last() else { return true };
    let Some(holder) = lookup(root, parent) else { return false };
    if holder.as_map().is_some() {
        return child(holder, name).is_some();
    }
    let items = holder.as_list().unwrap_or(std::slice::from_ref(holder));
    listed.entry(parent).or_insert_with(|| items.iter().filter_map(scalar_text).collect()).contains(name)
}
