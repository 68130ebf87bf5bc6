//! Revising the input of a proposal.

use ai_runtime::{
    ActionStatus,
    prelude::*,
    testing::{Client, Reply},
};

use super::{bank::*, test_app::TestApp};
use crate::support::{assert_contains, create_owner, create_user, get_tool_results, get_transcript_path};

fn build_deposit(id: i64, amount: i64) -> Value {
    json!({ "id": id, "amount": amount })
}

#[tokio::test]
async fn a_revision_has_its_own_preview_and_the_model_receives_the_executed_input() {
    let app = TestApp::new().await;
    let turn = app.chat(Reply::call(deposit::ID, build_deposit(1, 5))).await;
    let original = &turn.actions[0];
    let first_revision = app.client.revise(&original.id, build_deposit(1, 6)).await.unwrap();
    let second_revision = app.ai.revise(&create_owner(), &first_revision.id, build_deposit(2, 7)).await.unwrap();
    assert_eq!(second_revision.status, ActionStatus::Pending);
    assert_eq!(second_revision.preview.records[0].changes[0].after, json!(107));
    assert_eq!(app.client.resume(&turn).await.unwrap_err().code(), "approval_pending");

    let original_body = app.client.get(&format!("/actions/{}", original.id)).await.body;
    assert_eq!(
        json!([original_body["status"], original_body["reason"], original_body["revisedTo"]]),
        json!(["cancelled", "revised", first_revision.id])
    );
    let confirm_result = app.client.confirm(&original.id).await;
    let cancel_result = app.client.cancel(&original.id).await;
    for rejection in [confirm_result, cancel_result, app.client.revise(&original.id, build_deposit(1, 9)).await] {
        assert_eq!(rejection.unwrap_err().code(), "invalid_status");
    }

    app.client.confirm(&second_revision.id).await.unwrap();
    app.client.resume(&turn).await.unwrap();
    assert_eq!(
        get_tool_results(&app.model),
        [json!({ "status": "confirmed", "inputAsRevisedByUser": build_deposit(2, 7), "result": 107 })]
    );
    assert_eq!(app.get_balances().await, [100, 107, 100]);
    let part = &app.client.get(&get_transcript_path(&turn)).await.body["messages"][1]["parts"][1];
    assert_eq!(part["output"], 107);
    assert_eq!(part["approval"]["id"], json!(second_revision.id));
}

#[tokio::test]
async fn a_rejected_revision_leaves_the_action_pending() {
    let app = TestApp::new().await;
    let action = app.propose(deposit::ID, build_deposit(1, 5)).await;
    let viewer = Caller::new("acme", "owner").grant(["bank.view"]);
    let rejections = [
        (create_owner(), build_deposit(1, 0), "validation_error", "`amount`: 0 is less than the minimum of 1"),
        (create_owner(), json!(null), "validation_error", "not of type \"object\""),
        (create_owner(), build_deposit(9, 5), "validation_error", "There is no account 9."),
        (viewer, build_deposit(1, 6), "tool_features_denied", "bank.write"),
        (create_user("acme", "colleague"), build_deposit(1, 6), "pending_action_not_found", "not found"),
    ];
    for (caller, input, code, expected_cause) in rejections {
        let rejection = Client::new(&app.ai, caller).revise(&action.id, input).await.unwrap_err();
        assert_eq!(rejection.code(), code);
        assert_contains(rejection.body["error"].as_str().unwrap(), expected_cause);
    }
    assert_eq!(app.get_status(&action).await, "pending");
    assert_eq!(app.database.count_rows("ai_actions").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn exactly_one_of_a_concurrent_confirm_and_two_revisions_succeeds() {
    let app = TestApp::new().await;
    for _ in 0..10 {
        let client = &app.client;
        let id = app.propose(deposit::ID, build_deposit(1, 5)).await.id;
        let (first_revision, confirm_result, second_revision) = tokio::join!(
            client.revise(&id, build_deposit(1, 6)),
            client.confirm(&id),
            client.revise(&id, build_deposit(1, 7))
        );
        assert_eq!([first_revision, confirm_result, second_revision].iter().flatten().count(), 1);
    }
    let revised_count = app.database.count_rows("ai_actions WHERE status = 'cancelled'").await;
    assert_eq!(app.database.count_rows("ai_actions").await, 10 + revised_count);
}

#[tokio::test]
async fn a_new_message_supersedes_the_revision() {
    let app = TestApp::new().await;
    let turn = app.chat(Reply::call(deposit::ID, build_deposit(1, 5))).await;
    let revision = app.client.revise(&turn.actions[0].id, build_deposit(1, 6)).await.unwrap();
    app.client.reply(&turn, "Never mind").await.unwrap();
    assert_eq!(app.get_status(&revision).await, "cancelled");
    assert_eq!(get_tool_results(&app.model)[0]["reason"], "superseded");
}

#[tokio::test]
async fn a_proposal_can_be_revised_twenty_times() {
    let app = TestApp::new().await;
    let mut action = app.propose(deposit::ID, build_deposit(1, 5)).await;
    for amount in 1..=20 {
        action = app.client.revise(&action.id, build_deposit(1, amount)).await.unwrap();
    }
    assert_contains(app.client.revise(&action.id, build_deposit(1, 99)).await.unwrap_err(), "revised 20 times");
    assert_eq!(app.client.confirm(&action.id).await.unwrap().result.unwrap(), json!(120));
}
