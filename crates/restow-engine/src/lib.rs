//! The pure, deterministic core of restow. It touches no disk, clock or environment.

pub mod links;
pub mod signing;
