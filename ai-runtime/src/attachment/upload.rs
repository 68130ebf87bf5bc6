//! Writing and removing a file's row and blob, in an order that a crash cannot leave inconsistent.

use std::{slice, time::Duration};

use axum::body::Bytes;
use futures_util::{Stream, StreamExt};
use jiff::Timestamp;

use super::{blob_store::BlobStore, build_file_error, build_not_found_error, kind};
use crate::{
    error::{Error, ErrorCode, Result},
    limits,
    store::{Store, UploadOutcome},
    types::{Attachment, Clock, Owner, new_id},
};

const UPLOAD_TIMEOUT: Duration = Duration::from_mins(30);

pub(super) struct NewUpload<'a> {
    pub(super) owner: &'a Owner,
    /// As the client sent it.
    pub(super) file_name: &'a str,
    /// The client's upper bound for the size.
    pub(super) declared_size: Option<u64>,
    /// The hash of the name and content, for a file that is embedded in a message.
    pub(super) digest: Option<String>,
}

pub(super) struct Uploader<'a> {
    store: &'a Store,
    blobs: &'a BlobStore,
    clock: &'a Clock,
    quota_bytes: u64,
}

impl<'a> Uploader<'a> {
    pub(super) fn new(store: &'a Store, blobs: &'a BlobStore, clock: &'a Clock, quota_bytes: u64) -> Self {
        Self { store, blobs, clock, quota_bytes }
    }

    /// Inserts the row before the blob, so that the quota counts uploads in flight and the sweeper finds the blob
    /// after a crash.
    pub(super) async fn upload_file(
        &self,
        upload: NewUpload<'_>,
        chunks: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Attachment> {
        let max_size = limits::MAX_UPLOAD_BYTES as u64;
        let mut file = Attachment {
            id: new_id("att"),
            file_name: kind::sanitize_file_name(upload.file_name),
            media_type: String::new(),
            size: upload.declared_size.unwrap_or(max_size).min(max_size),
        };
        self.store.reserve_attachment(upload.owner, &file, self.clock.compute_deadline(2 * UPLOAD_TIMEOUT)).await?;
        if let Err(error) = self.complete_upload(upload, &mut file, chunks).await {
            self.abort_upload(&file).await.ok();
            return Err(error);
        }
        Ok(file)
    }

    async fn complete_upload(
        &self,
        upload: NewUpload<'_>,
        file: &mut Attachment,
        chunks: impl Stream<Item = Result<Bytes>>,
    ) -> Result<()> {
        if self.store.get_attachment_quota_usage(upload.owner).await? > self.quota_bytes {
            let quota_mib = self.quota_bytes >> 20;
            let reason = format!("would take your files past the limit of {quota_mib} MiB: delete some conversations");
            return Err(build_file_error(ErrorCode::TooLarge, &file.file_name, reason));
        }
        self.write_content(file, chunks).await?;
        let expires_at = self.clock.compute_deadline(limits::UNATTACHED_FILE_TTL);
        match self.store.complete_attachment(file, upload.digest, expires_at).await? {
            UploadOutcome::Completed => Ok(()),
            UploadOutcome::Discarded => Err(build_not_found_error()),
        }
    }

    async fn abort_upload(&self, file: &Attachment) -> Result<()> {
        // The blob is deleted directly, because an erasure may have removed the row during the upload.
        self.blobs.delete_blobs(slice::from_ref(&file.id)).await.ok();
        self.store.discard_attachment(&file.id).await?;
        remove_due_files(self.store, self.blobs, Timestamp::UNIX_EPOCH).await
    }

    /// Writes the blob, and sets the `media_type` and `size` of `file` from its content.
    async fn write_content(&self, file: &mut Attachment, chunks: impl Stream<Item = Result<Bytes>>) -> Result<()> {
        let file_name = &file.file_name;
        let mut header = Vec::new();
        let mut size = 0;
        let counted_chunks = apply_upload_timeout(chunks, file_name).map(|chunk| {
            let chunk = chunk?;
            header.extend(chunk.iter().take(kind::HEADER_BYTES - header.len()));
            size += chunk.len();
            if size > limits::MAX_UPLOAD_BYTES {
                return Err(Error::too_large(&format!("The file `{file_name}`"), limits::MAX_UPLOAD_BYTES));
            }
            Ok(chunk)
        });
        self.blobs.write_blob(&file.id, counted_chunks).await?;
        if size == 0 {
            return Err(build_file_error(ErrorCode::ValidationError, file_name, "is empty"));
        }
        file.media_type = kind::detect_media_type(file_name, &header).to_owned();
        file.size = size as u64;
        Ok(())
    }
}

/// Ends `chunks` with an error if it has not ended within [`UPLOAD_TIMEOUT`].
fn apply_upload_timeout(
    chunks: impl Stream<Item = Result<Bytes>>,
    file_name: &str,
) -> impl Stream<Item = Result<Bytes>> {
    let deadline = tokio::time::Instant::now() + UPLOAD_TIMEOUT;
    let timeout_error = std::iter::once_with(move || {
        let is_expired = tokio::time::Instant::now() >= deadline;
        is_expired.then(|| Err(build_file_error(ErrorCode::ValidationError, file_name, "took too long to arrive")))
    });
    chunks.take_until(tokio::time::sleep_until(deadline)).chain(futures_util::stream::iter(timeout_error.flatten()))
}

/// Removes every file that is due by `due_by`. A row is deleted after its blob, so the next sweep completes a removal
/// that a crash interrupted.
pub(super) async fn remove_due_files(store: &Store, blobs: &BlobStore, due_by: Timestamp) -> Result<()> {
    loop {
        let ids = store.mark_attachments_for_deletion(due_by).await?;
        if ids.is_empty() {
            return Ok(());
        }
        blobs.delete_blobs(&ids).await?;
        store.delete_attachments(ids).await?;
    }
}
