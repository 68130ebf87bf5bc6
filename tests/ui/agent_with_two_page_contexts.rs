use ai_runtime::prelude::*;

/// Helps.
#[ai_agent]
fn helper(_order: i64, _tab: String) -> &'static str {
    ""
}

fn main() {}
