//! The map from old to new ids, which lets a store that is migrated later catch up.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foldhash::HashMap;
use restow_document::Text;
use serde::{Deserialize, Serialize};

use super::names::{Index, NameId, Outlook};
use super::sites::{self, Site};
use super::table::{Pass, Table};
use crate::run::{Host, Spooled, Task};
use crate::schema::Target;
use crate::{Diagnostic, locked};

/// A derived id that a run replaced.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IdChange {
    /// What it is an id of, as a reference's `to` names that.
    pub of: String,
    /// The scope in which it is unique.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub scope: String,
    /// The id before.
    pub old: String,
    /// The id after.
    pub new: String,
}

/// The id changes of earlier runs.
#[derive(Default)]
pub struct KeptIds(HashMap<NameId, Text>);

impl KeptIds {
    /// Adds a change. A later one of the same id wins.
    pub fn add(&mut self, change: &IdChange) {
        self.0.insert(NameId::new(&change.of, &change.scope, &change.old), change.new.as_str().into());
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The latest id of a target that no longer has the one that a reference gives.
    pub(super) fn latest(&self, site: &Site<'_>, outlook: &Outlook<'_>, index: &Index) -> Option<Text> {
        self.successor(site.name(), &site.reference.targets, outlook, index)
    }

    /// Follows a name from change to change, until some record has it or the map ends.
    pub(super) fn successor(
        &self,
        name: &str,
        targets: &[Target],
        outlook: &Outlook<'_>,
        index: &Index,
    ) -> Option<Text> {
        let mut latest: Option<Text> = None;
        // Ids that come back, as when an edit is made and unmade, would otherwise be followed forever.
        for _ in 0..self.0.len().min(1000) {
            let ids: Vec<NameId> =
                targets.iter().map(|own| outlook.id(own, latest.as_deref().unwrap_or(name))).collect();
            match ids.iter().find_map(|id| self.0.get(id)) {
                Some(newer) if !ids.iter().any(|id| index.has(*id)) => latest = Some(newer.clone()),
                _ => break,
            }
        }
        latest.filter(|latest| latest != name)
    }

    /// The id that a name was changed to.
    pub(super) fn get(&self, id: NameId) -> Option<&Text> {
        self.0.get(&id)
    }
}

/// This run's changes, as JSON Lines in the spool.
#[derive(Default)]
pub(super) struct IdLog {
    spooled: Vec<Spooled>,
    lines: String,
}

impl IdLog {
    pub(super) fn line(change: &IdChange) -> String {
        serde_json::to_string(change).unwrap_or_default() + "\n"
    }

    pub(super) fn add(&mut self, lines: &str, host: &dyn Host) -> Result<(), Diagnostic> {
        self.lines.push_str(lines);
        if self.lines.len() < 1 << 20 { Ok(()) } else { self.flush(host) }
    }

    pub(super) fn flush(&mut self, host: &dyn Host) -> Result<(), Diagnostic> {
        if !self.lines.is_empty() {
            self.spooled.push(host.spool(&std::mem::take(&mut self.lines))?);
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Vec<Spooled> {
        self.spooled
    }
}

impl<'a> Table<'a> {
    pub(super) fn kept_ids(&self) -> Option<&'a KeptIds> {
        match self.run.task {
            Task::Migrate { kept_ids, .. } => Some(kept_ids).filter(|kept| !kept.is_empty()),
            _ => None,
        }
    }

    /// Makes references to ids that an earlier run replaced follow them.
    pub(super) fn catch_up(&mut self) -> Pass {
        let Some(kept) = self.kept_ids() else { return Ok(()) };
        let (index, followed) = (self.index(), Mutex::new(BTreeSet::new()));
        self.rewrite_references(|table, at, record| {
            let seen = record.clone();
            let outlook = table.namespaces.outlook(at, &seen)?;
            // An older record catches up when its own step comes, under the recipes of that.
            let row = table.row(at);
            let is_due = !table.is_frozen(row)
                && (row.is_in_step || table.step.is_none_or(|step| step.is_behind(row.version as usize)));
            sites::rewrite(record, |_, site| {
                let Some(new) = kept.latest(site, &outlook, &index).filter(|_| is_due) else { return Ok(None) };
                let mut targets = site.reference.targets.iter();
                if let Some(target) = targets.find(|target| kept.get(outlook.id(target, site.name())).is_some()) {
                    let (of, scope) = (target.to_string(), outlook.scope(target).to_owned());
                    let change = IdChange { of, scope, old: site.name().to_owned(), new: new.to_string() };
                    locked(&followed).insert(IdLog::line(&change));
                }
                Ok(Some(new))
            })
        });
        // Logging them again makes the run change every store's map. Whoever rolls back the run that gave these ids
        // then meets this one, which rests on it.
        let lines: String = std::mem::take(&mut *locked(&followed)).into_iter().collect();
        let logged = self.ids.add(&lines, self.host).and_then(|()| self.ids.flush(self.host));
        self.or_halt(logged)?;
        self.checkpoint()
    }
}
