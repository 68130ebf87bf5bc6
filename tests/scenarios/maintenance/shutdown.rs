//! Graceful shutdown, stopping a run, and replicated hosts.

use std::time::Duration;

use ai_runtime::{
    prelude::*,
    testing::{Client, Reply},
};
use axum::http::Method;

use super::{bank::*, test_app::TestApp};
use crate::support::{EventStream, assert_contains, create_owner, wait_until};

#[tokio::test]
async fn shutdown_lets_runs_and_confirms_finish_and_rejects_new_ones() {
    let app = TestApp::new().await;
    let running_action = app.propose(wire_funds::ID, json!({ "id": 1, "amount": 5, "behavior": "wait" })).await;
    let late_action = app.propose(deposit::ID, build_input(2)).await;
    let mut chat_stream =
        app.start_chat(Reply::call(get_balance::ID, json!({ "id": 3, "behavior": "wait" })), "usage").await;
    let mut event_stream = EventStream::open_events(app.client.open(Method::GET, "/events", "").await).await;
    assert!(app.ai.health().await.is_ready());

    let shutdown_task = async {
        wait_until("both tools to start", async || app.spy.run_count() == 2).await;
        let concurrent_task = async {
            event_stream.read_to_end().await;
            assert!(!app.ai.health().await.is_ready());
            for rejection in [
                app.client.confirm(&late_action.id).await.unwrap_err(),
                app.client.chat(teller::ID, "Go").await.unwrap_err(),
            ] {
                assert_eq!(rejection.status.as_u16(), 503);
                assert_eq!(rejection.code(), "shutting_down");
            }
            app.spy.proceed.notify_waiters();
        };
        tokio::join!(app.ai.shutdown(Duration::from_secs(30)), concurrent_task).0
    };
    let (confirmed, is_graceful) = tokio::join!(app.client.confirm(&running_action.id), shutdown_task);
    assert!(is_graceful);
    assert!(confirmed.unwrap().result.is_some());
    assert_contains(chat_stream.read_until("done").await, "end_turn");
    assert_eq!(app.get_status(&late_action).await, "pending");
    assert_eq!(
        app.database
            .count_rows("ai_subscribers WHERE expires_at > (SELECT max(resolved_at) + 10000 FROM ai_actions)")
            .await,
        0
    );
}

#[tokio::test]
async fn a_run_that_exceeds_the_grace_period_is_stopped_saved_and_released() {
    let app = TestApp::new().await;
    let mut chat_stream = app.start_chat(Reply::text("Halfway").then_hang(), "Halfway").await;
    assert!(!app.ai.shutdown(Duration::from_millis(50)).await);
    assert_contains(chat_stream.read_until("done").await, r#""code":"shutting_down""#);

    let successor = Client::new(&app.restart_with::<teller>().await, create_owner());
    successor.run(teller::ID, json!({ "threadId": chat_stream.conversation_id, "message": "Next" })).await.unwrap();
    assert_eq!(crate::support::get_history_lines(&app.model), ["user: Go", "assistant: Halfway", "user: Next"]);
}

#[tokio::test]
async fn a_stop_releases_a_run_whose_client_is_not_reading() {
    let app = TestApp::new().await;
    let chat_stream = app.start_chat(Reply::text("word ".repeat(200_000)).then_hang(), "thread").await;
    assert_eq!(app.client.post(&format!("/chat/{}/stop", chat_stream.conversation_id), json!({})).await.status, 204);
    app.client.run(teller::ID, json!({ "threadId": chat_stream.conversation_id, "message": "Next" })).await.unwrap();
}

#[tokio::test]
async fn replicated_requires_postgres() {
    let app = TestApp::new().await;
    let pool_result = app.create_builder().agent::<teller>().replicated().build().await;
    let url_result = app.create_builder().agent::<auditor>().store_url(&app.database.url).replicated().build().await;
    for result in [pool_result, url_result] {
        assert_eq!(result.is_ok(), app.database.is_postgres());
        if let Err(report) = result {
            assert_contains(report, "is on one machine's disk");
        }
    }
}
