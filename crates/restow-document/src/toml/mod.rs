//! TOML.

mod read;

pub(crate) use read::{Statements, read};
