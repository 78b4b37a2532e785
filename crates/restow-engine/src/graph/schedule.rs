//! The order in which records can be derived, and the cycles that leave none.

use foldhash::HashMap;

use super::names::{Index, NameId};
use super::row::{Row, RowId};
use super::sites;
use super::table::{Pass, Table};
use crate::Diagnostic;
use crate::bindings::Isolated;
use crate::derive::Deriver;

/// The order in which rows can be derived.
pub(super) struct Schedule {
    /// Each row, and one that refers to it. Sorted.
    pub(super) edges: Vec<(RowId, RowId)>,
    pub(super) nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub(super) key: Option<NameId>,
    /// How many of its targets are still to be derived.
    pub(super) waiting: u32,
    pub(super) is_cosignature: bool,
    /// One of its targets has changed.
    pub(super) is_stirred: bool,
    pub(super) has_lost_target: bool,
}

enum Finding {
    Node(RowId, Option<NameId>, bool),
    Edge(RowId, RowId),
    /// It looks into a record that derives nothing, and that has changed.
    Stirred(RowId),
}

impl Schedule {
    pub(super) fn dependents(&self, target: RowId) -> std::ops::Range<usize> {
        self.edges.partition_point(|edge| edge.0 < target)..self.edges.partition_point(|edge| edge.0 <= target)
    }

    pub(super) fn stir_dependents(&mut self, target: RowId, is_lost: bool) {
        for edge in self.dependents(target) {
            let node = &mut self.nodes[self.edges[edge].1 as usize];
            node.is_stirred = true;
            node.has_lost_target |= is_lost;
        }
    }
}

impl<'a> Table<'a> {
    pub(super) fn schedule(&self, index: &Index) -> Pass<Schedule> {
        let findings = self.each(self.all(), |at, findings, _| {
            let Some(collection) = self.deriving(self.row(at)) else { return Ok(()) };
            let record = self.settled_record(at)?;
            let outlook = self.namespaces.outlook(at, &record)?;
            let (key, follows) = (outlook.key().map(|(_, id)| id), collection.follows());
            let deriver = Deriver { collection, resolver: &Isolated, keyring: self.run.keyring };
            findings.push(Finding::Node(at, key, deriver.is_cosignature(&record)));
            for site in sites::all(&record).iter().filter(|site| site.reference.hashed) {
                let mut meanings =
                    site.reference.targets.iter().map(|target| (target, outlook.id(target, site.name())));
                let Some((target, id)) = meanings.find(|(_, id)| index.has(*id)) else { continue };
                findings.extend(index.holders(id).filter_map(|holder| match self.deriving(self.row(holder)) {
                    Some(own) => {
                        (own.derives_names_of(target) || (follows && holder != at)).then_some(Finding::Edge(holder, at))
                    }
                    None => (follows && self.row(holder).is_stale).then_some(Finding::Stirred(at)),
                }));
            }
            Ok(())
        });
        let mut schedule = Schedule { edges: Vec::new(), nodes: vec![Node::default(); self.rows.len()] };
        for finding in findings {
            match finding {
                Finding::Node(at, key, is_cosignature) => {
                    let node = &mut schedule.nodes[at as usize];
                    (node.key, node.is_cosignature) = (key, is_cosignature);
                }
                Finding::Edge(target, dependent) => {
                    schedule.edges.push((target, dependent));
                    schedule.nodes[dependent as usize].waiting += 1;
                }
                Finding::Stirred(at) => schedule.nodes[at as usize].is_stirred = true,
            }
        }
        schedule.edges.sort_unstable();
        self.checkpoint().map(|()| schedule)
    }

    /// Fails if a record that must be derived never got its turn, and lists the cycle that it waits for.
    pub(super) fn refuse_cycle(&self, schedule: &Schedule) -> Pass {
        let waits = |at: RowId| schedule.nodes[at as usize].waiting > 0;
        let is_due = |at: &RowId| waits(*at) && (self.row(*at).is_stale || schedule.nodes[*at as usize].is_stirred);
        let Some(mut at) = self.all().find(is_due) else { return Ok(()) };
        let awaited: HashMap<RowId, RowId> = schedule
            .edges
            .iter()
            .filter(|(target, _)| waits(*target))
            .map(|(target, dependent)| (*dependent, *target))
            .collect();
        let (mut path, mut seen) = (Vec::new(), HashMap::default());
        while !seen.contains_key(&at) {
            seen.insert(at, path.len());
            path.push(at);
            at = awaited.get(&at).copied().unwrap_or(at);
        }
        let cycle = &path[seen.get(&at).copied().unwrap_or(0)..];
        let name = |row: &Row<'a>| match row.state.place.ordinal {
            Some(_) => format!("{}:{}", self.shown(row).file, row.line),
            None => self.shown(row).file.to_string(),
        };
        let mut files: Vec<String> = cycle.iter().take(20).map(|at| name(self.row(*at))).collect();
        files.extend((cycle.len() > 20).then(|| format!("({} more)", cycle.len() - 20)));
        files.extend(files.first().cloned());
        let problem = Diagnostic::new(
            "reference-cycle",
            format!("no ids can satisfy this cycle of references: {}", files.join(" -> ")),
        )
        .with_hint("break the cycle, or declare a reference that no id covers with `hashed: false`");
        self.or_halt(Err(problem.at(self.location(self.row(at)))))
    }
}
