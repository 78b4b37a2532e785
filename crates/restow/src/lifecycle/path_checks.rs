//! Questions about paths that only the disk can answer, with each folder asked once.

use std::ffi::{OsStr, OsString};
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use restow_engine::file_path::{self, ancestors, base_name};
use restow_engine::locked;

use super::Files;
use super::error::{Error, Result};
use crate::fs::Kind;

/// Refuses a path that leads through a symbolic link, looking at each folder once.
pub(super) struct RealFolders<'a> {
    files: &'a Files,
    checked: HashSet<&'a str>,
}

impl<'a> RealFolders<'a> {
    pub(super) fn of(files: &'a Files) -> Self {
        Self { files, checked: HashSet::default() }
    }

    pub(super) fn check_above(&mut self, path: &'a str) -> Result<()> {
        for folder in ancestors(path).rev().take_while(|folder| self.checked.insert(folder)) {
            let file = self.files.path(folder);
            if self.files.disk.look(&file)?.is_some_and(|stat| stat.kind == Kind::Link) {
                return Err(Error::SymbolicLink { file });
            }
        }
        Ok(())
    }
}

/// Tells whether a path is spelled just so, which a file system that ignores case does not. Lists each folder once.
pub(super) struct ExactNames<'a> {
    files: &'a Files,
    listings: Mutex<HashMap<String, HashSet<OsString>>>,
}

impl<'a> ExactNames<'a> {
    pub(super) fn of(files: &'a Files) -> Self {
        Self { files, listings: Mutex::default() }
    }

    pub(super) fn contains(&self, path: &str) -> Result<bool> {
        let mut listings = locked(&self.listings);
        for part in ancestors(path).chain([path]).rev() {
            let (folder, name) = (file_path::parent(part), base_name(part));
            if !listings.contains_key(folder) {
                let entries = self.files.disk.entries(&self.files.path(folder))?;
                listings.insert(folder.into(), entries.into_iter().map(|entry| entry.name).collect());
            }
            if !listings.get(folder).is_some_and(|listing| listing.contains(OsStr::new(name))) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
