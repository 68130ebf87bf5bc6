//! Events as the UI message stream. Only chunks that both version 6 and version 7 of the client know are used.

use std::{collections::HashSet, ops::Not};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{CardData, request::ContinuedMessage};
use crate::{
    http::sse::FrameBuffer,
    types::{Action, ActionStatus, AgentEvent, Json, StopReason},
};

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[schemars(rename = "UiMessageChunk", description = "The last event's data is `[DONE]` instead.")]
pub(in crate::http) enum Chunk<'a> {
    Start {
        message_id: &'a str,
    },
    StartStep,
    TextStart {
        id: BlockId,
    },
    TextDelta {
        id: BlockId,
        delta: &'a str,
    },
    TextEnd {
        id: BlockId,
    },
    ReasoningStart {
        id: BlockId,
    },
    ReasoningDelta {
        id: BlockId,
        delta: &'a str,
    },
    ReasoningEnd {
        id: BlockId,
    },
    ToolInputAvailable {
        tool_call_id: &'a str,
        tool_name: &'a str,
        input: &'a Json,
    },
    ToolApprovalRequest {
        approval_id: &'a str,
        tool_call_id: &'a str,
    },
    ToolOutputAvailable {
        tool_call_id: &'a str,
        output: &'a Json,
    },
    ToolOutputError {
        tool_call_id: &'a str,
        error_text: &'a str,
    },
    ToolOutputDenied {
        tool_call_id: &'a str,
    },
    DataAiui {
        id: &'a str,
        data: CardData<'a>,
        #[serde(skip_serializing_if = "Not::not")]
        transient: bool,
    },
    FinishStep,
    Finish {
        finish_reason: &'static str,
        message_metadata: Metadata,
    },
    Error {
        error_text: &'a str,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub(in crate::http) struct Metadata {
    stop_reason: StopReason,
}

#[derive(Clone, Copy, JsonSchema)]
#[schemars(inline, with = "String")]
pub(in crate::http) struct BlockId(u32);

impl Serialize for BlockId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum BlockKind {
    Text,
    Reasoning,
}

#[derive(Clone, Copy, PartialEq)]
enum StepState {
    None,
    /// The model is still adding to it.
    Open,
    /// Its results are coming, and the model's next output opens another.
    AwaitingResults,
}

pub(super) struct Encoder {
    message_id: Option<String>,
    /// The calls that the client's message contains.
    call_ids: HashSet<String>,
    step: StepState,
    block: Option<BlockKind>,
    block_id: BlockId,
}

impl Encoder {
    pub(super) fn new(continued: ContinuedMessage) -> Self {
        let ContinuedMessage { message_id, call_ids } = continued;
        Self { message_id, call_ids, step: StepState::None, block: None, block_id: BlockId(0) }
    }

    pub(super) fn encode_event(&mut self, event: AgentEvent, frames: &mut FrameBuffer) {
        match &event {
            AgentEvent::Thread { message_id, .. } => {
                frames.write_json(&Chunk::Start { message_id: self.message_id.as_deref().unwrap_or(message_id) });
            }
            AgentEvent::TextDelta { text } => {
                self.open_step(Some(BlockKind::Text), frames);
                frames.write_json(&Chunk::TextDelta { id: self.block_id, delta: text });
            }
            AgentEvent::ReasoningDelta { text } => {
                self.open_step(Some(BlockKind::Reasoning), frames);
                frames.write_json(&Chunk::ReasoningDelta { id: self.block_id, delta: text });
            }
            AgentEvent::ToolCall { call } => {
                self.open_step(None, frames);
                self.call_ids.insert(call.id.clone());
                frames.write_json(&Chunk::ToolInputAvailable {
                    tool_call_id: &call.id,
                    tool_name: &call.name,
                    input: &call.input,
                });
            }
            AgentEvent::Usage { .. } => self.end_model_output(frames),
            AgentEvent::ToolProposal { call, action } => {
                if self.write_approval_card(&call.id, action, frames) {
                    frames.write_json(&Chunk::ToolApprovalRequest { approval_id: &action.id, tool_call_id: &call.id });
                }
            }
            AgentEvent::ToolResult { call_id, result, is_error, action, .. } => {
                self.end_model_output(frames);
                if action.as_ref().is_none_or(|action| self.write_approval_card(call_id, action, frames)) {
                    let tool_call_id = call_id.as_str();
                    match action.as_ref().map(|action| action.status) {
                        Some(ActionStatus::Cancelled) => frames.write_json(&Chunk::ToolOutputDenied { tool_call_id }),
                        _ if *is_error => frames.write_json(&Chunk::ToolOutputError {
                            tool_call_id,
                            error_text: &extract_error_text(result),
                        }),
                        _ => frames.write_json(&Chunk::ToolOutputAvailable { tool_call_id, output: result }),
                    }
                }
            }
            AgentEvent::UiPart { id, card, .. } => {
                frames.write_json(&Chunk::DataAiui { id, data: CardData::Tool(card), transient: false })
            }
            // A stream that just finishes looks like a whole answer.
            AgentEvent::Truncated { steps, reason } => {
                self.write_error(&AgentEvent::describe_truncation(*steps, reason), frames)
            }
            AgentEvent::Error { message, .. } => self.write_error(message, frames),
            AgentEvent::Done { stop_reason } => self.write_finish(*stop_reason, frames),
        }
    }

