//! Text extraction for the files that users send to an `ai-runtime` assistant.
//!
//! [`BuiltinExtractor`] reads plain text, and with the Cargo features `pdf`, `spreadsheets` and `docx`, those formats.
//! A host adds other formats, or OCR, by implementing [`TextExtractor`]. `ai-runtime` re-exports what that needs, so a
//! host does not depend on this crate directly.

#![cfg_attr(not(all(feature = "docx", feature = "pdf", feature = "spreadsheets")), allow(dead_code))]

mod builtin;
#[cfg(any(feature = "docx", feature = "spreadsheets"))]
mod container;
mod deadline;
mod document;
#[cfg(feature = "docx")]
mod docx;
mod error;
mod extractor;
#[cfg(feature = "pdf")]
mod pdf;
mod plain_text;
#[cfg(feature = "spreadsheets")]
mod spreadsheet;
#[cfg(any(feature = "docx", feature = "pdf"))]
mod symbol_fonts;
mod text;
#[cfg(any(feature = "docx", feature = "spreadsheets"))]
mod xml;

pub use self::{
    builtin::BuiltinExtractor,
    deadline::EXTRACTION_TIMEOUT,
    document::Document,
    error::ExtractError,
    extractor::TextExtractor,
    text::{MAX_TEXT_BYTES, normalize_text},
};
