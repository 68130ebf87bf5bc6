//! Retries, fallbacks and the removal of rejected options.

use std::time::{Duration, Instant};

use ai_runtime::{StopReason, prelude::*};
use axum::http::Method;
use futures_util::{StreamExt, stream};

use super::{build_find_call, create_builder, create_client, helper, thinker};
use crate::support::{
    EventStream, assert_contains, filter_by_type, get_event_types, log,
    mock_provider::{MockProvider, format_event, format_text_delta},
    protocol::{API_KEY, Protocol, SIGNATURE, build_error_response},
    wait_until,
};

fn build_retry_response(header: &'static str, delay: &str, status: u16) -> impl axum::response::IntoResponse + use<> {
    let (status, body) = build_error_response(status, "Later");
    (status, [(header, delay.to_owned())], body)
}

fn list_requested_models(mock: &MockProvider) -> Vec<String> {
    mock.requests().iter().map(|request| request.body["model"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_retryable_error_is_retried_until_the_first_token() {
    for protocol in Protocol::ALL {
        let mock = MockProvider::start().await;
        let client = create_client(create_builder(protocol.create_provider(&mock)).provider_retries(5)).await;
        mock.enqueue_response(format_event(
            json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } }),
        ));
        mock.enqueue_response(build_retry_response("retry-after", "0", 529));
        mock.enqueue_response(build_retry_response("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT", 408));
        mock.enqueue_response(build_retry_response("retry-after-ms", "5", 429));
        mock.enqueue_response(protocol.format_reply("Here.", &[]));
        let turn = client.chat(helper::ID, "Go").await.unwrap();
        assert_eq!(turn.text, "Here.");
        assert_eq!(turn.errors.len(), 0);
        assert_eq!(mock.requests().len(), 5);
        assert_eq!(get_event_types(&turn.events), ["thread", "reasoning_delta", "text_delta", "usage", "done"]);
    }
}

#[tokio::test]
async fn a_permanent_error_is_not_retried() {
    let mock = MockProvider::start().await;
    let client = create_client(create_builder(mock.create_provider())).await;
    let build_google_error =
        |detail| json!({ "error": { "code": 429, "message": "Quota", "details": [detail] } }).to_string();
    let rate_limited = axum::http::StatusCode::TOO_MANY_REQUESTS;
    mock.enqueue_response(build_error_response(401, "No"));
    mock.enqueue_response(build_error_response(400, "No"));
    mock.enqueue_response((rate_limited, json!({ "error": { "code": "insufficient_quota" } }).to_string()));
    mock.enqueue_response((
        rate_limited,
        build_google_error(json!({ "violations": [{ "quotaId": "GenerateRequestsPerDayPerProject" }] })),
    ));
    mock.enqueue_response((rate_limited, build_google_error(json!({ "retryDelay": "34.4s" }))));
    mock.enqueue_response(build_retry_response("retry-after", "1e300", 503));
    mock.enqueue_response(format_text_delta("Half") + &format_event(json!({ "error": { "code": 503 } })));
    for request_count in 1..=7 {
        assert_eq!(client.chat(helper::ID, "Go").await.unwrap().stop_reason, StopReason::Error);
        assert_eq!(mock.requests().len(), request_count);
    }
}

#[tokio::test]
async fn retry_after_is_honored_and_a_stop_interrupts_it() {
    let mock = MockProvider::start().await;
    let client = create_client(create_builder(mock.create_provider())).await;
    mock.enqueue_response(build_retry_response("retry-after", "1", 429));
    let start_time = Instant::now();
    client.chat(helper::ID, "Go").await.unwrap();
    assert!(start_time.elapsed() >= Duration::from_secs(1));

    mock.enqueue_response(build_retry_response("retry-after", "29", 429));
    let response =
        client.open(Method::POST, "/chat/events?agent=desk.helper", json!({ "message": "Go" }).to_string()).await;
    let mut chat_stream = EventStream::open_chat(response, "thread").await;
    wait_until("the provider request", async || mock.requests().len() == 3).await;
    client.post(&format!("/chat/{}/stop", chat_stream.conversation_id), json!({})).await;
    chat_stream.read_until("stopped").await;
    assert_eq!(mock.requests().len(), 3);
}

