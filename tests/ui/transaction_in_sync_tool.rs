use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(mutation)]
fn refund(_tx: &mut Transaction<'_, Sqlite>) {}

fn main() {}
