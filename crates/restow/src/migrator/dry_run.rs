//! What a dry run checks in place of a transaction.

use restow_document::Text;

use super::{Migrator, Session};
use crate::error::{Error, Result, cannot};
use crate::lifecycle::{self, Options};
use crate::pipeline::Draft;
use crate::stores::Located;

impl Migrator<'_> {
    /// A verifier needs real files, and a dry run may write none in the store: so the run is made on a private copy.
    pub(super) fn rehearse(
        &self,
        stores: &[Located],
        options: Options,
        command: &dyn Fn(&mut Session<'_>) -> Result<()>,
    ) -> Result<()> {
        let scratch = private_folder().map_err(|error| cannot("create a folder in", &std::env::temp_dir(), &error))?;
        let copies = stores.iter().enumerate().map(|(at, store)| copy(store, &scratch.path().join(at.to_string())));
        let copies = copies.collect::<Result<Vec<_>>>()?;
        let rehearsal = Migrator { is_dry_run: false, confirm: Some(std::sync::Arc::new(|_| false)), ..self.clone() };
        match rehearsal.transact(&copies, options, command) {
            Ok(_) | Err(Error::Declined) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// Makes the checks of names that a transaction would.
pub(super) fn checked(drafts: Vec<Draft>, stores: &[Located]) -> Result<Vec<Draft>> {
    for (at, store) in stores.iter().enumerate() {
        fn here(name: &Option<(usize, String)>, store: usize) -> Option<&str> {
            name.as_ref().filter(|(own, _)| *own == store).map(|(_, path)| path.as_str())
        }
        let (staying, moving): (Vec<&Draft>, Vec<&Draft>) = drafts.iter().partition(|draft| draft.old == draft.new);
        let changed: Vec<&str> = staying.iter().filter_map(|draft| here(&draft.old, at)).collect();
        let created: Vec<&str> = moving.iter().filter_map(|draft| here(&draft.new, at)).collect();
        let removed: Vec<&str> = moving.iter().filter_map(|draft| here(&draft.old, at)).collect();
        created.iter().try_for_each(|path| store.check_free(path))?;
        store.files.check_changes(&changed, &created, &removed)?;
    }
    Ok(drafts)
}

fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("restow-").tempdir()
}

/// A copy of a store's files and kept ids.
fn copy(store: &Located, root: &std::path::Path) -> Result<Located> {
    let walk = store.files.walk(&lifecycle::Below(String::new()))?;
    for path in walk.files.iter().map(Text::as_str).chain([lifecycle::IDS]) {
        let (from, to) = (store.root().join(path), root.join(path));
        if from.exists() {
            let copied = to.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::copy(&from, &to));
            copied.map_err(|error| cannot("copy", &from, &error))?;
        }
    }
    let dir = lifecycle::StoreDir::new(&store.dir.name, root);
    Ok(Located { files: lifecycle::Files::at(root)?, dir, ..store.clone() })
}
