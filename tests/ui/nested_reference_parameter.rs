use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn search(query: Option<&str>) -> bool {
    query.is_some()
}

fn main() {}
