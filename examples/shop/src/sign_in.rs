//! A stub of the host's own authentication: the token is the user's name.

use ai_runtime::Caller;
use axum::{extract::Request, http::header};
use cookie::Cookie;

/// Name, tenant and granted permission.
const USERS: [(&str, &str, &str); 5] = [
    ("acme-admin", "acme", "*"),
    ("acme-clerk", "acme", "orders.*"),
    ("acme-viewer", "acme", "orders.view"),
    ("acme-analyst", "acme", "ai.code"),
    ("globex-admin", "globex", "*"),
];

/// The token of an MCP client, which acts for [`MCP_CLIENT_USER`].
const MCP_CLIENT_TOKEN: &str = "acme-desktop";
const MCP_CLIENT_USER: &str = "acme-admin";

/// Without a known token the request gets no `Caller`, and every route responds with 401.
pub(crate) async fn authenticate_request(mut request: Request) -> Request {
    if let Some(caller) = extract_token(&request).and_then(|token| find_caller(&token)) {
        request.extensions_mut().insert(caller);
    }
    request
}

fn extract_token(request: &Request) -> Option<String> {
    let get_header = |name| request.headers().get(name)?.to_str().ok();
    if let Some(token) = get_header(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")) {
        return Some(token.to_owned());
    }
    let cookie =
        Cookie::split_parse(get_header(header::COOKIE)?).flatten().find(|cookie| cookie.name() == "shop_user")?;
    Some(cookie.value().to_owned())
}

fn find_caller(token: &str) -> Option<Caller> {
    if token == MCP_CLIENT_TOKEN {
        return find_caller(MCP_CLIENT_USER).map(Caller::unattended);
    }
    let (user, tenant, permission) = USERS.iter().find(|(user, ..)| *user == token)?;
    Some(Caller::new(tenant, user).grant([permission]))
}
