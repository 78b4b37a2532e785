//! Staging changes. After any of these calls has failed the transaction cannot be verified, but later calls still
//! work, so that the caller can collect every problem.

use std::io::{self, ErrorKind};

use restow_engine::locked;

use super::disk::Contents;
use super::error::{Context, Result};
use super::index::{Role, Seen, Staged};
use super::metadata::{self, Metadata, Model};
use super::workspace::Workspace;
use super::{Digest, Source, Transaction, names};

/// A store's position, and a path in it.
pub(crate) type Place<'a> = (usize, &'a str);

impl Transaction {
    /// Replaces a file whose bytes are at hand, so that it is not read again. Equal bytes stage nothing.
    pub(crate) fn replace(&self, source: &Source<'_>, bytes: &[u8]) -> Result<()> {
        if source.bytes() == bytes {
            return Ok(());
        }
        self.replace_with(source.store, source.path, Some(&source.contents), |workspace, model| {
            workspace.write_bytes(source.path, model, bytes)
        })
    }

    /// Replaces a file whose bytes are no longer at hand. Equal bytes stage nothing.
    pub(crate) fn replace_path(&self, store: usize, path: &str, bytes: &[u8]) -> Result<()> {
        if self.all_or_nothing(|| self.workspace(store)?.seen(path))?.content.digest == Digest::of(bytes) {
            return Ok(());
        }
        self.replace_with(store, path, None, |workspace, model| workspace.write_bytes(path, model, bytes))
    }

    pub(super) fn replace_with(
        &self,
        store: usize,
        path: &str,
        at_hand: Option<&Contents>,
        write: impl FnOnce(&Workspace, &Model) -> Result<Staged>,
    ) -> Result<()> {
        self.all_or_nothing(|| {
            let workspace = self.workspace(store)?;
            let old = workspace.displace(path, at_hand)?;
            let staged = write(workspace, &Model::Like(old.content.metadata))?;
            workspace.assign(path, Staged { is_record: old.is_record, ..staged })
        })
    }

    /// Creates a file, and the folders above it. Its name must be free once the run's removals and moves are done,
    /// in whatever order they are staged.
    ///
    /// It gets the mode, owner and attributes of the file `like`. If the run also removes that file, the two calls
    /// are a move, as far as folders are concerned: see [`Transaction::move_file`].
    pub(crate) fn create(
        &self,
        store: usize,
        path: &str,
        role: Role,
        bytes: &[u8],
        like: Option<Place<'_>>,
    ) -> Result<()> {
        self.create_with((store, path), role, like, |workspace, model| workspace.write_bytes(path, model, bytes))
    }

    pub(super) fn create_with(
        &self,
        (store, path): Place<'_>,
        role: Role,
        like: Option<Place<'_>>,
        write: impl FnOnce(&Workspace, &Model) -> Result<Staged>,
    ) -> Result<()> {
        self.all_or_nothing(|| {
            let workspace = self.workspace_for_new(store, path)?;
            let model = match like {
                Some((store, path)) => {
                    let source = self.workspace(store)?;
                    let known = source.seen(path)?.content.metadata;
                    Model::Like(Metadata {
                        xattrs: metadata::xattrs(&source.store.disk, &source.store.path(path))?,
                        ..known
                    })
                }
                None => workspace.model_for_new(path)?,
            };
            let origin = like.and_then(|(store, path)| Some((store, self.workspaces.get(store)?.index.share(path))));
            workspace.assign(path, Staged { is_record: role == Role::Record, origin, ..write(workspace, &model)? })
        })
    }

    /// Removes a file. Its folder stays.
    pub(crate) fn remove(&self, store: usize, path: &str) -> Result<()> {
        self.all_or_nothing(|| self.workspace(store)?.displace(path, None).map(drop))
    }

    /// Moves a file with its bytes and time unchanged, without holding it in memory. `role` is the one it has afterwards.
    ///
    /// Folders that moves leave empty go away, and a new folder takes after the one that it stands for.
    pub(crate) fn move_file(&self, from: Place<'_>, to: Place<'_>, role: Role) -> Result<()> {
        if from == to {
            return Ok(());
        }
        self.all_or_nothing(|| {
            let (source, target) = (self.workspace(from.0)?, self.workspace_for_new(to.0, to.1)?);
            let old = source.displace(from.1, None)?;
            let linked = if from.0 == to.0 { link(source, from.1, &old)? } else { None };
            let staged = match linked {
                Some(staged) => staged,
                None => target.write_slot(to.1, &Model::Exactly(old.content.metadata.clone()), |slot| {
                    source.copy_unchanged(from.1, &old.content, slot).map_err(io::Error::other)?;
                    Ok((old.content.digest, old.content.size))
                })?,
            };
            let origin = Some((from.0, source.index.share(from.1)));
            target.assign(to.1, Staged { is_record: role == Role::Record, origin, ..staged })
        })
    }

    /// Makes sure of a folder even if no file goes into it. If it is new, it takes after the folder `like`.
    pub(crate) fn create_folder(&self, store: usize, path: &str, like: Option<Place<'_>>) -> Result<()> {
        self.all_or_nothing(|| {
            let read = |(store, path): Place<'_>| {
                let store = &self.workspace(store)?.store;
                Metadata::read(&store.disk, &store.checked(path)?).map(Model::Like)
            };
            let model = like.map(read).transpose()?;
            locked(&self.workspace_for_new(store, path)?.notes).new_folders.insert(path.into(), model);
            Ok(())
        })
    }

    /// Removes a folder, if the run leaves nothing in it.
    pub(crate) fn remove_folder(&self, store: usize, path: &str) -> Result<()> {
        self.all_or_nothing(|| {
            names::check_writable(path)?;
            locked(&self.workspace(store)?.notes).old_folders.push(path.into());
            Ok(())
        })
    }

    fn workspace_for_new(&self, store: usize, path: &str) -> Result<&Workspace> {
        names::check_new(path)?;
        Ok(self.workspace(store)?)
    }
}

/// Stages a file under a second name, where the file system can.
fn link(workspace: &Workspace, path: &str, old: &Seen) -> Result<Option<Staged>> {
    if old.inode == 0 {
        return Ok(None);
    }
    let (disk, source, slot) = (&workspace.store.disk, workspace.store.path(path), workspace.next_slot()?);
    match disk.hard_link(&source, &workspace.slot(slot)) {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(None),
        result => result.cannot("stage", &source)?,
    }
    if !old.has_size_and_time_of(&disk.stat(&workspace.slot(slot)).cannot("stage", &source)?) {
        return Err(workspace.changed(path));
    }
    Ok(Some(Staged { is_link: true, ..Staged::new(old.content.clone(), slot, old.inode) }))
}
