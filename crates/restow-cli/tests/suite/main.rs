//! The `restow` binary, run as users run it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod docs;
mod edit;
mod inspect;
mod migrate;
mod mv;
mod plans;
mod pointbreak;
mod protocol;
mod rigor;
mod sandbox;
mod signed;
mod terminal;
mod tooling;
mod tur;
