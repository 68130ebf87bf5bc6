use std::{error::Error, fmt::Display};

use crate::EXTRACTION_TIMEOUT;

pub(crate) type Result<T, E = ExtractError> = std::result::Result<T, E>;

/// Why a file's text cannot be extracted.
///
/// Each message is shown to the user, as the end of a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// The file contains only white space.
    #[error("is empty: it holds no text")]
    Empty,
    /// The file cannot be parsed as the format that it claims to be.
    #[error("is damaged, or is not what its name says: open it and save it again")]
    Corrupt,
    /// The file needs a password.
    #[error("is protected by a password: save a copy without one")]
    Encrypted,
    /// The file is a PDF in which no page has text.
    #[error("has no text, as if it were scanned, and this model cannot see it: send a copy with its text recognised")]
    NoTextLayer,
    /// Parsing the file would exceed a memory limit.
    #[error("expands to more than can be read: it is too large or too complex")]
    TooComplex,
    /// Extraction exceeded its time limit.
    #[error("took more than {EXTRACTION_TIMEOUT:?} to read: it is too large or too complex")]
    Timeout,
    /// The file's format is not supported.
    #[error("is of a type that cannot be read. Text, PDF, XLSX, XLS, ODS, DOCX, PNG, JPEG, GIF and WebP can")]
    UnsupportedFormat,
    /// The file's format needs the named Cargo feature.
    #[error("cannot be read, since the server was built without ai-runtime's feature `{0}`")]
    FeatureDisabled(&'static str),
    /// The extractor failed for a reason other than the file, such as an outage of an OCR service. The source error is
    /// logged, and is not shown to the user.
    #[error("cannot be read at the moment: try again")]
    Unavailable(#[source] Box<dyn Error + Send + Sync>),
}

impl ExtractError {
    /// Creates an [`Unavailable`](Self::Unavailable) error from any error or message.
    pub fn unavailable(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Unavailable(source.into())
    }

    /// Logs a parser's error, which is of no use to the user.
    pub(crate) fn from_parse_error(cause: impl Display) -> Self {
        tracing::debug!(%cause, "a file cannot be parsed");
        Self::Corrupt
    }
}
