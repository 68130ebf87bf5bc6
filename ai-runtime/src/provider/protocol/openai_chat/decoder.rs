use std::mem;

use serde_json::value::RawValue;

use super::{
    chunk::{Choice, Chunk, ContentPart, Delta, FinishReason},
    reasoning_details::ReasoningDetails,
    think_tags::ThinkTagParser,
    tool_calls::merge_call_fragment,
};
use crate::{
    provider::{
        Finish, ProviderError,
        protocol::{
            Result,
            decoder::{DONE_MARKER, Decoder, SseEvent, StreamStatus},
            lenient::{TextOrList, WireText},
            response_builder::{Block, ResponseBuilder},
        },
    },
    types::{EchoPartKind, Json},
};

#[derive(Default)]
pub(in crate::provider::protocol) struct ChatDecoder {
    /// Empty, or the first half of a surrogate pair.
    pending_text: WireText<'static>,
    think_tags: ThinkTagParser,
    reasoning_details: ReasoningDetails,
}

impl Decoder for ChatDecoder {
    fn decode_event(&mut self, event: SseEvent<'_>, response: &mut ResponseBuilder) -> Result<StreamStatus> {
        // Some servers omit this marker, and others omit the finish reason.
        if event.data == DONE_MARKER {
            response.set_finish(Finish::Complete);
            return Ok(StreamStatus::Ended);
        }
        let Some(chunk) = event.parse_data::<Chunk<'_>>(|_| false)? else { return Ok(StreamStatus::Open) };
        if chunk.error.is_some() || (chunk.message.is_some() && chunk.choices.is_none()) {
            return Err(event.to_error());
        }
        let mut usage = chunk.usage.or(chunk.x_groq.and_then(|extension| extension.usage));
        if let Some(choice) = chunk.choices.unwrap_or_default().first_mut() {
            apply_finish_reasons(choice, response)?;
            usage = usage.or(choice.usage.take());
            if let Some(delta) = choice.delta.take() {
                self.apply_delta(delta, response);
            }
        }
        if let Some(usage) = usage.and_then(|usage| usage.to_usage()) {
            response.emit_usage(usage);
        }
        Ok(StreamStatus::Open)
    }

    fn flush(&mut self, response: &mut ResponseBuilder) {
        let pending_text = mem::take(&mut self.pending_text);
        self.think_tags.push_text(pending_text.into_string(), response);
        self.think_tags.flush(response);
        // Reasoning is sent back only with calls.
        if !response.blocks().iter().any(Block::is_call) {
            for block in response.blocks_mut() {
                block.metadata = None;
            }
        }
        if let Some(details) = self.reasoning_details.to_json() {
            response.open_block(EchoPartKind::Item, None).metadata = Some(details);
        }
    }
}

impl ChatDecoder {
    fn apply_delta(&mut self, delta: Delta<'_>, response: &mut ResponseBuilder) {
        // Some servers send the same reasoning in both fields.
        let reasoning = if delta.reasoning_content.is_empty() { delta.reasoning } else { delta.reasoning_content };
        if !reasoning.is_empty() {
            // The metadata distinguishes this reasoning from the content of `<think>` tags, which is not sent back.
            let block = response.get_or_open_block(EchoPartKind::Reasoning, None);
            block.metadata.get_or_insert_with(|| Json::serialize_infallible(&true));
            response.push_fragment(EchoPartKind::Reasoning, None, reasoning);
        }
        if let Some(fragments) = delta.reasoning_details {
            self.reasoning_details.merge_fragments(fragments, response);
        }
        match delta.content {
            TextOrList::Text(text) => self.push_text(text, response),
            TextOrList::List(parts) => {
                for part in parts {
                    self.apply_content_part(part, response);
                }
            }
        }
        if !delta.refusal.is_empty() {
            response.mark_refusal();
            self.push_text(delta.refusal, response);
        }
        for fragment in delta.tool_calls.into_iter().flatten() {
            // One event can contain any number of fragments, and each scans all calls. The caller reports the error.
            if response.check_size().is_err() {
                break;
            }
            merge_call_fragment(fragment, response);
        }
    }

    fn apply_content_part(&mut self, part: ContentPart<'_>, response: &mut ResponseBuilder) {
        match part.thinking {
            TextOrList::Text(reasoning) => response.push_fragment(EchoPartKind::Reasoning, None, reasoning),
            TextOrList::List(thinking_parts) => {
                for thinking_part in thinking_parts {
                    response.push_fragment(EchoPartKind::Reasoning, None, thinking_part.text);
                }
            }
        }
        self.push_text(part.text, response);
    }

    fn push_text(&mut self, fragment: WireText<'_>, response: &mut ResponseBuilder) {
        if !fragment.is_empty() {
            let text = self.pending_text.append_and_take(fragment);
            self.think_tags.push_text(text, response);
        }
    }
}

fn apply_finish_reasons(choice: &Choice<'_>, response: &mut ResponseBuilder) -> Result<()> {
    if choice.error.is_some() || matches!(choice.finish_reason, Some(FinishReason::Error)) {
        return Err(ProviderError::from_stream_payload(choice.error.map_or("", RawValue::get)));
    }
    // OpenRouter reports `tool_calls` for truncated arguments. Only its native reason shows the truncation.
    for reason in choice.finish_reason.iter().chain(&choice.native_finish_reason) {
        let finish = match reason {
            FinishReason::Stop | FinishReason::Error => Finish::Complete,
            FinishReason::Length => Finish::Length,
            FinishReason::ContentFilter => Finish::ContentFilter,
            FinishReason::Aborted(reason) => return Err(ProviderError::from_finish_reason(reason)),
        };
        response.set_finish(finish);
    }
    Ok(())
}
