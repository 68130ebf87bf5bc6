//! Configuration from environment variables.

use ai_runtime::{
    Provider,
    prelude::*,
    testing::{self, Client},
};

use crate::support::{assert_contains, create_owner, mock_provider::MockProvider};

/// Uses the provider's model.
#[ai_agent(module = "front-desk")]
fn plain() -> &'static str {
    ""
}

/// Has its own model.
#[ai_agent(module = "tuned", model = "own", temperature = 0.2, max_output_tokens = 99, reasoning = low)]
fn tuned() -> &'static str {
    ""
}

async fn build_with_environment(variables: &[(&str, &str)]) -> Result<Ai, ai_runtime::BuildError> {
    testing::builder()
        .environment(variables.iter().copied())
        .store_url("sqlite::memory:")
        .agent::<plain>()
        .agent::<tuned>()
        .build()
        .await
}

#[tokio::test]
async fn without_a_provider_no_request_is_sent() {
    let mock = MockProvider::start().await;
    let ai = build_with_environment(&[
        ("AI_API_KEY", "key"),
        ("AI_MODEL", "m"),
        ("AI_PROVIDER", ""),
        ("OPENAI_BASE_URL", &mock.url),
    ])
    .await
    .unwrap();
    let client = Client::new(&ai, create_owner());
    assert_eq!(client.get("/health").await.body, json!({ "configured": false, "history": true }));
    for agent in [plain::ID, tuned::ID] {
        let rejection = client.chat(agent, "Go").await.unwrap_err();
        assert_eq!(rejection.status.as_u16(), 503);
        assert_eq!(rejection.code(), "not_configured");
    }

    let ai = build_with_environment(&[("AI_BASE_URL", &mock.url), ("AI_MODEL", "m")]).await.unwrap();
    assert_eq!(Client::new(&ai, create_owner()).get("/health").await.body["configured"], true);
    assert!(mock.requests().is_empty());
}

#[tokio::test]
async fn the_environment_sets_the_provider_and_the_model_of_each_module() {
    let mock = MockProvider::start().await;
    let url = format!(" {}/v1/?api-version=1 ", mock.url);
    let base_variables =
        [("AI_PROVIDER", "Compatible"), ("AI_BASE_URL", &url), ("AI_MODEL", "general"), ("AI_API_KEY", " key\n")];
    let module_variables = [("AI_FRONT_DESK_MODEL", "desk"), ("AI_TUNED_MODEL", "operator")];
    for variables in [base_variables.to_vec(), [&base_variables[..], &module_variables].concat()] {
        let client = Client::new(&build_with_environment(&variables).await.unwrap(), create_owner());
        client.chat(plain::ID, "Go").await.unwrap();
        client.chat(tuned::ID, "Go").await.unwrap();
    }
    let requests = mock.requests();
    assert_eq!(
        requests.iter().map(|request| &request.body["model"]).collect::<Vec<_>>(),
        ["general", "own", "desk", "operator"]
    );
    assert_eq!(requests[0].uri, "/v1/chat/completions?api-version=1");
    assert_eq!(requests[0].headers["authorization"], "Bearer key");

    let messages = json!([{ "role": "user", "content": "Go" }]);
    let minimal_body = json!({ "model": "general", "stream": true, "stream_options": { "include_usage": true }, "messages": messages });
    assert_eq!(requests[0].body, minimal_body);
    let options = ["temperature", "max_tokens", "reasoning_effort"].map(|option| &requests[1].body[option]);
    assert_eq!(json!(options), json!([0.2, 99, "low"]));
}

#[tokio::test]
async fn the_api_key_from_the_environment_is_not_sent_to_a_provider_set_in_code() {
    let mock = MockProvider::start().await;
    let builder = testing::builder().environment([("AI_API_KEY", "key")]).store_url("sqlite::memory:");
    let ai = builder.agent::<plain>().provider(mock.create_provider()).build().await.unwrap();
    ai.agent::<plain>(&create_owner()).ask("Go").await.unwrap();
    assert!(!mock.requests()[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn an_invalid_variable_fails_the_build_and_is_named() {
    let base_url = ("AI_BASE_URL", "http://127.0.0.1:1/v1");
    let cases: [(&[_], _); 19] = [
        (&[("AI_SECRET_KEY", "secret")], "AI_SECRET_KEY"),
        (&[("AI_PREVIOUS_SECRET_KEY", "secret of some length")], "AI_SECRET_KEY"),
        (&[("AI_DAILY_TOKEN_BUDGET", "1e6")], "AI_DAILY_TOKEN_BUDGET"),
        (&[("AI_PROXY_URL", "secret@proxy")], "AI_PROXY_URL"),
        (&[("AI_CA_FILE", "missing.pem")], "AI_CA_FILE"),
        (&[("AI_PROVIDER", "azure"), ("AI_API_KEY", "secret")], "AI_BASE_URL"),
        (&[("AI_MAX_STEPS", "many")], "AI_MAX_STEPS"),
        (&[("AI_MAX_STEPS", "0")], "AI_MAX_STEPS"),
        (&[("AI_ACTION_TTL_SECONDS", "15m")], "AI_ACTION_TTL_SECONDS"),
        (&[("AI_CHATS_PER_MINUTE", "-1")], "AI_CHATS_PER_MINUTE"),
        (&[("AI_HISTORY_TOKENS", "64k")], "AI_HISTORY_TOKENS"),
        (&[("AI_AUTO_APPROVE_WRITES", "maybe")], "AI_AUTO_APPROVE_WRITES"),
        (&[("AI_RETENTION_DAYS", "0")], "AI_RETENTION_DAYS"),
        (&[("AI_PROVIDER", "oracle")], "AI_PROVIDER"),
        (&[("AI_PROVIDER", "compatible"), ("AI_MODEL", "m")], "AI_BASE_URL"),
        (&[("AI_BASE_URL", "localhost:8080"), ("AI_MODEL", "m")], "AI_BASE_URL"),
        (&[("AI_BASE_URL", "http://user:secret@"), ("AI_MODEL", "m")], "AI_BASE_URL"),
        (&[base_url], "AI_MODEL"),
        (&[base_url, ("AI_MODEL", "m"), ("AI_API_KEY", "secret\nkey")], "AI_API_KEY"),
    ];
    for (variables, name) in cases {
        let report = build_with_environment(variables).await.unwrap_err();
        assert_eq!(report.faults().len(), 1);
        assert_contains(&report, name);
        assert!(!report.to_string().contains("secret"));
    }
    assert!(
        !format!("{:?}", Provider::compatible("http://user:secret@host", "m").api_key("secret")).contains("secret")
    );
}
