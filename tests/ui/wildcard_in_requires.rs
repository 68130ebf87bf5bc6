use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, requires = "orders.*")]
async fn get_order() {}

fn main() {}
