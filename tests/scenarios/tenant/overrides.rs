//! A tenant's overrides of an agent, and its usage and budget.

use std::time::Duration;

use ai_runtime::{
    ActionStatus, Builder, StopReason,
    prelude::*,
    testing::{Client, Reply},
};
use axum::http::Method;

use super::{bank::*, test_app::TestApp};
use crate::support::{
    EventStream, assert_contains, create_owner, create_user, filter_by_type, mock_provider::MockProvider,
    protocol::Protocol,
};

const POLICY_PATH: &str = "/agents/bank.teller/mutation-policy";

fn set_secret_key(builder: Builder) -> Builder {
    builder.secret_key("a secret of some length")
}

/// Writes.
#[ai_agent(module = "bank")]
fn scribe() -> Prompt {
    Prompt::new("You write.").section("Tone", "Be brief.").section("Rules", "Never guess.")
}

#[tokio::test]
async fn a_policy_can_be_tightened_but_not_loosened() {
    let app = TestApp::with_config(set_secret_key).await;
    let admin = Client::admin(&app.ai, create_owner());
    assert_eq!(
        admin.put(POLICY_PATH, json!({ "mutationPolicy": "auto-approve" })).await.code(),
        "escalation_not_allowed"
    );
    assert_contains(admin.put(POLICY_PATH, json!({ "mutationPolicy": "off" })).await.body, "`mutationPolicy` must be");
    assert_eq!(admin.get("/agents/nobody/mutation-policy").await.code(), "agent_unknown");

    let tightened_policy = admin.put(POLICY_PATH, json!({ "mutationPolicy": "read-only" })).await.body;
    assert_eq!(
        tightened_policy,
        json!({ "declared": "confirm-required", "override": "read-only", "effective": "read-only" })
    );
    assert_contains(&app.chat(Reply::call(deposit::ID, build_input(1))).await.errors[0], "There is no tool");
    let call_deposit = async |caller| app.ai.agent::<teller>(&caller).call(deposit::ID, build_input(1)).await;
    assert!(call_deposit(create_owner()).await.is_err());
    assert!(call_deposit(create_user("globex", "owner")).await.is_ok());

    assert_eq!(
        admin.delete(POLICY_PATH).await.body,
        json!({ "declared": "confirm-required", "effective": "confirm-required" })
    );
    app.database.execute("UPDATE ai_overrides SET mutation_policy = '\"auto-approve\"'").await;
    admin.put("/settings", json!({ "enabled": true, "autoApproveWrites": true })).await;
    assert_eq!(app.propose(deposit::ID, build_input(1)).await.status, ActionStatus::Pending);
}

#[tokio::test]
async fn a_restriction_from_another_process_applies_to_a_pending_action_immediately() {
    let app = TestApp::with_config(set_secret_key).await;
    let action = app.propose(deposit::ID, build_input(1)).await;
    let admin =
        Client::admin(&set_secret_key(app.create_builder()).agent::<teller>().build().await.unwrap(), create_owner());
    let get_confirm_error_code = async || app.client.confirm(&action.id).await.unwrap_err().code().to_owned();

    admin.put(POLICY_PATH, json!({ "mutationPolicy": "read-only" })).await;
    assert_eq!(get_confirm_error_code().await, "mutation_blocked_by_policy");
    admin.delete(POLICY_PATH).await;
    admin.put("/settings", json!({ "enabled": false })).await;
    assert_eq!(get_confirm_error_code().await, "mutation_blocked_by_policy");
    assert_eq!(app.get_status(&action).await, "pending");
    assert_eq!(app.spy.run_count(), 0);

    admin.put("/settings", json!({ "enabled": true })).await;
    assert_eq!(app.client.confirm(&action.id).await.unwrap().status, ActionStatus::Confirmed);
}

