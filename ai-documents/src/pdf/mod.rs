//! A PDF's text, page by page, with its form values and annotations.
//!
//! `lopdf` parses, decrypts and decodes. Content streams are interpreted here, because the libraries that do so have no
//! limit on recursive forms or on decompression.

mod font;
mod load;
mod matrix;
mod page;

use std::{fmt::Write, iter};

use lopdf::{DecompressError, Dictionary, Document, Object, ObjectId, decode_text_string};

use self::font::FontCache;
use crate::{
    MAX_TEXT_BYTES,
    deadline::Deadline,
    error::{ExtractError, Result},
};

/// The decompressed size of one stream.
const MAX_STREAM_BYTES: usize = 16 * 1024 * 1024;
const MAX_ANCESTOR_COUNT: usize = 64;

const NO_TEXT_PLACEHOLDER: &str = "[This page has no text. It may be a scan.]";
const UNREADABLE_PLACEHOLDER: &str = "[This page cannot be read.]";

pub(crate) fn extract_text(bytes: &[u8], deadline: Deadline) -> Result<String> {
    let document = load::load_document(bytes)?;
    let mut fonts = FontCache::default();
    let mut output = String::new();
    let mut page_count = 0;
    let mut has_text = false;
    let mut last_page_error = None;
    for page_id in document.page_iter() {
        page_count += 1;
        let page_text = match page::extract_page_text(&document, page_id, &mut fonts, deadline) {
            Ok(content_text) => {
                let page_text = content_text + &format_annotations(&document, page_id);
                if is_legible(&page_text) {
                    has_text = true;
                    page_text
                } else {
                    NO_TEXT_PLACEHOLDER.to_owned()
                }
            }
            Err(ExtractError::Timeout) => return Err(ExtractError::Timeout),
            Err(error) => {
                last_page_error = Some(error);
                UNREADABLE_PLACEHOLDER.to_owned()
            }
        };
        write!(output, "[Page {page_count}]\n{}\n\n", page_text.trim()).ok();
        if output.len() > MAX_TEXT_BYTES {
            break;
        }
    }
    if page_count == 0 {
        return Err(ExtractError::Corrupt);
    }
    if has_text { Ok(output) } else { Err(last_page_error.unwrap_or(ExtractError::NoTextLayer)) }
}

fn is_legible(text: &str) -> bool {
    text.chars().any(|character| !character.is_whitespace() && character != char::REPLACEMENT_CHARACTER)
}

fn classify_error(error: lopdf::Error) -> ExtractError {
    match error {
        lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }) => ExtractError::TooComplex,
        lopdf::Error::Decryption(_) | lopdf::Error::InvalidPassword => ExtractError::Encrypted,
        error => ExtractError::from_parse_error(error),
    }
}

/// Returns one line for each form value and note on the page.
fn format_annotations(document: &Document, page_id: ObjectId) -> String {
    let mut lines = String::new();
    for annotation in document.get_page_annotations(page_id).unwrap_or_default() {
        if let Some(line) = format_annotation(document, annotation) {
            lines.push('\n');
            lines.push_str(&line);
        }
        if lines.len() > MAX_TEXT_BYTES {
            break;
        }
    }
    lines
}

fn format_annotation(document: &Document, annotation: &Dictionary) -> Option<String> {
    let get_text = |key| match find_inherited(document, annotation, key)? {
        Object::Name(choice) => Some(String::from_utf8_lossy(choice).into_owned()),
        object => decode_text_string(object).ok().filter(|text| !text.trim().is_empty()),
    };
    match get_name(annotation, b"Subtype") {
        Some(b"Widget") => {
            let value = get_text(b"V")?;
            Some(format!("{}: {value}", get_text(b"T").unwrap_or_default()))
        }
        Some(b"Link" | b"Popup") => None,
        _ => Some(format!("[Note: {}]", get_text(b"Contents")?)),
    }
}

/// Looks up `key` in `node`, and then in its ancestors.
fn find_inherited<'a>(document: &'a Document, node: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
    let ancestors = iter::successors(Some(node), |node| node.get_deref(b"Parent", document).ok()?.as_dict().ok());
    ancestors.take(MAX_ANCESTOR_COUNT).find_map(|node| node.get_deref(key, document).ok())
}

/// Returns the value of `key` if it is a PDF name.
fn get_name<'a>(dictionary: &'a Dictionary, key: &[u8]) -> Option<&'a [u8]> {
    dictionary.get(key).ok()?.as_name().ok()
}
