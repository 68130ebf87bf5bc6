use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(mutation)]
async fn refund(_tx: &Transaction<'_, Sqlite>) {}

fn main() {}
