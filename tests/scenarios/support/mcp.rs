//! JSON-RPC, as an MCP client of 2025 posts it.

use ai_runtime::{Ai, Caller, testing::Client};
use axum::{Extension, Router};
use serde_json::{Value, json};

pub(crate) fn create_client(ai: &Ai, caller: Caller) -> Client {
    let app = Router::new().route("/mcp", ai_server::mcp::route(ai, "https://host.example/inbox?a=1").unwrap());
    let client = Client::for_app(app.layer(Extension(caller)), "").header("host", "host.example");
    client.header("accept", "application/json, text/event-stream").header("mcp-protocol-version", "2025-11-25")
}

pub(crate) async fn send_request(client: &Client, method: &str, params: Value) -> Value {
    client.post("/mcp", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).await.body
}

pub(crate) async fn call_tool(client: &Client, name: &str, arguments: Value) -> Value {
    send_request(client, "tools/call", json!({ "name": name, "arguments": arguments })).await
}
