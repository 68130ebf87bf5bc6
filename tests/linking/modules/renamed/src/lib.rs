//! Its only dependency is the runtime, under another name, and it hides the names that generated code might lean on.

#![deny(warnings)]
#![forbid(unsafe_code)]

use assistant::prelude::*;

#[allow(dead_code)]
type Result = ();
#[allow(dead_code)]
struct Box;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(crate = "assistant::serde")]
enum Tree {
    Leaf { weight: f64 },
    Branch(std::collections::BTreeMap<String, Tree>),
}

/// Reads.
#[ai_tool(read)]
fn tool(tree: Tree, tool: Option<String>) -> (Tree, Option<String>) {
    (tree, tool)
}

/// Writes.
#[ai_tool(mutation, preview = r#match)]
async fn r#type(_tx: &mut Transaction<'_, Sqlite>, #[schemars(range(min = 1))] r#in: i64, _tree: Tree) -> ToolResult<i64> {
    Ok(r#in)
}

#[ai_preview]
fn r#match(r#in: i64) -> Preview {
    Preview::new(r#in.to_string())
}

/// Helps.
#[ai_agent(tools = [tool, r#type], mutations = confirm)]
fn r#async() -> &'static str {
    ""
}
