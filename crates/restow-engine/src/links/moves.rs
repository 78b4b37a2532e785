//! What becomes of each file and folder.

use foldhash::HashMap;
use restow_document::Text;

use super::error::LinkProblem;
use super::paths::{self, README};
use super::resolve::Target;
use super::site::{FileId, Site};

pub(super) struct Moves {
    pub(super) before: Site,
    pub(super) after: Site,
    /// For each file of `before`, the file of `after` that it becomes.
    files: Vec<Option<FileId>>,
    /// The folders whose files all go to one other folder.
    folders: HashMap<Text, Text>,
}

impl Moves {
    pub(super) fn new(before: Site, after: Site, moves: impl IntoIterator<Item = (Text, Text)>) -> Self {
        let moves: HashMap<Text, Text> = moves.into_iter().collect();
        let files = before.files.iter().map(|file| after.file(moves.get(&file.path).unwrap_or(&file.path))).collect();
        let mut carried: HashMap<(&str, &str), usize> = HashMap::default();
        for (old, new) in moves.iter().filter(|(old, _)| before.file(old).is_some()) {
            let (mut old, mut new) = (paths::parent(old), paths::parent(new));
            while !old.is_empty() && old != new {
                *carried.entry((old, new)).or_default() += 1;
                if paths::name(old) != paths::name(new) {
                    break;
                }
                (old, new) = (paths::parent(old), paths::parent(new));
            }
        }
        let whole = carried.into_iter().filter(|((old, _), count)| before.files_within(old) == *count);
        let folders = whole.map(|((old, new), _)| (old.into(), new.into())).collect();
        Self { after: after.in_vault(before.is_vault), before, files, folders }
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
                let is_readme = |id| paths::name(self.before.path(id)).eq_ignore_ascii_case(README);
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
