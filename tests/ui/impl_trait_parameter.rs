use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn get_order(id: impl ToString) -> String {
    id.to_string()
}

fn main() {}
