//! Detects a file's format, and dispatches to its parser.

use crate::{
    Document, MAX_TEXT_BYTES, TextExtractor,
    deadline::Deadline,
    error::{ExtractError, Result},
    plain_text,
};

const PDF_MEDIA_TYPE: &str = "application/pdf";
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
pub(crate) const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
/// Enough to exceed [`MAX_TEXT_BYTES`] in any encoding, even with CRLF line endings.
const MAX_PLAIN_TEXT_INPUT_BYTES: usize = 5 * MAX_TEXT_BYTES;

/// Extracts plain text, PDF, XLSX, XLS, ODS and DOCX. It never declines a file.
///
/// It blocks for up to [`EXTRACTION_TIMEOUT`](crate::EXTRACTION_TIMEOUT) and its parsers recurse, so poll it on a
/// dedicated thread with a large stack. It stops shortly after [`MAX_TEXT_BYTES`]: pass its result to
/// [`normalize_text`](crate::normalize_text) for the exact limit.
///
/// A failed allocation cannot be caught. So each parser either streams and stops early, or first estimates what its
/// library would allocate and rejects the file with [`ExtractError::TooComplex`].
#[derive(Debug, Clone, Copy, Default)]
pub struct BuiltinExtractor;

impl BuiltinExtractor {
    /// A prefix of this length gives the same text as the whole file, unless [`Self::needs_whole_file`].
    pub const PREFIX_BYTES: usize = MAX_PLAIN_TEXT_INPUT_BYTES + 1;

    /// Returns whether the file that starts with `prefix` has a format that can be parsed only as a whole.
    pub fn needs_whole_file(media_type: &str, prefix: &[u8]) -> bool {
        media_type == PDF_MEDIA_TYPE || is_container(prefix)
    }
}

impl TextExtractor for BuiltinExtractor {
    /// The content decides the format, and not the name: an export that is named `.xls` is often plain text.
    async fn extract_text(&self, document: &Document) -> Result<Option<String>> {
        let deadline = Deadline::from_now();
        let bytes = document.bytes();
        let extension = document.file_name().rsplit_once('.').map_or_default(|(_, suffix)| suffix.to_ascii_lowercase());
        let text = if document.media_type() == PDF_MEDIA_TYPE {
            extract_pdf(bytes, deadline)?
        } else if is_container(bytes) {
            extract_container(bytes, &extension, deadline)?
        } else {
            extract_plain_text(bytes, &extension)?
        };
        Ok(Some(text))
    }
}

fn is_container(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP_SIGNATURE) || bytes.starts_with(COMPOUND_FILE_SIGNATURE)
}

#[cfg_attr(not(feature = "pdf"), allow(unused_variables))]
fn extract_pdf(bytes: &[u8], deadline: Deadline) -> Result<String> {
    cfg_select! {
        feature = "pdf" => { crate::pdf::extract_text(bytes, deadline) }
        _ => { Err(ExtractError::FeatureDisabled("pdf")) }
    }
}

#[cfg_attr(not(any(feature = "docx", feature = "spreadsheets")), allow(unused_variables))]
fn extract_container(bytes: &[u8], extension: &str, deadline: Deadline) -> Result<String> {
    #[cfg(any(feature = "docx", feature = "spreadsheets"))]
    if let Some(text) = crate::container::extract_text(bytes, deadline)? {
        return Ok(text);
    }
    Err(match extension {
        "docx" if cfg!(not(feature = "docx")) => ExtractError::FeatureDisabled("docx"),
        "xlsx" | "xls" | "ods" if cfg!(not(feature = "spreadsheets")) => ExtractError::FeatureDisabled("spreadsheets"),
        "docx" | "xlsx" | "xls" | "ods" => ExtractError::Corrupt,
        _ => ExtractError::UnsupportedFormat,
    })
}

fn extract_plain_text(bytes: &[u8], extension: &str) -> Result<String> {
    let prefix = bytes.get(..MAX_PLAIN_TEXT_INPUT_BYTES).unwrap_or(bytes);
    let is_whole_file = prefix.len() == bytes.len();
    match extension {
        "pdf" | "xlsx" | "ods" | "docx" | "png" | "jpg" | "jpeg" | "gif" | "webp" => Err(ExtractError::Corrupt),
        "xls" => plain_text::decode_text(prefix, is_whole_file).map_err(ExtractError::from_parse_error),
        _ => plain_text::decode_text(prefix, is_whole_file),
    }
}
