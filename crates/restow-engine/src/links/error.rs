//! Links that are broken, or would be.

use std::ops::Range;

use restow_document::{Origin, Text};

/// Where a link is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkPlace {
    /// The bytes of its destination in the body.
    Body(Range<usize>),
    /// The value that holds it.
    Field(Option<Origin>),
}

/// A link that leads to nothing in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BrokenLink {
    /// The destination, as written.
    pub destination: String,
    /// Where it is written.
    pub at: LinkPlace,
}

/// A link that works, and that a run would break or lead elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the link to `{destination}` would break: {problem}")]
pub struct LinkError {
    /// The destination, as written.
    pub destination: String,
    /// Where it is written.
    pub at: LinkPlace,
    /// Why it cannot follow.
    pub problem: LinkProblem,
}

/// Why a link cannot follow its target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkProblem {
    /// This file or folder will be gone.
    #[error("`{0}` would be gone")]
    Removed(Text),
    /// No link of this form leads to the new path, such as one from a site's root to a file outside the site.
    #[error("no link of its kind can reach `{0}`")]
    OutOfReach(Text),
    /// The new path has a character that would end the link, and the link's syntax has no escapes.
    #[error("{syntax} cannot spell `{path}`")]
    Unspellable {
        /// The kind of link: "a wikilink".
        syntax: &'static str,
        /// The path that it would have to hold.
        path: Text,
    },
}

impl LinkError {
    /// A stable name for the kind of error.
    pub fn code(&self) -> &'static str {
        match self.problem {
            LinkProblem::Removed(_) => "link-target-removed",
            LinkProblem::OutOfReach(_) => "link-out-of-reach",
            LinkProblem::Unspellable { .. } => "link-unspellable",
        }
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<String> {
        let hint = match self.problem {
            LinkProblem::Removed(_) => "remove the link, or point it at another file, first",
            LinkProblem::OutOfReach(_) => {
                "keep the file within the site, or first make this a relative link to the file"
            }
            LinkProblem::Unspellable { .. } => {
                "choose a name without such characters as # | ^ [ ] ` \", or first make this a Markdown link"
            }
        };
        Some(hint.to_owned())
    }
}
