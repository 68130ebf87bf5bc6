use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn get_order<T: ToString>(id: T) -> String {
    id.to_string()
}

fn main() {}
