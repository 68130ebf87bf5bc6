use axum::{
    Extension, Router,
    body::{Body, to_bytes},
    http::{HeaderMap, Method, Request, StatusCode, header},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::{
    Ai, Caller,
    types::{Action, AgentEvent, Answer, Attachment, StopReason, new_id},
};

/// A client of the real router, in process.
#[derive(Debug, Clone)]
pub struct Client {
    app: Router,
    prefix: String,
    headers: Vec<(String, String)>,
}

/// A response from the router. As an error, it is one that was not 2xx.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{status}: {body}")]
#[non_exhaustive]
pub struct Response {
    /// Its status.
    pub status: StatusCode,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its JSON; an array of the events for an event stream; a string for any other text.
    pub body: Value,
}

/// One run of an agent, read to its end.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Turn {
    /// The agent's id.
    pub agent_id: String,
    /// The conversation's id.
    pub conversation_id: String,
    /// All the text that the model wrote.
    pub text: String,
    /// The actions that wait for the user.
    pub actions: Vec<Action>,
    /// Each failed call as `tool: cause`, and the run's own error if it failed.
    pub errors: Vec<String>,
    /// Why the run ended.
    pub stop_reason: StopReason,
    /// Every plain event.
    pub events: Vec<Value>,
}

impl Client {
    /// A client of `ai.router()`, signed in as `caller`.
    pub fn new(ai: &Ai, caller: Caller) -> Self {
        Self::for_app(ai.router().layer(Extension(caller)), "")
    }

    /// A client of `ai.admin_router()`, signed in as `caller`.
    pub fn admin(ai: &Ai, caller: Caller) -> Self {
        Self::for_app(ai.admin_router().layer(Extension(caller)), "")
    }

    /// A client of the host's whole app, with the assistant under `prefix`. It signs in through
    /// [`header`](Self::header).
    pub fn for_app(app: Router, prefix: &str) -> Self {
        Self { app, prefix: prefix.to_owned(), headers: Vec::new() }
    }

    /// Sends this header with every request.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Starts a conversation.
    pub async fn chat(&self, agent_id: &str, message: &str) -> Result<Turn, Box<Response>> {
        self.run(agent_id, json!({ "message": message })).await
    }

    /// Sends another message in the conversation of `turn`.
    pub async fn reply(&self, turn: &Turn, message: &str) -> Result<Turn, Box<Response>> {
        self.run(&turn.agent_id, json!({ "threadId": turn.conversation_id, "message": message })).await
    }

    /// Lets the model continue after the proposals of `turn` are decided.
    pub async fn resume(&self, turn: &Turn) -> Result<Turn, Box<Response>> {
        self.run(&turn.agent_id, json!({ "threadId": turn.conversation_id })).await
    }

    /// Posts any body to `/chat/events`, such as one with a `pageContext`.
    pub async fn run(&self, agent_id: &str, body: Value) -> Result<Turn, Box<Response>> {
        let path = format!("/chat/events?agent={}", utf8_percent_encode(agent_id, NON_ALPHANUMERIC));
        Ok(Turn::new(agent_id, self.post(&path, body).await.parse_success()?))
    }

    /// Confirms an action.
    pub async fn confirm(&self, action_id: &str) -> Result<Action, Box<Response>> {
        self.post(&format!("/actions/{action_id}/confirm"), json!({})).await.parse_success()
    }

    /// Cancels an action.
    pub async fn cancel(&self, action_id: &str) -> Result<Action, Box<Response>> {
        self.post(&format!("/actions/{action_id}/cancel"), json!({})).await.parse_success()
    }

    /// Revises an action, and returns the one that replaces it.
    pub async fn revise(&self, action_id: &str, input: Value) -> Result<Action, Box<Response>> {
        self.post(&format!("/actions/{action_id}/revise"), json!({ "input": input })).await.parse_success()
    }

