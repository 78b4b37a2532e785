//! Finds files by the end of their path, in any letter case, as wikilinks name them.

use foldhash::HashMap;
use restow_document::Text;

use super::paths::{fold, is_unseen, tails};
use super::site::{FileId, SiteFile};
use crate::file_path::parent;

pub(super) struct Names {
    /// Each file's folded path.
    folded: Vec<Text>,
    by_tail: HashMap<Text, Namesakes>,
}

/// The files whose folded path ends in the same segments.
pub(super) enum Namesakes {
    /// The usual case, which is answered without a second visit to memory.
    One { id: FileId, is_whole: bool },
    /// Shortest path first, then in order of path.
    Many { ids: Vec<FileId>, whole: usize },
}

impl Namesakes {
    pub(super) fn all(&self) -> &[FileId] {
        match self {
            Self::One { id, .. } => std::slice::from_ref(id),
            Self::Many { ids, .. } => ids,
        }
    }

    /// Those whose path has no other segments.
    pub(super) fn whole(&self) -> &[FileId] {
        let count = match *self {
            Self::One { is_whole, .. } => usize::from(is_whole),
            Self::Many { whole, .. } => whole,
        };
        self.all().split_at(count).0
    }

    fn add(&mut self, id: FileId, is_whole: bool) {
        let whole = self.whole().len() + usize::from(is_whole);
        let mut ids = match self {
            Self::One { id, .. } => vec![*id],
            Self::Many { ids, .. } => std::mem::take(ids),
        };
        ids.push(id);
        *self = Self::Many { ids, whole };
    }
}

impl Names {
    pub(super) fn new(files: &[SiteFile]) -> Self {
        let folded: Vec<Text> = files.iter().map(|file| fold(&file.path).as_ref().into()).collect();
        let mut by_tail: HashMap<Text, Namesakes> = HashMap::default();
        by_tail.reserve(files.len() * 2);
        // Obsidian does not see into hidden folders.
        for (id, path) in folded.iter().enumerate().filter(|(_, path)| !is_unseen(parent(path))) {
            for tail in tails(path) {
                let is_whole = tail.len() == path.len();
                by_tail
                    .entry(tail.into())
                    .and_modify(|held| held.add(id, is_whole))
                    .or_insert(Namesakes::One { id, is_whole });
            }
        }
        for namesakes in by_tail.values_mut() {
            if let Namesakes::Many { ids, .. } = namesakes {
                ids.sort_unstable_by_key(|&id| (folded[id].len(), &folded[id], &files[id].path));
            }
        }
        Self { folded, by_tail }
    }

    /// The files that a folded tail names.
    pub(super) fn ending_in(&self, tail: &str) -> Option<&Namesakes> {
        self.by_tail.get(tail)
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
