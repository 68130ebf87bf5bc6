//! Operations that wait for SQLite's single write lock.

use std::time::Duration;

use ai_runtime::{prelude::*, testing::Reply};

use super::each_database::{bank::*, test_app::TestApp};

#[tokio::test]
async fn lock_wait_time_does_not_count_against_the_tool_deadline() {
    let app = TestApp::new().await;
    let action = app.propose(wire_funds::ID, build_deposit_input("wait")).await;
    let mut blocking_transaction = app.pool.begin().await.unwrap();
    sqlx::query("UPDATE ai_subscribers SET name = name").execute(&mut *blocking_transaction).await.unwrap();
    let concurrent_task = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        app.clock.advance(Duration::from_secs(60));
        blocking_transaction.commit().await.unwrap();
        app.spy.entered.notified().await;
        assert_eq!(app.get_status(&action).await, "executing");
        app.spy.proceed.notify_one();
    };
    assert!(tokio::join!(app.client.confirm(&action.id), concurrent_task).0.unwrap().result.is_some());
}

#[tokio::test]
async fn a_confirm_that_waited_for_another_is_rechecked() {
    for (minutes, status) in [(0, "failed stale_version"), (15, "expired")] {
        let app = TestApp::new().await;
        let first_action = app.propose(deposit::ID, build_deposit_input("wait")).await;
        let second_action = app.propose(wire_funds::ID, json!({ "id": 1, "amount": 7 })).await;
        let concurrent_task = async {
            app.spy.entered.notified().await;
            let release_task = async {
                tokio::time::sleep(Duration::from_millis(200)).await;
                app.clock.advance(Duration::from_secs(60 * minutes));
                app.spy.proceed.notify_one();
            };
            tokio::join!(app.client.confirm(&second_action.id), release_task).0.unwrap_err();
        };
        tokio::join!(app.client.confirm(&first_action.id), concurrent_task).0.unwrap();
        assert_eq!(app.get_status(&second_action).await.as_str(), status);
        assert_eq!(app.get_balances().await[0], 105);
    }
}

#[tokio::test]
async fn a_run_keeps_its_lease_while_its_renewal_waits_for_a_tool() {
    let app = TestApp::new().await;
    let slow_action = app.propose(deposit::ID, build_deposit_input("wait")).await;
    let chat_stream = app.start_chat(Reply::text("Hm").then_hang(), "Hm").await;
    let concurrent_task = async {
        app.spy.entered.notified().await;
        tokio::time::sleep(Duration::from_secs(6)).await;
        app.clock.advance(Duration::from_secs(20));
        app.spy.proceed.notify_one();
        app.client.run(teller::ID, json!({ "threadId": chat_stream.conversation_id, "message": "Next" })).await
    };
    assert_eq!(
        tokio::join!(app.client.confirm(&slow_action.id), concurrent_task).1.unwrap_err().code(),
        "conversation_busy"
    );
}
