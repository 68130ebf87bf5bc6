use ai_runtime::prelude::*;

pub async fn get_order() {}

/// Helps.
#[ai_agent(tools = [get_order])]
fn helper() -> &'static str {
    ""
}

fn main() {}
