//! Which files git ignores.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use restow_engine::file_path::split_folder;

/// Enough to be worth reading the rules again.
const FILES_PER_THREAD: usize = 16_384;

/// Answers for many files of one store, reading each `.gitignore` once.
struct Rules<'r> {
    root: &'r Path,
    /// From above the store, least important first.
    outer: Vec<Gitignore>,
    /// For each folder with its `/`: whether it is ignored, and its own rules.
    folders: HashMap<&'r str, (bool, Option<Gitignore>)>,
}

fn read(root: &Path, file: &Path) -> Option<Gitignore> {
    let mut builder = file.is_file().then(|| GitignoreBuilder::new(root))?;
    // Like git, pass over the lines that are no patterns.
    builder.add(file);
    builder.build().ok().filter(|rules| !rules.is_empty())
}

impl<'r> Rules<'r> {
    fn new(root: &'r Path) -> Self {
        let mut outer = Vec::new();
        if let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists()) {
            outer.push(GitignoreBuilder::new(top).build_global().0);
            outer.extend(read(top, &top.join(".git/info/exclude")));
            let above: Vec<&Path> = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
            outer.extend(above.into_iter().rev().filter_map(|folder| read(folder, &folder.join(".gitignore"))));
        }
        outer.retain(|rules| !rules.is_empty());
        Self { root, outer, folders: HashMap::default() }
    }

    fn is_ignored(&mut self, path: &'r str, is_folder: bool) -> bool {
        let folder = split_folder(path).0;
        if !self.folders.contains_key(folder) {
            let is_ignored = folder.strip_suffix('/').is_some_and(|name| self.is_ignored(name, true));
            let full = self.root.join(folder);
            self.folders.insert(folder, (is_ignored, read(&full, &full.join(".gitignore"))));
        }
        let folders = std::iter::successors(Some(folder), |folder| Some(split_folder(folder.strip_suffix('/')?).0));
        let mut rules =
            folders.filter_map(|folder| self.folders.get(folder)?.1.as_ref()).chain(self.outer.iter().rev());
        let decision = rules
            .find_map(|rules| Some(rules.matched(self.root.join(path), is_folder)).filter(|found| !found.is_none()));
        self.folders[folder].0 || decision.is_some_and(|decision| decision.is_ignore())
    }
}

/// Those among some files of a store that git ignores.
pub(crate) fn among<'f>(root: &Path, files: impl Iterator<Item = &'f str>) -> HashSet<String> {
    let files: Vec<&str> = files.collect();
    let ignored = files.par_chunks(FILES_PER_THREAD).flat_map_iter(|files| {
        let mut rules = Rules::new(root);
        files.iter().filter(move |file| rules.is_ignored(file, false)).map(|file| (*file).to_owned())
    });
    ignored.collect()
}