    /// Opens a step and a block where they are not open yet.
    fn open_step(&mut self, block: Option<BlockKind>, frames: &mut FrameBuffer) {
        if self.step != StepState::Open {
            self.close_step(frames);
            frames.write_json(&Chunk::StartStep);
            self.step = StepState::Open;
        }
        self.switch_block(block, frames);
    }

    fn end_model_output(&mut self, frames: &mut FrameBuffer) {
        self.switch_block(None, frames);
        if self.step == StepState::Open {
            self.step = StepState::AwaitingResults;
        }
    }

    fn close_step(&mut self, frames: &mut FrameBuffer) {
        self.switch_block(None, frames);
        if std::mem::replace(&mut self.step, StepState::None) != StepState::None {
            frames.write_json(&Chunk::FinishStep);
        }
    }

    fn switch_block(&mut self, next: Option<BlockKind>, frames: &mut FrameBuffer) {
        match std::mem::replace(&mut self.block, next) {
            previous if previous == next => return,
            Some(BlockKind::Text) => frames.write_json(&Chunk::TextEnd { id: self.block_id }),
            Some(BlockKind::Reasoning) => frames.write_json(&Chunk::ReasoningEnd { id: self.block_id }),
            None => {}
        }
        let Some(next) = next else { return };
        self.block_id.0 += 1;
        frames.write_json(&match next {
            BlockKind::Text => Chunk::TextStart { id: self.block_id },
            BlockKind::Reasoning => Chunk::ReasoningStart { id: self.block_id },
        });
    }

    /// Sends an action's card under its id, which replaces the earlier card in place. Returns whether the call is in
    /// the client's current message: if not, the card is transient.
    fn write_approval_card(&self, call_id: &str, action: &Action, frames: &mut FrameBuffer) -> bool {
        let is_current = self.call_ids.contains(call_id);
        frames.write_json(&Chunk::DataAiui {
            id: &action.id,
            data: CardData::from_action(action),
            transient: !is_current,
        });
        is_current
    }

    fn write_error(&mut self, error_text: &str, frames: &mut FrameBuffer) {
        self.close_step(frames);
        frames.write_json(&Chunk::Error { error_text });
    }

    fn write_finish(&mut self, stop_reason: StopReason, frames: &mut FrameBuffer) {
        self.close_step(frames);
        let finish_reason = match stop_reason {
            StopReason::EndTurn => "stop",
            StopReason::AwaitingApproval => "tool-calls",
            StopReason::MaxTokens => "length",
            StopReason::ContentFilter => "content-filter",
            StopReason::Truncated | StopReason::Stopped => "other",
            StopReason::Error => "error",
        };
        frames.write_json(&Chunk::Finish { finish_reason, message_metadata: Metadata { stop_reason } });
        frames.write_literal("data: [DONE]\n\n");
    }
}

/// The message in a result of the form `{"error": "…"}`.
pub(super) fn extract_error_text(result: &Json) -> String {
    let message =
        result.parse::<serde_json::Value>().ok().and_then(|result| Some(result["error"].as_str()?.to_owned()));
    message.unwrap_or_else(|| result.to_string())
}
