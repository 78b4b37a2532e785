//! The links in Markdown: finds the broken ones, and makes the others follow files that move.
//!
//! Paths are relative to the store and separated by `/`. A link is found (`scan`), decoded (`spelling`) and
//! resolved, which tells its target and the form that it was written in. If it no longer holds after the moves,
//! `forms` proposes new paths in that form, and the first that resolves to the right target is written.

mod arrivals;
mod error;
mod fields;
mod forms;
mod moves;
mod names;
mod paths;
mod relink;
mod resolve;
mod scan;
mod site;
mod spelling;
#[cfg(test)]
mod tests;

pub(crate) use self::error::{LinkError, LinkPlace};
pub(crate) use self::relink::Relinker;
pub(crate) use self::site::{Site, SiteFile};
