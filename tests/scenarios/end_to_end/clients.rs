//! Unmodified third-party clients, against the shop and against a host with a detached agent.

use std::sync::Arc;

use ai_runtime::{
    prelude::*,
    testing::{self, ModelMessage, ModelRequest, Reply, ScriptedModel},
};
use axum::{Extension, Router, routing::post};
use tokio::sync::Notify;

use crate::support::{create_owner, node, serve, shop};

const PACKAGES: [&str; 2] = ["ai-7", "ai-6"];

async fn run_with_package(script: &str, url: &str, package: &str) {
    node::run_test_file(script, &[("SHOP_URL", url), ("AI_PACKAGE", package)]).await;
}

#[tokio::test]
async fn the_ai_sdk_client_reads_approves_denies_and_handles_a_stale_record() {
    for package in PACKAGES {
        let data_directory = tempfile::tempdir().unwrap();
        run_with_package("ai-sdk.test.mjs", &shop::start_shop(data_directory.path(), &[]).await.url, package).await;
    }
}

async fn run_against_shop(script: &str) {
    let data_directory = tempfile::tempdir().unwrap();
    node::run_test_file(script, &[("SHOP_URL", &shop::start_shop(data_directory.path(), &[]).await.url)]).await;
}

#[tokio::test]
async fn the_official_mcp_clients_read_propose_and_get_the_outcome() {
    run_against_shop("mcp.test.mjs").await;
}

#[tokio::test]
async fn the_ag_ui_client_reads_and_answers_interrupts() {
    run_against_shop("ag-ui.test.mjs").await;
}

#[tokio::test]
async fn the_openapi_document_is_valid_and_every_response_conforms_to_it() {
    run_against_shop("openapi.test.mjs").await;
}

/// Wait for the test.
#[ai_tool(read, module = "night")]
async fn wait(proceed: &Arc<Notify>) {
    proceed.notified().await;
}

/// Sign.
#[ai_tool(mutation, module = "night")]
async fn sign() {}

/// Continues after its client disconnects.
#[ai_agent(module = "night", tools = [wait, sign], mutations = confirm, accepts = [file], detached)]
fn owl() -> &'static str {
    ""
}

fn build_reply(request: &ModelRequest) -> Reply {
    let wait_reply = Reply::text("One moment.").and_call(wait::ID, json!({}));
    match request.messages.last().unwrap() {
        ModelMessage::User(text) if text == "Hang" => Reply::text("Thinking").then_hang(),
        ModelMessage::User(text) if text == "Propose" => Reply::text("May I?").and_call(sign::ID, json!({})),
        ModelMessage::User(text) if text == "Wait" => wait_reply,
        ModelMessage::Tool { call, .. } if call.name == sign::ID => wait_reply,
        ModelMessage::Tool { .. } => Reply::text("Finished."),
        _ => {
            let user_texts = request
                .messages
                .iter()
                .filter_map(|message| if let ModelMessage::User(text) = message { Some(text.as_str()) } else { None });
            Reply::text(format!("Heard: {}", user_texts.collect::<Vec<_>>().join(", ")))
        }
    }
}

#[tokio::test]
async fn the_ai_sdk_client_edits_regenerates_stops_resumes_and_uploads() {
    let proceed = Arc::<Notify>::default();
    let builder =
        testing::builder().agent::<owl>().provide(proceed.clone()).provider(ScriptedModel::from_fn(build_reply));
    let app = Router::new().nest("/api/ai", builder.build().await.unwrap().router());
    let url =
        serve(app.route("/api/proceed", post(async move || proceed.notify_one())).layer(Extension(create_owner())))
            .await;
    for package in PACKAGES {
        run_with_package("long-conversations.test.mjs", &url, package).await;
    }
}
