//! Bounds the time and the bytes that a response body can consume.

use std::{
    mem,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::body::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::time::Instant;

use super::Result;
use crate::{
    limits,
    provider::{ProviderError, error::MAX_ERROR_BODY_BYTES},
};

/// A stream of only keep-alives fails after this multiple of the read timeout.
const KEEP_ALIVE_TIMEOUT_FACTOR: u32 = 5;
const MAX_RESPONSE_DURATION: Duration = Duration::from_hours(1);

/// Counts the bytes received since the decoded response last grew. The body and its decoder share it.
#[derive(Clone, Default)]
pub(super) struct ProgressHandle(Arc<AtomicUsize>);

impl ProgressHandle {
    pub(super) fn record_progress(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    /// Returns the previous count.
    fn add_received_bytes(&self, bytes: usize) -> usize {
        self.0.fetch_add(bytes, Ordering::Relaxed)
    }
}

/// A response body that fails when its data does not extend the decoded response. The HTTP client enforces the read
/// timeout itself.
pub(super) struct TimeoutBody<S> {
    chunks: S,
    progress: ProgressHandle,
    keep_alive_timeout: Duration,
    started_at: Instant,
    last_progress_at: Instant,
    error_buffer: NonSseErrorBuffer,
}

impl<S> TimeoutBody<S> {
    pub(super) fn new(chunks: S, read_timeout: Duration, progress: ProgressHandle) -> Self {
        let now = Instant::now();
        Self {
            chunks,
            progress,
            keep_alive_timeout: read_timeout.saturating_mul(KEEP_ALIVE_TIMEOUT_FACTOR),
            started_at: now,
            last_progress_at: now,
            error_buffer: NonSseErrorBuffer::default(),
        }
    }

    fn check_chunk(&mut self, chunk: Bytes) -> Result<Bytes> {
        let now = Instant::now();
        self.error_buffer.scan_chunk(&chunk);
        if now - self.started_at > MAX_RESPONSE_DURATION {
            return Err(ProviderError::new("The provider sent a reply that lasted more than an hour"));
        }
        let bytes_since_progress = self.progress.add_received_bytes(chunk.len());
        if bytes_since_progress == 0 {
            self.last_progress_at = now;
        } else if bytes_since_progress > limits::MAX_REPLY_BYTES {
            let max_bytes = limits::MAX_REPLY_BYTES;
            let message = format!("The provider sent more than {max_bytes} bytes without adding to its reply");
            return Err(ProviderError::new(message));
        } else if now - self.last_progress_at > self.keep_alive_timeout {
            let message = format!("The provider sent nothing but keep-alives for {:?}", self.keep_alive_timeout);
            return Err(ProviderError::new(message));
        }
        Ok(chunk)
    }
}

impl<S: Stream<Item = Result<Bytes>> + Unpin> Stream for TimeoutBody<S> {
    type Item = Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let read_error = match ready!(self.chunks.poll_next_unpin(cx)) {
            Some(Ok(chunk)) => return Poll::Ready(Some(self.check_chunk(chunk))),
            Some(Err(error)) => Some(error),
            None => None,
        };
        Poll::Ready(self.error_buffer.take_error().or(read_error).map(Err))
    }
}

/// Collects JSON outside any event, which the SSE parser discards. Gemini reports errors in that form, even after its
/// finish reason, and some gateways send nothing else.
#[derive(Default)]
struct NonSseErrorBuffer {
    json: Vec<u8>,
    /// Whether the previous chunk ended without a line feed.
    is_inside_line: bool,
}

impl NonSseErrorBuffer {
    fn scan_chunk(&mut self, chunk: &[u8]) {
        let json_start = if self.json.is_empty() { self.find_json_start(chunk) } else { Some(0) };
        if let Some(offset) = json_start {
            let remaining_bytes = MAX_ERROR_BODY_BYTES - self.json.len();
            self.json.extend(chunk[offset..].iter().take(remaining_bytes));
        }
        if let Some(&last_byte) = chunk.last() {
            self.is_inside_line = last_byte != b'\n';
        }
    }

    /// The offset of the first line that starts with `{` or `[`.
    fn find_json_start(&self, chunk: &[u8]) -> Option<usize> {
        let first_line_start = (!self.is_inside_line).then_some(0);
        let later_line_starts = memchr::memchr_iter(b'\n', chunk).map(|offset| offset + 1);
        first_line_start
            .into_iter()
            .chain(later_line_starts)
            .find(|&offset| matches!(chunk.get(offset), Some(b'{' | b'[')))
    }

    /// The buffered JSON as an error, if it contains an error message.
    fn take_error(&mut self) -> Option<ProviderError> {
        let json = mem::take(&mut self.json);
        let error = ProviderError::from_stream_payload(&String::from_utf8_lossy(&json));
        error.provider_message().is_some().then_some(error)
    }
}
