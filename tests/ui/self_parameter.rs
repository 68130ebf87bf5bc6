use ai_runtime::prelude::*;

pub struct Orders;

impl Orders {
    /// Does something.
    #[ai_tool(read)]
    pub async fn get_order(&self, id: i64) -> i64 {
        id
    }
}

fn main() {}
