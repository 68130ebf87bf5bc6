//! The host as a process. The bearer token is the user's name.
//!
//! With `PAUSE_AT` set, it prints "paused" at that checkpoint and waits for `POST /proceed`. With `JITTER` set, it sleeps
//! at random checkpoints, so that a kill is more likely to hit one. `POST /skip/{seconds}` advances its clock.

use std::{env, process::ExitCode, sync::LazyLock, time::Duration};

use ai_runtime::{
    Caller,
    testing::{self, Clock, ModelMessage, Reply, ScriptedModel},
};
use axum::{
    Router,
    extract::{Path, Request},
    middleware::map_request,
    routing::post,
    serve::ListenerExt,
};
use tokio::{net::TcpListener, sync::Notify};

static PROCEED: Notify = Notify::const_new();

pub(crate) async fn pass_checkpoint(checkpoint: &str) {
    static PAUSE_AT: LazyLock<Option<String>> = LazyLock::new(|| env::var("PAUSE_AT").ok());
    static JITTER: LazyLock<bool> = LazyLock::new(|| env::var_os("JITTER").is_some());
    if PAUSE_AT.as_deref() == Some(checkpoint) {
        println!("paused");
        PROCEED.notified().await;
    } else if *JITTER && fastrand::u8(..4) == 0 {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Creates a model that calls the tool named in a message with the JSON after it. Any other reply never finishes.
fn create_model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| match request.messages.last() {
        Some(ModelMessage::User(text)) => match text.split_once(' ') {
            Some((tool, arguments)) => Reply::call(tool, arguments.into()),
            None => Reply::text("Thinking").then_hang(),
        },
        _ => Reply::text("Done."),
    })
}

async fn sign_in(mut request: Request) -> Request {
    let user = request.headers().get("authorization").and_then(|token| token.to_str().ok()?.strip_prefix("Bearer "));
    if let Some(caller) = user.map(|user| Caller::new("acme", user)) {
        request.extensions_mut().insert(caller);
    }
    request
}

pub(crate) async fn run() -> ExitCode {
    let clock = Clock::new();
    let builder = testing::builder().provider(create_model()).clock(clock.clone());
    let ai = match crate::build_host(builder, &env::var("DATABASE_URL").expect("DATABASE_URL is set")).await {
        Ok(ai) => ai,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    let app = Router::new()
        .nest("/ai", ai.router())
        .route("/proceed", post(async || PROCEED.notify_one()))
        .route("/skip/{seconds}", post(async move |Path(seconds)| clock.advance(Duration::from_secs(seconds))))
        .layer(map_request(sign_in));
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
    println!("http://{}", listener.local_addr().expect("the listener is bound"));
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, app).await.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
