use ai_runtime::prelude::*;

#[derive(Deserialize)]
struct Filter;

/// Does something.
#[ai_tool(read)]
async fn search(_limit: u8, _filter: Filter) {}

/// Helps.
#[ai_agent(tools = [search])]
fn helper() -> &'static str {
    ""
}

fn main() {}
