//! Structured output (object mode).

use std::collections::HashMap;

use ai_runtime::{
    ErrorCode, Provider,
    prelude::*,
    testing::{Client, Reply, ScriptedModel},
};

use super::{Report, build_find_call, close, create_builder, create_client, helper, reporter};
use crate::support::{
    assert_contains, create_owner, get_tool_results,
    mock_provider::MockProvider,
    protocol::{Protocol, build_error_response},
};

const ROUTE: &str = "/chat-object?agent=desk.reporter";

fn find_output_schema(body: &Value) -> Option<&Value> {
    let pointers = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
        "/generationConfig/responseJsonSchema",
    ];
    pointers.iter().find_map(|pointer| body.pointer(pointer))
}

#[tokio::test]
async fn an_object_is_validated_and_repaired_once_in_every_protocol() {
    for protocol in Protocol::ALL {
        let mock = MockProvider::start().await;
        let ai = create_builder(protocol.create_provider(&mock)).max_steps(2).build().await.unwrap();
        let client = Client::new(&ai, create_owner());
        mock.enqueue_response(protocol.format_reply("", &[build_find_call()]));
        mock.enqueue_response(protocol.format_reply(r#"{"headline": "Far too long a headline"}"#, &[]));
        mock.enqueue_response(protocol.format_reply(r#"{"headline": "Calm", "open": "3", "extra": 1}"#, &[]));
        let response = client.post(ROUTE, json!({ "message": "Go" })).await.body;
        assert_eq!(response["object"], json!({ "headline": "Calm", "open": 3 }), "{response}");
        assert_eq!(response["usage"]["inputTokens"], 300);
        assert_eq!(response["usage"]["outputTokens"], 30);

        let bodies: Vec<_> = mock.requests().into_iter().map(|request| request.body).collect();
        assert_contains(protocol.get_history(&bodies[2]).last().unwrap(), "longer than 10 characters");
        // A compatible server calls no tools while a schema is enforced.
        assert_eq!(find_output_schema(&bodies[0]).is_some(), protocol != Protocol::Chat);
        assert!(bodies[0]["tools"].is_array());
        assert!(find_output_schema(&bodies[2]).unwrap()["properties"]["headline"].is_object());

        for _ in 0..2 {
            mock.enqueue_response(protocol.format_reply("No idea.", &[]));
        }
        let failure = client.post(ROUTE, json!({ "message": "Go" })).await;
        assert_eq!(failure.status.as_u16(), 502);
        assert_eq!(failure.code(), "provider_error");
        assert_eq!(mock.requests().len(), 5);
        assert_contains(&failure.body, "no valid object: it is not JSON");
        assert_eq!(Client::admin(&ai, create_owner()).get("/usage").await.body["items"][0]["steps"], 5);
    }
}

#[tokio::test]
async fn an_in_process_object_is_typed_and_is_extracted_from_prose_or_a_code_block() {
    let texts = [
        r#"{"headline": "A", "open": null}"#,
        "Sure [1]:\n```json\n{\"headline\": \"A\"}\n```\n",
        r#"I saw [2 orders]: {"headline": "A"}."#,
    ];
    let ai = create_builder(ScriptedModel::new(texts.map(Reply::text)).into()).build().await.unwrap();
    for _ in texts {
        assert_eq!(
            ai.agent::<reporter>(&create_owner()).object("Go").await.unwrap(),
            Report { headline: "A".to_owned(), open: 0 }
        );
    }
    let error = ai.agent_by_id(helper::ID, &create_owner()).object::<Value>("Go").await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::ValidationError);
    assert_contains(error, "has no `output` type");
}

#[tokio::test]
async fn object_mode_enforces_the_policy_and_offers_no_mutation() {
    let model = ScriptedModel::new([
        Reply::call(close::ID, json!({ "id": 7 })),
        Reply::text(r#"{"headline": "A"}"#),
        Reply::text("{").then_cut_off(),
    ]);
    let client = create_client(create_builder(model.clone().into()).auto_approve_writes(true)).await;
    assert_eq!(client.post(ROUTE, json!({ "message": "Go" })).await.status, 200);
    assert_eq!(model.requests()[0].tools.iter().map(|tool| &tool.id).collect::<Vec<_>>(), ["desk.find"]);
    assert_contains(&get_tool_results(&model)[0], "There is no tool");
    assert_eq!(client.get("/actions").await.body["items"], json!([]));

    assert_contains(client.post(ROUTE, json!({ "message": "Go" })).await.body, "output limit");
    assert_eq!(client.post(ROUTE, json!({ "message": "Go", "model": "dear" })).await.code(), "model_not_allowed");
    assert_eq!(client.post(ROUTE, json!({})).await.code(), "validation_error");
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Tree {
    children: Vec<Tree>,
}

/// Draws a tree.
#[ai_agent(module = "desk", output = Tree)]
fn gardener() -> &'static str {
    ""
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Tally {
    counts: HashMap<String, u32>,
}

/// Counts.
#[ai_agent(module = "desk", output = Tally)]
fn counter() -> &'static str {
    ""
}

/// Lists.
#[ai_agent(module = "desk", output = Vec<u32>)]
fn lister() -> &'static str {
    ""
}

#[tokio::test]
async fn a_schema_is_enforced_only_where_the_vendor_dialect_supports_it() {
    let capture_request = async |vendor: &str, agent: &str| {
        let mock = MockProvider::start().await;
        mock.enqueue_response(build_error_response(401, "No"));
        let client = create_client(create_builder(Provider::new(vendor).base_url(&mock.url))).await;
        client.post(&format!("/chat-object?agent={agent}"), json!({ "message": "Go" })).await;
        mock.requests().remove(0).body
    };
    let open_schema = json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] });
    let properties = json!({ "headline": { "type": "string" }, "open": open_schema });
    let schema = json!({ "type": "object", "properties": properties, "required": ["headline", "open"], "additionalProperties": false });
    let format = json!({ "type": "json_schema", "name": "output", "strict": true, "schema": schema });
    assert_eq!(capture_request("openai", reporter::ID).await["text"]["format"], format);
    assert_eq!(
        find_output_schema(&capture_request("anthropic", reporter::ID).await).unwrap()["required"],
        json!(["headline"])
    );

    assert_eq!(capture_request("openai", gardener::ID).await["text"]["format"]["strict"], true);
    assert_eq!(capture_request("openai", counter::ID).await["text"]["format"]["strict"], false);
    assert_eq!(capture_request("deepseek", counter::ID).await["response_format"], json!({ "type": "json_object" }));
    for (vendor, agent) in [("anthropic", gardener::ID), ("anthropic", counter::ID), ("openai", lister::ID)] {
        let body = capture_request(vendor, agent).await;
        assert!(find_output_schema(&body).is_none(), "{body}");
        assert!(body.to_string().contains("JSON Schema"), "{body}");
    }
}
