use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A file that a user has uploaded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attachment {
    /// Its id, which the model is told.
    pub id: String,
    /// The name that the user gave it, without any directory.
    pub file_name: String,
    /// Its media type, detected from its first bytes and its name. The client's `Content-Type` is ignored.
    pub media_type: String,
    /// Its length in bytes.
    pub size: u64,
}

/// A message's reference to a file. Its JSON is a stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct MessageFile {
    pub(crate) file: Attachment,
    /// The length of the extracted text. The text is stored with the file, so that both are deleted together.
    pub(crate) text_bytes: usize,
    /// It was named in `attachmentIds`, so a client that posts the message again may omit it.
    #[serde(rename = "is_beside", default, skip_serializing_if = "Not::not")]
    pub(crate) from_attachment_ids: bool,
}
