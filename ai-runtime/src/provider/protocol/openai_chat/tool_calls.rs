//! Joins the fragments of tool calls.
//!
//! An index may be missing, be the same for every call, or start at 1. An id may be missing, be repeated on each
//! fragment, be shared by two calls, or change within a call. So a fragment opens a call if its index is new, or if it
//! has a name and either the name or the id is new. Otherwise it continues the call at its index, or the last call.

use serde::de::IgnoredAny;

use super::chunk::{CallFragment, FunctionFragment};
use crate::{
    provider::protocol::response_builder::{Block, ResponseBuilder},
    types::{EchoPartKind, Json},
};

pub(super) fn merge_call_fragment(fragment: CallFragment<'_>, response: &mut ResponseBuilder) {
    let function = fragment.function.unwrap_or_default();
    let id = fragment.id.as_non_empty();

    let matches_index = |block: &Block| block.is_call() && (fragment.index.is_none() || block.index == fragment.index);
    let continued_position = id
        .and_then(|id| response.find_last_position(|block| matches_index(block) && block.id == id))
        .or_else(|| response.find_last_position(matches_index))
        .filter(|&position| !starts_new_call(&response.blocks()[position], id, &function));
    let call = match continued_position {
        Some(position) => &mut response.blocks_mut()[position],
        None => response.open_block(EchoPartKind::Call, fragment.index),
    };
    call.identify_call(&fragment.id, &function.name);
    // Some servers repeat the complete call at the end.
    let is_duplicate = !function.name.is_empty()
        && function.arguments.as_str() == call.payload.as_str()
        && is_complete_object(&function.arguments);
    if !is_duplicate {
        call.payload.append(&function.arguments);
    }
    if let Some(extra_content) = fragment.extra_content {
        call.metadata = Some(Json::serialize_infallible(extra_content));
    }
}

fn starts_new_call(previous_call: &Block, id: Option<&str>, function: &FunctionFragment<'_>) -> bool {
    if function.name.is_empty() || previous_call.name.is_empty() {
        return false;
    }
    let has_new_id = id.is_some_and(|id| !previous_call.id.is_empty() && previous_call.id != id);
    if has_new_id || function.name.as_str() != previous_call.name {
        return true;
    }
    // Without distinct ids, the only sign of a second call is that the previous arguments are complete.
    function.arguments.starts_with('{')
        && is_complete_object(&previous_call.payload)
        && (id.is_none() || function.arguments.as_str() != previous_call.payload.as_str())
}

fn is_complete_object(json: &str) -> bool {
    json.ends_with('}') && serde_json::from_str::<IgnoredAny>(json).is_ok()
}
