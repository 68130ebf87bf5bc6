//! A tenant's own provider, key and limits.

use std::{
    net::IpAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use ai_runtime::{
    Builder, Provider,
    prelude::*,
    testing::{self, Client, Clock},
};
use axum::{http::Method, response::Redirect};
use tests::Database;

use crate::support::{
    assert_contains, create_owner, create_user, log,
    mock_provider::MockProvider,
    protocol::{API_KEY, Protocol, build_error_response},
};

const SECRET_KEY: &str = "a secret of some length";

/// Has its own model.
#[ai_agent(module = "front", model = "agents-own")]
fn greeter() -> &'static str {
    ""
}

/// The operator's provider, a tenant's provider, and the database that all processes share.
struct Deployment {
    operator_mock: MockProvider,
    tenant_mock: MockProvider,
    database: Database,
    clock: Clock,
}

impl Deployment {
    async fn new() -> Self {
        log::start_capture();
        let operator_mock = MockProvider::start().await;
        let tenant_mock = MockProvider::start().await;
        Self { operator_mock, tenant_mock, database: super::create_database().await, clock: Clock::new() }
    }

    fn create_base_builder(&self) -> Builder {
        testing::builder()
            .agent::<greeter>()
            .store_url(&self.database.url)
            .clock(self.clock.clone())
            .provider_retries(0)
    }

    fn create_builder(&self) -> Builder {
        self.create_base_builder()
            .provider(self.operator_mock.create_provider().api_key("operators-key"))
            .secret_key(SECRET_KEY)
            .allow_private_base_urls(true)
    }

    fn build_settings(&self) -> Value {
        json!({ "enabled": true, "provider": "groq", "model": "theirs", "apiKey": API_KEY, "baseUrl": self.tenant_mock.url })
    }

    /// Returns the request counts of the operator's provider and of the tenant's.
    fn count_requests(&self) -> (usize, usize) {
        (self.operator_mock.requests().len(), self.tenant_mock.requests().len())
    }
}

/// Returns a user's client and an administrator's client.
async fn start_clients(builder: Builder) -> (Client, Client) {
    let ai = builder.build().await.unwrap();
    (Client::new(&ai, create_owner()), Client::admin(&ai, create_owner()))
}

fn merge_settings(mut settings: Value, changes: Value) -> Value {
    for (name, value) in changes.as_object().unwrap() {
        settings[name] = value.clone();
    }
    settings
}

#[tokio::test]
async fn provider_key_base_url_and_model_come_from_one_layer() {
    let deployment = Deployment::new().await;
    let ai = deployment
        .create_builder()
        .module_model("front", "modules-own")
        .fallback_models(["spare"])
        .build()
        .await
        .unwrap();
    let client = Client::new(&ai, create_owner());
    let admin = Client::admin(&ai, create_owner());
    assert_eq!(admin.get("/settings").await.body["source"], "global");

    let incomplete_response =
        admin.put("/settings", merge_settings(deployment.build_settings(), json!({ "apiKey": "" }))).await;
    assert_eq!(incomplete_response.status, 400);
    client.chat(greeter::ID, "Go").await.unwrap();
    assert_eq!(deployment.operator_mock.requests()[0].body["model"], "modules-own");

    let untrimmed_settings = json!({ "provider": " Groq", "apiKey": format!(" {API_KEY}\n"), "baseUrl": format!(" {}/ ", deployment.tenant_mock.url) });
    let saved_settings =
        admin.put("/settings", merge_settings(deployment.build_settings(), untrimmed_settings)).await.body;
    assert_eq!(
        [&saved_settings["source"], &saved_settings["provider"], &saved_settings["baseUrl"]],
        ["tenant", "groq", &deployment.tenant_mock.url]
    );
    assert_eq!(admin.put("/settings", saved_settings.clone()).await.body, saved_settings.clone());
    assert_eq!(saved_settings["hasApiKey"], true);
    deployment.tenant_mock.enqueue_response(build_error_response(503, "Down"));
    assert_contains(&client.chat(greeter::ID, "Go").await.unwrap().errors[0], "Down");
    let request = deployment.tenant_mock.requests().remove(0);
    assert_eq!(request.body["model"], "theirs");
    assert_eq!(deployment.count_requests(), (1, 1));
    assert_eq!(request.headers["authorization"], format!("Bearer {API_KEY}"));

    admin
        .put("/settings", json!({ "enabled": true, "provider": "compatible", "baseUrl": deployment.tenant_mock.url }))
        .await;
    client.chat(greeter::ID, "Go").await.unwrap();
    let request = deployment.tenant_mock.requests().remove(1);
    assert!(request.body.get("model").is_none());
    assert!(!request.headers.contains_key("authorization"));
    Client::new(&ai, create_user("globex", "owner")).chat(greeter::ID, "Go").await.unwrap();
    assert_eq!(deployment.count_requests(), (2, 2));
}

