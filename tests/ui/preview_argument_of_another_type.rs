use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(mutation, preview = preview_refund)]
async fn refund(id: i64, amount_cents: i64) -> i64 {
    id + amount_cents
}

#[ai_preview]
async fn preview_refund(id: String) -> Preview {
    Preview::new(id)
}

fn main() {}
