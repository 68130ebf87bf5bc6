//! The AI SDK's protocol: the request of `useChat`, the UI message stream, and transcripts as UI messages.

mod encoder;
mod request;
mod transcript;

use axum::{extract::State, response::NoContent};
use schemars::JsonSchema;
use serde::Serialize;

pub(in crate::http) use self::transcript::UiTranscript;
use self::{
    encoder::{Chunk, Encoder},
    request::{ChatRequest, ContinuedMessage, convert_request},
};
use crate::{
    error::Result,
    http::{
        extractors::{AgentQuery, JsonBody, PathId, Query},
        response::Either,
        sse::{EventStream, stream_events},
        state::Service,
    },
    limits,
    runner::{Events, Runner},
    types::{Action, Caller, Card},
};

pub(in crate::http) async fn start_chat(
    State(runner): Service<Runner>,
    caller: Caller,
    Query(query): Query<AgentQuery>,
    mut body: JsonBody<ChatRequest<'static>, { limits::MAX_HISTORY_BODY_BYTES }>,
) -> Result<EventStream<Chunk<'static>>> {
    let (request, continued) = convert_request(body.parse_as()?, query)?;
    drop(body);
    Ok(stream_chunks(runner.start_chat(&caller, request).await?, continued))
}

/// The client requests this whenever it opens a chat, so one that does not exist yet is not an error.
pub(in crate::http) async fn rejoin_chat(
    State(runner): Service<Runner>,
    caller: Caller,
    PathId { id }: PathId,
) -> Either<EventStream<Chunk<'static>>, NoContent> {
    match runner.rejoin_chat(&caller, &id) {
        Some(events) => Either::Primary(stream_chunks(events, ContinuedMessage::default())),
        None => Either::Fallback(NoContent),
    }
}

fn stream_chunks(events: Events, continued: ContinuedMessage) -> EventStream<Chunk<'static>> {
    let mut encoder = Encoder::new(continued);
    let response = stream_events(events, move |event, frames| encoder.encode_event(event, frames));
    response.with_header("x-vercel-ai-ui-message-stream", "v1")
}

/// The data of a `data-aiui` part: a tool's card, or the gate's.
#[derive(Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(in crate::http) enum CardData<'a> {
    Tool(&'a Card),
    Approval { component_id: &'static str, payload: &'a Action },
}

impl<'a> CardData<'a> {
    fn from_action(action: &'a Action) -> Self {
        Self::Approval { component_id: Card::APPROVAL, payload: action }
    }
}
