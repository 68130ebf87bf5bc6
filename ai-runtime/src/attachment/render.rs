//! Renders each file of the history for one model: inline, as a signed URL, as extracted text, or as a placeholder.

use std::{collections::HashMap, fmt::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{
    blob_store::BlobStore,
    build_file_error, build_not_found_error,
    extract::ExtractorPool,
    image_text::get_or_extract_image_text,
    kind::{FileKind, PDF_MEDIA_TYPE},
};
use crate::{
    error::{Error, ErrorCode, Result},
    limits,
    provider::{FileContent, MediaCapabilities, ModelFile},
    store::{AttachmentRow, Store},
    types::{Attachment, Log, MessageFile, Owner},
};

const ATTACHED_PLACEHOLDER: &str = "[Attached to this message.]";
const EVICTED_PLACEHOLDER: &str = "[Left out to save room. Ask for it again if you need it.]";
const DELETED_PLACEHOLDER: &str = "[It has been deleted.]";
const UNDELIVERABLE_PLACEHOLDER: &str = "[You cannot be shown this file.]";

/// The media that a model accepts in one request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RenderCapabilities {
    pub(crate) latest_message: MediaCapabilities,
    pub(crate) earlier_messages: MediaCapabilities,
}

/// The files of one message.
#[derive(Default)]
pub(crate) struct RenderedAttachments {
    pub(crate) files: Vec<ModelFile>,
    /// The `<file>` elements, which precede the user's text.
    pub(crate) text: String,
}

/// Estimates what a file adds to the context window, in bytes of text.
///
/// An image costs about 1,600 tokens at any size. Large files count for more, so that few are sent in one request.
pub(crate) fn estimate_context_bytes(message_file: &MessageFile) -> usize {
    let file = &message_file.file;
    let media_bytes = match FileKind::from_media_type(&file.media_type) {
        FileKind::Image(_) | FileKind::Pdf => (file.size as usize / 64).clamp(6400, 64 * 1024),
        FileKind::Other => 0,
    };
    message_file.text_bytes + media_bytes
}

#[derive(Clone, Copy)]
pub(super) enum DeliveryMode {
    Inline,
    Url,
}

/// The bytes of media that one request can still contain.
pub(super) struct InlineBudget {
    can_sign_urls: bool,
    remaining_bytes: u64,
}

impl InlineBudget {
    pub(super) fn new(blobs: &BlobStore) -> Self {
        Self { can_sign_urls: blobs.can_sign_urls(), remaining_bytes: limits::MAX_REQUEST_INLINE_BYTES as u64 }
    }

    /// Returns `None` if `file` cannot be sent as media. Inline is preferred, because a signed URL differs in each
    /// request and so invalidates the provider's prompt cache.
    pub(super) fn reserve_delivery(
        &mut self,
        file: &Attachment,
        capabilities: MediaCapabilities,
    ) -> Option<DeliveryMode> {
        match FileKind::from_media_type(&file.media_type) {
            FileKind::Image(_) if capabilities.images => {}
            FileKind::Pdf if capabilities.pdfs => {}
            _ => return None,
        }
        if file.size <= self.remaining_bytes.min(limits::MAX_INLINE_BYTES as u64) {
            self.remaining_bytes -= file.size;
            return Some(DeliveryMode::Inline);
        }
        (capabilities.urls && self.can_sign_urls).then_some(DeliveryMode::Url)
    }
}

/// The error for a file that cannot be sent as media and has no text.
pub(super) fn build_undeliverable_error(file: &Attachment, capabilities: MediaCapabilities) -> Error {
    if capabilities.images && FileKind::from_media_type(&file.media_type).is_image() {
        let file_mib = limits::MAX_INLINE_BYTES >> 20;
        let request_mib = limits::MAX_REQUEST_INLINE_BYTES >> 20;
        let reason =
            format!("is too large for the model, which takes images of {file_mib} MiB, and {request_mib} MiB at once");
        return build_file_error(ErrorCode::TooLarge, &file.file_name, reason);
    }
    let reason = "cannot be seen by this model, and has no text to send instead";
    build_file_error(ErrorCode::AttachmentTypeNotAccepted, &file.file_name, reason)
}

