//! Migrations that no other record can notice. However many follow each other, they share one pass.

use super::table::{Pass, Table};
use crate::plan::Operation;
use crate::run::{Step, advance};
use crate::schema::{Collection, Landmarks};

/// Whether a record has the same file, collection and key under both.
fn is_placed_alike(old: &Collection, new: &Collection) -> bool {
    (&old.name, &old.stores, &old.key) == (&new.name, &new.stores, &new.key)
        && old.files.included() == new.files.included()
        && old.files.excluded().eq(new.files.excluded())
}

impl<'a> Table<'a> {
    /// Whether a step changes each record alone, and leaves nothing to follow from that.
    pub(super) fn is_private(&self, step: &Step<'a>, landmarks: &Landmarks) -> bool {
        let Some(schemas) = step.migration.map(|migration| migration.schemas) else { return false };
        let is_inert = |own: &Collection| !own.derives() && own.merge.is_none() && own.url.is_none();
        let is_local = |operation: &Operation| {
            !(operation.follows()
                || operation.is_edge()
                || operation.moves_files()
                || operation.changes_any(&landmarks.names))
        };
        self.kept_ids().is_none()
            && self.run.collections().all(is_inert)
            && schemas.far.collections.len() == schemas.near.collections.len()
            && schemas.far.all().zip(schemas.near.all()).all(|(old, new)| is_placed_alike(old, new))
            && step.operations.list().iter().all(is_local)
    }

    /// Takes each record through some private steps, as a run without a graph would.
    pub(super) fn advance_alone(&mut self, steps: &'a [Step<'a>]) -> Pass {
        for rows in self.batches() {
            let advanced = self.each_record_in(
                rows,
                |row| !self.is_frozen(row),
                |at, mut record, advanced, tally| {
                    let row = self.row(at);
                    let reject = |record: &crate::Record<'_>| self.reject_text(row, record.text());
                    let progress = advance(self.run, steps, &mut record, row.version as usize, tally, reject)?;
                    if progress.version != row.version as usize {
                        advanced.push((at, self.save_since(row.clone(), &mut record, progress.is_changed, tally)?));
                    }
                    Ok(())
                },
            );
            self.replace(advanced);
        }
        self.checkpoint()?;
        for step in steps {
            self.conclude_step(step)?;
        }
        self.end();
        Ok(())
    }
}
