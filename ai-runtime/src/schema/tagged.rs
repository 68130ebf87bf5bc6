//! Validation of internally tagged enums.
//!
//! A validator evaluates every variant of a `oneOf` in full. For a recursive enum that takes time exponential in the
//! value's depth, and the error lists every variant. The schema for validation therefore selects a variant by its tag.

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

/// The name and value of each property of `schema` that must be one constant string.
pub(super) fn list_tags(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.filter_map(|(name, property)| {
        let constant = property.get("const")?;
        constant.is_string().then_some((name, constant))
    })
}

/// Replaces each `oneOf` of tagged variants with an `allOf` of `if`/`then` conditions on the tag.
pub(super) fn rewrite_tagged_enums(mut schema: Schema) -> Schema {
    RecursiveTransform(rewrite_tagged_enum).transform(&mut schema);
    schema
}

fn rewrite_tagged_enum(schema: &mut Schema) {
    let Some(Value::Array(variants)) = schema.get("oneOf") else { return };
    let Some(conditions) = build_tag_conditions(variants) else { return };
    schema.remove("oneOf");
    if let Value::Array(subschemas) = schema.ensure_object().entry("allOf").or_insert(json!([])) {
        subschemas.extend(conditions);
    }
}

/// One condition for each variant, and one that requires a known tag. Returns `None` if the variants share no tag.
fn build_tag_conditions(variants: &[Value]) -> Option<Vec<Value>> {
    let (tag_name, tag_values) =
        list_tags(variants.first()?).find_map(|(name, _)| Some((name, collect_tag_values(variants, name)?)))?;
    let require_tag =
        |tag_schema: Value| json!({ "type": "object", "required": [tag_name], "properties": { tag_name: tag_schema } });

    let mut conditions = Vec::new();
    for (variant, tag_value) in variants.iter().zip(&tag_values) {
        conditions.push(json!({ "if": require_tag(json!({ "const": tag_value })), "then": variant }));
    }
    conditions.push(require_tag(json!({ "enum": tag_values })));
    Some(conditions)
}

/// The value of the tag `tag_name` in each variant, or `None` if a variant lacks it.
fn collect_tag_values<'a>(variants: &'a [Value], tag_name: &str) -> Option<Vec<&'a Value>> {
    let find_tag_value = |variant| list_tags(variant).find_map(|(name, value)| (name == tag_name).then_some(value));
    variants.iter().map(find_tag_value).collect()
}
