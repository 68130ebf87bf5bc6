//! The smallest host. Set `AI_BASE_URL` and `AI_MODEL` (and `AI_API_KEY`), run it, and send the request that it prints.

use ai_runtime::prelude::*;
use axum::{Extension, Router};

/// Count the words in a text.
#[ai_tool(read)]
fn count_words(text: String) -> usize {
    text.split_whitespace().count()
}

/// Helps with writing.
#[ai_agent(tools = [count_words])]
fn editor() -> &'static str {
    "You help people to write. Count words with the tool."
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().init();
    let ai = Ai::builder().build().await?;
    // Everyone is the same user here. A real host inserts the `Caller` from its own sign-in middleware.
    let app = Router::new().nest("/api/ai", ai.router()).layer(Extension(Caller::new("demo", "demo")));

    let port = std::env::var("PORT").unwrap_or_else(|_| "3000".to_owned());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    let url = format!("http://{}/api/ai/chat/events?agent=hello.editor", listener.local_addr()?);
    println!(r#"curl -N '{url}' --json '{{"message": "Count the words in: to be or not to be"}}'"#);
    Ok(axum::serve(listener, app.into_make_service()).await?)
}
