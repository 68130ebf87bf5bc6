//! The requests that each vendor receives.

use ai_runtime::{
    Provider,
    prelude::*,
    provider::{Adapter, Echo, Finish, ModelMessage, ModelRequest, ProviderError, RawCall, ReplyEvent, ReplyStream},
};
use futures_util::stream;

use super::{build_find_call, create_builder, create_client, helper, non_thinker, thinker};
use crate::support::{
    assert_contains,
    mock_provider::MockProvider,
    protocol::{API_KEY, Protocol, SIGNATURE, THOUGHT},
};

async fn capture_first_request(provider: Provider, agent: &str) -> Value {
    let mock = MockProvider::start().await;
    create_client(create_builder(provider.base_url(&mock.url)).provider_retries(0))
        .await
        .chat(agent, "Go")
        .await
        .unwrap();
    mock.requests().remove(0).body
}

fn pick_fields(body: &Value, names: &[&str]) -> Value {
    names.iter().filter_map(|&name| Some((name, body.get(name)?.clone()))).collect()
}

#[tokio::test]
async fn each_vendor_receives_its_route_and_its_api_key_header() {
    let bearer = format!("Bearer {API_KEY}");
    let cases = [
        ("openai", "/v1/responses?x=1", "authorization", &*bearer),
        ("anthropic", "/v1/messages?x=1", "x-api-key", API_KEY),
        ("gemini", "/v1/models/a%2Fb%3F:streamGenerateContent?x=1&alt=sse", "x-goog-api-key", API_KEY),
        ("azure", "/v1/chat/completions?x=1", "api-key", API_KEY),
        ("groq", "/v1/chat/completions?x=1", "authorization", &bearer),
    ];
    for (vendor, route, header, value) in cases {
        let mock = MockProvider::start().await;
        let endpoint = if vendor == "azure" { "chat/completions" } else { "" };
        let provider = Provider::new(vendor).base_url(format!(" {}/v1/{endpoint}?x=1\n", mock.url)).model("a/b?");
        create_client(create_builder(provider.api_key(format!(" {API_KEY}\n"))).provider_retries(0))
            .await
            .chat(helper::ID, "Go")
            .await
            .unwrap();
        let request = mock.requests().remove(0);
        assert_eq!(request.uri.to_string().as_str(), route);
        assert_eq!(request.headers[header].to_str().unwrap(), value);
        assert_eq!(request.headers.values().filter(|value| value.to_str().unwrap().contains(API_KEY)).count(), 1);
        assert_eq!(request.headers.contains_key("anthropic-version"), vendor == "anthropic");
    }
}

