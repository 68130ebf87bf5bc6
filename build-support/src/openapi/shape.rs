//! Classifies how nested a schema is, which determines whether a query string or a form can encode it.

use serde_json::{Map, Value, json};

use super::document::Document;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueKind {
    Scalar,
    Array,
    Object,
}

/// Returns `schema` and its direct subschemas in `allOf`, `anyOf` and `oneOf`, with references resolved. Parameters do
/// not nest these keywords further.
fn list_variants<'a>(document: &'a Document, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let schema = document.resolve(schema).unwrap_or(schema);
    let subschemas = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    [schema].into_iter().chain(subschemas.filter_map(|subschema| document.resolve(subschema).ok()))
}

pub(super) fn classify_schema(document: &Document, schema: &Value) -> ValueKind {
    let allows_type = |type_name: &str, keyword: &str| {
        list_variants(document, schema).any(|variant| {
            variant.get(keyword).is_some()
                || variant["type"] == type_name
                || variant["type"].as_array().is_some_and(|type_names| type_names.contains(&json!(type_name)))
        })
    };
    if allows_type("object", "properties") {
        ValueKind::Object
    } else if allows_type("array", "items") {
        ValueKind::Array
    } else {
        ValueKind::Scalar
    }
}

/// Returns 0 for a scalar, 1 for an array of scalars or an object that contains no object, and otherwise 2.
pub(super) fn measure_depth(document: &Document, schema: &Value) -> usize {
    let is_nested = list_variants(document, schema).any(|variant| {
        let mut properties = variant["properties"].as_object().into_iter().flat_map(Map::values);
        classify_schema(document, &variant["items"]) != ValueKind::Scalar
            || properties.any(|property| classify_schema(document, property) == ValueKind::Object)
    });
    usize::from(classify_schema(document, schema) != ValueKind::Scalar) + usize::from(is_nested)
}

pub(super) fn allows_undeclared_properties(schema: &Value) -> bool {
    schema.get("properties").is_none()
        || schema.get("patternProperties").is_some()
        || schema.get("additionalProperties").is_some_and(|additional_schema| *additional_schema != false)
}
