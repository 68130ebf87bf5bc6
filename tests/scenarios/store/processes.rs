//! Real processes on one database, killed with SIGKILL.

use std::time::Duration;

use axum::http::Method;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tests::{
    Database, Server,
    ledger::{self, Audit, CHAT_PATH},
};

use crate::support::{EventStream, assert_contains, wait_until};

const USER: &str = "owner";

async fn create_ledger_database() -> Database {
    let database = super::create_database().await;
    ledger::create_tables(&database).await;
    database
}

async fn start_host(database: &Database, pause_at: &str) -> Server {
    Server::start(ledger::create_serve_command(env!("CARGO_BIN_EXE_ledger"), database).env("PAUSE_AT", pause_at))
        .await
        .expect("the host starts")
}

async fn propose(host: &Server, tool: &str, account: u32) -> String {
    ledger::find_proposal_id(&host.post(USER, CHAT_PATH, ledger::build_chat_body(tool, account, 5)).await.body).unwrap()
}

async fn post_decision(host: &Server, id: &str, decision: &str) -> Value {
    host.post(USER, &format!("/ai/actions/{id}/{decision}"), json!({})).await.body
}

async fn advance_clock(host: &Server, seconds: u32) {
    host.post(USER, &format!("/skip/{seconds}"), Value::Null).await;
}

/// Sends a confirm, and disconnects once the host has paused.
async fn confirm_until_paused(host: &mut Server, id: &str) {
    let url = host.url.clone();
    let path = format!("/ai/actions/{id}/confirm");
    let confirm_task = async {
        Server::open(&url, USER, Method::POST, &path, &json!({})).await.ok();
        std::future::pending().await
    };
    tokio::select! { () = confirm_task => {}, () = host.wait_for_line("paused") => {} }
}

async fn assert_audit_is_clean(database: &Database, write_count: usize) {
    wait_until("every event to arrive", async || database.count_rows(ledger::UNDELIVERED_EVENTS).await == 0).await;
    let audit = Audit::run(database).await;
    assert!(audit.is_clean(), "{audit}");
    assert_eq!(database.count_rows("ledger").await, write_count);
}

#[tokio::test]
async fn several_processes_start_concurrently_on_an_empty_database() {
    let database = create_ledger_database().await;
    let hosts = join_all((0..6).map(|_| start_host(&database, ""))).await;
    for host in &hosts {
        assert_eq!(host.get(USER, "/ai/health").await.body["history"], true);
    }
    assert_eq!(database.count_rows("ai_migrations").await, 3);
}

#[tokio::test]
async fn sixty_four_confirms_over_two_processes_run_the_tool_once() {
    let database = create_ledger_database().await;
    let hosts = [start_host(&database, "").await, start_host(&database, "").await];
    for tool in ["credit", "credit_apart"] {
        let id = propose(&hosts[0], tool, 1).await;
        let responses = join_all((0..64).map(|index| post_decision(&hosts[index % 2], &id, "confirm"))).await;
        assert_eq!(responses[0]["status"], "confirmed");
        assert!(responses.iter().all(|response| *response == responses[0]), "{responses:?}");
    }
    assert_audit_is_clean(&database, 2).await;
    assert_eq!(database.count_rows("received").await, 2);
}

#[tokio::test]
async fn exactly_one_of_a_concurrent_confirm_cancel_and_sweep_succeeds_and_emits_one_event() {
    let database = create_ledger_database().await;
    let confirmer = start_host(&database, "").await;
    let canceller = start_host(&database, "").await;
    let sweeper = start_host(&database, "").await;
    let mut ids = Vec::new();
    for account in 1..=40 {
        ids.push(propose(&confirmer, ["credit", "credit_apart"][account as usize % 2], account).await);
    }
    // The sweeper polls four times per second, and the races are spread over that interval.
    advance_clock(&sweeper, 15 * 60).await;
    let races = (0..).zip(&ids).map(async |(index, id)| {
        tokio::time::sleep(Duration::from_millis(8 * index)).await;
        tokio::join!(post_decision(&confirmer, id, "confirm"), post_decision(&canceller, id, "cancel"))
    });
    for (id, (confirm_body, cancel_body)) in ids.iter().zip(join_all(races).await) {
        let status = &confirmer.get(USER, &format!("/ai/actions/{id}")).await.body["status"];
        assert_eq!(confirm_body["status"] == "confirmed", status == "confirmed");
        assert_eq!(cancel_body["status"] == "cancelled", status == "cancelled");
    }
    wait_until("every event", async || database.count_rows(ledger::UNDELIVERED_EVENTS).await == 0).await;
    let audit = Audit::run(&database).await;
    assert!(audit.is_clean(), "{audit}");
    assert_eq!(database.count_rows("(SELECT DISTINCT event_id, kind FROM received) AS events").await, 40);
}

#[tokio::test]
async fn a_kill_inside_the_transaction_leaves_neither_the_write_nor_its_record() {
    let database = create_ledger_database().await;
    let surviving_host = start_host(&database, "").await;
    for (write_count, pause_point) in
        ["in the preview", "before the write", "between the writes", "after the write"].into_iter().enumerate()
    {
        let id = propose(&surviving_host, "credit", 1).await;
        let mut killed_host = start_host(&database, pause_point).await;
        confirm_until_paused(&mut killed_host, &id).await;
        killed_host.kill().await;
        assert_eq!(surviving_host.get(USER, &format!("/ai/actions/{id}")).await.body["status"], "pending");
        assert_audit_is_clean(&database, write_count).await;

        assert_eq!(post_decision(&surviving_host, &id, "confirm").await["status"], "confirmed");
        assert_audit_is_clean(&database, write_count + 1).await;
    }
}

