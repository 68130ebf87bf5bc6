use ai_runtime::prelude::*;

/// Helps.
#[ai_agent]
fn helper() -> u8 {
    1
}

fn main() {}
