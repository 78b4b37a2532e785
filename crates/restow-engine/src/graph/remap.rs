//! Names that have changed, and making references follow them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use restow_document::Text;

use super::names::{Bearer, Index, NameId, Namespaces, Offer};
use super::row::RowId;
use super::sites::{self, Site};
use super::table::{Pass, Table};
use crate::Diagnostic;
use crate::record::Record;
use crate::tree::Edited;

/// One bearer's new name.
pub(super) struct Rename {
    pub(super) old: Offer,
    pub(super) new: Text,
}

/// The new names among those of an index.
#[derive(Default)]
pub(super) struct Renames {
    pub(super) before: Index,
    /// A tree, since a hash table of a million would take half as much again, and more while it doubles.
    new: BTreeMap<NameId, NewName>,
}

struct NewName {
    name: Text,
    /// How many bearers gave up the old name.
    bearers: u32,
    /// They did not all take this one.
    is_ambiguous: bool,
}

impl Namespaces {
    /// Pairs the names that a record had and has by what bears them.
    pub(super) fn renames(&self, before: &[Offer], after: &[Offer]) -> Vec<Rename> {
        let mut now = HashMap::<Bearer, &Offer>::default();
        now.extend(after.iter().filter(|offer| offer.bearer != Bearer::Unknown).map(|offer| (offer.bearer, offer)));
        let mut renames = Vec::new();
        for (old, new) in before.iter().filter_map(|old| Some((old, *now.get(&old.bearer)?))) {
            if old.name == new.name {
                continue;
            }
            renames.push(Rename { old: old.clone(), new: new.name.clone() });
            // The references may have moved too, to a declaration or a scope that knows only where the name is now.
            let id = NameId::new(&self.get(new.namespace).label, &new.scope, &old.name);
            if (old.namespace, &old.scope) != (new.namespace, &new.scope) && !before.iter().any(|other| other.id == id)
            {
                renames
                    .push(Rename { old: Offer { id, name: old.name.clone(), ..new.clone() }, new: new.name.clone() });
            }
        }
        renames
    }
}

impl Renames {
    pub(super) fn new(before: Index) -> Self {
        Self { before, new: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, old: NameId, name: Text) {
        let known =
            self.new.entry(old).or_insert_with(|| NewName { name: name.clone(), bearers: 0, is_ambiguous: false });
        known.bearers += 1;
        known.is_ambiguous |= known.name != name;
    }

    /// Makes a record's references follow. Returns whether any did.
    pub(super) fn apply<'a>(
        &self,
        namespaces: &Namespaces,
        at: RowId,
        record: &mut Record<'a>,
        wanted: impl Fn(&Site<'a>) -> bool,
    ) -> Edited<bool> {
        if self.new.is_empty() {
            return Ok(false);
        }
        let seen = record.clone();
        let outlook = namespaces.outlook(at, &seen)?;
        sites::rewrite(record, |_, site| {
            let mut ids = outlook.ids(site.reference, site.name()).filter(|_| wanted(site));
            let Some(id) = ids.find(|id| self.before.has(*id) || self.new.contains_key(id)) else { return Ok(None) };
            match self.new.get(&id) {
                // While anything still bears the old name, the reference means that.
                Some(new) if self.before.holders(id).nth(new.bearers as usize).is_some() => Ok(None),
                Some(new) if new.is_ambiguous => {
                    let message = format!("`{}` names several things, which do not get the same new name", site.name());
                    Err(Diagnostic::new("ambiguous-reference", message).with_hint("give them distinct names first"))
                }
                new => Ok(new.map(|new| new.name.clone())),
            }
        })
    }
}

impl<'a> Table<'a> {
    /// Makes the references of every record follow, where `wanted`.
    pub(super) fn remap(&mut self, renames: &Renames, wanted: impl Fn(&Site<'a>) -> bool + Sync) -> Pass {
        if !renames.new.is_empty() {
            self.rewrite_references(|table, at, record| renames.apply(&table.namespaces, at, record, &wanted));
        }
        self.checkpoint()
    }

    /// Lets `rewrite` change each record that can hold references.
    pub(super) fn rewrite_references(
        &mut self,
        rewrite: impl Fn(&Self, RowId, &mut Record<'a>) -> Edited<bool> + Sync,
    ) {
        let rewritten = self.each_record(
            |row| self.schemas(row).collections(&row.state.collection).any(|own| !own.references.is_empty()),
            |at, mut record, rewritten, tally| {
                if rewrite(self, at, &mut record)? {
                    rewritten.push((at, self.save(self.row(at).clone(), &mut record, tally)?));
                }
                Ok(())
            },
        );
        self.replace(rewritten);
    }
}
