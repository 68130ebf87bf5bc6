//! The payload of one event, borrowed from its text. Any field may be absent or null.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::provider::protocol::lenient::{WireText, deserialize_arguments, deserialize_enum};

#[derive(Deserialize)]
pub(super) struct Payload<'a> {
    #[serde(rename = "type", default, deserialize_with = "deserialize_enum")]
    pub(super) event_type: Option<EventType>,
    pub(super) index: Option<i64>,
    #[serde(borrow)]
    pub(super) content_block: Option<Box<ContentBlock<'a>>>,
    pub(super) delta: Option<Delta<'a>>,
    pub(super) message: Option<MessageStart>,
    pub(super) usage: Option<Box<WireUsage>>,
    pub(super) error: Option<&'a RawValue>,
}

pub(super) enum EventType {
    MessageStart,
    MessageDelta,
    MessageStop,
    ContentBlockStart,
    ContentBlockDelta,
    Error,
    Other,
}

impl From<&str> for EventType {
    fn from(name: &str) -> Self {
        match name {
            "content_block_delta" => Self::ContentBlockDelta,
            "content_block_start" => Self::ContentBlockStart,
            "message_start" => Self::MessageStart,
            "message_delta" => Self::MessageDelta,
            "message_stop" => Self::MessageStop,
            "error" => Self::Error,
            _ => Self::Other,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ContentBlock<'a> {
    #[serde(rename = "type", deserialize_with = "deserialize_enum")]
    pub(super) block_type: Option<BlockType>,
    #[serde(borrow)]
    pub(super) text: WireText<'a>,
    pub(super) thinking: WireText<'a>,
    pub(super) signature: WireText<'a>,
    /// Redacted reasoning, which is sent back unchanged.
    pub(super) data: Option<&'a RawValue>,
    pub(super) id: WireText<'a>,
    pub(super) name: WireText<'a>,
    #[serde(deserialize_with = "deserialize_arguments")]
    pub(super) input: WireText<'a>,
}

pub(super) enum BlockType {
    Text,
    Thinking,
    RedactedThinking,
    ToolUse,
    Other,
}

impl From<&str> for BlockType {
    fn from(name: &str) -> Self {
        match name {
            "text" => Self::Text,
            "thinking" => Self::Thinking,
            "redacted_thinking" => Self::RedactedThinking,
            "tool_use" => Self::ToolUse,
            _ => Self::Other,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Delta<'a> {
    #[serde(borrow)]
    pub(super) text: WireText<'a>,
    pub(super) thinking: WireText<'a>,
    pub(super) signature: WireText<'a>,
    pub(super) partial_json: WireText<'a>,
    #[serde(deserialize_with = "deserialize_enum")]
    pub(super) stop_reason: Option<StopReason>,
}

pub(super) enum StopReason {
    TokenLimit,
    Refusal,
    Other,
}

impl From<&str> for StopReason {
    fn from(reason: &str) -> Self {
        match reason {
            "max_tokens" | "model_context_window_exceeded" => Self::TokenLimit,
            "refusal" => Self::Refusal,
            _ => Self::Other,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct MessageStart {
    pub(super) usage: Option<Box<WireUsage>>,
}

/// Boxed in its parents, because it arrives twice and they are moved for each token.
#[derive(Default, Deserialize)]
pub(super) struct WireUsage {
    /// Excludes the tokens that were read from or written to the cache.
    pub(super) input_tokens: Option<u64>,
    pub(super) cache_read_input_tokens: Option<u64>,
    pub(super) cache_creation_input_tokens: Option<u64>,
    pub(super) output_tokens: Option<u64>,
    pub(super) output_tokens_details: Option<TokenDetails>,
}

#[derive(Deserialize)]
pub(super) struct TokenDetails {
    pub(super) thinking_tokens: Option<u64>,
}
