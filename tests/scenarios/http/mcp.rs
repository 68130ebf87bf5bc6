//! MCP, in the cases that the official clients in `end_to_end/clients.rs` do not reach on the shop.

use ai_runtime::{
    prelude::*,
    testing::{self, Client},
};

use crate::support::{
    assert_contains, create_owner, create_user,
    mcp::{call_tool, create_client, send_request},
};

#[derive(Serialize, JsonSchema)]
struct Branch {
    branches: Vec<Branch>,
}

/// The trees.
#[ai_tool(read, module = "wood")]
fn list_trees() -> Vec<Branch> {
    vec![Branch { branches: vec![Branch { branches: Vec::new() }] }]
}

/// All the leaves.
#[ai_tool(read, module = "wood")]
fn list_leaves(count: usize) -> impl Serialize {
    "x".repeat(count)
}

/// Fell one.
#[ai_tool(mutation, destructive, module = "wood", requires = "wood.fell")]
fn fell() {}

/// Walks.
#[ai_agent(module = "wood", tools = [list_trees, list_leaves])]
fn walker() -> &'static str {
    ""
}

/// Works.
#[ai_agent(module = "wood", tools = [list_trees, fell], mutations = confirm)]
fn woodsman() -> &'static str {
    ""
}

async fn build_ai() -> Ai {
    testing::builder().module("wood").secret_key("0123456789abcdef").build().await.unwrap()
}

#[tokio::test]
async fn each_tool_is_listed_once_and_every_result_is_an_object() {
    let client = create_client(&build_ai().await, create_owner());
    let list_response = send_request(&client, "tools/list", json!({})).await;
    let tools = list_response["result"]["tools"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(tools.iter().map(|tool| &tool["name"])),
        ["wood__list_trees", "wood__list_leaves", "wood__fell", "get_action"]
    );
    let hints =
        json!({ "readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": false });
    assert_eq!(tools[2]["annotations"], hints);
    assert_eq!(tools[1].get("outputSchema"), None);
    let schema = &tools[0]["outputSchema"];
    let reference =
        schema["properties"]["result"]["items"]["properties"]["branches"]["items"]["$ref"].as_str().unwrap();
    assert_eq!(schema.pointer(&reference[1..]).unwrap()["required"], json!(["branches"]));

    let small_response = call_tool(&client, "wood__list_leaves", json!({ "count": 2 })).await;
    assert_eq!(small_response["result"]["structuredContent"], json!({ "result": "xx" }));
    let large_response = call_tool(&client, "wood__list_leaves", json!({ "count": 2_000_000 })).await;
    assert_contains(&large_response["result"]["content"], "Ask for less");
}

#[tokio::test]
async fn an_outcome_is_readable_only_by_its_owner_with_the_tool_permission() {
    let ai = build_ai().await;
    let proposal =
        call_tool(&create_client(&ai, create_owner()), "wood__fell", json!({})).await["result"]["structuredContent"]
            .clone();
    let id = proposal["id"].as_str().unwrap();
    assert_eq!(proposal["approvalUrl"], format!("https://host.example/inbox?a=1#ai-action={id}"));
    for (caller, is_error) in
        [(create_owner(), false), (create_user("acme", "colleague"), true), (Caller::new("acme", "owner"), true)]
    {
        assert_eq!(
            call_tool(&create_client(&ai, caller), "get_action", json!({ "id": id })).await["result"]["isError"],
            is_error
        );
    }
}

#[tokio::test]
async fn cross_origin_oversized_and_opted_out_requests_are_rejected() {
    let ai = build_ai().await;
    let list_request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    for (origin, status) in
        [("https://host.example", 200), ("https://host.example:8443", 403), ("https://other.example", 403)]
    {
        assert_eq!(
            create_client(&ai, create_owner()).header("origin", origin).post("/mcp", list_request.clone()).await.status,
            status
        );
    }
    assert_eq!(create_client(&ai, create_owner()).post("/mcp", json!("x".repeat(2 << 20))).await.status, 413);
    assert!(ai_server::mcp::route::<()>(&ai, "/inbox").is_err());

    Client::admin(&ai, create_owner()).put("/settings", json!({ "enabled": false })).await;
    assert_eq!(create_client(&ai, create_owner()).post("/mcp", list_request).await.body["result"]["tools"], json!([]));
    assert_eq!(
        call_tool(&create_client(&ai, create_owner()), "wood__list_trees", json!({})).await["error"]["code"],
        -32602
    );
}
