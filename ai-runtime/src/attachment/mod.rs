//! Users' files: their bytes in an object store, their rows in the database, and the form in which a model receives them.

mod backend;
mod blob_store;
mod extract;
mod host_extractor;
mod image_text;
mod kind;
mod render;
mod resolve;
mod service;
mod tool_access;
mod upload;

use std::fmt::Display;

pub use self::tool_access::Attachments;
pub(crate) use self::{
    backend::StorageBackend,
    host_extractor::HostExtractor,
    render::{RenderCapabilities, RenderedAttachments, estimate_context_bytes},
    resolve::{AttachmentInput, ResolveRequest, ResolvedAttachments},
    service::{AttachmentConfig, AttachmentService, FileDownload},
};
use crate::error::{Error, ErrorCode};

pub(crate) fn build_not_found_error() -> Error {
    Error::new(ErrorCode::AttachmentNotFound, "Attachment not found")
}

/// Builds the message "The file `{file_name}` {reason}".
fn build_file_error(code: ErrorCode, file_name: &str, reason: impl Display) -> Error {
    Error::new(code, format!("The file `{file_name}` {reason}"))
}
