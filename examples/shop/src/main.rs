//! A shop with an assistant in it. Its tools and agents are in the module crates, `orders` and `catalog`.

mod api;
mod database;
mod demo;
mod page;
mod sign_in;

use std::{env, error::Error, net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use ai_runtime::{Ai, Provider};
use axum::{Json, Router, middleware::map_request, routing::get, serve::ListenerExt};
use tokio::{net::TcpListener, signal};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

ai_runtime::include_modules!();

#[tokio::main]
async fn main() -> ExitCode {
    let log_filter = Targets::new().with_default(Level::INFO).with_target("rmcp", Level::WARN);
    tracing_subscriber::fmt().with_writer(std::io::stderr).finish().with(log_filter).init();
    if let Err(error) = run_server().await {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn run_server() -> Result<(), Box<dyn Error>> {
    let data_directory = PathBuf::from(get_env_var_or("AI_DATA_DIR", "./ai-data"));
    let pool = database::open_pool(&data_directory).await?;
    let mut builder =
        Ai::builder().provide(pool.clone()).store(pool.clone()).secret_key_file(data_directory.join("secret.key"));
    if !Provider::is_in_environment() {
        tracing::info!("no provider is set, so a scripted model gives a demonstration; tools, gate and store are real");
        builder = builder.provider(demo::build_model());
    }
    let ai = builder.build().await?;

    let port = get_env_var_or("PORT", "3000");
    let listener =
        TcpListener::bind(format!("127.0.0.1:{port}")).await.map_err(|error| format!("PORT {port}: {error}"))?;
    let address = listener.local_addr()?;
    let openapi_document = Json(ai_runtime::openapi("/api/ai", "/api/admin/ai"));
    let app = Router::new()
        .nest("/api/ai", ai.router())
        .nest("/api/admin/ai", ai.admin_router())
        .route("/api/openapi.json", get(async || openapi_document))
        .route("/mcp", ai_server::mcp::route(&ai, &format!("http://{address}/"))?)
        .merge(api::build_router(pool.clone()))
        .merge(page::build_router(pool))
        .layer(map_request(sign_in::authenticate_request));
    let app = ai.with_host(app);

    print_usage_guide(address);
    // Without TCP_NODELAY, the kernel can delay a streamed token by 40 ms.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let shutdown = async move {
        wait_for_shutdown_signal().await;
        ai.shutdown(Duration::from_secs(10)).await;
    };
    Ok(axum::serve(listener, app.into_make_service()).with_graceful_shutdown(shutdown).await?)
}

/// Completes on Ctrl+C or SIGTERM.
async fn wait_for_shutdown_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = signal::unix::signal(signal::unix::SignalKind::terminate()) {
        tokio::select! { _ = terminate.recv() => return, _ = signal::ctrl_c() => return }
    }
    signal::ctrl_c().await.ok();
}

fn get_env_var_or(name: &str, default: &str) -> String {
    env::var(name).ok().filter(|value| !value.trim().is_empty()).unwrap_or_else(|| default.to_owned())
}

fn print_usage_guide(address: SocketAddr) {
    println!(
        r#"The shop listens on http://{address}

Open it in a browser, sign in as acme-admin, and press Assistant. Or paste these into another terminal:

  shop() {{ curl -sN -H 'Authorization: Bearer acme-admin' "http://{address}/api/$@"; echo; }}

  # A read runs at once.
  shop 'ai/chat/events?agent=orders.support' --json '{{"message": "Show me order 1001"}}'

  # A write is only proposed. The order has not changed.
  shop 'ai/chat/events?agent=orders.support' --json '{{"message": "Refund 500 cents of order 1001"}}'
  shop orders/1001

  # Confirm it, twice: the order is refunded once.
  action=$(shop 'ai/actions?status=pending' | grep -o 'act_[0-9a-f]*' | head -1)
  shop "ai/actions/$action/confirm" -X POST
  shop "ai/actions/$action/confirm" -X POST
  shop orders/1001

Other users: acme-clerk, acme-viewer (who cannot refund) and globex-admin (another tenant).
An MCP client connects to http://{address}/mcp with the token acme-desktop, which proposes as acme-admin and cannot confirm.
For a real model, set AI_PROVIDER and AI_API_KEY, or give one tenant its own:

  shop admin/ai/settings -X PUT --json '{{"enabled": true, "provider": "anthropic", "apiKey": "YOUR KEY"}}'
  shop admin/ai/test -X POST"#
    );
}

#[test]
fn react_example_types_are_up_to_date() {
    ai_runtime::testing::assert_typescript("../react/assistant.ts");
}
