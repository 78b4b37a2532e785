//! The crate as its users call it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod convert;
mod data;
mod generate;
mod json;
mod manual;
mod markdown;
mod mutate;
mod properties;
mod refusals;
mod script;
mod toml;
mod yaml;
