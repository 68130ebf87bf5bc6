use ai_runtime::prelude::*;

/// Helps.
#[ai_agent(max_steps = 51)]
fn helper() -> &'static str {
    ""
}

fn main() {}
