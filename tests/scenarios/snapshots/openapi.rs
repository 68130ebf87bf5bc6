//! The OpenAPI document, without its prose.

use serde_json::Value;

use super::assert_snapshot;

/// Keywords whose value is instance data, in which `description` and `summary` are not keywords.
const DATA_KEYWORDS: [&str; 5] = ["const", "default", "enum", "example", "examples"];

#[test]
fn openapi_document_matches_its_snapshot() {
    let mut document = ai_runtime::openapi("/api/ai", "/api/admin/ai");
    remove_prose(&mut document);
    document.sort_all_objects();
    assert_snapshot("openapi.json", &format!("{document:#}\n"));
}

/// Removes the keywords `description` and `summary`. A property with either name has a schema as its value, not a
/// string, so it is kept.
fn remove_prose(node: &mut Value) {
    match node {
        Value::Array(items) => {
            for item in items {
                remove_prose(item);
            }
        }
        Value::Object(fields) => {
            fields.retain(|key, value| !(matches!(key.as_str(), "description" | "summary") && value.is_string()));
            for (key, value) in fields {
                if !DATA_KEYWORDS.contains(&key.as_str()) {
                    remove_prose(value);
                }
            }
        }
        _ => {}
    }
}
