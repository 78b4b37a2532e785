//! What a run does to a store's names: which folders come and go, and whether every name can be had.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use restow_engine::file_path::{self, ancestors, base_name, child};

use super::error::{Error, Result};
use super::{Files, names};
use crate::fs::Kind;

/// The names that a run touches in one store.
#[derive(Default)]
pub(super) struct Names<'a> {
    pub(super) changed: Vec<&'a str>,
    pub(super) created: Vec<&'a str>,
    pub(super) removed: HashSet<&'a str>,
    pub(super) wanted_folders: Vec<&'a str>,
    /// Folders to remove if they end up empty.
    pub(super) spare_folders: BTreeSet<&'a str>,
    /// A rollback brings back names that were there, whatever they were.
    pub(super) may_collide: bool,
}

#[derive(Default)]
pub(super) struct Layout {
    pub(super) created_folders: BTreeSet<String>,
    pub(super) removed_folders: BTreeSet<String>,
}

impl Files {
    /// For a dry run: the problems that a transaction would find with changing, creating and removing these files,
    /// where a move is a removal and a creation.
    pub(crate) fn check_changes(&self, changed: &[&str], created: &[&str], removed: &[&str]) -> Result<()> {
        self.has_own_folder()?;
        let existing = changed.iter().chain(removed).map(|path| names::check_writable(path));
        Error::all(existing.chain(created.iter().map(|path| names::check_new(path))).filter_map(Result::err))?;
        #[cfg(unix)]
        Error::all(changed.iter().filter_map(|path| self.check_owner(path).err()))?;
        let (gone, arriving): (HashSet<&str>, HashSet<&str>) =
            (removed.iter().copied().collect(), created.iter().copied().collect());
        let names = Names {
            changed: changed.iter().chain(gone.intersection(&arriving)).copied().collect(),
            created: created.iter().copied().filter(|path| !gone.contains(path)).collect(),
            removed: gone.difference(&arriving).copied().collect(),
            spare_folders: removed.iter().flat_map(|path| ancestors(path)).collect(),
            ..Names::default()
        };
        Layout::plan(self, &names).map(drop)
    }

    /// Only root may give a new file the owner of someone else's.
    #[cfg(unix)]
    fn check_owner(&self, path: &str) -> Result<()> {
        let (user, file) = (rustix::process::geteuid(), self.path(path));
        if user.is_root() || self.disk.look(&file)?.is_none_or(|stat| stat.user == user.as_raw()) {
            return Ok(());
        }
        Err(Error::MetadataNotKept { what: "owner", file, source: std::io::ErrorKind::PermissionDenied.into() })
    }
}

impl Layout {
    pub(super) fn plan(files: &Files, names: &Names<'_>) -> Result<Self> {
        let mut planner = Planner { files, names, layout: Self::default(), listings: HashMap::default() };
        planner.remove_emptied_folders()?;
        let arriving = names.created.iter().map(|path| (*path, Kind::File));
        let arriving = arriving.chain(names.wanted_folders.iter().map(|path| (*path, Kind::Folder)));
        let mut problems: Vec<Error> = arriving.filter_map(|(path, kind)| planner.add(path, kind).err()).collect();

        let Self { created_folders, removed_folders } = &planner.layout;
        let touched = names.changed.iter().chain(&names.created).chain(&names.removed).copied();
        let touched = touched.chain(created_folders.iter().chain(removed_folders).map(String::as_str));
        let parents: HashSet<&str> = touched.map(file_path::parent).collect();
        if let Some(root) = files.disk.look(&files.root)? {
            for folder in parents.into_iter().filter(|folder| !created_folders.contains(*folder)) {
                let file = files.path(folder);
                let Some(stat) = files.disk.look(&file)?.filter(|stat| stat.kind == Kind::Folder) else { continue };
                let reason = match files.disk.check_writable(&file) {
                    Err(error) => error.to_string(),
                    Ok(()) if stat.pinned => "it is append-only".into(),
                    Ok(()) if !stat.is_on_mount_of(&root) => "it is on another mount than the store's root".into(),
                    Ok(()) => continue,
                };
                problems.push(Error::NotReplaceable { file, reason });
            }
        }
        Error::all(problems).map(|()| planner.layout)
    }
}

