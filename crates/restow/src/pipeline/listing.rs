//! Finding the files of a run.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use restow_document::Text;
use restow_engine::run::{Run, Scope};
use restow_engine::{Diagnostic, locked};

use super::Access;
use crate::error::{Result, location};
use crate::lifecycle::{MARKER, Selection};
use crate::migrations::CONFIG;
use crate::stores::Located;

/// The files that show a folder to have another schema and another lock.
pub(crate) const SIGNPOSTS: [&str; 2] = [MARKER, CONFIG];

/// A run's scope in a store, without restow's files, the migration set's, and other stores or sets inside it.
pub(crate) struct InScope {
    scope: Scope,
    root: PathBuf,
    own_paths: Arc<[String]>,
    /// The folders that were not entered for a signpost.
    passed: Mutex<BTreeSet<String>>,
}

impl InScope {
    fn new(run: &Run<'_>, stores: &[Located], store: usize) -> Self {
        let (root, own_paths) = (stores[store].root().to_owned(), stores[store].own_paths.clone());
        Self { scope: run.scope(store), root, own_paths, passed: Mutex::default() }
    }

    pub(crate) fn of(run: &Run<'_>, stores: &[Located], store: usize) -> Arc<dyn Selection> {
        Arc::new(Self::new(run, stores, store))
    }

    fn is_own(&self, path: &str) -> bool {
        path == MARKER || self.own_paths.iter().any(|own| own == path)
    }

    fn is_nested(&self, folder: &str) -> bool {
        let mut signposts = SIGNPOSTS.iter().map(|name| format!("{folder}/{name}"));
        let is_nested = signposts.any(|file| !self.is_own(&file) && self.root.join(file).exists());
        if is_nested {
            locked(&self.passed).insert(folder.to_owned());
        }
        is_nested
    }
}

impl Selection for InScope {
    fn enters(&self, folder: &str) -> bool {
        !self.is_own(folder) && self.scope.enters(folder) && !self.is_nested(folder)
    }

    fn selects(&self, file: &str) -> bool {
        !self.is_own(file) && self.scope.selects(file)
    }
}

/// The files that a run needs in each store, and a warning for each symbolic link and folder that it passes by.
pub(crate) fn list(
    run: &Run<'_>,
    stores: &[Located],
    access: &dyn Access,
) -> Result<(Vec<Vec<Text>>, Vec<Diagnostic>)> {
    let (mut listings, mut passed, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for (at, store) in stores.iter().enumerate() {
        let scope = Arc::new(InScope::new(run, stores, at));
        let walk = access.scan(at, scope.clone())?;
        let about = |path: &str, code, what: &str| {
            Diagnostic::new(code, format!("`{path}` {what}")).at(location(&store.root().join(path)))
        };
        warnings.extend(locked(&scope.passed).iter().map(|folder| {
            about(folder, "nested-store", "has a marker or a migration set of its own, and is left out")
                .with_hint("to change it, run restow there")
        }));
        warnings.extend(
            walk.skipped_links
                .iter()
                .map(|link| about(link, "symbolic-link", "is a symbolic link, and is not followed")),
        );
        listings.push(walk.files);
        let folders = std::mem::take(&mut *locked(&scope.passed));
        passed.push(walk.skipped_links.into_iter().chain(folders).chain(store.own_paths.iter().cloned()).collect());
    }
    run.pass_by(passed);
    Ok((listings, warnings))
}
