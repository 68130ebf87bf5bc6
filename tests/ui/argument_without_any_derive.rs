use ai_runtime::prelude::*;

struct Mailer;

/// Does something.
#[ai_tool(mutation)]
async fn send(_mailer: Mailer, _to: String) {}

fn main() {}
