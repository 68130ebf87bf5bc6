//! The CPU cost per token in each protocol: a turn of 2,000 tokens minus one of 100, so that the fixed cost of a turn
//! cancels. Each event has the fields that its vendor sends with one token.

use serde_json::{Value, json};

use crate::{compute_median, host::Host};

const TOKEN_COUNTS: [usize; 2] = [100, 2000];
const ROUND_COUNT: usize = 9;
const TURN_COUNT: usize = 100;

pub(crate) fn format_reply(provider: &str, token_count: usize) -> String {
    let id = "0123456789abcdef0123456789abcdef";
    let full_text = " word".repeat(token_count);
    let format_named_event = |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    let format_event = |event: Value| format!("data: {event}\n\n");
    let (token_event, end_events) = match provider {
        "compatible" => {
            let format_chunk = |delta, finish: Value| {
                let choice = json!({ "index": 0, "delta": delta, "logprobs": null, "finish_reason": finish });
                format_event(json!({
                    "id": format!("chatcmpl-{id}"), "object": "chat.completion.chunk", "created": 1_900_000_000, "model": "mock",
                    "service_tier": "default", "system_fingerprint": "fp_0123456789", "choices": [choice], "usage": null,
                }))
            };
            (
                format_chunk(json!({ "content": " word" }), Value::Null),
                format_chunk(json!({}), json!("stop")) + "data: [DONE]\n\n",
            )
        }
        "openai" => {
            let token_event = json!({
                "type": "response.output_text.delta", "sequence_number": 1000, "item_id": format!("msg_{id}"),
                "output_index": 0, "content_index": 0, "delta": " word", "logprobs": [], "obfuscation": "0123456789a",
            });
            let item = json!({ "type": "message", "content": [{ "type": "output_text", "text": full_text }] });
            let final_events = [
                json!({ "type": "response.output_text.done", "output_index": 0, "text": full_text }),
                json!({ "type": "response.content_part.done", "output_index": 0, "part": item["content"][0] }),
                json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
                json!({ "type": "response.completed", "response": { "output": [item] } }),
            ];
            (format_named_event(token_event), final_events.map(format_named_event).concat())
        }
        "anthropic" => {
            let token_event = json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": " word" } });
            (format_named_event(token_event), format_named_event(json!({ "type": "message_stop" })))
        }
        _ => {
            let details = json!([{ "modality": "TEXT", "tokenCount": 10 }]);
            let usage = json!({ "promptTokenCount": 10, "candidatesTokenCount": token_count, "totalTokenCount": 10 + token_count, "promptTokensDetails": details });
            let candidate = json!({ "content": { "parts": [{ "text": " word" }], "role": "model" }, "index": 0 });
            let token_event =
                json!({ "candidates": [candidate], "usageMetadata": usage, "modelVersion": "mock", "responseId": id });
            (format_event(token_event), format_event(json!({ "candidates": [{ "finishReason": "STOP" }] })))
        }
    };
    token_event.repeat(token_count) + &end_events
}

pub(crate) async fn run() {
    let mut hosts = Vec::new();
    for provider in ["compatible", "openai", "anthropic", "gemini"] {
        let start_host = async |token_count| Host::start(provider, format_reply(provider, token_count), &[]).await;
        hosts.push((provider, [start_host(TOKEN_COUNTS[0]).await, start_host(TOKEN_COUNTS[1]).await], Vec::new()));
    }
    let extra_tokens = (TOKEN_COUNTS[1] - TOKEN_COUNTS[0]) as f64;
    for round in 0..ROUND_COUNT {
        for (_, host_pair, micros) in &mut hosts {
            let mut cpu_ms = [0.0; 2];
            for ((host, token_count), cpu_ms) in host_pair.iter().zip(TOKEN_COUNTS).zip(&mut cpu_ms) {
                let initial_cpu_ms = host.read_cpu_ms();
                for turn in 0..TURN_COUNT {
                    assert_eq!(
                        host.send_message(&format!("{round}-{turn}"), "Go", &[]).await,
                        " word".repeat(token_count)
                    );
                }
                *cpu_ms = host.read_cpu_ms() - initial_cpu_ms;
            }
            micros.push((cpu_ms[1] - cpu_ms[0]) * 1000.0 / TURN_COUNT as f64 / extra_tokens);
        }
    }
    println!("| Provider | CPU µs for each token | Bytes for each token |\n|---|---:|---:|");
    for (provider, _, micros) in hosts {
        let bytes_per_token = (format_reply(provider, TOKEN_COUNTS[1]).len()
            - format_reply(provider, TOKEN_COUNTS[0]).len()) as f64
            / extra_tokens;
        println!("| `{provider}` | {:.2} | {bytes_per_token:.0} |", compute_median(micros));
    }
}
