//! The tower service that [`SignIn`] wraps around a router.

use std::{
    mem,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::future::BoxFuture;
use tower::Service;

use super::SignIn;
use crate::error::ApiError;

/// A service behind [`SignIn`].
#[derive(Debug, Clone)]
pub struct SignedIn<S> {
    sign_in: Arc<SignIn>,
    inner: S,
}

impl<S> SignedIn<S> {
    pub(super) fn new(sign_in: SignIn, inner: S) -> Self {
        Self { sign_in: Arc::new(sign_in), inner }
    }
}

impl<S> Service<Request> for SignedIn<S>
where
    S: Service<Request, Response = Response, Future: Send> + Clone + Send + 'static,
{
    type Response = Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        // The future takes the service that `poll_ready` was called on, because a clone may not be ready.
        let replacement = self.clone();
        let Self { sign_in, mut inner } = mem::replace(self, replacement);
        Box::pin(async move {
            let mut token_error = None;
            if let Some(token) = sign_in.extract_token(request.headers()) {
                match sign_in.authenticate(&token).await {
                    Ok(caller) => drop(request.extensions_mut().insert(caller)),
                    Err(error) => token_error = Some(error),
                }
            }
            let response = inner.call(request).await?;
            if response.status() == StatusCode::UNAUTHORIZED
                && let Some(error) = token_error
            {
                return Ok(ApiError::unauthenticated(error.to_string()).into_response());
            }
            Ok(response)
        })
    }
}
