//! Converts the document's schemas to self-contained JSON Schema 2020-12.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::document::Document;
use crate::Result;

/// A larger schema would use too much of the context window.
const MAX_SCHEMA_BYTES: usize = 64 * 1024;
/// Inlining can multiply a schema's size, so with this many subschemas its references go into `$defs` instead.
const MAX_INLINED_SUBSCHEMAS: usize = 500;
const MAX_NESTING_DEPTH: usize = 64;

/// Keywords with the same meaning in every version, grouped by the type of their value.
const NUMBER_KEYWORDS: &str = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties";
const STRING_KEYWORDS: &str = "description format pattern";
const ANY_VALUE_KEYWORDS: &str = "type const default";
const SCHEMA_KEYWORDS: &str = "items additionalProperties propertyNames not if then else";
const SCHEMA_ARRAY_KEYWORDS: &str = "allOf anyOf oneOf prefixItems";
const SCHEMA_MAP_KEYWORDS: &str = "properties patternProperties";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Request,
    /// A request in which `null` removes a field.
    MergePatch,
    Response,
}

/// Returns `root` as JSON text, with every reference into `document` inlined or copied to `$defs`.
pub(super) fn build_standalone_schema(document: &Document, root: &Value, direction: Direction) -> Result<String> {
    let mut converter = Converter::new(document, direction, MAX_INLINED_SUBSCHEMAS);
    let mut schema = converter.convert_root(root)?;
    if converter.inline_budget == 0 {
        schema = Converter::new(document, direction, 0).convert_root(root)?;
    }
    let json = schema.to_string();
    if json.len() > MAX_SCHEMA_BYTES {
        return Err(format!("its schema has {} bytes, and the limit is {MAX_SCHEMA_BYTES}", json.len()).into());
    }
    Ok(json)
}

struct Converter<'a> {
    document: &'a Document,
    direction: Direction,
    /// The number of subschemas that may still be converted before references stop being inlined.
    inline_budget: usize,
    /// The references that are being inlined, for cycle detection.
    inlining_stack: Vec<&'a str>,
    /// The references that go into `$defs`, each under the name `d{index}`.
    definition_references: Vec<&'a str>,
    depth: usize,
}

impl<'a> Converter<'a> {
    fn new(document: &'a Document, direction: Direction, inline_budget: usize) -> Self {
        Self {
            document,
            direction,
            inline_budget,
            inlining_stack: Vec::new(),
            definition_references: Vec::new(),
            depth: 0,
        }
    }

    fn convert_root(&mut self, root: &'a Value) -> Result<Value> {
        let mut schema = self.convert_schema(root)?;
        let mut definitions = BTreeMap::new();
        // Converting a definition can append further references.
        while let Some(&reference) = self.definition_references.get(definitions.len()) {
            self.inlining_stack = vec![reference];
            let definition = self.convert_schema(self.document.get_reference_target(reference)?)?;
            definitions.insert(format!("d{}", definitions.len()), definition);
        }
        if !definitions.is_empty() {
            schema["$defs"] = json!(definitions);
        }
        Ok(schema)
    }

    fn convert_schema(&mut self, source: &'a Value) -> Result<Value> {
        let Some(keywords) = source.as_object() else {
            return Ok(if *source == false { json!(false) } else { json!({}) });
        };
        if self.depth == MAX_NESTING_DEPTH {
            return Err(format!("its schema is nested more than {MAX_NESTING_DEPTH} levels deep").into());
        }
        self.depth += 1;
        self.inline_budget = self.inline_budget.saturating_sub(1);
        let mut schema = Map::new();
        for (keyword, value) in keywords {
            if let Some(value) = self.convert_keyword(keyword, value)? {
                schema.insert(keyword.clone(), value);
            }
        }
        self.remove_excluded_from_required(source, &mut schema);
        convert_exclusive_bounds(source, &mut schema);
        infer_missing_types(&mut schema);
        relax_one_of(&mut schema);
        if self.direction == Direction::MergePatch && self.depth > 1 {
            make_properties_nullable(&mut schema);
        }
        if let Some(reference) = source["$ref"].as_str() {
            schema = merge_sibling_keywords(self.convert_reference(reference)?, schema);
        }
        self.depth -= 1;
        Ok(if source["nullable"] == true { make_nullable(schema) } else { schema.into() })
    }

    /// Returns `None` for a keyword that is unsupported or has a value of the wrong type.
    fn convert_keyword(&mut self, keyword: &str, value: &'a Value) -> Result<Option<Value>> {
        let is_one_of = |keywords: &str| keywords.split(' ').any(|candidate| candidate == keyword);
        Ok(match value {
            Value::Array(items) if is_one_of(SCHEMA_ARRAY_KEYWORDS) && !items.is_empty() => {
                Some(items.iter().map(|item| self.convert_schema(item)).collect::<Result<_>>()?)
            }
            Value::Object(properties) if is_one_of(SCHEMA_MAP_KEYWORDS) => Some(self.convert_properties(properties)?),
            _ if is_one_of(SCHEMA_KEYWORDS) => Some(self.convert_schema(value)?),
            Value::Array(items) if is_one_of("enum required") && !items.is_empty() => Some(value.clone()),
            Value::Number(_) if is_one_of(NUMBER_KEYWORDS) => Some(value.clone()),
            Value::String(_) if is_one_of(STRING_KEYWORDS) => Some(value.clone()),
            Value::Bool(_) if keyword == "uniqueItems" => Some(value.clone()),
            _ => is_one_of(ANY_VALUE_KEYWORDS).then(|| value.clone()),
        })
    }

