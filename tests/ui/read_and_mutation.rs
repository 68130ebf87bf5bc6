use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, mutation)]
async fn get_order() {}

fn main() {}
