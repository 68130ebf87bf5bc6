use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(mutation)]
async fn refund(_db: &mut SqlitePool) {}

fn main() {}
