//! Generates a value that satisfies a JSON Schema.

use serde_json::{Map, Value, json};

/// After this many nested references, a recursive type must use a non-recursive variant.
const MAX_REFERENCE_DEPTH: usize = 4;

pub(super) fn generate_sample(schema: &Value) -> Value {
    let sampler = Sampler { root: schema, remaining_depth: MAX_REFERENCE_DEPTH, item_index: 0 };
    sampler.sample_schema(schema).unwrap_or_else(|| json!({}))
}

/// Its methods return `None` if a value needs more references than `remaining_depth` allows.
#[derive(Clone, Copy)]
struct Sampler<'a> {
    root: &'a Value,
    remaining_depth: usize,
    /// The index in the enclosing array. It makes the items distinct, which a set requires.
    item_index: usize,
}

impl Sampler<'_> {
    fn sample_schema(self, schema: &Value) -> Option<Value> {
        let literal = schema.get("const").or_else(|| self.select_item(&schema["examples"]));
        if let Some(literal) = literal.or_else(|| self.select_item(&schema["enum"])) {
            return Some(literal.clone());
        }
        let mut samples = Vec::new();
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.root.pointer(reference.strip_prefix('#')?)?;
            let nested_sampler = Self { remaining_depth: self.remaining_depth.checked_sub(1)?, ..self };
            samples.push(nested_sampler.sample_schema(target)?);
        }
        if let Some(variants) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            samples.push(variants.iter().find_map(|variant| self.sample_schema(variant))?);
        }
        for subschema in iterate_items(&schema["allOf"]) {
            samples.push(self.sample_schema(subschema)?);
        }
        if let Some(type_name) = schema["type"].as_str().or(schema["type"][0].as_str()) {
            samples.push(self.sample_type(type_name, schema)?);
        }
        Some(samples.into_iter().reduce(merge_samples).unwrap_or_default())
    }

    fn select_item(self, list: &Value) -> Option<&Value> {
        let items = list.as_array()?;
        items.get(self.item_index.checked_rem(items.len())?)
    }

    fn sample_type(self, type_name: &str, schema: &Value) -> Option<Value> {
        Some(match type_name {
            "object" => Value::Object(self.sample_object(schema)?),
            "array" => Value::Array(self.sample_array(schema)?),
            "string" => json!(self.sample_string(schema)),
            "integer" => json!(self.sample_number(schema, 1.0) as i64),
            "number" => json!(self.sample_number(schema, 0.001)),
            "boolean" => json!(self.item_index % 2 == 1),
            _ => Value::Null,
        })
    }

    fn sample_object(self, schema: &Value) -> Option<Map<String, Value>> {
        let mut fields = Map::new();
        for name in iterate_items(&schema["required"]).filter_map(Value::as_str) {
            fields.insert(name.to_owned(), self.sample_schema(&schema["properties"][name])?);
        }
        Some(fields)
    }

    fn sample_array(self, schema: &Value) -> Option<Vec<Value>> {
        let min_items = read_length(&schema["minItems"]);
        let item_count = choose_length(min_items, read_length(&schema["maxItems"]));
        let sample_item = |item_index| {
            let item_schema = schema["prefixItems"].get(item_index).unwrap_or(&schema["items"]);
            Self { item_index, ..self }.sample_schema(item_schema)
        };
        let items: Option<Vec<_>> = (0..item_count).map(sample_item).collect();
        let allows_empty = min_items.unwrap_or(0) == 0;
        items.or_else(|| allows_empty.then(Vec::new))
    }

    fn sample_string(self, schema: &Value) -> String {
        if let Some(example) = schema["format"].as_str().and_then(get_format_example) {
            return example.to_owned();
        }
        let letter = char::from(b'a' + (self.item_index % 26) as u8);
        let length = choose_length(read_length(&schema["minLength"]), read_length(&schema["maxLength"]));
        letter.to_string().repeat(length)
    }

    /// The number nearest to 1 within the bounds. `step` is the distance from an exclusive bound.
    fn sample_number(self, schema: &Value, step: f64) -> f64 {
        let minimum = schema["minimum"].as_f64().or(schema["exclusiveMinimum"].as_f64().map(|bound| bound + step));
        let maximum = schema["maximum"].as_f64().or(schema["exclusiveMaximum"].as_f64().map(|bound| bound - step));
        let number = minimum.unwrap_or(1.0).max(1.0) + self.item_index as f64;
        number.min(maximum.unwrap_or(f64::MAX))
    }
}

fn iterate_items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn read_length(bound: &Value) -> Option<usize> {
    usize::try_from(bound.as_u64()?).ok()
}

/// The length nearest to 1 within the bounds.
fn choose_length(minimum: Option<usize>, maximum: Option<usize>) -> usize {
    minimum.unwrap_or(0).max(1).min(maximum.unwrap_or(usize::MAX))
}

/// A flattened field or a tagged variant applies two schemas to one object.
fn merge_samples(first: Value, second: Value) -> Value {
    match (first, second) {
        (Value::Object(first), Value::Object(second)) => Value::Object(first.into_iter().chain(second).collect()),
        (first, _) => first,
    }
}

fn get_format_example(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "2000-01-01",
        "time" => "00:00:00Z",
        "date-time" => "2000-01-01T00:00:00Z",
        "partial-time" => "00:00:00",
        "partial-date-time" => "2000-01-01T00:00:00",
        "duration" => "PT1S",
        "email" => "user@example.com",
        "hostname" => "example.com",
        "uri" => "https://example.com/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        _ => return None,
    })
}
