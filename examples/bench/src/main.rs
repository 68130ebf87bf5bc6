//! The server that the benchmark measures: the public API and its defaults, with sign-in, policy and the store on disk.
//!
//! It reads `PORT`, `PROVIDER_URL`, `SYSTEM_PROMPT_FILE` and `AI_DATA_DIR`.

mod tools;

use std::{env, error::Error, fs};

use ai_runtime::{Provider, prelude::*};
use axum::{Router, extract::Request, http::header, middleware::map_request, serve::ListenerExt};

use crate::tools::*;

struct SystemPrompt(String);

/// Answers questions about a shop.
#[ai_agent(
    requires = "orders.view",
    tools = [
        get_order, list_orders, search_orders, cancel_order, refund_order, add_order_item, remove_order_item,
        change_address, create_return, quote_shipping, search_products, check_stock, reserve_stock, search_customers,
        tag_customer, issue_credit, apply_coupon, list_invoices, create_ticket, reply_to_ticket,
    ],
)]
fn support(prompt: &SystemPrompt) -> String {
    prompt.0.clone()
}

async fn authenticate_request(mut request: Request) -> Request {
    if request.headers().get(header::AUTHORIZATION).is_some_and(|token| token == "Bearer bench") {
        request.extensions_mut().insert(Caller::new("bench", "bench").grant(["orders.*"]));
    }
    request
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let get_env_var = |name: &str| env::var(name).map_err(|error| format!("{name}: {error}"));
    let ai = Ai::builder()
        .provider(Provider::compatible(get_env_var("PROVIDER_URL")?, "gpt-4o-mini"))
        .provide(SystemPrompt(fs::read_to_string(get_env_var("SYSTEM_PROMPT_FILE")?)?))
        // All turns belong to one user, so the limit is raised. It is still checked on each turn.
        .chats_per_minute(10_000_000)
        .build()
        .await?;
    let app = Router::new().nest("/api/ai", ai.router()).layer(map_request(authenticate_request));
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{}", get_env_var("PORT")?)).await?;
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), app.into_make_service()).await?)
}
