//! The lifecycle on the real disk, and on a simulated one that can fail.

mod judge;
mod scenario;
mod support;

// On the real disk.
mod basics;
mod formats;
mod locks;
mod metadata;
mod paths;
mod recovery;
mod rollback;
mod snapshots;
mod verifier;
mod writers;

// On the simulated disk.
mod faults;
mod intrusions;
mod power_cuts;
mod syncs;
