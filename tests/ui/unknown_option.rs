use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, require = "orders.view")]
async fn get_order() {}

fn main() {}
