//! `restow.yaml` as people write it. The doc comments are what editors show.

use restow_engine::Version;
use restow_engine::definition::WrittenList;
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::lifecycle::Swap;

pub(crate) const CONFIG: &str = "restow.yaml";

/// Where the stores of a migration set are.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ConfigFile {
    /// The folders that hold records, by name. They are migrated as one.
    #[serde(default, deserialize_with = "in_order")]
    #[schemars(with = "std::collections::BTreeMap<String, StoreEntry>")]
    pub(crate) stores: Vec<(String, StoreEntry)>,
    /// The oldest version that is read without being migrated. Default: the first.
    pub(crate) read_from: Option<Version>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct StoreEntry {
    /// The folder, from this file's. `~` and `${VAR:-default}` expand. A program that embeds the set may give it instead.
    pub(crate) path: Option<String>,
    /// The version of a store that has no marker. Without this, such a store is refused.
    pub(crate) assume_version: Option<Version>,
    /// Whether records may be of any version, whatever the marker says.
    #[serde(default)]
    pub(crate) mixed: bool,
    /// `files` (the default) exchanges each changed file; `root` exchanges the whole folder at once.
    #[serde(default)]
    pub(crate) swap: Swap,
    /// The folder for snapshots. Default: `.restow/backups` in the store.
    pub(crate) backups: Option<String>,
    /// Globs of the owning program's lock files, which a run holds too.
    #[serde(default)]
    pub(crate) locks: WrittenList,
}

/// The first store is where new records go, so their order matters.
fn in_order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, StoreEntry)>, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, StoreEntry)>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a mapping from each store's name to its settings")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| entries.next_entry().transpose()).collect()
        }
    }
    deserializer.deserialize_map(Entries)
}
