//! A request's JSON body, serialised field by field, with the host's extra JSON merged in.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::provider::{FileContent, ModelFile};

const INITIAL_CAPACITY: usize = 8 * 1024;

/// Servers differ in which fields they reject, so absent and empty values are omitted.
pub(super) struct RequestBody<'a> {
    json: Vec<u8>,
    extra_fields: &'a [Map<String, Value>],
    /// The names in `extra_fields` that are already merged.
    merged_names: Vec<&'a str>,
}

impl<'a> RequestBody<'a> {
    pub(super) fn new(extra_fields: &'a [Map<String, Value>]) -> Self {
        Self { json: Vec::with_capacity(INITIAL_CAPACITY), extra_fields, merged_names: Vec::new() }
    }

    pub(super) fn set_field(&mut self, name: &'a str, value: impl Serialize) {
        let mut patches = self.extra_fields.iter().filter_map(|fields| fields.get(name)).peekable();
        if patches.peek().is_none() {
            self.write_field(name, &value);
            return;
        }
        self.merged_names.push(name);
        let mut merged_value = serde_json::to_value(value).unwrap_or_default();
        for patch in patches {
            apply_merge_patch(&mut merged_value, patch);
        }
        if !merged_value.is_null() {
            self.write_field(name, &merged_value);
        }
    }

    /// Omits the field if `value` is `None`.
    pub(super) fn set_optional(&mut self, name: &'a str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.set_field(name, value);
        }
    }

    /// Omits the field if `items` is empty.
    pub(super) fn set_list(&mut self, name: &'a str, items: impl IntoIterator<Item: Serialize>) {
        let items = Vec::from_iter(items);
        if !items.is_empty() {
            self.set_field(name, items);
        }
    }

    /// Sets an object of the non-null `fields`. Omits it if all are null.
    pub(super) fn set_object<const N: usize>(&mut self, name: &'a str, fields: [(&str, Value); N]) {
        let object: Map<_, _> = fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        if !object.is_empty() {
            self.set_field(name, object);
        }
    }

    /// Adds the extra fields that the protocol did not set, and closes the object.
    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        for name in self.extra_fields.iter().flat_map(Map::keys) {
            if !self.merged_names.contains(&name.as_str()) {
                self.set_field(name, Value::Null);
            }
        }
        self.json.push(b'}');
        self.json
    }

    // Serialising the request types into a `Vec` cannot fail.
    fn write_field(&mut self, name: &str, value: &impl Serialize) {
        let delimiter = if self.json.is_empty() { b'{' } else { b',' };
        self.json.push(delimiter);
        serde_json::to_writer(&mut self.json, name).ok();
        self.json.push(b':');
        serde_json::to_writer(&mut self.json, value).ok();
    }
}

/// JSON Merge Patch (RFC 7396).
fn apply_merge_patch(target: &mut Value, patch: &Value) {
    let Value::Object(patch_fields) = patch else {
        target.clone_from(patch);
        return;
    };
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    for (name, value) in patch_fields {
        if value.is_null() {
            fields.remove(name);
        } else {
            apply_merge_patch(fields.entry(name).or_insert(Value::Null), value);
        }
    }
    *target = fields.into();
}

/// Serialises a file as its signed URL, or as a `data:` URL.
pub(super) struct FileUrl<'a>(pub(super) &'a ModelFile);

impl fmt::Display for FileUrl<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.content {
            FileContent::Base64(data) => write!(formatter, "data:{};base64,{data}", self.0.media_type),
            FileContent::Url(url) => formatter.write_str(url),
        }
    }
}

impl Serialize for FileUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// `{"type": "ephemeral"}`: a breakpoint that asks Anthropic to cache the request up to this block.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
pub(super) struct CacheControl {}