#[tokio::test]
async fn an_unreadable_override_blocks_the_mutation() {
    let app = TestApp::new().await;
    let action = app.propose(deposit::ID, build_input(1)).await;
    app.execute_sql("INSERT INTO ai_overrides (tenant, agent_id, mutation_policy) VALUES ('acme', 'bank.teller', '?')")
        .await;
    assert_eq!(app.client.confirm(&action.id).await.unwrap_err().status, 403);
    app.execute_sql("ALTER TABLE ai_overrides RENAME TO hidden").await;
    assert!(app.client.confirm(&action.id).await.unwrap_err().status.is_server_error());
    assert_eq!(app.get_status(&action).await, "pending");
    assert_eq!(app.spy.run_count(), 0);
}

#[tokio::test]
async fn writes_are_auto_approved_only_while_the_tenant_enables_it() {
    let app = TestApp::with_config(set_secret_key).await;
    let admin =
        Client::admin(&set_secret_key(app.create_builder()).agent::<clerk>().build().await.unwrap(), create_owner());
    let get_stop_reason = async |caller| {
        app.enqueue_replies([Reply::call(deposit::ID, build_input(1))]);
        app.ai.agent::<clerk>(&caller).ask("Go").await.unwrap().stop_reason
    };
    admin.put("/settings", json!({ "enabled": true, "autoApproveWrites": true })).await;
    assert_eq!(
        [get_stop_reason(create_owner()).await, get_stop_reason(create_user("globex", "owner")).await],
        [StopReason::EndTurn, StopReason::AwaitingApproval]
    );
    // The chat may use cached settings, but the gate reads the current ones.
    admin.put("/settings", json!({ "enabled": true, "autoApproveWrites": false })).await;
    assert_eq!(get_stop_reason(create_owner()).await, StopReason::AwaitingApproval);
    assert_eq!(app.get_balances().await[0], 105);
}

#[tokio::test]
async fn a_prompt_override_only_adds_text_and_keeps_its_versions() {
    let app = TestApp::with_config(|builder| builder.agent::<scribe>()).await;
    let admin = Client::admin(&app.ai, create_owner());
    let route = "/agents/bank.scribe/prompt-override";
    let get_instructions = async |caller| {
        app.ai.agent::<scribe>(&caller).ask("Go").await.unwrap();
        app.model.requests().pop().unwrap().instructions
    };
    let original_prompt = get_instructions(create_owner()).await;
    assert_eq!(admin.get(route).await.body, json!({ "version": 0, "sections": {}, "history": [] }));
    admin.put(route, json!({ "sections": { "tone": "In French.\u{0}", "Rules": "", "Hours": "9 to 5" } })).await;
    let extended_prompt =
        "You write.\n\n## Tone\nBe brief.\n\nIn French.\0\n\n## Rules\nNever guess.\n\n## Hours\n9 to 5";
    assert_eq!(get_instructions(create_owner()).await.as_str(), extended_prompt);
    assert_eq!(get_instructions(create_user("globex", "owner")).await, original_prompt.clone());
    let agent = admin.get("/agents").await.body["agents"][2].take();
    assert_eq!(agent["sections"][1], json!({ "name": "Tone", "text": "Be brief." }));
    assert_eq!(agent["promptOverride"]["version"], 1);

    for (sections, status) in
        [(json!({ "a": 1 }), 400), (json!({ "a\nb": "c" }), 400), (json!({ "a": "x".repeat(70_000) }), 413)]
    {
        assert_eq!(admin.put(route, json!({ "sections": sections })).await.status, status);
    }
    futures_util::future::join_all((0..8).map(|_| admin.put(route, json!({ "sections": {} })))).await;
    let versions = admin.get(route).await.body;
    assert_eq!(
        json!([versions["version"], versions["createdBy"], versions["history"][7]["sections"]["Hours"]]),
        json!([9, "owner", "9 to 5"])
    );
    assert_eq!(get_instructions(create_owner()).await, original_prompt);
}

