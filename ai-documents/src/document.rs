use std::fmt;

use bytes::Bytes;

/// A file whose text is to be extracted. Cloning it does not copy the content.
#[derive(Clone)]
pub struct Document {
    file_name: String,
    media_type: String,
    bytes: Bytes,
}

impl Document {
    /// Creates a document, for instance to test a [`TextExtractor`](crate::TextExtractor).
    pub fn new(file_name: impl Into<String>, media_type: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { file_name: file_name.into(), media_type: media_type.into(), bytes: bytes.into() }
    }

    /// The name that the user gave the file, without any directory. It is untrusted input.
    pub fn file_name(&self) -> &str {
        &self.file_name
    }

    /// The media type, detected from the file's first bytes and its name. It is `application/octet-stream` for a type that
    /// `ai-runtime` does not know, such as TIFF.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The file's content.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

/// Omits the content.
impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Document")
            .field("file_name", &self.file_name)
            .field("media_type", &self.media_type)
            .field("size", &self.bytes.len())
            .finish()
    }
}