#[tokio::test]
async fn agent_options_are_translated_for_each_vendor_and_model() {
    let options = [
        "temperature",
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "reasoning",
        "reasoning_effort",
        "thinking",
        "enable_thinking",
        "output_config",
        "generationConfig",
    ];
    let build_gemini_options = |thinking| json!({ "generationConfig": { "temperature": 1.5, "maxOutputTokens": 6000, "thinkingConfig": thinking } });
    let cases = [
        (
            "compatible",
            "m",
            thinker::ID,
            json!({ "temperature": 1.5, "max_tokens": 6000, "reasoning_effort": "medium" }),
        ),
        ("azure", "gpt-5.4", thinker::ID, json!({ "max_completion_tokens": 6000, "reasoning_effort": "medium" })),
        (
            "deepseek",
            "",
            thinker::ID,
            json!({ "temperature": 1.5, "max_tokens": 6000, "thinking": { "type": "enabled" } }),
        ),
        ("glm", "", non_thinker::ID, json!({ "temperature": 1.5, "thinking": { "type": "disabled" } })),
        ("qwen", "", non_thinker::ID, json!({ "temperature": 1.5, "enable_thinking": false })),
        ("openrouter", "", non_thinker::ID, json!({ "temperature": 1.5, "reasoning": { "effort": "none" } })),
        (
            "openai",
            "o3",
            thinker::ID,
            json!({ "max_output_tokens": 6000, "reasoning": { "effort": "medium", "summary": "auto" } }),
        ),
        ("openai", "gpt-5.4", non_thinker::ID, json!({ "temperature": 1.5, "reasoning": { "effort": "none" } })),
        (
            "anthropic",
            "claude-haiku-4-5-20251001",
            thinker::ID,
            json!({ "max_tokens": 6000, "thinking": { "type": "enabled", "budget_tokens": 3000 } }),
        ),
        (
            "anthropic",
            "claude-sonnet-4-6",
            non_thinker::ID,
            json!({ "temperature": 1.0, "max_tokens": 32000, "thinking": { "type": "disabled" } }),
        ),
        (
            "anthropic",
            "claude-opus-5",
            non_thinker::ID,
            json!({ "max_tokens": 32000, "thinking": { "type": "disabled" } }),
        ),
        (
            "anthropic",
            "",
            thinker::ID,
            json!({ "max_tokens": 6000, "thinking": { "type": "adaptive", "display": "summarized" }, "output_config": { "effort": "medium" } }),
        ),
        (
            "gemini",
            "gemini-2.5-flash",
            thinker::ID,
            build_gemini_options(json!({ "thinkingBudget": 8192, "includeThoughts": true })),
        ),
        (
            "gemini",
            "",
            thinker::ID,
            build_gemini_options(json!({ "thinkingLevel": "MEDIUM", "includeThoughts": true })),
        ),
        ("gemini", "", helper::ID, json!({})),
    ];
    for (vendor, model, agent, expected) in cases {
        assert_eq!(
            pick_fields(&capture_first_request(Provider::new(vendor).model(model), agent).await, &options),
            expected,
            "{vendor} {model}"
        );
    }
}

#[tokio::test]
async fn a_tool_schema_has_no_root_union_and_is_narrowed_for_gemini() {
    let schema = capture_first_request(Provider::new("anthropic"), helper::ID).await["tools"][0]["input_schema"].take();
    let kind_schema =
        json!({ "anyOf": [{ "type": "string", "const": "order" }, { "type": "string", "const": "customer" }] });
    assert_eq!(schema["type"], "object");
    assert_eq!(schema["properties"]["kind"], kind_schema);
    assert_eq!(schema.get("oneOf"), None);
    assert_contains(&schema, "email");

    let body = capture_first_request(Provider::new("gemini"), helper::ID).await;
    let schema = &body["tools"][0]["functionDeclarations"][0]["parametersJsonSchema"];
    assert_eq!(schema["properties"]["kind"]["anyOf"][0], json!({ "type": "string", "enum": ["order"] }));
    assert!(!schema.to_string().contains("email"));
}

#[tokio::test]
async fn extra_json_is_merged_and_extra_headers_are_sent_and_redacted() {
    let mock = MockProvider::start().await;
    mock.enqueue_response(crate::support::protocol::build_error_response(400, "No route for gateway-token-123"));
    let extra_json = json!({ "generationConfig": { "topK": 3, "temperature": null }, "systemInstruction": null, "labels": { "a": "b" } });
    let provider = Protocol::Gemini.create_provider(&mock).extra(extra_json).header("X-Gateway", "gateway-token-123");
    let turn = create_client(create_builder(provider)).await.chat(non_thinker::ID, "Go").await.unwrap();
    assert_eq!(turn.errors, ["The provider answered 400 Bad Request: No route for ***"]);

    let request = mock.requests().remove(0);
    let expected = json!({ "generationConfig": { "topK": 3, "thinkingConfig": { "thinkingLevel": "MINIMAL" } }, "labels": { "a": "b" } });
    assert_eq!(pick_fields(&request.body, &["generationConfig", "systemInstruction", "labels"]), expected);
    assert_eq!(request.headers["x-gateway"], "gateway-token-123");
    for (provider, expected_cause) in [
        (mock.create_provider().extra(json!([])), "a JSON object"),
        (mock.create_provider().header("a b", "c"), "`a b`"),
    ] {
        assert_contains(create_builder(provider).build().await.unwrap_err(), expected_cause);
    }
}

