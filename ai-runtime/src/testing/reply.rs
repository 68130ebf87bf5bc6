use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::provider::{Finish, ProviderError, RawCall, ReplyEvent, ReplyStream};

/// One step of a [`ScriptedModel`](super::ScriptedModel).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Reply {
    text: String,
    calls: Vec<RawCall>,
    stream_outcome: StreamOutcome,
}

#[derive(Debug, Clone, Default)]
enum StreamOutcome {
    #[default]
    Complete,
    Truncated,
    Error(String),
    Pending,
}

impl Reply {
    /// Replies with `text`.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Calls the tool with this id. A JSON string is sent as the arguments' raw text, to test malformed ones.
    pub fn call(tool_id: &str, arguments: Value) -> Self {
        Self::default().and_call(tool_id, arguments)
    }

    /// Makes another call in the same step.
    pub fn and_call(mut self, tool_id: &str, arguments: Value) -> Self {
        let arguments = if let Value::String(text) = arguments { text } else { arguments.to_string() };
        self.calls.push(RawCall { name: tool_id.to_owned(), arguments });
        self
    }

    /// Ends at the output limit.
    pub fn then_cut_off(self) -> Self {
        Self { stream_outcome: StreamOutcome::Truncated, ..self }
    }

    /// Ends with a provider error.
    pub fn then_fail(self, message: impl Into<String>) -> Self {
        Self { stream_outcome: StreamOutcome::Error(message.into()), ..self }
    }

    /// Never ends, until the run is stopped.
    pub fn then_hang(self) -> Self {
        Self { stream_outcome: StreamOutcome::Pending, ..self }
    }

    pub(super) fn into_events(self) -> ReplyStream {
        let text_events: Vec<_> =
            self.text.split_inclusive(' ').map(|word| Ok(ReplyEvent::Text(word.to_owned()))).collect();
        let last_event = match self.stream_outcome {
            StreamOutcome::Complete => Ok(ReplyEvent::End { finish: Finish::Complete, calls: self.calls }),
            StreamOutcome::Truncated => Ok(ReplyEvent::End { finish: Finish::Length, calls: self.calls }),
            StreamOutcome::Error(message) => Err(ProviderError::new(message)),
            StreamOutcome::Pending => return stream::iter(text_events).chain(stream::pending()).boxed(),
        };
        stream::iter(text_events.into_iter().chain([last_event])).boxed()
    }
}
