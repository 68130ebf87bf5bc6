use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::{
    error::Result,
    events::{EventBroadcaster, SubscriberWorker},
    polling::{FAST_POLL_INTERVAL, SLOW_POLL_INTERVAL, wait_for_next_poll},
    shutdown::Shutdown,
    store::Store,
    types::Clock,
};

/// Moves events from the outbox to the host's subscribers and to this process's browsers.
pub(crate) struct OutboxPoller {
    store: Arc<Store>,
    broadcaster: Arc<EventBroadcaster>,
    subscribers: Vec<Arc<SubscriberWorker>>,
    clock: Clock,
}

impl OutboxPoller {
    pub(crate) fn new(
        store: Arc<Store>,
        broadcaster: Arc<EventBroadcaster>,
        subscribers: Vec<Arc<SubscriberWorker>>,
        clock: Clock,
    ) -> Self {
        Self { store, broadcaster, subscribers, clock }
    }

    /// Removes a subscriber and its undelivered events.
    pub(crate) async fn remove_subscriber(&self, name: &str) -> Result<()> {
        self.store.remove_subscriber(name, &self.clock).await
    }

    /// Registers the host's subscribers and this process. Afterwards none of them misses an event.
    pub(super) async fn register_subscribers(&self) -> Result<()> {
        for subscriber in &self.subscribers {
            subscriber.register_subscriber().await?;
        }
        self.broadcaster.poll_outbox().await
    }

    pub(super) async fn unregister_process(&self) -> Result<()> {
        self.broadcaster.remove_subscription().await
    }

    /// Shutdown waits for the deliveries in flight, which would otherwise be repeated.
    pub(super) fn spawn_subscribers(&self, shutdown: &Shutdown, cancellation: &CancellationToken) {
        for subscriber in &self.subscribers {
            let delivery = subscriber.clone().deliver_events(shutdown.started().clone());
            shutdown.spawn_tracked(cancellation.clone().run_until_cancelled_owned(delivery));
        }
    }

    pub(super) async fn poll_outbox(&self) {
        tokio::join!(self.fan_out_events(), self.broadcast_events());
    }

    /// The timed poll is for the events of a process that exited before it fanned them out.
    async fn fan_out_events(&self) -> ! {
        let mut resolutions = self.store.watch_resolutions();
        loop {
            let result = self.store.fan_out_events(&self.clock).await;
            wait_for_next_poll(&result, SLOW_POLL_INTERVAL, resolutions.changed()).await;
        }
    }

    async fn broadcast_events(&self) -> ! {
        let mut outbox_changes = self.store.watch_outbox();
        loop {
            let result = self.broadcaster.poll_outbox().await;
            wait_for_next_poll(&result, FAST_POLL_INTERVAL, outbox_changes.changed()).await;
        }
    }
}
