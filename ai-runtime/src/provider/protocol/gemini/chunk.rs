//! The payload of one event, borrowed from its text. Any field may be absent or null.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    provider::protocol::lenient::{WireText, deserialize_arguments, deserialize_enum},
    types::Usage,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Chunk<'a> {
    #[serde(borrow)]
    pub(super) candidates: Option<Vec<Candidate<'a>>>,
    pub(super) prompt_feedback: Option<PromptFeedback<'a>>,
    pub(super) usage_metadata: Option<WireUsage>,
    pub(super) error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Candidate<'a> {
    #[serde(borrow)]
    pub(super) content: Option<Content<'a>>,
    #[serde(default, deserialize_with = "deserialize_enum")]
    pub(super) finish_reason: Option<FinishReason>,
}

pub(super) enum FinishReason {
    Unspecified,
    Stop,
    Length,
    ContentFilter,
    /// Any other reason, such as `MALFORMED_FUNCTION_CALL`.
    Aborted(Box<str>),
}

impl From<&str> for FinishReason {
    fn from(reason: &str) -> Self {
        match reason {
            "FINISH_REASON_UNSPECIFIED" => Self::Unspecified,
            "STOP" => Self::Stop,
            "MAX_TOKENS" | "CONTINUATION" => Self::Length,
            "SAFETY"
            | "RECITATION"
            | "LANGUAGE"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "MODEL_ARMOR"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION" => Self::ContentFilter,
            _ => Self::Aborted(reason.into()),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Content<'a> {
    #[serde(borrow)]
    pub(super) parts: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Part<'a> {
    #[serde(default, borrow)]
    pub(super) text: WireText<'a>,
    pub(super) thought: Option<bool>,
    #[serde(default)]
    pub(super) thought_signature: WireText<'a>,
    /// Boxed, because a part is moved for each token.
    pub(super) function_call: Option<Box<FunctionCall<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct FunctionCall<'a> {
    #[serde(borrow)]
    pub(super) id: WireText<'a>,
    pub(super) name: WireText<'a>,
    #[serde(deserialize_with = "deserialize_arguments")]
    pub(super) args: WireText<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PromptFeedback<'a> {
    #[serde(default, borrow)]
    block_reason: WireText<'a>,
}

impl PromptFeedback<'_> {
    pub(super) fn is_blocked(&self) -> bool {
        !self.block_reason.is_empty() && !self.block_reason.ends_with("UNSPECIFIED")
    }
}

/// Cumulative counts. A zero is omitted.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WireUsage {
    prompt_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
}

impl WireUsage {
    pub(super) fn to_usage(&self) -> Option<Usage> {
        let input_tokens = self.prompt_token_count?;
        let output_tokens =
            self.candidates_token_count.unwrap_or(0).saturating_add(self.thoughts_token_count.unwrap_or(0));
        Some(Usage {
            cached_input_tokens: self.cached_content_token_count,
            reasoning_tokens: self.thoughts_token_count,
            ..Usage::new(input_tokens, output_tokens)
        })
    }
}
