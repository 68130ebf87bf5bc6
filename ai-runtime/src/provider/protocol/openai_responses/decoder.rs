//! Items are identified by `output_index`, because their ids can change with every event. Any of an item's `added`,
//! `delta` and `done` events may be missing, and so may the final `output` list.

use serde_json::value::RawValue;

use super::event::{ContentPart, EventType, FinalResponse, ItemType, OutputItem, Payload, Status};
use crate::{
    provider::{
        Finish, ProviderError,
        protocol::{
            Result,
            decoder::{Decoder, SseEvent, StreamStatus},
            lenient::{WireText, parse_list},
            response_builder::{Block, ResponseBuilder},
        },
    },
    types::{EchoPartKind, Json},
};

pub(in crate::provider::protocol) struct ResponsesDecoder;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ItemStage {
    Added,
    Done,
}

impl Decoder for ResponsesDecoder {
    fn decode_event(&mut self, event: SseEvent<'_>, response: &mut ResponseBuilder) -> Result<StreamStatus> {
        let is_protocol_event = |name: &str| name.starts_with("response.");
        let Some(payload) = event.parse_data::<Payload<'_>>(is_protocol_event)? else { return Ok(StreamStatus::Open) };
        if payload.error.is_some() {
            return Err(event.to_error());
        }
        let index = payload.output_index;
        match payload.event_type.unwrap_or_else(|| event.name.unwrap_or_default().into()) {
            EventType::Error => return Err(event.to_error()),
            EventType::TextDelta => response.push_fragment(EchoPartKind::Text, index, payload.delta),
            EventType::TextDone => {
                if !has_emitted(response, EchoPartKind::Text, index) {
                    response.push_fragment(EchoPartKind::Text, index, payload.text);
                }
            }
            EventType::RefusalDelta => {
                response.mark_refusal();
                response.push_fragment(EchoPartKind::Text, index, payload.delta);
            }
            EventType::ReasoningDelta => response.push_fragment(EchoPartKind::Reasoning, index, payload.delta),
            EventType::ArgumentsDelta => {
                get_or_open_call(index, payload.item_id, response).payload.append(&payload.delta)
            }
            EventType::ArgumentsDone => {
                replace_arguments(get_or_open_call(index, payload.item_id, response), &payload.arguments);
            }
            EventType::ItemAdded => apply_item(&payload.item.unwrap_or_default(), index, ItemStage::Added, response),
            EventType::ItemDone => apply_item(&payload.item.unwrap_or_default(), index, ItemStage::Done, response),
            EventType::Terminal(status) => {
                apply_final_response(*payload.response.unwrap_or_default(), status, response)?;
                return Ok(StreamStatus::Ended);
            }
            EventType::Other => {}
        }
        Ok(StreamStatus::Open)
    }
}

/// Matches on `item_id` if the server sends no index. A call's metadata is its item id.
fn get_or_open_call<'a>(
    index: Option<i64>,
    item_id: Option<&RawValue>,
    response: &'a mut ResponseBuilder,
) -> &'a mut Block {
    if index.is_none()
        && let Some(item_id) = item_id
        && let Some(position) = response.find_last_position(|block| {
            block.is_call() && block.metadata.as_ref().is_some_and(|metadata| metadata.as_str() == item_id.get())
        })
    {
        return &mut response.blocks_mut()[position];
    }
    response.get_or_open_block(EchoPartKind::Call, index)
}

/// Whether an item's text or reasoning was emitted. A missing index matches any index, because some servers send it
/// with only some events.
fn has_emitted(response: &ResponseBuilder, kind: EchoPartKind, index: Option<i64>) -> bool {
    let matches_index = |block: &Block| block.index.is_none() || index.is_none() || block.index == index;
    response.blocks().iter().any(|block| block.kind == kind && block.emitted_bytes > 0 && matches_index(block))
}

fn replace_arguments(call: &mut Block, arguments: &WireText<'_>) {
    if !arguments.is_empty() {
        call.payload = arguments.to_static();
    }
}

fn apply_item(item: &OutputItem<'_>, index: Option<i64>, stage: ItemStage, response: &mut ResponseBuilder) {
    match item.item_type {
        Some(ItemType::FunctionCall) => apply_call_item(item, index, stage, response),
        Some(ItemType::Message) => apply_message_item(item, index, stage, response),
        Some(ItemType::Reasoning) => apply_reasoning_item(item, index, stage, response),
        Some(ItemType::Other) | None => {}
    }
}

