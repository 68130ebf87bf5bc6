use super::chunk::{Candidate, Chunk, FinishReason, Part};
use crate::{
    provider::{
        Finish, ProviderError,
        protocol::{
            Result,
            decoder::{Decoder, SseEvent, StreamStatus},
            response_builder::ResponseBuilder,
        },
    },
    types::{EchoPartKind, Json},
};

pub(in crate::provider::protocol) struct GeminiDecoder;

impl Decoder for GeminiDecoder {
    /// Never returns [`StreamStatus::Ended`], because an error can follow the finish reason.
    fn decode_event(&mut self, event: SseEvent<'_>, response: &mut ResponseBuilder) -> Result<StreamStatus> {
        let Some(chunk) = event.parse_data::<Chunk<'_>>(|_| false)? else { return Ok(StreamStatus::Open) };
        if chunk.error.is_some() {
            return Err(event.to_error());
        }
        if let Some(usage) = chunk.usage_metadata.and_then(|usage| usage.to_usage()) {
            response.emit_usage(usage);
        }
        if chunk.prompt_feedback.is_some_and(|feedback| feedback.is_blocked()) {
            response.set_finish(Finish::ContentFilter);
        }
        if let Some(candidate) = chunk.candidates.into_iter().flatten().next() {
            apply_candidate(candidate, response)?;
        }
        Ok(StreamStatus::Open)
    }
}

fn apply_candidate(candidate: Candidate<'_>, response: &mut ResponseBuilder) -> Result<()> {
    for part in candidate.content.and_then(|content| content.parts).unwrap_or_default() {
        apply_part(part, response);
        response.check_size()?;
    }
    match candidate.finish_reason {
        None | Some(FinishReason::Unspecified) => {}
        Some(FinishReason::Stop) => response.set_finish(Finish::Complete),
        Some(FinishReason::Length) => response.set_finish(Finish::Length),
        Some(FinishReason::ContentFilter) => response.set_finish(Finish::ContentFilter),
        Some(FinishReason::Aborted(reason)) => return Err(ProviderError::from_finish_reason(&reason)),
    }
    Ok(())
}

fn apply_part(part: Part<'_>, response: &mut ResponseBuilder) {
    let signature = part.thought_signature.as_non_empty().map(Json::serialize_infallible);
    if let Some(function) = part.function_call {
        let call = response.open_block(EchoPartKind::Call, None);
        call.identify_call(&function.id, &function.name);
        call.payload = function.args.to_static();
        call.metadata = signature;
        return;
    }
    let kind = if part.thought == Some(true) { EchoPartKind::Reasoning } else { EchoPartKind::Text };
    // A signature must be sent back on the part that it arrived with, even an empty one, so that part is its own block.
    let continues_last_block =
        response.blocks().last().is_some_and(|block| block.kind == kind && block.metadata.is_none());
    if signature.is_some() || (!continues_last_block && !part.text.is_empty()) {
        response.open_block(kind, None).metadata = signature;
    }
    response.push_fragment(kind, None, part.text);
}
