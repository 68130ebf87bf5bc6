//! The in-process client of the host's routes.

mod link;
#[cfg(feature = "openapi")]
pub(crate) mod operation;
mod request;

use axum::http::Method;

use self::link::HostLink;
pub(crate) use self::link::{HostRouter, HostRules};
pub use self::request::HostRequest;
use crate::{
    definition::{ToolError, ToolResult},
    types::Caller,
};

/// Calls the host's own routes, in process, with the credentials of the current request.
///
/// The host's guards and audit trail apply as they do to the user. Reads and previews may send `GET`, and `POST` to the
/// routes passed to [`Builder::read_only_route`](crate::Builder::read_only_route). It needs
/// [`Ai::with_host`](crate::Ai::with_host).
///
/// A route is a literal, and values enter it only through [`param`](HostRequest::param), so the model's text cannot
/// change which route is called.
///
/// ```
/// use ai_runtime::prelude::*;
///
/// /// Look up one invoice.
/// #[ai_tool(read)]
/// async fn get_invoice(host: &HostApi, number: String) -> ToolResult<Value> {
///     host.get("/api/invoices/{number}").param("number", number).send().await
/// }
/// ```
#[derive(Debug)]
pub struct HostApi {
    caller: Caller,
    allows_writes: bool,
}

impl HostApi {
    pub(super) fn new(caller: &Caller, allows_writes: bool) -> Self {
        Self { caller: caller.clone(), allows_writes }
    }

    /// Whether the caller's request came through the router returned by `Ai::with_host`.
    pub(super) fn is_linked(&self) -> bool {
        HostLink::from_caller(&self.caller).is_some()
    }

    /// Starts a `GET` request.
    pub fn get(&self, route: &'static str) -> HostRequest<'_> {
        self.start_request(Method::GET, route)
    }

    /// Starts a `POST` request.
    pub fn post(&self, route: &'static str) -> HostRequest<'_> {
        self.start_request(Method::POST, route)
    }

    /// Starts a `PUT` request.
    pub fn put(&self, route: &'static str) -> HostRequest<'_> {
        self.start_request(Method::PUT, route)
    }

    /// Starts a `PATCH` request.
    pub fn patch(&self, route: &'static str) -> HostRequest<'_> {
        self.start_request(Method::PATCH, route)
    }

    /// Starts a `DELETE` request.
    pub fn delete(&self, route: &'static str) -> HostRequest<'_> {
        self.start_request(Method::DELETE, route)
    }

    fn start_request(&self, method: Method, route: &'static str) -> HostRequest<'_> {
        HostRequest::new(self, method, route)
    }

    /// Returns the link to the host's router, if this invocation may send `method` to `route`.
    fn authorize_request(&self, method: &Method, route: &str) -> ToolResult<&HostLink> {
        let link = HostLink::from_caller(&self.caller).ok_or("`HostApi` needs `ai.with_host(app)`")?;
        if !self.allows_writes && !link.is_read_only(method, route) {
            return Err(format!("only a mutation may send {method} {route}; see `Builder::read_only_route`").into());
        }
        if !link.has_credentials() {
            return Err(ToolError::new("401 Unauthorized: this request carries no credentials to pass on."));
        }
        Ok(link)
    }
}
