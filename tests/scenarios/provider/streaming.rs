//! Runs against an HTTP provider that misbehaves.

use std::time::Duration;

use ai_runtime::{Provider, StopReason, prelude::*, testing::Client};
use axum::{
    Extension,
    http::{Method, StatusCode},
    response::Redirect,
};
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{
    EventStream, assert_contains, create_owner, filter_by_type, get_event_types, get_transcript_path, log,
    mock_provider::{DONE, MockProvider, format_event, format_finish, format_text_delta, format_tool_call},
    serve, wait_until,
};

const API_KEY: &str = "sk-live-0123456789abcdefWXYZ";

/// Look up one order.
#[ai_tool(read, module = "orders")]
async fn get_order(id: u32) -> Value {
    json!({ "id": id })
}

/// Count the orders.
#[ai_tool(read, module = "orders")]
async fn count_orders() -> u32 {
    3
}

/// Helps.
#[ai_agent(module = "orders", tools = [get_order, count_orders])]
fn support() -> &'static str {
    "You help."
}

async fn build_ai(provider: Provider) -> Ai {
    super::create_store_builder()
        .await
        .agent::<support>()
        .provider(provider.api_key(API_KEY))
        .provider_retries(0)
        .build()
        .await
        .unwrap()
}

async fn start_mock() -> (MockProvider, Client) {
    let mock = MockProvider::start().await;
    let client = Client::new(&build_ai(mock.create_provider()).await, create_owner());
    (mock, client)
}

