use futures_util::future::BoxFuture;

use crate::types::AgentEvent;

/// The destination of a run's events.
pub(crate) trait EventSink: Send + Sync {
    /// Waits while the consumer applies backpressure. An event without a consumer is dropped.
    fn emit(&self, event: AgentEvent) -> BoxFuture<'_, ()>;
}

impl dyn EventSink + '_ {
    pub(crate) async fn emit_all(&self, events: Vec<AgentEvent>) {
        for event in events {
            self.emit(event).await;
        }
    }
}

/// The sink of a run whose result alone is returned.
pub(crate) struct DiscardSink;

impl EventSink for DiscardSink {
    fn emit(&self, _: AgentEvent) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}
