//! The in-process API: runs, tool calls, actions and conversations.

use std::{assert_matches, error::Error as _};

use ai_runtime::{
    ActionQuery, ActionStatus, AgentEvent, Answer, Called, ConversationQuery, ErrorCode, Events, MessagePart, Role,
    StopReason, TranscriptQuery, prelude::*, provider::ProviderError, testing::Reply,
};

use super::{bank::*, test_app::TestApp};
use crate::support::{assert_contains, create_owner, create_user, get_history_lines};

#[tokio::test]
async fn ask_returns_the_text_and_the_proposals() {
    let app = TestApp::new().await;
    let caller = create_owner();
    let read_reply = Reply::text("Looking.").and_call(get_balance::ID, json!({ "id": 1 }));
    app.enqueue_replies([read_reply, Reply::text("Shall I?").and_call(deposit::ID, build_input(1))]);
    let answer = app.ai.agent::<teller>(&caller).page_context(json!({ "title": "Home" })).ask("Go").await.unwrap();
    assert_eq!(answer.text, "Looking.\n\nShall I?");
    assert_eq!(answer.stop_reason, StopReason::AwaitingApproval);
    assert_eq!(answer.cards[0].component_id, "balance");
    assert_contains(&get_history_lines(&app.model)[0], "Home");
    assert_eq!(app.get_balances().await[0], 100);

    let agent = app.ai.agent::<teller>(&caller).conversation(answer.conversation_id);
    assert_eq!(agent.resume().await.unwrap_err().code(), ErrorCode::ApprovalPending);
    assert_eq!(app.ai.confirm(&caller, &answer.actions[0].id).await.unwrap().status, ActionStatus::Confirmed);
    assert_eq!(agent.resume().await.unwrap().text, "Done.");
    assert_eq!(app.get_balances().await[0], 105);
}

#[tokio::test]
async fn stream_yields_events_and_ask_returns_the_run_error() {
    let app = TestApp::new().await;
    let agent = app.ai.agent::<teller>(&create_owner());
    let mut events = agent.stream("Go").await.unwrap();
    assert!(matches!(events.next().await, Some(AgentEvent::Thread { .. })));
    assert!(matches!(events.next().await, Some(AgentEvent::TextDelta { text }) if text == "Done."));

    app.enqueue_replies([Reply::default().then_fail("Down")]);
    let error = agent.ask("Go").await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::ProviderError);
    assert_eq!(error.to_string(), "Down");
    assert_eq!(agent.conversation(error.conversation_id().unwrap()).resume().await.unwrap().text, "Done.");
}