#[tokio::test]
async fn signed_reasoning_survives_an_approval_and_a_restart_and_is_sent_to_no_other_model() {
    for protocol in Protocol::ALL {
        let mock = MockProvider::start().await;
        let database = tests::Database::sqlite().await;
        let start_client = async |provider| create_client(create_builder(provider).store_url(&database.url)).await;
        mock.enqueue_response(
            protocol.format_reply("Closing.", &[("desk__close", json!({ "id": 7 })), build_find_call()]),
        );
        let turn = start_client(protocol.create_provider(&mock)).await.chat(helper::ID, "Go").await.unwrap();

        let restarted_client = start_client(protocol.create_provider(&mock)).await;
        restarted_client.confirm(&turn.actions[0].id).await.unwrap();
        mock.enqueue_response(protocol.format_reply("Done.", &[]));
        assert_eq!(restarted_client.resume(&turn).await.unwrap().text, "Done.");
        let history = json!(protocol.get_history(&mock.requests()[1].body)).to_string();
        let offsets =
            [THOUGHT, SIGNATURE, "Closing.", "desk__close", "desk__find", "closed"].map(|part| history.find(part));
        assert!(offsets.iter().all(Option::is_some), "{history}");
        assert!(offsets[3..].is_sorted(), "{history}");
        assert!(
            !restarted_client
                .get(&crate::support::get_transcript_path(&turn))
                .await
                .body
                .to_string()
                .contains(SIGNATURE)
        );

        for other_protocol in Protocol::ALL {
            mock.enqueue_response(other_protocol.format_reply("Hello.", &[]));
            start_client(other_protocol.create_provider(&mock).model("another"))
                .await
                .reply(&turn, "Who are you?")
                .await
                .unwrap();
            let body = mock.requests().pop().unwrap().body;
            let history = json!(other_protocol.get_history(&body)).to_string();
            assert!(!history.contains(SIGNATURE), "{history}");
            assert!(!history.contains(THOUGHT), "{history}");
            assert!(history.contains("closed"), "{history}");
            assert_eq!(
                history.matches("skip_thought_signature_validator").count(),
                usize::from(other_protocol == Protocol::Gemini)
            );
        }
    }
}

#[tokio::test]
async fn each_request_extends_the_previous_one() {
    fn remove_cache_control(value: &Value) -> Value {
        match value {
            Value::Object(fields) => fields
                .iter()
                .filter(|(name, _)| *name != "cache_control")
                .map(|(name, value)| (name.clone(), remove_cache_control(value)))
                .collect(),
            Value::Array(items) => items.iter().map(remove_cache_control).collect(),
            other => other.clone(),
        }
    }
    for protocol in Protocol::ALL {
        let mock = MockProvider::start().await;
        let client = create_client(create_builder(protocol.create_provider(&mock))).await;
        for calls in [
            vec![build_find_call(), build_find_call()],
            vec![("desk__close", json!({ "id": 7 }))],
            vec![],
            vec![build_find_call()],
            vec![],
        ] {
            mock.enqueue_response(protocol.format_reply("Well.", &calls));
        }
        let turn = client.chat(helper::ID, "Go").await.unwrap();
        client.confirm(&turn.actions[0].id).await.unwrap();
        client.resume(&turn).await.unwrap();
        client.reply(&turn, "More").await.unwrap();

        let bodies: Vec<_> = mock.requests().iter().map(|request| remove_cache_control(&request.body)).collect();
        assert_eq!(bodies.len(), 5);
        for [earlier, later] in bodies.array_windows() {
            assert!(protocol.get_history(later).starts_with(protocol.get_history(earlier)), "{earlier}\n{later}");
            let changed_fields = later.as_object().unwrap().iter().filter(|(name, value)| earlier[name] != **value);
            assert_eq!(changed_fields.count(), 1);
        }
        // The mock uses the same call ids in every step.
        let last_history = json!(protocol.get_history(&bodies[4])).to_string();
        assert_eq!(last_history.matches("call_0").count(), if protocol == Protocol::Gemini { 0 } else { 2 });
    }
}