    /// Uploads a file as a browser would. Pass its id to [`run`](Self::run) in `attachmentIds`.
    pub async fn upload(&self, file_name: &str, bytes: impl AsRef<[u8]>) -> Result<Attachment, Box<Response>> {
        let boundary = new_id("boundary");
        let name = file_name.replace('"', "%22").replace(['\r', '\n'], "");
        let head =
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n");
        let body = [head.as_bytes(), bytes.as_ref(), format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        let client = self.clone().header("content-type", &format!("multipart/form-data; boundary={boundary}"));
        let client = client.header("content-length", &body.len().to_string());
        Response::read(client.open(Method::POST, "/attachments", body).await).await.parse_success()
    }

    /// Gets a path under the prefix.
    pub async fn get(&self, path: &str) -> Response {
        Response::read(self.open(Method::GET, path, Body::empty()).await).await
    }

    /// Posts JSON to a path under the prefix.
    pub async fn post(&self, path: &str, body: Value) -> Response {
        Response::read(self.open(Method::POST, path, body.to_string()).await).await
    }

    /// Puts JSON to a path under the prefix.
    pub async fn put(&self, path: &str, body: Value) -> Response {
        Response::read(self.open(Method::PUT, path, body.to_string()).await).await
    }

    /// Patches a path under the prefix with JSON.
    pub async fn patch(&self, path: &str, body: Value) -> Response {
        Response::read(self.open(Method::PATCH, path, body.to_string()).await).await
    }

    /// Deletes a path under the prefix.
    pub async fn delete(&self, path: &str) -> Response {
        Response::read(self.open(Method::DELETE, path, Body::empty()).await).await
    }

    /// Sends any request and returns the response unread, for a test of streaming or of disconnecting.
    ///
    /// # Panics
    /// If the path or a header cannot be part of an HTTP request.
    pub async fn open(&self, method: Method, path: &str, body: impl Into<Body>) -> axum::response::Response {
        let head = Request::builder().method(method).uri(format!("{}{path}", self.prefix));
        let head = self.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let request = head.header(header::CONTENT_TYPE, "application/json").body(body.into());
        let Ok(response) = self.app.clone().oneshot(request.expect("the test's path and headers are valid")).await;
        response
    }
}

impl Response {
    /// Reads a response from [`Client::open`] to its end.
    pub async fn read(response: axum::response::Response) -> Self {
        let (head, body) = response.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        let body = match head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
            true => text.lines().filter_map(|line| line.strip_prefix("data: ")).map(value).collect(),
            false => value(&text),
        };
        Self { status: head.status, headers: head.headers, body }
    }

    /// The `code` of an error, or an empty string.
    pub fn code(&self) -> &str {
        self.body["code"].as_str().unwrap_or_default()
    }

    fn parse_success<T: DeserializeOwned>(self) -> Result<T, Box<Self>> {
        let body = self.status.is_success().then(|| serde_json::from_value(self.body.clone()).ok());
        body.flatten().ok_or_else(|| Box::new(self))
    }
}

impl Turn {
    fn new(agent_id: &str, events: Vec<Value>) -> Self {
        let mut answer = Answer::default();
        answer.stop_reason = StopReason::Error;
        let mut errors = Vec::new();
        for event in &events {
            let get_text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            if event["isError"] == true {
                errors.push(format!("{}: {}", get_text("/name"), get_text("/result/error")));
            } else if event["type"] == "error" {
                errors.push(get_text("/message").to_owned());
            }
            if let Some(event) = parse_answer_event(event) {
                answer.push(event);
            }
        }
        let Answer { conversation_id, text, actions, stop_reason, .. } = answer;
        Self { agent_id: agent_id.to_owned(), conversation_id, text, actions, errors, stop_reason, events }
    }
}

/// Parses the kinds of event from which a [`Turn`] takes its fields.
fn parse_answer_event(event: &Value) -> Option<AgentEvent> {
    fn parse_field<T: DeserializeOwned>(event: &Value, name: &str) -> Option<T> {
        serde_json::from_value(event[name].clone()).ok()
    }
    Some(match event["type"].as_str()? {
        "thread" => AgentEvent::Thread {
            thread_id: parse_field(event, "threadId")?,
            message_id: parse_field(event, "messageId")?,
        },
        "text_delta" => AgentEvent::TextDelta { text: parse_field(event, "text")? },
        "tool_proposal" => {
            AgentEvent::ToolProposal { call: parse_field(event, "call")?, action: parse_field(event, "action")? }
        }
        "done" => AgentEvent::Done { stop_reason: parse_field(event, "stopReason")? },
        _ => return None,
    })
}