#[tokio::test]
async fn call_enforces_the_policy_and_never_confirms() {
    let app = TestApp::with_config(|builder| builder.auto_approve_writes(true)).await;
    let input = build_input(1);
    let Called::Staged(action) = app.ai.agent::<clerk>(&create_owner()).call(deposit::ID, &input).await.unwrap() else {
        panic!()
    };
    assert_eq!(app.get_status(&action).await, "pending");
    assert_eq!(app.spy.run_count(), 0);

    let teller = app.ai.agent::<teller>(&Caller::new("acme", "owner").grant(["bank.view"]));
    let Called::Read { result, cards } = teller.call(get_balance::ID, json!({ "id": "2" })).await.unwrap() else {
        panic!()
    };
    assert_eq!(result.as_str(), "100");
    assert_eq!(cards.len(), 1);

    let unprivileged_caller = Caller::new("acme", "owner");
    let rejections = [
        (teller.call(deposit::ID, &input).await, ErrorCode::ToolFeaturesDenied),
        (teller.call(get_balance::ID, json!({})).await, ErrorCode::ValidationError),
        (teller.call(get_balance::ID, json!({ "id": 9 })).await, ErrorCode::ToolFailed),
        (app.ai.agent::<auditor>(&create_owner()).call(deposit::ID, &input).await, ErrorCode::Forbidden),
        (
            app.ai.agent_by_id("bank.teller", &unprivileged_caller).call(echo::ID, &input).await,
            ErrorCode::AgentFeaturesDenied,
        ),
        (app.ai.agent_by_id("bank.nobody", &create_owner()).call(echo::ID, &input).await, ErrorCode::AgentUnknown),
    ];
    for (rejection, code) in rejections {
        assert_eq!(rejection.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn a_tool_is_callable_as_a_plain_function() {
    let call = Call::default();
    assert_eq!(echo(&call, json!({ "show": "note" })).await, json!({ "show": "note" }));
    assert_eq!(call.cards()[0].component_id, "note");
}

#[tokio::test]
async fn actions_lists_the_callers_actions_by_status_and_page() {
    let app = TestApp::new().await;
    let caller = create_owner();
    let first = app.propose(deposit::ID, build_input(1)).await;
    let second = app.propose(deposit::ID, build_input(2)).await;
    app.ai.cancel(&caller, &first.id, None).await.unwrap();
    let list_ids = async |caller: &Caller, query| {
        let page = app.ai.actions(caller, query).await.unwrap();
        (page.items.into_iter().map(|action| action.id).collect::<Vec<_>>(), page.next_cursor)
    };

    let (ids, cursor) = list_ids(&caller, ActionQuery::default().limit(1)).await;
    assert_eq!(ids, [second.id.as_str()]);
    assert_eq!(list_ids(&caller, ActionQuery::default().cursor(cursor.unwrap())).await, (vec![first.id], None));
    assert_eq!(list_ids(&caller, ActionQuery::default().status(ActionStatus::Pending)).await, (vec![second.id], None));
    assert_eq!(list_ids(&create_user("acme", "colleague"), ActionQuery::default()).await, (vec![], None));
    let error = app.ai.actions(&caller, ActionQuery::default().limit(0)).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::ValidationError);
}

#[tokio::test]
async fn only_its_owner_can_list_read_rename_and_delete_a_conversation() {
    let app = TestApp::new().await;
    let caller = create_owner();
    app.enqueue_replies([Reply::text("Shall I?").and_call(deposit::ID, build_input(1))]);
    let answer = app.ai.agent::<teller>(&caller).ask("Deposit five").await.unwrap();
    let id = answer.conversation_id.as_str();

    let colleague = create_user("acme", "colleague");
    assert!(app.ai.conversations(&colleague, ConversationQuery::default()).await.unwrap().items.is_empty());
    let errors = [
        app.ai.transcript(&colleague, id, TranscriptQuery::default()).await.unwrap_err(),
        app.ai.rename_conversation(&colleague, id, "Mine").await.unwrap_err(),
        app.ai.stop_conversation(&colleague, id).await.unwrap_err(),
        app.ai.delete_conversation(&colleague, id).await.unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.code()), [ErrorCode::ConversationNotFound; 4]);

    let renamed = app.ai.rename_conversation(&caller, id, "Deposits").await.unwrap();
    assert_eq!(renamed.title, "Deposits");
    assert_eq!(app.ai.rename_conversation(&caller, id, "").await.unwrap_err().code(), ErrorCode::ValidationError);
    let list = async |query| app.ai.conversations(&caller, query).await.unwrap().items;
    assert_eq!(list(ConversationQuery::default().agent(teller::ID)).await, [renamed]);
    assert_eq!(list(ConversationQuery::default().agent(clerk::ID)).await, []);

    let transcript = app.ai.transcript(&caller, id, TranscriptQuery::default()).await.unwrap();
    let messages: Vec<_> = transcript.messages.iter().map(|message| (message.role, message.text())).collect();
    assert_eq!(messages, [(Role::User, "Deposit five".to_owned()), (Role::Assistant, "Shall I?".to_owned())]);
    assert_matches!(
        transcript.messages[1].parts.last(),
        Some(MessagePart::ToolCall { result: None, action: Some(action), .. }) if action.id == answer.actions[0].id
    );

    app.ai.delete_conversation(&caller, id).await.unwrap();
    assert_eq!(list(ConversationQuery::default()).await, []);
    assert_eq!(app.get_status(&answer.actions[0]).await, "cancelled");
}

#[tokio::test]
async fn a_detached_run_can_be_rejoined_and_stopped() {
    let app = TestApp::new().await;
    let caller = create_owner();
    app.enqueue_replies([Reply::text("So far").then_hang()]);
    let agent = app.ai.agent::<auditor>(&caller).page_context(json!({ "title": "Books" }));
    let mut events = agent.stream("Go").await.unwrap();
    let Some(AgentEvent::Thread { thread_id: id, .. }) = events.next().await else { panic!() };
    assert_matches!(events.next().await, Some(AgentEvent::TextDelta { .. }));
    drop(events);

    assert!(app.ai.rejoin_conversation(&create_user("acme", "colleague"), &id).is_none());
    let rejoined_events = app.ai.rejoin_conversation(&caller, &id).unwrap();
    assert!(app.ai.transcript(&caller, &id, TranscriptQuery::default()).await.unwrap().is_running);
    app.ai.stop_conversation(&caller, &id).await.unwrap();

    let answer = collect_answer(rejoined_events).await;
    assert_eq!((answer.text.as_str(), answer.stop_reason), ("So far", StopReason::Stopped));
    let transcript = app.ai.transcript(&caller, &id, TranscriptQuery::default()).await.unwrap();
    assert!(!transcript.is_running);
    assert_eq!(transcript.messages[1].text(), "So far");
}

#[tokio::test]
async fn the_answer_lists_auto_approved_mutations_once_and_a_resume_can_be_streamed() {
    let app = TestApp::with_config(|builder| builder.auto_approve_writes(true)).await;
    let caller = create_owner();
    app.enqueue_replies([Reply::call(deposit::ID, build_input(1)).and_call(withdraw::ID, json!({ "id": 2 }))]);
    let answer = app.ai.agent::<clerk>(&caller).ask("Go").await.unwrap();
    let auto_approved: Vec<_> = answer.auto_approved.iter().map(|action| (&*action.tool_name, action.status)).collect();
    assert_eq!(auto_approved, [(deposit::ID, ActionStatus::Confirmed)]);
    assert_eq!(answer.actions[0].tool_name, withdraw::ID);

    let agent = app.ai.agent::<clerk>(&caller).conversation(answer.conversation_id);
    assert_eq!(agent.stream_resume().await.unwrap_err().code(), ErrorCode::ApprovalPending);
    app.ai.cancel(&caller, &answer.actions[0].id, None).await.unwrap();
    let resumed = collect_answer(agent.stream_resume().await.unwrap()).await;
    assert_eq!((resumed.text.as_str(), resumed.stop_reason), ("Done.", StopReason::EndTurn));
    assert!(resumed.auto_approved.is_empty());
}

#[tokio::test]
async fn an_error_has_its_cause_as_its_source() {
    let app = TestApp::new().await;
    let caller = create_owner();
    app.enqueue_replies([Reply::default().then_fail("Down")]);
    let error = app.ai.agent::<teller>(&caller).ask("Go").await.unwrap_err();
    assert!(error.source().unwrap().is::<ProviderError>());

    app.execute_sql("ALTER TABLE ai_conversations RENAME COLUMN updated_at TO renamed_at").await;
    let error = app.ai.conversations(&caller, ConversationQuery::default()).await.unwrap_err();
    assert!(error.source().unwrap().is::<sqlx::Error>());
    assert!(!error.to_string().contains("updated_at"));
}

async fn collect_answer(mut events: Events) -> Answer {
    let mut answer = Answer::default();
    while let Some(event) = events.next().await {
        answer.push(event);
    }
    answer
}
