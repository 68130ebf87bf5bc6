use ai_runtime::prelude::*;

struct Order;

/// Does something.
#[ai_tool(read)]
fn get_order() -> Order {
    Order
}

fn main() {}
