//! JSON Schema ignores a keyword that it does not know, so a misspelt one would check nothing.

use restow_document::Value;

use super::ShapeError;
use crate::path::children;

/// Keywords whose value is a schema or a list of them.
const HOLD_SCHEMAS: &str = "items prefixItems additionalItems unevaluatedItems contains additionalProperties \
                            unevaluatedProperties propertyNames allOf anyOf oneOf not if then else contentSchema";
/// Keywords whose value has a schema under each name.
const NAME_SCHEMAS: &str = "properties patternProperties dependentSchemas dependencies definitions $defs";
const OTHERS: &str = "type enum const required format pattern minLength maxLength minimum maximum exclusiveMinimum \
                      exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains maxContains minProperties \
                      maxProperties dependentRequired title description default examples example deprecated readOnly \
                      writeOnly contentEncoding contentMediaType id $id $ref $schema $anchor $comment";

/// Fails on the first unknown keyword that is nearly a known one. Others may be some tool's own.
pub(super) fn check(schema: &Value, path: &mut Vec<String>) -> Result<(), ShapeError> {
    let known = || [HOLD_SCHEMAS, NAME_SCHEMAS, OTHERS].into_iter().flat_map(str::split_whitespace);
    for (key, value) in children(schema) {
        path.push(key.to_string());
        let is_in = |keywords: &str| keywords.split_whitespace().any(|keyword| key == keyword);
        if schema.as_list().is_some() || is_in(HOLD_SCHEMAS) {
            check(value, path)?;
        } else if is_in(NAME_SCHEMAS) {
            for (name, inner) in children(value) {
                path.push(name.to_string());
                check(inner, path)?;
                path.pop();
            }
        } else if !is_in(OTHERS)
            && let Some(meant) = known().find(|keyword| strsim::normalized_damerau_levenshtein(&key, keyword) >= 0.74)
        {
            return Err(ShapeError { path: path.clone(), message: format!("is no keyword; did you mean `{meant}`?") });
        }
        path.pop();
    }
    Ok(())
}
