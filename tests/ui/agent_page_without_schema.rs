use ai_runtime::prelude::*;

struct Page;

/// Helps.
#[ai_agent]
fn helper(_page: Page) -> &'static str {
    ""
}

fn main() {}
