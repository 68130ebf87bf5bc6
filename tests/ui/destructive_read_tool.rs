use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, destructive)]
async fn get_order() {}

fn main() {}
