//! A host's `Adapter` receives and can report everything that a built-in provider can.

use std::{
    collections::VecDeque,
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use ai_runtime::{
    Provider,
    prelude::*,
    provider::{
        Adapter, Echo, Finish, HistoryEntry, MediaCapabilities, ModelMessage, ModelRequest, ModelStep, ProviderError,
        ProviderErrorKind, RawCall, ReplyEvent, ReplyStream,
    },
    testing::{self, Client, Recording},
};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use futures_util::{StreamExt, stream};

use super::{helper, reporter, thinker};
use crate::support::{assert_contains, create_owner, log};

type Events = Vec<Result<ReplyEvent, ProviderError>>;

/// Returns queued replies, and stores the requests.
#[derive(Clone)]
struct StubAdapter {
    replies: Arc<Mutex<VecDeque<Events>>>,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
    media_capabilities: MediaCapabilities,
}

impl StubAdapter {
    fn new(replies: impl IntoIterator<Item = Events>) -> Self {
        let replies = Arc::new(Mutex::new(replies.into_iter().collect()));
        Self { replies, requests: Arc::default(), media_capabilities: MediaCapabilities::INLINE }
    }

    fn create_provider(&self) -> Provider {
        Provider::custom("stub", "primary", self.clone())
    }

    fn get_requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().unwrap().clone()
    }
}

impl Adapter for StubAdapter {
    fn reply(&self, request: ModelRequest) -> ReplyStream {
        self.requests.lock().unwrap().push(request);
        stream::iter(self.replies.lock().unwrap().pop_front().unwrap()).boxed()
    }

    fn media_capabilities(&self) -> MediaCapabilities {
        self.media_capabilities
    }
}

/// Has one fallback model, `fallback`, and retries once.
async fn build_ai(provider: Provider) -> Ai {
    log::start_capture();
    let builder = testing::builder().module("desk").provider(provider);
    builder.fallback_models(["fallback"]).provider_retries(1).build().await.unwrap()
}

async fn create_client(provider: Provider) -> Client {
    Client::new(&build_ai(provider).await, create_owner())
}

fn build_reply(events: impl IntoIterator<Item = ReplyEvent>, tool_names: &[&str]) -> Events {
    let arguments = json!({ "kind": "order", "id": 7 }).to_string();
    let calls = tool_names.iter().map(|&name| RawCall { name: name.to_owned(), arguments: arguments.clone() });
    let end = ReplyEvent::End { finish: Finish::Complete, calls: calls.collect() };
    events.into_iter().chain([end]).map(Ok).collect()
}

fn build_text_reply(text: &str) -> Events {
    build_reply([ReplyEvent::Text(text.to_owned())], &[])
}

fn build_http_error(status: u16, message: &str) -> ProviderError {
    let headers = HeaderMap::from_iter([("retry-after".parse().unwrap(), HeaderValue::from_static("0"))]);
    let body = json!({ "error": { "message": message } }).to_string();
    ProviderError::from_response(StatusCode::from_u16(status).unwrap(), &headers, body.as_bytes())
}

fn get_steps(request: &ModelRequest) -> Vec<&ModelStep> {
    request
        .history
        .iter()
        .filter_map(|entry| if let HistoryEntry::Step(step) = entry { Some(step) } else { None })
        .collect()
}

#[tokio::test]
async fn the_history_has_step_boundaries_reasoning_and_error_flags() {
    let first_events = [ReplyEvent::Reasoning("Plan A".into()), ReplyEvent::Text("Searching.".into())];
    let second_events = [ReplyEvent::Reasoning("Plan B".into()), ReplyEvent::Echo(Echo::new(&json!("signature")))];
    let adapter = StubAdapter::new([
        build_reply(first_events, &["desk__find", "no.such_tool"]),
        build_reply(second_events, &["desk__find"]),
        vec![Err(ProviderError::new("Down"))],
        build_text_reply("Done."),
    ]);
    let client = create_client(adapter.create_provider()).await;
    assert_contains(client.chat(helper::ID, "Go").await.unwrap().text, "Done.");

    let requests = adapter.get_requests();
    assert!(
        matches!(&requests[2].history[0], HistoryEntry::User { text, files, .. } if text == "Go" && files.is_empty())
    );
    let summarize_step = |step: &ModelStep| {
        let calls: Vec<_> = step.calls.iter().map(|call| json!([call.wire_name, call.is_error])).collect();
        json!({ "echo": step.echo, "reasoning": step.reasoning, "text": step.text, "calls": calls })
    };
    assert_eq!(
        Value::from_iter(get_steps(&requests[2]).into_iter().map(summarize_step)),
        json!([
            { "echo": null, "reasoning": "Plan A", "text": "Searching.", "calls": [["desk__find", false], ["no__such_tool", true]] },
            { "echo": "signature", "reasoning": "Plan B", "text": "", "calls": [["desk__find", false]] },
        ])
    );
    assert_eq!(get_steps(&requests[2])[0].calls[0].result, json!([7]));
    assert!(matches!(
        requests[2].messages[..],
        [
            ModelMessage::User(_),
            ModelMessage::Assistant(_),
            ModelMessage::Tool { .. },
            ModelMessage::Tool { .. },
            ModelMessage::Echo(_),
            ModelMessage::Tool { .. },
        ]
    ));

    assert_eq!(requests[3].model, "fallback");
    let fallback_steps = get_steps(&requests[3]);
    assert_eq!(fallback_steps.len(), 2);
    assert!(fallback_steps.iter().all(|step| step.echo.is_none() && step.reasoning.is_empty()));
}

