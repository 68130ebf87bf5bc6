//! Every route and the in-process API. The routers are called in process, and the provider is a mock on loopback.

use ai_runtime::{Provider, prelude::*, testing::Client};
use axum::{Router, body::Bytes, http::Method};
use futures_util::{StreamExt, stream};
use tests::{Database, Postgres};

use crate::{
    agents::{change, helper, look},
    calls::{build_rpc_request, create_mcp_client},
    compute_median,
    host::{DONE, format_text_delta, format_tool_call, parse_last_message, serve_mock},
    measure_ms,
};

const ROUND_COUNT: usize = 15;
/// At scale 100, an agent has 1,000 tools, a preview 500 records and a message 256 KiB, and 10,000 tenants have their
/// own settings.
const SCALES: [usize; 3] = [1, 10, 100];

#[derive(Default)]
struct Timings(Vec<(String, Vec<f64>)>);

impl Timings {
    async fn record<T>(&mut self, name: &str, operation: impl Future<Output = T>) -> T {
        let (elapsed_ms, output) = measure_ms(operation).await;
        match self.0.iter_mut().find(|(existing_name, _)| existing_name == name) {
            Some((_, timings)) => timings.push(elapsed_ms),
            None => self.0.push((name.to_owned(), vec![elapsed_ms])),
        }
        output
    }

    /// `route` is the method and the path, with `{}` for `id`, followed by any label. Returns the response's JSON.
    async fn send(&mut self, client: &Client, route: &str, id: &str, body: &Value) -> Value {
        let route_parts: Vec<_> = route.split([' ', ',']).collect();
        let method = route_parts[0].parse::<Method>().unwrap();
        let path = route_parts[1].replace("{}", id);
        let body = body.to_string();
        let exchange = async {
            let (head, body) = client.open(method, &path, body).await.into_parts();
            (head.status, axum::body::to_bytes(body, usize::MAX).await.unwrap())
        };
        let (status, bytes) = self.record(route, exchange).await;
        let text = String::from_utf8_lossy(&bytes);
        assert!(status.is_success(), "{route}: {text:.500}");
        assert!(!text.to_lowercase().contains("error\","), "{route}: {text:.500}");
        serde_json::from_str(&text).unwrap_or_default()
    }
}

