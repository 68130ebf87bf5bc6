use std::ops::{AddAssign, Not};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Card, Json};
use crate::error::{Error, ErrorCode};

/// An event of a run. Its JSON is a line of the plain event stream.
///
/// [`Thread`](Self::Thread) comes first and [`Done`](Self::Done) last, always.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum AgentEvent {
    /// The run has started.
    Thread {
        /// The conversation's id.
        thread_id: String,
        /// The id of the assistant's message in the transcript.
        message_id: String,
    },
    /// More of the answer.
    TextDelta {
        /// The new text.
        text: String,
    },
    /// More of the model's reasoning.
    ReasoningDelta {
        /// The new text.
        text: String,
    },
    /// The model called a tool. A result or a proposal follows.
    ToolCall {
        /// The call.
        call: ToolCall,
    },
    /// A step's token usage. It precedes that step's results.
    Usage {
        /// The step's tokens.
        usage: Usage,
    },
    /// A call has its result.
    ToolResult {
        /// The call's id.
        call_id: String,
        /// The tool's id.
        name: String,
        /// What the tool returned, or `{"error": "…"}`.
        result: Json,
        /// Whether the call did not succeed.
        #[serde(skip_serializing_if = "Not::not")]
        is_error: bool,
        /// For a mutation, its action in its final state.
        #[serde(skip_serializing_if = "Option::is_none")]
        action: Option<Box<Action>>,
    },
    /// A mutation waits for the user.
    ToolProposal {
        /// The call.
        call: ToolCall,
        /// The pending action.
        action: Box<Action>,
    },
    /// A tool showed a card.
    UiPart {
        /// The card's id, which is the same whenever it is sent again.
        id: String,
        /// The call that showed it.
        call_id: String,
        /// The card.
        #[serde(flatten)]
        card: Card,
    },
    /// The run reached a limit while the model still had work to do.
    Truncated {
        /// The steps that were taken.
        steps: u32,
        /// The limit: `max_steps` or `budget_exceeded`.
        reason: &'static str,
    },
    /// The run failed.
    Error {
        /// A sentence for the user.
        message: String,
        /// The kind of failure.
        code: ErrorCode,
    },
    /// The run is over, and the conversation is free for the next.
    Done {
        /// Why it ended.
        stop_reason: StopReason,
    },
}

impl AgentEvent {
    /// [`Truncated`](Self::Truncated) as a sentence, for protocols that have only errors.
    pub(crate) fn describe_truncation(steps: u32, reason: &str) -> String {
        match reason {
            "budget_exceeded" => "Today's budget of tokens ran out before the assistant was done".to_owned(),
            _ => format!("The assistant reached its step limit ({steps}) before it was done"),
        }
    }
}

impl From<Error> for AgentEvent {
    fn from(error: Error) -> Self {
        Self::Error { message: error.to_string(), code: error.code() }
    }
}

/// A call that the model made.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolCall {
    /// The framework's id for the call. Providers omit and repeat theirs.
    pub id: String,
    /// The tool's id, or the name as the model spelled it when there is no such tool.
    pub name: String,
    /// The arguments; their text as a string when it is not JSON.
    pub input: Json,
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model finished its answer.
    EndTurn,
    /// Proposals wait for the user.
    AwaitingApproval,
    /// The step limit or the day's budget was reached.
    Truncated,
    /// The model reached its output limit.
    MaxTokens,
    /// The model or its provider refused.
    ContentFilter,
    /// The client went away.
    Stopped,
    /// Something failed.
    Error,
}

/// Tokens that the model read and wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that came from the provider's cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
    /// The part of the output that was reasoning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// Whether the provider gave no figures, so that these were worked out from the length of the text.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub estimated: bool,
}

impl Usage {
    /// The figures that a provider reported.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let sum = |left: Option<u64>, right: Option<u64>| left.into_iter().chain(right).reduce(u64::saturating_add);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_input_tokens = sum(self.cached_input_tokens, other.cached_input_tokens);
        self.reasoning_tokens = sum(self.reasoning_tokens, other.reasoning_tokens);
        self.estimated = self.estimated || other.estimated;
    }
}
