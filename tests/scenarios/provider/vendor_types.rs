//! Our requests, compiled against the types in the vendors' own SDK packages.

use std::fmt::Write;

use ai_runtime::{Provider, prelude::*};

use super::{build_find_call, create_builder, create_client, helper, non_thinker, reporter, thinker};
use crate::support::{mock_provider::MockProvider, node, protocol::Protocol};

async fn capture_bodies(protocol: Protocol, vendor: &str, model: &str) -> Vec<Value> {
    let mock = MockProvider::start().await;
    let client = create_client(create_builder(Provider::new(vendor).base_url(&mock.url).model(model))).await;
    // Fields that only other vendors of Chat Completions know are checked against recorded requests instead.
    let format_reply = |text, calls: &[_]| {
        protocol.format_reply(text, calls).replace("reasoning_content", "x").replace("reasoning_details", "y")
    };
    mock.enqueue_response(format_reply("Looking.", &[build_find_call(), ("no_such_tool", json!({}))]));
    for _ in 0..4 {
        mock.enqueue_response(format_reply("Done.", &[]));
    }
    let turn = client.chat(helper::ID, "Go").await.unwrap();
    let mut file_ids = Vec::new();
    for name in ["dot.png", "readable/invoice.pdf"] {
        file_ids.push(
            client
                .upload(name, std::fs::read(crate::attachment::extraction::get_sample_path(name)).unwrap())
                .await
                .unwrap()
                .id,
        );
    }
    client.run(helper::ID, json!({ "threadId": turn.conversation_id, "attachmentIds": file_ids })).await.unwrap();
    for agent in [thinker::ID, non_thinker::ID] {
        client.chat(agent, "Go").await.unwrap();
    }
    mock.enqueue_response(format_reply(r#"{"headline": "A"}"#, &[]));
    assert_eq!(
        client.post(&format!("/chat-object?agent={}", reporter::ID), json!({ "message": "Go" })).await.status,
        200
    );
    mock.requests().into_iter().map(|request| request.body).collect()
}

#[tokio::test]
async fn every_kind_of_request_matches_the_vendor_sdk_type() {
    let cases = [
        (Protocol::Chat, "azure", "gpt-4.1"),
        (Protocol::Responses, "openai", ""),
        (Protocol::Anthropic, "anthropic", ""),
        (Protocol::Anthropic, "anthropic", "claude-haiku-4-5"),
        (Protocol::Gemini, "gemini", ""),
        (Protocol::Gemini, "gemini", "gemini-2.5-flash"),
    ];
    let mut source = "import type * as Vendor from '../vendors.js';\n".to_owned();
    for (protocol, vendor, model) in cases {
        for body in capture_bodies(protocol, vendor, model).await {
            writeln!(source, "({body}) satisfies Vendor.{protocol:?};").unwrap();
        }
    }
    let directory = tempfile::tempdir_in(node::get_clients_directory()).unwrap();
    let type_check = async |source: &str| {
        let file = directory.path().join("requests.ts");
        std::fs::write(&file, source).unwrap();
        let options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", file.to_str().unwrap()];
        node::run_in_clients(tokio::process::Command::new("node").arg("node_modules/typescript/bin/tsc").args(options))
            .await
    };
    type_check(&source).await.unwrap();
    for field in ["tool_call_id", "max_output_tokens", "input_schema", "thoughtSignature"] {
        assert!(type_check(&source.replace(field, "misspelt")).await.is_err(), "a wrong `{field}` would go unnoticed");
    }
}
