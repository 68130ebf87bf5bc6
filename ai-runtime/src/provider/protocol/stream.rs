//! Decodes a response body of server-sent events into reply events.

use std::{
    error::Error as _,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::body::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::{Response, header::CONTENT_TYPE};
use sse_stream::{Sse, SseByteStream};
use tokio::time::{Sleep, sleep};

use super::{
    Result,
    decoder::{Decoder, SseEvent, StreamStatus},
    response_builder::ResponseBuilder,
    timeout_body::{ProgressHandle, TimeoutBody},
};
use crate::provider::{
    ProviderError, ProviderErrorKind, ReplyEvent,
    network::{describe_root_cause, is_read_timeout},
};

/// How long to wait for the end of the body after the last event. A fully read connection returns to the pool.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

type SseResult = std::result::Result<Sse, sse_stream::Error>;

pub(super) fn decode_response(
    response: Response,
    read_timeout: Duration,
    decoder: Box<dyn Decoder>,
) -> impl Stream<Item = Result<ReplyEvent>> + Send {
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_event_stream = content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"));
    let chunks = response.bytes_stream().map_err(move |error| convert_body_error(error, read_timeout));
    decode_chunks(chunks, is_event_stream, read_timeout, decoder)
}

pub(super) fn decode_chunks(
    chunks: impl Stream<Item = Result<Bytes>> + Send + Unpin,
    is_event_stream: bool,
    read_timeout: Duration,
    decoder: Box<dyn Decoder>,
) -> impl Stream<Item = Result<ReplyEvent>> + Send {
    let progress = ProgressHandle::default();
    let body = TimeoutBody::new(chunks, read_timeout, progress.clone());
    // Some servers omit the blank line that terminates their last event.
    let terminator = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
    DecodedStream {
        events: SseByteStream::new(body.chain(terminator)),
        progress,
        decoder,
        response: ResponseBuilder::default(),
        response_bytes: 0,
        is_event_stream,
        state: State::Decoding,
    }
}

/// The inner streams are not boxed. With many concurrent streams, each pointer that a token follows is a cache miss.
struct DecodedStream<S> {
    events: S,
    progress: ProgressHandle,
    decoder: Box<dyn Decoder>,
    response: ResponseBuilder,
    /// The largest size that `response` has had.
    response_bytes: usize,
    /// Whether the `Content-Type` is `text/event-stream` or an event has been received.
    is_event_stream: bool,
    state: State,
}

enum State {
    Decoding,
    /// The last event has been received, and the end of the body has not.
    Draining(Pin<Box<Sleep>>),
    /// Contains the error until it is yielded.
    Ended(Option<ProviderError>),
}

impl<S: Stream<Item = SseResult> + Unpin> Stream for DecodedStream<S> {
    type Item = Result<ReplyEvent>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        loop {
            if let Some(event) = this.response.pop_event() {
                return Poll::Ready(Some(Ok(event)));
            }
            this.state = match &mut this.state {
                State::Decoding => match ready!(this.events.poll_next_unpin(cx)) {
                    Some(Ok(sse)) => this.handle_event(&sse),
                    Some(Err(error)) => this.handle_read_error(&error),
                    None => this.finish_response(),
                },
                State::Draining(drain_timer) => {
                    if this.events.poll_next_unpin(cx).is_pending() {
                        ready!(drain_timer.as_mut().poll(cx));
                    }
                    this.finish_response()
                }
                State::Ended(error) => return Poll::Ready(error.take().map(Err)),
            };
        }
    }
}

impl<S> DecodedStream<S> {
    fn handle_event(&mut self, sse: &Sse) -> State {
        match self.decode_event(sse) {
            Ok(StreamStatus::Open) => State::Decoding,
            Ok(StreamStatus::Ended) => State::Draining(Box::pin(sleep(DRAIN_TIMEOUT))),
            Err(error) if error.kind() == ProviderErrorKind::Disconnected && self.response.is_finished() => {
                self.finish_response()
            }
            Err(error) => State::Ended(Some(error)),
        }
    }

    fn decode_event(&mut self, sse: &Sse) -> Result<StreamStatus> {
        let Some(event) = SseEvent::from_sse(sse)? else { return Ok(StreamStatus::Open) };
        self.is_event_stream = true;
        let status = self.decoder.decode_event(event, &mut self.response)?;
        let response_bytes = self.response.check_size()?;
        if response_bytes > self.response_bytes {
            self.response_bytes = response_bytes;
            self.progress.record_progress();
        }
        Ok(status)
    }

    fn handle_read_error(&mut self, error: &sse_stream::Error) -> State {
        let error = convert_sse_error(error);
        // A connection that fails after the terminal signal loses only the usage.
        if error.provider_message().is_none() && self.response.is_finished() {
            return self.finish_response();
        }
        State::Ended(Some(error))
    }

    fn finish_response(&mut self) -> State {
        if self.response.is_finished() {
            self.decoder.flush(&mut self.response);
            self.response.emit_final_events();
            return State::Ended(None);
        }
        let error = if self.is_event_stream {
            let message = "The provider's stream ended before the reply did";
            ProviderError::with_kind(ProviderErrorKind::Disconnected, message)
        } else {
            ProviderError::new("The provider did not answer with an event stream; check its base URL")
        };
        State::Ended(Some(error))
    }
}

fn convert_body_error(error: reqwest::Error, read_timeout: Duration) -> ProviderError {
    if is_read_timeout(&error) {
        return ProviderError::from_read_timeout(read_timeout);
    }
    let message = format!("The provider's stream was interrupted: {}", describe_root_cause(error));
    ProviderError::with_kind(ProviderErrorKind::Disconnected, message)
}

/// Unwraps the body's own error, if that is the source.
fn convert_sse_error(error: &sse_stream::Error) -> ProviderError {
    match error.source().and_then(|source| source.downcast_ref::<ProviderError>()) {
        Some(body_error) => body_error.clone(),
        None => ProviderError::new(format!("The provider's stream cannot be read: {error}")),
    }
}
