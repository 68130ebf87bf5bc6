use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(requires = "orders.view")]
async fn get_order(
    /// Its number.
    id: i64,
) -> i64 {
    id
}

/// Helps.
#[ai_agent(tools = [get_order])]
fn helper() -> &'static str {
    ""
}

fn main() {}
