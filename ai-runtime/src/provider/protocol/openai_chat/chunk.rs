//! The payload of one event, borrowed from its text. Any field may be absent or null.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    provider::protocol::lenient::{TextOrList, WireText, deserialize_arguments, deserialize_enum},
    types::Usage,
};

#[derive(Deserialize)]
pub(super) struct Chunk<'a> {
    #[serde(borrow)]
    pub(super) choices: Option<Vec<Choice<'a>>>,
    pub(super) usage: Option<Box<WireUsage>>,
    pub(super) x_groq: Option<GroqExtension>,
    pub(super) error: Option<&'a RawValue>,
    /// Only an error has a top-level `message`.
    pub(super) message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct GroqExtension {
    pub(super) usage: Option<Box<WireUsage>>,
}

#[derive(Deserialize)]
pub(super) struct Choice<'a> {
    #[serde(borrow)]
    pub(super) delta: Option<Delta<'a>>,
    #[serde(default, deserialize_with = "deserialize_enum")]
    pub(super) finish_reason: Option<FinishReason>,
    /// The finish reason of OpenRouter's upstream provider.
    #[serde(default, deserialize_with = "deserialize_enum")]
    pub(super) native_finish_reason: Option<FinishReason>,
    pub(super) error: Option<&'a RawValue>,
    /// Moonshot reports usage in the choice.
    pub(super) usage: Option<Box<WireUsage>>,
}

pub(super) enum FinishReason {
    /// Includes every unknown reason.
    Stop,
    Length,
    ContentFilter,
    /// The details are in [`Choice::error`].
    Error,
    /// The server aborted the generation for this reason. Sent by DeepSeek, GLM, vLLM and Gemini.
    Aborted(Box<str>),
}

impl From<&str> for FinishReason {
    fn from(reason: &str) -> Self {
        if reason == "error" {
            return Self::Error;
        }
        match reason.to_ascii_lowercase().as_str() {
            "length" | "model_length" | "max_tokens" | "max_output_tokens" | "model_context_window_exceeded" => {
                Self::Length
            }
            "content_filter" | "refusal" | "safety" | "sensitive" => Self::ContentFilter,
            "insufficient_system_resource" | "network_error" | "abort" | "malformed_function_call" => {
                Self::Aborted(reason.into())
            }
            _ => Self::Stop,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Delta<'a> {
    #[serde(default, borrow)]
    pub(super) content: TextOrList<'a, ContentPart<'a>>,
    #[serde(default)]
    pub(super) refusal: WireText<'a>,
    #[serde(default)]
    pub(super) reasoning_content: WireText<'a>,
    #[serde(default)]
    pub(super) reasoning: WireText<'a>,
    /// Fragments of OpenRouter's signed reasoning, which is sent back with all its fields.
    pub(super) reasoning_details: Option<&'a RawValue>,
    pub(super) tool_calls: Option<Vec<CallFragment<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct ContentPart<'a> {
    #[serde(default, borrow)]
    pub(super) text: WireText<'a>,
    #[serde(default)]
    pub(super) thinking: TextOrList<'a, ThinkingPart<'a>>,
}

#[derive(Deserialize)]
pub(super) struct ThinkingPart<'a> {
    #[serde(default, borrow)]
    pub(super) text: WireText<'a>,
}

#[derive(Deserialize)]
pub(super) struct CallFragment<'a> {
    pub(super) index: Option<i64>,
    #[serde(default, borrow)]
    pub(super) id: WireText<'a>,
    pub(super) function: Option<FunctionFragment<'a>>,
    /// Contains Gemini's thought signature.
    pub(super) extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
pub(super) struct FunctionFragment<'a> {
    #[serde(default, borrow)]
    pub(super) name: WireText<'a>,
    #[serde(default, deserialize_with = "deserialize_arguments")]
    pub(super) arguments: WireText<'a>,
}

/// Boxed in its parents, because it arrives once and they are moved for each token.
#[derive(Deserialize)]
pub(super) struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    /// DeepSeek's name for cached tokens.
    prompt_cache_hit_tokens: Option<u64>,
    prompt_tokens_details: Option<TokenDetails>,
    completion_tokens_details: Option<TokenDetails>,
}

#[derive(Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl WireUsage {
    pub(super) fn to_usage(&self) -> Option<Usage> {
        let input_tokens = self.prompt_tokens?;
        let completion_tokens = self.completion_tokens.unwrap_or(0);
        let reasoning_tokens = self.completion_tokens_details.as_ref().and_then(|details| details.reasoning_tokens);
        let cached_tokens = self.prompt_tokens_details.as_ref().and_then(|details| details.cached_tokens);
        // xAI excludes reasoning from `completion_tokens`, which is detectable only from `total_tokens`.
        let combined_tokens = completion_tokens.saturating_add(reasoning_tokens.unwrap_or(0));
        let excludes_reasoning = self.total_tokens == Some(input_tokens.saturating_add(combined_tokens));
        Some(Usage {
            input_tokens,
            output_tokens: if excludes_reasoning { combined_tokens } else { completion_tokens },
            cached_input_tokens: cached_tokens.or(self.prompt_cache_hit_tokens),
            reasoning_tokens,
            estimated: false,
        })
    }
}