    fn convert_properties(&mut self, properties: &'a Map<String, Value>) -> Result<Value> {
        let mut converted_properties = Map::new();
        for (name, property) in properties {
            if !self.is_excluded(property) {
                converted_properties.insert(name.clone(), self.convert_schema(property)?);
            }
        }
        Ok(converted_properties.into())
    }

    fn convert_reference(&mut self, reference: &'a str) -> Result<Value> {
        let target = self.document.get_reference_target(reference)?;
        // Rejects a cycle that consists only of references.
        self.document.resolve(target)?;
        if self.inline_budget == 0 || self.inlining_stack.contains(&reference) {
            return Ok(json!({ "$ref": format!("#/$defs/d{}", self.register_definition(reference)) }));
        }
        self.inlining_stack.push(reference);
        let result = self.convert_schema(target);
        self.inlining_stack.pop();
        result
    }

    /// Returns the index of `reference` in `$defs`.
    fn register_definition(&mut self, reference: &'a str) -> usize {
        if let Some(index) = self.definition_references.iter().position(|existing| *existing == reference) {
            return index;
        }
        self.definition_references.push(reference);
        self.definition_references.len() - 1
    }

    /// A request excludes `readOnly` properties, and a response excludes `writeOnly` properties.
    fn is_excluded(&self, property: &Value) -> bool {
        let flag = if self.direction == Direction::Response { "writeOnly" } else { "readOnly" };
        property[flag] == true || self.document.resolve(property).is_ok_and(|target| target[flag] == true)
    }

    fn remove_excluded_from_required(&self, source: &Value, schema: &mut Map<String, Value>) {
        let Some(Value::Array(required)) = schema.get_mut("required") else { return };
        let subschemas = source["allOf"].as_array().into_iter().flatten();
        let mut object_schemas = vec![source];
        object_schemas.extend(subschemas.filter_map(|subschema| self.document.resolve(subschema).ok()));
        let is_excluded =
            |name: &str| object_schemas.iter().any(|object| self.is_excluded(&object["properties"][name]));
        required.retain(|name| name.as_str().is_some_and(|name| !is_excluded(name)));
    }
}

/// In OpenAPI 3.0, `exclusiveMinimum` is a flag on `minimum`. In JSON Schema 2020-12 it is the bound itself.
fn convert_exclusive_bounds(source: &Value, schema: &mut Map<String, Value>) {
    for (exclusive_keyword, inclusive_keyword) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if source[exclusive_keyword] == true
            && let Some(bound) = schema.remove(inclusive_keyword)
        {
            schema.insert(exclusive_keyword.to_owned(), bound);
        }
    }
}

fn infer_missing_types(schema: &mut Map<String, Value>) {
    for (keyword, type_name) in [("properties", "object"), ("items", "array")] {
        if schema.contains_key(keyword) {
            schema.entry("type").or_insert(json!(type_name));
        }
    }
    // A subschema without a type would be treated as accepting any property, including a misspelled one.
    let Some(Value::Array(subschemas)) = schema.get_mut("allOf") else { return };
    let declared_type = subschemas.iter().find_map(|subschema| subschema.get("type").cloned());
    let has_required = subschemas.iter().any(|subschema| subschema.get("required").is_some());
    let Some(shared_type) = declared_type.or_else(|| has_required.then(|| json!("object"))) else { return };
    for subschema in subschemas.iter_mut().filter_map(Value::as_object_mut) {
        if !["$ref", "anyOf", "allOf"].iter().any(|keyword| subschema.contains_key(*keyword)) {
            subschema.entry("type").or_insert(shared_type.clone());
        }
    }
}

/// Replaces `oneOf` with `anyOf`: alternatives in real documents often overlap, and the route validates its input anyway.
fn relax_one_of(schema: &mut Map<String, Value>) {
    if !schema.contains_key("anyOf")
        && let Some(alternatives) = schema.remove("oneOf")
    {
        schema.insert("anyOf".to_owned(), alternatives);
    }
}

/// Combines a reference's `target` with the keywords next to its `$ref`.
fn merge_sibling_keywords(target: Value, siblings: Map<String, Value>) -> Map<String, Value> {
    match target {
        Value::Object(target) if siblings.keys().all(|key| key == "description" || !target.contains_key(key)) => {
            target.into_iter().chain(siblings).collect()
        }
        target => Map::from_iter([("allOf".to_owned(), json!([target, siblings]))]),
    }
}

fn make_properties_nullable(schema: &mut Map<String, Value>) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for property in properties.values_mut() {
        *property = json!({ "anyOf": [property.take(), { "type": "null" }] });
    }
}

fn make_nullable(mut schema: Map<String, Value>) -> Value {
    let is_simple = !["$ref", "enum", "const", "allOf", "anyOf"].iter().any(|keyword| schema.contains_key(*keyword));
    match schema.get_mut("type") {
        Some(type_name @ Value::String(_)) if is_simple => {
            *type_name = json!([type_name, "null"]);
            schema.into()
        }
        _ => json!({ "anyOf": [schema, { "type": "null" }] }),
    }
}
