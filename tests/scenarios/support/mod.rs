//! Helpers that the scenarios share.

pub(crate) mod cargo;
pub(crate) mod log;
pub(crate) mod mcp;
pub(crate) mod mock_provider;
pub(crate) mod node;
pub(crate) mod protocol;
pub(crate) mod shop;

use std::time::Duration;

use ai_runtime::{
    Caller,
    testing::{ModelMessage, ScriptedModel, Turn},
};
use axum::body::BodyDataStream;
use futures_util::StreamExt;
use serde_json::Value;
pub(crate) use tests::{assert_contains, serve, wait_until};

pub(crate) fn create_user(tenant: &str, user_name: &str) -> Caller {
    Caller::new(tenant, user_name).grant(["*"])
}

pub(crate) fn create_owner() -> Caller {
    create_user("acme", "owner")
}

/// Returns the tool results in the model's latest request.
pub(crate) fn get_tool_results(model: &ScriptedModel) -> Vec<Value> {
    let messages = model.requests().pop().unwrap().messages.into_iter();
    messages
        .filter_map(|message| if let ModelMessage::Tool { result, .. } = message { result.parse().ok() } else { None })
        .collect()
}

/// Returns the messages of the model's latest request, one line each.
pub(crate) fn get_history_lines(model: &ScriptedModel) -> Vec<String> {
    let messages = model.requests().pop().unwrap().messages.into_iter();
    let lines = messages.map(|message| match message {
        ModelMessage::User(text) => format!("user: {text}"),
        ModelMessage::Assistant(text) => format!("assistant: {text}"),
        ModelMessage::Tool { call, .. } => format!("call: {}", call.name),
        other => panic!("{other:?}"),
    });
    lines.collect()
}

/// Returns the `type` of each event. Consecutive deltas count once.
pub(crate) fn get_event_types(events: &[Value]) -> Vec<&str> {
    let mut event_types: Vec<_> =
        events.iter().map(|event| event["type"].as_str().or(event.as_str()).unwrap()).collect();
    event_types.dedup_by(|current, previous| current == previous && current.ends_with("delta"));
    event_types
}

pub(crate) fn filter_by_type<'a>(events: &'a [Value], event_type: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == event_type).collect()
}

pub(crate) fn get_transcript_path(turn: &Turn) -> String {
    format!("/conversations/{}", turn.conversation_id)
}

/// An open stream of server-sent events. Dropping it disconnects.
pub(crate) struct EventStream {
    body: BodyDataStream,
    pub(crate) conversation_id: String,
    received: String,
}

impl EventStream {
    fn new(response: axum::response::Response) -> Self {
        assert_eq!(response.status(), 200);
        Self { body: response.into_body().into_data_stream(), conversation_id: String::new(), received: String::new() }
    }

    /// Reads the response of `GET /events` up to its first `resync`.
    pub(crate) async fn open_events(response: axum::response::Response) -> Self {
        let mut event_stream = Self::new(response);
        event_stream.read_until("resync").await;
        event_stream
    }

    pub(crate) async fn read_to_end(&mut self) {
        while self.body.next().await.is_some() {}
    }

    /// Reads the response of a chat until it contains `expected_text`.
    pub(crate) async fn open_chat(response: axum::response::Response, expected_text: &str) -> Self {
        let mut event_stream = Self::new(response);
        event_stream.read_until(expected_text).await;
        let first_event: Value =
            serde_json::from_str(&event_stream.received.lines().next().unwrap()["data: ".len()..]).unwrap();
        event_stream.conversation_id = first_event["threadId"].as_str().unwrap().to_owned();
        event_stream
    }

    pub(crate) async fn read_until(&mut self, expected_text: &str) -> &str {
        while !self.received.contains(expected_text) {
            let next_chunk = tokio::time::timeout(Duration::from_secs(30), self.body.next()).await;
            let bytes = next_chunk
                .ok()
                .flatten()
                .unwrap_or_else(|| panic!("the stream ended without `{expected_text}`: {}", self.received));
            self.received += str::from_utf8(&bytes.unwrap()).unwrap();
        }
        &self.received
    }
}
