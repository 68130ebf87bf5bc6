//! The payload of one event, borrowed from its text. Any field may be absent or null. A [`RawValue`] is opaque, and
//! most are sent back unchanged.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    provider::protocol::lenient::{WireText, deserialize_arguments, deserialize_enum, deserialize_list, parse_list},
    types::{Json, Usage},
};

#[derive(Deserialize)]
pub(super) struct Payload<'a> {
    #[serde(rename = "type", default, deserialize_with = "deserialize_enum")]
    pub(super) event_type: Option<EventType>,
    pub(super) output_index: Option<i64>,
    #[serde(borrow)]
    pub(super) item_id: Option<&'a RawValue>,
    #[serde(default)]
    pub(super) delta: WireText<'a>,
    #[serde(default)]
    pub(super) text: WireText<'a>,
    #[serde(default, deserialize_with = "deserialize_arguments")]
    pub(super) arguments: WireText<'a>,
    pub(super) item: Option<Box<OutputItem<'a>>>,
    pub(super) response: Option<Box<FinalResponse<'a>>>,
    pub(super) error: Option<&'a RawValue>,
}

pub(super) enum EventType {
    TextDelta,
    TextDone,
    RefusalDelta,
    ReasoningDelta,
    ArgumentsDelta,
    ArgumentsDone,
    ItemAdded,
    ItemDone,
    /// The last event, with the status that its name implies.
    Terminal(Status),
    Error,
    Other,
}

impl From<&str> for EventType {
    fn from(name: &str) -> Self {
        match name.trim_prefix("response.") {
            "output_text.delta" => Self::TextDelta,
            "output_text.done" => Self::TextDone,
            "refusal.delta" => Self::RefusalDelta,
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => Self::ReasoningDelta,
            "function_call_arguments.delta" => Self::ArgumentsDelta,
            "function_call_arguments.done" => Self::ArgumentsDone,
            "output_item.added" => Self::ItemAdded,
            "output_item.done" => Self::ItemDone,
            status @ ("completed" | "done" | "incomplete" | "failed" | "cancelled") => Self::Terminal(status.into()),
            "error" => Self::Error,
            _ => Self::Other,
        }
    }
}

/// The status of a response or an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Incomplete,
    Failed,
    Other,
}

impl From<&str> for Status {
    fn from(status: &str) -> Self {
        match status {
            "incomplete" => Self::Incomplete,
            "failed" | "cancelled" => Self::Failed,
            _ => Self::Other,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct OutputItem<'a> {
    #[serde(rename = "type", deserialize_with = "deserialize_enum")]
    pub(super) item_type: Option<ItemType>,
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    #[serde(deserialize_with = "deserialize_enum")]
    pub(super) status: Option<Status>,
    pub(super) phase: Option<&'a RawValue>,
    pub(super) call_id: WireText<'a>,
    pub(super) name: WireText<'a>,
    #[serde(deserialize_with = "deserialize_arguments")]
    pub(super) arguments: WireText<'a>,
    /// An array of [`ContentPart`].
    pub(super) content: Option<&'a RawValue>,
    /// An array of [`ContentPart`].
    pub(super) summary: Option<&'a RawValue>,
    pub(super) encrypted_content: Option<&'a RawValue>,
}

impl OutputItem<'_> {
    pub(super) fn is_call(&self) -> bool {
        self.item_type == Some(ItemType::FunctionCall)
    }

    /// A reasoning item in the form that the next request sends back.
    pub(super) fn to_reasoning_input(&self) -> Json {
        Json::serialize_infallible(&ReasoningInput {
            id: self.id,
            summary: parse_list(self.summary),
            content: parse_list(self.content),
            encrypted_content: self.encrypted_content,
        })
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "reasoning")]
struct ReasoningInput<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    summary: Vec<&'a RawValue>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    content: Vec<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encrypted_content: Option<&'a RawValue>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemType {
    FunctionCall,
    Message,
    Reasoning,
    Other,
}

impl From<&str> for ItemType {
    fn from(name: &str) -> Self {
        match name {
            "function_call" => Self::FunctionCall,
            "message" => Self::Message,
            "reasoning" => Self::Reasoning,
            _ => Self::Other,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct ContentPart<'a> {
    #[serde(borrow)]
    pub(super) text: Option<WireText<'a>>,
    #[serde(default)]
    pub(super) refusal: WireText<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct FinalResponse<'a> {
    #[serde(deserialize_with = "deserialize_enum")]
    pub(super) status: Option<Status>,
    #[serde(borrow)]
    pub(super) error: Option<&'a RawValue>,
    pub(super) incomplete_details: Option<IncompleteDetails<'a>>,
    #[serde(deserialize_with = "deserialize_list")]
    pub(super) output: Vec<OutputItem<'a>>,
    pub(super) usage: Option<WireUsage>,
}

#[derive(Deserialize)]
pub(super) struct IncompleteDetails<'a> {
    #[serde(default, borrow)]
    reason: WireText<'a>,
}

impl IncompleteDetails<'_> {
    pub(super) fn is_content_filter(&self) -> bool {
        self.reason.as_str() == "content_filter"
    }
}

#[derive(Deserialize)]
pub(super) struct WireUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}

#[derive(Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl From<WireUsage> for Usage {
    fn from(usage: WireUsage) -> Self {
        Self {
            cached_input_tokens: usage.input_tokens_details.and_then(|details| details.cached_tokens),
            reasoning_tokens: usage.output_tokens_details.and_then(|details| details.reasoning_tokens),
            ..Self::new(usage.input_tokens.unwrap_or(0), usage.output_tokens.unwrap_or(0))
        }
    }
}
