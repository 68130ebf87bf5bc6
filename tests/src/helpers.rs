//! Assertions, polling and a loopback server.

use std::time::Duration;

use axum::Router;

/// Asserts that `text` contains `expected`, and prints `text` if it does not.
#[track_caller]
pub fn assert_contains(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "`{expected}` is not in: {text}");
}

/// Polls `condition` until it is true. Panics with `description` after 30 seconds.
pub async fn wait_until(description: &str, mut condition: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), polling)
        .await
        .unwrap_or_else(|_| panic!("timed out after 30 s waiting for: {description}"));
}

/// Serves `app` on loopback until the test ends, and returns its URL.
pub async fn serve(app: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    url
}
