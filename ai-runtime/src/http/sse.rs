//! A run's events as a response body.

use std::{convert::Infallible, marker::PhantomData, task::Poll, time::Duration};

use axum::{
    body::Body,
    http::header::{self, HeaderName},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use crate::{runner::Events, types::AgentEvent};
use tokio::time::{Instant, sleep};

const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);
/// Events that are ready together are sent in one write, up to about this size.
const MAX_WRITE_BYTES: usize = 32 * 1024;

/// `no-transform` and the last header stop proxies from buffering the stream.
const STREAM_HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_TYPE, "text/event-stream"),
    (header::CACHE_CONTROL, "no-cache, no-store, no-transform"),
    (HeaderName::from_static("x-accel-buffering"), "no"),
];

/// Server-sent events, each with a `T` as its data.
pub(super) struct EventStream<T>(Response, PhantomData<fn() -> T>);

impl<T> EventStream<T> {
    pub(super) fn new(body: impl IntoResponse) -> Self {
        Self((STREAM_HEADERS, body).into_response(), PhantomData)
    }

    pub(super) fn with_header(self, name: &'static str, value: &'static str) -> Self {
        Self(([(name, value)], self.0).into_response(), PhantomData)
    }
}

impl<T> IntoResponse for EventStream<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

/// The bytes of one write.
#[derive(Default)]
pub(super) struct FrameBuffer(Vec<u8>);

impl FrameBuffer {
    pub(super) fn write_json(&mut self, data: &impl Serialize) {
        self.0.reserve(256);
        self.0.extend_from_slice(b"data: ");
        // Our own types always serialise, and never with a line break.
        serde_json::to_writer(&mut self.0, data).ok();
        self.0.extend_from_slice(b"\n\n");
    }

    pub(super) fn write_literal(&mut self, frame: &'static str) {
        self.0.extend_from_slice(frame.as_bytes());
    }
}

/// Unlike Axum's `Sse`, this sends the frames of all ready events as one chunk.
pub(super) fn stream_events<T>(
    mut events: Events,
    mut encode: impl FnMut(AgentEvent, &mut FrameBuffer) + Send + 'static,
) -> EventStream<T> {
    let mut keep_alive_timer = Box::pin(sleep(KEEP_ALIVE_INTERVAL));
    let chunks = stream::poll_fn(move |cx| {
        let mut frames = FrameBuffer::default();
        while frames.0.len() < MAX_WRITE_BYTES {
            match events.poll_next_unpin(cx) {
                Poll::Ready(Some(event)) => encode(event, &mut frames),
                Poll::Ready(None) if frames.0.is_empty() => return Poll::Ready(None),
                Poll::Ready(None) | Poll::Pending => break,
            }
        }
        if frames.0.is_empty() {
            std::task::ready!(keep_alive_timer.as_mut().poll(cx));
            frames.write_literal(": keep-alive\n\n");
        }
        keep_alive_timer.as_mut().reset(Instant::now() + KEEP_ALIVE_INTERVAL);
        Poll::Ready(Some(Ok::<_, Infallible>(frames.0)))
    });
    EventStream::new(Body::from_stream(chunks))
}