#[tokio::test]
async fn fallbacks_follow_the_retries_and_the_run_keeps_the_one_that_succeeds() {
    let mock = MockProvider::start().await;
    let fallback_mock = MockProvider::start().await;
    let builder = create_builder(mock.create_provider())
        .fallback_models(["spare"])
        .fallback_provider(Protocol::Anthropic.create_provider(&fallback_mock));
    let client = create_client(builder.provider_retries(1)).await;
    for _ in 0..2 {
        mock.enqueue_response(build_retry_response("retry-after", "0", 503));
    }
    mock.enqueue_response(build_error_response(404, "The model `spare` does not exist"));
    fallback_mock.enqueue_response(Protocol::Anthropic.format_reply("", &[build_find_call()]));
    fallback_mock.enqueue_response(Protocol::Anthropic.format_reply("Found.", &[]));
    let turn = client.chat(helper::ID, "Go").await.unwrap();
    assert_eq!(turn.text, "Found.");
    assert_eq!(list_requested_models(&mock), ["mock", "mock", "spare"].map(String::from).to_vec());
    assert_eq!(fallback_mock.requests().len(), 2);

    mock.enqueue_response(build_error_response(400, "Malformed"));
    assert_contains(&client.reply(&turn, "Again").await.unwrap().errors[0], "Malformed");
    assert_eq!(mock.requests().len(), 4);
    assert_eq!(fallback_mock.requests().len(), 2);
}

#[tokio::test]
async fn an_option_that_the_model_rejects_is_removed() {
    let mock = MockProvider::start().await;
    let client = create_client(create_builder(mock.create_provider())).await;
    mock.enqueue_response(build_error_response(
        400,
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    ));
    mock.enqueue_response(build_error_response(
        400,
        "Unsupported value: 'temperature' does not support 1.5 with this model.",
    ));
    mock.enqueue_response(build_error_response(422, "Extra inputs are not permitted: reasoning_effort"));
    mock.enqueue_response(build_error_response(400, "The temperature outside is too high for thinking"));
    assert_contains(&client.chat(thinker::ID, "Go").await.unwrap().errors[0], "outside");
    let last_body = mock.requests().remove(3).body;
    assert_eq!(
        json!(last_body.as_object().unwrap().keys().collect::<Vec<_>>()),
        json!(["max_completion_tokens", "messages", "model", "stream", "stream_options"])
    );
    assert!(log::contains("the model rejected `temperature`"));
}

#[tokio::test]
async fn a_rejected_signature_is_removed_and_the_conversation_continues() {
    let mock = MockProvider::start().await;
    let protocol = Protocol::Anthropic;
    let client = create_client(create_builder(protocol.create_provider(&mock))).await;
    mock.enqueue_response(protocol.format_reply("", &[build_find_call()]));
    let upstream_error = build_error_response(400, "messages.1.content.0: Invalid `signature` in `thinking` block").1;
    let gateway_error =
        json!({ "error": { "message": "Provider returned error", "metadata": { "raw": upstream_error } } });
    mock.enqueue_response((axum::http::StatusCode::BAD_REQUEST, gateway_error.to_string()));
    mock.enqueue_response(protocol.format_reply("Found.", &[]));
    assert_eq!(client.chat(helper::ID, "Go").await.unwrap().text, "Found.");
    let echoed: Vec<_> = mock.requests().iter().map(|request| request.body.to_string().contains(SIGNATURE)).collect();
    assert_eq!(echoed, [false, true, false]);
}

