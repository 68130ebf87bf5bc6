//! The interface of a protocol's decoder, and the server-sent event that it receives.

use serde::Deserialize;
use sse_stream::Sse;

use super::{Result, response_builder::ResponseBuilder};
use crate::provider::{ProviderError, ProviderErrorKind};

/// The data of the last event of an OpenAI stream.
pub(super) const DONE_MARKER: &str = "[DONE]";

pub(super) trait Decoder: Send {
    fn decode_event(&mut self, event: SseEvent<'_>, response: &mut ResponseBuilder) -> Result<StreamStatus>;

    /// Called after the last event, to add any buffered data to `response`.
    fn flush(&mut self, _response: &mut ResponseBuilder) {}
}

/// Whether more events can follow the one that was just decoded.
pub(super) enum StreamStatus {
    Open,
    Ended,
}

/// A server-sent event with non-empty data.
#[derive(Clone, Copy)]
pub(super) struct SseEvent<'a> {
    pub(super) name: Option<&'a str>,
    pub(super) data: &'a str,
}

impl<'a> SseEvent<'a> {
    /// Returns `None` for an event without data, and an error for an event named `error`.
    pub(super) fn from_sse(sse: &'a Sse) -> Result<Option<Self>> {
        let event = Self { name: sse.event.as_deref(), data: sse.data.as_deref().unwrap_or_default().trim() };
        if event.name == Some("error") {
            return Err(event.to_error());
        }
        Ok((!event.data.is_empty()).then_some(event))
    }

    /// Parses the data as `T`.
    ///
    /// Servers add events under names of their own, and those are skipped if they do not parse. A parse failure is an
    /// error only if the event has the default name or `is_protocol_event` accepts its name.
    pub(super) fn parse_data<T: Deserialize<'a>>(self, is_protocol_event: fn(&str) -> bool) -> Result<Option<T>> {
        let error = match serde_json::from_str(self.data) {
            Ok(payload) => return Ok(payload),
            Err(error) => error,
        };
        let is_custom_event = self.name.is_some_and(|name| name != "message" && !is_protocol_event(name));
        if is_custom_event || self.data == DONE_MARKER {
            return Ok(None);
        }
        let kind = if error.is_eof() { ProviderErrorKind::Disconnected } else { ProviderErrorKind::Other };
        let message = format!("The provider sent a truncated or malformed event (column {})", error.column());
        Err(ProviderError::with_kind(kind, message))
    }

    pub(super) fn to_error(self) -> ProviderError {
        ProviderError::from_stream_payload(self.data)
    }
}
