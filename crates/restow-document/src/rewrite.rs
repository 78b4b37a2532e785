//! An edited tree back to text.
use crate::error::Problem;
use crate::{Document, Error, Syntax, Value};

/// What a record should become.
#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    /// The new tree: a clone of the document's root, changed.
    pub root: &'a Value,
    /// The new body of a Markdown record, or `None` to leave it.
    pub body: Option<&'a str>,
    /// The syntax to write. If it is not the document's, the record is converted.
    pub syntax: &'a Syntax,
    /// Whether a change to an anchored value may reach its aliases.
    pub through_aliases: bool,
}

/// A record after an edit.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The output, parsed again and found to hold the tree and the body asked for.
    pub document: Document,
    /// How many comments had no place in the output, apart from those of removed entries.
    pub lost_comments: usize,
    /// Whether a Markdown record that had no front matter now has.
    pub created_front_matter: bool,
}

impl Document {
    /// Writes an edit.
    pub fn rewrite(&self, _edit: &Edit<'_>) -> Result<Option<Rewritten>, Error> {
        Err(Problem::Unfaithful("writing is not built".into()).into())
    }

    /// Spells a new record.
    pub fn create(
        _root: &Value,
        _body: Option<&str>,
        _syntax: &Syntax,
        _source: Option<&Document>,
    ) -> Result<Self, Error> {
        Err(Problem::Unfaithful("writing is not built".into()).into())
    }
}
