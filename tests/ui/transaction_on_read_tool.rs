use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read)]
async fn get_order(_tx: &mut Transaction<'_, Sqlite>) {}

fn main() {}
