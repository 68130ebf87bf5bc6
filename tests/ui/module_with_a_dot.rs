use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, module = "shop.orders")]
async fn get_order() {}

fn main() {}
