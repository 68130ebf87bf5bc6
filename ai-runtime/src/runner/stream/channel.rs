//! The bounded channel from a run to its one client.

use std::sync::Arc;

use futures_util::{Stream, future::BoxFuture, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{execution::EventSink, types::AgentEvent};

/// The events that can queue for a client. Beyond that the run waits, which applies backpressure to the provider.
const CAPACITY: usize = 16;

/// The bound is a semaphore, because a stopped run must not wait for its client: it has few events left, and has to
/// release its lease.
pub(super) struct ChannelSink {
    sender: mpsc::UnboundedSender<(AgentEvent, Option<OwnedSemaphorePermit>)>,
    capacity: Arc<Semaphore>,
    stop: CancellationToken,
}

impl ChannelSink {
    /// Dropping the returned stream cancels `stop`.
    pub(super) fn new(stop: CancellationToken) -> (Self, impl Stream<Item = AgentEvent> + Send) {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let stop_guard = stop.clone().drop_guard();
        let events = stream::poll_fn(move |cx| {
            let _captured = &stop_guard;
            receiver.poll_recv(cx).map(|item| item.map(|(event, _permit)| event))
        });
        (Self { sender, capacity: Arc::new(Semaphore::new(CAPACITY)), stop }, events)
    }
}

impl EventSink for ChannelSink {
    fn emit(&self, event: AgentEvent) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let permit = self.stop.run_until_cancelled(self.capacity.clone().acquire_owned()).await;
            self.sender.send((event, permit.and_then(Result::ok))).ok();
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, StreamExt};

    use super::*;

    fn build_delta() -> AgentEvent {
        AgentEvent::TextDelta { text: "a".to_owned() }
    }

    #[tokio::test]
    async fn a_full_channel_blocks_the_run_until_it_is_stopped_and_loses_no_event() {
        let stop = CancellationToken::new();
        let (sink, events) = ChannelSink::new(stop.clone());
        for _ in 0..CAPACITY {
            sink.emit(build_delta()).await;
        }
        let mut blocked_emit = sink.emit(build_delta());
        assert!((&mut blocked_emit).now_or_never().is_none());

        stop.cancel();
        blocked_emit.await;
        drop(sink);
        assert_eq!(events.count().await, CAPACITY + 1);
    }

    #[test]
    fn dropping_the_stream_stops_the_run() {
        let stop = CancellationToken::new();
        let (_sink, events) = ChannelSink::new(stop.clone());
        assert!(!stop.is_cancelled());
        drop(events);
        assert!(stop.is_cancelled());
    }
}
