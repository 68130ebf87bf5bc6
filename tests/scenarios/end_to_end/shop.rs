//! The shop's contract, on the real program.

use std::time::Duration;

use axum::http::Method;
use futures_util::stream;
use serde_json::{Value, json};
use tests::Server;

use crate::support::{
    EventStream, assert_contains, filter_by_type,
    mock_provider::{DONE, MockProvider, format_finish, format_text_delta, format_tool_call},
    shop,
};

async fn send_chat(shop: &Server, user: &str, agent: &str, message: &str) -> Vec<Value> {
    let response = shop
        .send(user, Method::POST, &format!("/api/ai/chat/events?agent={agent}"), json!({ "message": message }))
        .await;
    response.body.as_array().unwrap_or_else(|| panic!("{response}")).clone()
}

fn collect_text(events: &[Value]) -> String {
    filter_by_type(events, "text_delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect()
}

async fn confirm_proposal(shop: &Server, events: &[Value]) -> Value {
    let id = filter_by_type(events, "tool_proposal")[0]["action"]["id"].as_str().unwrap();
    shop.send("acme-admin", Method::POST, &format!("/api/ai/actions/{id}/confirm"), json!({})).await.body
}

#[tokio::test]
async fn each_user_is_limited_to_their_tenant_and_permissions() {
    let data_directory = tempfile::tempdir().unwrap();
    let shop = shop::start_shop(data_directory.path(), &[]).await;
    let order = json!({ "id": 1001, "totalCents": 8750, "refundedCents": 0, "note": "", "version": 1 });
    assert_eq!(shop.get("acme-viewer", "/api/orders/1001").await.body, order);
    for (user, path, status) in [
        ("nobody", "/api/orders/1001", 401),
        ("globex-admin", "/api/orders/1001", 404),
        ("globex-admin", "/api/orders/2050", 200),
    ] {
        assert_eq!(shop.get(user, path).await.status, status);
    }
    assert_eq!(shop.send("acme-viewer", Method::PATCH, "/api/orders/1001", json!({ "note": "x" })).await.status, 403);
    assert_eq!(
        shop.send("acme-clerk", Method::PATCH, "/api/orders/1001", json!({ "note": "x" })).await.body["version"],
        2
    );

    let agents = shop.get("acme-viewer", "/api/ai/agents").await.body["agents"].clone();
    assert_eq!(agents.as_array().unwrap().len(), 2);
    assert_eq!(agents[1]["label"], "Order support");
    assert_eq!(agents[1]["tools"], json!(["orders.get_order", "orders.list_orders"]));
    let summary = shop
        .send("acme-viewer", Method::POST, "/api/ai/chat-object?agent=orders.summary", json!({ "message": "Go" }))
        .await;
    assert_eq!(summary.body["object"]["openOrders"], 50);
    let settings = json!({ "enabled": true, "maxSteps": 5 });
    assert_eq!(shop.send("acme-clerk", Method::PUT, "/api/admin/ai/settings", settings.clone()).await.status, 403);
    assert_eq!(shop.send("globex-admin", Method::PUT, "/api/admin/ai/settings", settings).await.body["maxSteps"], 5);

    let reply_text = collect_text(&send_chat(&shop, "acme-viewer", "orders.support", "Show me order 1001").await);
    assert!(reply_text.contains("$87.50"), "{reply_text}");
    assert!(reply_text.contains("demonstration"), "{reply_text}");
    assert_contains(
        collect_text(&send_chat(&shop, "globex-admin", "orders.support", "Show me order 1001").await),
        "There is no order 1001",
    );
    assert_contains(
        collect_text(&send_chat(&shop, "acme-viewer", "orders.support", "Refund order 1001").await),
        "cannot use",
    );
    assert_contains(
        collect_text(&send_chat(&shop, "acme-clerk", "orders.support", "Refund $900 of order 1001").await),
        "only 8750 cents left",
    );
    let list_events = send_chat(&shop, "globex-admin", "orders.support", "List the orders").await;
    let orders = filter_by_type(&list_events, "tool_result")[0]["result"].as_array().unwrap();
    assert!(orders.len() == 50);
    assert!(orders.iter().all(|order| order["totalCents"].as_i64() >= Some(5000)));
}

#[tokio::test]
async fn the_merchandiser_shows_cards_updates_a_batch_and_deletes_through_a_host_route() {
    let data_directory = tempfile::tempdir().unwrap();
    let shop = shop::start_shop(data_directory.path(), &[]).await;
    let send_message = async |message| send_chat(&shop, "acme-admin", "catalog.merchandiser", message).await;
    assert_eq!(
        confirm_proposal(&shop, &send_message("Raise products 101 and 102 by 10%").await).await["status"],
        "confirmed"
    );
    let delete_events = send_message("Delete product 101").await;
    assert_eq!(filter_by_type(&delete_events, "tool_proposal")[0]["action"]["destructive"], true);
    assert_eq!(confirm_proposal(&shop, &delete_events).await["status"], "confirmed");

    let search_events = send_message("Find mugs").await;
    let cards: Vec<_> = filter_by_type(&search_events, "ui_part").iter().map(|card| &card["payload"]).collect();
    assert_eq!(cards.len(), 1);
    assert_eq!(cards[0]["name"], "Travel mug");
    assert_eq!(cards[0]["priceCents"], 2640);
}

#[tokio::test]
async fn a_killed_process_loses_no_message_or_proposal_and_its_lease_expires() {
    let data_directory = tempfile::tempdir().unwrap();
    let mock = MockProvider::start().await;
    let variables = [("AI_BASE_URL", mock.url.as_str()), ("AI_MODEL", "mock")];
    let shop = shop::start_shop(data_directory.path(), &variables).await;
    mock.enqueue_response(
        format_tool_call("orders__refund_order", r#"{"id": 1001, "amount_cents": 500}"#) + &format_finish("tool_calls"),
    );
    let proposal = send_chat(&shop, "acme-admin", "orders.support", "Refund").await;

    mock.enqueue_response(format_tool_call("orders__get_order", r#"{"id": 1002}"#) + &format_finish("tool_calls"));
    mock.enqueue_endless_response(stream::iter([
        format_text_delta("Halfway"),
        format_tool_call("orders__get_order", r#"{"id": 1003}"#),
    ]));
    let path = "/api/ai/chat/events?agent=orders.support";
    let chat_stream = EventStream::open_chat(
        Server::open(&shop.url, "acme-admin", Method::POST, path, &json!({ "message": "Go" })).await.unwrap(),
        "Halfway",
    )
    .await;
    shop.kill().await;

    let shop = shop::start_shop(data_directory.path(), &variables).await;
    assert_eq!(confirm_proposal(&shop, &proposal).await["result"]["refundedCents"], 500);
    mock.enqueue_response(format_text_delta("Back") + DONE);
    let next_body = json!({ "threadId": chat_stream.conversation_id, "message": "Next" });
    for _ in 0..30 {
        if shop.send("acme-admin", Method::POST, path, next_body.clone()).await.code() != "conversation_busy" {
            break;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let roles: Vec<_> = mock.get_last_messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
}

#[tokio::test]
async fn an_invalid_variable_stops_the_shop_and_is_named() {
    let data_directory = tempfile::tempdir().unwrap();
    for (name, value) in [("AI_MAX_STEPS", "many"), ("AI_PROVIDER", "oracle"), ("PORT", "http")] {
        let output = shop::create_command(data_directory.path()).env(name, value).output().await.unwrap();
        assert!(!output.status.success());
        assert_contains(String::from_utf8_lossy(&output.stderr), name);
    }
}

#[tokio::test]
async fn several_shops_start_concurrently_on_one_data_directory() {
    let data_directory = tempfile::tempdir().unwrap();
    let shops = futures_util::future::join_all((0..4).map(|_| shop::start_shop(data_directory.path(), &[]))).await;
    let proposal = send_chat(&shops[0], "acme-admin", "orders.support", "Refund order 1001").await;
    confirm_proposal(&shops[1], &proposal).await;
    assert_eq!(shops[2].get("acme-admin", "/api/orders/1001").await.body["refundedCents"], 500);
}
