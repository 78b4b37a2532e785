//! What becomes of each file and folder.

use foldhash::HashMap;
use restow_document::Text;

use super::arrivals::Arrivals;
use super::error::LinkProblem;
use super::paths::README;
use super::resolve::{Ending, Resolved, Target};
use super::site::{self, FileId, Site};
use crate::file_path;

pub(super) struct Moves {
    pub(super) before: Site,
    pub(super) after: Site,
    /// For each file of `before`, the file of `after` that it becomes.
    files: Vec<Option<FileId>>,
    /// The folders whose files all go to one other folder.
    folders: HashMap<Text, Text>,
    /// For each file of `before`, whether it keeps its path and its address.
    stays: Vec<bool>,
    arrivals: Arrivals,
}

impl Moves {
    pub(super) fn new(before: Site, after: Site, moves: impl IntoIterator<Item = (Text, Text)>) -> Self {
        let moves: HashMap<Text, Text> = moves.into_iter().collect();
        let files: Vec<_> =
            before.files.iter().map(|file| after.file(moves.get(&file.path).unwrap_or(&file.path))).collect();
        let mut carried: HashMap<(&str, &str), usize> = HashMap::default();
        for (old, new) in moves.iter().filter(|(old, _)| before.file(old).is_some()) {
            let (mut old, mut new) = (file_path::parent(old), file_path::parent(new));
            while !old.is_empty() && old != new {
                *carried.entry((old, new)).or_default() += 1;
                if file_path::base_name(old) != file_path::base_name(new) {
                    break;
                }
                (old, new) = (file_path::parent(old), file_path::parent(new));
            }
        }
        let whole = carried.into_iter().filter(|((old, _), count)| before.files_within(old) == *count);
        let folders = whole.map(|((old, new), _)| (old.into(), new.into())).collect();
        let stays: Vec<_> =
            before.files.iter().zip(&files).map(|(old, new)| new.is_some_and(|id| after.files[id] == *old)).collect();
        let mut is_new = vec![true; after.files.len()];
        files.iter().zip(&stays).filter_map(|(id, &stays)| id.filter(|_| stays)).for_each(|id| is_new[id] = false);
        let new_files = || after.files.iter().zip(&is_new).filter_map(|(file, &is_new)| is_new.then_some(file));
        let addresses: Vec<_> = new_files().filter_map(|file| file.url.as_deref().map(site::address)).collect();
        let arrivals =
            Arrivals::new(new_files().map(|file| file.path.as_str()).chain(addresses.iter().map(String::as_str)));
        let is_vault = before.is_vault || after.is_vault;
        Self { before: before.in_vault(is_vault), after: after.in_vault(is_vault), files, folders, stays, arrivals }
    }

    /// Whether a link from a page that stays surely holds. It spares most links a second resolution.
    pub(super) fn cannot_affect(&self, path: &str, resolved: &Resolved) -> bool {
        matches!(resolved.target, Target::File(id) if self.stays[id])
            && resolved.ending != Ending::Html
            && !path.ends_with("index.html")
            && !self.arrivals.may_capture(path)
    }

    /// Where a folder is afterwards, if it moves whole; else where it was.
    pub(super) fn folder<'a>(&'a self, folder: &'a Text) -> &'a Text {
        self.folders.get(folder).unwrap_or(folder)
    }

    /// Where a link to `target` must lead afterwards.
    pub(super) fn follow(&self, target: &Target) -> Result<Target, LinkProblem> {
        match target {
            Target::File(id) => {
                self.files[*id].map(Target::File).ok_or_else(|| LinkProblem::Removed(self.before.path(*id).clone()))
            }
            Target::Folder(folder) => {
                let remains = self.after.folder(self.folder(folder));
                // An index page is what a link to its folder shows. A README only describes a folder that is browsed.
                let is_readme = |id| file_path::base_name(self.before.path(id)).eq_ignore_ascii_case(README);
                match self.before.index_of(folder).filter(|&id| remains.is_none() || !is_readme(id)) {
                    Some(index) => self.follow(&Target::File(index)),
                    None => remains.cloned().map(Target::Folder).ok_or_else(|| LinkProblem::Removed(folder.clone())),
                }
            }
            Target::Unlisted(_) => Ok(target.clone()),
        }
    }

    /// Whether arriving at `reached`, afterwards, is arriving at `wanted`.
    pub(super) fn arrives(&self, reached: &Target, wanted: &Target) -> bool {
        match (reached, wanted) {
            (Target::Folder(folder), Target::File(id)) => self.after.index_of(folder) == Some(*id),
            _ => reached == wanted,
        }
    }

    /// The path of a target afterwards.
    pub(super) fn path<'a>(&'a self, target: &'a Target) -> &'a Text {
        match target {
            Target::File(id) => self.after.path(*id),
            Target::Folder(path) | Target::Unlisted(path) => path,
        }
    }
}
