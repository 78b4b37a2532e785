//! From a transaction to one that may commit.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use restow_engine::file_path::{self, ancestors, base_name};
use restow_engine::locked;

use super::disk::while_waiting;
use super::error::{Error, Result};
use super::index::{self, Entries, Entry};
use super::layout::{Layout, Names};
use super::metadata::{Metadata, Model};
use super::snapshot::FolderLine;
use super::workspace::Workspace;
use super::{Phase, RunKind, Transaction, Warning, disk, names, verifier};

/// A transaction whose staged files have been read back and whose names are all free. Dropping it changes nothing.
pub(crate) struct Verified {
    pub(super) transaction: Transaction,
    pub(super) parts: Vec<Part>,
}

/// Everything that a run will do to one store.
pub(super) struct Part {
    pub(super) workspace: Arc<Workspace>,
    pub(super) entries: Entries,
    /// Outermost first, with their slots.
    pub(super) created_folders: Vec<(FolderLine, usize)>,
    /// Innermost first.
    pub(super) removed_folders: Vec<FolderLine>,
}

/// One file's change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    /// The store's position.
    pub store: usize,
    /// The path in the store.
    pub path: String,
    /// What happens at that path.
    pub kind: ChangeKind,
    /// The store and path of the file that the new one was moved from or takes after.
    pub origin: Option<(usize, String)>,
}

/// What happens at a path. A move is a removal and a creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    /// There was no file.
    Created,
    /// Another file takes its place.
    Changed,
    /// There will be no file.
    Removed,
}

/// A path's bytes before and after a change; `None` where there is no file.
pub(crate) type OldAndNew = (Option<Vec<u8>>, Option<Vec<u8>>);

impl ChangeKind {
    pub(super) fn of(has_old: bool, has_new: bool) -> Option<Self> {
        match (has_old, has_new) {
            (true, true) => Some(Self::Changed),
            (true, false) => Some(Self::Removed),
            (false, true) => Some(Self::Created),
            (false, false) => None,
        }
    }
}

impl Part {
    pub(super) fn changes(&self) -> impl Iterator<Item = (&str, &Entry, ChangeKind)> {
        self.entries.iter().filter_map(|(path, entry)| Some((&**path, entry, entry.change()?)))
    }

    pub(super) fn is_changed(&self) -> bool {
        let changes_folders = !self.created_folders.is_empty() || !self.removed_folders.is_empty();
        changes_folders || self.changes().next().is_some() || locked(&self.workspace.notes).must_be_logged
    }

    /// The paths, in any store, that files arriving here have left.
    fn moves<'a>(&'a self, parts: &'a [Part]) -> impl Iterator<Item = (&'a str, (usize, &'a str))> {
        self.entries.iter().filter_map(|(path, entry)| {
            let (store, origin) = entry.staged.as_ref()?.origin.as_ref()?;
            index::find(&parts.get(*store)?.entries, origin)?.displaced().map(|_| (&**path, (*store, &**origin)))
        })
    }
}

impl Transaction {
    /// Checks every new name, and reads each staged file back. Then runs each command in the shell, in a disposable
    /// copy of the stores as they would be, unless nothing is staged. Fails with all the problems found.
    ///
    /// A command starts in the first store's copy, and finds each copy in `RESTOW_STORE_<NAME>`.
    pub(crate) fn verify(self, verify_with: &[String]) -> Result<Verified> {
        self.options.check_cancelled()?;
        if self.has_failed.load(Ordering::Relaxed) {
            return Err(Error::Incomplete);
        }
        let new_part = |workspace: &Arc<Workspace>| Part {
            entries: workspace.index.take_sorted(),
            workspace: workspace.clone(),
            created_folders: Vec::new(),
            removed_folders: Vec::new(),
        };
        let mut parts: Vec<Part> = self.workspaces.iter().map(new_part).collect();
        let (mut layouts, mut problems) = (Vec::new(), Vec::new());
        for (store, part) in parts.iter().enumerate() {
            plan_layout(part, store, &parts).map_or_else(|error| problems.push(error), |layout| layouts.push(layout));
        }
        Error::all(problems)?;
        let folders = parts.iter().zip(&layouts).map(|(part, layout)| stage_folders(part, layout, &parts, &layouts));
        let folders = folders.collect::<Result<Vec<_>>>()?;
        for (part, folders) in parts.iter_mut().zip(folders) {
            (part.created_folders, part.removed_folders) = folders;
        }

        let verified = Verified { transaction: self, parts };
        verified.read_back()?;
        if !verified.is_empty() {
            verifier::run_all(&verified, verify_with)?;
        }
        verified.warn_of_hard_links();
        Ok(verified)
    }
}

