//! JSON, JSON with comments, and JSON Lines.

mod read;
mod spell;

pub(crate) use read::{read, starts_like_object, value_length};
