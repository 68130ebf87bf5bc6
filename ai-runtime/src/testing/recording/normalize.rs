//! Removes the values that differ between runs from a request, so that it can be compared with a recorded one. The
//! result is part of the file format.

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    provider::{FileContent, ModelMessage, ModelRequest},
    types::Json,
};

const UPLOAD_ID_PREFIX: &str = "att_";
const UPLOAD_ID_BYTES: usize = UPLOAD_ID_PREFIX.len() + 32;

#[derive(Default)]
pub(super) struct Normalizer {
    /// The names of the fields that are removed from tools' arguments and results.
    ignored_fields: Vec<String>,
    /// The ids of this run's uploads, in order of first appearance.
    upload_ids: Vec<String>,
}

impl Normalizer {
    pub(super) fn ignore_field(&mut self, name: String) {
        self.ignored_fields.push(name);
    }

    pub(super) fn normalize_request(&mut self, request: &ModelRequest) -> Value {
        let tools = request.tools.iter().map(|tool| {
            json!({ "id": tool.id, "description": split_lines(&tool.description), "parameters": tool.parameters })
        });
        let messages = request.messages.iter().filter_map(|message| self.normalize_message(message));
        let mut normalized = json!({
            "model": request.model,
            "instructions": split_lines(&request.instructions),
            "tools": Value::from_iter(tools),
            "messages": Value::from_iter(messages),
            "output": request.output,
            "temperature": request.temperature,
            "maxOutputTokens": request.max_output_tokens,
            "reasoning": request.reasoning,
        });
        if let Some(fields) = normalized.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        normalized.sort_all_objects();
        self.mask_upload_ids(normalized)
    }

    fn normalize_message(&self, message: &ModelMessage) -> Option<Value> {
        let normalize_json = |json: &Json| self.remove_ignored_fields(json.parse().unwrap_or_default());
        Some(match message {
            ModelMessage::User(text) => json!({ "user": split_lines(text) }),
            ModelMessage::Assistant(text) => json!({ "assistant": split_lines(text) }),
            ModelMessage::Tool { call, result } => {
                json!({ "call": call.name, "input": normalize_json(&call.input), "result": normalize_json(result) })
            }
            ModelMessage::File(file) => match &file.content {
                FileContent::Base64(data) => {
                    json!({ "file": file.name, "sha256": BASE64_STANDARD.encode(digest(&SHA256, data.as_bytes())) })
                }
                FileContent::Url(_) => json!({ "file": file.name }),
            },
            ModelMessage::Echo(_) => return None,
        })
    }

    fn remove_ignored_fields(&self, value: Value) -> Value {
        match value {
            Value::Array(items) => items.into_iter().map(|item| self.remove_ignored_fields(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .filter(|(name, _)| !self.ignored_fields.contains(name))
                .map(|(name, field)| (name, self.remove_ignored_fields(field)))
                .collect(),
            scalar => scalar,
        }
    }

    /// Replaces each upload id, which is random in each run, with a numbered placeholder.
    pub(super) fn mask_upload_ids<T: Serialize + DeserializeOwned>(&mut self, value: T) -> T {
        let mut json = json!(value).to_string();
        self.collect_upload_ids(&json);
        for (index, id) in self.upload_ids.iter().enumerate() {
            json = json.replace(id, &format_placeholder(index));
        }
        serde_json::from_str(&json).unwrap_or(value)
    }

    /// Replaces each placeholder with the id of this run's upload.
    pub(super) fn restore_upload_ids<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        let mut json = json!(value).to_string();
        for (index, id) in self.upload_ids.iter().enumerate() {
            json = json.replace(&format_placeholder(index), id);
        }
        serde_json::from_str(&json).unwrap_or(value)
    }

    fn collect_upload_ids(&mut self, json: &str) {
        for (offset, _) in json.match_indices(UPLOAD_ID_PREFIX) {
            if let Some(id) = json.get(offset..offset + UPLOAD_ID_BYTES)
                && id.trim_prefix(UPLOAD_ID_PREFIX).bytes().all(|byte| byte.is_ascii_hexdigit())
                && !self.upload_ids.iter().any(|known_id| known_id == id)
            {
                self.upload_ids.push(id.to_owned());
            }
        }
    }
}

fn format_placeholder(index: usize) -> String {
    format!("<upload {}>", index + 1)
}

/// An array of lines keeps a diff short.
fn split_lines(text: &str) -> Value {
    Value::from_iter(text.split('\n'))
}
