//! `swap: root`: a whole new tree of hard links beside the store, and one exchange.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::disk::{TreeEntry, parent};
use super::error::{Context, Error, Result};
use super::journal::{Journal, State};
use super::metadata::{self, Metadata, Model};
use super::store::{STAGING_PREFIX, Store};
use super::{Warning, names, slots};
use crate::fs::{Kind, Open, Rename};

/// The new tree, complete and durable.
pub(super) struct Tree {
    /// The live tree that it was made from.
    source: Vec<TreeEntry>,
}

/// The new tree before the exchange, and the old one after it.
pub(super) fn tree_path(store: &Store) -> PathBuf {
    store.sibling().join("tree")
}

/// Builds the tree, or says why the store has to use `swap: files`. The journal is on disk in the given state.
pub(super) fn build(store: &Store, journal: &Journal, state: State, all: &[&Store]) -> Result<Result<Tree, Warning>> {
    let built = match obstacle(store, all)? {
        Some(reason) => return Ok(Err(fallback(store, reason))),
        None => link_tree(store, journal, state),
    };
    built.map(Ok).or_else(|error| give_up(store, error).map(Err))
}

impl Tree {
    /// The new tree would lack a file that was saved or created since it was built, record or not.
    pub(super) fn check_current(&self, store: &Store) -> Result<()> {
        let now = list(store)?;
        if now == self.source {
            return Ok(());
        }
        let (old, new): (HashSet<_>, HashSet<_>) = (self.source.iter().collect(), now.iter().collect());
        let changed = old.symmetric_difference(&new).map(|entry| store.root.join(&entry.path));
        Error::all(changed.map(|file| Error::OtherWriter { file, what: "changed" }))
    }

    /// Gives the reason if the system turns out to have no exchange for this folder.
    pub(super) fn exchange(self, store: &Store) -> Result<Result<(), Warning>> {
        let exchanged = store.disk.rename(&tree_path(store), &store.root, Rename::Exchange);
        exchanged.cannot("exchange", &store.root).map(Ok).or_else(|error| give_up(store, error).map(Err))
    }
}

pub(super) fn sync_exchange(store: &Store) -> Result<()> {
    store.disk.sync_all([parent(&store.root), store.sibling()])
}

fn obstacle(store: &Store, all: &[&Store]) -> Result<Option<&'static str>> {
    let stat = |path: &Path| store.disk.stat(path).cannot("look at", path);
    let overlaps = |other: &&Store| {
        other.root != store.root && [&other.root, &other.backups].iter().any(|path| path.starts_with(&store.root))
    };
    Ok(if store.root.parent().is_none() || !stat(&store.root)?.is_on_mount_of(&stat(&parent(&store.root))?) {
        Some("it is a mount point")
    } else if std::env::current_dir().is_ok_and(|here| here.starts_with(&store.root)) {
        Some("the working directory is inside it")
    } else if all.iter().any(overlaps) {
        Some("another store is inside it")
    } else {
        None
    })
}

fn fallback(store: &Store, reason: impl ToString) -> Warning {
    Warning::SwapFallback { file: store.root.clone(), reason: reason.to_string() }
}

/// Turns what this system or user can never do into a fallback. Anything else stays an error.
fn give_up(store: &Store, error: Error) -> Result<Warning> {
    use ErrorKind::{CrossesDevices, InvalidFilename, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    let is_lasting = match &error {
        Error::Io { source, .. } => matches!(
            source.kind(),
            Unsupported | CrossesDevices | PermissionDenied | ReadOnlyFilesystem | ResourceBusy | InvalidFilename
        ),
        other => matches!(other, Error::MetadataNotKept { .. } | Error::NotReplaceable { .. }),
    };
    if is_lasting { store.disk.delete_tree(&store.sibling()).map(|()| fallback(store, error)) } else { Err(error) }
}

/// The live tree, without what belongs to the run in progress.
fn list(store: &Store) -> Result<Vec<TreeEntry>> {
    store.disk.tree(&store.root, |path| {
        let own = path.strip_prefix(names::OWN_FOLDER).ok().and_then(Path::to_str);
        !own.is_some_and(|name| name.starts_with(STAGING_PREFIX) || name.starts_with(State::Pending.name()))
    })
}

fn link_tree(store: &Store, journal: &Journal, state: State) -> Result<Tree> {
    let (disk, tree, staging) = (&store.disk, tree_path(store), store.staging(&journal.header.run));
    disk.make_folder(&store.sibling(), 0o700).cannot("create", &store.sibling())?;
    store.hand_over_folder(&store.sibling());
    metadata::stop_inheritance(disk, &store.sibling())?;

    let source = list(store)?;
    let replaced: HashSet<&Path> = journal.steps.iter().map(|step| Path::new(&*step.path)).collect();
    let removed: HashSet<&Path> = journal.header.removed_folders.iter().map(Path::new).collect();
    let (old_folders, old_files): (Vec<_>, Vec<_>) = source.iter().partition(|entry| entry.kind == Kind::Folder);
    let mut links: Vec<(PathBuf, &Path)> = Vec::new();
    let unchanged = old_files.iter().filter(|entry| !replaced.contains(&*entry.path));
    links.extend(unchanged.map(|entry| (store.root.join(&entry.path), &*entry.path)));
    let staged = journal.steps.iter().filter(|step| step.new.is_some());
    links.extend(staged.map(|step| (slots::path(&staging, step.slot), Path::new(&*step.path))));
    let swapped = Path::new(names::OWN_FOLDER).join(State::Swapped.name());
    links.push((state.path(store), &swapped));

    // A folder to be removed stays if something has been put into it.
    let needed: HashSet<&Path> = links.iter().flat_map(|(_, path)| path.ancestors().skip(1)).collect();
    let staying =
        old_folders.iter().map(|entry| &*entry.path).filter(|path| !removed.contains(path) || needed.contains(path));
    let mut folders: Vec<(PathBuf, PathBuf)> = vec![(tree.clone(), store.root.clone())];
    folders.extend(staying.map(|path| (tree.join(path), store.root.join(path))));
    folders.extend(
        journal.header.created_folders.iter().map(|(path, slot)| (tree.join(path), slots::path(&staging, *slot))),
    );
    let root = disk.stat(&store.root).cannot("look at", &store.root)?;
    for (folder, model) in &folders {
        if !disk.stat(model).cannot("look at", model)?.is_on_mount_of(&root) {
            return Err(Error::NotReplaceable { file: model.clone(), reason: "it is a mount point".into() });
        }
        disk.make_folder(folder, 0o700).cannot("create", folder)?;
    }
    links
        .par_iter()
        .with_min_len(256)
        .try_for_each(|(from, path)| disk.hard_link(from, &tree.join(path)).cannot("link", from))?;

    // Last, because a folder may be read-only and each link changes its time.
    let touched: HashSet<PathBuf> = journal.paths().map(|path| parent(&tree.join(path))).collect();
    for (folder, model) in folders.iter().rev() {
        let metadata = Metadata::read(disk, model)?;
        let wanted = if touched.contains(folder) { Model::Like(metadata) } else { Model::Exactly(metadata) };
        wanted.apply(disk, &*disk.open(folder, Open::Read).cannot("open", folder)?, folder, model)?;
    }
    // The old tree must not be exchanged into a folder that has no name yet.
    disk.sync_all([parent(&store.root)].into_iter().chain(folders.into_iter().map(|(folder, _)| folder)))?;
    drop(links);
    Ok(Tree { source })
}
