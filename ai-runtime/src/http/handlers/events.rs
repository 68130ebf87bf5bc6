//! The caller's action events, for a page that refreshes on them.

use std::convert::Infallible;

use axum::{
    extract::State,
    response::sse::{Event, KeepAlive, Sse},
};
use futures_util::StreamExt;
use schemars::JsonSchema;

use crate::{
    error::Result,
    events::{EventBroadcaster, Notification},
    http::{sse::EventStream, state::Service},
    types::{ActionEventBody, Caller},
};

/// `resync` comes first, and again when events may have been missed.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used: an event is serialised once for all receivers")]
pub(in crate::http) enum FeedEvent {
    Resync,
    #[serde(untagged)]
    Event(ActionEventBody<'static>),
}

pub(in crate::http) async fn follow_events(
    State(broadcaster): Service<EventBroadcaster>,
    caller: Caller,
) -> Result<EventStream<FeedEvent>> {
    let events = broadcaster.stream_events(caller).await?.map(|notification| {
        Ok::<_, Infallible>(match notification {
            Notification::Resync => Event::default().data(r#"{"type":"resync"}"#),
            Notification::Event { json, .. } => Event::default().data(json.as_str()),
        })
    });
    Ok(EventStream::new(Sse::new(events).keep_alive(KeepAlive::default())))
}
