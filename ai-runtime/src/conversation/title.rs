use crate::{
    error::{Error, Result},
    types::truncate_text,
};

const MAX_DERIVED_TITLE_BYTES: usize = 80;
const MAX_TITLE_BYTES: usize = 500;

/// Derives a title from the text of a message.
pub(super) fn derive_title(text: &str) -> String {
    let prefix = truncate_text(text.trim_start(), 4 * MAX_DERIVED_TITLE_BYTES);
    truncate_text(&collapse_whitespace(&prefix), MAX_DERIVED_TITLE_BYTES)
}

/// Normalises and validates a title that a user has chosen.
pub(super) fn parse_title(text: &str) -> Result<String> {
    let title = collapse_whitespace(text);
    if !(1..=MAX_TITLE_BYTES).contains(&title.len()) {
        return Err(Error::invalid(format!("`title` must be 1 to {MAX_TITLE_BYTES} bytes")));
    }
    Ok(title)
}

fn collapse_whitespace(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
