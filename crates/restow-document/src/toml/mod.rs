//! TOML.

mod copier;
mod fresh;
mod inline;
mod read;
mod write;

pub(crate) use read::{Statements, read};
pub(crate) use write::{create, rewrite};
