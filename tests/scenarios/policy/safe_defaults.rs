//! What unattended callers, callers without permissions and tenants cannot do under the default settings.

use std::time::Duration;

use ai_runtime::{
    Builder, Called, ErrorCode,
    prelude::*,
    testing::{self, Client, Reply, Response},
};
use axum::http::Method;

use super::{
    bank::{clerk, deposit, get_balance, teller},
    test_app::TestApp,
};
use crate::support::{EventStream, assert_contains, create_owner, get_transcript_path};

const SECRET_KEY: &str = "a secret of some length";

/// Accepts files, and continues without its client.
#[ai_agent(module = "vault", requires = "bank.view", accepts = [file], detached)]
fn archivist() -> &'static str {
    ""
}

fn build_amount_input(amount: i64) -> Value {
    json!({ "id": 1, "amount": amount })
}

#[track_caller]
fn assert_forbidden(response: &Response, expected_code: &str) {
    assert_eq!(response.status.as_u16(), 403, "{}", response.body);
    assert_eq!(response.code(), expected_code, "{}", response.body);
}

#[tokio::test]
async fn an_unattended_caller_cannot_change_a_persons_proposal_or_conversation() {
    let app = TestApp::new().await;
    let turn = app.chat(Reply::call(deposit::ID, build_amount_input(500))).await;
    let action = &turn.actions[0];
    let path = get_transcript_path(&turn);
    let transcript = app.client.get(&path).await.body;
    let unattended_client = Client::new(&app.ai, create_owner().unattended());

    let message = json!({ "id": "m1", "role": "user", "parts": [{ "type": "text", "text": "Hi" }] });
    let ui_request = json!({ "id": turn.conversation_id, "agent": teller::ID, "messages": [message] });
    let responses = [
        *unattended_client.revise(&action.id, build_amount_input(900)).await.unwrap_err(),
        *unattended_client.cancel(&action.id).await.unwrap_err(),
        *unattended_client.reply(&turn, "Hi").await.unwrap_err(),
        *unattended_client.resume(&turn).await.unwrap_err(),
        unattended_client.post("/chat", ui_request).await,
        unattended_client.post(&format!("/chat/{}/stop", turn.conversation_id), json!({})).await,
        unattended_client.patch(&path, json!({ "title": "Renamed" })).await,
        unattended_client.delete(&path).await,
    ];
    for response in &responses {
        assert_forbidden(response, "forbidden");
    }
    assert_eq!(unattended_client.get(&path).await.body, transcript);
    assert_eq!(app.get_status(action).await, "pending");
}

#[tokio::test]
async fn an_unattended_caller_manages_its_own_conversations_and_proposals() {
    let app = TestApp::new().await;
    let unattended_client = Client::new(&app.ai, create_owner().unattended());
    app.enqueue_replies([Reply::call(deposit::ID, build_amount_input(5))]);
    let turn = unattended_client.chat(teller::ID, "Go").await.unwrap();
    let revision = unattended_client.revise(&turn.actions[0].id, build_amount_input(6)).await.unwrap();
    unattended_client.cancel(&revision.id).await.unwrap();
    assert_eq!(unattended_client.reply(&turn, "Thanks").await.unwrap().text, "Done.");
    assert_eq!(
        unattended_client.patch(&get_transcript_path(&turn), json!({ "title": "Job" })).await.body["title"],
        "Job"
    );
    assert_eq!(unattended_client.delete(&get_transcript_path(&turn)).await.status, 204);

    let called = app.ai.agent::<teller>(&create_owner().unattended()).call(deposit::ID, build_amount_input(7)).await;
    let Ok(Called::Staged(action)) = called else { panic!("{called:?}") };
    unattended_client.cancel(&action.id).await.unwrap();
    assert_eq!(app.get_status(&action).await, "cancelled");

    let import = json!({ "agentId": teller::ID, "id": "job", "messages": [{ "role": "user", "content": "Hi" }] });
    unattended_client.post("/conversations/import", import).await;
    assert_eq!(unattended_client.delete("/conversations/job").await.status, 204);
}

