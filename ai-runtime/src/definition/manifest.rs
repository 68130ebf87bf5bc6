//! The manifest of every linked definition.

use serde_json::{Value, json};

use super::{AgentDef, AgentSelection, Registry, ToolDef};

/// Describes every linked tool and agent, with its schemas and policies, in a stable order and without file names.
///
/// Keep it as a snapshot, so that a change to what the model may do shows up in review.
///
/// ```
/// use ai_runtime::prelude::*;
///
/// /// Add two numbers.
/// #[ai_tool(read, module = "maths")]
/// fn add(a: i32, b: i32) -> i32 {
///     a + b
/// }
///
/// let manifest = ai_runtime::manifest();
/// let tools = manifest["tools"].as_array().unwrap();
/// let add = tools.iter().find(|tool| tool["id"] == "maths.add").unwrap();
/// assert_eq!(add["input"]["required"], json!(["a", "b"]));
/// ```
pub fn manifest() -> Value {
    let registry = Registry::collect(&AgentSelection::default());
    let agents: Value = registry.agents.iter().map(|agent| describe_agent(agent)).collect();
    let tools: Value = registry.tools.iter().map(|tool| describe_tool(tool)).collect();
    let mut manifest = json!({ "agents": agents, "tools": tools });
    manifest.sort_all_objects();
    manifest
}

fn describe_agent(agent: &AgentDef) -> Value {
    let mut entry = json!(agent.options);
    entry["id"] = json!(agent.id);
    entry["tools"] = agent.tools.iter().map(|tool| tool.id.as_str()).collect();
    if let Some(page) = &agent.page {
        entry["pageContext"] = page.schema().clone();
    }
    if let Some(output) = &agent.output {
        entry["output"] = output.input.schema().clone();
    }
    entry
}

fn describe_tool(tool: &ToolDef) -> Value {
    json!({
        "id": tool.id,
        "description": tool.description,
        "kind": if tool.is_mutation { "mutation" } else { "read" },
        "destructive": tool.is_destructive,
        "hasPreview": tool.preview.is_some(),
        "requires": tool.requires,
        "input": tool.input.schema(),
    })
}
