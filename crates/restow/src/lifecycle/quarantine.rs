//! Where a result that failed verification is left for the user to look at.

use std::path::{Path, PathBuf};

use super::disk::parent;
use super::error::{Context, Result};
use super::workspace::Workspace;
use super::{Digest, Transaction, names};
use crate::fs::Rename;

impl Transaction {
    /// Writes files, each with its store and path, below `.restow/quarantine/<run>/files` in their own stores, and the
    /// report as `report.txt` beside that in the first. Gives the report's path. They outlive the transaction.
    pub(crate) fn quarantine<'a>(
        &self,
        files: impl IntoIterator<Item = (usize, &'a str, &'a [u8])>,
        report: &str,
    ) -> Result<PathBuf> {
        let mut first = None;
        for (store, path, bytes) in files {
            let workspace = self.workspace(store)?;
            first.get_or_insert(store);
            write(workspace, &self.place_in_quarantine(workspace, path)?, bytes)?;
        }
        let exists = |workspace: &std::sync::Arc<Workspace>| workspace.store.disk.stat(&workspace.store.root).is_ok();
        let workspace = self.workspace(first.or_else(|| self.workspaces.iter().position(exists)).unwrap_or(0))?;
        let path = self.quarantine_folder(workspace)?.join("report.txt");
        write(workspace, &path, report.as_bytes()).map(|()| path)
    }

    pub(super) fn quarantine_staged(&self, store: usize, path: &str, slot: &Path) -> Result<()> {
        let workspace = self.workspace(store)?;
        let place = self.place_in_quarantine(workspace, path)?;
        workspace.store.disk.rename(slot, &place, Rename::Replace).cannot("create", &place)
    }

    fn quarantine_folder(&self, workspace: &Workspace) -> Result<PathBuf> {
        workspace.prepare()?;
        let all = workspace.store.own("quarantine");
        workspace.store.make_private(&all)?;
        workspace.store.make_private(&all.join(&self.id)).map(|_| all.join(&self.id))
    }

    /// The name itself may be what is wrong with a file, and then it gets another.
    fn place_in_quarantine(&self, workspace: &Workspace, path: &str) -> Result<PathBuf> {
        let (store, folder) = (&workspace.store, self.quarantine_folder(workspace)?);
        let own_name = folder.join("files").join(path);
        if names::check_new(path).is_ok()
            && store.make_private(&parent(&own_name)).is_ok()
            && store.disk.look(&own_name)?.is_none()
        {
            return Ok(own_name);
        }
        let taken = store.disk.entries(&folder)?.len();
        Ok(folder.join(format!("misnamed-{taken}-{:.8}", Digest::of(path.as_bytes()).to_string())))
    }
}

fn write(workspace: &Workspace, path: &Path, bytes: &[u8]) -> Result<()> {
    workspace.store.disk.delete(path)?;
    let file = workspace.store.disk.create_private(path)?;
    workspace.store.hand_over(&*file);
    file.write_all_at(bytes, 0).cannot("write", path)
}
