//! The interface that built-in vendors and a host's adapter share.

use std::sync::Arc;

use futures_util::{
    FutureExt,
    future::{self, BoxFuture},
};

use super::{MediaCapabilities, ProviderError, ReplyStream, Request};

/// Implemented by [`Endpoint`](super::endpoint::Endpoint) for the catalog's vendors, and by
/// [`AdapterBackend`](super::adapter::AdapterBackend) for a host's adapter.
pub(super) trait Backend: Send + Sync {
    /// Streams one step. The stream does not borrow `request`, and dropping it cancels the request.
    fn stream_reply(self: Arc<Self>, request: &Request<'_>) -> ReplyStream;

    fn media_capabilities(&self) -> MediaCapabilities;

    /// The available models, sorted. A backend without a model list returns `default_model`.
    fn list_models(&self, default_model: &str) -> BoxFuture<'_, Result<Vec<String>, ProviderError>> {
        future::ok(vec![default_model.to_owned()]).boxed()
    }

    /// Checks that the base URL currently resolves only to addresses that its policy allows.
    fn check_address(&self) -> BoxFuture<'_, Result<(), ProviderError>> {
        future::ok(()).boxed()
    }

    /// The host name, if the provider's id alone does not identify the server.
    fn get_custom_host(&self) -> Option<&str> {
        None
    }
}