#[tokio::test]
async fn an_opt_out_never_falls_back_and_reaches_other_processes_within_seconds() {
    let deployment = Deployment::new().await;
    let (client, admin) = start_clients(deployment.create_builder()).await;
    let (other_process, _) = start_clients(deployment.create_builder()).await;
    admin.put("/settings", deployment.build_settings()).await;
    other_process.chat(greeter::ID, "Go").await.unwrap();
    assert_eq!(admin.put("/settings", json!({ "enabled": false })).await.body["source"], "none");
    assert_eq!(client.chat(greeter::ID, "Go").await.unwrap_err().code(), "not_configured");

    deployment.clock.advance(Duration::from_secs(2));
    let (without_secret, _) =
        start_clients(deployment.create_base_builder().provider(deployment.operator_mock.create_provider())).await;
    for client in [&other_process, &without_secret] {
        assert_eq!(client.chat(greeter::ID, "Go").await.unwrap_err().code(), "not_configured");
        assert_eq!(client.get("/health").await.body["configured"], false);
    }
    assert_eq!(admin.post("/test", json!({})).await.code(), "not_configured");
    assert_eq!(deployment.count_requests(), (0, 1));

    for _ in 0..2 {
        assert_eq!(admin.put("/settings", json!({ "enabled": true })).await.body["source"], "tenant");
    }
    assert_eq!(admin.put("/settings", json!({ "enabled": true, "provider": null })).await.body["source"], "global");
}

#[tokio::test]
async fn an_opt_out_ends_a_run_during_its_retry_backoff() {
    let deployment = Deployment::new().await;
    let (client, admin) = start_clients(deployment.create_builder().provider_retries(1)).await;
    deployment.operator_mock.enqueue_response((axum::http::StatusCode::TOO_MANY_REQUESTS, [("retry-after", "2")]));
    let opt_out = async {
        crate::support::wait_until("the request", async || deployment.count_requests() == (1, 0)).await;
        admin.put("/settings", json!({ "enabled": false })).await
    };
    assert_contains(&tokio::join!(client.chat(greeter::ID, "Go"), opt_out).0.unwrap().errors[0], "turned off");
    assert_eq!(deployment.count_requests(), (1, 0));
}

#[tokio::test]
async fn allowing_the_default_model_of_the_operator_does_not_make_it_selectable() {
    let deployment = Deployment::new().await;
    let (client, admin) = start_clients(deployment.create_builder()).await;
    assert_eq!(admin.put("/settings", json!({ "enabled": true, "allowedModels": ["mock"] })).await.status, 200);
    let rejection = client.run(greeter::ID, json!({ "message": "Go", "model": "mock" })).await.unwrap_err();
    assert_eq!(rejection.code(), "model_not_allowed");
}

