//! A schema file as people write it. The doc comments are what editors show.

use std::collections::BTreeMap;

use restow_document::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Bump;
use crate::definition::{Written, WrittenList};
use crate::diff::ChangeKind;
use crate::signing::{Algorithm, Encoding};

/// What is true of one version of a store.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SchemaFile {
    /// The sets of files that hold records, by name.
    pub(super) collections: BTreeMap<String, CollectionEntry>,
    /// A file of jq definitions that this schema's expressions, and those of the migration to it, can call.
    pub(super) functions: Option<Written>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct CollectionEntry {
    /// One glob or a list, from the store's root. A leading `!` excludes.
    pub(super) files: WrittenList,
    /// The stores that the collection spans. Default: all.
    pub(super) stores: Option<WrittenList>,
    /// The files' format. Default: by extension.
    pub(super) format: Option<FormatName>,
    /// The YAML version that files are read as: "1.2" (the default), "1.1", or `pyyaml` for that library's 1.1.
    pub(super) yaml: Option<Written>,
    /// The kind of front matter that Markdown files must have: `yaml`, `toml`, `json`, or `{format, open, close}`.
    #[schemars(with = "Option<FrontMatterEntry>")]
    pub(super) front_matter: Option<Value>,
    /// Text that the owning program takes for the end of the front matter wherever it stands, such as `---`. A value
    /// that has it is written with an escape.
    pub(super) escape: Option<String>,
    /// The field that holds a record's key. Default: the file's path below the glob's fixed prefix.
    pub(super) key: Option<Written>,
    /// An expression; keys are unique, and references resolve, only among records with the same result.
    pub(super) scope: Option<Written>,
    /// The field that holds each record's own version.
    pub(super) stamp: Option<Written>,
    /// A JSON Schema for each record, inline or the path of a file.
    #[schemars(with = "Option<serde_json::Value>")]
    pub(super) shape: Option<Value>,
    /// The values that name other records or nodes.
    #[serde(default)]
    pub(super) references: Vec<ReferenceEntry>,
    /// Further assertions about each record.
    #[serde(default)]
    pub(super) rules: Vec<RuleEntry>,
    /// What a change needs of the version, where the default is wrong. The first entry that fits decides.
    #[serde(default)]
    pub(super) bumps: Vec<BumpEntry>,
    /// Whether Markdown links in these records follow files that move. Default: true.
    pub(super) links: Option<bool>,
    /// An expression for each record's address, on a site that links by address.
    pub(super) url: Option<Written>,
    /// Fields that are checked on every read and recomputed on every write, in order.
    #[serde(default)]
    pub(super) derive: Vec<DeriveEntry>,
    /// An expression for the base name of each record's file.
    pub(super) filename: Option<Written>,
    /// What happens to records that arrive at one key.
    pub(super) merge: Option<MergeEntry>,
    /// Keys and values that only older records have.
    pub(super) retired: Option<RetiredEntry>,
    /// Paths where retired tokens mean nothing.
    #[serde(default)]
    pub(super) free_text: WrittenList,
    /// In a mixed store, an expression that is true of the records of this version.
    pub(super) detect: Option<Written>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum FormatName {
    Markdown,
    Yaml,
    Json,
    Jsonc,
    Jsonl,
    Toml,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum FrontMatterName {
    Yaml,
    Toml,
    Json,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FencesEntry {
    pub(super) format: FrontMatterName,
    /// The line that opens the front matter.
    pub(super) open: String,
    /// The line that closes it.
    pub(super) close: String,
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum FrontMatterEntry {
    Kind(FrontMatterName),
    Fenced(FencesEntry),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ReferenceEntry {
    /// Where the reference stands in a record. A list there is a list of references.
    pub(super) at: Written,
    /// An expression on what the last wildcard of `at` matched; where it is false there is no reference.
    #[serde(rename = "where")]
    pub(super) condition: Option<Written>,
    /// What it names: a collection (its keys), `/collection/*/field` (the values there), or `./field` in the same record.
    pub(super) to: WrittenList,
    /// How it is written, with `{}` for the name. A value that does not fit is no reference.
    pub(super) template: Option<Written>,
    /// A regular expression that finds names inside a longer string: its first group, or else all of it.
    pub(super) pattern: Option<Written>,
    /// Whether the reference is the value at `at` (the default) or its key.
    #[serde(default)]
    pub(super) by: By,
    /// `keep` allows targets that are not in the store; `{removed-by: PATH}` allows those that a value at PATH names.
    #[schemars(with = "Option<DanglingEntry>")]
    pub(super) dangling: Option<Value>,
    /// False if no derived field covers the reference, so that it may be part of a cycle.
    pub(super) hashed: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum By {
    #[default]
    Value,
    Key,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum DanglingEntry {
    Keep,
    Refuse,
    RemovedBy(Written),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RuleEntry {
    /// The nodes that the rule is about. Default: the record.
    pub(super) at: Option<Written>,
    /// An expression that must be true of each.
    pub(super) assert: Option<Written>,
    /// Instead of `assert`: an expression that lists what is wrong. Each item replaces `{}` in the message.
    pub(super) offenders: Option<Written>,
    /// What to tell the user.
    pub(super) message: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BumpEntry {
    /// The path of the changed node in its record.
    pub(super) at: Written,
    /// The kinds of change that the entry is about. Default: all.
    #[serde(default)]
    pub(super) changes: Vec<ChangeKind>,
    /// An expression on `{old, new}`, the node's two values. An entry that has one fits no change between schemas.
    #[serde(rename = "where")]
    pub(super) condition: Option<Written>,
    /// What such a change needs.
    pub(super) bump: Bump,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct DeriveEntry {
    /// The field.
    pub(super) field: Written,
    /// An expression; where it is false the field is not derived.
    #[serde(rename = "where")]
    pub(super) condition: Option<Written>,
    /// An expression for its value. Null means that the field is absent.
    pub(super) compute: Option<Written>,
    /// Expressions for other values that a stored record may have there. Each gives one value or a list of them.
    #[serde(default)]
    pub(super) accept: WrittenList,
    /// Instead of `compute`: the field is a signature.
    pub(super) sign: Option<SignEntry>,
    /// When the signer's key is not held: `{remove: [PATH, ...]}`, or `drop` for a detached co-signature.
    #[schemars(with = "Option<WithoutKeyEntry>")]
    pub(super) without_key: Option<Value>,
    /// The key after which the field goes when it is created.
    pub(super) after: Option<Written>,
    /// The key before which the field goes when it is created.
    pub(super) before: Option<Written>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SignEntry {
    pub(super) algorithm: Algorithm,
    /// An expression for the signer: a `did:key`, an OpenSSH public key, hex, or the name of an HMAC secret.
    pub(super) signer: Written,
    /// An expression for the text that is signed.
    pub(super) message: Written,
    #[serde(default)]
    pub(super) encoding: Encoding,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum WithoutKeyEntry {
    Drop,
    Remove(WrittenList),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MergeEntry {
    /// An expression that must agree for the records to be one.
    pub(super) same: Written,
    /// An expression; the record with the least result survives.
    pub(super) first: Option<Written>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RetiredEntry {
    #[serde(default)]
    pub(super) keys: WrittenList,
    #[serde(default)]
    pub(super) values: WrittenList,
}
