//! The agent, mounted as a library.

use std::time::Duration;

use ai_runtime::{
    Agent, Caller,
    testing::{self, Client, ModelMessage, Reply, ScriptedModel},
};
use ai_server::{
    SignIn,
    postgres::{self, assistant},
};
use axum::http::Method;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tests::Postgres;

use crate::{
    statements::INFINITE_QUERY,
    support::{BLOG_SCHEMA, TestInspector, assert_contains, collect_field, wait_until},
};

async fn start_host(test_inspector: &TestInspector, model: &ScriptedModel, permission: &str) -> Client {
    let ai = postgres::add_assistant(testing::builder()).provider(model.clone()).build().await.unwrap();
    let app = test_inspector.inspector.clone().router().nest("/api/ai", ai.router());
    let sign_in = SignIn::new().token("token", Caller::new("acme", "analyst").grant([permission]));
    Client::for_app(ai.with_host(app.layer(sign_in)), "/api/ai").header("authorization", "Bearer token")
}

/// Has the model make `calls` in one step, and returns the results that it receives.
async fn run_tool_calls(test_inspector: &TestInspector, calls: &[(&str, Value)]) -> Vec<Value> {
    let mut reply = Reply::text("");
    for (tool, input) in calls {
        reply = reply.and_call(&format!("postgres.{tool}"), input.clone());
    }
    let model = ScriptedModel::new([reply, Reply::text("Done")]);
    start_host(test_inspector, &model, "db.*").await.chat(assistant::ID, "Look").await.unwrap();
    let messages = model.requests().pop().unwrap().messages.into_iter();
    messages
        .filter_map(|message| if let ModelMessage::Tool { result, .. } = message { result.parse().ok() } else { None })
        .collect()
}

#[tokio::test]
async fn each_tool_calls_its_route_and_a_rejection_reaches_the_model() {
    let calls = [
        ("list_schemas", json!({}), "public"),
        ("list_tables", json!({ "largest_first": true }), "public.posts"),
        ("describe_table", json!({ "table": "public.posts" }), "In Markdown"),
        ("list_indexes", json!({ "finding": "missing" }), "posts_author_id_fkey"),
        ("list_row_security", json!({}), "enabled"),
        ("read_logs", json!({}), "not configured"),
        ("get_metrics", json!({}), "waitingForLocks"),
        ("explain_query", json!({ "sql": "SELECT * FROM posts" }), "Seq Scan"),
        ("run_select", json!({ "sql": "SELECT comment FROM posts" }), "Hello"),
        ("run_select", json!({ "sql": "DELETE FROM posts" }), "cannot change the database"),
    ];
    let blog = TestInspector::new(BLOG_SCHEMA).await;
    let results = run_tool_calls(&blog, &calls.clone().map(|(tool, input, _)| (tool, input))).await;
    assert_eq!(results.len(), calls.len());
    for (result, (.., expected)) in results.iter().zip(calls) {
        assert_contains(result, expected);
    }

    let model = ScriptedModel::new([Reply::text("Hello")]);
    start_host(&blog, &model, "db.schema").await.chat(assistant::ID, "Hi").await.unwrap();
    assert_eq!(model.requests()[0].tools.len(), 5);
}

#[tokio::test]
async fn linking_the_crate_does_not_register_the_agent() {
    let ai = testing::builder().build().await.unwrap();
    let agents = Client::new(&ai, Caller::new("acme", "owner").grant(["*"])).get("/agents").await.body;
    assert_eq!(agents, json!({ "agents": [] }));
}

#[tokio::test]
async fn large_schemas_fit_the_result_limit_and_the_best_match_is_first() {
    let schema = "DO $$ BEGIN FOR n IN 1..300 LOOP
        EXECUTE format('CREATE TABLE invoices_%s (id int); COMMENT ON TABLE invoices_%1$s IS %L', n, repeat('é\"', 300));
        END LOOP;
        EXECUTE (SELECT format('CREATE TABLE invoices (%s)', string_agg(repeat('c', 50) || n || ' int', ',')) FROM generate_series(1, 1500) n);
        INSERT INTO invoices DEFAULT VALUES; END $$";
    let calls = [
        ("list_tables", json!({ "search": "invoice" })),
        ("describe_table", json!({ "table": "invoices" })),
        ("run_select", json!({ "sql": "SELECT repeat('\"', 100000), repeat('😀', 100000)" })),
        ("run_select", json!({ "sql": "SELECT * FROM invoices" })),
    ];
    let results = run_tool_calls(&TestInspector::new(schema).await, &calls).await;
    assert_eq!(
        (&collect_field(&results[0], "name")[0], &results[0]["total"]),
        (&json!("public.invoices"), &json!(301))
    );
    assert!(results[1]["columns"]["nextCursor"].is_string());
    assert_contains(&results[2]["notes"], "were cut");
    assert_contains(&results[3], "Name fewer columns");
}

#[tokio::test]
async fn disconnecting_from_the_chat_cancels_its_query() {
    let test_inspector = TestInspector::with_config(Postgres::shared(), "", |inspector| {
        inspector.statement_timeout(Duration::from_mins(5))
    })
    .await;
    let model = ScriptedModel::new([Reply::call("postgres.run_select", json!({ "sql": INFINITE_QUERY }))]);
    let client = start_host(&test_inspector, &model, "*").await;
    let chat = client.open(Method::POST, "/chat/events?agent=postgres.assistant", r#"{"message":"Count"}"#).await;
    tokio::select! {
        _ = chat.into_body().into_data_stream().count() => panic!("the chat ended before its query was running"),
        () = wait_until("the query is running", async || test_inspector.is_query_running("AS result").await) => {}
    }
    let cancellation = wait_until("the query is cancelled", async || !test_inspector.is_query_running("endless").await);
    // Shorter than the tool timeout, so the cancellation is caused by the disconnect.
    tokio::time::timeout(Duration::from_secs(15), cancellation).await.unwrap();
}
