//! A provider with validated settings, ready for requests.

use std::sync::Arc;

use super::{Interceptor, MediaCapabilities, ProviderError, ReplyStream, Request, backend::Backend};

pub(crate) struct ProviderClient {
    id: String,
    model: String,
    backend: Arc<dyn Backend>,
    interceptor: Option<Arc<dyn Interceptor>>,
}

impl ProviderClient {
    pub(super) fn new(
        id: String,
        model: String,
        backend: Arc<dyn Backend>,
        interceptor: Option<Arc<dyn Interceptor>>,
    ) -> Self {
        Self { id, model, backend, interceptor }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// The default model. It is empty if the server chooses the model.
    pub(crate) fn model(&self) -> &str {
        &self.model
    }

    pub(crate) fn media_capabilities(&self) -> MediaCapabilities {
        self.backend.media_capabilities()
    }

    /// Streams one step. Dropping the stream cancels the request.
    pub(crate) fn stream_reply(&self, request: &Request<'_>) -> ReplyStream {
        let reply = self.backend.clone().stream_reply(request);
        match &self.interceptor {
            Some(interceptor) => interceptor.intercept_reply(&self.id, &self.model, request.into(), reply),
            None => reply,
        }
    }

    /// The models that the provider offers, sorted.
    pub(crate) async fn list_models(&self) -> Result<Vec<String>, ProviderError> {
        self.backend.list_models(&self.model).await
    }

    /// Checks that the base URL currently resolves only to addresses that its policy allows.
    pub(crate) async fn check_address(&self) -> Result<(), ProviderError> {
        self.backend.check_address().await
    }

    /// The key under which echoes from `model` are stored. It includes the model, because two models behind one gateway
    /// can belong to different vendors.
    pub(crate) fn get_echo_source(&self, model: &str) -> String {
        match self.backend.get_custom_host() {
            Some(host) => format!("{}/{host}/{model}", self.id),
            None => format!("{}/{model}", self.id),
        }
    }
}
