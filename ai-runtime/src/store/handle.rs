//! The store's connection state, and the primitives on which every aggregate is built.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::sync::watch;

use super::{
    StoreLocation, Transaction,
    driver::Row,
    location::OpenError,
    statement::Statement,
    writer::{Write, Writer},
};
use crate::error::{Result, TransientError};

const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Store {
    location: StoreLocation,
    /// Unset while the default store cannot be opened.
    writer: OnceLock<Arc<Writer>>,
    resolution_signal: watch::Sender<()>,
    outbox_signal: watch::Sender<()>,
}

impl Store {
    /// Connects and migrates.
    ///
    /// If the default store is unavailable, this returns a closed store, so that the host still starts. A store that the
    /// host has configured must open.
    pub(crate) async fn open(location: StoreLocation) -> Result<Self, OpenError> {
        let is_default = matches!(location, StoreLocation::Directory(_));
        let writer = match location.open_writer().await {
            Ok(writer) => OnceLock::from(writer),
            Err(error) if is_default && error.is_retryable() => {
                tracing::error!("{error}. Until it can, chats have no history and no mutations");
                OnceLock::new()
            }
            Err(error) => return Err(error),
        };
        Ok(Self {
            location,
            writer,
            resolution_signal: watch::Sender::default(),
            outbox_signal: watch::Sender::default(),
        })
    }

    /// Tries to open a closed store. Returns whether it is open afterwards.
    pub(crate) async fn retry_open(&self) -> bool {
        if !self.is_open()
            && let Ok(writer) = self.location.open_writer().await
            && self.writer.set(writer).is_ok()
        {
            tracing::info!("the default store is open now");
        }
        self.is_open()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.writer.get().is_some()
    }

    pub(crate) async fn is_reachable(&self) -> bool {
        let health_check = self.read_rows(Statement::new("SELECT version FROM ai_migrations LIMIT 1"));
        matches!(tokio::time::timeout(HEALTH_CHECK_TIMEOUT, health_check).await, Ok(Ok(_)))
    }

    /// Changes whenever this process may have resolved an action.
    pub(crate) fn watch_resolutions(&self) -> watch::Receiver<()> {
        self.resolution_signal.subscribe()
    }

    /// Changes whenever this process has added deliveries, so that its own subscribers need not wait for a poll.
    pub(crate) fn watch_outbox(&self) -> watch::Receiver<()> {
        self.outbox_signal.subscribe()
    }

    /// Begins the transaction for a tool or a preview. `tool_timeout` is the timeout of one call.
    pub(crate) async fn begin_tool_transaction(&self, tool_timeout: Duration) -> Result<Transaction> {
        Ok(Transaction::begin(self.get_writer()?, tool_timeout, self.resolution_signal.clone()).await?)
    }

    /// Runs `query` outside any transaction.
    pub(super) async fn read_rows(&self, query: Statement<'_>) -> Result<Vec<Row>> {
        Ok(query.fetch_from_pool(self.get_writer()?.pool()).await?)
    }

    /// Runs `query` outside any transaction, and decodes each row.
    pub(super) async fn read_all<T>(
        &self,
        query: Statement<'_>,
        decode_row: impl Fn(&Row) -> sqlx::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.read_rows(query).await?;
        Ok(rows.iter().map(decode_row).collect::<sqlx::Result<_>>()?)
    }

    /// Runs `query` outside any transaction, and decodes the first row.
    pub(super) async fn read_optional<T>(
        &self,
        query: Statement<'_>,
        decode_row: impl FnOnce(&Row) -> sqlx::Result<T>,
    ) -> Result<Option<T>> {
        let rows = self.read_rows(query).await?;
        Ok(rows.first().map(decode_row).transpose()?)
    }

    /// Returns once `write` is committed. It is committed even if the future is dropped.
    pub(super) async fn commit_write<W: Write>(&self, write: W) -> Result<W::Output> {
        self.get_writer()?.submit_write(write).await
    }

    pub(super) fn notify_resolution(&self) {
        self.resolution_signal.send_replace(());
    }

    pub(super) fn notify_outbox_change(&self) {
        self.outbox_signal.send_replace(());
    }

    fn get_writer(&self) -> Result<&Arc<Writer>> {
        self.writer.get().ok_or_else(|| TransientError::Outage.into())
    }
}
