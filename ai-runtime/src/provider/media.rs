//! Images and PDFs in a request.

use std::{fmt, sync::Arc};

/// The files that a provider accepts natively. Otherwise it receives a PDF's extracted text, and cannot receive an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MediaCapabilities {
    /// Whether it accepts PNG, JPEG, GIF and WebP images.
    pub images: bool,
    /// Whether it accepts PDFs.
    pub pdfs: bool,
    /// Whether it can download them from a [`FileContent::Url`].
    pub urls: bool,
}

impl MediaCapabilities {
    /// Text only.
    pub const NONE: Self = Self { images: false, pdfs: false, urls: false };
    /// Images, as Base64.
    pub const IMAGES: Self = Self { images: true, ..Self::NONE };
    /// Images and PDFs, as Base64.
    pub const INLINE: Self = Self { pdfs: true, ..Self::IMAGES };
    /// Images and PDFs, as Base64 or by URL.
    pub const ALL: Self = Self { urls: true, ..Self::INLINE };
}

/// An image or a PDF.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelFile {
    /// The file name of the upload.
    pub name: String,
    /// `application/pdf`, `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub media_type: &'static str,
    /// Its bytes, or a URL for them.
    pub content: FileContent,
}

impl ModelFile {
    pub(super) fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

/// How a [`ModelFile`] is sent.
#[derive(Clone)]
pub enum FileContent {
    /// Its bytes, in standard Base64.
    Base64(Arc<str>),
    /// A short-lived signed URL.
    Url(String),
}

impl fmt::Debug for FileContent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Base64(_) => "Base64(..)",
            Self::Url(_) => "Url(..)",
        })
    }
}