struct Planner<'a> {
    files: &'a Files,
    names: &'a Names<'a>,
    layout: Layout,
    listings: HashMap<&'a str, Listing<'a>>,
}

/// A folder's names as they will be, by their folded form.
#[derive(Default)]
struct Listing<'a> {
    first: HashMap<Cow<'a, str>, (Cow<'a, str>, Kind)>,
    /// Those that fold to the same form as one before them.
    alike: HashMap<String, Kind>,
}

impl<'a> Listing<'a> {
    fn add(&mut self, name: Cow<'a, str>, kind: Kind) {
        let folded = names::fold(&name);
        match self.first.entry(if folded == name { name.clone() } else { folded.into() }) {
            Entry::Vacant(free) => drop(free.insert((name, kind))),
            Entry::Occupied(_) => drop(self.alike.insert(name.into_owned(), kind)),
        }
    }
}

impl<'a> Planner<'a> {
    /// The names in a folder that the run does not take away.
    fn survivors(&self, folder: &str) -> Result<Vec<(String, Kind)>> {
        if self.layout.created_folders.contains(folder) {
            return Ok(Vec::new());
        }
        let entries = self.files.disk.entries(&self.files.path(folder))?.into_iter();
        let stays = |(name, _): &(String, Kind)| {
            let path = child(folder, name);
            !self.names.removed.contains(&*path) && !self.layout.removed_folders.contains(&path)
        };
        Ok(entries.map(|entry| (entry.name.to_string_lossy().into_owned(), entry.kind)).filter(stays).collect())
    }

    fn remove_emptied_folders(&mut self) -> Result<()> {
        let arriving = self.names.created.iter().chain(&self.names.wanted_folders);
        let mut needed: HashSet<&str> = arriving.flat_map(|path| ancestors(path)).collect();
        needed.extend(&self.names.wanted_folders);
        for folder in self.names.spare_folders.iter().rev().filter(|folder| !needed.contains(**folder)) {
            if self.files.real_folder_of(folder)? == *folder && self.survivors(folder)?.is_empty() {
                self.layout.removed_folders.insert((*folder).into());
            }
        }
        Ok(())
    }

    /// Claims a name, and those of the folders above it.
    fn add(&mut self, path: &'a str, kind: Kind) -> Result<()> {
        // `.restow` is created with the first thing staged, so a dry run may not find it.
        ancestors(path).filter(|folder| *folder != names::OWN_FOLDER).try_for_each(|f| self.claim(f, Kind::Folder))?;
        self.claim(path, kind)
    }

    fn claim(&mut self, path: &'a str, kind: Kind) -> Result<()> {
        let (folder, name) = (file_path::parent(path), base_name(path));
        if !self.listings.contains_key(folder) {
            let mut listing = Listing::default();
            self.survivors(folder)?.into_iter().for_each(|(name, kind)| listing.add(name.into(), kind));
            self.listings.insert(folder, listing);
        }
        let listing = self.listings.entry(folder).or_default();
        let first = listing.first.get(names::fold(name).as_str());
        let same = first.filter(|(other, _)| other == name).map(|(_, kind)| kind).or(listing.alike.get(name));
        let file = || self.files.path(path);
        match (same, first) {
            (Some(Kind::Folder), _) if kind == Kind::Folder => Ok(()),
            (Some(Kind::Link), _) => Err(Error::SymbolicLink { file: file() }),
            (Some(_), _) if kind == Kind::Folder => Err(Error::NotAFolder { file: file() }),
            (Some(_), _) => Err(Error::AlreadyExists { file: file() }),
            (None, Some((other, _))) if !self.names.may_collide => {
                Err(Error::NameCollision { file: file(), other: self.files.path(&child(folder, other)) })
            }
            (None, _) => {
                listing.add(name.into(), kind);
                if kind == Kind::Folder {
                    self.layout.created_folders.insert(path.into());
                }
                Ok(())
            }
        }
    }
}
