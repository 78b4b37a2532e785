//! The pure, deterministic core of restow. It touches no disk, clock or environment.
//!
//! A [`Chain`] holds the schemas and plans of a migration set. A [`run::Run`] carries out one task on some stores, whose
//! files a [`run::Host`] reads and stages. Records stream through it one by one, unless the task needs the whole `graph`.

mod bindings;
pub mod canonical;
mod chain;
mod decimal;
pub mod definition;
mod derive;
pub mod diagnostic;
pub mod diff;
mod escape;
pub mod expr;
pub mod file_path;
pub mod globs;
mod graph;
pub mod inventory;
mod links;
mod migrate;
pub mod path;
pub mod plan;
mod preconditions;
mod record;
pub mod run;
pub mod schema;
pub mod shape;
pub mod signing;
mod standalone;
mod tree;
mod validate;
mod version;

pub use chain::Chain;
pub use diagnostic::{Checked, Diagnostic, Location, OperationId};
pub use record::{Place, Record};
pub use standalone::{Applied, Standalone};
pub use version::{Bump, Version};

/// Locks a mutex. A worker that panicked takes the whole run down, so a poisoned one needs no handling of its own.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
