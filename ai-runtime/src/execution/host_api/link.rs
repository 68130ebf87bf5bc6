//! Passes the host's router and the credentials of an incoming request to the tools that the request runs.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, Request},
    http::{HeaderMap, HeaderName, Method, header, request::Parts},
    response::Response,
};
use tower::ServiceExt;

use crate::types::Caller;

/// The headers that `HostApi` forwards, and the routes that it treats as read-only.
#[derive(Debug, Default)]
pub(crate) struct HostRules {
    /// Credential headers in addition to `Authorization` and `Cookie`.
    pub(crate) headers: Vec<HeaderName>,
    /// `POST` routes that change nothing.
    pub(crate) read_only_routes: Vec<&'static str>,
}

/// The host's complete router, as a request extension.
#[derive(Clone)]
pub(crate) struct HostRouter {
    pub(crate) router: Router,
    pub(crate) rules: Arc<HostRules>,
}

impl HostRouter {
    /// Lets `caller` call the host's routes with the credentials of `request`.
    pub(crate) fn link_caller(&self, caller: Caller, request: &Parts) -> Caller {
        let mut credentials = HeaderMap::new();
        for name in [header::AUTHORIZATION, header::COOKIE].iter().chain(&self.rules.headers) {
            if credentials.contains_key(name) {
                continue;
            }
            for value in request.headers.get_all(name) {
                credentials.append(name, value.clone());
            }
        }
        let uri_authority = request.uri.authority().and_then(|authority| authority.as_str().parse().ok());
        caller.with(HostLink {
            host: self.clone(),
            credentials,
            authority: request.headers.get(header::HOST).cloned().or(uri_authority),
            peer_address: request.extensions.get().copied(),
        })
    }
}

/// The router and the credentials of one incoming request.
///
/// It is one of the caller's values, which are never stored. That way it also reaches the tools of an agent that a
/// host's handler runs in process.
pub(super) struct HostLink {
    host: HostRouter,
    credentials: HeaderMap,
    /// Forwarded because a host can identify its tenants by the `Host` header.
    authority: Option<header::HeaderValue>,
    /// Forwarded because a host can limit request rates by address.
    peer_address: Option<ConnectInfo<SocketAddr>>,
}

impl HostLink {
    pub(super) fn from_caller(caller: &Caller) -> Option<&Self> {
        caller.get()
    }

    pub(super) fn has_credentials(&self) -> bool {
        !self.credentials.is_empty()
    }

    pub(super) fn is_read_only(&self, method: &Method, route: &str) -> bool {
        method == Method::GET || (method == Method::POST && self.host.rules.read_only_routes.contains(&route))
    }

    pub(super) async fn send_request(&self, mut request: Request<Body>) -> Response {
        request.headers_mut().extend(self.credentials.clone());
        if let Some(authority) = &self.authority {
            request.headers_mut().insert(header::HOST, authority.clone());
        }
        if let Some(peer_address) = self.peer_address {
            request.extensions_mut().insert(peer_address);
        }
        let Ok(response) = self.host.router.clone().oneshot(request).await;
        response
    }
}
