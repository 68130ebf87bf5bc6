//! Authentication, validation, limits and paging of the HTTP routes.

use ai_runtime::{
    prelude::*,
    testing::{Client, Response},
};
use axum::{Extension, Router, http::Method};

use super::{bank::*, test_app::TestApp};
use crate::support::{assert_contains, create_owner, create_user};

const CHAT: &str = "/chat/events?agent=bank.teller";
const UI_CHAT: &str = "/chat?agent=bank.teller";

#[tokio::test]
async fn every_route_requires_a_caller() {
    let app = TestApp::new().await;
    let client = Client::for_app(app.ai.router(), "");
    let mut responses = Vec::new();
    for path in ["/health", "/agents", "/events", "/actions", "/actions/x", "/conversations/x"] {
        responses.push(client.get(path).await);
    }
    for path in [CHAT, UI_CHAT, "/actions/x/confirm", "/actions/x/cancel", "/actions/x/revise", "/chat/x/stop"] {
        responses.push(client.post(path, json!({})).await);
    }
    for response in responses {
        assert_eq!(response.status.as_u16(), 401);
        assert_eq!(response.code(), "unauthenticated");
    }
}

#[tokio::test]
async fn agents_are_listed_by_the_permissions_of_the_caller() {
    let app = TestApp::new().await;
    assert_eq!(app.client.get("/health").await.body, json!({ "configured": true, "history": true }));
    let list_agents = async |permissions: &[&str]| {
        Client::new(&app.ai, Caller::new("acme", "owner").grant(permissions)).get("/agents").await.body["agents"]
            .clone()
    };
    let agents = list_agents(&[]).await;
    let policies: Vec<_> =
        agents.as_array().unwrap().iter().map(|agent| json!([agent["id"], agent["mutationPolicy"]])).collect();
    assert_eq!(policies, [json!(["bank.auditor", "read-only"]), json!(["bank.clerk", "confirm-required"])]);
    let expected_teller = json!({
        "id": "bank.teller",
        "label": "Teller",
        "description": "Serves customers.",
        "mutationPolicy": "confirm-required",
        "tools": ["bank.get_balance", "bank.echo", "bank.get_padding", "bank.pay_bonus", "bank.withdraw", "bank.wire_funds"],
        "accepts": [],
        "hasOutput": false,
        "allowedModels": [],
        "suggestions": ["What is in account 1?"],
    });
    assert_eq!(list_agents(&["bank.view"]).await[2], expected_teller);
}

