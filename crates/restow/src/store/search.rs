//! Which files a read looks at. For one key it tries the likely ones first, and the rest only if those lack it.

use std::sync::Arc;

use restow_document::Text;
use restow_engine::file_path::{ancestors, base_name};
use restow_engine::run::Run;
use restow_engine::schema::Collection;

use crate::error::Result;
use crate::lifecycle::Selection;
use crate::pipeline::InScope;
use crate::stores::Located;

/// Some files of each store.
pub(super) type Listings = Vec<Vec<Text>>;

/// One round of a search. Each is tried only if those before it found nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Round {
    /// The files that `put` would give the key. No folder is listed.
    Expected,
    /// The files whose names have the key in them, as a name that is derived from an id does.
    Named,
    /// Every file that could hold the record.
    All,
}

/// What a read is after.
#[derive(Clone, Copy)]
pub(super) struct Search<'s> {
    pub(super) collection: Option<&'s Collection>,
    pub(super) key: Option<&'s str>,
}

impl Search<'_> {
    pub(super) fn rounds(self, run: &Run<'_>) -> &'static [Round] {
        match self.collection.filter(|_| self.key.is_some() && !run.needs_all_files()) {
            Some(collection) if collection.key.is_none() => &[Round::Expected, Round::All],
            Some(collection) if collection.scope.is_none() => &[Round::Expected, Round::Named, Round::All],
            // Other scopes may have the key too, so a name settles it only where every name follows from the key.
            Some(collection) if collection.filename.is_some() && collection.derives_key() => {
                &[Round::Named, Round::All]
            }
            _ => &[Round::All],
        }
    }

    pub(super) fn list(self, round: Round, run: &Run<'_>, stores: &[Located]) -> Result<Listings> {
        let key = self.key.unwrap_or_default();
        let list = |(at, store): (usize, &Located)| {
            let scope = InScope::of(run, stores, at);
            if round == Round::Expected {
                let is_in_scope =
                    |file: &String| scope.selects(file) && ancestors(file).all(|folder| scope.enters(folder));
                return Ok(self.expected(key).into_iter().filter(is_in_scope).map(Text::from).collect());
            }
            let is_keyed_by_path =
                |own: &&Collection| own.key.is_none() && self.key.is_some() && !run.needs_all_files();
            let mut files = match self.collection.filter(is_keyed_by_path) {
                Some(own) => {
                    let paths = own.files.prefixes().map(|prefix| format!("{prefix}{key}")).collect();
                    store.files.walk(&Toward { scope, paths })?.files
                }
                None => store.files.walk(&*scope)?.files,
            };
            if round == Round::Named {
                let word = key.split(|c: char| !c.is_alphanumeric()).max_by_key(|word| word.len()).unwrap_or(key);
                files.retain(|file| base_name(file).contains(word));
            }
            Ok(files)
        };
        stores.iter().enumerate().map(list).collect()
    }

    fn expected(self, key: &str) -> Vec<String> {
        // The key of a line or a later document is that of its file with `#N`.
        let stems = [Some(key), key.rsplit_once('#').map(|(stem, _)| stem)].into_iter().flatten();
        let mut files: Vec<String> = stems
            .flat_map(|stem| self.collection.into_iter().flat_map(move |own| own.files.files_for(stem, &[])))
            .collect();
        files.sort_unstable();
        files.dedup();
        files
    }
}

/// The part of a scope that lies on the way to some paths.
struct Toward {
    scope: Arc<dyn Selection>,
    paths: Vec<String>,
}

impl Selection for Toward {
    fn enters(&self, folder: &str) -> bool {
        self.paths.iter().any(|path| ancestors(path).any(|own| own == folder)) && self.scope.enters(folder)
    }

    fn selects(&self, file: &str) -> bool {
        self.scope.selects(file)
    }
}