#[tokio::test]
async fn a_saved_key_is_sent_only_to_its_base_url_and_is_never_exposed() {
    let deployment = Deployment::new().await;
    let (client, admin) = start_clients(deployment.create_builder()).await;
    let other_mock = MockProvider::start().await;
    let mut outputs = vec![admin.put("/settings", deployment.build_settings()).await.body];
    deployment.tenant_mock.enqueue_response(Redirect::temporary(&other_mock.url));
    deployment.tenant_mock.enqueue_response(build_error_response(400, &format!("{API_KEY} may not")));
    deployment.tenant_mock.enqueue_response(build_error_response(401, &format!("Wrong: {API_KEY}")));
    for _ in 0..2 {
        outputs.push(json!(client.chat(greeter::ID, "Go").await.unwrap().events));
    }
    outputs.extend([
        admin.post("/test", json!({})).await.body,
        admin.get("/settings").await.body,
        admin.get("/agents").await.body,
    ]);
    outputs.push(admin.put("/settings", json!({ "enabled": API_KEY })).await.body);
    outputs.push(admin.put("/settings", json!(API_KEY)).await.body);
    outputs
        .push(json!(deployment.database.query_strings("SELECT settings || sealed_key FROM ai_tenant_settings").await));
    assert!(!json!(outputs).to_string().contains(&API_KEY[4..]));
    assert!(!log::contains(&API_KEY[4..]));
    assert!(other_mock.requests().is_empty());

    for changed_settings in [
        json!({ "baseUrl": other_mock.url }),
        json!({ "provider": "xai" }),
        json!({ "provider": "compatible", "baseUrl": other_mock.url }),
    ] {
        admin.put("/settings", deployment.build_settings()).await;
        let changed_settings =
            merge_settings(merge_settings(deployment.build_settings(), changed_settings), json!({ "apiKey": "" }));
        admin.post("/test", changed_settings.clone()).await;
        admin.post("/models", changed_settings.clone()).await;
        let response = admin.put("/settings", changed_settings.clone()).await.body;
        if changed_settings["provider"] == "compatible" {
            assert_eq!(response["hasApiKey"], false);
        } else {
            assert_contains(response, "`apiKey` must be given again");
        }
    }
    client.chat(greeter::ID, "Go").await.unwrap();
    assert_eq!(deployment.tenant_mock.requests().len(), 3);
    assert_eq!(other_mock.requests().len(), 3);
    assert!(other_mock.requests().iter().all(|request| !request.headers.contains_key("authorization")));

    admin.put("/settings", deployment.build_settings()).await;
    assert_eq!(
        admin.put("/settings", merge_settings(deployment.build_settings(), json!({ "apiKey": null }))).await.status,
        400
    );
    let compatible_settings = merge_settings(deployment.build_settings(), json!({ "provider": "compatible" }));
    assert_eq!(admin.put("/settings", compatible_settings.clone()).await.body["hasApiKey"], true);
    assert_eq!(
        admin.put("/settings", merge_settings(compatible_settings, json!({ "apiKey": null }))).await.body["hasApiKey"],
        false
    );
}

#[tokio::test]
async fn the_key_of_an_edited_or_copied_row_cannot_be_decrypted() {
    for edit in [
        "settings = replace(settings, 'groq', 'xai')",
        "settings = replace(settings, '127.0.0.1', 'localhost')",
        "tenant = 'globex'",
    ] {
        let deployment = Deployment::new().await;
        start_clients(deployment.create_builder()).await.1.put("/settings", deployment.build_settings()).await;
        deployment.database.execute(&format!("UPDATE ai_tenant_settings SET {edit}")).await;
        let tenant = if edit.contains("globex") { "globex" } else { "acme" };
        let ai = deployment.create_builder().build().await.unwrap();
        assert_contains(
            ai.agent::<greeter>(&create_user(tenant, "owner")).ask("Go").await.unwrap_err(),
            "save it again",
        );
        assert_eq!(deployment.count_requests(), (0, 0));
    }
}

#[tokio::test]
async fn the_secret_key_can_be_rotated() {
    let deployment = Deployment::new().await;
    start_clients(deployment.create_builder()).await.1.put("/settings", deployment.build_settings()).await;
    let create_rotated_builder = || deployment.create_builder().secret_key("another secret, a newer one");
    let (client, admin) = start_clients(create_rotated_builder()).await;
    assert_eq!(client.chat(greeter::ID, "Go").await.unwrap_err().code(), "not_configured");
    assert_contains(&admin.get("/settings").await.body["problem"], "cannot be read under the server's secret key");

    start_clients(create_rotated_builder().previous_secret_key(SECRET_KEY)).await;
    start_clients(create_rotated_builder()).await.0.chat(greeter::ID, "Go").await.unwrap();
    assert_eq!(deployment.tenant_mock.requests()[0].headers["authorization"], format!("Bearer {API_KEY}"));
    assert!(start_clients(deployment.create_builder()).await.0.chat(greeter::ID, "Go").await.is_err());
}