fn plan_layout(part: &Part, store: usize, parts: &[Part]) -> Result<Layout> {
    let workspace = &part.workspace;
    let notes = locked(&workspace.notes);
    let moved_out = parts.iter().flat_map(|other| other.moves(parts)).filter(|(_, origin)| origin.0 == store);
    let mut spare_folders: BTreeSet<&str> = moved_out.flat_map(|(_, origin)| ancestors(origin.1)).collect();
    spare_folders.extend(notes.old_folders.iter().map(String::as_str));
    let mut names = Names {
        wanted_folders: notes.new_folders.keys().map(String::as_str).collect(),
        spare_folders,
        may_collide: workspace.options.kind == RunKind::Rollback,
        ..Names::default()
    };
    for (path, _, kind) in part.changes() {
        match kind {
            ChangeKind::Created => names.created.push(path),
            ChangeKind::Changed => names.changed.push(path),
            ChangeKind::Removed => drop(names.removed.insert(path)),
        }
    }
    Layout::plan(&workspace.store, &names)
}

type Folders = (Vec<(FolderLine, usize)>, Vec<FolderLine>);

/// New folders are made in staging like files, so that the commit only has to rename them.
fn stage_folders(part: &Part, layout: &Layout, parts: &[Part], layouts: &[Layout]) -> Result<Folders> {
    let (workspace, store) = (&part.workspace, &part.workspace.store);
    let mut stands_for = HashMap::default();
    for (path, (from_store, origin)) in part.moves(parts) {
        for (new, old) in ancestors(path).rev().zip(ancestors(origin).rev()) {
            let goes_away = layouts.get(from_store).is_some_and(|layout| layout.removed_folders.contains(old));
            if let Some(from) = parts.get(from_store).filter(|_| goes_away || base_name(new) == base_name(old)) {
                stands_for.entry(new).or_insert_with(|| from.workspace.store.path(old));
            }
        }
    }
    let mut staged: HashMap<&str, Metadata> = HashMap::default();
    let mut created = Vec::new();
    for path in &layout.created_folders {
        let asked = locked(&workspace.notes).new_folders.remove(path).flatten();
        let model = match (asked, stands_for.get(path.as_str()), staged.get(file_path::parent(path))) {
            (Some(model), _, _) => model,
            (None, Some(old), _) => Model::Like(Metadata::read(&store.disk, old)?),
            (None, None, Some(parent)) => Model::NewIn(parent.clone()),
            (None, None, None) => workspace.model_for_new(path)?,
        };
        let slot = workspace.next_slot()?;
        let metadata = model.make_folder(&store.disk, &workspace.slot(slot), &store.path(path))?;
        staged.insert(path, metadata.clone());
        created.push((FolderLine { path: path.clone(), before: None, after: Some(metadata) }, slot));
    }
    let removed = layout.removed_folders.iter().rev().map(|path| {
        Ok(FolderLine {
            path: path.clone(),
            before: Some(Metadata::read(&store.disk, &store.path(path))?),
            after: None,
        })
    });
    Ok((created, removed.collect::<Result<_>>()?))
}

impl Verified {
    /// Whether the commit would do nothing.
    pub(crate) fn is_empty(&self) -> bool {
        !self.parts.iter().any(Part::is_changed)
    }