#[tokio::test]
async fn a_kill_inside_a_self_committing_tool_fails_as_outcome_unknown_and_is_not_repeated() {
    for (pause_point, write_count) in [("before the write", 0), ("between the writes", 0), ("after the write", 1)] {
        let database = create_ledger_database().await;
        let surviving_host = start_host(&database, "").await;
        let mut killed_host = start_host(&database, pause_point).await;
        let id = propose(&surviving_host, "credit_apart", 1).await;
        confirm_until_paused(&mut killed_host, &id).await;
        killed_host.kill().await;

        // No request reads the action, so the sweeper must resolve it.
        advance_clock(&surviving_host, 5 * 60).await;
        wait_until("the sweep", async || database.count_rows("received WHERE kind = 'ai.action.failed'").await == 1)
            .await;
        assert_eq!(post_decision(&surviving_host, &id, "confirm").await["error"]["code"], "outcome_unknown");
        assert_audit_is_clean(&database, write_count).await;
    }
}

#[tokio::test]
async fn a_kill_after_the_commit_keeps_the_write_and_the_event_is_delivered_with_its_id() {
    for (pause_point, delivery_count) in [("before the event", 1), ("after the event", 2)] {
        let database = create_ledger_database().await;
        let mut killed_host = start_host(&database, pause_point).await;
        let id = propose(&killed_host, "credit", 1).await;
        confirm_until_paused(&mut killed_host, &id).await;
        killed_host.kill().await;

        let successor = start_host(&database, "").await;
        assert_eq!(post_decision(&successor, &id, "confirm").await["status"], "confirmed");
        advance_clock(&successor, 60).await;
        assert_audit_is_clean(&database, 1).await;
        assert_eq!(
            database.query_strings("SELECT event_id FROM received").await,
            vec![id.replace("act_", "evt_"); delivery_count]
        );
    }
}

#[tokio::test]
async fn a_disconnect_does_not_abort_a_confirm() {
    let database = create_ledger_database().await;
    let mut host = start_host(&database, "between the writes").await;
    for (write_count, tool) in [(1, "credit"), (2, "credit_apart")] {
        let id = propose(&host, tool, 1).await;
        confirm_until_paused(&mut host, &id).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        host.post(USER, "/proceed", Value::Null).await;
        wait_until("the action is confirmed", async || {
            database.count_rows("ai_actions WHERE status = 'confirmed'").await == write_count
        })
        .await;
        assert_audit_is_clean(&database, write_count).await;
    }
}

async fn start_endless_chat(host: &Server) -> EventStream {
    EventStream::open_chat(
        Server::open(&host.url, USER, Method::POST, CHAT_PATH, &json!({ "message": "Think" })).await.unwrap(),
        "Thinking",
    )
    .await
}

#[tokio::test]
async fn a_conversation_is_busy_in_every_process_until_its_lease_expires() {
    let database = create_ledger_database().await;
    let killed_host = start_host(&database, "").await;
    let surviving_host = start_host(&database, "").await;
    let chat_stream = start_endless_chat(&killed_host).await;
    let resume_body = json!({ "threadId": chat_stream.conversation_id });
    assert_eq!(surviving_host.post(USER, CHAT_PATH, resume_body.clone()).await.code(), "conversation_busy");

    killed_host.kill().await;
    advance_clock(&surviving_host, 15).await;
    EventStream::open_chat(
        Server::open(&surviving_host.url, USER, Method::POST, CHAT_PATH, &resume_body).await.unwrap(),
        "Thinking",
    )
    .await;
}

#[tokio::test]
async fn any_process_can_stop_a_run() {
    let database = create_ledger_database().await;
    let running_host = start_host(&database, "").await;
    let other_host = start_host(&database, "").await;
    for stopping_host in [&running_host, &other_host] {
        let mut chat_stream = start_endless_chat(&running_host).await;
        let path = format!("/ai/chat/{}/stop", chat_stream.conversation_id);
        assert_eq!(stopping_host.post("colleague", &path, json!({})).await.code(), "conversation_not_found");
        for _ in 0..2 {
            assert_eq!(stopping_host.post(USER, &path, json!({})).await.status, 204);
        }
        assert_contains(
            stopping_host.get(USER, &format!("/ai/conversations/{}", chat_stream.conversation_id)).await.body,
            "Thinking",
        );
        assert_contains(chat_stream.read_until("done").await, r#""stopReason":"stopped""#);
    }
}

#[tokio::test]
async fn a_browser_receives_the_events_of_another_process() {
    let database = create_ledger_database().await;
    let subscribed_host = start_host(&database, "").await;
    let other_host = start_host(&database, "").await;
    let mut event_stream = EventStream::open_events(
        Server::open(&subscribed_host.url, USER, Method::GET, "/ai/events", &Value::Null).await.unwrap(),
    )
    .await;
    let id = propose(&other_host, "credit", 1).await;
    post_decision(&other_host, &id, "confirm").await;
    assert_contains(event_stream.read_until(&id).await, "ai.action.confirmed");
}
