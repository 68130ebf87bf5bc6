//! The routes. Each handler parses its request, calls one service, and responds.

mod extractors;
mod handlers;
#[cfg(feature = "openapi")]
pub(crate) mod openapi;
mod protocols;
mod request_body;
mod response;
mod router;
mod routes;
mod sse;
mod state;

pub use self::response::ErrorResponse;
pub(crate) use self::router::{build_admin_router, build_chat_route, build_csrf_layer, build_user_router};
