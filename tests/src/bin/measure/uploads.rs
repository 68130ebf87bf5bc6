//! Memory use during concurrent uploads. It also checks that each file downloads intact, reaches the model and can be
//! deleted, so it serves as the test against a real S3.

use std::{convert::Infallible, time::Instant};

use axum::{body::Bytes, http::Method};
use futures_util::{future::join_all, stream};
use serde_json::Value;

use crate::{adapters::format_reply, host::Host};

const UPLOAD_COUNT: usize = 20;
const UPLOAD_BYTES: usize = 25 * 1024 * 1024;

async fn upload_file(client: &reqwest::Client, host: &Host, name: &str, content: Bytes) -> String {
    let head = format!("--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n");
    let chunks = [head.into(), content, "\r\n--b--\r\n".into()];
    let request = client.post(format!("{}/attachments", host.server.url));
    let request = request.header("content-length", chunks.iter().map(Bytes::len).sum::<usize>());
    let request = request.header("content-type", "multipart/form-data; boundary=b");
    let response = request.body(reqwest::Body::wrap_stream(stream::iter(chunks.map(Ok::<_, Infallible>)))).send().await;
    let response: Value = serde_json::from_slice(&response.unwrap().bytes().await.unwrap()).unwrap();
    response["id"].as_str().unwrap_or_else(|| panic!("{response}")).to_owned()
}

pub(crate) async fn run() {
    let host = Host::start("anthropic", format_reply("anthropic", 1), &[]).await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let small_file_id = upload_file(&client, &host, "small.txt", "Small enough to read".into()).await;
    host.send_message("chat", "Read", &[&small_file_id]).await;
    let get_last_request = || serde_json::from_slice::<Value>(&host.request.lock().unwrap()).unwrap();
    assert!(get_last_request().to_string().contains("Small enough to read"));

    let mut content = b"\x89PNG\r\n\x1a\n".to_vec();
    content.resize_with(UPLOAD_BYTES, || fastrand::u8(..));
    let content = Bytes::from(content);
    let initial_mib = host.read_memory_mib("VmRSS");
    let start_time = Instant::now();
    let ids = join_all((0..UPLOAD_COUNT).map(|_| upload_file(&client, &host, "large.png", content.clone()))).await;
    let increase_mib = host.read_memory_mib("VmHWM") - initial_mib;
    let seconds = start_time.elapsed().as_secs_f64();
    println!(
        "{UPLOAD_COUNT} uploads of 25 MiB at once took {seconds:.1} s, and raised memory from {initial_mib:.0} MiB by {increase_mib:.0} MiB"
    );

    let download = async |url: &str| client.get(url).send().await.unwrap().bytes().await.unwrap();
    for id in &ids {
        assert!(download(&format!("{}/attachments/{id}", host.server.url)).await == content);
    }
    if std::env::var("AI_FILES_URL").is_ok_and(|url| url.starts_with("s3:")) {
        host.send_message("large", "Look", &[&ids[0]]).await;
        let url = get_last_request()["messages"][0]["content"][0]["source"]["url"].as_str().unwrap().to_owned();
        assert!(download(&url).await == content);
        assert!(download(url.split('?').next().unwrap()).await != content);
        host.server.send("user", Method::DELETE, "/conversations/large", Value::Null).await;
        assert!(download(&url).await != content);
        println!(
            "The signed URL gave the file; without its signature, or once the conversation was deleted, it did not"
        );
    }
    for id in ids[1..].iter().chain([&small_file_id]) {
        assert_eq!(
            host.server.send("user", Method::DELETE, &format!("/attachments/{id}"), Value::Null).await.status,
            204
        );
    }
}
