//! The events of a model's reply.

use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};

use super::ProviderError;
use crate::types::{Echo, Usage};

/// The events of one reply. Dropping the stream must cancel the request.
pub type ReplyStream = BoxStream<'static, Result<ReplyEvent, ProviderError>>;

/// One event of a reply.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ReplyEvent {
    /// A delta of the text.
    Text(String),
    /// A delta of the reasoning.
    Reasoning(String),
    /// The cumulative token counts. The last event wins. Without one, the counts are estimated.
    Usage(Usage),
    /// Data that is stored with the step, and sent back only to this provider and model.
    Echo(Echo),
    /// The last event. Calls arrive only here, so a truncated stream cannot run one.
    End {
        /// The finish reason.
        finish: Finish,
        /// The calls, in order.
        calls: Vec<RawCall>,
    },
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model finished, with or without calls.
    Complete,
    /// The model reached the output limit. None of its calls runs.
    Length,
    /// The model refused, or a content filter blocked the reply. None of its calls runs.
    ContentFilter,
}

/// An unvalidated tool call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawCall {
    /// The tool's id or wire name.
    pub name: String,
    /// The arguments as text, which may be invalid JSON.
    pub arguments: String,
}
