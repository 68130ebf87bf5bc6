//! At-least-once delivery of events to the host's subscribers.

use std::{error::Error as StdError, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::{FutureExt, future::BoxFuture};
use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::load_event;
use crate::{
    error::Result,
    polling::{SLOW_POLL_INTERVAL, wait_for_next_poll},
    store::{Delivery, DeliveryUpdate, Store},
    types::{ActionEvent, Clock},
};

/// The deliveries that are leased, or acknowledged, in one commit.
const BATCH_SIZE: usize = 32;
/// Handlers tend to use the host's pool, and must not exhaust it.
const MAX_CONCURRENT_HANDLERS: usize = 4;
/// A leased delivery that has not started by then is released, since its lease could expire while it runs.
const START_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a delivery's lease outlasts the handler's timeout, for recording the result.
const ACK_TIMEOUT: Duration = Duration::from_secs(15);
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_mins(10);

type HandlerResult = std::result::Result<(), Box<dyn StdError + Send + Sync>>;
type UpdateSender = mpsc::UnboundedSender<(Delivery, DeliveryUpdate)>;

/// The arguments of [`Builder::subscribe`](crate::Builder::subscribe).
pub(crate) struct Subscriber {
    pub(crate) name: String,
    pub(crate) handler: Box<dyn Fn(ActionEvent) -> BoxFuture<'static, HandlerResult> + Send + Sync>,
}

/// Delivers one subscriber's events.
pub(crate) struct SubscriberWorker {
    subscriber: Subscriber,
    store: Arc<Store>,
    clock: Clock,
    handler_timeout: Duration,
}

impl SubscriberWorker {
    pub(crate) fn new(subscriber: Subscriber, store: Arc<Store>, clock: Clock, handler_timeout: Duration) -> Self {
        Self { subscriber, store, clock, handler_timeout }
    }

    /// From this commit on, the store keeps every event for the subscriber.
    pub(crate) async fn register_subscriber(&self) -> Result<()> {
        self.store.upsert_subscriber(&self.subscriber.name, &self.clock, None).await?;
        Ok(())
    }

    /// Delivers events until `shutdown_started` is cancelled, and then finishes those in flight.
    pub(crate) async fn deliver_events(self: Arc<Self>, shutdown_started: CancellationToken) {
        let (update_sender, mut update_receiver) = mpsc::unbounded_channel();
        let write_updates = async {
            let mut batch = Vec::new();
            while update_receiver.recv_many(&mut batch, BATCH_SIZE).await > 0 {
                // If this fails, the events are delivered again when their leases expire.
                self.store.update_deliveries(std::mem::take(&mut batch)).await.ok();
            }
        };
        tokio::join!(self.dispatch_deliveries(update_sender, &shutdown_started), write_updates);
    }

    /// Starts a handler whenever a permit is available, so that one that hangs blocks no other.
    async fn dispatch_deliveries(self: &Arc<Self>, update_sender: UpdateSender, shutdown_started: &CancellationToken) {
        let permits = Arc::new(Semaphore::new(MAX_CONCURRENT_HANDLERS));
        let mut outbox_changes = self.store.watch_outbox();
        while shutdown_started.run_until_cancelled(permits.acquire()).await.is_some() {
            let deliveries = self.lease_deliveries().await;
            if !deliveries.as_ref().is_ok_and(|deliveries| !deliveries.is_empty()) {
                let next_poll = wait_for_next_poll(&deliveries, SLOW_POLL_INTERVAL, outbox_changes.changed());
                shutdown_started.run_until_cancelled(next_poll).await;
            }
            let start_deadline = Instant::now() + START_TIMEOUT;
            for delivery in deliveries.unwrap_or_default() {
                let acquire_permit = timeout_at(start_deadline, permits.clone().acquire_owned());
                let permit = shutdown_started.run_until_cancelled(acquire_permit).await;
                let worker = self.clone();
                let update_sender = update_sender.clone();
                tokio::spawn(async move {
                    let update = match permit {
                        Some(Ok(_permit)) => worker.invoke_handler(&delivery).await,
                        _ => DeliveryUpdate::Release,
                    };
                    update_sender.send((delivery, update)).ok();
                });
            }
        }
    }

    async fn lease_deliveries(&self) -> Result<Vec<Delivery>> {
        let deliveries = self.store.list_due_deliveries(&self.subscriber.name, self.clock.now(), BATCH_SIZE).await?;
        let lease =
            DeliveryUpdate::Lease(self.clock.compute_deadline(self.handler_timeout.saturating_add(ACK_TIMEOUT)));
        self.store.update_deliveries(deliveries.into_iter().map(|delivery| (delivery, lease)).collect()).await
    }

    async fn invoke_handler(&self, delivery: &Delivery) -> DeliveryUpdate {
        let invocation = async {
            match load_event(&self.store, delivery).await? {
                Some(event) => (self.subscriber.handler)(event).await,
                None => Ok(()),
            }
        };
        let cause = match timeout(self.handler_timeout, AssertUnwindSafe(invocation).catch_unwind()).await {
            Ok(Ok(Ok(()))) => return DeliveryUpdate::Ack,
            Ok(Ok(Err(error))) => error.to_string(),
            Ok(Err(_)) => "panicked".to_owned(),
            Err(_) => "timed out".to_owned(),
        };
        let delay = get_retry_delay(delivery.attempts);
        let subscriber = &self.subscriber.name;
        tracing::warn!(subscriber, action = delivery.action_id, cause, ?delay, "an event will be delivered again");
        DeliveryUpdate::RetryAt(self.clock.compute_deadline(delay))
    }
}

fn get_retry_delay(earlier_attempts: i64) -> Duration {
    const MAX_BACKOFF_EXPONENT: usize = 16;
    let backoff = ExponentialBuilder::new().with_min_delay(MIN_RETRY_DELAY).with_max_delay(MAX_RETRY_DELAY);
    let mut delays = backoff.with_max_times(MAX_BACKOFF_EXPONENT).build();
    delays.nth(usize::try_from(earlier_attempts).unwrap_or_default()).unwrap_or(MAX_RETRY_DELAY)
}
