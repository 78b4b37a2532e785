//! A run in which records depend on each other.
//!
//! Each file is read once, and its records become the rows of a table. Their texts lie in the host's spool, and each
//! pass over the table parses those that it needs again, so memory is bounded by the number of records and names.

mod audit;
mod cascade;
mod deliver;
mod effects;
mod glance;
mod ids;
mod load;
mod moves;
mod names;
mod operate;
mod output;
mod private;
mod promises;
mod put;
mod recent;
mod relink;
mod remap;
mod row;
mod schedule;
pub(crate) mod sites;
mod stages;
mod table;
mod twins;
mod vacancy;

use foldhash::HashSet;
use restow_document::Text;

pub use ids::{IdChange, KeptIds};

pub(crate) use put::new_record;

use self::table::{Halted, Pass, Table};
use crate::run::{Host, Run, Spooled, Step, Tally, Task};
use crate::schema::Landmarks;

/// Carries out a run. Gives what it found, and the ids that it changed.
pub(crate) fn run(run: &Run<'_>, host: &dyn Host, listings: &[Vec<Text>]) -> (Tally, Vec<Spooled>) {
    let mut table = Table::load(run, host, listings);
    let mut skipped = HashSet::default();
    loop {
        let loaded = run.skips_invalid().then(|| (table.rows.clone(), table.tally().clone()));
        let halted = table.carry_out().is_err();
        let tally = std::mem::take(&mut *table.tally());
        // Leaving a file alone changes what the others refer to, so the run starts again without it.
        let Some((rows, mut fresh)) = loaded.filter(|_| halted && !tally.is_cut_short) else {
            return (tally, table.ids.finish());
        };
        let before = skipped.len();
        for problem in &tally.errors {
            let file = problem.location.as_ref().filter(|at| at.store.is_some()).map(|at| at.file.clone());
            if file.is_some_and(|file| skipped.insert(file)) {
                fresh.skip(problem.clone());
            }
        }
        if skipped.len() == before {
            return (tally, Vec::new());
        }
        table.restart(rows, fresh, &skipped);
    }
}

impl<'a> Table<'a> {
    fn carry_out(&mut self) -> Pass {
        if let Task::Put { collection, record } = self.run.task {
            return self.put(collection, record);
        }
        let known = self.audit_source()?;
        match self.run.task {
            Task::Verify => return Ok(()),
            Task::Move { moves, .. } => self.change(None, |table| table.move_files(moves))?,
            // Ids that an earlier run gave may have to reach a store that has no migration pending.
            _ if self.run.steps.is_empty() => self.change(None, |_| Ok(()))?,
            _ => self.take_steps()?,
        }
        self.conclude(&known)
    }

    fn take_steps(&mut self) -> Pass {
        let (landmarks, mut rest) = (Landmarks::of(self.run.schemas()), &self.run.steps[..]);
        while let Some(step) = rest.first() {
            let private = rest.iter().take_while(|step| self.is_private(step, &landmarks)).count();
            match private {
                0 => self.change(Some(step), |table| table.operate(step, &landmarks))?,
                _ => self.advance_alone(&rest[..private])?,
            }
            rest = &rest[private.max(1)..];
        }
        Ok(())
    }

    /// Changes some records, and then all that follows from it.
    fn change(&mut self, step: Option<&'a Step<'a>>, change: impl FnOnce(&mut Self) -> Result<(), Halted>) -> Pass {
        self.begin(step);
        change(self)?;
        let linked = self.relink(None)?;
        self.merge_twins()?;
        self.catch_up()?;
        self.cascade()?;
        self.relink(linked.as_deref())?;
        self.check_preserved()?;
        self.end();
        Ok(())
    }

    fn conclude(&mut self, known: &audit::Known) -> Pass {
        let files = self.assemble()?;
        self.audit_result(known)?;
        self.proofs = Vec::new();
        if self.run.writes() { self.stage(&files) } else { Ok(()) }
    }
}
