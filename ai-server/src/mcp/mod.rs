//! An MCP server over streamable HTTP, with the tools of the caller's agents. A mutation is only ever staged.
//!
//! ```
//! use ai_runtime::{Ai, axum::Router};
//!
//! /// The host adds its sign-in layer around the result.
//! fn mount(app: Router, ai: &Ai) -> Result<Router, ai_server::mcp::BadPage> {
//!     Ok(app.route("/mcp", ai_server::mcp::route(ai, "https://shop.example/")?))
//! }
//! ```

mod action_status;
mod catalog;
mod server;

use std::{error::Error, fmt, sync::Arc};

use ai_runtime::{Ai, Caller};
use axum::{
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{MethodRouter, any},
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use url::Url;

use self::server::McpServer;

const MAX_BODY_BYTES: usize = 1024 * 1024;

/// The `page` passed to [`route`] is not an `http` or `https` URL.
#[derive(Debug)]
#[non_exhaustive]
pub struct BadPage;

impl fmt::Display for BadPage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the page for approvals must be an absolute URL, like `https://shop.example/`")
    }
}

impl Error for BadPage {}

/// The MCP endpoint, to mount at any path behind the host's sign-in. It is stateless, so any process can serve a request.
///
/// `page` is the public URL of a page with `<ai-launcher>` or `<ai-approvals>`, where the user confirms. It is also the
/// only origin from which a browser may call.
pub fn route<S: Clone + Send + Sync + 'static>(ai: &Ai, page: &str) -> Result<MethodRouter<S>, BadPage> {
    let page = Url::parse(page).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(BadPage)?;
    let (host, port) = page.host_str().zip(page.port_or_known_default()).ok_or(BadPage)?;
    // A proxy may rewrite `Host`, so DNS rebinding is detected by the `Origin` header instead.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_allowed_origins([format!("{}://{host}:{port}", page.scheme())])
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES);
    let server = McpServer::new(ai.clone(), page);
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    Ok(any(async move |caller: Result<Caller, ai_runtime::Error>, mut request: Request| match caller {
        Ok(caller) => {
            request.extensions_mut().insert(caller.unattended());
            service.handle(request).await.into_response()
        }
        Err(error) => add_bearer_challenge(error.into_response()),
    }))
}

fn add_bearer_challenge(response: Response) -> Response {
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], response).into_response()
}
