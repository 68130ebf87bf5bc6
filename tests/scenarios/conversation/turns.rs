//! The turns of a conversation: history, superseded proposals, the lease and the context window.

use std::time::Duration;

use ai_runtime::{
    StopReason,
    prelude::*,
    testing::{Client, Reply},
};
use axum::http::Method;

use super::{bank::*, test_app::TestApp};
use crate::support::{
    EventStream, assert_contains, create_owner, create_user, filter_by_type, get_event_types, get_history_lines,
    get_tool_results, get_transcript_path, wait_until,
};

fn call_deposit(id: i64) -> Reply {
    Reply::call(deposit::ID, json!({ "id": id, "amount": 5 }))
}

async fn send_next_message(
    client: &Client,
    conversation_id: &str,
) -> Result<ai_runtime::testing::Turn, Box<ai_runtime::testing::Response>> {
    client.run(teller::ID, json!({ "threadId": conversation_id, "message": "Next" })).await
}

#[tokio::test]
async fn a_new_message_supersedes_the_pending_proposals() {
    let app = TestApp::new().await;
    let turn = app.chat(call_deposit(1).and_call(get_balance::ID, json!({ "id": 2 }))).await;
    assert_eq!(app.client.resume(&turn).await.unwrap_err().code(), "approval_pending");

    let next_turn = app.client.reply(&turn, "Never mind").await.unwrap();
    assert_eq!(filter_by_type(&next_turn.events, "tool_result")[0]["action"]["reason"], "superseded");
    assert_eq!(
        get_history_lines(&app.model),
        ["user: Go", "call: bank.deposit", "call: bank.get_balance", "user: Never mind"]
    );
    let results = get_tool_results(&app.model);
    assert_eq!(results[0]["status"], "cancelled");
    assert_eq!(results[0]["reason"], "superseded");
    assert_eq!(results[1], 100);
    assert_eq!(app.client.confirm(&turn.actions[0].id).await.unwrap_err().code(), "invalid_status");
}

