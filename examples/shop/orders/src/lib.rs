//! The shop's orders module: two reads, and a refund that commits together with its record.

mod order;

use ai_runtime::prelude::*;

use crate::order::Order;

/// Look up one order by its number.
#[ai_tool(read, requires = "orders.view")]
async fn get_order(
    db: &SqlitePool,
    caller: &Caller,
    call: &Call,
    /// The number printed on the invoice.
    id: i64,
) -> ToolResult<Order> {
    let order = Order::load(&mut *db.acquire().await?, caller.tenant(), id).await?;
    call.show(&order);
    Ok(order)
}

/// List orders, newest first.
#[ai_tool(read, requires = "orders.view")]
async fn list_orders(
    db: &SqlitePool,
    caller: &Caller,
    /// How many to list. All 50 if left out.
    #[schemars(range(min = 1, max = 50))]
    limit: Option<u8>,
) -> ToolResult<Vec<Order>> {
    let query = sqlx::query("SELECT * FROM orders WHERE tenant = $1 ORDER BY id DESC LIMIT $2");
    Ok(query.bind(caller.tenant()).bind(limit.unwrap_or(50)).try_map(Order::from_row).fetch_all(db).await?)
}

/// Refund part or all of an order.
#[ai_tool(mutation, requires = "orders.refund", preview = preview_refund)]
async fn refund_order(
    tx: &mut Transaction<'_, Sqlite>,
    caller: &Caller,
    id: i64,
    #[schemars(range(min = 1))] amount_cents: i64,
) -> ToolResult<Order> {
    let order = Order::load(tx, caller.tenant(), id).await?.apply_refund(amount_cents)?;
    let update = sqlx::query("UPDATE orders SET status = $2, refunded_cents = $3, version = $4 WHERE id = $1");
    update.bind(id).bind(&order.status).bind(order.refunded_cents).bind(order.version).execute(&mut **tx).await?;
    Ok(order)
}

#[ai_preview]
async fn preview_refund(
    tx: &mut Transaction<'_, Sqlite>,
    caller: &Caller,
    id: i64,
    amount_cents: i64,
) -> ToolResult<Preview> {
    let before = Order::load(tx, caller.tenant(), id).await?;
    let after = before.apply_refund(amount_cents)?;
    let mut record = Record::new("order", id).label(format!("Order {id}")).version(before.version);
    record = record.change("refundedCents", before.refunded_cents, after.refunded_cents);
    if after.status != before.status {
        record = record.change("status", before.status, after.status);
    }
    Ok(Preview::new(format!("Refund order {id}")).record(record))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Page {
    order_id: Option<i64>,
}

/// Answers questions about orders and prepares refunds.
#[ai_agent(
    label = "Order support",
    tools = [get_order, list_orders, refund_order],
    mutations = confirm,
    requires = "orders.view",
    suggestions = ["Show me order 1001", "Refund 500 cents of order 1001"],
    accepts = [image, pdf, file],
)]
fn support(page: Page) -> Prompt {
    let prompt = Prompt::new("You help the staff of a shop with their orders.");
    match page.order_id {
        Some(id) => prompt.context(format!("The user is looking at order {id}.")),
        None => prompt,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it is only serialized for the client")]
struct Summary {
    /// One sentence on how the orders stand.
    headline: String,
    /// How many orders are not refunded in full.
    open_orders: u32,
}

/// Sums up the orders for a dashboard.
#[ai_agent(label = "Order summary", tools = [list_orders], requires = "orders.view", output = Summary)]
fn summary() -> &'static str {
    "You sum up a shop's orders. Look at them first."
}

/// Adds up, filters and compares orders.
#[ai_agent(
    tools = [get_order, list_orders],
    requires = "ai.code",
    code_mode,
    suggestions = ["Total the refunds of all 50 orders", "Which order is the largest?"],
)]
fn analyst() -> &'static str {
    "You answer questions about a shop's orders, with figures."
}
