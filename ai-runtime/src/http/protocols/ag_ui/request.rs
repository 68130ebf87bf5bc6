//! A run's input. Its history is untrusted, so only a new message and the answers to interrupts are taken.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    attachment::AttachmentInput,
    conversation::ConversationRef,
    error::{Error, Result},
    http::{
        extractors::AgentQuery,
        request_body::{
            RequestMessages, convert_attachment_ids, decode_base64_file, join_text_parts, parse_file_url, parse_list,
            parse_small_field,
        },
    },
    limits,
    runner::{ApprovalDecision, NewMessage, RunInput, RunRequest},
    types::{new_id, truncate_text},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(in crate::http) struct RunAgentInput<'a> {
    // Required, but checked after the limit on `messages`.
    #[schemars(with = "String")]
    thread_id: Option<String>,
    run_id: Option<String>,
    #[serde(borrow, default)]
    #[schemars(with = "Vec<RequestMessage<'_>>", !default)]
    messages: RequestMessages<RequestMessage<'a>>,
    #[schemars(with = "Option<Vec<ContextItem>>")]
    context: Option<&'a RawValue>,
    #[schemars(with = "Option<ForwardedProps>")]
    forwarded_props: Option<&'a RawValue>,
    #[schemars(with = "Option<Vec<InterruptResponse>>")]
    resume: Option<&'a RawValue>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a message")]
struct RequestMessage<'a> {
    #[serde(borrow, default)]
    id: Cow<'a, str>,
    #[serde(borrow)]
    role: Cow<'a, str>,
    content: Option<&'a RawValue>,
}

#[derive(Deserialize, JsonSchema)]
struct ContextItem {
    description: String,
    value: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct ForwardedProps {
    agent: Option<String>,
    page_context: Option<Value>,
    attachment_ids: Option<Vec<String>>,
    model: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an answer to an interrupt")]
struct InterruptResponse {
    interrupt_id: String,
    status: Status,
    payload: Option<Decision>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Resolved,
    Cancelled,
}

// A field such as `editedArgs` must not be ignored, since the change would be made without it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `approved`")]
struct Decision {
    approved: Option<bool>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a part of a message")]
struct RequestPart<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    source: Option<Source<'a>>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Source<'a> {
    r#type: String,
    #[serde(borrow)]
    value: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Metadata {
    filename: Option<String>,
}

/// Also returns the run's id.
pub(super) fn convert_request(body: RunAgentInput<'_>, query: AgentQuery) -> Result<(RunRequest, String)> {
    let messages = body.messages.into_messages()?;
    let thread_id = body.thread_id.ok_or_else(|| Error::invalid("The request body has no `threadId`"))?;
    let forwarded: ForwardedProps = parse_small_field("`forwardedProps`", body.forwarded_props)?.unwrap_or_default();
    let context_items: Vec<ContextItem> = parse_small_field("The context", body.context)?.unwrap_or_default();
    let context_lines: Vec<_> =
        context_items.iter().map(|item| format!("{}: {}", item.description, item.value)).collect();
    let responses = body.resume.map(|list| parse_list(list, "A run", "answers")).transpose()?.unwrap_or_default();
    let decisions: Vec<_> = responses.into_iter().map(convert_response).collect::<Result<_>>()?;

    let input = match messages.iter().rfind(|message| matches!(&*message.role, "user" | "assistant" | "tool")) {
        Some(message) if message.role == "user" => {
            convert_user_message(message, convert_attachment_ids(forwarded.attachment_ids))?
        }
        None if decisions.is_empty() => return Err(Error::invalid("`messages` holds no message from the user")),
        _ => RunInput::Resume { reply_id: None },
    };
    let request = RunRequest {
        agent_id: query.resolve_agent_id(forwarded.agent)?,
        conversation: ConversationRef::Named(thread_id),
        input,
        decisions,
        page_context: forwarded.page_context,
        client_context: (!context_lines.is_empty()).then(|| context_lines.join("\n")),
        model: forwarded.model,
    };
    let run_id = body.run_id.unwrap_or_else(|| new_id("run"));
    if run_id.len() > limits::MAX_ID_BYTES {
        return Err(Error::invalid(format!("`runId` can have {} bytes", limits::MAX_ID_BYTES)));
    }
    Ok((request, run_id))
}

fn convert_user_message(message: &RequestMessage<'_>, mut files: Vec<AttachmentInput>) -> Result<RunInput> {
    let mut texts = Vec::new();
    match message.content {
        Some(parts) if parts.get().starts_with('[') => {
            for part in parse_list::<RequestPart<'_>>(parts, "A message", "parts")? {
                let name = part.metadata.and_then(|metadata| metadata.filename).unwrap_or_default();
                match (part.text, part.source) {
                    (Some(text), _) => texts.push(text),
                    (_, Some(Source { r#type, value })) => files.push(match r#type.as_str() {
                        "data" => decode_base64_file(&value, name)?,
                        "file" => AttachmentInput::Stored { id: value.into_owned(), from_attachment_ids: false },
                        _ => parse_file_url(&value, name)?,
                    }),
                    (None, None) => return Err(Error::invalid("A part of a message needs `text` or `source`")),
                }
            }
        }
        Some(text) => texts.push(text),
        None => {}
    }
    let id = (!message.id.is_empty()).then(|| message.id.to_string());
    Ok(RunInput::Message(NewMessage {
        id,
        text: join_text_parts(&texts)?,
        files,
        is_replacement: false,
        inherits_files: true,
    }))
}

fn convert_response(response: InterruptResponse) -> Result<ApprovalDecision> {
    let InterruptResponse { interrupt_id, status, payload } = response;
    let is_approved = match (status, payload.as_ref().and_then(|decision| decision.approved)) {
        (Status::Cancelled, _) => false,
        (Status::Resolved, Some(is_approved)) => is_approved,
        (Status::Resolved, None) => {
            let quoted_id = truncate_text(&interrupt_id, 100);
            return Err(Error::invalid(format!("`{quoted_id}` needs `payload.approved`, true or false")));
        }
    };
    Ok(ApprovalDecision { action_id: interrupt_id, is_approved, reason: payload.and_then(|decision| decision.reason) })
}
