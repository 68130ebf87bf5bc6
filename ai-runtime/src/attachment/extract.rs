//! Runs text extractors outside the async worker threads, with limits on time, output size and concurrency.

use std::{sync::Arc, thread, time::Duration};

use ai_documents::{BuiltinExtractor, Document, EXTRACTION_TIMEOUT, ExtractError, TextExtractor, normalize_text};
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use super::{HostExtractor, blob_store::BlobStore, build_file_error};
use crate::{
    error::{Error, ErrorCode, Result},
    types::Attachment,
};

/// Each extraction keeps a whole file and its parsed form in memory.
const MAX_CONCURRENT_EXTRACTIONS: usize = 2;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long after its timeout an extractor's thread may take to report, before it is abandoned.
const TIMEOUT_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// Parsers recurse. This is reserved address space, and is committed only when used.
const THREAD_STACK_BYTES: usize = 64 * 1024 * 1024;

pub(super) enum ExtractionFailure {
    /// The extractor rejected the file, or failed.
    Extractor(ExtractError),
    /// The extractor could not be run.
    Server(Error),
}

impl ExtractionFailure {
    pub(super) fn into_error(self, file: &Attachment) -> Error {
        let error = match self {
            Self::Extractor(error) => error,
            Self::Server(error) => return error,
        };
        let code = match error {
            ExtractError::Empty | ExtractError::Corrupt | ExtractError::Encrypted => ErrorCode::ValidationError,
            ExtractError::TooComplex | ExtractError::Timeout => ErrorCode::TooLarge,
            ExtractError::Unavailable(_) => ErrorCode::StoreUnavailable,
            _ => ErrorCode::AttachmentTypeNotAccepted,
        };
        build_file_error(code, &file.file_name, error)
    }
}

impl From<ExtractError> for ExtractionFailure {
    fn from(error: ExtractError) -> Self {
        Self::Extractor(error)
    }
}

impl From<Error> for ExtractionFailure {
    fn from(error: Error) -> Self {
        Self::Server(error)
    }
}

/// Shared with the extractor's thread, so that a thread that outlives its timeout still counts against the limit.
type ExtractionPermit = Arc<OwnedSemaphorePermit>;

#[derive(Clone)]
pub(super) struct ExtractorPool {
    semaphore: Arc<Semaphore>,
    host_extractor: Option<HostExtractor>,
}

impl ExtractorPool {
    pub(super) fn new(host_extractor: Option<HostExtractor>) -> Self {
        Self { semaphore: Arc::new(Semaphore::new(MAX_CONCURRENT_EXTRACTIONS)), host_extractor }
    }

    /// Runs the host's extractor, and if there is none or it declines, the built-in one.
    pub(super) async fn extract_text(&self, blobs: &BlobStore, file: &Attachment) -> Result<String, ExtractionFailure> {
        let permit = self.acquire_permit().await?;
        let document = match &self.host_extractor {
            Some(host_extractor) => {
                let document = load_whole_file(blobs, file).await?;
                let extraction = host_extractor.clone().extract_text(document.clone());
                if let Some(text) = run_on_thread(extraction, permit.clone()).await? {
                    return Ok(text);
                }
                document
            }
            None => load_builtin_input(blobs, file).await?,
        };
        let extraction = async move { BuiltinExtractor.extract_text(&document).await };
        Ok(run_on_thread(extraction, permit).await?.ok_or(ExtractError::UnsupportedFormat)?)
    }

    /// Runs only the host's extractor. Returns `None` if there is none or it declines.
    pub(super) async fn extract_with_host(
        &self,
        blobs: &BlobStore,
        file: &Attachment,
    ) -> Result<Option<String>, ExtractionFailure> {
        let Some(host_extractor) = self.host_extractor.clone() else { return Ok(None) };
        let permit = self.acquire_permit().await?;
        let document = load_whole_file(blobs, file).await?;
        run_on_thread(host_extractor.extract_text(document), permit).await
    }

    /// The permit is acquired before the file is loaded, so that it also bounds the memory for file contents.
    async fn acquire_permit(&self) -> Result<ExtractionPermit> {
        match timeout(QUEUE_TIMEOUT, self.semaphore.clone().acquire_owned()).await {
            Ok(permit) => permit.map(Arc::new).map_err(Error::internal),
            Err(_) => Err(Error::new(ErrorCode::RateLimited, "The server is busy reading other files")
                .with_retry_after(EXTRACTION_TIMEOUT)),
        }
    }
}

async fn load_whole_file(blobs: &BlobStore, file: &Attachment) -> Result<Document> {
    Ok(Document::new(&file.file_name, &file.media_type, blobs.read_blob(file).await?))
}

/// Loads only as much of the file as [`BuiltinExtractor`] reads.
async fn load_builtin_input(blobs: &BlobStore, file: &Attachment) -> Result<Document> {
    let prefix = blobs.read_prefix(file, BuiltinExtractor::PREFIX_BYTES as u64).await?;
    if prefix.len() as u64 != file.size && BuiltinExtractor::needs_whole_file(&file.media_type, &prefix) {
        return load_whole_file(blobs, file).await;
    }
    Ok(Document::new(&file.file_name, &file.media_type, prefix))
}

/// Polls `extraction` on a new thread, where it may block, and normalizes its text. `None` means that it declined.
async fn run_on_thread(
    extraction: impl Future<Output = Result<Option<String>, ExtractError>> + Send + 'static,
    permit: ExtractionPermit,
) -> Result<Option<String>, ExtractionFailure> {
    let runtime = Handle::current();
    let (result_sender, result_receiver) = oneshot::channel();
    let run_extraction = move || {
        let _permit = permit;
        // This timeout cancels an extractor that awaits. One that blocks is abandoned by the timeout below.
        let result = runtime.block_on(async {
            let text = timeout(EXTRACTION_TIMEOUT, extraction).await.map_err(|_| ExtractError::Timeout)??;
            text.as_deref().map(normalize_text).transpose()
        });
        result_sender.send(result).ok();
    };
    let thread_builder = thread::Builder::new().name("ai-text-extractor".to_owned()).stack_size(THREAD_STACK_BYTES);
    thread_builder.spawn(run_extraction).map_err(Error::internal)?;
    match timeout(EXTRACTION_TIMEOUT + TIMEOUT_GRACE_PERIOD, result_receiver).await {
        Ok(Ok(result)) => Ok(result?),
        // A parser panicked, which dropped the sender.
        Ok(Err(_)) => Err(ExtractError::Corrupt.into()),
        Err(_) => Err(ExtractError::Timeout.into()),
    }
}
