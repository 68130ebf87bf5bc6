//! Accumulates a provider's stream into a response, and coalesces its deltas for the client.

use std::{
    mem,
    pin::{Pin, pin},
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::{Stream, StreamExt};
use tokio::{
    task::coop::poll_proceed,
    time::{Instant, Sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{AttemptResult, ModelResponse};
use crate::{
    execution::EventSink,
    limits,
    provider::{Finish, ProviderError, RawCall, ReplyEvent, ReplyStream},
    types::{AgentEvent, Echo, Part, StopReason, Usage},
};

/// The first delta after an idle period is sent at once. Those that follow within this window are sent together,
/// because a write to the client costs far more than a token does.
const COALESCING_WINDOW: Duration = Duration::from_millis(5);
/// Text is flushed at this size, which bounds the memory that a slow client's queue can take.
const MAX_DELTA_BYTES: usize = 16 * 1024;
/// The alternations between text and reasoning in one response. Each segment takes more memory than a token does.
const MAX_SEGMENTS: usize = 4096;

/// A stream of a response's coalesced deltas.
pub(super) struct ResponseAccumulator {
    events: ReplyStream,
    partial: PartialResponse,
    window_end: Instant,
    /// Set only while text is buffered. A timer for each token would wake the process a second time.
    flush_timer: Option<Pin<Box<Sleep>>>,
    stream_outcome: Option<StreamOutcome>,
    usage: Option<Usage>,
    echo: Option<Echo>,
}

enum StreamOutcome {
    Finished(Finish, Vec<RawCall>),
    Failed(ProviderError),
}

impl ResponseAccumulator {
    pub(super) fn new(events: ReplyStream) -> Self {
        Self {
            events,
            partial: PartialResponse::default(),
            window_end: Instant::now(),
            flush_timer: None,
            stream_outcome: None,
            usage: None,
            echo: None,
        }
    }

    /// Emits each delta until the response ends or `stop` is cancelled.
    pub(super) async fn forward_deltas(mut self, sink: &dyn EventSink, stop: &CancellationToken) -> AttemptResult {
        let mut deltas = pin!(self.by_ref().take_until(stop.cancelled()));
        while let Some(delta) = deltas.next().await {
            sink.emit(delta).await;
        }
        let last_delta = self.partial.take_delta();
        let attempt = self.into_result();
        if let Some(delta) = last_delta {
            sink.emit(delta).await;
        }
        attempt
    }

    /// Closes the request. A response without an outcome was stopped.
    fn into_result(mut self) -> AttemptResult {
        self.partial.close_segment();
        let mut response = ModelResponse { parts: self.partial.parts, echo: self.echo, ..ModelResponse::default() };
        let mut error = None;
        match self.stream_outcome {
            Some(StreamOutcome::Finished(finish, calls)) => {
                response.calls = calls;
                response.incomplete_reason = match finish {
                    Finish::Complete => None,
                    Finish::Length => Some(StopReason::MaxTokens),
                    Finish::ContentFilter => Some(StopReason::ContentFilter),
                };
            }
            Some(StreamOutcome::Failed(failure)) => error = Some(failure),
            None => response.incomplete_reason = Some(StopReason::Stopped),
        }
        AttemptResult { response, error, streamed_bytes: self.partial.total_bytes, reported_usage: self.usage }
    }

    /// Returns the delta to send now, if any.
    fn handle_event(&mut self, event: ReplyEvent) -> Result<Option<AgentEvent>, ProviderError> {
        match event {
            ReplyEvent::Text(text) => return self.append_text(SegmentKind::Text, &text),
            ReplyEvent::Reasoning(text) => return self.append_text(SegmentKind::Reasoning, &text),
            ReplyEvent::Usage(usage) => self.usage = Some(usage),
            ReplyEvent::Echo(echo) => self.echo = Some(echo),
            ReplyEvent::End { finish, calls } => self.stream_outcome = Some(StreamOutcome::Finished(finish, calls)),
        }
        Ok(None)
    }

    fn append_text(&mut self, kind: SegmentKind, text: &str) -> Result<Option<AgentEvent>, ProviderError> {
        let previous_segment_delta = self.partial.push_text(kind, text)?;
        let now = Instant::now();
        let is_flush_due = now >= self.window_end || self.partial.unsent_bytes >= MAX_DELTA_BYTES;
        if is_flush_due && previous_segment_delta.is_none() {
            return Ok(self.flush_delta(now));
        }
        self.flush_timer.get_or_insert_with(|| Box::pin(sleep_until(self.window_end)));
        Ok(previous_segment_delta)
    }

    fn flush_delta(&mut self, now: Instant) -> Option<AgentEvent> {
        self.window_end = now + COALESCING_WINDOW;
        self.flush_timer = None;
        self.partial.take_delta()
    }
}

impl Stream for ResponseAccumulator {
    type Item = AgentEvent;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<AgentEvent>> {
        while self.stream_outcome.is_none() {
            // A host's adapter may always be ready, and must not starve the stop signal.
            ready!(poll_proceed(cx)).made_progress();
            let result = match self.events.poll_next_unpin(cx) {
                Poll::Ready(Some(event)) => event.and_then(|event| self.handle_event(event)),
                Poll::Ready(None) => Err(ProviderError::new("The provider's stream ended before the reply did")),
                Poll::Pending => {
                    let Some(flush_timer) = &mut self.flush_timer else { return Poll::Pending };
                    ready!(flush_timer.as_mut().poll(cx));
                    Ok(self.flush_delta(Instant::now()))
                }
            };
            match result {
                Ok(None) => {}
                Ok(delta) => return Poll::Ready(delta),
                Err(error) => self.stream_outcome = Some(StreamOutcome::Failed(error)),
            }
        }
        Poll::Ready(None)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SegmentKind {
    #[default]
    Text,
    Reasoning,
}

/// The text and reasoning received so far.
#[derive(Default)]
struct PartialResponse {
    /// The closed segments.
    parts: Vec<Part>,
    segment_kind: SegmentKind,
    segment_text: String,
    /// The length of the suffix of `segment_text` that has not been sent.
    unsent_bytes: usize,
    total_bytes: usize,
}

impl PartialResponse {
    /// If `text` opens a segment, returns the unsent delta of the previous one.
    fn push_text(&mut self, kind: SegmentKind, text: &str) -> Result<Option<AgentEvent>, ProviderError> {
        self.total_bytes += text.len();
        if self.total_bytes > limits::MAX_REPLY_BYTES {
            let message = format!("The model's reply is longer than {} bytes", limits::MAX_REPLY_BYTES);
            return Err(ProviderError::new(message));
        }
        let mut previous_segment_delta = None;
        if kind != self.segment_kind {
            if self.parts.len() + 1 >= MAX_SEGMENTS {
                return Err(ProviderError::new(format!("The model's reply has more than {MAX_SEGMENTS} parts")));
            }
            previous_segment_delta = self.take_delta();
            self.close_segment();
            self.segment_kind = kind;
        }
        self.segment_text.push_str(text);
        self.unsent_bytes += text.len();
        Ok(previous_segment_delta)
    }

    fn close_segment(&mut self) {
        let text = mem::take(&mut self.segment_text);
        if !text.is_empty() {
            self.parts.push(match self.segment_kind {
                SegmentKind::Text => Part::Text(text),
                SegmentKind::Reasoning => Part::Reasoning(text),
            });
        }
    }

    fn take_delta(&mut self) -> Option<AgentEvent> {
        let unsent_bytes = mem::take(&mut self.unsent_bytes);
        if unsent_bytes == 0 {
            return None;
        }
        let text = self.segment_text[self.segment_text.len() - unsent_bytes..].to_owned();
        Some(match self.segment_kind {
            SegmentKind::Text => AgentEvent::TextDelta { text },
            SegmentKind::Reasoning => AgentEvent::ReasoningDelta { text },
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use futures_util::{future::BoxFuture, stream};
    use proptest::{collection::vec, prelude::*};
    use tokio::time::sleep;

    use super::*;

    /// Records each event, then applies backpressure for the next of `delays`.
    struct SlowSink {
        delays: Vec<Duration>,
        events: Mutex<Vec<AgentEvent>>,
    }

    impl EventSink for SlowSink {
        fn emit(&self, event: AgentEvent) -> BoxFuture<'_, ()> {
            let mut events = self.events.lock().unwrap();
            events.push(event);
            Box::pin(sleep(self.delays[events.len() % self.delays.len()]))
        }
    }

    fn generate_delay() -> impl Strategy<Value = Duration> {
        prop_oneof![4 => Just(0), 2 => 1..5u64, 4 => 5..40u64, 1 => 900..2500u64].prop_map(Duration::from_millis)
    }

    fn tag_characters(is_reasoning: bool, text: &str) -> Vec<(bool, char)> {
        text.chars().map(|character| (is_reasoning, character)).collect()
    }

    fn cancel_after(stop: &CancellationToken, delay: Duration) {
        let stop = stop.clone();
        tokio::spawn(async move {
            sleep(delay).await;
            stop.cancel();
        });
    }

    proptest! {
        #![proptest_config(crate::seeded_config())]

        #[test]
        fn the_client_receives_exactly_the_text_that_the_run_keeps(
            tokens in vec((generate_delay(), prop::bool::weighted(0.2), "[a-zé]{0,3}"), 0..60),
            delays in vec(generate_delay(), 1..8),
            stop_delay in prop::option::of(generate_delay()),
        ) {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
            let sent: Vec<_> = tokens.iter().flat_map(|(_, is_reasoning, text)| tag_characters(*is_reasoning, text)).collect();
            let sink = SlowSink { delays, events: Mutex::default() };
            let attempt = runtime.block_on(async {
                let reply = stream::iter(tokens).then(async |(delay, is_reasoning, text)| {
                    sleep(delay).await;
                    Ok(if is_reasoning { ReplyEvent::Reasoning(text) } else { ReplyEvent::Text(text) })
                });
                let end = stream::iter([Ok(ReplyEvent::End { finish: Finish::Complete, calls: Vec::new() })]);
                let stop = CancellationToken::new();
                if let Some(delay) = stop_delay {
                    cancel_after(&stop, delay);
                }
                ResponseAccumulator::new(reply.chain(end).boxed()).forward_deltas(&sink, &stop).await
            });

            let received: Vec<_> = sink.events.lock().unwrap().iter().flat_map(|event| match event {
                AgentEvent::TextDelta { text } => tag_characters(false, text),
                AgentEvent::ReasoningDelta { text } => tag_characters(true, text),
                _ => unreachable!(),
            }).collect();
            let kept: Vec<_> = attempt.response.parts.iter().flat_map(|part| match part {
                Part::Text(text) => tag_characters(false, text),
                Part::Reasoning(text) => tag_characters(true, text),
                Part::Call(_) => unreachable!(),
            }).collect();
            prop_assert_eq!(&kept, &received);
            match attempt.response.incomplete_reason {
                None => prop_assert_eq!(received, sent),
                Some(reason) => {
                    prop_assert!(reason == StopReason::Stopped && stop_delay.is_some() && sent.starts_with(&received));
                }
            }
        }
    }

    #[tokio::test]
    async fn a_stream_that_is_always_ready_is_forwarded_and_can_be_stopped() {
        let text = stream::iter(["one", " two"]).map(|text| Ok(ReplyEvent::Text(text.to_owned())));
        let reply = text.chain(stream::repeat_with(|| Ok(ReplyEvent::Usage(Usage::default()))));
        let sink = SlowSink { delays: vec![Duration::ZERO], events: Mutex::default() };
        let stop = CancellationToken::new();
        cancel_after(&stop, Duration::from_millis(50));

        let attempt = ResponseAccumulator::new(reply.boxed()).forward_deltas(&sink, &stop).await;

        let mut answer = crate::Answer::default();
        sink.events.into_inner().unwrap().into_iter().for_each(|event| answer.push(event));
        assert_eq!(answer.text, "one two");
        assert_eq!(attempt.response.incomplete_reason, Some(StopReason::Stopped));
    }
}
