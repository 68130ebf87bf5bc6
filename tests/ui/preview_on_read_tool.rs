use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, preview = preview_refund)]
async fn get_order() {}

#[ai_preview]
async fn preview_refund() -> Preview {
    Preview::new("Refund")
}

fn main() {}