    /// How many of the stores' files change, where one that goes and one that stems from it are one that moves.
    pub(crate) fn count_files(&self) -> usize {
        let (mut count, mut moved) = (0, foldhash::HashSet::default());
        for (_, entry, kind) in self.parts.iter().flat_map(Part::changes).filter(|(path, ..)| *path != names::IDS) {
            let origin =
                entry.staged.as_ref().and_then(|new| new.origin.as_ref().filter(|_| kind == ChangeKind::Created));
            let source = origin.and_then(|(store, path)| index::find(&self.parts.get(*store)?.entries, path));
            let source = source.filter(|source| source.change() == Some(ChangeKind::Removed));
            count += usize::from(!source.is_some_and(|source| moved.insert(std::ptr::from_ref(source))));
        }
        count
    }

    /// The files that the commit will change, by store and then by path.
    pub(crate) fn changes(&self) -> impl Iterator<Item = Change> + '_ {
        self.parts.iter().enumerate().flat_map(|(store, part)| {
            part.changes().map(move |(path, entry, kind)| {
                let origin = entry.staged.as_ref().and_then(|staged| staged.origin.as_ref());
                Change {
                    store,
                    path: path.into(),
                    kind,
                    origin: origin.map(|(store, path)| (*store, path.to_string())),
                }
            })
        })
    }

    /// The bytes on either side of a change, unless one side has more than `limit`.
    pub(crate) fn contents(&self, change: &Change, limit: u64) -> Result<OldAndNew> {
        let Part { workspace, entries, .. } = self.parts.get(change.store).ok_or(Error::NoSuchStore(change.store))?;
        let Some(entry) = index::find(entries, &change.path) else { return Ok((None, None)) };
        let file = workspace.store.path(&change.path);
        let old = entry.displaced().map(|_| workspace.store.read(&change.path, limit)).transpose()?;
        let new = entry.staged.as_ref().map(|staged| match staged.content.size {
            size if size > limit => Err(Error::TooLarge { file: file.clone(), size, limit }),
            _ => Ok(workspace
                .store
                .disk
                .read_file(&workspace.slot(staged.slot), limit)?
                .ok_or_else(|| disk::missing(&file))?
                .bytes),
        });
        Ok((old, new.transpose()?))
    }

    /// Takes the warnings so far, to show them before asking. Those not taken come with the commit.
    pub(crate) fn take_warnings(&self) -> Vec<Warning> {
        self.transaction.take_warnings()
    }

    fn read_back(&self) -> Result<()> {
        let options = &self.transaction.options;
        let total = self.parts.iter().flat_map(Part::changes).filter(|(_, entry, _)| entry.staged.is_some()).count();
        let tick = options.phase(Phase::Verifying, total);
        let problems = Mutex::new(Vec::new());
        for (store, Part { workspace, entries, .. }) in self.parts.iter().enumerate() {
            let check = |path: &str, entry: &Entry| {
                let Some(staged) = &entry.staged else { return Ok(()) };
                tick();

                // A link is the store's own file, which the check for other writers covers.
                if staged.is_link || workspace.reads_back(staged)? {
                    return Ok(());
                }
                let _ = self.transaction.quarantine_staged(store, path, &workspace.slot(staged.slot));
                Err(Error::StagedCopyDiffers { file: workspace.store.path(path) })
            };
            // In a large run the files have left the cache by now.
            while_waiting(entries, |(path, entry)| {
                check(path, entry).err().into_iter().for_each(|problem| locked(&problems).push(problem));
                options.check_cancelled()
            })?;
        }
        Error::all(std::mem::take(&mut *locked(&problems))).inspect_err(|error| {
            if error.problems().iter().any(|problem| matches!(problem, Error::StagedCopyDiffers { .. })) {
                let _ = self.transaction.quarantine([], &error.to_string());
            }
        })
    }

    fn warn_of_hard_links(&self) {
        for part in &self.parts {
            let staged = part.entries.iter().filter_map(|(_, entry)| entry.staged.as_ref());
            let moving: BTreeSet<u64> = staged.filter(|staged| staged.is_link).map(|staged| staged.inode).collect();
            let loses_links = |entry: &Entry| {
                entry.displaced().is_some_and(|old| old.has_other_links && !moving.contains(&old.inode))
            };
            let files = part.changes().filter(|(_, entry, _)| loses_links(entry));
            let warnings = files.map(|(path, ..)| Warning::HardLinks { file: part.workspace.store.path(path) });
            locked(&self.transaction.warnings).extend(warnings);
        }
    }
}
