use ai_runtime::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Line;

/// Does something.
#[ai_tool(mutation)]
async fn add(_lines: Vec<Line>) {}

fn main() {}
