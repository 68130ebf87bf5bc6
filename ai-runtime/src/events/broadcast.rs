//! Events for the browsers that are connected to this process.
//!
//! Each process is a subscriber of the outbox while it runs, so it receives the events that other processes commit.

use std::{collections::HashMap, future::ready, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use tokio::sync::{
    Mutex,
    broadcast::{self, error::RecvError},
};

use super::load_event;
use crate::{
    error::Result,
    policy::Authorizer,
    shutdown::Shutdown,
    store::{DeliveryUpdate, Store, SubscriptionStatus},
    types::{Caller, Clock, Json, Owner, new_id},
};

const SUBSCRIPTION_TTL: Duration = Duration::from_secs(30);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(10);
const BATCH_SIZE: usize = 256;
/// The notifications that can queue for a slow browser. Beyond that it gets a resync.
const CHANNEL_CAPACITY: usize = 32;

#[derive(Clone)]
pub(crate) enum Notification {
    /// Events may have been missed.
    Resync,
    Event {
        agent_id: String,
        json: Json,
    },
}

pub(crate) struct EventBroadcaster {
    store: Arc<Store>,
    authorizer: Arc<Authorizer>,
    shutdown: Arc<Shutdown>,
    clock: Clock,
    subscriber_name: String,
    state: Mutex<BroadcastState>,
}

#[derive(Default)]
struct BroadcastState {
    channels: HashMap<Owner, broadcast::Sender<Notification>>,
    renew_at: Timestamp,
}

impl EventBroadcaster {
    pub(crate) fn new(store: Arc<Store>, authorizer: Arc<Authorizer>, shutdown: Arc<Shutdown>, clock: Clock) -> Self {
        Self { store, authorizer, shutdown, clock, subscriber_name: new_id("process"), state: Mutex::default() }
    }

    /// Streams a resync, and then each event that the caller may read, until shutdown.
    pub(crate) async fn stream_events(&self, caller: Caller) -> Result<impl Stream<Item = Notification> + use<>> {
        self.shutdown.check_running()?;
        let receiver = self.add_receiver(caller.owner()).await?;
        let notifications = stream::unfold(receiver, async |mut receiver| match receiver.recv().await {
            Ok(notification) => Some((notification, receiver)),
            Err(RecvError::Lagged(_)) => Some((Notification::Resync, receiver)),
            Err(RecvError::Closed) => None,
        });
        let authorizer = self.authorizer.clone();
        let readable_notifications = notifications.filter(move |notification| {
            ready(match notification {
                Notification::Resync => true,
                Notification::Event { agent_id, .. } => authorizer.check_can_read(&caller, agent_id).is_ok(),
            })
        });
        let shutdown_started = self.shutdown.started().clone().cancelled_owned();
        Ok(stream::iter([Notification::Resync]).chain(readable_notifications).take_until(shutdown_started))
    }

    /// Broadcasts new events. Without receivers, the outbox is drained only when the subscription is renewed.
    pub(crate) async fn poll_outbox(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        state.channels.retain(|_, channel| channel.receiver_count() > 0);
        if self.is_renewal_due(&state) || !state.channels.is_empty() {
            self.renew_if_due(&mut state).await?;
            self.drain_outbox(&state).await?;
        }
        Ok(())
    }

    pub(crate) async fn remove_subscription(&self) -> Result<()> {
        self.store.remove_subscriber(&self.subscriber_name, &self.clock).await
    }

    async fn add_receiver(&self, owner: &Owner) -> Result<broadcast::Receiver<Notification>> {
        let mut state = self.state.lock().await;
        // Events that are already in the outbox precede the resync, so the new receiver must not get them.
        self.renew_if_due(&mut state).await?;
        self.store.fan_out_events(&self.clock).await?;
        self.drain_outbox(&state).await?;
        let channel = state.channels.entry(owner.clone()).or_insert_with(|| broadcast::Sender::new(CHANNEL_CAPACITY));
        Ok(channel.subscribe())
    }

    fn is_renewal_due(&self, state: &BroadcastState) -> bool {
        self.clock.now() >= state.renew_at
    }

    async fn renew_if_due(&self, state: &mut BroadcastState) -> Result<()> {
        if !self.is_renewal_due(state) {
            return Ok(());
        }
        let status = self.store.upsert_subscriber(&self.subscriber_name, &self.clock, Some(SUBSCRIPTION_TTL)).await?;
        // The subscription had expired, so events may have been missed.
        if status == SubscriptionStatus::Created {
            for channel in state.channels.values() {
                channel.send(Notification::Resync).ok();
            }
        }
        state.renew_at = self.clock.compute_deadline(RENEWAL_INTERVAL);
        Ok(())
    }

    async fn drain_outbox(&self, state: &BroadcastState) -> Result<()> {
        loop {
            let deliveries =
                self.store.list_due_deliveries(&self.subscriber_name, self.clock.now(), BATCH_SIZE).await?;
            for delivery in &deliveries {
                if let Some(channel) = state.channels.get(&delivery.owner)
                    && let Some(event) = load_event(&self.store, delivery).await?
                {
                    let json = Json::serialize_infallible(&event);
                    channel.send(Notification::Event { agent_id: event.action.agent_id, json }).ok();
                }
            }
            let is_last_batch = deliveries.len() < BATCH_SIZE;
            let acks = deliveries.into_iter().map(|delivery| (delivery, DeliveryUpdate::Ack));
            self.store.update_deliveries(acks.collect()).await?;
            if is_last_batch {
                return Ok(());
            }
        }
    }
}
