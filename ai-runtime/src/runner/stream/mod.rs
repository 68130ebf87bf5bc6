//! The path of a chat's events from its run to its clients.

mod channel;
mod events;
mod replay;
mod replay_registry;

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

pub use self::events::Events;
pub(super) use self::replay_registry::ReplayRegistry;
use self::{channel::ChannelSink, replay::ReplayWriter};
use crate::{error::Error, execution::EventSink};

/// The run's end of an [`Events`] stream.
pub(super) struct ChatStream {
    sink: ChatSink,
    error: Arc<OnceLock<Error>>,
}

enum ChatSink {
    Attached(ChannelSink),
    Detached(ReplayWriter),
}

impl ChatStream {
    /// Unless `is_detached`, dropping the [`Events`] cancels `stop`.
    pub(super) fn new(stop: &CancellationToken, is_detached: bool) -> (Self, Events) {
        let (sink, events) = if is_detached {
            let writer = ReplayWriter::new();
            let events = Events::new(writer.create_reader().follow_run());
            (ChatSink::Detached(writer), events)
        } else {
            let (sink, receiver) = ChannelSink::new(stop.clone());
            (ChatSink::Attached(sink), Events::new(receiver))
        };
        (Self { sink, error: events.error_slot().clone() }, events)
    }

    pub(super) fn sink(&self) -> &dyn EventSink {
        match &self.sink {
            ChatSink::Attached(sink) => sink,
            ChatSink::Detached(writer) => writer,
        }
    }

    /// `None` unless the run is detached.
    pub(super) fn replay_writer(&self) -> Option<&ReplayWriter> {
        match &self.sink {
            ChatSink::Attached(_) => None,
            ChatSink::Detached(writer) => Some(writer),
        }
    }

    /// Emits the error's event, and keeps the error itself, with its source, for an in-process caller.
    pub(super) async fn emit_error(&self, error: Error) {
        self.error.set(error.clone()).ok();
        self.sink().emit(error.into()).await;
    }
}
