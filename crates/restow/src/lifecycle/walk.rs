//! Finding files, in parallel and in a fixed order.

use std::path::PathBuf;

use rayon::prelude::*;
use restow_document::Text;
use restow_engine::file_path::{child, is_within};

use super::error::{Error, Result};
use super::{Files, names};
use crate::fs::Kind;

/// Which part of a store to walk. Paths are store-relative and `/`-separated.
pub(crate) trait Selection: Send + Sync {
    /// Whether anything below this folder could be selected. The root is always entered.
    fn enters(&self, folder: &str) -> bool;
    /// Whether this file is wanted.
    fn selects(&self, file: &str) -> bool;
}

/// What a walk found. Each list is sorted by bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Walk {
    /// The selected regular files.
    pub files: Vec<Text>,
    /// The folders entered, without the root.
    pub folders: Vec<String>,
    /// Symbolic links that were skipped, though the selection would have selected or entered them.
    pub skipped_links: Vec<String>,
}

/// A file, or everything in a folder, hidden or not. The empty path is the whole store.
pub(crate) struct Below(pub String);

impl Selection for Below {
    fn enters(&self, folder: &str) -> bool {
        is_within(folder, &self.0) || is_within(&self.0, folder)
    }

    fn selects(&self, file: &str) -> bool {
        is_within(file, &self.0)
    }
}

/// A folder to list. Its `name` is lossy unless `is_utf8`.
struct Pending {
    path: PathBuf,
    name: String,
    is_utf8: bool,
}

#[derive(Default)]
struct Listing {
    found: Walk,
    below: Vec<Pending>,
    problems: Vec<Error>,
}

impl Files {
    /// Lists the selected files, never entering restow's own folders.
    ///
    /// Fails with every folder that cannot be listed and every selected name that is not UTF-8.
    pub(crate) fn walk(&self, selection: &dyn Selection) -> Result<Walk> {
        if self.disk.look(&self.root)?.is_some_and(|root| root.kind != Kind::Folder) {
            return Err(Error::NotAFolder { file: self.root.clone() });
        }
        let (mut walk, mut problems) = (Walk::default(), Vec::new());
        let mut level = vec![Pending { path: self.root.clone(), name: String::new(), is_utf8: true }];
        while !level.is_empty() {
            let listings: Vec<Listing> = level.par_drain(..).map(|folder| self.list(&folder, selection)).collect();
            for listing in listings {
                walk.files.extend(listing.found.files);
                walk.skipped_links.extend(listing.found.skipped_links);
                level.extend(listing.below);
                problems.extend(listing.problems);
            }
            walk.folders.extend(level.iter().filter(|folder| folder.is_utf8).map(|folder| folder.name.clone()));
        }
        Error::all(problems)?;
        walk.files.par_sort_unstable();
        walk.folders.sort_unstable();
        walk.skipped_links.sort_unstable();
        Ok(walk)
    }

    fn list(&self, folder: &Pending, selection: &dyn Selection) -> Listing {
        let mut listing = Listing::default();
        let entries = self.disk.entries(&folder.path).unwrap_or_else(|error| {
            listing.problems.push(error);
            Vec::new()
        });
        for entry in entries {
            let last = entry.name.to_string_lossy();
            if names::is_own(&last) {
                continue;
            }
            let name = child(&folder.name, &last);
            let is_utf8 = folder.is_utf8 && entry.name.to_str().is_some();
            let path = || folder.path.join(&entry.name);
            let leads_to_folder = || {
                self.disk.resolve(&path()).and_then(|to| self.disk.stat(&to)).is_ok_and(|to| to.kind == Kind::Folder)
            };
            match entry.kind {
                Kind::Folder if selection.enters(&name) => listing.below.push(Pending { path: path(), name, is_utf8 }),
                Kind::File if selection.selects(&name) => match is_utf8 {
                    true => listing.found.files.push(name.into()),
                    false => listing.problems.push(Error::NameNotUtf8 { file: path() }),
                },
                Kind::Link if selection.selects(&name) || (selection.enters(&name) && leads_to_folder()) => {
                    listing.found.skipped_links.push(name);
                }
                _ => {}
            }
        }
        listing
    }
}
