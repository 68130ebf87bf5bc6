//! Provider streams replayed over HTTP: those in `tests/streams`, and any in the directory `PROVIDER_STREAMS`.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use ai_runtime::{
    prelude::*,
    testing::{self, Client, Turn},
};

use crate::support::{create_owner, filter_by_type, mock_provider::MockProvider, protocol::Protocol};

/// Has one step and no tools, so every call is reported and none runs.
#[ai_agent(module = "replay", max_steps = 1)]
fn listener() -> &'static str {
    ""
}

fn list_cases(protocol: Protocol) -> Vec<PathBuf> {
    let bundled_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("streams");
    let directories = [bundled_directory].into_iter().chain(std::env::var_os("PROVIDER_STREAMS").map(PathBuf::from));
    directories
        .flat_map(|directory| fs::read_dir(directory.join(protocol.directory_name())).unwrap())
        .map(|case| case.unwrap().path())
        .collect()
}

/// Describes `turn` in the format of `expected.json`.
fn summarize_turn(turn: &Turn) -> Value {
    let finish = match json!(turn.stop_reason).as_str().unwrap() {
        "end_turn" => "stop".to_owned(),
        "truncated" => "tool_calls".to_owned(),
        "max_tokens" => "length".to_owned(),
        other => other.to_owned(),
    };
    let reasoning: String =
        filter_by_type(&turn.events, "reasoning_delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect();
    let calls: Vec<_> = filter_by_type(&turn.events, "tool_call").iter().map(|event| event["call"].clone()).collect();
    assert_eq!(calls.iter().map(|call| call["id"].as_str().unwrap()).collect::<HashSet<_>>().len(), calls.len());
    let reported_usage = filter_by_type(&turn.events, "usage")
        .pop()
        .map(|event| &event["usage"])
        .filter(|usage| usage["estimated"] != true);
    let usage = reported_usage.map(|usage| json!({ "input": usage["inputTokens"], "output": usage["outputTokens"] }));
    json!({ "finish": finish, "text": turn.text, "reasoning": reasoning, "tool_calls": calls, "usage": usage })
}

fn assert_turn(turn: &Turn, expected: &Value, case: &str) {
    let actual = summarize_turn(turn);
    assert_eq!(actual["finish"], expected["finish"], "{case}: {:?}", turn.errors);
    let calls = actual["tool_calls"].as_array().unwrap();
    let expected_calls = expected["tool_calls"].as_array().unwrap();
    if expected["finish"] == "error" {
        return assert!(calls.is_empty(), "{case}");
    }
    for field in ["text", "reasoning", "usage"] {
        assert_eq!(actual[field], expected[field], "{case}: {field}");
    }
    assert_eq!(calls.len(), expected_calls.len(), "{case}");
    for ((call, expected), error) in calls.iter().zip(expected_calls).zip(&turn.errors) {
        assert_eq!(call["name"], expected["name"], "{case}");
        match &expected["input"] {
            Value::Null => assert!(error.contains("did not run"), "{case}"),
            input => assert_eq!(call["input"], *input, "{case}"),
        }
    }
}

/// Returns the parts of the model's reply that a request echoes: the strings under `ECHOED_KEYS`, in order.
fn collect_echoed_fields(messages: &[Value]) -> Vec<(String, Value)> {
    fn collect_fields(value: &Value, fields: &mut Vec<(String, Value)>) {
        const ECHOED_KEYS: &str = "text content thinking signature data reasoning_content encrypted_content phase \
                                thoughtSignature thought_signature id call_id name arguments";
        for (key, inner) in value.as_object().into_iter().flatten() {
            match inner
                .as_str()
                .filter(|text| !text.is_empty() && ECHOED_KEYS.split(' ').any(|echoed_key| echoed_key == key))
            {
                Some("null") if key == "arguments" => fields.push((key.clone(), json!({}))),
                Some(text) if key == "arguments" => fields.push((key.clone(), serde_json::from_str(text).unwrap())),
                // Google accepts both Base64 alphabets.
                Some(text) if key == "thoughtSignature" => {
                    fields.push((key.clone(), json!(text.replace('+', "-").replace('/', "_"))))
                }
                // One recorder replaces typographic quotes in the requests that it stores.
                Some(text) => fields.push((key.clone(), json!(text.replace('’', "'").replace(['“', '”'], "\"")))),
                None => collect_fields(inner, fields),
            }
        }
        for item in value.as_array().into_iter().flatten() {
            collect_fields(item, fields);
        }
    }
    let is_reply = |message: &&Value| {
        ["assistant", "model", "reasoning", "function_call"]
            .iter()
            .any(|kind| message["role"] == *kind || message["type"] == *kind)
    };
    let mut fields = Vec::new();
    for message in messages.iter().filter(is_reply) {
        collect_fields(message, &mut fields);
    }
    fields
}

/// `actual` may echo more than the `recorded` request, and need not echo an id that the recording client generated or
/// copied from another field.
fn assert_echo(protocol: Protocol, actual: &Value, recorded: &Value, stream: &str, case: &Path) {
    let mut actual = collect_echoed_fields(protocol.get_history(actual)).into_iter();
    for (key, value) in collect_echoed_fields(protocol.get_history(recorded)) {
        if !key.ends_with("id") || stream.contains(&format!("\"{key}\":{value}")) {
            assert!(actual.any(|field| field == (key.clone(), value.clone())), "{}: {key} {value}", case.display());
        }
    }
}

#[tokio::test]
async fn every_stream_decodes_in_any_chunk_size_and_is_echoed_as_recorded() {
    let mut replayed_count = 0;
    let mut follow_up_count = 0;
    for protocol in Protocol::ALL {
        let mock = MockProvider::start().await;
        let builder =
            testing::builder().agent::<listener>().provider(protocol.create_provider(&mock)).provider_retries(0);
        let client = Client::new(&builder.build().await.unwrap(), create_owner());
        for case in list_cases(protocol) {
            let read_case_file = |name: &str| fs::read_to_string(case.join(name));
            let expected: Value = serde_json::from_str(&read_case_file("expected.json").unwrap()).unwrap();
            let body = read_case_file("response.sse").or_else(|_| read_case_file("response.json")).unwrap();
            for chunk_size in [usize::MAX, 3, 17] {
                mock.enqueue_chunked_response(expected["status"].as_u64().unwrap() as u16, body.as_bytes(), chunk_size);
                let turn = client.chat(listener::ID, "Go").await.unwrap();
                assert_turn(&turn, &expected, &format!("{} in chunks of {chunk_size}", case.display()));
                if let Ok(recorded) = read_case_file("followup-request.json") {
                    mock.enqueue_response(protocol.format_reply("Done.", &[]));
                    client.resume(&turn).await.unwrap();
                    let actual = mock.requests().pop().unwrap().body;
                    assert_echo(protocol, &actual, &serde_json::from_str(&recorded).unwrap(), &body, &case);
                }
            }
            replayed_count += 1;
            follow_up_count += usize::from(read_case_file("followup-request.json").is_ok());
        }
    }
    assert!(replayed_count >= 19);
    println!("{replayed_count} streams replayed, {follow_up_count} of them with a follow-up");
}
