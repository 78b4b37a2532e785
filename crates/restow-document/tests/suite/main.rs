//! The crate as its users call it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod script;
mod yaml;