pub(crate) async fn run() {
    let mock = Router::new().fallback(async |method: Method, request: Bytes| match method {
        Method::GET => r#"{"data": [{"id": "mock"}]}"#.to_owned(),
        _ => match parse_last_message(&request)["content"].as_str().unwrap().rsplit_once("change ") {
            Some((_, record_count)) => {
                format_tool_call(change::ID, &format!(r#"{{"records": {record_count}}}"#)) + DONE
            }
            None => format_text_delta(r#""Done""#) + DONE,
        },
    });
    let url = serve_mock(mock).await;
    let server = Postgres::start("");
    let mut columns = Vec::new();
    for is_postgres in [false, true] {
        for scale in SCALES {
            let database = if is_postgres { Database::postgres(&server).await } else { Database::sqlite().await };
            columns.push(measure_at_scale(scale, &database, &url).await.0);
        }
    }
    println!("| Median ms | SQLite 1 | 10 | 100 | Postgres 1 | 10 | 100 |\n|---|---:|---:|---:|---:|---:|---:|");
    for (index, (name, _)) in columns[0].iter().enumerate() {
        println!(
            "| {name} |{}",
            String::from_iter(
                columns.iter().map(|column| format!(" {:.2} |", compute_median(column[index].1.clone())))
            )
        );
    }
}

async fn measure_at_scale(scale: usize, database: &Database, url: &str) -> Timings {
    let data_directory = tempfile::tempdir().unwrap();
    let mut timings = Timings::default();
    let builder = Ai::builder().agent::<helper>().provider(Provider::compatible(url, "mock")).store_url(&database.url);
    let builder = match scale {
        1 => builder.agent::<crate::agents::with_10>(),
        10 => builder.agent::<crate::agents::with_100>(),
        _ => builder.agent::<crate::agents::with_1000>(),
    };
    let builder = builder
        .data_dir(data_directory.path())
        .secret_key("0123456789abcdef")
        .allow_private_base_urls(true)
        .chats_per_minute(0);
    let ai = timings.record("build()", builder.build()).await.unwrap();
    let create_tenant_caller = |index: usize| Caller::new(index, "user").grant(["ai.manage"]);
    let settings =
        json!({ "enabled": true, "provider": "compatible", "baseUrl": url, "model": "mock", "apiKey": "key" });
    let save_settings = async |index| {
        assert_eq!(Client::admin(&ai, create_tenant_caller(index)).put("/settings", settings.clone()).await.status, 200)
    };
    stream::iter(0..100 * scale).for_each_concurrent(32, save_settings).await;

    for round_index in 0..ROUND_COUNT {
        // A different tenant in each round, so that its settings are not cached.
        let caller = create_tenant_caller(round_index * 100 * scale / ROUND_COUNT);
        let round = Round {
            user: Client::new(&ai, caller.clone()),
            ai: &ai,
            caller,
            wide_agent_id: format!("measure.with_{}", 10 * scale),
            text: "word\n".repeat(256 * 1024 * scale / 500),
            record_count: 5 * scale,
        };
        round.measure_chats(&mut timings).await;
        round.measure_actions_and_mcp(&mut timings).await;
        round.measure_other_user_routes(&mut timings).await;
        round.measure_in_process_api(&mut timings).await;
        round.measure_admin_routes(&mut timings, &settings).await;
        timings.record("erase_tenant()", ai.erase_tenant(round.caller.tenant())).await.unwrap();
    }
    timings
}

/// One tenant's pass through every route. Each method uses the state that the previous one stored.
struct Round<'a> {
    ai: &'a Ai,
    caller: Caller,
    user: Client,
    /// The agent whose number of tools grows with the scale.
    wide_agent_id: String,
    /// The message, whose length grows with the scale.
    text: String,
    /// The number of records in a preview.
    record_count: usize,
}

impl Round<'_> {
    async fn measure_chats(&self, timings: &mut Timings) {
        let Self { user, text, .. } = self;
        let coder = Client::new(self.ai, self.caller.clone().grant(["ai.code"]));
        for (client, route, agent_id, message) in [
            (user, "POST /chat/events, a tenant's first", helper::ID, "Hi"),
            (user, "POST /chat/events, tools", &self.wide_agent_id, "Hi"),
            (&coder, "POST /chat/events, tools in code mode", &self.wide_agent_id, "Hi"),
            (user, "POST /chat/events, message", helper::ID, text),
            (user, "POST /chat-object, message", helper::ID, text),
        ] {
            timings.send(client, route, "", &json!({ "agent": agent_id, "message": message })).await;
        }

        let messages = json!([{ "id": "m", "role": "user", "content": text }]);
        let ag_ui_body = json!({ "threadId": "a", "messages": messages });
        timings.send(user, "POST /chat/ag-ui?agent={}, message", helper::ID, &ag_ui_body).await;
        let import_body = json!({ "agentId": helper::ID, "messages": messages });
        timings.send(user, "POST /conversations/import, message", "", &import_body).await;

        let change_command = format!("change {}", self.record_count);
        for (route, text) in [("POST /chat, message", text), ("POST /chat, preview", &change_command)] {
            let messages = json!([{ "role": "user", "parts": [{ "type": "text", "text": text }] }]);
            timings.send(user, route, "", &json!({ "id": "c", "agent": helper::ID, "messages": messages })).await;
        }
    }

    async fn measure_actions_and_mcp(&self, timings: &mut Timings) {
        let user = &self.user;
        let empty_body = &json!({});
        let change_input = json!({ "records": self.record_count });
        let actions = timings.send(user, "GET /actions, preview", "", empty_body).await;
        let action_id = actions["items"][0]["id"].as_str().unwrap();
        timings.send(user, "GET /actions/{}, preview", action_id, empty_body).await;
        let revise_body = json!({ "input": change_input });
        let revision = timings.send(user, "POST /actions/{}/revise, preview", action_id, &revise_body).await;
        timings.send(user, "POST /actions/{}/confirm, preview", revision["id"].as_str().unwrap(), empty_body).await;

        let mcp_client = create_mcp_client(self.ai, &self.caller);
        let change_request = build_rpc_request("tools/call", json!({ "name": change::ID, "arguments": change_input }));
        let proposal = timings.send(&mcp_client, "POST /mcp, preview", "", &change_request).await;
        let proposal_id = proposal["result"]["structuredContent"]["id"].as_str().unwrap();
        timings.send(user, "POST /actions/{}/cancel, preview", proposal_id, empty_body).await;
        timings.send(&mcp_client, "POST /mcp, list of tools", "", &build_rpc_request("tools/list", json!({}))).await;
        let read_request = build_rpc_request("tools/call", json!({ "name": look::ID, "arguments": { "id": 1 } }));
        timings.send(&mcp_client, "POST /mcp, one of the tools", "", &read_request).await;
    }

    async fn measure_other_user_routes(&self, timings: &mut Timings) {
        let user = &self.user;
        timings.send(user, "PATCH /conversations/c", "", &json!({ "title": "A title" })).await;
        for route in [
            "GET /health",
            "GET /agents, tools",
            "GET /conversations",
            "GET /conversations/c, message and preview",
            "GET /chat/c/stream",
            "POST /chat/c/stop",
            "DELETE /conversations/c",
        ] {
            timings.send(user, route, "", &json!({})).await;
        }
        drop(timings.record("GET /events", user.open(Method::GET, "/events", "")).await);
        let file = timings.record("POST /attachments, message", user.upload("a.txt", &self.text)).await.unwrap();
        for route in ["GET /attachments/{}, message", "DELETE /attachments/{}"] {
            timings.send(user, route, &file.id, &json!({})).await;
        }
    }

    async fn measure_in_process_api(&self, timings: &mut Timings) {
        let Self { ai, caller, text, .. } = self;
        let agent = ai.agent::<helper>(caller);
        timings.record("ask(), message", agent.ask(text)).await.unwrap();
        timings.record("object(), message", agent.object(text)).await.unwrap();
        let wide_agent = ai.agent_by_id(&self.wide_agent_id, caller);
        timings.record("call(), one of the tools", wide_agent.call(look::ID, json!({ "id": 1 }))).await.unwrap();
        let change_input = json!({ "records": self.record_count });
        let called = timings.record("call(), preview", agent.call(change::ID, &change_input)).await;
        let Ok(ai_runtime::Called::Staged(action)) = called else { panic!("{called:?}") };
        timings.record("confirm(), preview", ai.confirm(caller, &action.id)).await.unwrap();
        timings.record("sweep()", ai.sweep()).await.unwrap();
    }

    async fn measure_admin_routes(&self, timings: &mut Timings, settings: &Value) {
        let admin = Client::admin(self.ai, self.caller.clone());
        timings.send(&admin, "PUT /settings", "", settings).await;
        let prompt_override = json!({ "sections": { "Tone": self.text[..self.text.len() / 5] } });
        timings.send(&admin, "PUT /agents/{}/prompt-override", helper::ID, &prompt_override).await;
        let policy_override = json!({ "mutationPolicy": "read-only" });
        timings.send(&admin, "PUT /agents/{}/mutation-policy", helper::ID, &policy_override).await;
        for route in [
            "GET /providers",
            "GET /settings",
            "POST /test",
            "POST /models",
            "GET /agents, tools, for admins",
            "GET /usage",
            "GET /agents/{}/prompt-override",
            "GET /agents/{}/mutation-policy",
            "DELETE /agents/{}/mutation-policy",
        ] {
            timings.send(&admin, route, helper::ID, &json!({})).await;
        }
    }
}