#[tokio::test]
async fn the_model_and_the_transcript_both_show_each_outcome() {
    let app = TestApp::new().await;

    let turn =
        app.chat(call_deposit(1).and_call(deposit::ID, build_input(2)).and_call(deposit::ID, build_input(3))).await;
    let get_card_states = async || {
        let transcript = app.client.get(&get_transcript_path(&turn)).await.body;
        let parts = transcript["messages"][1]["parts"].as_array().unwrap().iter();
        let states = parts.flat_map(|part| [&part["state"], &part["data"]["payload"]["status"]]);
        states.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(get_card_states().await, ["approval-requested pending"; 3].join(" "));

    app.client.confirm(&turn.actions[0].id).await.unwrap();
    app.client.post(&format!("/actions/{}/cancel", turn.actions[1].id), json!({ "reason": "Wrong account" })).await;
    app.clock.advance(Duration::from_secs(15 * 60));
    assert_eq!(get_card_states().await, "output-available confirmed output-denied cancelled output-error expired");

    let next_turn = app.client.resume(&turn).await.unwrap();
    let expected_types =
        ["thread", "tool_result", "ui_part", "tool_result", "tool_result", "text_delta", "usage", "done"];
    assert_eq!(get_event_types(&next_turn.events), expected_types);
    let results = get_tool_results(&app.model);
    assert_eq!(results[0], json!({ "status": "confirmed", "result": 105 }));
    assert_eq!(results[1]["status"], "cancelled");
    assert_eq!(results[1]["reason"], "Wrong account");
    assert_eq!(results[2]["status"], "expired");
}

#[tokio::test]
async fn resuming_a_finished_turn_sends_no_request() {
    let app = TestApp::new().await;
    let turn = app.chat(Reply::text("All done.")).await;
    assert_eq!(get_event_types(&app.client.resume(&turn).await.unwrap().events), ["thread", "done"]);
    assert_eq!(app.model.requests().len(), 1);
}

#[tokio::test]
async fn a_stopped_step_stores_one_result_for_each_call() {
    let app = TestApp::new().await;
    let reply = Reply::call(get_balance::ID, json!({ "id": 1, "behavior": "wait" }))
        .and_call(echo::ID, json!({ "value": 7 }))
        .and_call(deposit::ID, build_input(1));
    let chat_stream = app.start_chat(reply, "usage").await;
    app.spy.entered.notified().await;
    let conversation_id = chat_stream.conversation_id.clone();
    drop(chat_stream);

    wait_until("the next turn", async || send_next_message(&app.client, &conversation_id).await.is_ok()).await;
    let stopped_result = json!({ "error": "The run was stopped before this call had a result." });
    assert_eq!(get_tool_results(&app.model), [stopped_result.clone(), json!(7), stopped_result]);
    assert_eq!(app.client.get("/actions").await.body["items"], json!([]));
}

#[tokio::test]
async fn a_step_that_reaches_the_output_limit_runs_no_call() {
    let app = TestApp::new().await;
    let reply =
        call_deposit(1).and_call(get_balance::ID, json!({ "id": 1 })).and_call(get_balance::ID, json!(r#"{"id":"#));
    let turn = app.chat(reply.then_cut_off()).await;
    assert_eq!(turn.stop_reason, StopReason::MaxTokens);
    assert_eq!(turn.actions.len(), 0);
    assert_eq!(app.spy.run_count(), 0);

    app.client.reply(&turn, "Next").await.unwrap();
    assert_eq!(
        get_tool_results(&app.model),
        vec![json!({ "error": "The reply was cut off, so this call did not run." }); 3]
    );
}

#[tokio::test]
async fn a_conversation_has_one_run_at_a_time_until_its_lease_expires() {
    let app = TestApp::new().await;
    let mut first_run =
        app.start_chat(Reply::call(get_balance::ID, json!({ "id": 1, "behavior": "wait" })), "usage").await;
    let other_process = Client::new(&app.restart_with::<teller>().await, create_owner());
    for client in [&app.client, &other_process] {
        let rejection = send_next_message(client, &first_run.conversation_id).await.unwrap_err();
        assert_eq!(rejection.status.as_u16(), 409);
        assert_eq!(rejection.code(), "conversation_busy");
    }

    app.clock.advance(Duration::from_secs(16));
    send_next_message(&other_process, &first_run.conversation_id).await.unwrap();
    // If the first run resumes after losing its lease, its step is not saved.
    app.spy.proceed.notify_one();
    assert_contains(first_run.read_until("done").await, "Another run has taken over");
    send_next_message(&app.client, &first_run.conversation_id).await.unwrap();
    assert_eq!(get_history_lines(&app.model), ["user: Go", "user: Next", "assistant: Done.", "user: Next"]);
}

#[tokio::test]
async fn a_long_run_renews_its_lease() {
    let app = TestApp::new().await;
    let chat_stream = app.start_chat(Reply::text("Hm").then_hang(), "Hm").await;
    let get_lease_deadline = async || {
        sqlx::query_scalar::<_, i64>("SELECT lease_until FROM ai_conversations").fetch_one(&app.pool).await.unwrap()
    };
    let first_deadline = get_lease_deadline().await;
    app.clock.advance(Duration::from_secs(60));
    wait_until("a renewal", async || get_lease_deadline().await > first_deadline + 60_000).await;
    assert_eq!(
        send_next_message(&app.client, &chat_stream.conversation_id).await.unwrap_err().code(),
        "conversation_busy"
    );
}

#[tokio::test]
async fn a_conversation_is_bound_to_its_agent_and_its_owner() {
    let app = TestApp::new().await;
    let turn = app.chat(Reply::text("Hello")).await;
    let rejection =
        app.client.run(clerk::ID, json!({ "threadId": turn.conversation_id, "message": "Hi" })).await.unwrap_err();
    assert_eq!(rejection.status.as_u16(), 409);
    assert_eq!(rejection.code(), "agent_mismatch");

    let not_found_body = json!({ "error": "Conversation not found", "code": "conversation_not_found" });
    assert_eq!(send_next_message(&app.client, "no-such-thread").await.unwrap_err().body, not_found_body);
    for other_user in [create_user("acme", "colleague"), create_user("globex", "owner")] {
        let client = Client::new(&app.ai, other_user);
        assert_eq!(client.reply(&turn, "Hi").await.unwrap_err().body, not_found_body);
        assert_eq!(client.get(&get_transcript_path(&turn)).await.body, not_found_body);
    }
    assert_eq!(app.client.get(&get_transcript_path(&turn)).await.body["messages"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn any_text_may_contain_a_nul_or_a_lone_surrogate() {
    let app = TestApp::new().await;
    let escaped = r"a\u0000b\ud83dc";
    let decoded = "a\0b\u{fffd}c";
    let reply = Reply::text("x\0y").and_call(echo::ID, json!(format!(r#"{{"value": "{escaped}"}}"#)));
    app.enqueue_replies([reply.and_call(deposit::ID, build_input(1))]);
    let body = format!(r#"{{"message": "{escaped}", "pageContext": {{"title": "{escaped}"}}}}"#);
    let mut chat_stream =
        EventStream::open_chat(app.client.open(Method::POST, "/chat/events?agent=bank.teller", body).await, "thread")
            .await;
    chat_stream.read_until("awaiting_approval").await;

    let id = app.client.get("/actions").await.body["items"][0]["id"].as_str().unwrap().to_owned();
    let cancelled =
        app.client.open(Method::POST, &format!("/actions/{id}/cancel"), format!(r#"{{"reason": "{escaped}"}}"#)).await;
    assert_eq!(cancelled.status(), 200);
    send_next_message(&app.client, &chat_stream.conversation_id).await.unwrap();

    let history = get_history_lines(&app.model);
    assert_eq!(history[0], format!("user: <page_context>\n{decoded}\n</page_context>\n\n{decoded}"));
    assert_eq!(history[1], "assistant: x\0y");
    let results = get_tool_results(&app.model);
    assert_eq!(results[0], json!(decoded));
    assert_eq!(results[1]["reason"], json!(decoded));
    let transcript = app.client.get(&format!("/conversations/{}", chat_stream.conversation_id)).await.body;
    assert_eq!(transcript["messages"][0]["parts"][0]["text"], decoded);
    assert_eq!(transcript["conversation"]["title"], "a b\u{fffd}c");
    for path in ["/conversations/a%00b", "/actions/a%00b"] {
        assert_eq!(app.client.get(path).await.status, 404);
    }
}

#[tokio::test]
async fn old_turns_are_evicted_from_the_window_and_stay_in_the_transcript() {
    let app = TestApp::with_config(|builder| builder.history_tokens(1000)).await;
    let turn = app.chat(Reply::text("Hello")).await;
    let mut window_starts = Vec::new();
    for index in 0..30 {
        app.enqueue_replies([Reply::call(echo::ID, json!({ "value": index }))]);
        app.client.reply(&turn, &format!("{index} {}", "x".repeat(400))).await.unwrap();
        let history = get_history_lines(&app.model);
        assert!(history.concat().len() < 5000);
        assert!(history[0].starts_with("user: "));
        window_starts.push(history[0].clone());
    }
    assert_contains(window_starts.last().unwrap(), "Earlier messages of this conversation are left out");
    window_starts.dedup();
    assert!(window_starts.len() <= 6, "the window moved {} times", window_starts.len());

    let mut texts = Vec::new();
    let mut query = String::new();
    loop {
        let page = app.client.get(&format!("{}?limit=7{query}", get_transcript_path(&turn))).await.body;
        let user_messages = page["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user");
        texts.splice(
            ..0,
            user_messages
                .map(|message| message["parts"][0]["text"].as_str().unwrap().split(' ').next().unwrap().to_owned()),
        );
        let Some(cursor) = page["nextCursor"].as_str() else { break };
        query = format!("&before={cursor}");
    }
    assert_eq!(texts, ["Go".to_owned()].into_iter().chain((0..30).map(|index| index.to_string())).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_failed_write_does_not_fail_the_others_in_its_group_commit() {
    let app = TestApp::new().await;
    app.execute_sql("CREATE UNIQUE INDEX one_of_each_entry ON ai_entries (seq) WHERE body LIKE '%Poison%'").await;
    let messages = ["Poison", "Fine", "Poison", "Fine", "Fine"];
    let turns = futures_util::future::join_all(messages.map(|message| app.client.chat(teller::ID, message))).await;
    let rejections: Vec<_> =
        turns.iter().filter_map(|turn| turn.as_ref().err()).map(|rejection| &rejection.body).collect();
    assert_eq!(rejections, [&json!({ "error": "Something went wrong on the server", "code": "internal" })]);
    let conversation_count: i64 =
        sqlx::query_scalar("SELECT count(*) FROM ai_conversations").fetch_one(&app.pool).await.unwrap();
    assert_eq!(conversation_count, 4);
}
