//! An operation's success responses.

use serde_json::{Map, Value};

use super::{
    document::Document,
    schema::{Direction, build_standalone_schema},
};
use crate::Result;

/// A media type that contains one of these is text.
const TEXT_MEDIA_TYPE_MARKERS: [&str; 6] = ["json", "text", "xml", "yaml", "csv", "*/*"];

/// Returns the `content` map of each 2xx response, or `None` for a response without one.
fn list_success_contents<'a>(
    document: &'a Document,
    operation: &'a Value,
) -> impl Iterator<Item = Option<&'a Map<String, Value>>> {
    let responses = operation["responses"].as_object().into_iter().flatten();
    responses
        .filter(|(status, _)| status.starts_with('2'))
        .map(|(_, response)| document.resolve(response).ok()?["content"].as_object())
}

pub(super) fn check_response_is_text(document: &Document, operation: &Value) -> Result<()> {
    let is_text = |media_type: &&str| TEXT_MEDIA_TYPE_MARKERS.iter().any(|marker| media_type.contains(marker));
    let media_types: Vec<_> =
        list_success_contents(document, operation).flatten().flat_map(Map::keys).map(String::as_str).collect();
    if !media_types.is_empty() && !media_types.iter().any(is_text) {
        return Err(format!("it responds with {}, which a model cannot read", media_types.join(" or ")).into());
    }
    Ok(())
}

/// Returns the response schema if every 2xx response has the same one. A tool does not need one.
pub(super) fn build_output_schema(document: &Document, operation: &Value) -> Option<String> {
    let mut schemas = list_success_contents(document, operation).map(|content| {
        let (_, media) = find_json_media(content?)?;
        media.get("schema")
    });
    let first_schema = schemas.next()??;
    if schemas.any(|schema| schema != Some(first_schema)) {
        return None;
    }
    build_standalone_schema(document, first_schema, Direction::Response).ok()
}

/// Returns the JSON media type in `content` and its Media Type Object. `application/json` is preferred to `+json` types.
pub(super) fn find_json_media(content: &Map<String, Value>) -> Option<(&str, &Value)> {
    let mut entries =
        content.iter().map(|(media_type, media)| (media_type.split(';').next().unwrap_or_default().trim(), media));
    let is_generic_json = |media_type| ["application/json", "application/*+json", "*/*"].contains(&media_type);
    if let Some((_, media)) = entries.clone().find(|(media_type, _)| is_generic_json(*media_type)) {
        return Some(("application/json", media));
    }
    entries.find(|(media_type, _)| media_type.ends_with("+json"))
}
