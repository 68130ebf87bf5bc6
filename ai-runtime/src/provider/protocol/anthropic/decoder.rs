use super::event::{BlockType, ContentBlock, Delta, EventType, Payload, StopReason, WireUsage};
use crate::{
    provider::{
        Finish,
        protocol::{
            Result,
            decoder::{Decoder, SseEvent, StreamStatus},
            lenient::WireText,
            response_builder::ResponseBuilder,
        },
    },
    types::{EchoPartKind, Json, Usage},
};

#[derive(Default)]
pub(in crate::provider::protocol) struct AnthropicDecoder {
    /// The latest value of each counter.
    usage: WireUsage,
}

impl Decoder for AnthropicDecoder {
    fn decode_event(&mut self, event: SseEvent<'_>, response: &mut ResponseBuilder) -> Result<StreamStatus> {
        let is_protocol_event = |name: &str| name.starts_with("content_block") || name.starts_with("message");
        let Some(payload) = event.parse_data::<Payload<'_>>(is_protocol_event)? else { return Ok(StreamStatus::Open) };
        if payload.error.is_some() {
            return Err(event.to_error());
        }
        match payload.event_type.or_else(|| event.name.map(EventType::from)) {
            Some(EventType::Error) => return Err(event.to_error()),
            Some(EventType::ContentBlockDelta) => {
                apply_delta(payload.delta.unwrap_or_default(), payload.index, response)
            }
            Some(EventType::ContentBlockStart) => {
                start_block(*payload.content_block.unwrap_or_default(), payload.index, response);
            }
            Some(EventType::MessageStart) => {
                if let Some(usage) = payload.message.and_then(|message| message.usage) {
                    self.update_usage(*usage, response);
                }
            }
            Some(EventType::MessageDelta) => {
                if let Some(usage) = payload.usage {
                    self.update_usage(*usage, response);
                }
                match payload.delta.and_then(|delta| delta.stop_reason) {
                    Some(StopReason::TokenLimit) => response.mark_truncated(),
                    Some(StopReason::Refusal) => response.mark_refusal(),
                    Some(StopReason::Other) | None => {}
                }
            }
            Some(EventType::MessageStop) => {
                response.set_finish(Finish::Complete);
                return Ok(StreamStatus::Ended);
            }
            Some(EventType::Other) | None => {}
        }
        Ok(StreamStatus::Open)
    }

    /// Stores each complete signature as the metadata of its reasoning block.
    fn flush(&mut self, response: &mut ResponseBuilder) {
        for block in response.blocks_mut() {
            if block.kind == EchoPartKind::Reasoning {
                block.metadata = block.payload.as_non_empty().map(Json::serialize_infallible);
            }
        }
    }
}

impl AnthropicDecoder {
    fn update_usage(&mut self, update: WireUsage, response: &mut ResponseBuilder) {
        let usage = &mut self.usage;
        usage.input_tokens = update.input_tokens.or(usage.input_tokens);
        usage.cache_read_input_tokens = update.cache_read_input_tokens.or(usage.cache_read_input_tokens);
        usage.cache_creation_input_tokens = update.cache_creation_input_tokens.or(usage.cache_creation_input_tokens);
        usage.output_tokens = update.output_tokens.or(usage.output_tokens);
        let input_counters = [usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
        let input_tokens = input_counters.into_iter().flatten().fold(0, u64::saturating_add);
        response.emit_usage(Usage {
            cached_input_tokens: usage.cache_read_input_tokens,
            reasoning_tokens: update.output_tokens_details.and_then(|details| details.thinking_tokens),
            ..Usage::new(input_tokens, usage.output_tokens.unwrap_or(0))
        });
    }
}

fn start_block(block: ContentBlock<'_>, index: Option<i64>, response: &mut ResponseBuilder) {
    match block.block_type {
        Some(BlockType::Text) => {
            response.open_block(EchoPartKind::Text, index);
            response.push_fragment(EchoPartKind::Text, index, block.text);
        }
        Some(BlockType::Thinking) => {
            response.open_block(EchoPartKind::Reasoning, index).payload = block.signature.to_static();
            response.push_fragment(EchoPartKind::Reasoning, index, block.thinking);
        }
        Some(BlockType::RedactedThinking) => {
            response.open_block(EchoPartKind::Item, index).metadata = block.data.map(Json::serialize_infallible);
        }
        Some(BlockType::ToolUse) => {
            let call = response.open_block(EchoPartKind::Call, index);
            call.identify_call(&block.id, &block.name);
            // `input` is usually a placeholder that the deltas replace, but some servers send no deltas.
            call.payload = block.input.to_static();
            call.is_complete = true;
        }
        Some(BlockType::Other) | None => {}
    }
}

fn apply_delta(delta: Delta<'_>, index: Option<i64>, response: &mut ResponseBuilder) {
    response.push_fragment(EchoPartKind::Text, index, delta.text);
    response.push_fragment(EchoPartKind::Reasoning, index, delta.thinking);
    if !delta.signature.is_empty() {
        response.get_or_open_block(EchoPartKind::Reasoning, index).payload.append(&delta.signature);
    }
    // Anthropic's server tools also stream arguments. They have no block, so those are skipped.
    if !delta.partial_json.is_empty()
        && let Some(call) = response.blocks_mut().iter_mut().rfind(|block| block.is_call() && block.index == index)
    {
        if call.is_complete {
            call.is_complete = false;
            call.payload = WireText::default();
        }
        call.payload.append(&delta.partial_json);
    }
}
