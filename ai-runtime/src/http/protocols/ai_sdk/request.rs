//! What `useChat` posts. The history in it is untrusted, so only a new message or the answers to approvals are taken.

use std::{borrow::Cow, collections::HashSet};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    conversation::ConversationRef,
    error::{Error, Result},
    http::{
        extractors::AgentQuery,
        request_body::{
            RequestMessages, convert_attachment_ids, join_text_parts, parse_file_url, parse_list, parse_small_field,
        },
    },
    runner::{ApprovalDecision, NewMessage, RunInput, RunRequest},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(in crate::http) struct ChatRequest<'a> {
    id: Option<String>,
    agent: Option<String>,
    #[serde(borrow)]
    #[schemars(with = "Vec<RequestMessage<'_>>")]
    messages: RequestMessages<RequestMessage<'a>>,
    trigger: Option<Trigger>,
    message_id: Option<String>,
    page_context: Option<&'a RawValue>,
    #[schemars(with = "Option<Vec<String>>")]
    attachment_ids: Option<&'a RawValue>,
    model: Option<String>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Trigger {
    SubmitMessage,
    RegenerateMessage,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a UI message")]
struct RequestMessage<'a> {
    #[serde(borrow, default)]
    id: Cow<'a, str>,
    #[schemars(with = "String")]
    role: Role,
    #[schemars(with = "Option<Vec<RequestPart<'_>>>")]
    parts: Option<&'a RawValue>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
    #[serde(other)]
    Ignored,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a part of a UI message")]
struct RequestPart<'a> {
    r#type: String,
    #[schemars(with = "Option<String>")]
    text: Option<&'a RawValue>,
    #[serde(borrow, default)]
    url: Cow<'a, str>,
    filename: Option<String>,
    tool_call_id: Option<String>,
    state: Option<String>,
    approval: Option<Approval>,
}

#[derive(Deserialize, JsonSchema)]
struct Approval {
    id: String,
    approved: Option<bool>,
    reason: Option<String>,
}

/// The assistant message that the client continues.
#[derive(Default)]
pub(super) struct ContinuedMessage {
    pub(super) message_id: Option<String>,
    /// The calls that it contains. An output for any other is fatal to the client.
    pub(super) call_ids: HashSet<String>,
}

pub(super) fn convert_request(body: ChatRequest<'_>, query: AgentQuery) -> Result<(RunRequest, ContinuedMessage)> {
    let messages = body.messages.into_messages()?;
    let attachment_ids: Option<Vec<String>> = parse_small_field("The list of attachments", body.attachment_ids)?;
    let page_context = parse_small_field("The page context", body.page_context)?;
    let is_regeneration = body.trigger == Some(Trigger::RegenerateMessage);
    let message = select_message(&messages, body.message_id.as_deref(), is_regeneration);
    let message = message.ok_or_else(|| Error::invalid("`messages` holds no message from the user"))?;
    let id = (!message.id.is_empty()).then(|| message.id.to_string());
    let parts = message.parts.ok_or_else(|| Error::invalid("The last message has no `parts`"))?;
    let parts: Vec<RequestPart<'_>> = parse_list(parts, "A message", "parts")?;

    let mut decisions = Vec::new();
    let mut continued = ContinuedMessage::default();
    let input = if message.role == Role::User {
        let is_replacement = is_regeneration || body.message_id.as_deref() == Some(&message.id);
        RunInput::Message(NewMessage { id, is_replacement, ..convert_user_parts(&parts, attachment_ids)? })
    } else {
        continued.message_id.clone_from(&id);
        continued.call_ids = parts.iter().filter_map(|part| part.tool_call_id.clone()).collect();
        decisions = collect_decisions(parts)?;
        RunInput::Resume { reply_id: id }
    };
    let conversation = body.id.map_or(ConversationRef::New, ConversationRef::Named);
    let request = RunRequest::new(query.resolve_agent_id(body.agent)?, conversation, input);
    Ok((RunRequest { decisions, page_context, model: body.model, ..request }, continued))
}

/// For a regeneration, the last user message. Otherwise the assistant message with `message_id`, or else the last one.
fn select_message<'a, 'b>(
    messages: &'a [RequestMessage<'b>],
    message_id: Option<&str>,
    is_regeneration: bool,
) -> Option<&'a RequestMessage<'b>> {
    if is_regeneration {
        return messages.iter().rfind(|message| message.role == Role::User);
    }
    let named_answer =
        messages.iter().rfind(|message| message.role == Role::Assistant && message_id == Some(&message.id));
    named_answer.or_else(|| messages.iter().rfind(|message| message.role != Role::Ignored))
}

fn convert_user_parts(parts: &[RequestPart<'_>], attachment_ids: Option<Vec<String>>) -> Result<NewMessage> {
    let inherits_files = attachment_ids.is_none();
    let mut files = Vec::new();
    for part in parts.iter().filter(|part| part.r#type == "file") {
        files.push(parse_file_url(&part.url, part.filename.clone().unwrap_or_default())?);
    }
    files.extend(convert_attachment_ids(attachment_ids));
    let texts: Vec<_> = parts.iter().filter(|part| part.r#type == "text").filter_map(|part| part.text).collect();
    Ok(NewMessage { text: join_text_parts(&texts)?, files, inherits_files, ..NewMessage::default() })
}

fn collect_decisions(parts: Vec<RequestPart<'_>>) -> Result<Vec<ApprovalDecision>> {
    let responses = parts.into_iter().filter(|part| part.state.as_deref() == Some("approval-responded"));
    let decisions = responses.map(|part| match part.approval {
        Some(Approval { id, approved: Some(is_approved), reason }) => {
            Ok(ApprovalDecision { action_id: id, is_approved, reason })
        }
        _ => Err(Error::invalid("An answered approval needs `approval.approved`, true or false")),
    });
    decisions.collect()
}
