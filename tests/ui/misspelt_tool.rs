use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn get_order() {}

/// Helps.
#[ai_agent(tools = [get_ordr])]
fn helper() -> &'static str {
    ""
}

fn main() {}
