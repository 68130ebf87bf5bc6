use ai_runtime::prelude::*;

/// Helps.
#[ai_agent(tool = [])]
fn helper() -> &'static str {
    ""
}

fn main() {}
