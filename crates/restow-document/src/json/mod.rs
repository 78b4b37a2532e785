//! JSON, JSON with comments, and JSON Lines.

mod read;
mod spell;
mod write;

pub(crate) use read::{read, reads_as, starts_like_object, value_length};
pub(crate) use spell::quote;
pub(crate) use write::{Habits, create, rewrite};
