//! What `verify` learns of a record while it loads it, so that a sound one is parsed and checked only once.

use super::names::{Index, NameId};
use super::row::RowId;
use super::sites;
use super::table::Table;
use crate::bindings::Isolated;
use crate::record::Record;
use crate::run::Task;
use crate::schema::{Dangling, Reference, Target};
use crate::validate;

/// A record that is sound by itself, and what the index must still confirm.
pub(super) struct Glance {
    pub(super) offers: Vec<NameId>,
    /// The key, if it must be unique.
    key: Option<NameId>,
    /// What its references name, each under its first target.
    needs: Vec<NameId>,
}

impl Glance {
    /// Whether nothing is wrong with the record. If something may be, the audit takes a full look.
    pub(super) fn is_confirmed(&self, at: RowId, index: &Index) -> bool {
        self.key.is_none_or(|key| index.holders(key).next() == Some(at)) && self.needs.iter().all(|id| index.has(*id))
    }
}

impl<'a> Table<'a> {
    /// None for a record that has a problem, or cannot be checked before all are loaded.
    pub(super) fn glance(&self, record: &Record<'a>, store: usize, is_derived: bool) -> Option<Glance> {
        let is_wanted =
            matches!(self.run.task, Task::Verify) && !self.run.reads_links && !self.run.stores[store].is_frozen;
        let is_local =
            |reference: &Reference| reference.targets.iter().any(|target| matches!(target, Target::Local(_)));
        let collection =
            record.definition().filter(|own| is_wanted && !own.follows() && !own.references.iter().any(is_local))?;
        let problems =
            if is_derived { validate::check(record, collection, &Isolated) } else { self.run.check(record, &Isolated) };
        if !problems.is_empty() {
            return None;
        }
        // Only names inside a record depend on its row, which it does not have yet.
        let offers = self.namespaces.offers(RowId::MAX, record).ok()?;
        let key =
            offers.iter().find(|offer| offer.bearer == super::names::Bearer::Record && collection.has_unique_keys());
        let mut needs = Vec::new();
        for reference in collection.references.iter().filter(|reference| reference.dangling != Dangling::Keep) {
            let outlook = self.namespaces.outlook(RowId::MAX, record).ok()?;
            for site in sites::of(record, reference).ok()? {
                needs.extend(outlook.ids(reference, site.name()).next());
            }
        }
        self.host.visit(record);
        Some(Glance { key: key.map(|offer| offer.id), offers: offers.iter().map(|offer| offer.id).collect(), needs })
    }
}
