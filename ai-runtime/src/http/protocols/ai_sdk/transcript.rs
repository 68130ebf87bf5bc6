//! A transcript as UI messages.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CardData, encoder::extract_error_text};
use crate::types::{Action, ActionStatus, Conversation, Json, Message, MessagePart, Role, ToolCall, Transcript, Usage};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Transcript")]
pub(in crate::http) struct UiTranscript {
    conversation: Conversation,
    messages: Vec<UiMessage>,
    /// Whether the last answer is still being written.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct UiMessage {
    id: String,
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
    parts: Vec<Json>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Metadata {
    usage: Usage,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum UiPart<'a> {
    StepStart,
    Text {
        text: &'a str,
    },
    Reasoning {
        text: &'a str,
    },
    File {
        #[serde(rename = "mediaType")]
        media_type: &'a str,
        filename: &'a str,
        url: String,
    },
    DataAiui {
        id: &'a str,
        data: CardData<'a>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolPart<'a> {
    r#type: String,
    tool_call_id: &'a str,
    input: &'a Json,
    #[serde(flatten)]
    state: ToolState<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<Approval<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum ToolState<'a> {
    InputAvailable,
    ApprovalRequested,
    OutputAvailable { output: &'a Json },
    OutputError { error_text: String },
    OutputDenied,
}

#[derive(Serialize)]
struct Approval<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    approved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl UiTranscript {
    /// `route_prefix` is the path under which the router is nested, for the URLs of files.
    pub(in crate::http) fn new(transcript: Transcript, route_prefix: &str) -> Self {
        let Transcript { conversation, messages, is_running, next_cursor } = transcript;
        let messages = messages.into_iter().map(|message| convert_message(message, route_prefix)).collect();
        Self { conversation, messages, running: is_running, next_cursor }
    }
}

fn convert_message(message: Message, route_prefix: &str) -> UiMessage {
    let mut parts = Vec::new();
    for part in &message.parts {
        let ui_part = match part {
            MessagePart::StepStart => UiPart::StepStart,
            MessagePart::Text(text) => UiPart::Text { text },
            MessagePart::Reasoning(text) => UiPart::Reasoning { text },
            MessagePart::File(file) => {
                let url = format!("{route_prefix}/attachments/{}", file.id);
                UiPart::File { media_type: &file.media_type, filename: &file.file_name, url }
            }
            MessagePart::Card { id, card } => UiPart::DataAiui { id, data: CardData::Tool(card) },
            MessagePart::ToolCall { call, result, is_error, action } => {
                parts.push(Json::serialize_infallible(&build_tool_part(
                    call,
                    result.as_ref(),
                    *is_error,
                    action.as_deref(),
                )));
                let Some(action) = action else { continue };
                UiPart::DataAiui { id: &action.id, data: CardData::from_action(action) }
            }
        };
        parts.push(Json::serialize_infallible(&ui_part));
    }
    let role = match message.role {
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    UiMessage { id: message.id, role, metadata: message.usage.map(|usage| Metadata { usage }), parts }
}

fn build_tool_part<'a>(
    call: &'a ToolCall,
    result: Option<&'a Json>,
    is_error: bool,
    action: Option<&'a Action>,
) -> ToolPart<'a> {
    let state = match (result, action.map(|action| action.status)) {
        (None, Some(ActionStatus::Pending)) => ToolState::ApprovalRequested,
        (None, _) => ToolState::InputAvailable,
        (Some(_), Some(ActionStatus::Cancelled)) => ToolState::OutputDenied,
        (Some(result), _) if is_error => ToolState::OutputError { error_text: extract_error_text(result) },
        (Some(output), _) => ToolState::OutputAvailable { output },
    };
    let r#type = format!("tool-{}", call.name);
    ToolPart { r#type, tool_call_id: &call.id, input: &call.input, state, approval: action.and_then(build_approval) }
}

fn build_approval(action: &Action) -> Option<Approval<'_>> {
    let approved = match action.status {
        ActionStatus::Pending => None,
        ActionStatus::Confirmed | ActionStatus::Failed => Some(true),
        ActionStatus::Cancelled => Some(false),
        // The client's types do not allow an approval in these states.
        ActionStatus::Executing | ActionStatus::Expired => return None,
    };
    Some(Approval { id: &action.id, approved, reason: action.reason.as_deref() })
}
