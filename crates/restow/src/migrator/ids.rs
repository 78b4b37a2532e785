//! The map from old to new ids, kept in each store of the run that changed them.

use restow_engine::Diagnostic;
use restow_engine::run::{FileRef, IdChange, KeptIds, Spooled};

use super::{Migrator, Session};
use crate::error::{Result, cannot, location};
use crate::lifecycle::IDS;
use crate::stores::Located;

/// The changes in a store's map, oldest first.
fn parse<'b>(store: &'b Located, bytes: &'b [u8]) -> impl Iterator<Item = Result<IdChange>> + 'b {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(|change| {
        let damaged =
            |error| Diagnostic::new("ids-damaged", format!("the map of old and new ids cannot be read: {error}"));
        change.map_err(|error| damaged(error).at(location(&store.root().join(IDS))).into())
    })
}

impl Session<'_> {
    pub(super) fn kept_ids(&self) -> Result<KeptIds> {
        let mut kept = KeptIds::default();
        // In a lone store whose records are all of one version, every reference has followed already.
        for (at, store) in self
            .stores
            .iter()
            .enumerate()
            .filter(|(_, store)| self.stores.len() > 1 || store.entry.mixed || self.chain.dates_records())
        {
            let bytes = self.access.read_other(at, IDS, u64::MAX)?.unwrap_or_default();
            parse(store, &bytes).try_for_each(|change| change.map(|change| kept.add(&change)))?;
        }
        Ok(kept)
    }

    pub(super) fn keep_ids(&self, parts: &[Spooled]) -> Result<()> {
        for (store, _) in self
            .stores
            .iter()
            .enumerate()
            .filter(|(_, store)| !parts.is_empty() && !store.is_left_out && store.exists())
        {
            let (file, mut failure) = (FileRef { store, path: &IDS.into(), is_record: false }, None);
            let earlier =
                self.access.read_other(store, IDS, u64::MAX)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let like = earlier.as_ref().map(|_| file);
            let new = parts.iter().map_while(|part| self.spool.get(*part).map_err(|error| failure = Some(error)).ok());
            self.access.write(file, &mut earlier.into_iter().chain(new), like)?;
            failure.map_or(Ok(()), |error| Err(cannot("read from", &std::env::temp_dir(), &error)))?;
        }
        Ok(())
    }
}

impl Migrator<'_> {
    /// Each derived id that a run has replaced, oldest first.
    pub fn id_changes(&self) -> Result<Vec<IdChange>> {
        let (mut changes, mut seen) = (Vec::new(), foldhash::HashSet::default());
        for store in self.locate()?.iter().filter(|store| !store.is_left_out) {
            let bytes = store.files.read_if_present(IDS, u64::MAX)?.unwrap_or_default();
            let own = parse(store, &bytes).collect::<Result<Vec<_>>>()?;
            changes.extend(own.into_iter().filter(|change| seen.insert(change.clone())));
        }
        Ok(changes)
    }
}