#[tokio::test]
async fn a_truncated_endless_or_non_sse_response_fails_the_run_and_runs_no_tool() {
    for protocol in Protocol::ALL {
        let mock = MockProvider::start().await;
        let builder = create_builder(protocol.create_provider(&mock)).provider_retries(0);
        let client = create_client(builder).await;
        let complete_reply = protocol.format_reply("", &[build_find_call()]);
        mock.enqueue_response(complete_reply[..complete_reply.find("desk__find").unwrap() + 20].to_owned());
        mock.enqueue_response(format!("<html>{API_KEY}</html>"));
        mock.enqueue_response(json!({ "error": { "message": format!("{API_KEY} is out of credit") } }).to_string());
        mock.enqueue_endless_response(stream::repeat(format_event(
            json!({ "type": "ping", "padding": "x".repeat(60_000) }),
        )));
        for expected_cause in [
            "truncated or malformed event",
            "not answer with an event stream",
            "*** is out of credit",
            "without adding to its reply",
        ] {
            let turn = client.chat(helper::ID, "Go").await.unwrap();
            assert_contains(&turn.errors[0], expected_cause);
            assert!(get_event_types(&turn.events).ends_with(&["error", "done"]));
            assert!(filter_by_type(&turn.events, "tool_call").is_empty());
        }
        wait_until("the request to close", async || mock.open_stream_count() == 0).await;
    }
}

#[tokio::test]
async fn a_stream_of_only_keep_alives_times_out() {
    let mock = MockProvider::start().await;
    let client =
        create_client(create_builder(mock.create_provider()).provider_timeout(Duration::from_millis(500))).await;
    mock.enqueue_endless_response(stream::repeat(": ping\n\n".to_owned()).then(async |ping| {
        tokio::time::sleep(Duration::from_millis(10)).await;
        ping
    }));
    assert_contains(&client.chat(helper::ID, "Go").await.unwrap().errors[0], "nothing but keep-alives for 2.5s");
}

#[tokio::test]
async fn a_disconnect_before_the_first_token_is_retried_and_one_after_the_finish_is_ignored() {
    let mock = MockProvider::start().await;
    let client = create_client(create_builder(mock.create_provider())).await;
    mock.enqueue_response(([("content-type", "text/event-stream")], ": PROCESSING\n\n"));
    mock.enqueue_response(r#"data: {"choices": [{"del"#);
    mock.enqueue_response(
        format_text_delta("Whole")
            + &format_event(json!({ "choices": [{ "finish_reason": "stop" }] }))
            + r#"data: {"usage": {"pro"#,
    );
    let turn = client.chat(helper::ID, "Go").await.unwrap();
    assert_eq!(turn.text, "Whole");
    assert_eq!(turn.stop_reason, StopReason::EndTurn);

    let alternating_event = format_event(json!({ "choices": [{ "delta": { "reasoning": "a", "content": "b" } }] }));
    mock.enqueue_endless_response(stream::repeat(alternating_event));
    assert_contains(&client.chat(helper::ID, "Go").await.unwrap().errors[0], "more than 4096 parts");
}

#[tokio::test]
async fn a_read_timeout_before_the_response_headers_is_reported_as_such() {
    // The kernel completes the handshake, and nothing reads the request.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let provider = ai_runtime::Provider::compatible(format!("http://{}/v1", listener.local_addr().unwrap()), "m");
    let client = create_client(create_builder(provider).provider_timeout(Duration::from_millis(200))).await;
    let turn = client.chat(helper::ID, "Go").await.unwrap();
    assert_eq!(turn.errors, ["provider read timeout: no data for 0.2 s (provider_timeout)"]);
}

#[tokio::test]
async fn the_maximum_provider_timeout_does_not_overflow() {
    let mock = MockProvider::start().await;
    let protocol = Protocol::Anthropic;
    let client = create_client(create_builder(protocol.create_provider(&mock)).provider_timeout(Duration::MAX)).await;
    mock.enqueue_response(protocol.format_reply("Done.", &[]));
    assert_eq!(client.chat(helper::ID, "Go").await.unwrap().text, "Done.");
}
