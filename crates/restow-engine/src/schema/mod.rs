//! What is true of one version: where records live, their shape, their references and what is derived.

mod collection;
mod compile;
mod derived;
mod landmarks;
mod reference;
mod written;

use std::sync::Arc;

pub use collection::{BumpRule, Collection, Retired, Rule, RuleTest};
pub use derived::{Derived, Merge, Recipe, Signing, WithoutKey};
pub use landmarks::Landmarks;
pub use reference::{Dangling, Form, Reference, Target};
pub use written::SchemaFile;

pub(crate) use collection::plain_syntax;

use crate::diagnostic::suggest;
use crate::expr::Functions;
use crate::globs::Globs;
use crate::{Diagnostic, Location};

/// The name of the collection of files that a one-off edit names and no schema does.
pub const LOOSE: &str = "(files)";

/// A compiled schema.
#[derive(Clone, Default)]
pub struct Schema {
    /// The declared collections, by name.
    pub collections: Vec<Arc<Collection>>,
    /// What its expressions can call.
    pub functions: Functions,
    /// Holds the files that a one-off edit names and no collection claims.
    loose: Option<Arc<Collection>>,
}

impl Schema {
    /// The declared collections, and that of a one-off edit's other files.
    pub fn all(&self) -> impl Iterator<Item = &Collection> {
        self.collections.iter().chain(&self.loose).map(Arc::as_ref)
    }

    /// The collection of this name.
    pub fn collection(&self, name: &str) -> Option<&Collection> {
        self.all().find(|collection| collection.name == name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.collection(name).is_some()
    }

    /// The collection that a file belongs to.
    pub fn collection_of(&self, store: &str, file: &str) -> Result<Option<&Collection>, Diagnostic> {
        // A broad glob also finds pictures and the like, which only a name can ask for.
        let is_data = |loose: &Collection| restow_document::Format::of_path(file).is_some() || loose.files.names(file);
        let mut claims = self.collections.iter().filter(|collection| collection.claims(store, file));
        match (claims.next(), claims.next()) {
            (Some(first), Some(second)) => Err(Diagnostic::new(
                "overlapping-collections",
                format!("the file is in two collections, `{}` and `{}`", first.name, second.name),
            )
            .with_hint("exclude it from one of them with a glob that starts with `!`")
            .at(Location::in_store(store, file))),
            (Some(only), None) => Ok(Some(only)),
            (None, _) => Ok(self.loose.as_deref().filter(|loose| loose.claims(store, file) && is_data(loose))),
        }
    }

    /// This schema, with every other file that the globs match as a record that nothing constrains.
    #[must_use]
    pub fn with_loose_files(&self, files: Globs) -> Self {
        Self { loose: Some(Arc::new(Collection::unconstrained(LOOSE, files))), ..self.clone() }
    }

    /// The references of all collections, each with the collection that holds it.
    pub fn references(&self) -> impl Iterator<Item = (&Collection, &Reference)> {
        self.all().flat_map(|holder| holder.references.iter().map(move |reference| (holder, reference)))
    }

    /// Whether any record is signed.
    pub fn signs(&self) -> bool {
        self.all().any(|collection| collection.derived.iter().any(|derived| derived.signing().is_some()))
    }
}

/// The problem with a name that is none of some collections'.
pub fn unknown_collection<'n>(name: &str, known: impl Iterator<Item = &'n str>) -> Diagnostic {
    Diagnostic::new("unknown-collection", format!("the schema has no collection `{name}`"))
        .or_hint(suggest(name, known))
}
