//! Properties of every protocol's decoder, for any reply and any fragmentation.

use std::time::Duration;

use axum::body::Bytes;
use futures_util::{StreamExt, stream};
use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use super::stream::decode_chunks;
use crate::{
    provider::{RawCall, ReplyEvent, catalog::Vendor},
    seeded_config,
    types::Json,
};

const VENDORS: [&str; 4] = ["compatible", "openai", "anthropic", "gemini"];

#[derive(Debug, Default, PartialEq)]
struct Reply {
    reasoning: String,
    text: String,
    calls: Vec<RawCall>,
}

#[derive(Debug, Default, PartialEq)]
struct DecodedReply {
    reply: Reply,
    echo_json: String,
}

fn generate_reply() -> impl Strategy<Value = Reply> {
    const TEXT_PATTERN: &str = "[a é😀\"\\\\\n{]{0,8}";
    (TEXT_PATTERN, TEXT_PATTERN, prop::collection::vec(TEXT_PATTERN, 0..4)).prop_map(|(reasoning, text, values)| {
        let calls = values.into_iter().enumerate().map(|(index, value)| RawCall {
            name: format!("tool{}", index % 2),
            arguments: json!({ "v": value }).to_string(),
        });
        Reply { reasoning, text, calls: calls.collect() }
    })
}

/// Splits `text` into JSON strings of `fragment_size` UTF-16 code units.
fn split_into_fragments(text: &str, fragment_size: usize) -> Vec<String> {
    let escapes: Vec<_> = text.encode_utf16().map(|code_unit| format!("\\u{code_unit:04x}")).collect();
    escapes.chunks(fragment_size).map(|fragment| format!("\"{}\"", fragment.concat())).collect()
}

/// The events that `vendor` would send for `reply`. The last is the terminal signal.
fn build_events(vendor: &str, reply: &Reply, fragment_size: usize) -> Vec<String> {
    // One event for each fragment of `text`, which replaces the `"@"` in `template`.
    let expand_template = |template: Value, text: &str| -> Vec<String> {
        let fragments = split_into_fragments(text, fragment_size);
        fragments.iter().map(|fragment| template.to_string().replace("\"@\"", fragment)).collect()
    };
    let build_chat_chunk = |delta| json!({ "choices": [{ "delta": delta }] });
    let build_block_delta = |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let build_gemini_chunk = |part| json!({ "candidates": [{ "content": { "parts": [part] } }] });
    let [reasoning_template, text_template, terminal_event] = match vendor {
        "compatible" => [
            build_chat_chunk(json!({ "reasoning_content": "@" })),
            build_chat_chunk(json!({ "content": "@" })),
            json!({ "choices": [{ "finish_reason": "stop" }] }),
        ],
        "openai" => [
            json!({ "type": "response.reasoning_text.delta", "output_index": 0, "delta": "@" }),
            json!({ "type": "response.output_text.delta", "output_index": 1, "delta": "@" }),
            json!({ "type": "response.completed" }),
        ],
        "anthropic" => [
            build_block_delta(0, json!({ "thinking": "@" })),
            build_block_delta(1, json!({ "text": "@" })),
            json!({ "type": "message_stop" }),
        ],
        _ => [
            build_gemini_chunk(json!({ "text": "@", "thought": true })),
            build_gemini_chunk(json!({ "text": "@" })),
            json!({ "candidates": [{ "finishReason": "STOP" }] }),
        ],
    };
    let mut events = expand_template(reasoning_template, &reply.reasoning);
    events.extend(expand_template(text_template, &reply.text));
    for (index, RawCall { name, arguments }) in (2..).zip(&reply.calls) {
        let id = format!("id{index}");
        let [start_event, arguments_template] = match vendor {
            "compatible" => [
                build_chat_chunk(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name } }] })),
                build_chat_chunk(json!({ "tool_calls": [{ "index": index, "function": { "arguments": "@" } }] })),
            ],
            "openai" => {
                let item = json!({ "type": "function_call", "call_id": id, "name": name });
                [
                    json!({ "type": "response.output_item.added", "output_index": index, "item": item }),
                    json!({ "type": "response.function_call_arguments.delta", "output_index": index, "delta": "@" }),
                ]
            }
            "anthropic" => {
                let block = json!({ "type": "tool_use", "id": id, "name": name, "input": {} });
                [
                    json!({ "type": "content_block_start", "index": index, "content_block": block }),
                    build_block_delta(index, json!({ "partial_json": "@" })),
                ]
            }
            _ => {
                let arguments: Value = serde_json::from_str(arguments).unwrap();
                [build_gemini_chunk(json!({ "functionCall": { "name": name, "args": arguments } })), Value::Null]
            }
        };
        events.push(start_event.to_string());
        events.extend(expand_template(arguments_template, arguments));
    }
    events.push(terminal_event.to_string());
    events
}

/// Decodes `body` in chunks whose sizes cycle through `chunk_sizes`. Returns `None` if the stream fails.
fn decode_body(vendor: &str, body: &[u8], chunk_sizes: &[usize]) -> Option<DecodedReply> {
    let mut remaining_body = Bytes::copy_from_slice(body);
    let mut chunks = Vec::new();
    for &chunk_size in chunk_sizes.iter().cycle() {
        if remaining_body.is_empty() {
            break;
        }
        chunks.push(Ok(remaining_body.split_to(chunk_size.min(remaining_body.len()))));
    }
    let decoder = Vendor::find_by_id(vendor).unwrap().protocol.create_decoder();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let events: Vec<_> = runtime.block_on(async {
        decode_chunks(stream::iter(chunks), true, Duration::from_secs(60), decoder).collect().await
    });
    let mut decoded = DecodedReply::default();
    for event in events {
        match event.ok()? {
            ReplyEvent::Text(text) => decoded.reply.text += &text,
            ReplyEvent::Reasoning(text) => decoded.reply.reasoning += &text,
            ReplyEvent::Echo(echo) => decoded.echo_json = Json::serialize_infallible(&echo).to_string(),
            ReplyEvent::End { calls, .. } => {
                decoded.reply.calls = calls;
                return Some(decoded);
            }
            ReplyEvent::Usage(_) => {}
        }
    }
    panic!("the stream yielded neither `End` nor an error")
}

