//! Seeing what is in a store before changing it.

use std::sync::Mutex;

use restow_document::Text;
use restow_engine::inventory::{Census, Inventory};
use restow_engine::run::{Run, StoreState, Task};
use restow_engine::{Chain, Diagnostic, Record, locked};

use super::arguments::{self, Argument};
use super::{Migrator, ignored};
use crate::error::{Error, Result};

impl Migrator<'_> {
    /// Lists the fields of the records that an [edit](Self::edit) with these globs would read, as they are on disk, valid or
    /// not. Also gives a warning for each file that cannot be read. With no globs, it is of all the first store's files.
    pub fn inspect(&self, globs: &[impl AsRef<str>]) -> Result<(Inventory, Vec<Diagnostic>)> {
        let stores = self.locate()?;
        let base = self.base(&stores)?;
        let mut arguments: Vec<Argument> = globs.iter().map(|glob| Argument::glob(&base, glob.as_ref())).collect();
        if arguments.is_empty() {
            let is_outside = !stores.iter().any(|store| base.starts_with(store.root()));
            let first = stores.iter().find(|store| is_outside && !store.is_left_out && store.exists());
            arguments.push(Argument::glob(first.map_or(&base, |store| store.root()), "."));
        }
        let census = Mutex::new(Census::default());
        let report = self.in_store_of(stores, &arguments, |migrator, stores, store| {
            let globs = arguments::globs(&arguments, &stores[store])?;
            migrator.read_only(stores, |session| {
                let (states, _) = session.survey()?;
                let chain = Chain::of_layout(&session.chain.schemas()[states[store].version]).with_loose_files(&globs);
                let states: Vec<_> =
                    states.into_iter().map(|state| StoreState { version: 0, is_mixed: false, ..state }).collect();
                let run = Run::new(
                    &chain,
                    &states,
                    Task::Read { collection: None, key: None, readable_from: 0 },
                    session.keyring,
                )?;
                let mut listings = session.list(&run)?;
                let unnamed = listings[store].iter().map(Text::as_str).filter(|file| !globs.names(file));
                let ignored = ignored::among(stores[store].root(), unnamed);
                listings[store].retain(|file| globs.matches(file) && !ignored.contains(file.as_str()));
                if listings[store].is_empty() {
                    return Err(Diagnostic::new("no-files", "there is no file to inspect there").into());
                }
                let count = |record: &Record<'_>| locked(&census).add(record.data(), &record.place().file);
                match session.execute(&run, &listings, Some(&count)) {
                    Err(Error::Refused(problems))
                        if problems.errors.iter().all(|problem| problem.location.is_some()) =>
                    {
                        session.report.warnings.extend(problems.errors);
                        Ok(())
                    }
                    other => other,
                }
            })
        })?;
        Ok((std::mem::take(&mut *locked(&census)).finish(), report.warnings))
    }
}
