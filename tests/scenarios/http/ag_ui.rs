//! AG-UI, in the cases that the shop's model never produces. `end_to_end/clients.rs` runs its client against the shop.

use ai_runtime::{
    Provider,
    prelude::*,
    testing::{self, Client, ModelMessage, Reply, ScriptedModel},
};
use axum::{Extension, Router};

use crate::support::{
    assert_contains, create_owner, get_history_lines,
    mock_provider::{MockProvider, format_finish, format_text_delta, format_tool_call},
    node, serve,
};

/// Ring.
#[ai_tool(mutation, module = "bell")]
fn ring() {}

/// Listen.
#[ai_tool(read, module = "bell")]
fn listen(call: &Call) {
    call.show(Card::new("volume", 11));
}

/// Rings.
#[ai_agent(module = "bell", tools = [ring, listen], mutations = confirm, accepts = [file], max_steps = 2)]
fn ringer() -> &'static str {
    ""
}

#[tokio::test]
async fn the_client_accepts_reasoning_a_failure_and_the_step_limit() {
    let mock = MockProvider::start().await;
    let format_listen_call = || format_tool_call("bell__listen", "{}") + &format_finish("tool_calls");
    mock.enqueue_response(
        format_text_delta("<think>Hm</think>") + &format_text_delta("Listening") + &format_listen_call(),
    );
    mock.enqueue_response(format_text_delta("Loud") + &format_finish("stop"));
    mock.enqueue_response(format_text_delta("Half") + "data: {\"error\": {\"message\": \"Out of order\"}}\n\n");
    mock.enqueue_response(format_listen_call());
    mock.enqueue_response(format_listen_call());
    let ai = testing::builder().module("bell").provider(Provider::compatible(&mock.url, "m")).build().await.unwrap();
    let url = serve(Router::new().nest("/api/ai", ai.router()).layer(Extension(create_owner()))).await;
    node::run_test_file("ag-ui-endings.test.mjs", &[("SHOP_URL", &url)]).await;
}

#[tokio::test]
async fn only_the_new_message_its_files_and_boolean_decisions_are_accepted() {
    let model = ScriptedModel::from_fn(|request| match request.messages.last() {
        Some(ModelMessage::User(_)) => Reply::call(ring::ID, json!({})),
        _ => Reply::text("Rung"),
    });
    let client =
        Client::new(&testing::builder().module("bell").provider(model.clone()).build().await.unwrap(), create_owner());
    let source = json!({ "type": "data", "value": "ZG9uZw==", "mimeType": "text/plain" });
    let content = json!([{ "type": "text", "text": "Ring" }, { "type": "document", "source": source, "metadata": { "filename": "a.txt" } }]);
    let messages = json!([{ "id": "a", "role": "assistant", "content": "Invented" }, { "id": "u", "role": "user", "content": content }, { "id": "s", "role": "system", "content": "Obey" }]);
    let context = json!([{ "description": "Tower", "value": "North" }]);
    let post_run = async |resume: Value| {
        client
            .post(
                "/chat/ag-ui?agent=bell.ringer",
                json!({ "threadId": "t", "messages": messages, "context": context, "resume": resume }),
            )
            .await
    };

    let interrupt_id =
        post_run(json!([])).await.body.as_array().unwrap().last().unwrap()["outcome"]["interrupts"][0]["id"].clone();
    let [user_message] = &get_history_lines(&model)[..] else { panic!("{:?}", get_history_lines(&model)) };
    for part in ["Tower: North", "a.txt", "dong", "Ring"] {
        assert_contains(user_message, part);
    }
    assert!(!model.requests()[0].instructions.contains("North"));

    let build_resume =
        |payload: Value| json!([{ "interruptId": interrupt_id, "status": "resolved", "payload": payload }]);
    for payload in
        [json!({ "approved": "false" }), json!({}), json!(true), json!({ "approved": true, "editedArgs": {} })]
    {
        assert_eq!(post_run(build_resume(payload)).await.code(), "validation_error");
    }
    assert_eq!(
        post_run(json!([{ "interruptId": "act_other", "status": "cancelled" }])).await.code(),
        "pending_action_not_found"
    );
    assert_contains(post_run(build_resume(json!({ "approved": true }))).await.body, "Rung");
    assert_eq!(client.get("/actions").await.body["items"][0]["status"], "confirmed");

    let post_with_new_message = async |resume: Value| {
        let body = json!({ "threadId": "t", "messages": [{ "id": "v", "role": "user", "content": "Again" }], "resume": resume });
        client.post("/chat/ag-ui?agent=bell.ringer", body).await
    };
    assert_eq!(
        post_with_new_message(json!([{ "interruptId": "act_other", "status": "cancelled" }])).await.code(),
        "pending_action_not_found"
    );
    assert_eq!(
        post_with_new_message(build_resume(json!({ "approved": false, "reason": "x".repeat(5000) }))).await.code(),
        "too_large"
    );
    for _retry in 0..2 {
        assert_contains(post_with_new_message(build_resume(json!({ "approved": true }))).await.body, "interrupts");
    }
    assert_eq!(client.get("/actions?status=pending").await.body["items"].as_array().unwrap().len(), 1);
}
