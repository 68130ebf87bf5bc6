//! The measured host, which runs in a child process, and its mock provider.

use std::{
    env, fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use ai_runtime::prelude::*;
use axum::{Extension, Router, body::Bytes, extract::DefaultBodyLimit, routing::get, serve::ListenerExt};
use tempfile::TempDir;
use tests::Server;
use tokio::{net::TcpListener, process::Command};

use crate::agents::helper;

pub(crate) async fn serve() {
    let read_timeout =
        Duration::from_secs(env::var("PROVIDER_TIMEOUT_SECONDS").map_or(120, |seconds| seconds.parse().unwrap()));
    let ai = Ai::builder().agent::<helper>().chats_per_minute(0).provider_timeout(read_timeout).build().await.unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("http://{}", listener.local_addr().unwrap());
    let count_tasks = async || tokio::runtime::Handle::current().metrics().num_alive_tasks().to_string();
    let app: Router = ai.router().route("/tasks", get(count_tasks)).nest("/admin", ai.admin_router());
    let app = app.layer(Extension(Caller::new("acme", "user").grant(["ai.manage"])));
    axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), app.into_make_service()).await.unwrap();
}

/// Serves `mock` on loopback and returns its URL.
pub(crate) async fn serve_mock(mock: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(async { axum::serve(listener, mock.layer(DefaultBodyLimit::disable())).await });
    url
}

/// Formats a Chat Completions event with a text delta.
pub(crate) fn format_text_delta(text: &str) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "delta": { "content": text } }] }))
}

pub(crate) fn format_tool_call(tool: &str, arguments: &str) -> String {
    let call = json!({ "index": 0, "id": "c", "function": { "name": tool, "arguments": arguments } });
    format!("data: {}\n\n", json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }))
}

pub(crate) const DONE: &str = "data: [DONE]\n\n";

/// Returns the last message of `request`, without parsing the others.
pub(crate) fn parse_last_message(request: &[u8]) -> Value {
    let request = str::from_utf8(request).unwrap();
    let messages = &request[request.rfind(r#"{"role":"#).unwrap()..];
    serde_json::Deserializer::from_str(messages).into_iter().next().unwrap().unwrap()
}

pub(crate) struct Host {
    pub(crate) server: Server,
    /// The provider's latest request.
    pub(crate) request: Arc<Mutex<Bytes>>,
    pub(crate) data_directory: TempDir,
}

impl Host {
    /// Starts a host whose provider returns `reply` to every request, in one write.
    pub(crate) async fn start(provider: &str, reply: String, variables: &[(&str, &str)]) -> Self {
        let request = Arc::<Mutex<Bytes>>::default();
        let reply = Bytes::from(reply);
        let latest_request = request.clone();
        let mock = Router::new().fallback(async move |body: Bytes| {
            *latest_request.lock().unwrap() = body;
            reply
        });
        Self { request, ..Self::start_with_mock(provider, mock, variables).await }
    }

    pub(crate) async fn start_with_mock(provider: &str, mock: Router, variables: &[(&str, &str)]) -> Self {
        let base_url = serve_mock(mock).await;
        let data_directory = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("host").envs([("AI_PROVIDER", provider), ("AI_BASE_URL", &base_url), ("AI_MODEL", "mock")]);
        let server =
            Server::start(command.env("AI_DATA_DIR", data_directory.path()).envs(variables.iter().copied())).await;
        Self { server: server.expect("the host starts"), request: Arc::default(), data_directory }
    }

    /// Sends a user message and returns the text of the reply.
    pub(crate) async fn send_message(&self, conversation_id: &str, text: &str, attachment_ids: &[&str]) -> String {
        let message = json!({ "role": "user", "parts": [{ "type": "text", "text": text }] });
        let body = json!({ "id": conversation_id, "agent": helper::ID, "messages": [message], "attachmentIds": attachment_ids });
        let response = self.server.post("user", "/chat", body).await;
        let chunks = response.body.as_array().unwrap_or_else(|| panic!("{response}"));
        assert_eq!(chunks[chunks.len() - 2]["finishReason"], "stop", "{response}");
        chunks.iter().filter_map(|chunk| chunk["delta"].as_str()).collect()
    }

    /// Returns the CPU time of all its threads, in user and kernel mode.
    pub(crate) fn read_cpu_ms(&self) -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.server.id())).unwrap();
        let schedstats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        schedstats.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
    }

    /// Returns the numbers of its tasks and of its open files.
    pub(crate) async fn count_resources(&self) -> (Value, usize) {
        let file_count = fs::read_dir(format!("/proc/{}/fd", self.server.id())).unwrap().count();
        (self.server.get("user", "/tasks").await.body, file_count)
    }

    /// Reads `field` of `/proc/PID/status`: `VmRSS` for the current size, or `VmHWM` for the peak.
    pub(crate) fn read_memory_mib(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }
}
