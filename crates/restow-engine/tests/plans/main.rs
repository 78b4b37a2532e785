//! The plan engine, on stores in memory.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod chains;
mod properties;
mod signed;
mod support;
mod tables;
