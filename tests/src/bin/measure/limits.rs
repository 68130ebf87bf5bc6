//! The time and memory to reject input over each limit, each on a new host.

use ai_runtime::{prelude::*, testing::Response};
use axum::body::Body;

use crate::{
    agents::{helper, look},
    host::{DONE, Host, format_tool_call},
    measure_ms,
};

const MIB: usize = 1024 * 1024;

pub(crate) async fn run() {
    let deep_json = "[".repeat(10_000) + &"]".repeat(10_000);
    let build_string = |byte_count: usize| json!("x".repeat(byte_count));
    let build_list =
        |item: &str, byte_count: usize| format!("[{}{item}]", format!("{item},").repeat(byte_count / (item.len() + 1)));
    let upload_body = format!(
        "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.txt\"\r\n\r\n{}\r\n--b--\r\n",
        "x".repeat(25 * MIB + 1)
    );
    let build_ui_body = |parts: &str| format!(r#"{{"messages": [{{"role": "user", "parts": {parts}}}]}}"#);
    let cases = [
        ("A body past 1 MiB", "/chat/events", format!(r#"{{"message": {}}}"#, build_string(MIB))),
        ("A body past 48 MiB", "/chat", build_ui_body(&build_string(48 * MIB).to_string())),
        ("A message past 256 KiB", "/chat/events", format!(r#"{{"message": {}}}"#, build_string(256 * 1024 + 1))),
        (
            "A message of 47 MiB",
            "/chat",
            build_ui_body(&format!(r#"[{{"type": "text", "text": {}}}]"#, build_string(47 * MIB))),
        ),
        ("47 MiB of parts", "/chat", build_ui_body(&build_list(r#"{"type":""}"#, 47 * MIB))),
        ("47 MiB of messages", "/chat", format!(r#"{{"messages": {}}}"#, build_list(r#"{"role":""}"#, 47 * MIB))),
        (
            "47 MiB of AG-UI messages",
            "/chat/ag-ui",
            format!(r#"{{"threadId": "t", "messages": {}}}"#, build_list(r#"{"role":""}"#, 47 * MIB)),
        ),
        (
            "47 MiB to import",
            "/conversations/import",
            format!(r#"{{"agentId": "", "messages": {}}}"#, build_list(r#"{"role":""}"#, 47 * MIB)),
        ),
        (
            "A page context past 64 KiB",
            "/chat/events",
            format!(r#"{{"message": "x", "pageContext": {}}}"#, build_list("{}", MIB - 99)),
        ),
        ("An upload past 25 MiB", "/attachments", upload_body),
        ("A page context 10,000 deep", "/chat/events", format!(r#"{{"message": "x", "pageContext": {deep_json}}}"#)),
        ("Parts 10,000 deep", "/chat", build_ui_body(&deep_json)),
        ("A revision 10,000 deep", "/actions/a/revise", format!(r#"{{"input": {deep_json}}}"#)),
        ("Settings 10,000 deep", "/admin/test", format!(r#"{{"model": {deep_json}}}"#)),
    ];
    println!("| Input | Answer | ms | More memory, MiB |\n|---|---|---:|---:|");
    for (label, path, body) in cases {
        measure_rejection(label, path, body, "{}").await;
    }
    for (label, id) in [("Arguments 10,000 deep", deep_json), ("Arguments past 1 MiB", build_list("{}", MIB))] {
        measure_rejection(label, "/chat/events", r#"{"message": "x"}"#.to_owned(), &format!(r#"{{"id": {id}}}"#)).await;
    }
}

async fn measure_rejection(label: &str, path: &str, body: String, arguments: &str) {
    let variables = [("AI_MAX_STEPS", "1"), ("AI_SECRET_KEY", "0123456789abcdef")];
    let host = Host::start("compatible", format_tool_call(look::ID, arguments) + DONE, &variables).await;
    let initial_mib = host.read_memory_mib("VmHWM");
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client
        .post(format!("{}{path}?agent={}", host.server.url, helper::ID))
        .header("content-type", "multipart/form-data; boundary=b");
    let exchange = async {
        reqwest::Result::Ok(
            Response::read(axum::http::Response::from(request.body(body).send().await?).map(Body::new)).await,
        )
    };
    let (elapsed_ms, response) = measure_ms(exchange).await;
    let outcome = match response {
        Ok(response) if response.status.is_success() && response.body.to_string().contains("The arguments are") => {
            "an error for the model".to_owned()
        }
        Ok(response) if response.status.is_client_error() => response.code().to_owned(),
        Ok(response) => panic!("{label}: {response}"),
        Err(_) => "closed before it was all sent".to_owned(),
    };
    println!("| {label} | {outcome} | {elapsed_ms:.1} | {:.0} |", host.read_memory_mib("VmHWM") - initial_mib);
}