fn apply_call_item(item: &OutputItem<'_>, index: Option<i64>, stage: ItemStage, response: &mut ResponseBuilder) {
    let is_done = stage == ItemStage::Done;
    let call_id = item.call_id.as_str();
    let matches_index = |block: &Block| block.is_call() && block.index == index;
    let matches_id = |block: &Block| block.id == call_id && !(call_id.is_empty() && block.is_complete);
    let mut position = response.find_last_position(|block| matches_index(block) && matches_id(block));
    if position.is_none() && is_done {
        position = response.find_last_position(|block| matches_index(block) && !block.is_complete);
    }
    let call = match position {
        Some(position) => &mut response.blocks_mut()[position],
        None => response.open_block(EchoPartKind::Call, index),
    };
    call.identify_call(call_id, &item.name);
    call.metadata = item.id.map(Json::serialize_infallible);
    call.is_complete = is_done;
    if is_done {
        replace_arguments(call, &item.arguments);
        if item.status == Some(Status::Incomplete) {
            response.mark_truncated();
        }
    }
}

fn apply_message_item(item: &OutputItem<'_>, index: Option<i64>, stage: ItemStage, response: &mut ResponseBuilder) {
    let message = response.get_or_open_block(EchoPartKind::Text, index);
    message.id = item.id.map_or_default(WireText::from_raw).into_string();
    if let Some(phase) = item.phase {
        message.metadata = Some(Json::serialize_infallible(phase));
    }
    if stage == ItemStage::Done && !has_emitted(response, EchoPartKind::Text, index) {
        push_content_parts(EchoPartKind::Text, index, parse_list(item.content), response);
    }
}

fn apply_reasoning_item(item: &OutputItem<'_>, index: Option<i64>, stage: ItemStage, response: &mut ResponseBuilder) {
    let is_done = stage == ItemStage::Done;
    // Only the `encrypted_content` of the `done` event is valid in a later request.
    response.get_or_open_block(EchoPartKind::Item, index).metadata = is_done.then(|| item.to_reasoning_input());
    if is_done && !has_emitted(response, EchoPartKind::Reasoning, index) {
        push_content_parts(EchoPartKind::Reasoning, index, parse_list(item.summary), response);
        push_content_parts(EchoPartKind::Reasoning, index, parse_list(item.content), response);
    }
}

fn push_content_parts(
    kind: EchoPartKind,
    index: Option<i64>,
    parts: Vec<ContentPart<'_>>,
    response: &mut ResponseBuilder,
) {
    for part in parts {
        if !part.refusal.is_empty() {
            response.mark_refusal();
        }
        response.push_fragment(kind, index, part.text.unwrap_or(part.refusal));
    }
}

fn apply_final_response(
    final_response: FinalResponse<'_>,
    event_status: Status,
    response: &mut ResponseBuilder,
) -> Result<()> {
    if let Some(usage) = final_response.usage {
        response.emit_usage(usage.into());
    }
    let has_status = |status| event_status == status || final_response.status == Some(status);
    if final_response.error.is_some() || has_status(Status::Failed) {
        return Err(ProviderError::from_stream_payload(final_response.error.map_or("", RawValue::get)));
    }
    add_missing_items(&final_response.output, response)?;
    let finish = if final_response.incomplete_details.is_some_and(|details| details.is_content_filter()) {
        Finish::ContentFilter
    } else if has_status(Status::Incomplete) {
        Finish::Length
    } else {
        Finish::Complete
    };
    response.set_finish(finish);
    Ok(())
}

/// Adds the items of the final `output` list that the events omitted or left incomplete.
fn add_missing_items(output: &[OutputItem<'_>], response: &mut ResponseBuilder) -> Result<()> {
    let streamed_call_count = response.blocks().iter().filter(|block| block.is_call()).count();
    let is_missing_calls = streamed_call_count < output.iter().filter(|item| item.is_call()).count();
    let is_missing_text = !has_emitted(response, EchoPartKind::Text, None);
    let is_missing_everything = response.blocks().is_empty();
    // Positions in `output` can differ from the events' indexes, so new blocks get indexes that no event uses.
    for (unused_index, item) in (i64::MIN..).zip(output) {
        let call_id = item.call_id.as_non_empty();
        let streamed_call =
            response.blocks().iter().find(|block| block.is_call() && Some(block.id.as_str()) == call_id);
        let is_missing = is_missing_everything
            || (is_missing_calls && item.is_call())
            || (is_missing_text && item.item_type == Some(ItemType::Message));
        match streamed_call {
            Some(call) if !call.is_complete => apply_item(item, call.index, ItemStage::Done, response),
            None if is_missing => apply_item(item, Some(unused_index), ItemStage::Done, response),
            _ => {}
        }
        response.check_size()?;
    }
    Ok(())
}
