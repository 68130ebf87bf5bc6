//! Reads the Postgres log file backwards, and masks passwords.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use ai_runtime::__private::truncate_text;
use serde::Serialize;

use super::inspect::MAX_PAGE_BYTES;

/// Maximum number of bytes that one request scans.
const WINDOW_BYTES: u64 = 8 * 1024 * 1024;
const MAX_LINE_BYTES: usize = 1000;
/// JSON escaping expands one byte to at most six, as in `\u0000`.
const MAX_ESCAPED_LINE_BYTES: usize = 6 * MAX_LINE_BYTES;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LogPage {
    /// Newest first.
    items: Vec<String>,
    /// The file offset before which the next page ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// Returns up to `limit` lines before `end_offset` that contain every word of `search`.
///
/// `search` is matched against the masked line, so it cannot be used to guess a password.
pub(super) fn read_page(path: &Path, end_offset: Option<u64>, search: &str, limit: usize) -> io::Result<LogPage> {
    let file = File::open(path)?;
    let mut end_offset = file.metadata()?.len().min(end_offset.unwrap_or(u64::MAX));
    let window = read_window(file, end_offset)?;

    let search = search.to_lowercase();
    let mut items = Vec::new();
    let mut page_bytes = 0;
    let mut raw_lines = window.split_inclusive(|&byte| byte == b'\n').rev().peekable();
    while let Some(raw_line) = raw_lines.next() {
        if items.len() == limit || page_bytes > MAX_PAGE_BYTES - MAX_ESCAPED_LINE_BYTES {
            break;
        }
        end_offset -= raw_line.len() as u64;
        let line = mask_line(raw_line, raw_lines.peek().copied());
        let lowercase_line = line.to_lowercase();
        if !line.is_empty() && search.split_whitespace().all(|word| lowercase_line.contains(word)) {
            let item = truncate_text(&line, MAX_LINE_BYTES);
            page_bytes += item.escape_debug().count() + "\"\",".len();
            items.push(item);
        }
    }
    Ok(LogPage { items, next_cursor: (end_offset > 0).then(|| end_offset.to_string()) })
}

/// Reads up to [`WINDOW_BYTES`] before `end_offset`. The first line can be partial, so it is left for the next window,
/// unless it fills this one.
fn read_window(mut file: File, end_offset: u64) -> io::Result<Vec<u8>> {
    let start_offset = file.seek(SeekFrom::Start(end_offset.saturating_sub(WINDOW_BYTES)))?;
    let mut window = Vec::new();
    file.take(end_offset - start_offset).read_to_end(&mut window)?;
    if start_offset > 0
        && let Some(newline_index) = window.iter().position(|&byte| byte == b'\n')
        && newline_index + 1 < window.len()
    {
        window.drain(..=newline_index);
    }
    Ok(window)
}

/// Postgres indents a statement's continuation lines with a tab, so a password can be on the line after its keyword.
fn mask_line(line: &[u8], previous_line: Option<&[u8]>) -> String {
    let follows_password_keyword =
        previous_line.is_some_and(|line| line.trim_ascii_end().to_ascii_lowercase().ends_with(b"password"));
    if follows_password_keyword && line.starts_with(b"\t") {
        return "\t***".to_owned();
    }
    mask_passwords(String::from_utf8_lossy(line).trim_end())
}

/// Replaces everything from the first password in a statement or a connection string to the end of `text` with `***`.
pub(super) fn mask_passwords(text: &str) -> String {
    let lowercase_text = text.to_ascii_lowercase();
    let offsets = [find_password_value(&lowercase_text), find_url_credentials(&lowercase_text)];
    match offsets.into_iter().flatten().min() {
        Some(offset) => format!("{} ***", &text[..offset]),
        None => text.to_owned(),
    }
}

/// Returns the offset after the first `password` that is followed by a value.
fn find_password_value(text: &str) -> Option<usize> {
    text.match_indices("password").map(|(offset, keyword)| offset + keyword.len()).find(|&offset| {
        let value = text[offset..].trim_start();
        ["'", "e'", "=", "$"].iter().any(|prefix| value.starts_with(prefix))
    })
}

/// Returns the offset of the first URL authority that contains `user:password@`.
fn find_url_credentials(text: &str) -> Option<usize> {
    let is_authority_end = |character: char| character.is_whitespace() || character == '/';
    text.match_indices("://").map(|(offset, separator)| offset + separator.len()).find(|&offset| {
        let authority = text[offset..].split(is_authority_end).next().unwrap_or_default();
        authority.split_once('@').is_some_and(|(user_info, _)| user_info.contains(':'))
    })
}
