//! The entry point for every operation on attachments.

use std::{collections::HashMap, sync::Arc};

use axum::body::Bytes;
use futures_util::{Stream, stream::BoxStream};
use jiff::Timestamp;

use super::{
    Attachments, HostExtractor, RenderCapabilities, RenderedAttachments, ResolveRequest, ResolvedAttachments,
    StorageBackend,
    blob_store::BlobStore,
    build_not_found_error,
    extract::ExtractorPool,
    render::Renderer,
    resolve::Resolver,
    upload::{self, NewUpload, Uploader},
};
use crate::{
    error::Result,
    store::Store,
    types::{Attachment, Clock, Log, Owner},
};

pub(crate) struct AttachmentConfig {
    pub(crate) backend: StorageBackend,
    /// The maximum total size of one user's files.
    pub(crate) quota_bytes: u64,
    pub(crate) text_extractor: Option<HostExtractor>,
}

pub(crate) struct FileDownload {
    pub(crate) file: Attachment,
    pub(crate) chunks: BoxStream<'static, Result<Bytes>>,
}

pub(crate) struct AttachmentService {
    store: Arc<Store>,
    blobs: BlobStore,
    extractors: ExtractorPool,
    quota_bytes: u64,
    clock: Clock,
}

impl AttachmentService {
    pub(crate) fn new(store: Arc<Store>, config: AttachmentConfig, clock: Clock) -> Self {
        Self {
            store,
            blobs: BlobStore::new(config.backend),
            extractors: ExtractorPool::new(config.text_extractor),
            quota_bytes: config.quota_bytes,
            clock,
        }
    }

    /// Streams a file into storage. `declared_size` is the client's upper bound for its size, if it sent one.
    pub(crate) async fn upload_file(
        &self,
        owner: &Owner,
        file_name: &str,
        declared_size: Option<u64>,
        chunks: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Attachment> {
        let upload = NewUpload { owner, file_name, declared_size, digest: None };
        self.create_uploader().upload_file(upload, chunks).await
    }

    pub(crate) async fn download_file(&self, owner: &Owner, id: &str) -> Result<FileDownload> {
        let row = self.store.find_attachment(owner, id).await?.ok_or_else(build_not_found_error)?;
        let chunks = self.blobs.stream_blob(&row.file).await?;
        Ok(FileDownload { file: row.file, chunks })
    }

    pub(crate) async fn delete_file(&self, owner: &Owner, id: &str) -> Result<()> {
        self.store.find_attachment(owner, id).await?.ok_or_else(build_not_found_error)?;
        self.store.discard_attachment(id).await?;
        self.remove_discarded_files().await
    }

    /// Removes the files that were deleted, directly or with their conversation or owner.
    pub(crate) async fn remove_discarded_files(&self) -> Result<()> {
        upload::remove_due_files(&self.store, &self.blobs, Timestamp::UNIX_EPOCH).await
    }

    /// Removes the discarded files, and the unlinked files whose TTL has expired.
    pub(crate) async fn remove_expired_files(&self) -> Result<()> {
        upload::remove_due_files(&self.store, &self.blobs, self.clock.now()).await
    }

    /// Finds or stores each file of a new message, validates it and extracts its text.
    pub(crate) async fn resolve_attachments(&self, request: ResolveRequest<'_>) -> Result<ResolvedAttachments> {
        let resolver = Resolver::new(&self.store, &self.blobs, &self.extractors, self.create_uploader());
        resolver.resolve_attachments(request).await
    }

    /// Renders the files of `log` for one model, keyed by the sequence number of their message.
    ///
    /// Fails if a file of the latest message cannot be sent to the model in any form.
    pub(crate) async fn render_attachments(
        &self,
        owner: &Owner,
        log: &Log,
        capabilities: RenderCapabilities,
    ) -> Result<HashMap<i64, RenderedAttachments>> {
        Renderer::new(&self.store, &self.blobs, &self.extractors, owner).render_log(log, capabilities).await
    }

    /// Builds the [`Attachments`] for a tool: the files of the conversation, if any, followed by `unlinked_files`.
    ///
    /// The files are listed eagerly, because a tool that has a transaction must not wait for a second connection.
    pub(crate) async fn build_tool_attachments(
        &self,
        owner: &Owner,
        conversation_id: Option<&str>,
        unlinked_files: &[Attachment],
    ) -> Result<Attachments> {
        let mut files = match conversation_id {
            Some(id) if self.store.is_open() => self.store.list_conversation_attachments(owner, id).await?,
            _ => Vec::new(),
        };
        files.extend_from_slice(unlinked_files);
        Ok(Attachments::new(files, self.blobs.clone(), self.extractors.clone()))
    }

    fn create_uploader(&self) -> Uploader<'_> {
        Uploader::new(&self.store, &self.blobs, &self.clock, self.quota_bytes)
    }
}
