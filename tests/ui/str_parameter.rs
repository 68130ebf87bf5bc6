use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn search(query: &str) -> usize {
    query.len()
}

fn main() {}
