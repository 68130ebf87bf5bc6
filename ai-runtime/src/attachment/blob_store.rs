//! The content of each file, stored under its id. No part of a path comes from a user.

use std::{
    fmt::Display,
    io::SeekFrom,
    pin::pin,
    sync::{Arc, OnceLock},
};

use axum::body::Bytes;
use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use object_store::{ObjectStore, ObjectStoreExt, buffered::BufWriter, local::LocalFileSystem, path::Path};
use tokio::{
    fs::File,
    io::{AsyncSeekExt, AsyncWriteExt},
    sync::Semaphore,
};
use tokio_util::io::ReaderStream;

use super::{StorageBackend, build_file_error};
use crate::{
    error::{Error, ErrorCode, Result},
    store::create_private_directory,
    types::Attachment,
};

const LOCAL_PART_BYTES: usize = 256 * 1024;
/// The minimum part size of an S3 multipart upload.
const REMOTE_PART_BYTES: usize = 5 * 1024 * 1024;
/// Each remote upload buffers parts of [`REMOTE_PART_BYTES`].
const MAX_CONCURRENT_REMOTE_UPLOADS: usize = 3;

#[derive(Clone)]
pub(super) struct BlobStore {
    state: Arc<BlobStoreState>,
}

struct BlobStoreState {
    backend: StorageBackend,
    /// Initialized on first use, so that a host without uploads gets no directory.
    directory_store: OnceLock<Arc<dyn ObjectStore>>,
    remote_upload_permits: Semaphore,
}

impl BlobStore {
    pub(super) fn new(backend: StorageBackend) -> Self {
        let state = BlobStoreState {
            backend,
            directory_store: OnceLock::new(),
            remote_upload_permits: Semaphore::new(MAX_CONCURRENT_REMOTE_UPLOADS),
        };
        Self { state: Arc::new(state) }
    }

    /// After an error, no partial blob remains.
    pub(super) async fn write_blob(&self, id: &str, chunks: impl Stream<Item = Result<Bytes>>) -> Result<()> {
        if matches!(self.state.backend, StorageBackend::Directory(_)) {
            return self.write_in_parts(id, chunks, LOCAL_PART_BYTES).await;
        }
        // Spool first, so that a slow client occupies neither a part buffer nor an upload permit.
        let spool_file = spool_to_temporary_file(chunks).await?;
        let _permit = self.state.remote_upload_permits.acquire().await;
        let spooled_chunks = ReaderStream::with_capacity(spool_file, LOCAL_PART_BYTES).map_err(report_storage_error);
        self.write_in_parts(id, spooled_chunks, REMOTE_PART_BYTES).await
    }

    pub(super) async fn stream_blob(&self, file: &Attachment) -> Result<BoxStream<'static, Result<Bytes>>> {
        let path = self.build_path(&file.id);
        let object = self.get_object_store()?.get(&path).await.map_err(|error| convert_read_error(file, error))?;
        Ok(object.into_stream().map_err(report_storage_error).boxed())
    }

    pub(super) async fn read_blob(&self, file: &Attachment) -> Result<Bytes> {
        self.read_prefix(file, file.size).await
    }

    pub(super) async fn read_prefix(&self, file: &Attachment, max_bytes: u64) -> Result<Bytes> {
        let path = self.build_path(&file.id);
        let byte_range = 0..max_bytes.min(file.size);
        self.get_object_store()?.get_range(&path, byte_range).await.map_err(|error| convert_read_error(file, error))
    }

    pub(super) fn can_sign_urls(&self) -> bool {
        matches!(self.state.backend, StorageBackend::Store { signer: Some(_), .. })
    }

    pub(super) async fn sign_url(&self, file: &Attachment) -> Result<String> {
        let StorageBackend::Store { signer: Some(signer), .. } = &self.state.backend else {
            return Err(Error::internal("the storage backend cannot sign URLs"));
        };
        let url = signer(self.build_path(&file.id)).await.map_err(report_storage_error)?;
        Ok(url.into())
    }

    /// A blob that does not exist is not an error.
    pub(super) async fn delete_blobs(&self, ids: &[String]) -> Result<()> {
        let paths: Vec<_> = ids.iter().map(|id| Ok(self.build_path(id))).collect();
        let mut delete_results = self.get_object_store()?.delete_stream(stream::iter(paths).boxed());
        while let Some(result) = delete_results.next().await {
            match result {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(report_storage_error(error)),
            }
        }
        Ok(())
    }

    async fn write_in_parts(
        &self,
        id: &str,
        chunks: impl Stream<Item = Result<Bytes>>,
        part_bytes: usize,
    ) -> Result<()> {
        let store = self.get_object_store()?.clone();
        let mut writer = BufWriter::with_capacity(store, self.build_path(id), part_bytes).with_max_concurrency(1);
        if let Err(error) = copy_chunks(chunks, &mut writer).await {
            writer.abort().await.ok();
            return Err(error);
        }
        writer.shutdown().await.map_err(report_storage_error)
    }

    fn get_object_store(&self) -> Result<&Arc<dyn ObjectStore>> {
        let directory = match &self.state.backend {
            StorageBackend::Store { store, .. } => return Ok(store),
            StorageBackend::Directory(directory) => directory,
        };
        if let Some(store) = self.state.directory_store.get() {
            return Ok(store);
        }
        create_private_directory(directory).map_err(report_storage_error)?;
        let store = LocalFileSystem::new_with_prefix(directory).map_err(report_storage_error)?.with_fsync(true);
        Ok(self.state.directory_store.get_or_init(|| Arc::new(store)))
    }

    fn build_path(&self, id: &str) -> Path {
        match &self.state.backend {
            StorageBackend::Directory(_) => id.into(),
            StorageBackend::Store { prefix, .. } => prefix.clone().join(id),
        }
    }
}

async fn copy_chunks(chunks: impl Stream<Item = Result<Bytes>>, writer: &mut BufWriter) -> Result<()> {
    let mut chunks = pin!(chunks);
    while let Some(chunk) = chunks.try_next().await? {
        writer.put(chunk).await.map_err(report_storage_error)?;
    }
    Ok(())
}

/// Returns the file positioned at its start.
async fn spool_to_temporary_file(chunks: impl Stream<Item = Result<Bytes>>) -> Result<File> {
    let create_result = tokio::task::spawn_blocking(tempfile::tempfile).await.map_err(Error::internal)?;
    let mut file = File::from_std(create_result.map_err(report_storage_error)?);
    let mut chunks = pin!(chunks);
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk).await.map_err(report_storage_error)?;
    }
    file.flush().await.map_err(report_storage_error)?;
    file.seek(SeekFrom::Start(0)).await.map_err(report_storage_error)?;
    Ok(file)
}

fn convert_read_error(file: &Attachment, error: object_store::Error) -> Error {
    match error {
        object_store::Error::NotFound { .. } => {
            build_file_error(ErrorCode::AttachmentNotFound, &file.file_name, "is no longer stored")
        }
        error => report_storage_error(error),
    }
}

/// Logs `cause`, and returns an error that does not reveal it.
fn report_storage_error(cause: impl Display) -> Error {
    tracing::error!(%cause, "the blob store failed");
    Error::new(ErrorCode::StoreUnavailable, "Files cannot be stored or read at the moment")
}