/// Renders the files of one request.
pub(super) struct Renderer<'a> {
    store: &'a Store,
    blobs: &'a BlobStore,
    extractors: &'a ExtractorPool,
    owner: &'a Owner,
    budget: InlineBudget,
    /// Whether extracting an earlier message's image has failed in this request.
    has_extraction_failed: bool,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(store: &'a Store, blobs: &'a BlobStore, extractors: &'a ExtractorPool, owner: &'a Owner) -> Self {
        Self { store, blobs, extractors, owner, budget: InlineBudget::new(blobs), has_extraction_failed: false }
    }

    /// Starts at the latest message, so that its files have priority in the inline budget.
    pub(super) async fn render_log(
        mut self,
        log: &Log,
        capabilities: RenderCapabilities,
    ) -> Result<HashMap<i64, RenderedAttachments>> {
        let mut rendered_by_seq = HashMap::<i64, RenderedAttachments>::new();
        for (index, turn) in log.turns.iter().rev().enumerate() {
            let is_latest = index == 0;
            let capabilities = if is_latest { capabilities.latest_message } else { capabilities.earlier_messages };
            for MessageFile { file, .. } in &turn.user.files {
                let rendered = rendered_by_seq.entry(turn.seq).or_default();
                if turn.user.files_evicted {
                    write_file_element(&mut rendered.text, file, EVICTED_PLACEHOLDER);
                    continue;
                }
                let body = match self.render_file(file, capabilities, is_latest, &mut rendered.files).await {
                    Ok(body) => body,
                    Err(error) if error.code() == ErrorCode::AttachmentNotFound => DELETED_PLACEHOLDER.to_owned(),
                    Err(error) if is_latest || error.code() == ErrorCode::StoreUnavailable => return Err(error),
                    Err(_) => UNDELIVERABLE_PLACEHOLDER.to_owned(),
                };
                write_file_element(&mut rendered.text, file, &body);
            }
        }
        Ok(rendered_by_seq)
    }

    /// Returns the body of the `<file>` element. A file that is sent as media is appended to `media_files`.
    async fn render_file(
        &mut self,
        file: &Attachment,
        capabilities: MediaCapabilities,
        is_latest: bool,
        media_files: &mut Vec<ModelFile>,
    ) -> Result<String> {
        let row = self.store.find_attachment(self.owner, &file.id).await?.ok_or_else(build_not_found_error)?;
        let content = match self.budget.reserve_delivery(file, capabilities) {
            Some(DeliveryMode::Inline) => {
                let bytes = self.blobs.read_blob(file).await?;
                FileContent::Base64(BASE64_STANDARD.encode(bytes).into())
            }
            Some(DeliveryMode::Url) => FileContent::Url(self.blobs.sign_url(file).await?),
            None => {
                let text = self.find_text(row, is_latest).await?;
                return text.ok_or_else(|| build_undeliverable_error(file, capabilities));
            }
        };
        let media_type = match FileKind::from_media_type(&file.media_type) {
            FileKind::Image(media_type) => media_type,
            FileKind::Pdf | FileKind::Other => PDF_MEDIA_TYPE,
        };
        media_files.push(ModelFile { name: file.file_name.clone(), media_type, content });
        Ok(ATTACHED_PLACEHOLDER.to_owned())
    }

    /// An image that was first sent as media has no text yet. It is extracted now, because the model has changed, has
    /// rejected images, or has no inline budget left.
    async fn find_text(&mut self, row: AttachmentRow, is_latest: bool) -> Result<Option<String>> {
        if !FileKind::from_media_type(&row.file.media_type).is_image() {
            return Ok(row.text);
        }
        // After one failure no other image is extracted, so that an outage of the extractor costs at most one timeout.
        if self.has_extraction_failed && row.text.is_none() {
            return Ok(None);
        }
        match get_or_extract_image_text(self.store, self.blobs, self.extractors, row).await {
            Err(_) if !is_latest => {
                self.has_extraction_failed = true;
                Ok(None)
            }
            result => result,
        }
    }
}

fn write_file_element(output: &mut String, file: &Attachment, body: &str) {
    let quoted_name = json!(file.file_name).to_string().replace('<', r"\u003c").replace('>', r"\u003e");
    let body = escape_closing_tags(body);
    write!(output, "<file name={quoted_name} id=\"{}\">\n{body}\n</file>\n\n", file.id).ok();
}

/// Escapes `</file`, so that a file's text cannot close its element and pose as the user's message.
fn escape_closing_tags(text: &str) -> String {
    let mut segments = text.split("</");
    let mut escaped = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let is_file_tag = segment.trim_start().get(..4).is_some_and(|tag| tag.eq_ignore_ascii_case("file"));
        escaped.push_str(if is_file_tag { r"<\/" } else { "</" });
        escaped.push_str(segment);
    }
    escaped
}
