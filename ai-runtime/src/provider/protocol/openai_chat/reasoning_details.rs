//! Joins the fragments of `reasoning_details`, OpenRouter's signed reasoning.

use serde_json::{Map, Value, value::RawValue};

use crate::{
    provider::protocol::response_builder::ResponseBuilder,
    types::{Json, parse_json_lenient},
};

/// The estimated memory of one entry, apart from its JSON text.
const ENTRY_OVERHEAD_BYTES: usize = size_of::<[Value; 16]>();

type Entry = Map<String, Value>;

#[derive(Default)]
pub(super) struct ReasoningDetails {
    entries: Vec<Entry>,
}

impl ReasoningDetails {
    pub(super) fn merge_fragments(&mut self, fragments: &RawValue, response: &mut ResponseBuilder) {
        // Many text deltas carry an empty list, which must not cost an allocation.
        if fragments.get() == "[]" {
            return;
        }
        let fragments: Vec<Entry> = parse_json_lenient(&mut fragments.get().as_bytes().to_vec()).unwrap_or_default();
        for fragment in fragments {
            match self.entries.last_mut() {
                Some(entry) if is_continuation(entry, &fragment) => merge_entry(entry, fragment, response),
                _ => {
                    response
                        .add_decoder_bytes(Json::serialize_infallible(&fragment).as_str().len() + ENTRY_OVERHEAD_BYTES);
                    self.entries.push(fragment);
                }
            }
        }
    }

    /// `None` if there are no entries.
    pub(super) fn to_json(&self) -> Option<Json> {
        (!self.entries.is_empty()).then(|| Json::serialize_infallible(&self.entries))
    }
}

/// A signature ends its entry, and encrypted `data` is never fragmented.
fn is_continuation(entry: &Entry, fragment: &Entry) -> bool {
    let is_unsigned = entry.get("signature").and_then(Value::as_str).is_none_or(str::is_empty);
    is_unsigned
        && !entry.contains_key("data")
        && ["type", "index"].iter().all(|&key| entry.get(key) == fragment.get(key))
}

fn merge_entry(entry: &mut Entry, fragment: Entry, response: &mut ResponseBuilder) {
    for (key, value) in fragment {
        let is_text = matches!(key.as_str(), "text" | "summary");
        match (entry.get_mut(&key), value) {
            (Some(Value::String(text)), Value::String(suffix)) if is_text => {
                response.add_decoder_bytes(suffix.len());
                text.push_str(&suffix);
            }
            (current_value, value) if value.is_null() || current_value.as_deref() == Some(&value) => {}
            (_, value) => {
                response.add_decoder_bytes(key.len() + value.to_string().len());
                entry.insert(key, value);
            }
        }
    }
}
