//! A migration file as people and programs write it. The doc comments are what editors show.

use restow_document::{Map, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{IfExists, OperationType};
use crate::Version;
use crate::definition::{Written, WrittenList, present};
use crate::expr::normalize;

/// What changes between two versions of a store.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MigrationFile {
    /// The version that it starts from.
    #[serde(alias = "fromVersion")]
    pub(super) from: Version,
    /// The version that it leads to.
    #[serde(alias = "toVersion")]
    pub(super) to: Version,
    /// The version of the set of operations: 1.
    #[serde(rename = "planVersion")]
    pub(super) plan_version: Option<Written>,
    /// What it is for, in a line.
    pub(super) description: Option<String>,
    /// A file of jq definitions that its expressions can call.
    pub(super) functions: Option<Written>,
    /// Paths that must come through unchanged.
    #[serde(default)]
    pub(super) preserve: WrittenList,
    /// Paths of breaking schema changes that need no operation, because the data meets them already.
    #[serde(default)]
    pub(super) holds: WrittenList,
    /// The operations, run top to bottom.
    #[serde(default)]
    #[schemars(with = "Vec<AnyOperation>")]
    pub(super) operations: Vec<Value>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum AnyOperation {
    Short(ShortOperation),
    Long(LongOperation),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ShortOperation {
    /// The path of the nodes to remove.
    remove: Option<Written>,
    /// The path of the nodes to create, with `value` or `compute`.
    add: Option<Written>,
    /// The path of the nodes to rename or move, with `to`.
    rename: Option<Written>,
    /// The path of the nodes to create or overwrite, with `value` or `compute`.
    set: Option<Written>,
    /// The path of the values to change, with `with` or `map`.
    transform: Option<Written>,
    /// The new path, from the source's parent unless it starts with `/`. Its wildcards repeat the source's.
    to: Option<Written>,
    /// The value to write.
    #[serde(default, deserialize_with = "present")]
    #[schemars(with = "Option<serde_json::Value>")]
    value: Option<Value>,
    /// An expression for the value to write.
    compute: Option<Written>,
    /// An expression from the old value to the new one.
    with: Option<Written>,
    /// Old values and their new ones. Others pass through.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    map: Option<Value>,
    /// An expression on what the path's last wildcard matched; where it is false, nothing happens.
    #[serde(rename = "where")]
    condition: Option<Written>,
    /// The key after which a new key goes.
    after: Option<Written>,
    /// The key before which a new key goes.
    before: Option<Written>,
    /// What to do when the new key is there already.
    if_exists: Option<IfExists>,
    /// The keys that a transform may leave out of its result.
    may_remove: Option<WrittenList>,
    /// `date` writes a string as a YAML or TOML date.
    #[serde(rename = "as")]
    written_as: Option<WrittenAs>,
    /// Allows an edit that changes other values through a YAML alias.
    through_aliases: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct LongOperation {
    #[serde(rename = "type")]
    pub(super) kind: OperationType,
    pub(super) target_path: Written,
    #[serde(default)]
    pub(super) parameters: Parameters,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Parameters {
    #[serde(default, deserialize_with = "present")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub(super) value: Option<Value>,
    #[serde(default, deserialize_with = "present")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub(super) new_value: Option<Value>,
    pub(super) compute: Option<Written>,
    pub(super) new_name: Option<Written>,
    pub(super) new_path: Option<Written>,
    pub(super) attribute: Option<Written>,
    pub(super) expression: Option<Written>,
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub(super) map: Option<Value>,
    pub(super) to: Option<Written>,
    #[serde(rename = "where")]
    pub(super) condition: Option<Written>,
    pub(super) after: Option<Written>,
    pub(super) before: Option<Written>,
    pub(super) if_exists: Option<IfExists>,
    pub(super) may_remove: Option<WrittenList>,
    #[serde(rename = "as")]
    pub(super) written_as: Option<WrittenAs>,
    pub(super) through_aliases: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum WrittenAs {
    Date,
}

/// The verbs of the short form.
pub const VERBS: [(&str, OperationType); 5] = [
    ("remove", OperationType::RemoveNode),
    ("add", OperationType::AddNode),
    ("rename", OperationType::RenameNode),
    ("set", OperationType::ModifyAttribute),
    ("transform", OperationType::TransformValue),
];

impl ShortOperation {
    /// The long form; none unless there is exactly one verb.
    pub(super) fn lengthen(self) -> Option<LongOperation> {
        let paths = [self.remove, self.add, self.rename, self.set, self.transform];
        let mut verbs = VERBS.iter().zip(paths).filter_map(|((_, kind), path)| Some((*kind, path?)));
        let (kind, target_path) = verbs.next().filter(|_| verbs.next().is_none())?;
        let (value, new_value) =
            if kind == OperationType::ModifyAttribute { (None, self.value) } else { (self.value, None) };
        let parameters = Parameters {
            value,
            new_value,
            compute: self.compute,
            new_path: self.to,
            expression: self.with,
            map: self.map,
            condition: self.condition,
            after: self.after,
            before: self.before,
            if_exists: self.if_exists,
            may_remove: self.may_remove,
            written_as: self.written_as,
            through_aliases: self.through_aliases,
            ..Parameters::default()
        };
        Some(LongOperation { kind, target_path, parameters })
    }
}

/// What the short form calls a parameter.
pub(super) fn short_name(parameter: &str) -> &str {
    match parameter {
        "newValue" => "value",
        "newPath" | "newName" => "to",
        "expression" => "with",
        "ifExists" => "if-exists",
        "mayRemove" => "may-remove",
        same => same,
    }
}

pub(super) fn word(word: &impl Serialize) -> Value {
    restow_document::to_value(word).unwrap_or_default()
}

impl Parameters {
    /// The parameters that are given, without spelling or comments. Checksums in markers depend on this form.
    pub(super) fn meaning(&self) -> Map {
        let text = |written: &Option<Written>| written.as_ref().map(|written| Value::from(written.text.clone()));
        let code = |written: &Option<Written>| written.as_ref().map(|written| Value::from(normalize(&written.text)));
        let given = [
            ("value", self.value.clone()),
            ("newValue", self.new_value.clone()),
            ("compute", code(&self.compute)),
            ("newName", text(&self.new_name)),
            ("newPath", text(&self.new_path)),
            ("attribute", text(&self.attribute)),
            ("expression", code(&self.expression)),
            ("map", self.map.clone()),
            ("to", text(&self.to)),
            ("where", code(&self.condition)),
            ("after", text(&self.after)),
            ("before", text(&self.before)),
            ("ifExists", self.if_exists.as_ref().map(word)),
            (
                "mayRemove",
                self.may_remove.as_ref().map(|keys| keys.texts().map(Value::from).collect::<Vec<_>>().into()),
            ),
            ("as", self.written_as.as_ref().map(word)),
            ("throughAliases", self.through_aliases.map(Value::from)),
        ];
        given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}
