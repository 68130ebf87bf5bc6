//! The host's [`TextExtractor`], with its type erased.

use std::{panic::AssertUnwindSafe, sync::Arc};

use ai_documents::{Document, ExtractError, TextExtractor};
use futures_util::{FutureExt, future::BoxFuture};

type ExtractResult = Result<Option<String>, ExtractError>;

/// The dyn-compatible form of [`TextExtractor`].
trait DynTextExtractor: Send + Sync {
    fn extract_text_boxed<'a>(&'a self, document: &'a Document) -> BoxFuture<'a, ExtractResult>;
}

impl<T: TextExtractor> DynTextExtractor for T {
    fn extract_text_boxed<'a>(&'a self, document: &'a Document) -> BoxFuture<'a, ExtractResult> {
        // The call is inside the future, so that `catch_unwind` also covers a panic before the first await.
        Box::pin(async move { self.extract_text(document).await })
    }
}

#[derive(Clone)]
pub(crate) struct HostExtractor(Arc<dyn DynTextExtractor>);

impl HostExtractor {
    pub(crate) fn new(extractor: impl TextExtractor) -> Self {
        Self(Arc::new(extractor))
    }

    /// Logs the extractor's own failures. A panic counts as one, because it says nothing about the file.
    pub(super) async fn extract_text(self, document: Document) -> ExtractResult {
        let unwind_result = AssertUnwindSafe(self.0.extract_text_boxed(&document)).catch_unwind().await;
        let result = unwind_result.unwrap_or_else(|_| Err(ExtractError::unavailable("panicked")));
        if let Err(ExtractError::Unavailable(cause)) = &result {
            tracing::error!(%cause, media_type = document.media_type(), "the host's text extractor failed");
        }
        result
    }
}
