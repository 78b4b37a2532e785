//! The lifecycle on the real disk, and on a simulated one that can fail.

mod basics;
mod support;
