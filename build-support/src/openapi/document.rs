//! Parses an OpenAPI document, and looks up its operations and references.

use std::{fs, path::Path};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Result;

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
/// A longer chain of references is treated as a cycle.
const MAX_REFERENCE_DEPTH: usize = 32;

pub(super) struct Document(Value);

/// An Operation Object with its method, its path and its Path Item Object.
pub(super) struct Endpoint<'a> {
    pub(super) method: String,
    pub(super) path: &'a str,
    pub(super) path_item: &'a Value,
    pub(super) operation: &'a Value,
}

impl Document {
    pub(super) fn from_file(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(&bytes);
        if has_invalid_bytes || text.contains('\0') {
            return Err("it is not UTF-8: save it in that encoding".into());
        }
        let root: Value = if text.trim_start().starts_with('{') {
            serde_json::from_str(&text).map_err(|error| format!("it is not valid JSON: {error}"))?
        } else {
            // `no` and `on` are strings in OpenAPI's YAML, and real documents exceed the parser's default budget.
            let options = serde_saphyr::options! { strict_booleans: true, budget: None, with_snippet: false };
            serde_saphyr::from_str_with_options(&text, options)
                .map_err(|error| format!("it is not valid YAML: {error}"))?
        };
        let version = root["openapi"].to_string();
        if ["3.0", "3.1"].iter().any(|supported| version.trim_prefix('"').starts_with(supported)) {
            Ok(Self(root))
        } else if root.get("swagger").is_some() {
            Err("it is Swagger 2.0: convert it to OpenAPI 3".into())
        } else {
            Err(format!("its `openapi` is {version}, and must be 3.0 or 3.1").into())
        }
    }

    /// `key` is an `operationId`, or `METHOD /path`.
    pub(super) fn find_endpoint(&self, key: &str) -> Result<Endpoint<'_>> {
        let matches_route = |method: &str, path: &str| {
            key.split_once(' ').is_some_and(|(key_method, key_path)| {
                key_method.eq_ignore_ascii_case(method) && key_path.trim() == path
            })
        };
        let mut endpoints = Vec::new();
        for (path, path_item) in self.0["paths"].as_object().into_iter().flatten() {
            let Ok(path_item) = self.resolve(path_item) else { continue };
            for method in METHODS {
                if let Some(operation) = path_item.get(method)
                    && (operation["operationId"] == key || matches_route(method, path))
                {
                    endpoints.push(Endpoint { method: method.to_uppercase(), path, path_item, operation });
                }
            }
        }
        if endpoints.len() > 1 {
            return Err("several operations have this `operationId`: name one as `GET /path`".into());
        }
        Ok(endpoints.pop().ok_or("the document has no such operation: give its `operationId`, or `GET /path`")?)
    }

    /// Returns the URL path of the first server that applies to `endpoint`.
    pub(super) fn get_base_path(&self, endpoint: &Endpoint<'_>) -> String {
        let scopes = [endpoint.operation, endpoint.path_item, &self.0];
        let Some(server) = scopes.iter().find_map(|scope| scope["servers"].get(0)) else { return String::new() };
        let mut url = server["url"].as_str().unwrap_or_default().to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten() {
            url = url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default());
        }
        let path = match url.split_once("//") {
            Some((_, after_scheme)) => after_scheme.split_once('/').map_or_default(|(_, path)| path),
            None => &url,
        };
        format!("/{}", path.trim_start_matches(['.', '/']))
    }

    /// Follows `$ref` until there is none.
    pub(super) fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value> {
        for _ in 0..MAX_REFERENCE_DEPTH {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.get_reference_target(reference)?;
        }
        Err("its references are in a loop".into())
    }

    pub(super) fn get_reference_target(&self, reference: &str) -> Result<&Value> {
        let pointer = reference
            .strip_prefix('#')
            .ok_or_else(|| format!("`{reference}` is in another file: bundle the document"))?;
        let target = self.0.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        Ok(target.ok_or_else(|| format!("`{reference}` is not in the document"))?)
    }
}