fn get_roles(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| message["role"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn tools_are_sent_in_the_format_that_every_server_accepts() {
    let (mock, client) = start_mock().await;
    mock.enqueue_response(format_tool_call("orders__get_order", r#"{"id": 7}"#) + &format_finish("tool_calls"));
    mock.enqueue_response(format_tool_call("no such.tool!", "{oops") + &format_finish("stop"));
    let turn = client.chat(support::ID, "Go").await.unwrap();
    let calls: Vec<_> = filter_by_type(&turn.events, "tool_call").iter().map(|event| &event["call"]).collect();
    assert_eq!([&calls[0]["name"], &calls[1]["name"]], ["orders.get_order", "no such.tool!"]);
    assert_ne!(calls[0]["id"], calls[1]["id"]);

    let requests = mock.requests();
    let build_declaration = |name: &str, description: &str, parameters: Value| json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } });
    let id_schema =
        json!({ "type": "object", "properties": { "id": { "type": "integer", "minimum": 0 } }, "required": ["id"] });
    let empty_schema = json!({ "type": "object", "properties": {} });
    let tools = [
        build_declaration("orders__get_order", "Look up one order.", id_schema),
        build_declaration("orders__count_orders", "Count the orders.", empty_schema),
    ];
    assert_eq!(requests[0].body["tools"], json!(tools));

    let messages = mock.get_last_messages();
    assert_eq!(get_roles(&messages), ["system", "user", "assistant", "tool", "assistant", "tool"]);
    let function = json!({ "name": "orders__get_order", "arguments": r#"{"id":7}"# });
    assert_eq!(messages[2]["tool_calls"], json!([{ "type": "function", "id": "call_0", "function": function }]));
    assert_eq!(messages[3], json!({ "role": "tool", "tool_call_id": "call_0", "content": r#"{"id":7}"# }));
    assert_eq!(messages[4]["tool_calls"][0]["function"], json!({ "name": "no_such__tool_", "arguments": "{}" }));
    assert_eq!(messages[5]["tool_call_id"], calls[1]["id"], "a duplicate call id from the provider is replaced");
    assert_eq!(requests[1].body["messages"], json!(messages[..4]), "each request extends the last");
}

#[tokio::test]
async fn a_failure_emits_error_then_done_and_stores_only_the_user_message() {
    let (mock, client) = start_mock().await;
    let format_error_body = |text: String| json!({ "error": { "message": text }, "user_id": "account-77" }).to_string();
    mock.enqueue_response((StatusCode::UNAUTHORIZED, format_error_body(format!("Incorrect API key: {API_KEY}"))));
    mock.enqueue_response((
        StatusCode::BAD_REQUEST,
        format_error_body(format!("Key {API_KEY}, or sk-live-01***WXYZ, of org-4711 has no model x")),
    ));
    mock.enqueue_response(
        format_text_delta("Half")
            + &format_event(format_error_body(format!("Overloaded for {}", &API_KEY[10..22])))
            + DONE,
    );
    mock.enqueue_response((StatusCode::BAD_GATEWAY, format!("<html>{API_KEY}</html>")));
    mock.enqueue_response("<html>Welcome to nginx</html>");
    mock.enqueue_response(format_text_delta("Half") + &format_tool_call("orders__count_orders", ""));
    mock.enqueue_response(format_text_delta("Half") + "data: {\"choices\": [{\"del");
    mock.enqueue_response(Redirect::temporary(&format!("{}/elsewhere", mock.url)));
    let causes = [
        "The provider rejected the API key or its account (401 Unauthorized)",
        "The provider answered 400 Bad Request: Key ***, or ***, of *** has no model x",
        "The provider reported an error: Overloaded for ***",
        "The provider answered 502 Bad Gateway",
        "The provider did not answer with an event stream; check its base URL",
        "The provider's stream ended before the reply did",
        "The provider sent a truncated or malformed event (column 18)",
        "The provider answered 307 Temporary Redirect",
    ];
    for expected_cause in causes {
        let turn = client.chat(support::ID, "Go").await.unwrap();
        assert_eq!(turn.errors.as_slice(), &[expected_cause.to_owned()][..]);
        assert_eq!(turn.stop_reason, StopReason::Error);
        assert!(get_event_types(&turn.events).ends_with(&["error", "done"]));
        assert!(filter_by_type(&turn.events, "tool_call").is_empty());
        assert_eq!(filter_by_type(&turn.events, "error")[0]["code"], "provider_error");
        let transcript = client.get(&get_transcript_path(&turn)).await.body;
        assert_eq!(get_roles(transcript["messages"].as_array().unwrap()), ["user"]);
    }
    assert_eq!(mock.requests().len(), causes.len());
    assert!(log::contains("Incorrect API key: ***"));
    assert!(!log::contains(&API_KEY[8..]));
    assert!(!log::contains("account-77"));
}

#[tokio::test]
async fn an_unreachable_provider_and_a_read_timeout_are_reported_as_such() {
    // The socket is bound but not listening, so no other process can use the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let ai =
        build_ai(Provider::compatible(format!("http://{}/v1?token=hidden", socket.local_addr().unwrap()), "m")).await;
    let error = ai.agent::<support>(&create_owner()).ask("Go").await.unwrap_err().to_string();
    assert!(error.starts_with("The provider cannot be reached: Connection refused"), "{error}");
    assert!(!error.contains("hidden"), "{error}");

    let mock = MockProvider::start().await;
    mock.enqueue_endless_response(stream::iter([format_text_delta("Hm")]));
    let builder = super::create_store_builder().await.agent::<support>().provider(mock.create_provider());
    let ai = builder.provider_timeout(Duration::from_millis(300)).build().await.unwrap();
    assert_contains(
        ai.agent::<support>(&create_owner()).ask("Go").await.unwrap_err(),
        "provider read timeout: no data for 0.3 s (provider_timeout)",
    );
}

#[tokio::test]
async fn an_endless_stream_is_aborted() {
    let (mock, client) = start_mock().await;
    let cases = [
        ("x".repeat(65_536), "without adding to its reply"),
        (format_text_delta(&"x".repeat(65_536)), "reply is longer than"),
        (format_tool_call("orders__count_orders", &"x".repeat(65_536)), "calls are longer than"),
    ];
    for (chunk, expected_cause) in cases {
        mock.enqueue_endless_response(stream::repeat(chunk));
        assert_contains(&client.chat(support::ID, "Go").await.unwrap().errors[0], expected_cause);
    }
    wait_until("the requests to close", async || mock.open_stream_count() == 0).await;
}

#[tokio::test]
async fn an_empty_or_truncated_reply_leaves_a_history_that_servers_accept() {
    let (mock, client) = start_mock().await;
    mock.enqueue_response(format_finish("stop"));
    mock.enqueue_response(
        format_event(json!({ "choices": [{ "delta": { "reasoning": "Hm" } }] })) + &format_finish("length"),
    );
    mock.enqueue_response(format_tool_call("orders__get_order", r#"{"id": 1"#) + &format_finish("length"));
    mock.enqueue_response(format_text_delta("Fine") + DONE);
    let turn = client.chat(support::ID, "One").await.unwrap();
    assert_eq!(turn.stop_reason, StopReason::EndTurn);
    assert_eq!(client.reply(&turn, "Two").await.unwrap().stop_reason, StopReason::MaxTokens);
    assert_eq!(client.reply(&turn, "Three").await.unwrap().stop_reason, StopReason::MaxTokens);
    assert_eq!(client.reply(&turn, "Four").await.unwrap().text, "Fine");

    let messages = mock.get_last_messages();
    assert_eq!(get_roles(&messages), ["system", "user", "user", "user", "assistant", "tool", "user"]);
    assert_eq!(messages[4]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn characters_split_across_chunks_or_events_are_reassembled() {
    let (mock, client) = start_mock().await;
    let format_escaped_delta =
        |content: &str| format_event(format!(r#"{{"choices":[{{"delta":{{"content":"{content}"}}}}]}}"#));
    let body = [
        format_text_delta("é😀"),
        format_escaped_delta(r"\ud83d"),
        format_escaped_delta(r"\ude00\u0000"),
        format_escaped_delta(r"\udc00!\ud83d"),
        format_finish("stop"),
    ]
    .concat();
    mock.enqueue_chunked_response(200, body.as_bytes(), 1);
    let turn = client.chat(support::ID, "Go").await.unwrap();
    assert_eq!(turn.text, "é😀😀\0\u{fffd}!\u{fffd}");
    client.reply(&turn, "Next").await.unwrap();
    assert_eq!(mock.get_last_messages()[2]["content"], turn.text);
}

#[tokio::test]
async fn a_disconnect_closes_the_provider_request_and_saves_the_text_and_the_usage() {
    let mock = MockProvider::start().await;
    let ai = build_ai(mock.create_provider()).await;
    mock.enqueue_endless_response(stream::iter([format_text_delta("So far, so good")]));
    let url = serve(ai.router().layer(Extension(create_owner()))).await;

    let mut socket = tokio::net::TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
    let body = json!({ "id": "chat", "messages": [{ "role": "user", "parts": [{ "type": "text", "text": "Go" }] }] })
        .to_string();
    let head =
        format!("POST /chat?agent=orders.support HTTP/1.1\r\nhost: test\r\ncontent-length: {}\r\n\r\n", body.len());
    socket.write_all((head + &body).as_bytes()).await.unwrap();
    let mut received_bytes = Vec::new();
    while !String::from_utf8_lossy(&received_bytes).contains("so good") {
        assert!(socket.read_buf(&mut received_bytes).await.unwrap() > 0);
    }
    drop(socket);
    let request_closed = wait_until("the provider's request to close", async || mock.open_stream_count() == 0);
    tokio::time::timeout(Duration::from_secs(1), request_closed).await.unwrap();

    let client = Client::new(&ai, create_owner());
    let get_reply = async || client.get("/conversations/chat").await.body["messages"][1].clone();
    wait_until("the text to be saved", async || get_reply().await["parts"][1]["text"] == "So far, so good").await;
    let usage = get_reply().await["metadata"]["usage"].clone();
    assert_eq!(usage["outputTokens"], 4);
    assert_eq!(usage["estimated"], true);
}

#[tokio::test]
async fn a_stalled_client_applies_backpressure_only_to_its_own_provider_stream() {
    let (mock, client) = start_mock().await;
    // Mostly padding, so that the reply length limit is not reached.
    let padded_event =
        format_event(json!({ "id": "x".repeat(16_000), "choices": [{ "delta": { "content": "y".repeat(1000) } }] }));
    mock.enqueue_endless_response(stream::repeat(padded_event).take(5000));
    let body = json!({ "message": "Go" }).to_string();
    let mut stalled_stream =
        EventStream::open_chat(client.open(Method::POST, "/chat/events?agent=orders.support", body).await, "yyy").await;

    let mut bytes_sent = 0;
    wait_until("backpressure reaches the provider", async || {
        tokio::time::sleep(Duration::from_millis(300)).await;
        std::mem::replace(&mut bytes_sent, mock.bytes_sent()) == bytes_sent
    })
    .await;
    assert!(bytes_sent < 40_000_000, "{bytes_sent} of 85 million bytes were sent");

    mock.enqueue_response(format_text_delta("Unhindered") + DONE);
    assert_eq!(client.chat(support::ID, "Go").await.unwrap().text, "Unhindered");
    assert!(!stalled_stream.read_until(&"y".repeat(1000)).await.contains("error"));
    assert_eq!(mock.open_stream_count(), 1);
}

#[tokio::test]
async fn calls_with_different_names_are_never_merged_and_unknown_events_are_ignored() {
    let (mock, client) = start_mock().await;
    let format_call_without_id = |name: &str, arguments: &str| {
        format_event(
            json!({ "choices": [{ "delta": { "tool_calls": [{ "function": { "name": name, "arguments": arguments } }] } }] }),
        )
    };
    let status_event = "event: status\ndata: processing\n\n".to_owned();
    for format_call in [format_call_without_id, format_tool_call] {
        mock.enqueue_response(
            [
                status_event.clone(),
                format_call("orders__count_orders", ""),
                format_call("orders__get_order", r#"{"id":1}"#),
                format_finish("stop"),
            ]
            .concat(),
        );
        let turn = client.chat(support::ID, "Go").await.unwrap();
        let results: Vec<_> =
            filter_by_type(&turn.events, "tool_result").iter().map(|event| &event["result"]).collect();
        assert_eq!(results, [&json!(3), &json!({ "id": 1 })]);
    }
}