#[tokio::test]
async fn wire_parameters_have_no_union_at_the_root() {
    let adapter = StubAdapter::new([build_text_reply("Done.")]);
    create_client(adapter.create_provider()).await.chat(helper::ID, "Go").await.unwrap();
    let tool = adapter.get_requests()[0].tools.iter().find(|tool| tool.id == "desk.find").unwrap().clone();
    let has_root_union = |schema: Value| schema.get("oneOf").is_some() || schema.get("anyOf").is_some();
    assert!(has_root_union(tool.parameters.parse().unwrap()));
    assert!(!has_root_union(tool.wire_parameters.parse().unwrap()));
}

#[test]
fn from_response_classifies_by_status_and_body() {
    for (status, message, expected_kind) in [
        (400, "API key not valid", ProviderErrorKind::Unauthorized),
        (400, "prompt is too long", ProviderErrorKind::ContextTooLong),
        (400, "Malformed", ProviderErrorKind::BadRequest),
        (404, "The model does not exist", ProviderErrorKind::UnknownModel),
        (429, "insufficient_quota", ProviderErrorKind::QuotaExceeded),
        (429, "Slow down", ProviderErrorKind::Unavailable),
    ] {
        assert_eq!(build_http_error(status, message).kind(), expected_kind, "{status} {message}");
    }
}

#[tokio::test]
async fn the_error_kind_selects_a_retry_a_downgrade_or_a_fallback() {
    let adapter = StubAdapter::new([
        vec![Err(build_http_error(503, "Overloaded"))],
        vec![Err(build_http_error(400, "Unsupported value: 'temperature'"))],
        vec![Err(ProviderError::with_kind(ProviderErrorKind::BadRequest, "This model has no reasoning"))],
        vec![Err(ProviderError::with_kind(ProviderErrorKind::QuotaExceeded, "No credit"))],
        build_text_reply("Done."),
    ]);
    let client = create_client(adapter.create_provider()).await;
    assert_eq!(client.chat(thinker::ID, "Go").await.unwrap().text, "Done.");
    let summarize_request = |request: &ModelRequest| json!([request.model, request.temperature, request.reasoning]);
    assert_eq!(
        Value::from_iter(adapter.get_requests().iter().map(summarize_request)),
        json!([
            ["primary", 1.5, "medium"],
            ["primary", 1.5, "medium"],
            ["primary", null, "medium"],
            ["primary", null, null],
            ["fallback", 1.5, "medium"],
        ])
    );
}

#[tokio::test]
async fn the_request_reports_a_rejected_schema_and_the_repair_step() {
    let adapter = StubAdapter::new([
        vec![Err(build_http_error(400, "Unknown field response_format"))],
        build_text_reply("Not JSON"),
        build_text_reply(r#"{"headline": "Fine"}"#),
    ]);
    let ai = build_ai(adapter.create_provider()).await;
    assert_eq!(ai.agent::<reporter>(&create_owner()).object("Go").await.unwrap().headline, "Fine");
    let summarize_request =
        |request: &ModelRequest| [request.disabled_options.output_schema, request.output_overrides_tools];
    let flags: Vec<_> = adapter.get_requests().iter().map(summarize_request).collect();
    assert_eq!(flags, [[false, false], [true, false], [true, true]]);
}

#[tokio::test]
async fn the_api_key_is_masked_in_the_vendors_message() {
    const API_KEY: &str = "adapter0123456789secret";
    let adapter = StubAdapter::new([vec![Err(build_http_error(400, &format!("No route for {API_KEY} of org-4711")))]]);
    let client = create_client(adapter.create_provider().api_key(API_KEY)).await;
    let turn = client.chat(helper::ID, "Go").await.unwrap();
    assert_eq!(turn.errors, ["The provider answered 400 Bad Request: No route for *** of ***"]);
    assert!(!log::contains(API_KEY));
}

async fn ask_with_pdf(provider: Provider) {
    let pdf = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("files/readable/invoice.pdf")).unwrap();
    let ai = build_ai(provider).await;
    ai.agent::<helper>(&create_owner()).attach("invoice.pdf", pdf).ask("Total?").await.unwrap();
}

#[tokio::test]
async fn media_capabilities_decide_the_form_of_a_file_in_a_run_and_in_its_replay() {
    for (media_capabilities, expected_file_count) in [(MediaCapabilities::INLINE, 1), (MediaCapabilities::IMAGES, 0)] {
        let cassette_file = tempfile::NamedTempFile::new().unwrap();
        let adapter = StubAdapter { media_capabilities, ..StubAdapter::new([build_text_reply("Done.")]) };
        for is_recording in [true, false] {
            let recording = Recording::new(cassette_file.path()).record(is_recording);
            ask_with_pdf(recording.provider(adapter.create_provider())).await;
            recording.finish();
        }
        let requests = adapter.get_requests();
        assert_eq!(requests.len(), 1);
        let HistoryEntry::User { text, files, .. } = &requests[0].history[0] else { panic!("expected a user message") };
        assert_eq!(files.len(), expected_file_count);
        assert_contains(text, "Total?");
    }
}
