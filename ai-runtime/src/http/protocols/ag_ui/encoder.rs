//! Events as AG-UI's.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    http::sse::FrameBuffer,
    types::{Action, AgentEvent, Card, Json, StopReason, TimestampSchema, Usage, new_id},
};

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub(in crate::http) enum AgUiEvent<'a> {
    RunStarted { thread_id: &'a str, run_id: &'a str },
    TextMessageStart { message_id: &'a str, role: &'a str },
    TextMessageContent { message_id: &'a str, delta: &'a str },
    TextMessageEnd { message_id: &'a str },
    ReasoningStart { message_id: &'a str },
    ReasoningMessageStart { message_id: &'a str, role: &'a str },
    ReasoningMessageContent { message_id: &'a str, delta: &'a str },
    ReasoningMessageEnd { message_id: &'a str },
    ReasoningEnd { message_id: &'a str },
    ToolCallStart { tool_call_id: &'a str, tool_call_name: &'a str, parent_message_id: &'a str },
    ToolCallArgs { tool_call_id: &'a str, delta: &'a str },
    ToolCallEnd { tool_call_id: &'a str },
    ToolCallResult { message_id: &'a str, tool_call_id: &'a str, content: &'a str },
    ActivitySnapshot { message_id: &'a str, activity_type: &'a str, content: &'a Json },
    RunFinished { thread_id: &'a str, run_id: &'a str, outcome: RunOutcome<'a>, result: RunResult, usage: [Usage; 1] },
    RunError { message: &'a str, code: &'a Value },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
#[schemars(inline)]
pub(in crate::http) enum RunOutcome<'a> {
    Success,
    Cancelled,
    Interrupt { interrupts: Vec<Interrupt<'a>> },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub(in crate::http) struct Interrupt<'a> {
    id: &'a str,
    reason: &'a str,
    message: &'a str,
    tool_call_id: &'a str,
    #[schemars(with = "TimestampSchema")]
    expires_at: Timestamp,
    response_schema: Value,
    metadata: Proposal<'a>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Proposal<'a> {
    action: &'a Action,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub(in crate::http) struct RunResult {
    stop_reason: StopReason,
}

enum OpenBlock {
    Text(String),
    Reasoning(String),
}

#[derive(Default)]
pub(super) struct Encoder {
    thread_id: String,
    run_id: String,
    block: Option<OpenBlock>,
    /// The assistant's message that this step's calls belong to.
    parent_message_id: Option<String>,
    /// By their calls' ids.
    proposals: Vec<(String, Box<Action>)>,
    usage: Usage,
    /// Nothing may follow an error, so it waits for the end.
    pending_error: Option<(String, Value)>,
}

impl Encoder {
    pub(super) fn new(run_id: String) -> Self {
        Self { run_id, ..Self::default() }
    }

    pub(super) fn encode_event(&mut self, event: AgentEvent, frames: &mut FrameBuffer) {
        match (&event, &self.block) {
            (AgentEvent::TextDelta { .. }, Some(OpenBlock::Text(_)))
            | (AgentEvent::ReasoningDelta { .. }, Some(OpenBlock::Reasoning(_))) => {}
            _ => self.switch_block(&event, frames),
        }
        let message_id = self.block.as_ref().map_or("", |(OpenBlock::Text(id) | OpenBlock::Reasoning(id))| id);
        match event {
            AgentEvent::Thread { thread_id, .. } => {
                self.thread_id = thread_id;
                frames.write_json(&AgUiEvent::RunStarted { thread_id: &self.thread_id, run_id: &self.run_id });
            }
            AgentEvent::TextDelta { text } => {
                frames.write_json(&AgUiEvent::TextMessageContent { message_id, delta: &text })
            }
            AgentEvent::ReasoningDelta { text } => {
                frames.write_json(&AgUiEvent::ReasoningMessageContent { message_id, delta: &text })
            }
            AgentEvent::ToolCall { call } => {
                let tool_call_id = &*call.id;
                let parent_message_id = self.parent_message_id.get_or_insert_with(|| new_id("msg"));
                frames.write_json(&AgUiEvent::ToolCallStart {
                    tool_call_id,
                    tool_call_name: &call.name,
                    parent_message_id,
                });
                frames.write_json(&AgUiEvent::ToolCallArgs { tool_call_id, delta: call.input.as_str() });
                frames.write_json(&AgUiEvent::ToolCallEnd { tool_call_id });
            }
            AgentEvent::Usage { usage } => {
                self.usage += usage;
                self.parent_message_id = None;
            }
            AgentEvent::ToolProposal { call, action } => {
                write_approval(&action, frames);
                self.proposals.push((call.id, action));
            }
            AgentEvent::ToolResult { call_id, result, action, .. } => {
                let message_id = &format!("{call_id}-result");
                frames.write_json(&AgUiEvent::ToolCallResult {
                    message_id,
                    tool_call_id: &call_id,
                    content: result.as_str(),
                });
                if let Some(action) = action {
                    write_approval(&action, frames);
                }
            }
            AgentEvent::UiPart { id, card, .. } => write_activity(&id, &card, frames),
            AgentEvent::Truncated { steps, reason } => {
                self.pending_error = Some((AgentEvent::describe_truncation(steps, reason), json!(reason)));
            }
            AgentEvent::Error { message, code } => self.pending_error = Some((message, json!(code))),
            AgentEvent::Done { stop_reason } => self.write_finish(stop_reason, frames),
        }
    }

    /// Closes the open block, and opens one if `next` is a delta.
    fn switch_block(&mut self, next: &AgentEvent, frames: &mut FrameBuffer) {
        match &self.block.take() {
            Some(OpenBlock::Text(message_id)) => frames.write_json(&AgUiEvent::TextMessageEnd { message_id }),
            Some(OpenBlock::Reasoning(message_id)) => {
                frames.write_json(&AgUiEvent::ReasoningMessageEnd { message_id });
                frames.write_json(&AgUiEvent::ReasoningEnd { message_id });
            }
            None => {}
        }
        if let AgentEvent::TextDelta { .. } = next {
            let message_id = self.parent_message_id.insert(new_id("msg"));
            frames.write_json(&AgUiEvent::TextMessageStart { message_id, role: "assistant" });
            self.block = Some(OpenBlock::Text(message_id.clone()));
        } else if let AgentEvent::ReasoningDelta { .. } = next {
            let message_id = new_id("msg");
            frames.write_json(&AgUiEvent::ReasoningStart { message_id: &message_id });
            frames.write_json(&AgUiEvent::ReasoningMessageStart { message_id: &message_id, role: "reasoning" });
            self.block = Some(OpenBlock::Reasoning(message_id));
        }
    }

    fn write_finish(&self, stop_reason: StopReason, frames: &mut FrameBuffer) {
        if let Some((message, code)) = &self.pending_error {
            return frames.write_json(&AgUiEvent::RunError { message, code });
        }
        let interrupts = self.proposals.iter().map(|(tool_call_id, action)| Interrupt {
            id: &action.id,
            reason: "tool_call",
            message: &action.preview.summary,
            tool_call_id,
            expires_at: action.expires_at,
            response_schema: json!({
                "type": "object",
                "required": ["approved"],
                "properties": { "approved": { "type": "boolean" }, "reason": { "type": "string" } },
            }),
            metadata: Proposal { action },
        });
        let outcome = match stop_reason {
            _ if !self.proposals.is_empty() => RunOutcome::Interrupt { interrupts: interrupts.collect() },
            StopReason::Stopped => RunOutcome::Cancelled,
            _ => RunOutcome::Success,
        };
        // The client warns of a field that it does not know.
        let usage = [Usage { estimated: false, ..self.usage }];
        let Self { thread_id, run_id, .. } = self;
        frames.write_json(&AgUiEvent::RunFinished {
            thread_id,
            run_id,
            outcome,
            result: RunResult { stop_reason },
            usage,
        });
    }
}

/// Under the action's id, which replaces its earlier card in place.
fn write_approval(action: &Action, frames: &mut FrameBuffer) {
    write_activity(&action.id, &Card::new(Card::APPROVAL, action), frames);
}

fn write_activity(message_id: &str, card: &Card, frames: &mut FrameBuffer) {
    let is_object = card.payload.as_str().starts_with('{');
    let content =
        &if is_object { card.payload.clone() } else { Json::serialize_infallible(&json!({ "value": card.payload })) };
    frames.write_json(&AgUiEvent::ActivitySnapshot { message_id, activity_type: &card.component_id, content });
}
