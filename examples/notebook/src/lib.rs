//! The notebook's format: its migration set, and a note as the latest version has it.

use restow::Migrations;
use serde::{Deserialize, Serialize};

/// One note.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Note {
    /// Derived from the title when the note is written.
    #[serde(skip_serializing)]
    pub id: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keywords: Vec<String>,
    #[serde(rename = "$body")]
    pub text: String,
}

/// The words of a title, in lower case and joined by hyphens.
pub fn note_id(title: String) -> String {
    let words = title.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

/// Every version of the format, compiled into the program.
pub fn migrations() -> Migrations {
    restow::embed!("store").function("note_id", note_id).command_name("notebook migrate")
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
