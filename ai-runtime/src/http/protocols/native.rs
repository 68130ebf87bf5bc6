//! The plain event stream: each [`AgentEvent`] as it is. Object mode takes the same request.

use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    conversation::ConversationRef,
    error::{Error, Result},
    http::{
        extractors::{AgentQuery, JsonBody, Query},
        request_body::convert_attachment_ids,
        response::JsonResponse,
        sse::{EventStream, stream_events},
        state::Service,
    },
    runner::{ObjectAnswer, RunInput, RunRequest, Runner},
    types::{AgentEvent, Caller},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(in crate::http) struct ChatRequest {
    agent: Option<String>,
    message: Option<String>,
    #[serde(alias = "conversationId")]
    thread_id: Option<String>,
    page_context: Option<Value>,
    attachment_ids: Option<Vec<String>>,
    model: Option<String>,
}

impl ChatRequest {
    fn into_run_request(self, query: AgentQuery) -> Result<RunRequest> {
        let files = convert_attachment_ids(self.attachment_ids);
        let input = match self.message {
            None if files.is_empty() => RunInput::Resume { reply_id: None },
            text => RunInput::from_message(text.unwrap_or_default(), files),
        };
        let conversation = self.thread_id.map_or(ConversationRef::New, ConversationRef::Existing);
        let request = RunRequest::new(query.resolve_agent_id(self.agent)?, conversation, input);
        Ok(RunRequest { page_context: self.page_context, model: self.model, ..request })
    }
}

pub(in crate::http) async fn start_chat(
    State(runner): Service<Runner>,
    caller: Caller,
    Query(query): Query<AgentQuery>,
    body: JsonBody<ChatRequest>,
) -> Result<EventStream<AgentEvent>> {
    let events = runner.start_chat(&caller, body.parse()?.into_run_request(query)?).await?;
    Ok(stream_events(events, |event, frames| frames.write_json(&event)))
}

pub(in crate::http) async fn generate_object(
    State(runner): Service<Runner>,
    caller: Caller,
    Query(query): Query<AgentQuery>,
    body: JsonBody<ChatRequest>,
) -> Result<JsonResponse<ObjectAnswer>> {
    let body = body.parse()?;
    if body.message.is_none() || body.thread_id.is_some() {
        return Err(Error::invalid("Object mode takes a `message`, and no conversation"));
    }
    let request = RunRequest { conversation: ConversationRef::Ephemeral, ..body.into_run_request(query)? };
    runner.generate_object(&caller, request).await.map(JsonResponse::new)
}