fn encode_sse(events: &[String], line_ending: &str) -> Vec<u8> {
    let encode_event = |data| format!(": ping{line_ending}data: {data}{line_ending}{line_ending}").into_bytes();
    events.iter().flat_map(encode_event).collect()
}

fn decode_chat_deltas(deltas: impl IntoIterator<Item = String>) -> Reply {
    let mut events: Vec<_> =
        deltas.into_iter().map(|delta| format!(r#"{{"choices":[{{"delta":{delta}}}]}}"#)).collect();
    events.push("[DONE]".to_owned());
    decode_body("compatible", &encode_sse(&events, "\n"), &[usize::MAX]).unwrap().reply
}

proptest! {
    #![proptest_config(seeded_config())]

    #[test]
    fn event_and_chunk_boundaries_do_not_change_the_reply(
        vendor in prop::sample::select(&VENDORS),
        reply in generate_reply(),
        fragment_size in 1usize..9,
        line_ending in "\n|\r\n|\r",
        chunk_sizes in prop::collection::vec(1usize..40, 1..6),
    ) {
        let unfragmented_body = encode_sse(&build_events(vendor, &reply, 999), "\n");
        let expected = decode_body(vendor, &unfragmented_body, &[usize::MAX]).unwrap();
        prop_assert_eq!(&expected.reply, &reply);
        let fragmented_body = encode_sse(&build_events(vendor, &reply, fragment_size), &line_ending);
        prop_assert_eq!(decode_body(vendor, &fragmented_body, &chunk_sizes).unwrap(), expected);
    }

    #[test]
    fn a_stream_truncated_at_any_offset_yields_no_call(
        vendor in prop::sample::select(&VENDORS),
        reply in generate_reply(),
        offset in any::<Index>(),
    ) {
        let body = encode_sse(&build_events(vendor, &reply, 4), "\n");
        let truncated_body = &body[..offset.index(body.len() - "\n\n".len())];
        prop_assert_eq!(decode_body(vendor, truncated_body, &[64]), None);
    }

    #[test]
    fn a_json_error_outside_the_events_fails_the_reply_at_any_chunk_size(
        reply in generate_reply(),
        chunk_size in 1usize..200,
    ) {
        let mut body = encode_sse(&build_events("gemini", &reply, 4), "\r\n");
        body.extend(b"{\n \"error\": {\"message\": \"Busy\"}\n}\n");
        prop_assert_eq!(decode_body("gemini", &body, &[chunk_size]), None);
    }

    #[test]
    fn dropped_duplicated_or_reordered_events_do_not_panic(
        vendor in prop::sample::select(&VENDORS),
        reply in generate_reply(),
        indexes in prop::collection::vec(any::<Index>(), 0..30),
        fragment_size in 1usize..4,
    ) {
        let events = build_events(vendor, &reply, fragment_size);
        let sampled_events: Vec<_> = indexes.iter().map(|index| index.get(&events).clone()).collect();
        let has_terminal_event = sampled_events.contains(events.last().unwrap());
        let decoded = decode_body(vendor, &encode_sse(&sampled_events, "\n"), &[usize::MAX]);
        prop_assert_eq!(decoded.is_some(), has_terminal_event);
    }

    #[test]
    fn splitting_think_tags_does_not_change_the_text(
        reasoning in prop::option::of("(</thi|<|a|😀| ){0,8}"),
        text in "(<th|</think>|é|😀|\\\\ud83d| |\n){0,8}",
        fragment_size in 1usize..9,
    ) {
        let content = match &reasoning {
            Some(reasoning) => format!("<think>{reasoning}</think>{text}"),
            None => text.clone(),
        };
        let fragments = split_into_fragments(&content, fragment_size);
        let reply = decode_chat_deltas(fragments.iter().map(|fragment| format!(r#"{{"content":{fragment}}}"#)));
        prop_assert_eq!(reply.text, text);
        prop_assert_eq!(reply.reasoning, reasoning.unwrap_or_default());
    }

    #[test]
    fn calls_are_joined_in_every_dialect_of_chat_completions(
        reply in generate_reply(),
        index_scheme in 0usize..4,
        repeats_name in any::<bool>(),
        fragment_size in 1usize..9,
    ) {
        let mut deltas = Vec::new();
        for (position, call) in reply.calls.iter().enumerate() {
            let index = [json!(position), json!(position + 1), json!(0), json!(null)][index_scheme].clone();
            for (fragment_index, fragment) in split_into_fragments(&call.arguments, fragment_size).iter().enumerate() {
                let has_name = fragment_index == 0 || repeats_name;
                let id = if has_name { format!("id{position}") } else { String::new() };
                let name = if has_name { call.name.as_str() } else { "" };
                let function = format!(r#"{{"name":"{name}","arguments":{fragment}}}"#);
                deltas.push(format!(r#"{{"tool_calls":[{{"index":{index},"id":"{id}","function":{function}}}]}}"#));
            }
        }
        prop_assert_eq!(&decode_chat_deltas(deltas).calls, &reply.calls);
    }
}
