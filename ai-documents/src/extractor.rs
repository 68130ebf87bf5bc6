use crate::{Document, ExtractError};

/// Extracts the text of a file, so that it can be sent to a model.
///
/// `ai-runtime` polls the future on a dedicated thread, inside the host's Tokio runtime. So it may await a service, or
/// block in a native library. The file is rejected after 10 seconds, and the text is truncated to 64 KiB.
///
/// ```
/// # use ai_documents::{Document, ExtractError, TextExtractor};
/// # async fn recognize_text(_image: &[u8]) -> std::io::Result<String> { Ok(String::new()) }
/// struct Ocr;
///
/// impl TextExtractor for Ocr {
///     async fn extract_text(&self, document: &Document) -> Result<Option<String>, ExtractError> {
///         if !document.media_type().starts_with("image/") {
///             return Ok(None);
///         }
///         let text = recognize_text(document.bytes()).await.map_err(ExtractError::unavailable)?;
///         Ok(Some(text))
///     }
/// }
/// ```
pub trait TextExtractor: Send + Sync + 'static {
    /// Returns the text of `document`, or `None` to decline it and leave it to the next extractor.
    ///
    /// # Errors
    /// An error is final: no other extractor is tried.
    fn extract_text(&self, document: &Document) -> impl Future<Output = Result<Option<String>, ExtractError>> + Send;
}
