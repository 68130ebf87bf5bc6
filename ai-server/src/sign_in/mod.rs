//! Authentication: maps a request's credentials to a [`Caller`].

mod error;
#[cfg(feature = "jwt")]
mod jwks;
#[cfg(feature = "jwt")]
mod jwt;
mod service;

use std::{collections::HashMap, fmt, sync::Arc};

use ai_runtime::Caller;
use aws_lc_rs::digest::{SHA256, digest};
use axum::http::{HeaderMap, HeaderName, header};
use cookie::Cookie;
use futures_util::future::BoxFuture;
use tower::Layer;

use self::error::TokenError;
#[cfg(feature = "jwt")]
pub use self::jwt::{Algorithm, Jwt};
pub use self::{error::SetupError, service::SignedIn};

type ApiKeyLookup = Arc<dyn Fn(String) -> BoxFuture<'static, Option<Caller>> + Send + Sync>;

/// A layer that authenticates requests by `Authorization: Bearer`, and by a configured header or cookie.
///
/// It rejects no request itself: one without valid credentials continues without a [`Caller`], and the assistant's
/// routes respond with 401. The layer then replaces that response's body with the reason why the token was rejected.
///
/// ```
/// use ai_runtime::{Caller, axum::Router};
/// use ai_server::SignIn;
///
/// fn protect(app: Router, token: &str) -> Router {
///     app.layer(SignIn::new().token(token, Caller::new("acme", "reports").grant(["orders.view"])).cookie("session"))
/// }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct SignIn {
    /// Keyed by SHA-256 digest, so that lookup timing reveals nothing about a token.
    callers_by_token_hash: HashMap<Vec<u8>, Caller>,
    api_key_lookup: Option<ApiKeyLookup>,
    #[cfg(feature = "jwt")]
    jwt: Option<Jwt>,
    header: Option<HeaderName>,
    cookie: Option<String>,
}

impl SignIn {
    /// Creates a layer that accepts no credentials yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Authenticates `token` as `caller`. An empty token never matches.
    pub fn token(mut self, token: &str, caller: Caller) -> Self {
        self.callers_by_token_hash.insert(hash_token(token.trim()), caller);
        self
    }

    /// Passes any other token to `lookup`, which returns the owner of that API key.
    pub fn api_keys<F>(self, lookup: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Caller>> + Send + 'static,
    {
        Self { api_key_lookup: Some(Arc::new(move |key| Box::pin(lookup(key)))), ..self }
    }

    /// Accepts JSON Web Tokens.
    #[cfg(feature = "jwt")]
    pub fn jwt(self, jwt: Jwt) -> Self {
        Self { jwt: Some(jwt), ..self }
    }

    /// Also reads the token from this header, such as `x-api-key`. Tools that use `HostApi` then need
    /// [`forward_header`](ai_runtime::Builder::forward_header).
    pub fn header(self, name: HeaderName) -> Self {
        Self { header: Some(name), ..self }
    }

    /// Reads the token from this cookie, if no header contains one.
    pub fn cookie(self, name: impl Into<String>) -> Self {
        Self { cookie: Some(name.into()), ..self }
    }

    /// Returns the caller that `token` authenticates, for a route that exchanges a token for a cookie. The error is a
    /// message for the client.
    pub async fn check(&self, token: &str) -> Result<Caller, String> {
        self.authenticate(token).await.map_err(|error| error.to_string())
    }

    async fn authenticate(&self, token: &str) -> Result<Caller, TokenError> {
        if token.is_empty() {
            return Err(TokenError::Invalid);
        }
        if let Some(caller) = self.callers_by_token_hash.get(&hash_token(token)) {
            return Ok(caller.clone());
        }
        #[cfg(feature = "jwt")]
        if let Some(jwt) = &self.jwt
            && jwt::is_jwt(token)
        {
            return jwt.verify_token(token).await;
        }
        let lookup = self.api_key_lookup.as_ref().ok_or(TokenError::Invalid)?;
        lookup(token.to_owned()).await.ok_or(TokenError::Invalid)
    }

    fn extract_token(&self, headers: &HeaderMap) -> Option<String> {
        let header_token = get_bearer_token(headers).or_else(|| get_header_text(headers, self.header.as_ref()?));
        header_token.map(str::to_owned).or_else(|| get_cookie_value(headers, self.cookie.as_deref()?))
    }
}

impl fmt::Debug for SignIn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SignIn")
            .field("header", &self.header)
            .field("cookie", &self.cookie)
            .finish_non_exhaustive()
    }
}

impl<S> Layer<S> for SignIn {
    type Service = SignedIn<S>;

    fn layer(&self, inner: S) -> SignedIn<S> {
        SignedIn::new(self.clone(), inner)
    }
}

fn hash_token(token: &str) -> Vec<u8> {
    digest(&SHA256, token.as_bytes()).as_ref().to_vec()
}

fn get_header_text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn get_bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = get_header_text(headers, &header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn get_cookie_value(headers: &HeaderMap, name: &str) -> Option<String> {
    let header_values = headers.get_all(header::COOKIE).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    let cookie = header_values.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
    Some(cookie.value_trimmed().to_owned())
}
