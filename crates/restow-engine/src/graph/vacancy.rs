//! A record may be renamed only to a key that is free at that point of the plan.
//!
//! Records go through a stage one by one, so none sees the others. Without this check, a later operation on the key
//! would reach both records, and a removal would lose both.

use foldhash::HashMap;

use super::row::RowId;
use super::table::{Pass, Table};
use crate::Diagnostic;
use crate::diagnostic::refuse;
use crate::migrate::Address;
use crate::path::Path;
use crate::plan::MOST_REPORTED;

/// A record takes an address, or leaves it.
pub(super) struct Tenancy {
    /// The place of the operation that does it; none for where the stage finds the record.
    pub(super) operation: Option<usize>,
    pub(super) arrives: bool,
    pub(super) address: Address,
    pub(super) row: RowId,
}

impl Table<'_> {
    pub(super) fn check_vacancies(&self, mut tenancies: Vec<Tenancy>) -> Pass {
        let Some(step) = self.step else { return Ok(()) };
        // An operation moves all of its records at once, so that two may trade places.
        tenancies.sort_by_key(|tenancy| (tenancy.operation, tenancy.arrives));
        let (mut tenants, mut problems) = (HashMap::<&Address, usize>::default(), Vec::new());
        for Tenancy { operation, arrives, address, row } in &tenancies {
            let count = tenants.entry(address).or_default();
            *count = if *arrives { *count + 1 } else { count.saturating_sub(1) };
            let rename = operation.map(|at| &step.operations.list()[at]).filter(|own| own.renames_record());
            let (row, Address { collection, key, .. }) = (self.row(*row), address);
            let may_share = || {
                self.schemas(row)
                    .collections(collection)
                    .any(|own| own.scope.is_some() || own.merge.is_some() || own.numbers_lines())
            };
            if let Some(rename) =
                rename.filter(|_| *arrives && *count > 1 && problems.len() < MOST_REPORTED && !may_share())
            {
                let message = format!(
                    "the record would become `{}`, which is there already",
                    Path::of(&[collection.clone(), key.clone()])
                );
                let problem = Diagnostic::new("already-exists", message).with_hint("remove or rename that one first");
                problems.push(problem.at(self.location(row)).caused_by(rename.id.clone()));
            }
        }
        self.or_halt(refuse(problems))
    }
}
