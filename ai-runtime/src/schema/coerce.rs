//! Coercion of a value to its schema, before validation.
//!
//! One traversal corrects the mistakes whose meaning is unambiguous, and finds the fields that the schema does not
//! declare, which serde would ignore. Each node is visited once, with the set of schemas that may describe it.

use serde_json::{Map, Value};

use super::{COMBINATOR_KEYWORDS, tagged::list_tags};

/// Every integer of a smaller magnitude has an exact `f64` representation.
const EXACT_INTEGER_LIMIT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// How to handle a field that the schema does not declare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UnknownFieldPolicy {
    Report,
    Remove,
}

/// Coerces `value` in place, and returns the paths of the unknown fields to report.
///
/// - `"5"` and `"true"` are unquoted where the schema accepts no string.
/// - `5.0` becomes `5` where the schema accepts only integers.
/// - A `null` is removed from an optional field that does not accept it, so that the default applies.
pub(super) fn coerce_value(schema: &Value, value: &mut Value, policy: UnknownFieldPolicy) -> Vec<String> {
    let mut coercer = Coercer { root_schema: schema, policy, path: Vec::new(), unknown_paths: Vec::new() };
    coercer.visit_value(vec![schema], value);
    coercer.unknown_paths
}

struct Coercer<'a> {
    root_schema: &'a Value,
    policy: UnknownFieldPolicy,
    /// The segments from the root to the current node.
    path: Vec<String>,
    unknown_paths: Vec<String>,
}

impl<'a> Coercer<'a> {
    fn visit_value(&mut self, schemas: Vec<&'a Value>, value: &mut Value) {
        let schemas = self.expand_schemas(schemas, value);
        if schemas.is_empty() || schemas.iter().any(|schema| is_unconstrained(schema)) {
            return;
        }
        if let Some(scalar) = unquote_scalar(&schemas, value) {
            *value = scalar;
        }
        match value {
            Value::Number(number) if number.is_f64() && !accepts_type(&schemas, "number") => {
                if let Some(integer) = number.as_f64().and_then(to_exact_integer) {
                    *value = Value::from(integer);
                }
            }
            Value::Array(items) => self.visit_array(&schemas, items),
            Value::Object(fields) if accepts_type(&schemas, "object") => self.visit_object(&schemas, fields),
            _ => {}
        }
    }

    fn visit_array(&mut self, schemas: &[&'a Value], items: &mut [Value]) {
        for (index, item) in items.iter_mut().enumerate() {
            let item_schemas =
                schemas.iter().filter_map(|schema| schema["prefixItems"].get(index).or(schema.get("items")));
            self.visit_child(index.to_string(), item_schemas.collect(), item);
        }
    }

    fn visit_object(&mut self, schemas: &[&'a Value], fields: &mut Map<String, Value>) {
        let declares_properties = schemas.iter().any(|schema| schema.get("properties").is_some());
        fields.retain(|name, field| {
            let field_schemas = find_field_schemas(schemas, name);
            if field_schemas.is_empty() {
                if !declares_properties {
                    return true;
                }
                if self.policy == UnknownFieldPolicy::Remove {
                    return false;
                }
                self.report_unknown_field(name);
                return true;
            }
            // Models write `null` for a field that they mean to omit.
            if field.is_null() && is_optional_field(schemas, name) && !self.accepts_null(field_schemas.clone()) {
                return false;
            }
            self.visit_child(name.clone(), field_schemas, field);
            true
        });
    }

    fn visit_child(&mut self, path_segment: String, schemas: Vec<&'a Value>, value: &mut Value) {
        self.path.push(path_segment);
        self.visit_value(schemas, value);
        self.path.pop();
    }

    fn report_unknown_field(&mut self, name: &str) {
        let segments: Vec<_> = self.path.iter().map(String::as_str).chain([name]).collect();
        self.unknown_paths.push(segments.join("."));
    }

    fn accepts_null(&self, schemas: Vec<&'a Value>) -> bool {
        let schemas = self.expand_schemas(schemas, &Value::Null);
        schemas.iter().any(|schema| is_unconstrained(schema) || has_type(schema, "null"))
    }

    /// Follows references and combinators, and skips the enum variants whose tag differs from that of `value`.
    fn expand_schemas(&self, mut unvisited: Vec<&'a Value>, value: &Value) -> Vec<&'a Value> {
        let mut expanded: Vec<&Value> = Vec::new();
        while let Some(schema) = unvisited.pop() {
            let is_other_variant =
                list_tags(schema).any(|(name, tag)| value.get(name).is_some_and(|actual| actual != tag));
            let is_visited = expanded.iter().any(|visited| std::ptr::eq(*visited, schema));
            if is_other_variant || is_visited {
                continue;
            }
            unvisited.extend(self.resolve_reference(schema));
            unvisited.extend(COMBINATOR_KEYWORDS.iter().filter_map(|keyword| schema[keyword].as_array()).flatten());
            expanded.push(schema);
        }
        expanded
    }

    fn resolve_reference(&self, schema: &Value) -> Option<&'a Value> {
        let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
        self.root_schema.pointer(pointer)
    }
}

/// The number or boolean in the string `value`, if `schemas` accept its type and no string.
fn unquote_scalar(schemas: &[&Value], value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    if accepts_type(schemas, "string") {
        return None;
    }
    let scalar = serde_json::from_str(text).ok()?;
    let is_accepted = match scalar {
        Value::Bool(_) => accepts_type(schemas, "boolean"),
        Value::Number(_) => accepts_type(schemas, "integer") || accepts_type(schemas, "number"),
        _ => false,
    };
    is_accepted.then_some(scalar)
}

fn to_exact_integer(float: f64) -> Option<i64> {
    let is_exact = float.fract() == 0.0 && float.abs() < EXACT_INTEGER_LIMIT;
    is_exact.then_some(float as i64)
}

/// The schemas of the property `name`, or, if no object declares it, the schemas of undeclared properties.
fn find_field_schemas<'a>(object_schemas: &[&'a Value], name: &str) -> Vec<&'a Value> {
    let declared: Vec<_> = object_schemas.iter().filter_map(|schema| schema["properties"].get(name)).collect();
    if !declared.is_empty() {
        return declared;
    }
    let pattern_schemas =
        object_schemas.iter().filter_map(|schema| schema["patternProperties"].as_object()).flat_map(Map::values);
    let additional_schemas = object_schemas
        .iter()
        .flat_map(|schema| [schema.get("additionalProperties"), schema.get("unevaluatedProperties")])
        .flatten();
    pattern_schemas.chain(additional_schemas).filter(|schema| **schema != false).collect()
}

fn is_optional_field(object_schemas: &[&Value], name: &str) -> bool {
    object_schemas
        .iter()
        .any(|schema| schema["properties"].get(name).is_some() && !contains_string(&schema["required"], name))
}

fn is_unconstrained(schema: &Value) -> bool {
    ["type", "$ref"].iter().chain(&COMBINATOR_KEYWORDS).all(|keyword| schema.get(keyword).is_none())
}

fn accepts_type(schemas: &[&Value], type_name: &str) -> bool {
    schemas.iter().any(|schema| has_type(schema, type_name))
}

fn has_type(schema: &Value, type_name: &str) -> bool {
    schema["type"] == type_name || contains_string(&schema["type"], type_name)
}

fn contains_string(array: &Value, expected: &str) -> bool {
    array.as_array().is_some_and(|items| items.iter().any(|item| item == expected))
}
