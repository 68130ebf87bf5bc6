//! Normalization and truncation of extracted text.

use crate::error::{ExtractError, Result};

/// The maximum length of one file's text.
pub const MAX_TEXT_BYTES: usize = 64 * 1024;

const TRUNCATION_MARKER: &str = "[The file is cut here. The rest is left out.]";

/// Converts line endings to `\n`, trims trailing white space, and truncates to [`MAX_TEXT_BYTES`] with a marker.
///
/// # Errors
/// [`ExtractError::Empty`] if `text` is blank.
pub fn normalize_text(text: &str) -> Result<String> {
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.trim().is_empty() {
        return Err(ExtractError::Empty);
    }
    truncate_with_marker(&mut text, MAX_TEXT_BYTES, TRUNCATION_MARKER);
    text.truncate(text.trim_end().len());
    Ok(text)
}

/// Truncates at a line break if there is one in the second half, so that no partial row or number looks complete.
pub(crate) fn truncate_with_marker(text: &mut String, max_bytes: usize, marker: &str) {
    if text.len() <= max_bytes {
        return;
    }
    let prefix = get_prefix(text, max_bytes.saturating_sub(marker.len() + "\n\n".len()));
    let last_line_break = prefix.rfind('\n').filter(|&offset| offset >= prefix.len() / 2);
    text.truncate(last_line_break.unwrap_or(prefix.len()));
    text.extend(["\n", marker, "\n"]);
}

/// Returns the longest prefix of at most `max_bytes`.
pub(crate) fn get_prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
