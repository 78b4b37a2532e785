//! Which files a run looks at.

use super::{Run, Task};
use crate::file_path::{split_extension, split_folder};
use crate::globs::Globs;

/// The part of a store that a run looks at.
pub struct Scope {
    globs: Vec<Globs>,
    /// Every file outside hidden folders too, since a link may lead to any.
    is_everything: bool,
}

impl Scope {
    /// Whether a folder can hold a file that is in scope.
    pub fn enters(&self, folder: &str) -> bool {
        (self.is_everything && is_visible(folder)) || self.globs.iter().any(|globs| globs.enters(folder))
    }

    /// Whether a file is in scope for its records, and not only as the end of a link.
    pub fn has_records_in(&self, file: &str) -> bool {
        self.globs.iter().any(|globs| globs.matches(file))
    }

    /// Whether a file is in scope.
    pub fn selects(&self, file: &str) -> bool {
        (self.is_everything && is_visible(split_folder(file).0)) || self.has_records_in(file)
    }
}

fn is_visible(folder: &str) -> bool {
    !folder.starts_with('.') && !folder.contains("/.")
}

impl Run<'_> {
    /// Whether the task is about a file, as opposed to needing it for context.
    pub(crate) fn needs(&self, store: usize, file: &str) -> bool {
        match &self.task {
            Task::Edit(edit) => (edit.selects)(file),
            Task::Read { collection, key, .. } => self.collections_of(&self.stores[store]).any(|own| {
                let may_hold = |key: &str| {
                    own.files.below_prefix(file).is_some_and(|below| {
                        let stem = split_extension(below).0;
                        own.key.is_some()
                            || key.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
                    })
                };
                let is_wanted =
                    collection.is_none_or(|name| own.name == name || !self.schema(self.chain.latest()).has(&own.name));
                is_wanted && key.map_or_else(|| own.files.matches(file), may_hold)
            }),
            _ => true,
        }
    }

    /// Which of a store's files and folders must be listed for [`Run::execute`].
    pub fn scope(&self, store: usize) -> Scope {
        let state = &self.stores[store];
        let mut globs = Vec::new();
        match (&self.task, &self.only_file) {
            _ if state.is_frozen && !self.needs_graph => {}
            (_, Some(place)) => globs.extend((place.store == state.name).then(|| Globs::naming([place.file.as_str()]))),
            (Task::Edit(edit), _) if !self.needs_graph => globs.push(edit.files.clone()),
            (Task::Read { collection: Some(name), .. }, _) if !self.needs_graph && self.steps.is_empty() => {
                globs.extend(self.collections_of(state).filter(|own| own.name == *name).map(|own| own.files.clone()));
            }
            _ => globs.extend(self.collections_of(state).map(|collection| collection.files.clone())),
        }
        if let Task::Move { moves, .. } = &self.task
            && !state.is_frozen
        {
            globs.push(Globs::naming(moves.keys().map(|path| path.as_str())));
        }
        Scope { globs, is_everything: self.reads_links && !state.is_frozen }
    }
}
