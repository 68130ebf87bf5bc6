//! The text of an image that a model cannot receive as media.

use ai_documents::ExtractError;

use super::{
    blob_store::BlobStore,
    extract::{ExtractionFailure, ExtractorPool},
};
use crate::{
    error::Result,
    store::{AttachmentRow, Store},
};

/// Returns the stored text of `image`, or else asks the host's extractor and stores the result.
///
/// Returns `None` if there is no extractor, if it declines the image, or if the image contains no text.
pub(super) async fn get_or_extract_image_text(
    store: &Store,
    blobs: &BlobStore,
    extractors: &ExtractorPool,
    image: AttachmentRow,
) -> Result<Option<String>> {
    let text = match image.text {
        Some(stored_text) => stored_text,
        None => {
            let text = match extractors.extract_with_host(blobs, &image.file).await {
                Ok(Some(text)) => text,
                Ok(None) => return Ok(None),
                // An empty result is stored too, so that the image is not extracted again in every turn.
                Err(ExtractionFailure::Extractor(ExtractError::Empty)) => String::new(),
                Err(failure) => return Err(failure.into_error(&image.file)),
            };
            store.save_attachment_text(&image.file.id, &text).await?;
            text
        }
    };
    Ok((!text.is_empty()).then_some(text))
}
