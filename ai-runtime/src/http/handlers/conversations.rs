use axum::{
    extract::{OriginalUri, State},
    response::NoContent,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    conversation::{ConversationImporter, ConversationService, ImportRequest, ImportResult, ImportedMessage},
    error::Result,
    http::{
        extractors::{JsonBody, PathId, Query},
        protocols::ai_sdk::UiTranscript,
        request_body::{build_parse_error, parse_list},
        response::JsonResponse,
        state::Service,
    },
    limits,
    types::{Caller, Conversation, ConversationQuery, Page, TranscriptQuery},
};

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object")]
pub(in crate::http) struct RenameRequest {
    title: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(in crate::http) struct ImportBody<'a> {
    agent_id: String,
    id: Option<String>,
    title: Option<String>,
    #[serde(borrow)]
    #[schemars(with = "Vec<RequestMessage<'_>>")]
    messages: &'a RawValue,
}

/// A UI message, or one with `content` as most chat APIs have it.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a message")]
struct RequestMessage<'a> {
    id: Option<String>,
    role: String,
    #[serde(borrow)]
    #[schemars(with = "Option<Vec<RequestPart>>")]
    parts: Option<&'a RawValue>,
    #[serde(alias = "text")]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a part of a message")]
struct RequestPart {
    r#type: String,
    text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::http) struct ImportedConversation {
    #[serde(flatten)]
    conversation: Conversation,
    imported: usize,
    skipped: usize,
}

pub(in crate::http) async fn list_conversations(
    State(conversations): Service<ConversationService>,
    caller: Caller,
    Query(query): Query<ConversationQuery>,
) -> Result<JsonResponse<Page<Conversation>>> {
    conversations.list_conversations(&caller, query).await.map(JsonResponse::new)
}

pub(in crate::http) async fn get_transcript(
    State(conversations): Service<ConversationService>,
    caller: Caller,
    PathId { id }: PathId,
    OriginalUri(uri): OriginalUri,
    Query(query): Query<TranscriptQuery>,
) -> Result<JsonResponse<UiTranscript>> {
    let transcript = conversations.get_transcript(&caller, &id, query).await?;
    let route_prefix = uri.path().rsplit_once("/conversations/").map_or("", |(prefix, _)| prefix);
    Ok(JsonResponse::new(UiTranscript::new(transcript, route_prefix)))
}

pub(in crate::http) async fn rename_conversation(
    State(conversations): Service<ConversationService>,
    caller: Caller,
    PathId { id }: PathId,
    body: JsonBody<RenameRequest>,
) -> Result<JsonResponse<Conversation>> {
    let RenameRequest { title } = body.parse()?;
    conversations.rename_conversation(&caller, &id, &title).await.map(JsonResponse::new)
}

pub(in crate::http) async fn stop_run(
    State(conversations): Service<ConversationService>,
    caller: Caller,
    PathId { id }: PathId,
) -> Result<NoContent> {
    conversations.stop_run(&caller, &id).await.map(|()| NoContent)
}

pub(in crate::http) async fn delete_conversation(
    State(conversations): Service<ConversationService>,
    caller: Caller,
    PathId { id }: PathId,
) -> Result<NoContent> {
    conversations.delete_conversation(&caller, &id).await.map(|()| NoContent)
}

pub(in crate::http) async fn import_conversation(
    State(importer): Service<ConversationImporter>,
    caller: Caller,
    mut body: JsonBody<ImportBody<'static>, { limits::MAX_HISTORY_BODY_BYTES }>,
) -> Result<JsonResponse<ImportedConversation>> {
    let ImportBody { agent_id, id, title, messages } = body.parse_as()?;
    let request_messages: Vec<RequestMessage<'_>> = parse_list(messages, "A conversation", "messages")?;
    let posted_count = request_messages.len();
    let messages = request_messages.into_iter().filter_map(|message| convert_message(message).transpose());
    let request = ImportRequest { agent_id, id, title, messages: messages.collect::<Result<_>>()? };
    drop(body);
    let ImportResult { conversation, imported_count } = importer.import_conversation(&caller, request).await?;
    let skipped = posted_count - imported_count;
    Ok(JsonResponse::new(ImportedConversation { conversation, imported: imported_count, skipped }))
}

/// `None` for a message of another role, or without text.
fn convert_message(message: RequestMessage<'_>) -> Result<Option<ImportedMessage>> {
    let is_from_user = message.role == "user";
    if !is_from_user && message.role != "assistant" {
        return Ok(None);
    }
    let text = match message.parts.or(message.content) {
        Some(parts) if parts.get().starts_with('[') => {
            let parts: Vec<RequestPart> = parse_list(parts, "A message", "parts")?;
            let texts = parts.into_iter().filter(|part| part.r#type == "text").filter_map(|part| part.text);
            texts.collect::<Vec<_>>().join("\n")
        }
        Some(text) => serde_json::from_str(text.get()).map_err(build_parse_error)?,
        None => String::new(),
    };
    Ok((!text.trim().is_empty()).then_some(ImportedMessage { id: message.id, is_from_user, text }))
}
