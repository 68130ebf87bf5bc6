use ai_runtime::prelude::*;

/// Does something.
#[ai_tool(read, module = "orders")]
async fn look_up_the_order_that_the_customer_placed_most_recently_in_any_shop() {}

fn main() {}
