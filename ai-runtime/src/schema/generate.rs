//! Generation of schemas from Rust types, in the form that models and clients handle best.

use std::collections::BTreeMap;

use schemars::{
    Schema, SchemaGenerator,
    generate::{Contract, SchemaSettings},
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Map, Value, json};

use super::COMBINATOR_KEYWORDS;

/// Generates the schema of a type that has been erased.
pub(crate) type SchemaFn = fn(SchemaGenerator) -> Schema;

/// The schema of the JSON that a type is deserialised from.
pub(super) fn generate_input_schema(schema_fn: SchemaFn) -> Schema {
    let mut schema = generate_inlined_schema(schema_fn, Contract::Deserialize);
    let regenerated = generate_inlined_schema(schema_fn, Contract::Deserialize);
    remove_dynamic_defaults(schema.ensure_object(), regenerated.as_value());
    schema
}

/// The schema of the JSON that a type is serialised to.
pub(crate) fn generate_output_schema(schema_fn: SchemaFn) -> Value {
    let schema = generate_inlined_schema(schema_fn, Contract::Serialize);
    remove_number_formats(schema).to_value()
}

/// Models follow an inlined schema better than references. Recursive types keep their references.
fn generate_inlined_schema(schema_fn: SchemaFn, contract: Contract) -> Schema {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.contract = contract;
    let mut schema = schema_fn(settings.into_generator());
    schema.remove("title");
    schema
}

/// Removes each default that is computed at run time, such as a new id or the current date. It would be frozen in the
/// schema, and the model would copy it. Such a default differs in `regenerated`, or is a string with a `format`.
fn remove_dynamic_defaults(schema: &mut Map<String, Value>, regenerated: &Value) {
    // A `default` that has its own `type` is the schema of a property with that name.
    if let Some(default) = schema.get("default")
        && default.get("type").is_none()
    {
        let is_formatted_string = schema.contains_key("format") && regenerated["default"].is_string();
        if is_formatted_string || *default != regenerated["default"] {
            schema.remove("default");
        }
    }
    for (key, child) in schema {
        match child {
            Value::Object(subschema) => remove_dynamic_defaults(subschema, &regenerated[key]),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if let Value::Object(subschema) = item {
                        remove_dynamic_defaults(subschema, &regenerated[key][index]);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Removes formats such as `uint32`, which only some consumers of a schema accept.
pub(super) fn remove_number_formats(mut schema: Schema) -> Schema {
    const NUMBER_FORMAT_PREFIXES: [&str; 4] = ["int", "uint", "float", "double"];

    let mut transform = RecursiveTransform(|subschema: &mut Schema| {
        let format = subschema.get("format").and_then(Value::as_str).unwrap_or_default();
        if NUMBER_FORMAT_PREFIXES.iter().any(|prefix| format.starts_with(prefix)) {
            subschema.remove("format");
        }
    });
    transform.transform(&mut schema);
    schema
}

/// Replaces `oneOf`, `anyOf` and `allOf` at the root with the properties of all their variants. A flattened enum
/// generates such a root, and providers reject it.
pub(crate) fn flatten_root_combinators(mut schema: Value) -> Value {
    let mut alternatives_by_property: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for variant in take_root_variants(&mut schema) {
        let variant = flatten_root_combinators(variant);
        for (name, property) in variant["properties"].as_object().into_iter().flatten() {
            let alternatives = alternatives_by_property.entry(name.clone()).or_default();
            if !alternatives.contains(property) {
                alternatives.push(property.clone());
            }
        }
    }
    for (name, mut alternatives) in alternatives_by_property {
        schema["properties"][name] =
            if alternatives.len() == 1 { alternatives.remove(0) } else { json!({ "anyOf": alternatives }) };
    }
    schema
}

fn take_root_variants(schema: &mut Value) -> Vec<Value> {
    let mut variants = Vec::new();
    if let Value::Object(root) = schema {
        for keyword in COMBINATOR_KEYWORDS {
            if let Some(Value::Array(subschemas)) = root.remove(keyword) {
                variants.extend(subschemas);
            }
        }
    }
    variants
}
