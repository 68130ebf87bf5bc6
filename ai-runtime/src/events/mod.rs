//! Delivery of action events from the outbox: to the host's subscribers, and to browsers.

mod broadcast;
mod subscriber;

pub(crate) use self::{
    broadcast::{EventBroadcaster, Notification},
    subscriber::{Subscriber, SubscriberWorker},
};
use crate::{
    error::Result,
    store::{Delivery, Store},
    types::ActionEvent,
};

/// `None` if the action has been erased.
async fn load_event(store: &Store, delivery: &Delivery) -> Result<Option<ActionEvent>> {
    let action = store.find_action(&delivery.owner, &delivery.action_id).await?;
    Ok(action.and_then(|action| ActionEvent::new(&delivery.owner, action)))
}