#[tokio::test]
async fn requests_to_anthropic_models_have_cache_breakpoints_unless_disabled() {
    let count_breakpoints = |body: &Value| body.to_string().matches(r#""cache_control":{"type":"ephemeral"}"#).count();
    let body = capture_first_request(Provider::new("anthropic"), helper::ID).await;
    assert_eq!(count_breakpoints(&body["system"]), 1);
    assert_eq!(count_breakpoints(&body["messages"]), 1);
    let routed_provider = Provider::new("openrouter").model("anthropic/claude-sonnet-5");
    assert_eq!(count_breakpoints(&capture_first_request(routed_provider.clone(), helper::ID).await), 2);
    for uncached_provider in [
        routed_provider.prompt_caching(false),
        Provider::new("anthropic").prompt_caching(false),
        Provider::new("openrouter"),
    ] {
        assert_eq!(count_breakpoints(&capture_first_request(uncached_provider, helper::ID).await), 0);
    }
}

#[tokio::test]
async fn a_message_instead_of_a_decision_leaves_a_history_that_strict_vendors_accept() {
    let capture_history = async |vendor: &str, protocol: Protocol| {
        let mock = MockProvider::start().await;
        let client = create_client(create_builder(Provider::new(vendor).base_url(&mock.url)).provider_retries(0)).await;
        mock.enqueue_response(
            protocol.format_reply(" ", &[("desk__close", json!({ "id": 7 }))]).replace("reasoning_content", "other"),
        );
        client.reply(&client.chat(helper::ID, "Go").await.unwrap(), "No").await.unwrap();
        mock.get_last_messages()
    };
    let collect_field = |items: &[Value], name: &str| json!(items.iter().map(|item| &item[name]).collect::<Vec<_>>());
    let mistral = capture_history("mistral", Protocol::Chat).await;
    assert_eq!(collect_field(&mistral, "role"), json!(["system", "user", "assistant", "tool", "assistant", "user"]));
    assert_eq!(capture_history("deepseek", Protocol::Chat).await[2]["reasoning_content"], "");
    let anthropic = capture_history("anthropic", Protocol::Anthropic).await;
    let blocks = [1, 2].map(|index| collect_field(anthropic[index]["content"].as_array().unwrap(), "type"));
    assert_eq!(json!(blocks), json!([["thinking", "tool_use"], ["tool_result", "text"]]));
}

#[tokio::test]
async fn a_custom_adapter_is_retried_and_receives_its_echo() {
    struct FlakyAdapter(std::sync::atomic::AtomicU32);
    impl Adapter for FlakyAdapter {
        fn reply(&self, request: ModelRequest) -> ReplyStream {
            let build_end_event = |calls| Ok(ReplyEvent::End { finish: Finish::Complete, calls });
            let events = match self.0.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
                0 => vec![Err(ProviderError::temporary("Warming up", Some(std::time::Duration::ZERO)))],
                1 => {
                    let call = RawCall {
                        name: request.tools[0].wire_name.clone(),
                        arguments: build_find_call().1.to_string(),
                    };
                    vec![Ok(ReplyEvent::Echo(Echo::new(&json!({ "state": 1 })))), build_end_event(vec![call])]
                }
                _ => match &request.messages[1..] {
                    [ModelMessage::Echo(echo), ModelMessage::Tool { result, .. }] => {
                        vec![Ok(ReplyEvent::Text(format!("{echo} {result}"))), build_end_event(Vec::new())]
                    }
                    other => panic!("{other:?}"),
                },
            };
            Box::pin(stream::iter(events))
        }
    }
    let client = create_client(create_builder(Provider::custom("own", "m", FlakyAdapter(0.into())))).await;
    assert_eq!(client.chat(helper::ID, "Go").await.unwrap().text, r#"{"state":1} [7]"#);
}