#[tokio::test]
async fn invalid_requests_return_the_common_error_body_with_their_cause() {
    let app = TestApp::new().await;
    let build_events_body = |text: String| json!({ "message": text }).to_string();
    let build_ui_body =
        |part: Value| json!({ "id": "c", "messages": [{ "id": "m", "role": "user", "parts": [part] }] }).to_string();
    let deep_json = "[".repeat(10_000) + &"]".repeat(10_000);
    let post_cases = [
        (CHAT, r#"{"message": "#.to_owned(), 400, "validation_error", "not valid JSON"),
        (CHAT, r#"{"message": 5}"#.to_owned(), 400, "validation_error", "expected a string"),
        (CHAT, "[]".to_owned(), 400, "validation_error", "must be a JSON object"),
        (CHAT, "{}".to_owned(), 400, "validation_error", "Send a message"),
        (CHAT, build_events_body(" \n".to_owned()), 400, "validation_error", "empty"),
        (CHAT, build_events_body("x".repeat(256 * 1024 + 1)), 413, "too_large", "256 KiB"),
        (CHAT, build_events_body("x".repeat(1 << 20)), 413, "too_large", "1 MiB"),
        (
            CHAT,
            format!(r#"{{"message": "x", "pageContext": {deep_json}}}"#),
            400,
            "validation_error",
            "recursion limit",
        ),
        (CHAT, json!({ "message": "x", "pageContext": "x".repeat(70_000) }).to_string(), 413, "too_large", "64 KiB"),
        (CHAT, r#"{"message": "x", "model": "best"}"#.to_owned(), 400, "model_not_allowed", "model"),
        (CHAT, r#"{"message": "x", "attachmentIds": ["a"]}"#.to_owned(), 404, "attachment_not_found", "Attachment"),
        ("/chat/events", build_events_body("x".to_owned()), 400, "validation_error", "?agent="),
        ("/chat/events?agent=no", build_events_body("x".to_owned()), 404, "agent_unknown", "`no`"),
        (UI_CHAT, "{}".to_owned(), 400, "validation_error", "`messages`"),
        (UI_CHAT, r#"{"messages": []}"#.to_owned(), 400, "validation_error", "no message from the user"),
        (
            UI_CHAT,
            format!(r#"{{"messages": [{{"role": "user", "parts": {deep_json}}}]}}"#),
            400,
            "validation_error",
            "body",
        ),
        (UI_CHAT, build_ui_body(json!({ "type": "text", "text": "x".repeat(300_000) })), 413, "too_large", "256 KiB"),
        (
            UI_CHAT,
            build_ui_body(json!({ "type": "file", "url": "data:,x" })),
            400,
            "attachment_type_not_accepted",
            "files",
        ),
        (
            UI_CHAT,
            build_ui_body(json!({ "type": "text", "text": "x" })).replace("\"c\"", "\"\""),
            400,
            "validation_error",
            "id must",
        ),
        (UI_CHAT, " ".repeat((48 << 20) + 1), 413, "too_large", "48 MiB"),
        ("/actions/x/confirm", "{".to_owned(), 400, "validation_error", "not valid JSON"),
        ("/actions/x/cancel", json!({ "reason": "x".repeat(5000) }).to_string(), 413, "too_large", "4 KiB"),
        ("/actions/x/revise", "{}".to_owned(), 400, "validation_error", "`input`"),
        (
            UI_CHAT,
            json!({ "messages": [{ "role": "user", "parts": vec![json!({ "type": "" }); 10_001] }] }).to_string(),
            413,
            "too_large",
            "parts",
        ),
        ("/health", String::new(), 405, "method_not_allowed", "method"),
        ("/nowhere", String::new(), 404, "not_found", "route"),
    ];
    let get_cases = [
        ("/actions?status=done", "status"),
        ("/actions?cursor=x", "cursor"),
        ("/actions?limit=0", "limit"),
        ("/actions?limit=-1", "limit"),
        ("/actions/%ff", "UTF-8"),
        ("/conversations/x?before=y", "before"),
    ];
    let get_cases = get_cases
        .map(|(path, expected_cause)| (Method::GET, (path, String::new(), 400, "validation_error", expected_cause)));
    for (method, (path, body, status, code, expected_cause)) in
        post_cases.map(|case| (Method::POST, case)).into_iter().chain(get_cases)
    {
        let response = Response::read(app.client.open(method, path, body).await).await;
        assert_eq!(response.status.as_u16(), status, "{path}: {response}");
        assert_eq!(response.code(), code, "{path}: {response}");
        assert_contains(response.body["error"].as_str().unwrap(), expected_cause);
    }
    assert!(app.model.requests().is_empty());
    assert_eq!(app.client.chat(teller::ID, &"x".repeat(256 * 1024)).await.unwrap().text, "Done.");
}

#[tokio::test]
async fn a_cross_site_request_cannot_change_anything() {
    let app = TestApp::with_config(|builder| builder.allow_origin("https://app.example.com/")).await;
    let action = app.propose(deposit::ID, build_input(1)).await;
    let create_client = |headers: &[(&str, &str)]| {
        let client = app.client.clone().header("host", "shop.example.com");
        headers.iter().fold(client, |client, (name, value)| client.header(name, value))
    };
    let rejected_headers: [&[_]; 4] = [
        &[("sec-fetch-site", "cross-site"), ("origin", "https://evil.example")],
        &[("sec-fetch-site", "same-site"), ("origin", "https://blog.example.com")],
        &[("origin", "https://evil.example")],
        &[("origin", "null")],
    ];
    for headers in rejected_headers {
        let rejection = create_client(headers).confirm(&action.id).await.unwrap_err();
        assert_eq!(rejection.status.as_u16(), 403);
        assert_eq!(rejection.code(), "forbidden");
        assert_eq!(create_client(headers).chat(teller::ID, "Go").await.unwrap_err().code(), "forbidden");
        assert_eq!(create_client(headers).get("/agents").await.status, 200);
    }
    assert_eq!(app.get_status(&action).await, "pending");
    let allowed_headers: [&[_]; 3] = [
        &[("sec-fetch-site", "same-origin")],
        &[("origin", "https://shop.example.com")],
        &[("sec-fetch-site", "same-site"), ("origin", "https://app.example.com")],
    ];
    for headers in allowed_headers {
        assert_eq!(create_client(headers).confirm(&action.id).await.unwrap().result.unwrap(), json!(105));
    }
}

#[tokio::test]
async fn the_router_works_under_a_parameterized_prefix_with_host_state() {
    let app = TestApp::new().await;
    let router =
        Router::new().nest("/t/{id}/{agent}/ai", app.ai.router()).layer(Extension(create_owner())).with_state(7u8);
    let client = Client::for_app(router, "/t/acme/x/ai");
    let action = app.propose(deposit::ID, build_input(1)).await;
    assert_eq!(client.confirm(&action.id).await.unwrap().id, action.id);
    let stream = client.post(CHAT, json!({ "message": "Go" })).await;
    assert_eq!(stream.headers["x-accel-buffering"], "no");
    assert_eq!(
        client.get(&format!("/conversations/{}", stream.body[0]["threadId"].as_str().unwrap())).await.status,
        200
    );
}

#[tokio::test]
async fn actions_are_paged_newest_first_and_omit_absent_fields() {
    let app = TestApp::new().await;
    let mut ids = Vec::new();
    for amount in 1..=5 {
        ids.insert(0, json!(app.propose(deposit::ID, json!({ "id": 1, "amount": amount })).await.id));
    }
    app.client.cancel(ids[1].as_str().unwrap()).await.unwrap();
    let get_page = async |query: String| {
        let page = app.client.get(&format!("/actions?{query}")).await.body;
        (
            page["items"].as_array().unwrap().iter().map(|item| item["id"].clone()).collect::<Vec<_>>(),
            page["nextCursor"].clone(),
        )
    };
    let (first_ids, cursor) = get_page("limit=3".to_owned()).await;
    assert_eq!(first_ids, ids[..3]);
    assert_eq!(
        get_page(format!("limit=2&cursor={}", cursor.as_str().unwrap())).await,
        (ids[3..].to_vec(), Value::Null)
    );
    assert_eq!(get_page("status=cancelled".to_owned()).await.0, ids[1..2]);

    let mut action = app.client.get("/actions?limit=1").await.body["items"][0].clone();
    action.sort_all_objects();
    let keys = action.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(keys, "agentId conversationId createdAt destructive expiresAt id input preview status toolName");
}

#[tokio::test]
async fn chats_are_rate_limited_per_user() {
    let app = TestApp::with_config(|builder| builder.chats_per_minute(2)).await;
    for _ in 0..2 {
        app.client.chat(teller::ID, "Go").await.unwrap();
    }
    let rejection = app.client.chat(teller::ID, "Go").await.unwrap_err();
    assert_eq!(rejection.status.as_u16(), 429);
    assert_eq!(rejection.code(), "rate_limited");
    assert!((1..=30).contains(&rejection.headers["retry-after"].to_str().unwrap().parse().unwrap()));
    Client::new(&app.ai, create_user("acme", "colleague")).chat(teller::ID, "Go").await.unwrap();
}

#[tokio::test]
async fn an_unavailable_store_is_reported_and_the_host_keeps_serving() {
    let app = TestApp::new().await;
    app.pool.close().await;
    assert_eq!(app.client.get("/health").await.body["history"], false);
    let rejection = app.client.chat(teller::ID, "Go").await.unwrap_err();
    assert_eq!(rejection.status.as_u16(), 503);
    assert_eq!(rejection.code(), "store_unavailable");
}

#[tokio::test]
async fn a_deeply_nested_or_oversized_list_body_is_rejected() {
    let app = TestApp::new().await;
    let deep_json = "[".repeat(10_000) + &"]".repeat(10_000);
    let many_messages = r#"{"role": ""},"#.repeat(100_000);
    let nested_cases = [
        ("/chat", r#"{"messages": [{"role": "user", "parts": DEEP}]}"#),
        ("/chat", r#"{"messages": [{"role": "user", "parts": []}], "pageContext": DEEP}"#),
        ("/chat/events", r#"{"message": "x", "pageContext": DEEP}"#),
        ("/chat/ag-ui", r#"{"threadId": "t", "forwardedProps": {"pageContext": DEEP}}"#),
        ("/conversations/import", r#"{"agentId": "bank.teller", "messages": [{"role": "user", "content": DEEP}]}"#),
        ("/actions/a/revise", r#"{"input": DEEP}"#),
    ];
    let nested_cases = nested_cases.map(|(path, body)| (path, body.replace("DEEP", &deep_json), 400));
    let list_cases =
        ["/chat", "/chat/ag-ui"].map(|path| (path, format!(r#"{{"messages": [{many_messages}{{"role": ""}}]}}"#), 413));
    for (path, body, status) in nested_cases.into_iter().chain(list_cases) {
        assert_eq!(
            app.client.open(Method::POST, &format!("{path}?agent=bank.teller"), body).await.status(),
            status,
            "{path}"
        );
    }
}
