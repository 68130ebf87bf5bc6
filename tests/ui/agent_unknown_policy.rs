use ai_runtime::prelude::*;

/// Helps.
#[ai_agent(mutations = always)]
fn helper() -> &'static str {
    ""
}

fn main() {}
