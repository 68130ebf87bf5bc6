//! Mutations that do not use the gate's transaction.

use std::time::Duration;

use ai_runtime::{prelude::*, testing::Client};

use super::{bank::*, test_app::TestApp};
use crate::support::{assert_contains, create_owner};

#[tokio::test]
async fn the_tool_receives_the_approved_preview() {
    let app = TestApp::new().await;
    let action = app.propose(wire_funds::ID, build_input(1)).await;
    assert_eq!(app.client.confirm(&action.id).await.unwrap().result.unwrap(), json!({ "approved": 105 }));
}

#[tokio::test]
async fn only_a_tool_error_records_a_known_failure() {
    let app = TestApp::with_config(|builder| builder.tool_timeout(Duration::from_millis(500))).await;
    let cases = [
        ("reject", 200, "failed tool_failed"),
        ("stale", 412, "failed stale_version"),
        ("internal_error", 200, "failed outcome_unknown"),
        ("outage", 200, "failed outcome_unknown"),
        ("panic", 200, "failed outcome_unknown"),
        ("wait", 200, "failed outcome_unknown"),
    ];
    for (run_count, (behavior, http_status, status)) in (1..).zip(cases) {
        let action = app.propose(wire_funds::ID, build_deposit_input(behavior)).await;
        for _ in 0..2 {
            let response = app.client.post(&format!("/actions/{}/confirm", action.id), json!({})).await;
            assert_eq!(response.status, http_status);
            assert!(!response.body.to_string().contains("hunter2"));
        }
        assert_eq!(app.get_status(&action).await.as_str(), status);
        assert_eq!(app.spy.run_count(), run_count);
    }
}

#[tokio::test]
async fn an_execution_past_its_deadline_fails_as_outcome_unknown_and_is_not_repeated() {
    let app = TestApp::new().await;
    let action = app.propose(wire_funds::ID, build_deposit_input("wait")).await;
    tokio::select! {
        _ = app.client.confirm(&action.id) => panic!("the tool did not wait"),
        () = app.spy.entered.notified() => {}
    }
    assert_eq!(app.get_status(&action).await, "executing");
    assert_eq!(app.client.cancel(&action.id).await.unwrap_err().code(), "invalid_status");

    app.clock.advance(Duration::from_secs(61));
    let other_process = Client::new(&app.restart_with::<teller>().await, create_owner());
    let failed_action = other_process.confirm(&action.id).await.unwrap();
    assert_contains(failed_action.error.unwrap().message, "may have happened");
    assert_eq!(app.get_status(&action).await, "failed outcome_unknown");
    assert_eq!(app.spy.run_count(), 1);
}
