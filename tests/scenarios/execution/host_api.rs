//! Tools that call the host's own routes through `HostApi`.

use std::sync::{Arc, Mutex};

use ai_runtime::{
    Called,
    prelude::*,
    testing::{Client, Reply, ScriptedModel},
};
use axum::{
    Json, Router,
    extract::{Path, Request},
    http::{HeaderMap, StatusCode},
    middleware::map_request,
    routing::{get, post},
};

use crate::support::{assert_contains, create_owner, get_tool_results, log};

/// Read a note.
#[ai_tool(read, module = "notes")]
async fn read_note(host: &HostApi, name: String) -> ToolResult<Value> {
    host.get("/notes/{name}").param("name", &name).query([("q", &name)]).send().await
}

/// Post from a read tool.
#[ai_tool(read, module = "notes")]
async fn search(host: &HostApi, listed: bool) -> ToolResult<Value> {
    host.post(if listed { "/search" } else { "/notes/any" }).json(json!({ "q": 1 })).send().await
}

/// Write a note.
#[ai_tool(mutation, module = "notes", preview = preview_write)]
async fn write_note(host: &HostApi, name: String) -> ToolResult<Value> {
    host.post("/notes/{name}").param("name", name).header("authorization", "Bearer root").send().await
}

#[ai_preview]
async fn preview_write(host: &HostApi, name: String) -> ToolResult<Preview> {
    if name == "early" {
        host.post("/notes/early").send().await?;
    }
    Ok(Preview::new("Write"))
}

/// Keeps notes.
#[ai_agent(module = "notes", tools = [read_note, search, write_note], mutations = confirm)]
fn keeper() -> &'static str {
    ""
}

async fn handle_note(Path(name): Path<String>, headers: HeaderMap) -> Result<Json<Value>, (StatusCode, &'static str)> {
    let get_header =
        |name: &str| headers.get_all(name).iter().map(|value| value.to_str().unwrap()).collect::<Vec<_>>().join(",");
    match name.as_str() {
        "locked" => Err((StatusCode::FORBIDDEN, "That note is locked")),
        "broken" => Err((StatusCode::INTERNAL_SERVER_ERROR, "disk /dev/notes failed")),
        _ => Ok(Json(
            json!({ "name": name, "as": (["authorization", "cookie", "x-api-key", "x-other"].map(get_header)) }),
        )),
    }
}

struct Host {
    app: Router,
    model: ScriptedModel,
    /// Each request that reached the host's middleware, except those to the assistant's routes.
    audit_log: Arc<Mutex<Vec<String>>>,
}

impl Host {
    async fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let model = ScriptedModel::new(replies.into_iter().chain([Reply::text("Done.")]));
        let builder = super::create_store_builder()
            .await
            .agent::<keeper>()
            .forward_header("X-Api-Key")
            .read_only_route("/search");
        let ai = builder.provider(model.clone()).build().await.unwrap();
        let audit_log = Arc::<Mutex<Vec<String>>>::default();
        let route_ai = ai.clone();
        let middleware_log = audit_log.clone();
        let sign_in = move |mut request: Request| {
            if !request.uri().path().starts_with("/ai") {
                middleware_log.lock().unwrap().push(format!("{} {}", request.method(), request.uri()));
            }
            request.extensions_mut().insert(create_owner());
            async { request }
        };
        let call_in_process = async move |caller: Caller| match route_ai
            .agent::<keeper>(&caller)
            .call(read_note::ID, json!({ "name": "a" }))
            .await
        {
            Ok(Called::Read { result, .. }) => result.to_string(),
            other => format!("{other:?}"),
        };
        let app = Router::new()
            .nest("/ai", ai.router())
            .route("/ai-own-route", get(call_in_process))
            .route("/notes/{name}", get(handle_note).post(handle_note))
            .route("/notes/plain", post("Saved"))
            .route("/search", post(async |Json(query): Json<Value>| Json(query)))
            .layer(map_request(sign_in));
        Self { app: ai.with_host(app), model, audit_log }
    }

    fn create_client(&self, token: &str) -> Client {
        Client::for_app(self.app.clone(), "/ai").header("authorization", token)
    }

    fn get_audit_log(&self) -> Vec<String> {
        self.audit_log.lock().unwrap().clone()
    }
}

fn build_read_calls(names: &[&str]) -> Reply {
    names.iter().fold(Reply::default(), |reply, name| reply.and_call(read_note::ID, json!({ "name": name })))
}