#[tokio::test]
async fn without_a_secret_key_the_settings_routes_name_the_missing_variable() {
    let deployment = Deployment::new().await;
    let (_, admin) =
        start_clients(deployment.create_base_builder().provider(deployment.operator_mock.create_provider())).await;
    for response in [
        admin.get("/settings").await,
        admin.put("/settings", deployment.build_settings()).await,
        admin.post("/test", deployment.build_settings()).await,
    ] {
        assert_eq!(response.status.as_u16(), 503);
        assert_eq!(response.code(), "not_configured");
        assert_contains(response.body, "AI_SECRET_KEY");
    }
    assert_eq!(admin.post("/test", json!({})).await.body["ok"], true);
}

#[tokio::test]
async fn a_tenant_base_url_cannot_be_private_directly_or_through_dns() {
    let deployment = Deployment::new().await;
    let address = Arc::new(Mutex::new(IpAddr::from([127, 0, 0, 1])));
    let resolved_address = address.clone();
    let builder = deployment.create_builder().allow_private_base_urls(false);
    let (client, admin) =
        start_clients(builder.resolver(move |_| std::future::ready(Ok(vec![*resolved_address.lock().unwrap()])))).await;
    let build_settings_for_host = |host: &str| {
        merge_settings(
            deployment.build_settings(),
            json!({ "baseUrl": deployment.tenant_mock.url.replace("127.0.0.1", host) }),
        )
    };
    for host in ["127.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "localhost", "models.test"] {
        for response in [
            admin.put("/settings", build_settings_for_host(host)).await,
            admin.post("/test", build_settings_for_host(host)).await,
            admin.post("/models", build_settings_for_host(host)).await,
        ] {
            assert_eq!(response.status.as_u16(), 400, "{host}");
            assert_eq!(response.code(), "base_url_not_allowed", "{host}");
        }
    }
    client.chat(greeter::ID, "Go").await.unwrap();

    // Saving opens no connection, so this address is only validated.
    *address.lock().unwrap() = [203, 0, 113, 7].into();
    assert_eq!(admin.put("/settings", build_settings_for_host("models.test")).await.body["source"], "tenant");
    *address.lock().unwrap() = [127, 0, 0, 1].into();
    assert_contains(&client.chat(greeter::ID, "Go").await.unwrap().errors[0], "private or loopback");

    start_clients(deployment.create_builder()).await.1.put("/settings", deployment.build_settings()).await;
    deployment.clock.advance(Duration::from_secs(2));
    assert_contains(&client.chat(greeter::ID, "Go").await.unwrap().errors[0], "private or loopback");
    assert_eq!(deployment.count_requests(), (1, 0));
}

#[tokio::test]
async fn invalid_settings_are_rejected_by_field_name_and_the_saved_ones_remain() {
    let deployment = Deployment::new().await;
    let (_, admin) = start_clients(deployment.create_builder()).await;
    let saved_settings = admin.put("/settings", deployment.build_settings()).await.body;
    let cases = json!([
        ["enabled", "false"],
        ["enabled", null],
        ["provider", "oracle"],
        ["provider", null],
        ["model", "a\u{0}b"],
        ["model", 5],
        ["apiKey", "a\nb"],
        ["apiKey", "sk-…"],
        ["baseUrl", "example.test/v1"],
        ["baseUrl", "ftp://a.test"],
        ["baseUrl", "https://a.test?api_key=x"],
        ["baseUrl", "https://u:p@a.test"],
        ["maxSteps", 0],
        ["maxSteps", 51],
        ["maxSteps", 1.5],
        ["autoApproveWrites", 1],
        ["allowedModels", "a"],
        ["allowedModels", [" "]],
        ["dailyTokenBudget", -1],
        ["base_url", "https://a.test"],
    ]);
    for case in cases.as_array().unwrap() {
        let name = case[0].as_str().unwrap();
        let response =
            admin.put("/settings", merge_settings(deployment.build_settings(), json!({ name: case[1] }))).await;
        assert_eq!(response.code(), "validation_error", "{case}");
        assert_contains(response.body, &format!("`{name}`"));
    }
    assert_eq!(admin.get("/settings").await.body, saved_settings);
}

