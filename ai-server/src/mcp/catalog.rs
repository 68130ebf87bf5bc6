//! Converts tool definitions and results to their MCP representation.

use std::sync::{Arc, LazyLock};

use ai_runtime::{Json, ToolHandle, schemars::generate::SchemaSettings};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::action_status::ActionStatusResult;

/// Cannot collide with a host's tool, because every wire name contains `__`.
pub(super) const GET_ACTION_TOOL: &str = "get_action";
const MUTATION_NOTICE: &str = "This only proposes the change, and gives a link at which the user confirms it.";

static ACTION_STATUS_SCHEMA: LazyLock<Arc<JsonObject>> = LazyLock::new(|| {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    convert_schema(settings.into_generator().into_root_schema_for::<ActionStatusResult>().to_value())
});

pub(super) fn describe_tool(tool: &ToolHandle) -> Tool {
    let mut description = tool.description().to_owned();
    let output_schema = if tool.is_mutation() {
        description += &format!("\n\n{MUTATION_NOTICE}");
        Some(ACTION_STATUS_SCHEMA.clone())
    } else {
        tool.output_schema().map(|schema| convert_schema(wrap_non_object_schema(schema.clone())))
    };
    let input_schema = convert_schema(tool.input_schema().parse().unwrap_or_default());
    let mut mcp_tool = Tool::new(tool.wire_name().to_owned(), description, input_schema).with_title(tool.id());
    mcp_tool.output_schema = output_schema;
    mcp_tool.with_annotations(build_annotations(!tool.is_mutation()).destructive(tool.is_destructive()))
}

pub(super) fn describe_get_action_tool() -> Tool {
    let description = "Learn whether the user has confirmed a proposed change, and what came of it.";
    let id_schema = json!({ "type": "string", "description": "The `id` that the proposal gave." });
    let input_schema = json!({ "type": "object", "required": ["id"], "properties": { "id": id_schema } });
    Tool::new(GET_ACTION_TOOL, description, convert_schema(input_schema))
        .with_raw_output_schema(ACTION_STATUS_SCHEMA.clone())
        .with_annotations(build_annotations(true).destructive(false))
}

fn build_annotations(is_read_only: bool) -> ToolAnnotations {
    ToolAnnotations::new().read_only(is_read_only).idempotent(is_read_only).open_world(false)
}

/// Clients of protocol revisions before 2026 accept only an object, so any other value is wrapped in `{ "result": … }`.
pub(super) fn build_structured_content(tool: &ToolHandle, result: &Json) -> Option<Value> {
    let result: Value = result.parse().ok()?;
    let is_object = tool.output_schema().map_or(result.is_object(), |schema| schema["type"] == "object");
    Some(if is_object { result } else { json!({ "result": result }) })
}

/// Returns the schema of what [`build_structured_content`] produces.
fn wrap_non_object_schema(mut schema: Value) -> Value {
    if schema["type"] == "object" {
        return schema;
    }
    rebase_references(&mut schema);
    let result_schema = if schema == true { json!({}) } else { schema };
    json!({ "type": "object", "required": ["result"], "properties": { "result": result_schema } })
}

/// Rewrites each `$ref` for a schema that moves from the root to `properties.result`.
fn rebase_references(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref") {
        *reference = reference.replacen('#', "#/properties/result", 1);
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(rebase_references),
        Value::Array(items) => items.iter_mut().for_each(rebase_references),
        _ => {}
    }
}

/// Replaces a property schema of `true` (any value), which clients reject, with the equivalent `{}`.
fn convert_schema(schema: Value) -> Arc<JsonObject> {
    let Value::Object(mut schema) = schema else { return Arc::default() };
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut().filter(|property| **property == true) {
            *property = json!({});
        }
    }
    Arc::new(schema)
}
