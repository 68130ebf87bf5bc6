//! One call of a read tool that does nothing. Requests go to the router in process, and the model is scripted.

use ai_runtime::{
    prelude::*,
    testing::{Client, ModelMessage, Reply, ScriptedModel},
};
use axum::{Extension, Router};

use crate::{
    agents::{helper, look},
    compute_median, measure_ms,
};

/// Creates a model that follows the commands "steps N" and "code N".
fn create_model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let ModelMessage::User(command) = &request.messages[0] else { unreachable!() };
        let (entry_point, count) = command.split_once(' ').unwrap();
        match (entry_point, request.messages.len() - 1) {
            ("steps", step_count) if step_count < count.parse().unwrap() => Reply::call(look::ID, json!({ "id": 1 })),
            ("code", 0) => {
                let code = format!("for (let id = 0; id < {count}; id++) await tools.measure.look({{ id }}); return 1");
                Reply::call("code.run_javascript", json!({ "code": code }))
            }
            _ => Reply::text("Done"),
        }
    })
}

pub(crate) fn create_mcp_client(ai: &Ai, caller: &Caller) -> Client {
    let app = Router::new().route("/mcp", ai_server::mcp::route(ai, "https://host.example/").unwrap());
    let client = Client::for_app(app.layer(Extension(caller.clone())), "").header("host", "host.example");
    client.header("accept", "application/json, text/event-stream")
}

pub(crate) fn build_rpc_request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

async fn measure_median_micros(mut operation: impl AsyncFnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..300 {
        times.push(measure_ms(operation()).await.0 * 1000.0);
    }
    compute_median(times)
}

pub(crate) async fn run() {
    let data_directory = tempfile::tempdir().unwrap();
    let builder =
        Ai::builder().agent::<helper>().data_dir(data_directory.path()).chats_per_minute(0).provider(create_model());
    let ai = builder.build().await.unwrap();
    let caller = Caller::new("acme", "user");
    let measure_chat = async |command: &str| {
        let client = Client::new(&ai, caller.clone().grant(command.starts_with("code").then_some("ai.code")));
        measure_median_micros(async || assert_eq!(client.chat(helper::ID, command).await.unwrap().errors, [""; 0]))
            .await
    };
    let agent = ai.agent::<helper>(&caller);
    let mcp_client = create_mcp_client(&ai, &caller);
    let call_request = build_rpc_request("tools/call", json!({ "name": "measure__look", "arguments": { "id": 1 } }));
    let step_micros = (measure_chat("steps 10").await - measure_chat("steps 0").await) / 10.0;
    let program_micros = measure_chat("code 0").await;
    println!("| One call | Median µs |\n|---|---:|");
    for (entry_point, micros) in [
        (
            "In process",
            measure_median_micros(async || drop(agent.call(look::ID, json!({ "id": 1 })).await.unwrap())).await,
        ),
        (
            "By MCP",
            measure_median_micros(async || {
                assert_eq!(mcp_client.post("/mcp", call_request.clone()).await.body["result"]["isError"], false)
            })
            .await,
        ),
        ("From code mode", (measure_chat("code 100").await - program_micros) / 100.0),
        ("By chat: a step, with its commit", step_micros),
        ("Starting a program, beyond its step", program_micros - measure_chat("steps 1").await),
    ] {
        println!("| {entry_point} | {micros:.1} |");
    }
}
