use ai_runtime::prelude::*;

#[derive(Serialize)]
struct Refused;

/// Does something.
#[ai_tool(mutation)]
async fn refund() -> Result<(), Refused> {
    Err(Refused)
}

fn main() {}