#[tokio::test]
async fn a_message_or_a_revision_makes_an_unattended_conversation_the_persons() {
    let app = TestApp::new().await;
    let unattended_client = Client::new(&app.ai, create_owner().unattended());
    let continued_turn = unattended_client.chat(teller::ID, "Go").await.unwrap();
    app.client.reply(&continued_turn, "I take over").await.unwrap();
    app.enqueue_replies([Reply::call(deposit::ID, build_amount_input(5))]);
    let revised_turn = unattended_client.chat(teller::ID, "Go").await.unwrap();
    let revision = app.client.revise(&revised_turn.actions[0].id, build_amount_input(6)).await.unwrap();

    for turn in [&continued_turn, &revised_turn] {
        assert_forbidden(&unattended_client.reply(turn, "Hi").await.unwrap_err(), "forbidden");
        assert_forbidden(&unattended_client.delete(&get_transcript_path(turn)).await, "forbidden");
    }
    assert_forbidden(&unattended_client.cancel(&revision.id).await.unwrap_err(), "forbidden");
    assert_eq!(app.get_status(&revision).await, "pending");
}

#[tokio::test]
async fn reading_history_requires_the_agents_permissions_and_deleting_it_does_not() {
    let app = TestApp::new().await;
    let limited_client = Client::new(&app.ai, Caller::new("acme", "owner"));
    let mut event_stream = EventStream::open_events(limited_client.open(Method::GET, "/events", "").await).await;
    app.enqueue_replies([Reply::call(deposit::ID, build_amount_input(5))]);
    let readable_turn = app.client.chat(clerk::ID, "Go").await.unwrap();
    let hidden_turn =
        app.chat(Reply::call(get_balance::ID, json!({ "id": 1 })).and_call(deposit::ID, build_amount_input(5))).await;
    let action = app.client.confirm(&hidden_turn.actions[0].id).await.unwrap();

    let responses = [
        limited_client.get(&get_transcript_path(&hidden_turn)).await,
        limited_client.patch(&get_transcript_path(&hidden_turn), json!({ "title": "Renamed" })).await,
        limited_client.get(&format!("/actions/{}", action.id)).await,
        *limited_client.confirm(&action.id).await.unwrap_err(),
        *limited_client.cancel(&action.id).await.unwrap_err(),
        *limited_client.revise(&action.id, build_amount_input(6)).await.unwrap_err(),
    ];
    for response in &responses {
        assert_forbidden(response, "agent_features_denied");
    }
    let readable_action_id = &readable_turn.actions[0].id;
    for (path, expected_id) in [
        ("/conversations?limit=1", &readable_turn.conversation_id),
        ("/actions?limit=1", readable_action_id),
        ("/actions?status=pending", readable_action_id),
    ] {
        let page = limited_client.get(path).await.body;
        assert_eq!(page["items"][0]["id"], **expected_id, "{path}");
        assert_eq!(page.get("nextCursor"), None, "{path}");
    }
    for path in ["/conversations?agent=bank.teller", "/actions?status=confirmed"] {
        assert_eq!(limited_client.get(path).await.body["items"], json!([]), "{path}");
    }
    limited_client.cancel(readable_action_id).await.unwrap();
    assert!(!event_stream.read_until(readable_action_id).await.contains(&action.id));
    assert_eq!(limited_client.delete(&get_transcript_path(&hidden_turn)).await.status, 204);
}

#[tokio::test]
async fn the_history_of_an_agent_that_is_not_served_requires_every_permission() {
    let app = TestApp::new().await;
    let path = get_transcript_path(&app.chat(Reply::text("Hello")).await);
    let ai = app.restart_with::<clerk>().await;
    let limited_client = Client::new(&ai, Caller::new("acme", "owner").grant(["bank.*"]));
    assert_forbidden(&limited_client.get(&path).await, "agent_features_denied");
    assert_eq!(Client::new(&ai, create_owner()).get(&path).await.status, 200);
}

#[tokio::test]
async fn a_conversations_files_and_live_stream_follow_its_rules() {
    let app = TestApp::with_config(|builder| builder.agent::<archivist>()).await;
    let file = app.client.upload("notes.txt", "Private").await.unwrap();
    app.enqueue_replies([Reply::text("Reading").then_hang()]);
    let body = json!({ "message": "Go", "attachmentIds": [file.id] }).to_string();
    let response = app.client.open(Method::POST, "/chat/events?agent=vault.archivist", body).await;
    let chat_stream = EventStream::open_chat(response, "Reading").await;
    let file_path = format!("/attachments/{}", file.id);
    let stream_path = format!("/chat/{}/stream", chat_stream.conversation_id);

    let limited_client = Client::new(&app.ai, Caller::new("acme", "owner"));
    assert_forbidden(&limited_client.get(&file_path).await, "agent_features_denied");
    assert_eq!(limited_client.open(Method::GET, &stream_path, "").await.status(), 204);
    assert_forbidden(&Client::new(&app.ai, create_owner().unattended()).delete(&file_path).await, "forbidden");
    assert_eq!(app.client.get(&file_path).await.body, "Private");
    assert_eq!(app.client.open(Method::GET, &stream_path, "").await.status(), 200);
}

