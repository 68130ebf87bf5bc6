//! Where the database is, and how to connect to it.

use std::{
    any::TypeId,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Database,
    driver::Pool,
    migrate::{MigrateError, apply_migrations},
    writer::Writer,
};
use crate::error::BuildError;

pub(crate) enum StoreLocation {
    /// The default store: `assistant.db` in this directory.
    Directory(PathBuf),
    Url(String),
    /// The host's own database.
    Pool(Database),
}

impl StoreLocation {
    /// The type of the transaction that can be injected into tools. Only the host's own database has one.
    pub(crate) fn transaction_type(&self) -> Option<TypeId> {
        match self {
            Self::Pool(Database(pool)) => Some(pool.get_transaction_type()),
            Self::Directory(_) | Self::Url(_) => None,
        }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        match self {
            Self::Directory(_) => false,
            Self::Url(url) => url.starts_with("postgres://") || url.starts_with("postgresql://"),
            Self::Pool(Database(pool)) => pool.is_postgres(),
        }
    }

    /// Names the location in an error message. The URL is omitted, because it may contain a password.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Directory(directory) => format!("the default store in `{}` (AI_DATA_DIR)", directory.display()),
            Self::Url(_) => "the store at `store_url` (AI_DATABASE_URL)".to_owned(),
            Self::Pool(_) => "the store in the host's pool".to_owned(),
        }
    }

    /// Connects, and applies the pending migrations.
    pub(super) async fn open_writer(&self) -> Result<Arc<Writer>, OpenError> {
        let add_location = |kind| OpenError { location: self.describe(), kind };
        let writer = Writer::new(self.connect_pool().await.map_err(add_location)?);
        apply_migrations(&writer).await.map_err(|error| add_location(error.into()))?;
        Ok(Arc::new(writer))
    }

    async fn connect_pool(&self) -> Result<Pool, OpenErrorKind> {
        match self {
            Self::Pool(Database(pool)) => Ok(pool.clone()),
            #[cfg(feature = "postgres")]
            Self::Url(url) if self.is_postgres() => Ok(postgres::connect_url(url).await?),
            #[cfg(feature = "sqlite")]
            Self::Url(url) if url.starts_with("sqlite:") => Ok(sqlite::connect_url(url).await?),
            Self::Url(_) => Err(OpenErrorKind::UnsupportedUrl),
            #[cfg(feature = "sqlite")]
            Self::Directory(directory) => Ok(sqlite::connect_directory(directory).await?),
            #[cfg(not(feature = "sqlite"))]
            Self::Directory(_) => Err(OpenErrorKind::SqliteDisabled),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{location} cannot be opened: {kind}")]
pub(crate) struct OpenError {
    location: String,
    #[source]
    kind: OpenErrorKind,
}

#[derive(Debug, thiserror::Error)]
enum OpenErrorKind {
    #[cfg(not(feature = "sqlite"))]
    #[error("the `sqlite` feature is off, so give a pool or a URL")]
    SqliteDisabled,
    #[error("the URL must start with `postgres://` or `sqlite:`, and the feature of that name must be on")]
    UnsupportedUrl,
    #[error(transparent)]
    Connect(#[from] sqlx::Error),
    #[error(transparent)]
    Migrate(#[from] MigrateError),
}

impl OpenError {
    /// Whether a later attempt can succeed with the same build and configuration.
    pub(super) fn is_retryable(&self) -> bool {
        matches!(self.kind, OpenErrorKind::Connect(_) | OpenErrorKind::Migrate(MigrateError::Database(_)))
    }
}

impl From<OpenError> for BuildError {
    fn from(error: OpenError) -> Self {
        Self { faults: vec![error.to_string()] }
    }
}

/// Creates `directory` and its parents, on Unix with mode 0700 so that other users cannot read the stored data.
pub(crate) fn create_private_directory(directory: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

#[cfg(feature = "postgres")]
mod postgres {
    use std::time::Duration;

    use sqlx::{
        ConnectOptions, Connection,
        postgres::{PgConnectOptions, PgPoolOptions},
    };

    use super::Pool;

    const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

    pub(super) async fn connect_url(url: &str) -> sqlx::Result<Pool> {
        let options: PgConnectOptions = url.parse()?;
        // Connect once without the pool, which would retry and then report its own timeout instead of the cause.
        let connect_result = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
        let test_connection = connect_result.map_err(std::io::Error::from)??;
        test_connection.close().await?;
        Ok(Pool::Postgres(PgPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT).connect_lazy_with(options)))
    }
}

#[cfg(feature = "sqlite")]
mod sqlite {
    use std::{path::Path, time::Duration};

    use backon::{ConstantBuilder, Retryable};
    use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
    use tokio::time::Instant;

    use super::Pool;

    const MAX_CONNECTIONS: u32 = 4;
    const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
    const BUSY_BACKOFF: ConstantBuilder =
        ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_jitter().without_max_times();

    pub(super) async fn connect_url(url: &str) -> sqlx::Result<Pool> {
        // An in-memory database exists only in its one connection.
        let max_connections = if url.contains(":memory:") { 1 } else { MAX_CONNECTIONS };
        connect_pool(url.parse()?, max_connections).await
    }

    pub(super) async fn connect_directory(directory: &Path) -> sqlx::Result<Pool> {
        super::create_private_directory(directory)?;
        connect_pool(SqliteConnectOptions::new().filename(directory.join("assistant.db")), MAX_CONNECTIONS).await
    }

    async fn connect_pool(options: SqliteConnectOptions, max_connections: u32) -> sqlx::Result<Pool> {
        let options =
            options.create_if_missing(true).journal_mode(SqliteJournalMode::Wal).pragma("secure_delete", "ON");
        // Connections never expire, because closing one would destroy an in-memory database.
        let pool_options = SqlitePoolOptions::new()
            .max_connections(max_connections)
            .idle_timeout(None)
            .max_lifetime(None)
            .test_before_acquire(false);
        // Enabling WAL does not wait for the lock, so processes that start concurrently can get SQLITE_BUSY.
        let deadline = Instant::now() + BUSY_TIMEOUT;
        let attempt_connect = || pool_options.clone().connect_with(options.clone());
        let pool =
            attempt_connect.retry(BUSY_BACKOFF).when(|error| is_busy_error(error) && Instant::now() < deadline).await?;
        Ok(Pool::Sqlite(pool))
    }

    fn is_busy_error(error: &sqlx::Error) -> bool {
        const SQLITE_BUSY: &str = "5";
        error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == SQLITE_BUSY)
    }
}
