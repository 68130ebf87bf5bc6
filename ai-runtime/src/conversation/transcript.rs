//! The log as messages, in the state that a client would have reached by following the stream.

use crate::types::{AgentEvent, Log, Message, MessagePart, Part, Role, StepCall, Turn, Usage, UserMessage};

pub(super) fn build_messages(log: &Log) -> Vec<Message> {
    let messages =
        log.turns.iter().flat_map(|turn| [build_user_message(&turn.user), build_assistant_message(log, turn)]);
    messages.filter(|message| !message.parts.is_empty()).collect()
}

fn build_user_message(message: &UserMessage) -> Message {
    let mut parts: Vec<_> = message.files.iter().map(|reference| MessagePart::File(reference.file.clone())).collect();
    if !message.text.is_empty() {
        parts.push(MessagePart::Text(message.text.clone()));
    }
    Message { id: message.id.clone(), role: Role::User, parts, usage: None }
}

fn build_assistant_message(log: &Log, turn: &Turn) -> Message {
    let mut parts = Vec::new();
    let mut usage = Usage::default();
    for step in &turn.steps {
        usage += step.usage;
        if !step.parts.is_empty() {
            parts.push(MessagePart::StepStart);
        }
        for part in &step.parts {
            match part {
                Part::Text(text) => parts.push(MessagePart::Text(text.clone())),
                Part::Reasoning(text) => parts.push(MessagePart::Reasoning(text.clone())),
                Part::Call(step_call) => parts.extend(build_call_parts(log, step_call)),
            }
        }
    }
    Message { id: turn.user.reply_id.clone(), role: Role::Assistant, parts, usage: Some(usage) }
}

fn build_call_parts(log: &Log, step_call: &StepCall) -> impl Iterator<Item = MessagePart> {
    log.build_status_events(step_call).into_iter().filter_map(|event| match event {
        AgentEvent::ToolProposal { call, action } => {
            Some(MessagePart::ToolCall { call, result: None, is_error: false, action: Some(action) })
        }
        AgentEvent::ToolResult { result, is_error, action, .. } => {
            Some(MessagePart::ToolCall { call: step_call.call.clone(), result: Some(result), is_error, action })
        }
        AgentEvent::UiPart { id, card, .. } => Some(MessagePart::Card { id, card }),
        _ => None,
    })
}