#[tokio::test]
async fn with_the_operator_key_tenant_limits_can_only_be_tighter() {
    let deployment = Deployment::new().await;
    let limited_builder =
        deployment.create_builder().max_steps(5).daily_token_budget(1000).allowed_models(["small", "large"]);
    let (client, admin) = start_clients(limited_builder).await;
    let loose_limits = json!({ "maxSteps": 6, "dailyTokenBudget": 1001, "allowedModels": ["small", "dear"] });
    for (name, value) in loose_limits.as_object().unwrap() {
        let response = admin.put("/settings", json!({ "enabled": true, name: value })).await;
        assert_eq!(response.code(), "escalation_not_allowed");
        assert_contains(response.body, name);
    }
    let get_limits = async || {
        let effective_settings = admin.get("/settings").await.body["effective"].take();
        json!([
            admin.get("/agents").await.body["agents"][0]["maxSteps"],
            effective_settings["dailyTokenBudget"],
            effective_settings["allowedModels"]
        ])
    };
    let request_model = async |model: &str| {
        client
            .run(greeter::ID, json!({ "message": "Go", "model": model }))
            .await
            .map(drop)
            .map_err(|rejection| rejection.code().to_owned())
    };
    assert_eq!(get_limits().await, json!([5, 1000, ["small", "large"]]));
    assert_eq!(request_model("large").await, Ok(()));

    // These limits were saved before the operator tightened theirs.
    let (_, earlier_admin) = start_clients(deployment.create_builder().allowed_models(["small", "dear"])).await;
    earlier_admin
        .put("/settings", merge_settings(loose_limits.clone(), json!({ "enabled": true, "model": "dear" })))
        .await;
    deployment.clock.advance(Duration::from_secs(2));
    assert_eq!(get_limits().await, json!([5, 1000, ["small"]]));
    let not_allowed = Err("model_not_allowed".to_owned());
    assert_eq!(
        [request_model("dear").await, request_model("large").await, request_model("small").await],
        [not_allowed.clone(), not_allowed, Ok(())]
    );

    admin.put("/settings", merge_settings(deployment.build_settings(), loose_limits)).await;
    assert_eq!(get_limits().await, json!([6, 1001, ["small", "dear"]]));
    assert_eq!(request_model("dear").await, Ok(()));
    assert_eq!(client.get("/agents").await.body["agents"][0]["allowedModels"], json!(["small", "dear"]));
    assert_eq!(
        [&deployment.operator_mock.requests()[1].body["model"], &deployment.tenant_mock.requests()[0].body["model"]],
        ["small", "dear"]
    );
}

