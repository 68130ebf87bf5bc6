use ai_runtime::prelude::*;

struct Order;

/// Does something.
#[ai_tool(read)]
async fn get_order() -> ToolResult<Order> {
    Ok(Order)
}

fn main() {}
