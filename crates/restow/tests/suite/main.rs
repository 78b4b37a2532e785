//! The library, called as programs call it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod comments;
mod folder;
mod migrator;
mod reading;
mod several_stores;
mod stragglers;
mod writing;