#[tokio::test]
async fn the_connection_test_distinguishes_a_wrong_key_an_unknown_model_and_an_unreachable_host() {
    let deployment = Deployment::new().await;
    let (_, admin) = start_clients(deployment.create_builder()).await;
    for protocol in Protocol::ALL {
        deployment.tenant_mock.enqueue_response(protocol.format_reply("OK", &[]));
        let response = admin
            .post("/test", merge_settings(deployment.build_settings(), json!({ "provider": protocol.vendor() })))
            .await
            .body;
        assert_eq!(response["ok"], true);
        assert_eq!(response["model"], "theirs");
        assert_eq!(response.get("error"), None);
    }
    let cases = [
        (401, "No", "wrong_key", "Check the API key"),
        (400, "API key not valid. Please pass a valid API key.", "wrong_key", "Check the API key"),
        (404, "The model `theirs` does not exist", "unknown_model", "no model `theirs`"),
        (400, "Invalid model: theirs", "unknown_model", "no model `theirs`"),
        (404, "The model theirs does not exist. Ensure that you use the right API key.", "unknown_model", "no model"),
        (404, "No endpoints found for theirs.", "unknown_model", "no model"),
        (404, "Nothing here", "wrong_url", "Check the base URL"),
        (403, "Country not supported", "other", "Country not supported"),
        (400, "You have reached your specified API usage limits.", "quota", "usage limits"),
        (429, "Slow down", "busy", "Slow down"),
    ];
    for (status, message, expected_cause, expected_text) in cases {
        deployment.tenant_mock.enqueue_response(build_error_response(status, message));
        let response = admin.post("/test", deployment.build_settings()).await.body;
        assert_eq!(response["ok"], false);
        assert_eq!(response["cause"], json!(expected_cause));
        assert_contains(&response["error"], expected_text);
    }
    // The socket is bound but not listening, so no other process can use the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let unreachable_settings = merge_settings(
        deployment.build_settings(),
        json!({ "baseUrl": format!("http://{}", socket.local_addr().unwrap()) }),
    );
    assert_contains(&admin.post("/test", unreachable_settings).await.body["error"], "cannot be reached");
    assert_eq!(deployment.database.count_rows("ai_tenant_settings").await, 0);
}

#[tokio::test]
async fn models_are_listed_from_each_vendor_format() {
    let deployment = Deployment::new().await;
    let (_, admin) = start_clients(deployment.create_builder()).await;
    let build_google_model = |name: &str, method: &str| json!({ "name": name, "supportedGenerationMethods": [method] });
    deployment
        .operator_mock
        .enqueue_response(json!({ "data": [{ "id": "b" }, { "id": "a" }, { "id": "ft:a:private" }] }).to_string());
    deployment.tenant_mock.enqueue_response(
        json!({ "models": [build_google_model("models/g", "generateContent"), build_google_model("models/e", "embedContent")] }).to_string(),
    );
    deployment.tenant_mock.enqueue_response("<html>");
    assert_eq!(admin.post("/models", json!({})).await.body, json!({ "models": ["a", "b"] }));
    let gemini_settings = merge_settings(deployment.build_settings(), json!({ "provider": "gemini" }));
    assert_eq!(admin.post("/models", gemini_settings.clone()).await.body, json!({ "models": ["g"] }));
    assert_eq!(admin.post("/models", gemini_settings).await.code(), "provider_error");
    assert_eq!(deployment.operator_mock.requests()[0].uri, "/v1/models");
}

#[tokio::test]
async fn every_admin_route_requires_its_permission_and_rejects_cross_site_requests() {
    let deployment = Deployment::new().await;
    let ai = deployment
        .create_base_builder()
        .provider(Provider::new("openai"))
        .secret_key(SECRET_KEY)
        .build()
        .await
        .unwrap();
    let routes = "GET /providers, GET /settings, PUT /settings, POST /test, POST /models, GET /agents, GET /usage, \
                  GET /agents/a/prompt-override, PUT /agents/a/prompt-override, GET /agents/a/mutation-policy, \
                  PUT /agents/a/mutation-policy, DELETE /agents/a/mutation-policy";
    for (method, path) in routes.split(", ").map(|route| route.split_once(' ').unwrap()) {
        let get_status =
            async |client: Client| client.open(Method::try_from(method).unwrap(), path, "{}").await.status();
        assert_eq!(get_status(Client::for_app(ai.admin_router(), "")).await, 401);
        assert_eq!(get_status(Client::admin(&ai, Caller::new("acme", "clerk").grant(["ai.chat"]))).await, 403);
        assert_eq!(
            get_status(Client::admin(&ai, create_owner()).header("sec-fetch-site", "cross-site")).await == 403,
            method != "GET"
        );
    }
    let admin = Client::admin(&ai, create_owner());
    assert_contains(&admin.get("/settings").await.body["problem"], "AI_API_KEY");
    let providers = admin.get("/providers").await.body["providers"].take();
    let self_hosted = providers.as_array().unwrap().iter().filter(|provider| provider["requiresBaseUrl"] == true);
    assert_eq!(self_hosted.map(|provider| &provider["id"]).collect::<Vec<_>>(), ["azure", "compatible"]);
}
