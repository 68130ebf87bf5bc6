//! The twenty tools that every server in the benchmark offers. Only `get_order` is ever called.

use ai_runtime::prelude::*;

/// Look up one order by its number.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn get_order(
    /// Order number
    id: i64,
) -> Value {
    json!({ "id": id, "status": "shipped", "total_cents": 4200, "items": ["widget", "gadget"] })
}

/// List the orders of a customer, newest first.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn list_orders(
    /// Customer number
    _customer_id: i64,
    /// Only rows with this status
    _status: Option<String>,
    /// Earliest date, ISO 8601
    _since: Option<String>,
    /// Most rows to return
    _limit: Option<i64>,
) -> Value {
    json!({ "ok": true })
}

/// Search all orders by free text.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn search_orders(
    /// Free-text search terms
    _query: String,
    /// Only rows with this status
    _status: Option<String>,
    /// Earliest date, ISO 8601
    _since: Option<String>,
    /// Most rows to return
    _limit: Option<i64>,
) -> Value {
    json!({ "ok": true })
}

/// Cancel an order that has not shipped yet.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn cancel_order(
    /// Order number
    _id: i64,
    /// Why this is being done
    _reason: String,
    /// Whether to email the customer
    _notify: bool,
) -> Value {
    json!({ "ok": true })
}

/// Refund all or part of a paid order.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn refund_order(
    /// Order number
    _id: i64,
    /// Amount in major currency units
    _amount: f64,
    /// ISO 4217 currency code
    _currency: String,
    /// Why this is being done
    _reason: String,
    /// Whether to email the customer
    _notify: bool,
) -> Value {
    json!({ "ok": true })
}

/// Add a product to an open order.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn add_order_item(
    /// Order number
    _id: i64,
    /// Stock keeping unit
    _sku: String,
    /// Number of units
    _quantity: i64,
) -> Value {
    json!({ "ok": true })
}

/// Remove a product from an open order.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn remove_order_item(
    /// Order number
    _id: i64,
    /// Stock keeping unit
    _sku: String,
    /// Number of units
    _quantity: i64,
    /// Why this is being done
    _reason: String,
) -> Value {
    json!({ "ok": true })
}

/// Change the delivery address of an order.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn change_address(
    /// Order number
    _id: i64,
    /// Street and house number
    _street: String,
    /// City or town
    _city: String,
    /// ISO 3166 country code
    _country: String,
    /// Whether to email the customer
    _notify: bool,
) -> Value {
    json!({ "ok": true })
}

/// Start a return and issue a shipping label.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn create_return(
    /// Order number
    _id: i64,
    /// Stock keeping unit
    _sku: String,
    /// Number of units
    _quantity: i64,
    /// Why this is being done
    _reason: String,
    /// Preferred carrier
    _carrier: Option<String>,
) -> Value {
    json!({ "ok": true })
}

/// Quote the shipping cost for a product.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn quote_shipping(
    /// Stock keeping unit
    _sku: String,
    /// Number of units
    _quantity: i64,
    /// ISO 3166 country code
    _country: String,
    /// Preferred carrier
    _carrier: Option<String>,
) -> Value {
    json!({ "ok": true })
}

/// Search the product catalogue.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn search_products(
    /// Free-text search terms
    _query: String,
    /// Labels to match or apply
    _tags: Vec<String>,
    /// Most rows to return
    _limit: Option<i64>,
) -> Value {
    json!({ "ok": true })
}

/// Check whether a quantity is in stock.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn check_stock(
    /// Stock keeping unit
    _sku: String,
    /// Number of units
    _quantity: i64,
    /// Warehouse code
    _warehouse: Option<String>,
) -> Value {
    json!({ "ok": true })
}

/// Hold stock for an order.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn reserve_stock(
    /// Order number
    _id: i64,
    /// Stock keeping unit
    _sku: String,
    /// Number of units
    _quantity: i64,
    /// Warehouse code
    _warehouse: Option<String>,
) -> Value {
    json!({ "ok": true })
}

/// Find customers by name or email.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn search_customers(
    /// Free-text search terms
    _query: String,
    /// Labels to match or apply
    _tags: Vec<String>,
    /// Most rows to return
    _limit: Option<i64>,
) -> Value {
    json!({ "ok": true })
}

/// Apply labels to a customer record.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn tag_customer(
    /// Customer number
    _customer_id: i64,
    /// Labels to match or apply
    _tags: Vec<String>,
    /// Why this is being done
    _reason: String,
) -> Value {
    json!({ "ok": true })
}

/// Give store credit to a customer.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn issue_credit(
    /// Customer number
    _customer_id: i64,
    /// Amount in major currency units
    _amount: f64,
    /// ISO 4217 currency code
    _currency: String,
    /// Why this is being done
    _reason: String,
) -> Value {
    json!({ "ok": true })
}

/// Apply a coupon to an open order.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn apply_coupon(
    /// Order number
    _id: i64,
    /// Coupon code
    _code: String,
    /// Whether to email the customer
    _notify: bool,
) -> Value {
    json!({ "ok": true })
}

/// List the invoices of a customer.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn list_invoices(
    /// Customer number
    _customer_id: i64,
    /// Only rows with this status
    _status: Option<String>,
    /// Earliest date, ISO 8601
    _since: Option<String>,
    /// Most rows to return
    _limit: Option<i64>,
) -> Value {
    json!({ "ok": true })
}

/// Open a support ticket for a person to handle.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn create_ticket(
    /// Customer number
    _customer_id: i64,
    /// One-line summary
    _subject: String,
    /// Full message text
    _body: String,
    /// Whether this needs priority handling
    _urgent: bool,
    /// Labels to match or apply
    _tags: Vec<String>,
) -> Value {
    json!({ "ok": true })
}

/// Add a reply to a support ticket.
#[ai_tool(read, requires = "orders.view")]
pub(crate) async fn reply_to_ticket(
    /// Ticket number
    _ticket_id: i64,
    /// Full message text
    _body: String,
    /// Whether to email the customer
    _notify: bool,
) -> Value {
    json!({ "ok": true })
}
