//! Each vendor's dialect of JSON Schema. The runtime still validates against the full schema, so a constraint that a
//! dialect cannot express is enforced.

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Map, Value, json};

type Keywords = Map<String, Value>;

const STRICT_FORMATS: [&str; 9] =
    ["date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const STRICT_KEYWORDS: [&str; 11] =
    ["type", "description", "properties", "required", "items", "enum", "const", "anyOf", "format", "$ref", "$defs"];
/// A schema with one of these has no strict form.
const UNSUPPORTED_KEYWORDS: [&str; 6] =
    ["allOf", "not", "if", "prefixItems", "patternProperties", "unevaluatedProperties"];

/// The named schema of a structured output, in strict mode if possible.
pub(super) fn build_openai_output_schema(schema: Value) -> Value {
    let strict_schema = convert_to_strict(schema.clone()).map(|strict| transform_all(strict, require_all_properties));
    json!({ "name": "output", "strict": strict_schema.is_some(), "schema": strict_schema.unwrap_or(schema) })
}

/// Anthropic accepts only strict, non-recursive schemas. All other references are already inlined, so a `$ref` means
/// recursion.
pub(super) fn build_anthropic_output_schema(schema: Value) -> Option<Value> {
    let mut is_recursive = false;
    let schema = transform_all(schema, |keywords| is_recursive |= keywords.contains_key("$ref"));
    if is_recursive { None } else { convert_to_strict(schema) }
}

pub(super) fn build_gemini_schema(schema: Value) -> Value {
    transform_all(schema, |keywords| {
        if let Some(constant) = keywords.remove("const") {
            keywords.insert("enum".to_owned(), json!([constant]));
        }
        let is_reference = keywords.contains_key("$ref");
        keywords.retain(|keyword, _| match keyword.as_str() {
            "$schema" | "exclusiveMinimum" | "exclusiveMaximum" | "format" => false,
            _ => !is_reference || keyword.starts_with('$'),
        });
    })
}

/// Closes every object and removes bounds. Returns `None` for a union at the root, and for a schema that contains a
/// map, a tuple or an untyped value.
fn convert_to_strict(schema: Value) -> Option<Value> {
    let mut is_supported = schema.get("oneOf").is_none() && schema.get("anyOf").is_none();
    let strict_schema = transform_all(schema, |keywords| {
        if let Some(variants) = keywords.remove("oneOf") {
            is_supported &= !keywords.contains_key("anyOf");
            keywords.insert("anyOf".to_owned(), variants);
        }
        is_supported &= has_strict_form(keywords);
        let is_object = has_type(keywords, "object");
        retain_strict_keywords(keywords);
        is_supported &= has_only_object_subschemas(keywords);
        if is_object {
            keywords.insert("additionalProperties".to_owned(), false.into());
        }
    });
    is_supported.then_some(strict_schema)
}

fn has_strict_form(keywords: &Keywords) -> bool {
    let has_keyword = |keyword: &str| keywords.contains_key(keyword);
    ["type", "anyOf", "$ref"].into_iter().any(has_keyword)
        && !UNSUPPORTED_KEYWORDS.into_iter().any(has_keyword)
        && (!has_type(keywords, "array") || has_keyword("items"))
        && (!has_type(keywords, "object") || has_keyword("properties") && !has_keyword("anyOf"))
        && keywords.get("additionalProperties").is_none_or(|additional| additional == false)
}

fn has_type(keywords: &Keywords, expected_type: &str) -> bool {
    match keywords.get("type") {
        Some(Value::Array(types)) => types.iter().any(|declared_type| declared_type == expected_type),
        Some(declared_type) => declared_type == expected_type,
        None => false,
    }
}

fn retain_strict_keywords(keywords: &mut Keywords) {
    let is_reference = keywords.contains_key("$ref");
    keywords.retain(|keyword, value| match keyword.as_str() {
        _ if is_reference => keyword.starts_with('$'),
        "format" => STRICT_FORMATS.iter().any(|format| value == format),
        keyword => STRICT_KEYWORDS.contains(&keyword),
    });
}

/// A boolean schema, such as `true`, has no strict form.
fn has_only_object_subschemas(keywords: &Keywords) -> bool {
    let properties = keywords.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::values);
    properties.chain(keywords.get("items")).all(Value::is_object)
}

/// Makes each optional property required and nullable. The runtime reads `null` as absent.
fn require_all_properties(keywords: &mut Keywords) {
    let required_names = keywords.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(properties) = keywords.get_mut("properties").and_then(Value::as_object_mut) else { return };
    for (name, property) in properties.iter_mut() {
        let is_required = required_names.iter().any(|required_name| required_name == name);
        if !is_required && !is_nullable(property) {
            *property = json!({ "anyOf": [property.take(), { "type": "null" }] });
        }
    }
    let property_names = properties.keys().cloned().collect();
    keywords.insert("required".to_owned(), property_names);
}

fn is_nullable(schema: &Value) -> bool {
    let mut types = schema["type"].as_array().into_iter().flatten();
    let mut variants = schema["anyOf"].as_array().into_iter().flatten();
    types.any(|declared_type| declared_type == "null") || variants.any(|variant| variant["type"] == "null")
}

/// Applies `transform` to `schema` and then to each subschema.
fn transform_all(schema: Value, mut transform: impl FnMut(&mut Keywords)) -> Value {
    let mut schema = Schema::try_from(schema).unwrap_or_default();
    let mut recursive_transform = RecursiveTransform(|subschema: &mut Schema| {
        if let Some(keywords) = subschema.as_object_mut() {
            transform(keywords);
        }
    });
    recursive_transform.transform(&mut schema);
    schema.to_value()
}
