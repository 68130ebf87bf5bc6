//! A tool's access to the files of its conversation.

use std::fmt;

use axum::body::Bytes;

use super::{
    blob_store::BlobStore,
    extract::{ExtractionFailure, ExtractorPool},
};
use crate::{
    definition::{ToolError, ToolResult},
    types::{Attachment, truncate_text},
};

/// The maximum number of files that an error lists.
const MAX_LISTED_FILES: usize = 20;
const MAX_QUOTED_ID_BYTES: usize = 300;

/// The files of the current conversation. A tool or a preview receives them through an `&Attachments` parameter.
///
/// ```
/// use ai_runtime::prelude::*;
///
/// /// Count the lines of an attached file, however long it is.
/// #[ai_tool(read)]
/// async fn count_lines(files: &Attachments, file_id: String) -> ToolResult<usize> {
///     Ok(files.read(&file_id).await?.split_inclusive(|&byte| byte == b'\n').count())
/// }
/// ```
#[derive(Clone)]
pub struct Attachments {
    files: Vec<Attachment>,
    blobs: BlobStore,
    extractors: ExtractorPool,
}

impl Attachments {
    pub(super) fn new(files: Vec<Attachment>, blobs: BlobStore, extractors: ExtractorPool) -> Self {
        Self { files, blobs, extractors }
    }

    /// Returns every file, oldest first.
    pub fn list(&self) -> &[Attachment] {
        &self.files
    }

    /// Returns the file with this id, or the only file with this name. The error lists the available files for the model.
    pub fn find(&self, id_or_name: &str) -> ToolResult<&Attachment> {
        let mut matching_files = self.files.iter().filter(|file| file.id == id_or_name || file.file_name == id_or_name);
        if let Some(file) = matching_files.next()
            && matching_files.next().is_none()
        {
            return Ok(file);
        }
        Err(ToolError::new(format!(
            "`{}` is not the id of a file. This conversation has: {}.",
            truncate_text(id_or_name, MAX_QUOTED_ID_BYTES),
            self.format_file_list()
        )))
    }

    /// Returns a file's complete content.
    pub async fn read(&self, id_or_name: &str) -> ToolResult<Bytes> {
        Ok(self.blobs.read_blob(self.find(id_or_name)?).await?)
    }

    /// Extracts a file's text as a model receives it: at most 64 KiB, with a marker if it is truncated.
    pub async fn text(&self, id_or_name: &str) -> ToolResult<String> {
        let file = self.find(id_or_name)?;
        self.extractors.extract_text(&self.blobs, file).await.map_err(|failure| match failure {
            ExtractionFailure::Extractor(error) => ToolError::new(format!("The file `{}` {error}.", file.file_name)),
            ExtractionFailure::Server(error) => error.into(),
        })
    }

    /// Newest first.
    fn format_file_list(&self) -> String {
        if self.files.is_empty() {
            return "none".to_owned();
        }
        let newest_files = self.files.iter().rev().take(MAX_LISTED_FILES);
        let labels: Vec<_> = newest_files.map(|file| format!("{} ({})", file.id, file.file_name)).collect();
        labels.join(", ")
    }
}

impl fmt::Debug for Attachments {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(&self.files).finish()
    }
}
