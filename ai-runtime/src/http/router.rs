//! Builds the routers from the table of routes.

use std::sync::Arc;

use axum::{
    Router,
    response::{IntoResponse, Response},
    routing::{MethodRouter, any, post},
};
use tower_http::csrf::CsrfLayer;

use super::{
    extractors::{AgentQuery, Query},
    protocols::native,
    routes::{self, Route},
    state::AppState,
};
use crate::{
    error::{Error, ErrorCode},
    services::Services,
};

#[derive(Debug, thiserror::Error)]
#[error("`allow_origin` takes an origin like `https://app.example.com`: {0}")]
pub(crate) struct InvalidOrigin(String);

/// Rejects cross-site browser requests that change anything, except from `allowed_origins`.
pub(crate) fn build_csrf_layer(allowed_origins: &[String]) -> Result<CsrfLayer, InvalidOrigin> {
    allowed_origins.iter().try_fold(CsrfLayer::new(), |layer, origin| {
        layer.add_trusted_origin(origin.trim().trim_end_matches('/')).map_err(|error| InvalidOrigin(error.to_string()))
    })
}

pub(crate) fn build_user_router<S: Clone + Send + Sync + 'static>(
    services: Arc<Services>,
    csrf: CsrfLayer,
) -> Router<S> {
    build_router(routes::list_user_routes(), services, csrf)
}

pub(crate) fn build_admin_router<S: Clone + Send + Sync + 'static>(
    services: Arc<Services>,
    csrf: CsrfLayer,
) -> Router<S> {
    build_router(routes::list_admin_routes(), services, csrf)
}

pub(crate) fn build_chat_route<S: Clone + Send + Sync + 'static>(
    services: Arc<Services>,
    csrf: CsrfLayer,
    agent_id: String,
) -> MethodRouter<S> {
    let handler =
        move |runner, caller, body| native::start_chat(runner, caller, Query(AgentQuery::new(agent_id)), body);
    let route = post(handler).fallback(reject_method);
    route.layer(csrf.with_rejection_response(reject_cross_site)).with_state(AppState(services))
}

fn build_router<S: Clone + Send + Sync + 'static>(
    routes: Vec<Route>,
    services: Arc<Services>,
    csrf: CsrfLayer,
) -> Router<S> {
    let router = routes.into_iter().fold(Router::new(), |router, route| router.route(route.path, route.handler));
    router
        .method_not_allowed_fallback(reject_method)
        // Axum cannot nest a fallback under a prefix that starts with a parameter.
        .route("/{*ai_rest}", any(async || Error::new(ErrorCode::NotFound, "There is no such route")))
        .layer(csrf.with_rejection_response(reject_cross_site))
        .with_state(AppState(services))
}

async fn reject_method() -> Error {
    Error::new(ErrorCode::MethodNotAllowed, "This route does not take that method")
}

fn reject_cross_site<E>(_: E) -> Response {
    let message = "A request from another origin cannot change anything, unless the host lists it with `allow_origin`";
    Error::new(ErrorCode::Forbidden, message).into_response()
}
