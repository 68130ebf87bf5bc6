//! A mixed workload on a provider that stalls, resets connections and sends invalid data, with clients that disconnect.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use ai_runtime::{prelude::*, testing::Response};
use axum::{
    Router,
    body::{Body, Bytes},
    http::{Method, StatusCode},
    response::IntoResponse,
};
use futures_util::{StreamExt, future::join_all, stream};
use tests::Server;
use tokio::time::{sleep, timeout};

use crate::{
    agents::{change, helper, look},
    host::{DONE, Host, format_text_delta, format_tool_call},
};

const USER_COUNT: u64 = 32;
/// More than twice the HTTP client's idle timeout, because it checks its connections only once per timeout.
const IDLE_DURATION: Duration = Duration::from_secs(185);

async fn handle_provider_request(_request: Bytes) -> axum::response::Response {
    let stream_words = || {
        stream::iter(0..20)
            .then(|_| sleep(Duration::from_millis(5)))
            .map(|()| Ok(Bytes::from(format_text_delta("word "))))
    };
    let respond_ending_with = |last_chunk: Result<Bytes, &'static str>| {
        Body::from_stream(stream_words().chain(stream::iter([last_chunk]))).into_response()
    };
    match fastrand::u8(0..20) {
        0 => std::future::pending().await,
        1 => Body::from_stream(stream_words().chain(stream::pending::<Result<_, &str>>())).into_response(),
        2 => respond_ending_with(Err("reset")),
        3 => respond_ending_with(Ok(std::iter::repeat_with(|| fastrand::u8(..)).take(4096).collect())),
        4 => respond_ending_with(Ok("data: {\"choices\": [{\"del".into())),
        5 => (StatusCode::BAD_GATEWAY, "<html>").into_response(),
        6 => respond_ending_with(Ok((format_tool_call(look::ID, "{\"id\": ") + DONE).into())),
        7..10 => respond_ending_with(Ok((format_tool_call(look::ID, r#"{"id": 1}"#) + DONE).into())),
        10..13 => respond_ending_with(Ok((format_tool_call(change::ID, r#"{"records": 20}"#) + DONE).into())),
        _ => respond_ending_with(Ok(DONE.into())),
    }
}

pub(crate) async fn run(minutes: usize) {
    let host = Host::start_with_mock(
        "compatible",
        Router::new().fallback(handle_provider_request),
        &[("PROVIDER_TIMEOUT_SECONDS", "2")],
    )
    .await;
    let pool =
        SqlitePool::connect(&format!("sqlite:{}/assistant.db", host.data_directory.path().display())).await.unwrap();
    let outcome_counts = Mutex::new(BTreeMap::<String, u32>::new());
    let deadline = Instant::now() + Duration::from_mins(minutes as u64);
    println!("| When | Tasks | Open files | Leases | MiB |\n|---|---:|---:|---:|---:|");
    let print_resources = async |label: &str| {
        let lease_query = sqlx::query_scalar("SELECT count(*) FROM ai_conversations WHERE lease_token IS NOT NULL");
        let lease_count: i64 = lease_query.fetch_one(&pool).await.unwrap();
        let (task_count, file_count) = host.count_resources().await;
        println!("| {label} | {task_count} | {file_count} | {lease_count} | {:.1} |", host.read_memory_mib("VmRSS"));
        (task_count, lease_count)
    };
    let initial_resources = print_resources("Before").await;
    let users = (0..USER_COUNT).map(async |user| {
        let mut rng = fastrand::Rng::with_seed(user);
        while Instant::now() < deadline {
            let outcome = run_random_operation(&host.server, &format!("chat{user}"), &mut rng).await;
            *outcome_counts.lock().unwrap().entry(outcome).or_default() += 1;
        }
    });
    let reports = async {
        for report_index in 1..=6 {
            sleep(Duration::from_secs(10 * minutes as u64)).await;
            print_resources(&format!("Minute {}", minutes * report_index / 6)).await;
        }
    };
    tokio::join!(join_all(users), reports);
    sleep(IDLE_DURATION).await;
    let final_resources = print_resources("After three idle minutes").await;
    println!("\n{:?}", outcome_counts.lock().unwrap());
    assert_eq!(final_resources, initial_resources);
}

/// Runs one random operation and returns its outcome.
async fn run_random_operation(server: &Server, conversation_id: &str, rng: &mut fastrand::Rng) -> String {
    let message = json!({ "role": "user", "parts": [{ "type": "text", "text": "word ".repeat(rng.usize(1..400)) }] });
    let body = json!({ "id": conversation_id, "agent": helper::ID, "messages": [message] });
    let delay = Duration::from_millis(rng.u64(0..300));
    let path = format!("/conversations/{conversation_id}");
    let response = match rng.u8(0..40) {
        0..4 => {
            timeout(delay, server.post("user", "/chat", body)).await.ok();
            return "disconnected".to_owned();
        }
        4..7 => {
            let stop = async {
                sleep(delay).await;
                server.post("user", &format!("/chat/{conversation_id}/stop"), json!({})).await
            };
            tokio::join!(server.post("user", "/chat", body), stop).0
        }
        7..13 => {
            let pending_actions = server.get("user", "/actions?status=pending&limit=1").await.body;
            let id = pending_actions["items"][0]["id"].as_str().unwrap_or("none");
            let verb = if rng.bool() { "confirm" } else { "cancel" };
            server.post("user", &format!("/actions/{id}/{verb}"), json!({})).await
        }
        13 => server.get("user", &path).await,
        14 => server.send("user", Method::DELETE, &path, json!({})).await,
        15 => server.post("user", "/chat-object", json!({ "agent": helper::ID, "message": "Go" })).await,
        16 => {
            timeout(delay, server.get("user", "/events")).await.ok();
            return "closed /events".to_owned();
        }
        _ => server.post("user", "/chat", body).await,
    };
    classify_response(&response)
}

fn classify_response(response: &Response) -> String {
    assert!(!["internal", "store_unavailable"].contains(&response.code()), "{response}");
    let chunks = response.body.as_array().map(|chunks| &chunks[chunks.len() - 2]);
    let finish = chunks.map(|finish| finish["messageMetadata"]["stopReason"].as_str().expect("every stream finishes"));
    finish.unwrap_or(if response.status.is_success() { "ok" } else { response.code() }).to_owned()
}
