//! The pure, deterministic core of restow. It touches no disk, clock or environment.

pub mod canonical;
mod decimal;
pub mod expr;
pub mod links;
pub mod shape;
pub mod signing;
