/// Is linked.
#[ai_runtime::ai_tool(read)]
fn tool() {}
