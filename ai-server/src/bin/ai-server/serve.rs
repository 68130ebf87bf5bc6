//! The default command: the HTTP server, with its page and its sign-in link.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use ai_runtime::Ai;
use ai_server::{SignIn, ui};
use axum::{
    Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
    serve::ListenerExt,
};
use cookie::{Cookie, SameSite};
use serde::Deserialize;
use tokio::{net::TcpListener, sync::oneshot};

use crate::{
    Result,
    app::{App, create_operator_caller, generate_token},
    listen_for_shutdown_signal,
    options::{Options, get_non_blank},
};

const GRACE_PERIOD: Duration = Duration::from_secs(10);
/// Applies on a non-loopback address, where other machines can brute-force the token.
const MIN_TOKEN_BYTES: usize = 16;

pub(crate) async fn run(options: &Options) -> Result<()> {
    let configured_token = get_non_blank(&options.token);
    if !options.host.is_loopback() && configured_token.is_some_and(|token| token.len() < MIN_TOKEN_BYTES) {
        return Err(format!("beyond loopback, AI_SERVER_TOKEN must be at least {MIN_TOKEN_BYTES} characters").into());
    }
    let app = App::new(options).await?;
    let generated_token = if configured_token.is_none() && app.jwt.is_none() { Some(generate_token()?) } else { None };
    let mut sign_in = SignIn::new().cookie(&options.jwt.cookie);
    if let Some(jwt) = app.jwt.clone() {
        sign_in = sign_in.jwt(jwt);
    }
    if let Some(token) = configured_token.or(generated_token.as_deref()) {
        sign_in = sign_in.token(token, create_operator_caller());
    }
    let pages = Router::new()
        .route("/", get(get_home_page))
        .route("/sign-in", get(handle_sign_in_link))
        .nest("/ai", ui::router())
        .with_state(SignInState { sign_in: sign_in.clone(), cookie_name: options.jwt.cookie.clone() });
    let router = app.build_router(sign_in, pages);

    let address = SocketAddr::new(options.host, options.port);
    let listener =
        TcpListener::bind(address).await.map_err(|error| format!("{address} cannot be listened on: {error}"))?;
    let shutdown_signal = listen_for_shutdown_signal();
    print_startup_message(listener.local_addr()?, generated_token.as_deref());
    // A failed check is only logged, because the database may become available later.
    tokio::spawn(async move {
        if let Err(cause) = app.inspector.check().await {
            tracing::error!("{cause}. Check DATABASE_URL");
        }
    });
    serve_until_shutdown(listener, router, app.ai, shutdown_signal).await
}

fn print_startup_message(mut address: SocketAddr, generated_token: Option<&str>) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    println!("ai-server listens on http://{address}");
    if let Some(token) = generated_token {
        println!(
            "Sign in at http://{address}/sign-in?token={token}\nSet AI_SERVER_TOKEN to keep one token across restarts."
        );
    }
}

async fn serve_until_shutdown(
    listener: TcpListener,
    router: Router,
    ai: Ai,
    shutdown_signal: impl Future<Output = ()> + Send + 'static,
) -> Result<()> {
    let (drained_sender, drained_receiver) = oneshot::channel();
    let shutdown = async move {
        shutdown_signal.await;
        ai.shutdown(GRACE_PERIOD).await;
        drained_sender.send(()).ok();
    };
    // A client that never completes its request must not keep the process running.
    let shutdown_deadline = async {
        drained_receiver.await.ok();
        tokio::time::sleep(GRACE_PERIOD).await;
    };
    // Without TCP_NODELAY, the kernel can delay a streamed token by 40 ms.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let server = axum::serve(listener, router.into_make_service()).with_graceful_shutdown(shutdown);
    tokio::select! {
        result = server => Ok(result?),
        () = shutdown_deadline => Ok(()),
    }
}

#[derive(Clone)]
struct SignInState {
    sign_in: SignIn,
    cookie_name: String,
}

#[derive(Deserialize)]
struct SignInParams {
    token: String,
}

/// Moves the token from the URL into an `HttpOnly` cookie.
async fn handle_sign_in_link(
    State(state): State<SignInState>,
    headers: HeaderMap,
    Query(SignInParams { token }): Query<SignInParams>,
) -> Response {
    if let Err(message) = state.sign_in.check(&token).await {
        return (StatusCode::UNAUTHORIZED, message).into_response();
    }
    let is_https = headers.get("x-forwarded-proto").is_some_and(|protocol| protocol == "https");
    let cookie =
        Cookie::build((state.cookie_name, token)).path("/").http_only(true).same_site(SameSite::Lax).secure(is_https);
    let response_headers = [(header::SET_COOKIE, cookie.to_string()), (header::CACHE_CONTROL, "no-store".to_owned())];
    (response_headers, Redirect::to("/")).into_response()
}

/// Needs no authentication: the page contains no data, and tells a signed-out user how to sign in.
async fn get_home_page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, ui::CONTENT_SECURITY_POLICY)], Html(include_str!("page.html")))
}
