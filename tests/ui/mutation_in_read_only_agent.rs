use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(mutation)]
async fn refund() {}

/// Helps.
#[ai_agent(tools = [refund])]
fn helper() -> &'static str {
    ""
}

fn main() {}
