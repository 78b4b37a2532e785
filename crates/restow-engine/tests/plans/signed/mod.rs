//! Content-addressed and signed stores.

mod cascade;
mod convergence;
mod integrity;
mod journal;
mod signatures;
