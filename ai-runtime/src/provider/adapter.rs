//! The trait that a host implements for a provider of its own.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    Echo, MediaCapabilities, ModelRequest, ReplyEvent, ReplyStream, Request, backend::Backend, error::Redactor,
};

/// A client for a model API that is not in the catalog. The runtime adds retries, fallbacks, budgets and the validation
/// of calls.
///
/// ```
/// use ai_runtime::provider::{Adapter, Finish, ModelMessage, ModelRequest, Provider, ReplyEvent, ReplyStream};
/// use futures_util::stream;
///
/// struct RepeatAdapter;
///
/// impl Adapter for RepeatAdapter {
///     fn reply(&self, request: ModelRequest) -> ReplyStream {
///         let user_text = match request.messages.last() {
///             Some(ModelMessage::User(text)) => text.clone(),
///             _ => String::new(),
///         };
///         let end = ReplyEvent::End { finish: Finish::Complete, calls: Vec::new() };
///         Box::pin(stream::iter([Ok(ReplyEvent::Text(user_text)), Ok(end)]))
///     }
/// }
///
/// let builder = ai_runtime::Ai::builder().provider(Provider::custom("repeat", "repeat-1", RepeatAdapter));
/// ```
pub trait Adapter: Send + Sync + 'static {
    /// Streams one step. A stream that does not fail ends with [`ReplyEvent::End`]. It can move between tasks, and
    /// must not block.
    fn reply(&self, request: ModelRequest) -> ReplyStream;

    /// The files that the model accepts natively. The default is [`MediaCapabilities::INLINE`].
    fn media_capabilities(&self) -> MediaCapabilities {
        MediaCapabilities::INLINE
    }
}

/// Converts the borrowed [`Request`] to the owned [`ModelRequest`] that an [`Adapter`] receives.
pub(super) struct AdapterBackend {
    adapter: Arc<dyn Adapter>,
    redactor: Redactor,
}

impl AdapterBackend {
    pub(super) fn new(adapter: Arc<dyn Adapter>, redactor: Redactor) -> Self {
        Self { adapter, redactor }
    }
}

impl Backend for AdapterBackend {
    fn stream_reply(self: Arc<Self>, request: &Request<'_>) -> ReplyStream {
        let reply = self.adapter.reply(request.into());
        let mut tracker = EchoTracker::default();
        let events = reply.flat_map(move |event| {
            let echo = event.as_ref().ok().and_then(|event| tracker.create_missing_echo(event));
            stream::iter(echo.map(Ok).into_iter().chain([event]))
        });
        // Only a vendor's message is redacted. The adapter is responsible for its own.
        let redacted_events = events.map_err(move |error| match error.provider_message() {
            Some(_) => error.redact_and_log(&self.redactor),
            None => error,
        });
        redacted_events.boxed()
    }

    fn media_capabilities(&self) -> MediaCapabilities {
        self.adapter.media_capabilities()
    }
}

/// Reasoning is sent back only to the provider and model that produced it, and a step stores those in its echo. So a
/// reply with reasoning needs an echo, even if the adapter emits none.
#[derive(Default)]
struct EchoTracker {
    has_reasoning: bool,
    has_echo: bool,
}

impl EchoTracker {
    /// Returns an empty echo if one must precede `event`.
    fn create_missing_echo(&mut self, event: &ReplyEvent) -> Option<ReplyEvent> {
        match event {
            ReplyEvent::Reasoning(_) => self.has_reasoning = true,
            ReplyEvent::Echo(_) => self.has_echo = true,
            ReplyEvent::End { .. } if self.has_reasoning && !self.has_echo => {
                return Some(ReplyEvent::Echo(Echo::from_parts(Vec::new())));
            }
            ReplyEvent::End { .. } | ReplyEvent::Text(_) | ReplyEvent::Usage(_) => {}
        }
        None
    }
}
