//! Text to a tree of values with byte spans, and an edited tree back to text.
//!
//! Parse a [`Document`], change a clone of its root, and [`rewrite`](Document::rewrite) it. Values remember where they
//! were read from, so only the bytes of what changed are touched.

mod assign;
mod date;
mod document;
mod error;
mod explain;
mod json;
mod layout;
mod lines;
mod map;
mod markdown;
mod number;
mod postpone;
mod rewrite;
mod serde;
mod splice;
mod stream;
mod syntax;
mod toml;
mod value;
mod verify;
mod yaml;

pub use self::serde::{DecodeError, from_value, to_value};
pub use document::{Document, decode};
pub use error::Error;
pub use layout::Origin;
pub use map::{Entry, Map, Place};
pub use number::Number;
pub use rewrite::{Edit, Rewritten};
pub use stream::{Piece, append, split};
pub use syntax::{Fences, Format, FrontMatter, Syntax, YamlVersion};
pub use value::{Data, List, Text, Value};

/// The size of the largest document. A JSON Lines file may be larger.
pub const MAX_DOCUMENT_BYTES: usize = 256 << 20;

/// The size of the longest line of JSON Lines.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// How deep collections may nest.
pub const MAX_DEPTH: usize = 256;
