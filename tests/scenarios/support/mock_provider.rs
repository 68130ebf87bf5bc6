//! A provider on loopback that returns queued responses.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use ai_runtime::Provider;
use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct ReceivedRequest {
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

#[derive(Default)]
pub(crate) struct MockState {
    responses: Mutex<VecDeque<Response>>,
    requests: Mutex<Vec<ReceivedRequest>>,
    open_stream_count: AtomicUsize,
    bytes_sent: AtomicUsize,
}

pub(crate) struct MockProvider {
    pub(crate) url: String,
    state: Arc<MockState>,
}

impl MockProvider {
    /// Starts the server. When its queue is empty, it returns an empty reply.
    pub(crate) async fn start() -> Self {
        async fn handle_request(
            State(state): State<Arc<MockState>>,
            uri: Uri,
            headers: HeaderMap,
            body: Bytes,
        ) -> Response {
            state.requests.lock().unwrap().push(ReceivedRequest {
                uri,
                headers,
                body: if body.is_empty() { Value::Null } else { serde_json::from_slice(&body).unwrap() },
            });
            state.responses.lock().unwrap().pop_front().unwrap_or_else(|| DONE.into_response())
        }
        let state = Arc::<MockState>::default();
        let app = Router::new().fallback(handle_request).layer(axum::extract::DefaultBodyLimit::disable());
        Self { url: super::serve(app.with_state(state.clone())).await, state }
    }

    pub(crate) fn create_provider(&self) -> Provider {
        Provider::compatible(format!("{}/v1", self.url), "mock")
    }

    pub(crate) fn enqueue_response(&self, response: impl IntoResponse) {
        self.state.responses.lock().unwrap().push_back(response.into_response());
    }

    pub(crate) fn enqueue_chunked_response(&self, status: u16, body: &[u8], chunk_size: usize) {
        let chunks: Vec<_> = body.chunks(chunk_size).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())).collect();
        self.enqueue_response((StatusCode::from_u16(status).unwrap(), Body::from_stream(stream::iter(chunks))));
    }

    /// Queues a response that sends `events` and then stays open until the client closes it.
    pub(crate) fn enqueue_endless_response(&self, events: impl Stream<Item = String> + Send + 'static) {
        struct OpenStreamGuard(Arc<MockState>);
        impl Drop for OpenStreamGuard {
            fn drop(&mut self) {
                self.0.open_stream_count.fetch_sub(1, Ordering::SeqCst);
            }
        }
        self.state.open_stream_count.fetch_add(1, Ordering::SeqCst);
        let guard = OpenStreamGuard(self.state.clone());
        self.enqueue_response(Body::from_stream(events.chain(stream::pending()).map(move |event| {
            let OpenStreamGuard(state) = &guard;
            state.bytes_sent.fetch_add(event.len(), Ordering::SeqCst);
            Ok::<_, Infallible>(event)
        })));
    }

    pub(crate) fn requests(&self) -> Vec<ReceivedRequest> {
        self.state.requests.lock().unwrap().clone()
    }

    pub(crate) fn get_last_messages(&self) -> Vec<Value> {
        self.requests().pop().unwrap().body["messages"].as_array().unwrap().clone()
    }

    pub(crate) fn open_stream_count(&self) -> usize {
        self.state.open_stream_count.load(Ordering::SeqCst)
    }

    pub(crate) fn bytes_sent(&self) -> usize {
        self.state.bytes_sent.load(Ordering::SeqCst)
    }
}

pub(crate) const DONE: &str = "data: [DONE]\n\n";

pub(crate) fn format_event(data: impl ToString) -> String {
    format!("data: {}\n\n", data.to_string())
}

pub(crate) fn format_text_delta(content: &str) -> String {
    format_event(json!({ "choices": [{ "delta": { "content": content } }] }))
}

pub(crate) fn format_tool_call(name: &str, arguments: &str) -> String {
    let call = json!({ "index": 0, "id": "call_0", "function": { "name": name, "arguments": arguments } });
    format_event(json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }))
}

pub(crate) fn format_finish(reason: &str) -> String {
    format_event(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })) + DONE
}
