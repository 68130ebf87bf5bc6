//! AG-UI, with proposals as interrupts.

mod encoder;
mod request;

use axum::extract::State;

use self::{
    encoder::{AgUiEvent, Encoder},
    request::{RunAgentInput, convert_request},
};
use crate::{
    error::Result,
    http::{
        extractors::{AgentQuery, JsonBody, Query},
        sse::{EventStream, stream_events},
        state::Service,
    },
    limits,
    runner::Runner,
    types::Caller,
};

pub(in crate::http) async fn start_chat(
    State(runner): Service<Runner>,
    caller: Caller,
    Query(query): Query<AgentQuery>,
    mut body: JsonBody<RunAgentInput<'static>, { limits::MAX_HISTORY_BODY_BYTES }>,
) -> Result<EventStream<AgUiEvent<'static>>> {
    let (request, run_id) = convert_request(body.parse_as()?, query)?;
    drop(body);
    let events = runner.start_chat(&caller, request).await?;
    let mut encoder = Encoder::new(run_id);
    Ok(stream_events(events, move |event, frames| encoder.encode_event(event, frames)))
}
