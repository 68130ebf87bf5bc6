//! Merging of a mutation's default values into its input.
//!
//! The input is not replaced with its serialised form, because serde attributes can be asymmetric and `null` can differ
//! from an absent field. The values from the model stay unchanged, and only omitted fields are added.

use std::collections::VecDeque;

use serde_json::{Map, Value};

/// How many array items to search for a match. A wrong match beyond this limit fails the caller's round-trip check.
const MAX_MATCH_CANDIDATES: usize = 256;

/// Adds to `input` the non-null fields that only `serialized` has, at every depth.
pub(super) fn merge_defaults(input: &mut Value, serialized: &Value) {
    match (input, serialized) {
        (Value::Object(input_fields), Value::Object(serialized_fields)) => {
            merge_fields(input_fields, serialized_fields)
        }
        (Value::Array(input_items), Value::Array(serialized_items)) => merge_items(input_items, serialized_items),
        _ => {}
    }
}

fn merge_fields(input_fields: &mut Map<String, Value>, serialized_fields: &Map<String, Value>) {
    for (name, serialized_field) in serialized_fields {
        if serialized_field.is_null() {
            continue;
        }
        let input_field = input_fields.entry(name).or_insert_with(|| match serialized_field {
            // The recursive call fills the object and skips its null fields.
            Value::Object(_) => Value::Object(Map::new()),
            _ => serialized_field.clone(),
        });
        merge_defaults(input_field, serialized_field);
    }
}

fn merge_items(input_items: &mut [Value], serialized_items: &[Value]) {
    // Arrays of equal length fall back to matching in order.
    let fallback_index = (input_items.len() == serialized_items.len()).then_some(0);
    let mut unmatched: VecDeque<_> = serialized_items.iter().collect();
    for input_item in input_items {
        if let Some(index) = find_closest_item(input_item, &unmatched).or(fallback_index)
            && let Some(serialized_item) = unmatched.remove(index)
        {
            merge_defaults(input_item, serialized_item);
        }
    }
}

/// The index of the first candidate that adds the fewest fields to `input_item`. A set is serialised in its own order,
/// so items cannot be matched by index.
fn find_closest_item(input_item: &Value, candidates: &VecDeque<&Value>) -> Option<usize> {
    let mut closest_index = None;
    let mut min_added_count = usize::MAX;
    for (index, candidate) in candidates.iter().enumerate().take(MAX_MATCH_CANDIDATES) {
        match count_added_fields(input_item, candidate) {
            Some(0) => return Some(index),
            Some(added_count) if added_count < min_added_count => {
                closest_index = Some(index);
                min_added_count = added_count;
            }
            _ => {}
        }
    }
    closest_index
}

/// The number of fields that `serialized` adds to `input`, or `None` if their values conflict.
fn count_added_fields(input: &Value, serialized: &Value) -> Option<usize> {
    match (input, serialized) {
        (Value::Object(input_fields), Value::Object(serialized_fields)) => {
            let added_fields =
                serialized_fields.iter().filter(|(name, field)| !field.is_null() && !input_fields.contains_key(*name));
            let mut added_count = added_fields.count();
            for (name, input_field) in input_fields {
                added_count += count_added_fields(input_field, &serialized[name])?;
            }
            Some(added_count)
        }
        (Value::Array(input_items), Value::Array(serialized_items)) => {
            (input_items.len() == serialized_items.len()).then_some(0)
        }
        (Value::Number(_), Value::Number(_)) => (input.as_f64() == serialized.as_f64()).then_some(0),
        _ => (input == serialized).then_some(0),
    }
}

/// Sorts all objects and arrays, for comparison. A hash set is serialised in a different order each time.
pub(super) fn normalize_order(mut value: Value) -> Value {
    value.sort_all_objects();
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(normalize_order).collect();
            items.sort_by_cached_key(Value::to_string);
            Value::Array(items)
        }
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, normalize_order(field))).collect(),
        scalar => scalar,
    }
}