#[tokio::test]
async fn usage_is_recorded_by_day_agent_and_model_and_the_budget_is_checked_before_each_step() {
    let mock = MockProvider::start().await;
    let protocol = Protocol::Anthropic;
    let app =
        TestApp::with_config(|builder| builder.provider(protocol.create_provider(&mock)).daily_token_budget(300)).await;
    // Start just after midnight, so that the day does not end during the test.
    app.clock.advance(Duration::from_secs(86_460 - app.clock.now().as_second() as u64 % 86_400));
    let first_day = app.clock.now().to_string()[..10].to_owned();
    mock.enqueue_response(protocol.format_reply("", &[("bank__deposit", build_input(1))]));
    for _ in 0..2 {
        mock.enqueue_response(protocol.format_reply("", &[("bank__get_balance", json!({ "id": 1 }))]));
    }
    let proposal = app.client.chat(teller::ID, "Go").await.unwrap();
    let turn = app.client.chat(teller::ID, "Go").await.unwrap();
    assert_eq!(
        filter_by_type(&turn.events, "truncated"),
        [&json!({ "type": "truncated", "steps": 2, "reason": "budget_exceeded" })]
    );

    let rejection = app.client.chat(teller::ID, "Go").await.unwrap_err();
    assert_eq!(rejection.status.as_u16(), 429);
    assert_eq!(rejection.code(), "budget_exceeded");
    assert_eq!(mock.requests().len(), 3);
    assert!((86_000..86_400).contains(&rejection.headers["retry-after"].to_str().unwrap().parse().unwrap()));
    assert_eq!(app.client.confirm(&proposal.actions[0].id).await.unwrap().status, ActionStatus::Confirmed);

    app.clock.advance(Duration::from_hours(24));
    mock.enqueue_response(protocol.format_reply("Cut off", &[]).replace("message_stop", "ping"));
    assert_eq!(app.client.chat(clerk::ID, "Go").await.unwrap().stop_reason, StopReason::Error);
    let admin = Client::admin(&app.ai, create_owner());
    let items = admin.get("/usage").await.body["items"].take();
    let first_item = json!({
        "day": first_day, "agentId": "bank.teller", "model": "mock", "steps": 3,
        "inputTokens": 300, "outputTokens": 30, "cachedInputTokens": 180, "reasoningTokens": 0,
    });
    assert_eq!(items[0], first_item);
    assert_eq!(items[1]["agentId"], "bank.clerk");
    assert_eq!(items[1]["inputTokens"], 100);
    assert_eq!(
        admin.get(&format!("/usage?from={first_day}&to={first_day}T23:00:00Z")).await.body["items"],
        json!([first_item])
    );
    assert_contains(admin.get("/usage?from=yesterday").await.body, "`from` must be a date");
    assert_eq!(Client::admin(&app.ai, create_user("globex", "owner")).get("/usage").await.body["items"], json!([]));
}

#[tokio::test]
async fn steps_in_one_group_commit_are_each_saved_and_counted_for_their_tenant() {
    const CHAT_COUNT: usize = 90;
    let app = TestApp::new().await;
    let tenants = ["acme", "globex", "initech"];
    app.enqueue_replies((0..CHAT_COUNT).map(|_| Reply::text("12345678").then_hang()));
    let mut chats = Vec::new();
    for tenant in tenants.iter().cycle().take(CHAT_COUNT) {
        let client = Client::new(&app.ai, create_user(tenant, "owner"));
        let body = json!({ "message": "Go" }).to_string();
        chats.push(
            EventStream::open_chat(client.open(Method::POST, "/chat/events?agent=bank.teller", body).await, "1234")
                .await,
        );
    }
    assert_eq!(app.chat(Reply::call(get_balance::ID, json!({ "id": 1 }))).await.text, "Done.");
    drop(chats);
    assert!(app.ai.shutdown(Duration::from_secs(30)).await);

    assert_eq!(app.database.count_rows("ai_entries WHERE body LIKE '%12345678%'").await, CHAT_COUNT);
    assert_eq!(app.database.count_rows("ai_conversations WHERE lease_token IS NOT NULL").await, 0);
    assert_eq!(
        app.database.count_rows("ai_usage WHERE tenant <> 'acme' AND steps = 30 AND output_tokens = 60").await,
        2
    );
    assert_eq!(app.database.count_rows("ai_usage WHERE tenant = 'acme' AND steps = 32").await, 1);
}