#[tokio::test]
async fn an_incomplete_tenant_provider_never_falls_back_to_the_hosts() {
    let app = TestApp::with_config(|builder| builder.secret_key(SECRET_KEY)).await;
    let admin = Client::admin(&app.ai, create_owner());
    for (provider, field) in [("anthropic", "`apiKey`"), ("compatible", "`baseUrl`")] {
        let response = admin.put("/settings", json!({ "enabled": true, "provider": provider })).await;
        assert_eq!(response.status.as_u16(), 400);
        assert_eq!(response.code(), "validation_error");
        assert_contains(&response.body["error"], field);
    }

    app.execute_sql(
        r#"INSERT INTO ai_tenant_settings (tenant, settings, updated_at, updated_by)
               VALUES ('acme', '{"enabled":true,"provider":"anthropic"}', 0, 'owner')"#,
    )
    .await;
    let response = app.client.chat(teller::ID, "Go").await.unwrap_err();
    assert_eq!(response.code(), "not_configured");
    assert_contains(&response.body["error"], "`apiKey`");
    assert!(app.model.requests().is_empty());
    let settings = admin.get("/settings").await.body;
    assert_eq!([&settings["source"], &settings["missing"]], ["none", "apiKey"]);
}

#[tokio::test]
async fn a_hosts_explicit_false_forbids_auto_approval() {
    let app = TestApp::with_config(|builder| builder.secret_key(SECRET_KEY)).await;
    let settings = json!({ "enabled": true, "autoApproveWrites": true });
    assert_eq!(Client::admin(&app.ai, create_owner()).put("/settings", settings.clone()).await.status, 200);

    let ai =
        app.create_builder().agent::<clerk>().secret_key(SECRET_KEY).auto_approve_writes(false).build().await.unwrap();
    app.enqueue_replies([Reply::call(deposit::ID, build_amount_input(5))]);
    assert_eq!(Client::new(&ai, create_owner()).chat(clerk::ID, "Go").await.unwrap().actions.len(), 1);
    assert_eq!(app.spy.run_count(), 0);
    let resaved_settings = Client::admin(&ai, create_owner()).put("/settings", settings.clone()).await.body;
    assert_eq!(resaved_settings["effective"]["autoApproveWrites"], false);
    let other_tenant = Client::admin(&ai, Caller::new("globex", "owner").grant(["*"]));
    assert_eq!(other_tenant.put("/settings", settings).await.code(), "escalation_not_allowed");
}

#[tokio::test]
async fn a_direct_call_respects_the_opt_out_and_shutdown() {
    let app = TestApp::with_config(|builder| builder.secret_key(SECRET_KEY)).await;
    let admin = Client::admin(&app.ai, create_owner());
    let tool = app.ai.tool(&create_owner(), get_balance::ID).await.unwrap().unwrap();
    let assert_rejected = async |expected_code| {
        let input = json!({ "id": 1 });
        let agent = app.ai.agent::<teller>(&create_owner());
        assert_eq!(agent.call(get_balance::ID, &input).await.unwrap_err().code(), expected_code);
        assert_eq!(tool.call(&input).await.unwrap_err().code(), expected_code);
    };
    admin.put("/settings", json!({ "enabled": false })).await;
    assert_rejected(ErrorCode::NotConfigured).await;
    admin.put("/settings", json!({ "enabled": true })).await;
    app.ai.shutdown(Duration::ZERO).await;
    assert_rejected(ErrorCode::ShuttingDown).await;
    assert_eq!(app.spy.run_count(), 0);
}

#[tokio::test]
async fn the_builder_rejects_durations_out_of_range() {
    type Setter = fn(Builder, Duration) -> Builder;
    let cases: [(&str, Setter, Duration); 6] = [
        ("`retention`", Builder::retention, Duration::ZERO),
        ("`retention`", Builder::retention, Duration::MAX),
        ("`action_ttl`", Builder::action_ttl, Duration::ZERO),
        ("`action_ttl`", Builder::action_ttl, Duration::from_hours(24 * 367)),
        ("`tool_timeout`", Builder::tool_timeout, Duration::ZERO),
        ("`provider_timeout`", Builder::provider_timeout, Duration::ZERO),
    ];
    for (name, set_duration, duration) in cases {
        let report = set_duration(testing::builder().agent::<archivist>(), duration).build().await.unwrap_err();
        assert_eq!(report.faults().len(), 1);
        assert_contains(&report, name);
    }
}
