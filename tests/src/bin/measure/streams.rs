//! Many open streams. Nine in ten receive one word per second. The others are flooded, and are not read until the end.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use ai_runtime::prelude::*;
use axum::{
    Router,
    body::{Body, Bytes},
};
use futures_util::{StreamExt, future::join_all, stream};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpSocket,
    sync::watch,
    time::sleep,
};

use crate::{
    agents::helper,
    host::{DONE, Host, format_text_delta, parse_last_message},
    measure_ms,
};

const CONNECTIONS_PER_SECOND: u32 = 500;
const HOLD_SECONDS: u64 = 60;
/// More than the sockets and queues between a provider and a client can buffer.
const FLOOD_KIB: usize = 7 * 1024;

pub(crate) async fn run(stream_count: usize) {
    let (end_sender, end_receiver) = watch::channel(false);
    let flooded_kib = Arc::<AtomicUsize>::default();
    let mock_end_receiver = end_receiver.clone();
    let mock_flooded_kib = flooded_kib.clone();
    let mock = Router::new().fallback(async move |request: Bytes| {
        let is_flood = parse_last_message(&request)["content"] == "flood";
        let word = Bytes::from(format_text_delta(&if is_flood { "word ".repeat(205) } else { "word ".to_owned() }));
        let words = stream::repeat(word).take(FLOOD_KIB).then(move |word| {
            mock_flooded_kib.fetch_add(usize::from(is_flood), Ordering::Relaxed);
            async move {
                if !is_flood {
                    sleep(Duration::from_secs(1)).await;
                }
                word
            }
        });
        let done_event = stream::once(wait_for_end(mock_end_receiver.clone())).map(|()| DONE.into());
        Body::from_stream(words.take_until(wait_for_end(mock_end_receiver)).chain(done_event).map(Ok::<_, Infallible>))
    });
    let host = Host::start_with_mock("compatible", mock, &[]).await;
    let address = host.server.url.trim_start_matches("http://").parse().unwrap();
    let idle_mib = host.read_memory_mib("VmRSS");

    let mut clients = Vec::new();
    for index in 0..stream_count {
        let is_stalled = index % 10 == 0;
        let end_receiver = end_receiver.clone();
        clients.push(tokio::spawn(async move {
            let body = json!({ "agent": helper::ID, "message": if is_stalled { "flood" } else { "talk" } }).to_string();
            let socket = TcpSocket::new_v4()?;
            socket.set_recv_buffer_size(16 * 1024)?;
            let mut socket = socket.connect(address).await?;
            socket
                .write_all(
                    format!("POST /chat/events HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes(),
                )
                .await?;
            if is_stalled {
                wait_for_end(end_receiver).await;
            }
            let mut response = String::new();
            socket.read_to_string(&mut response).await?;
            std::io::Result::Ok(response.contains("word") && response.ends_with("\"end_turn\"}\n\n"))
        }));
        sleep(Duration::from_secs(1) / CONNECTIONS_PER_SECOND).await;
    }
    println!("| Seconds held | Open | MiB | Flooded, MiB | `/conversations`, ms |\n|---:|---:|---:|---:|---:|");
    for seconds in (10..=HOLD_SECONDS).step_by(10) {
        sleep(Duration::from_secs(10)).await;
        let open_count = clients.iter().filter(|client| !client.is_finished()).count();
        let (elapsed_ms, _) = measure_ms(host.server.get("user", "/conversations")).await;
        println!(
            "| {seconds} | {open_count} | {:.0} | {} | {elapsed_ms:.1} |",
            host.read_memory_mib("VmRSS") - idle_mib,
            flooded_kib.load(Ordering::Relaxed) / 1024
        );
    }
    end_sender.send_replace(true);
    let complete_count =
        join_all(clients).await.into_iter().filter(|response| matches!(response, Ok(Ok(true)))).count();
    println!("\n{complete_count} of {stream_count} completed. The peak was {:.0} MiB.", host.read_memory_mib("VmHWM"));
    assert_eq!(complete_count, stream_count);
}

async fn wait_for_end(mut end_receiver: watch::Receiver<bool>) {
    end_receiver.wait_for(|&has_ended| has_ended).await.ok();
}
