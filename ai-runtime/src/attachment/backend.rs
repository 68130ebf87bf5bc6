//! The configuration of where blobs are stored.

use std::{path::PathBuf, sync::Arc};

use futures_util::future::BoxFuture;
use object_store::{ObjectStore, memory::InMemory, path::Path};
use url::Url;

/// A closure, because the trait `object_store::signer::Signer` exists only with a cloud client.
type UrlSigner = Box<dyn Fn(Path) -> BoxFuture<'static, object_store::Result<Url>> + Send + Sync>;

pub(crate) enum StorageBackend {
    Directory(PathBuf),
    Store { store: Arc<dyn ObjectStore>, signer: Option<UrlSigner>, prefix: Path },
}

/// The message does not quote the URL, which may contain credentials.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FilesUrlError {
    #[cfg(feature = "s3")]
    #[error("AI_FILES_URL cannot be used: {0}")]
    Bucket(#[source] object_store::Error),
    #[error("AI_FILES_URL must be `memory:`, or like `s3://bucket/prefix` with the feature `s3` on")]
    UnsupportedScheme,
}

impl StorageBackend {
    pub(crate) fn from_store(store: Arc<dyn ObjectStore>) -> Self {
        Self::Store { store, signer: None, prefix: Path::default() }
    }

    #[cfg(feature = "s3")]
    pub(crate) fn from_signing_store(store: impl ObjectStore + object_store::signer::Signer, prefix: Path) -> Self {
        const SIGNED_URL_TTL: std::time::Duration = std::time::Duration::from_mins(15);
        let store = Arc::new(store);
        let signing_store = store.clone();
        let signer: UrlSigner = Box::new(move |path| {
            let store = signing_store.clone();
            Box::pin(async move { store.signed_url(axum::http::Method::GET, &path, SIGNED_URL_TTL).await })
        });
        Self::Store { store, signer: Some(signer), prefix }
    }

    pub(crate) fn from_url(url: &str) -> Result<Self, FilesUrlError> {
        match url.split_once(':') {
            Some(("memory", _)) => Ok(Self::from_store(Arc::new(InMemory::new()))),
            #[cfg(feature = "s3")]
            Some(("s3", bucket_and_prefix)) => {
                let builder = object_store::aws::AmazonS3Builder::from_env().with_url(url);
                let bucket = builder.build().map_err(FilesUrlError::Bucket)?;
                let segments = bucket_and_prefix.split('/').filter(|segment| !segment.is_empty());
                Ok(Self::from_signing_store(bucket, Path::from_iter(segments.skip(1))))
            }
            _ => Err(FilesUrlError::UnsupportedScheme),
        }
    }
}
