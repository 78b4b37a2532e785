//! Safe, byte-exact migrations for data that lives in plain files.

pub mod keystore;

mod fs;
pub mod lifecycle;
