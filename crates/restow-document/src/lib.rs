//! Text to a tree of values with byte spans, and an edited tree back to text.

mod value;

pub use value::{Data, Entry, List, Map, Number, Origin, Place, Text, Value};
