//! Resolves the files of a new message: each is found or stored, validated and extracted before the message is saved.

use ai_documents::ExtractError;
use aws_lc_rs::digest::{Context, SHA256};
use axum::body::Bytes;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::stream;

use super::{
    blob_store::BlobStore,
    build_file_error, build_not_found_error,
    extract::{ExtractionFailure, ExtractorPool},
    image_text::get_or_extract_image_text,
    kind::{self, FileKind},
    render::{InlineBudget, build_undeliverable_error},
    upload::{NewUpload, Uploader},
};
use crate::{
    error::{Error, ErrorCode, Result},
    limits,
    provider::MediaCapabilities,
    store::{AttachmentRow, Store},
    types::{Attachment, MessageFile, Owner},
};

/// A file as a request specifies it.
#[derive(Clone)]
pub(crate) enum AttachmentInput {
    /// An earlier upload.
    Stored { id: String, from_attachment_ids: bool },
    /// A file that is embedded in the message.
    Bytes { name: String, bytes: Bytes },
}

pub(crate) struct ResolveRequest<'a> {
    pub(crate) owner: &'a Owner,
    /// The agent's `accepts`.
    pub(crate) accepted_kinds: &'a [&'a str],
    pub(crate) capabilities: MediaCapabilities,
    pub(crate) inputs: Vec<AttachmentInput>,
    /// Whether the message replaces an earlier one. If so, an unknown id goes to `missing_ids` and is not an error.
    pub(crate) replaces_message: bool,
}

#[derive(Default)]
pub(crate) struct ResolvedAttachments {
    pub(crate) files: Vec<MessageFile>,
    /// The ids that match no file. Each is valid only if the replaced message had that file before it was deleted.
    pub(crate) missing_ids: Vec<String>,
}

pub(super) struct Resolver<'a> {
    store: &'a Store,
    blobs: &'a BlobStore,
    extractors: &'a ExtractorPool,
    uploader: Uploader<'a>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        store: &'a Store,
        blobs: &'a BlobStore,
        extractors: &'a ExtractorPool,
        uploader: Uploader<'a>,
    ) -> Self {
        Self { store, blobs, extractors, uploader }
    }

    pub(super) async fn resolve_attachments(&self, request: ResolveRequest<'_>) -> Result<ResolvedAttachments> {
        let ResolveRequest { owner, accepted_kinds, capabilities, inputs, replaces_message } = request;
        if inputs.len() > limits::MAX_FILES_PER_MESSAGE {
            let message = format!("A message can have {} files", limits::MAX_FILES_PER_MESSAGE);
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        let mut resolved = ResolvedAttachments::default();
        let mut budget = InlineBudget::new(self.blobs);
        for input in inputs {
            let from_attachment_ids = matches!(input, AttachmentInput::Stored { from_attachment_ids: true, .. });
            let AttachmentRow { file, text } = match input {
                AttachmentInput::Stored { id, .. } => match self.store.find_attachment(owner, &id).await? {
                    Some(row) => row,
                    None if replaces_message => {
                        resolved.missing_ids.push(id);
                        continue;
                    }
                    None => return Err(build_not_found_error()),
                },
                AttachmentInput::Bytes { name, bytes } => {
                    self.store_embedded_file(owner, accepted_kinds, &name, bytes).await?
                }
            };
            if resolved.files.iter().any(|earlier| earlier.file.id == file.id) {
                continue;
            }
            check_kind_accepted(accepted_kinds, &file.file_name, FileKind::from_media_type(&file.media_type))?;
            let text = self.resolve_text(&file, text, &mut budget, capabilities).await?;
            resolved.files.push(MessageFile { file, text_bytes: text.len(), from_attachment_ids });
        }
        Ok(resolved)
    }

    /// Deduplicates by digest, because a client posts the same file again when it regenerates or retries.
    async fn store_embedded_file(
        &self,
        owner: &Owner,
        accepted_kinds: &[&str],
        raw_name: &str,
        content: Bytes,
    ) -> Result<AttachmentRow> {
        let file_name = kind::sanitize_file_name(raw_name);
        let header = &content[..content.len().min(kind::HEADER_BYTES)];
        let media_type = kind::detect_media_type(&file_name, header);
        check_kind_accepted(accepted_kinds, &file_name, FileKind::from_media_type(media_type))?;

        let digest = compute_digest(file_name, content.clone()).await?;
        if let Some(duplicate) = self.store.find_attachment_by_digest(owner, &digest).await? {
            return Ok(duplicate);
        }
        let declared_size = Some(content.len() as u64);
        let upload = NewUpload { owner, file_name: raw_name, declared_size, digest: Some(digest) };
        let file = self.uploader.upload_file(upload, stream::iter([Ok(content)])).await?;
        Ok(AttachmentRow { file, text: None })
    }

    /// Returns the text that can be sent in place of `file`. It is empty only if the file itself can be sent as media.
    async fn resolve_text(
        &self,
        file: &Attachment,
        stored_text: Option<String>,
        budget: &mut InlineBudget,
        capabilities: MediaCapabilities,
    ) -> Result<String> {
        let is_sent_as_media = budget.reserve_delivery(file, capabilities).is_some();
        if !FileKind::from_media_type(&file.media_type).is_image() {
            return match stored_text {
                Some(text) => Ok(text),
                None => self.extract_and_save_text(file, is_sent_as_media).await,
            };
        }
        if is_sent_as_media {
            return Ok(stored_text.unwrap_or_default());
        }
        let image = AttachmentRow { file: file.clone(), text: stored_text };
        let text = get_or_extract_image_text(self.store, self.blobs, self.extractors, image).await?;
        text.ok_or_else(|| build_undeliverable_error(file, capabilities))
    }

    /// A PDF that is sent as media needs no text, so only an encrypted or corrupt one is rejected.
    async fn extract_and_save_text(&self, file: &Attachment, is_sent_as_media: bool) -> Result<String> {
        match self.extractors.extract_text(self.blobs, file).await {
            Ok(text) => {
                self.store.save_attachment_text(&file.id, &text).await?;
                Ok(text)
            }
            Err(ExtractionFailure::Extractor(error))
                if is_sent_as_media && !matches!(error, ExtractError::Encrypted | ExtractError::Corrupt) =>
            {
                Ok(String::new())
            }
            Err(failure) => Err(failure.into_error(file)),
        }
    }
}

async fn compute_digest(file_name: String, content: Bytes) -> Result<String> {
    let hash_task = tokio::task::spawn_blocking(move || {
        let mut hasher = Context::new(&SHA256);
        hasher.update(file_name.as_bytes());
        hasher.update(b"/");
        hasher.update(&content);
        BASE64_STANDARD.encode(hasher.finish())
    });
    hash_task.await.map_err(Error::internal)
}

fn check_kind_accepted(accepted_kinds: &[&str], file_name: &str, kind: FileKind) -> Result<()> {
    let kind_name = kind.as_str();
    if accepted_kinds.contains(&kind_name) {
        return Ok(());
    }
    let reason = if accepted_kinds.is_empty() {
        "cannot be sent: this agent takes no files".to_owned()
    } else {
        format!("is of the kind `{kind_name}`, and this agent takes only `{}`", accepted_kinds.join("` and `"))
    };
    Err(build_file_error(ErrorCode::AttachmentTypeNotAccepted, file_name, reason))
}
