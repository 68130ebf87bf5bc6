use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn größe() {}

fn main() {}
