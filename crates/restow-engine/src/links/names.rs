//! Finds files by the end of their path, in any letter case, as wikilinks name them.

use foldhash::HashMap;
use restow_document::Text;

use super::paths::{fold, tails};
use super::site::{FileId, SiteFile};

pub(super) struct Names {
    /// Each file's folded path.
    folded: Vec<Text>,
    /// The files whose folded path ends in these segments: shortest path first, then in order of path.
    by_tail: HashMap<Text, Vec<FileId>>,
}

impl Names {
    pub(super) fn new(files: &[SiteFile]) -> Self {
        let folded: Vec<Text> = files.iter().map(|file| fold(&file.path).as_ref().into()).collect();
        let mut by_tail: HashMap<Text, Vec<FileId>> = HashMap::default();
        by_tail.reserve(files.len() * 2);
        for (id, path) in folded.iter().enumerate() {
            tails(path).for_each(|tail| by_tail.entry(tail.into()).or_default().push(id));
        }
        for ids in by_tail.values_mut() {
            ids.sort_unstable_by_key(|&id| (folded[id].len(), &folded[id], &files[id].path));
        }
        Self { folded, by_tail }
    }

    /// The files that a folded tail names.
    pub(super) fn ending_in(&self, tail: &str) -> &[FileId] {
        self.by_tail.get(tail).map_or(&[], Vec::as_slice)
    }

    /// Those of the files ending in a folded tail whose whole path it is.
    pub(super) fn whole<'a>(&self, files: &'a [FileId], tail: &str) -> &'a [FileId] {
        files.split_at(files.iter().take_while(|&&id| self.folded[id].len() == tail.len()).count()).0
    }

    /// Obsidian's choice among files of one name: the shortest path within the folder, else the shortest of all.
    pub(super) fn nearest(&self, files: &[FileId], folder: &str) -> Option<FileId> {
        let prefix = format!("{}/", fold(folder));
        let mut rest = files;
        // Thousands of files may share a name, but their paths have few lengths.
        while let Some(&first) = rest.first() {
            let length = self.folded[first].len();
            let (as_long, longer) = rest.split_at(rest.partition_point(|&id| self.folded[id].len() == length));
            let next = as_long.get(as_long.partition_point(|&id| self.folded[id].as_str() < prefix.as_str()));
            if let Some(&id) = next.filter(|&&id| self.folded[id].starts_with(&prefix)) {
                return Some(id);
            }
            rest = longer;
        }
        files.first().copied()
    }
}