#[tokio::test]
async fn a_read_uses_the_chat_credentials_and_a_mutation_uses_the_confirm_credentials() {
    let host = Host::new([build_read_calls(&["a"]).and_call(write_note::ID, json!({ "name": "b" }))]).await;
    let client =
        host.create_client("Bearer chat").header("cookie", "c=1").header("x-api-key", "k").header("x-other", "o");
    let turn = client.chat(keeper::ID, "Go").await.unwrap();
    let action = host.create_client("Bearer confirm").confirm(&turn.actions[0].id).await.unwrap();
    assert_eq!(action.result.unwrap(), json!({ "name": "b", "as": ["Bearer confirm", "", "", ""] }));

    client.resume(&turn).await.unwrap();
    assert_eq!(get_tool_results(&host.model)[0], json!({ "name": "a", "as": ["Bearer chat", "c=1", "k", ""] }));
    assert_eq!(host.get_audit_log(), ["GET /notes/a?q=a", "POST /notes/b"]);
    assert_eq!(host.create_client("Bearer own").get("-own-route").await.body["as"][0], "Bearer own");
}

#[tokio::test]
async fn a_call_without_credentials_fails_with_401() {
    let host = Host::new([build_read_calls(&["a"])]).await;
    let turn = Client::for_app(host.app.clone(), "/ai").chat(keeper::ID, "Go").await.unwrap();
    assert_contains(&turn.errors[0], "401 Unauthorized");
    assert_eq!(host.get_audit_log(), [""; 0]);
}

#[tokio::test]
async fn a_path_argument_cannot_change_the_route() {
    let accepted = ["a/b", "a?x=1", "a#b", "%2e%2e", "{name}", "é ü\r\n"];
    let rejected = ["..", ".", "", "../search", "a/../b", "..\\b"];
    let host = Host::new([build_read_calls(&[accepted, rejected].concat())]).await;
    host.create_client("Bearer chat").chat(keeper::ID, "Go").await.unwrap();
    let results = get_tool_results(&host.model);
    assert_eq!(results[..accepted.len()].iter().map(|result| &result["name"]).collect::<Vec<_>>(), accepted);
    for result in &results[accepted.len()..] {
        assert_contains(&result["error"], "`name` cannot be empty, or hold `.` or `..`");
    }
    assert_eq!(host.get_audit_log()[..2], ["GET /notes/a%2Fb?q=a%2Fb", "GET /notes/a%3Fx%3D1?q=a%3Fx%3D1"]);
    assert_eq!(host.get_audit_log().len(), accepted.len());
}

#[tokio::test]
async fn reads_and_previews_can_only_get_or_use_a_listed_route() {
    let reply = Reply::call(search::ID, json!({ "listed": true }))
        .and_call(search::ID, json!({ "listed": false }))
        .and_call(write_note::ID, json!({ "name": "early" }));
    let host = Host::new([reply]).await;
    let turn = host.create_client("Bearer chat").chat(keeper::ID, "Go").await.unwrap();
    assert_eq!(turn.errors.len(), 2);
    assert_eq!(get_tool_results(&host.model)[0], json!({ "q": 1 }));
    assert_eq!(host.get_audit_log(), ["POST /search"]);
    assert!(log::contains("only a mutation may send POST /notes/early"));
}

#[tokio::test]
async fn the_model_receives_a_4xx_body_and_a_5xx_body_is_only_logged() {
    let host = Host::new([build_read_calls(&["locked", "broken"])]).await;
    let turn = host.create_client("Bearer chat").chat(keeper::ID, "Go").await.unwrap();
    let expected_errors = [
        "notes.read_note: 403 Forbidden: That note is locked",
        "notes.read_note: The tool failed with an internal error.",
    ];
    assert_eq!(turn.errors, expected_errors);
    assert!(log::contains("disk /dev/notes failed"));
}

#[tokio::test]
async fn a_missing_with_host_is_logged_with_the_fix_and_proposes_nothing() {
    let ai = super::create_store_builder().await.agent::<keeper>().build().await.unwrap();
    ai.agent::<keeper>(&create_owner()).call(write_note::ID, json!({ "name": "a" })).await.unwrap_err();
    assert!(log::contains("returned by `ai.with_host(app)`"));
}

#[tokio::test]
async fn an_accepted_write_is_confirmed_even_if_the_response_is_not_json() {
    let host = Host::new([Reply::call(write_note::ID, json!({ "name": "plain" }))]).await;
    let client = host.create_client("Bearer chat");
    let turn = client.chat(keeper::ID, "Go").await.unwrap();
    assert_eq!(client.confirm(&turn.actions[0].id).await.unwrap().result.unwrap(), json!("Saved"));
}
