//! Commits writes.
//!
//! SQLite has one write lock, so writes queue for it here, before they take a connection, and are committed in groups.
//! On Postgres each write has its own transaction, so that one that waits for a row lock blocks no other.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use backon::{ConstantBuilder, RetryableWithContext};
use futures_util::future::BoxFuture;
use tokio::sync::{OwnedMutexGuard, oneshot};

use super::{
    UsageRecord,
    driver::{Connection, Pool},
    usage,
};
use crate::error::{Error, Result, TransientError};

const DEADLOCK_BACKOFF: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(3);

/// Statements that commit atomically. They are applied again after a deadlock, or if another write in their group fails.
pub(super) trait Write: Send + Sync + 'static {
    type Output: Send;

    fn apply(&self, connection: &mut Connection) -> impl Future<Output = sqlx::Result<Self::Output>> + Send;

    /// The usage to add in the same commit. A group's usage is summed and written last, because concurrent chats contend
    /// for the same row.
    fn get_usage(&self, _output: &Self::Output) -> &[UsageRecord] {
        &[]
    }
}

/// An open transaction. On SQLite it also owns this process's write lock.
pub(super) struct WriteTransaction {
    connection: Connection,
    _write_guard: Option<OwnedMutexGuard<()>>,
}

impl WriteTransaction {
    pub(super) fn connection(&mut self) -> &mut Connection {
        &mut self.connection
    }

    pub(super) async fn commit(self) -> sqlx::Result<()> {
        self.connection.commit().await
    }
}

pub(super) struct Writer {
    pool: Pool,
    sqlite_write_lock: Arc<tokio::sync::Mutex<()>>,
    /// A flush task is pending exactly while this is not empty.
    sqlite_queue: Mutex<Vec<Box<dyn Job>>>,
}

impl Writer {
    pub(super) fn new(pool: Pool) -> Self {
        Self { pool, sqlite_write_lock: Arc::default(), sqlite_queue: Mutex::default() }
    }

    pub(super) fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Overrides the host's default isolation level, because the store's statements must see concurrent commits.
    pub(super) async fn begin_transaction(&self) -> sqlx::Result<WriteTransaction> {
        self.begin_transaction_with("BEGIN ISOLATION LEVEL READ COMMITTED").await
    }

    /// `postgres_begin_sql` is ignored on SQLite.
    pub(super) async fn begin_transaction_with(&self, postgres_begin_sql: &str) -> sqlx::Result<WriteTransaction> {
        if self.pool.is_postgres() {
            let connection = self.pool.begin_transaction(postgres_begin_sql).await?;
            return Ok(WriteTransaction { connection, _write_guard: None });
        }
        let write_guard = self.sqlite_write_lock.clone().lock_owned().await;
        let connection = self.pool.begin_transaction("BEGIN IMMEDIATE").await?;
        Ok(WriteTransaction { connection, _write_guard: Some(write_guard) })
    }

    /// Commits `write` in a background task, and waits for the result.
    pub(super) async fn submit_write<W: Write>(self: &Arc<Self>, write: W) -> Result<W::Output> {
        let (result_sender, result_receiver) = oneshot::channel();
        self.submit_job(Box::new(WriteJob { write, output: None, result_sender }));
        result_receiver.await.map_err(Error::internal)?
    }

    fn submit_job(self: &Arc<Self>, job: Box<dyn Job>) {
        if self.pool.is_postgres() {
            tokio::spawn(self.clone().commit_single_job(job));
            return;
        }
        let mut queue = self.lock_queue();
        queue.push(job);
        if queue.len() == 1 {
            tokio::spawn(self.clone().flush_queue());
        }
    }

    async fn commit_single_job(self: Arc<Self>, job: Box<dyn Job>) {
        let writer = &self;
        let attempt_commit = |mut job: Box<dyn Job>| async move {
            let result = writer.try_commit_job(&mut job).await;
            (job, result)
        };
        let (job, result) = attempt_commit
            .retry(DEADLOCK_BACKOFF)
            .context(job)
            .when(|error| TransientError::classify(error) == Some(TransientError::Conflict))
            .await;
        job.send_result(result.map_err(Error::from));
    }

    async fn try_commit_job(&self, job: &mut Box<dyn Job>) -> sqlx::Result<()> {
        let mut transaction = self.begin_transaction().await?;
        apply_jobs(std::slice::from_mut(job), transaction.connection()).await.map_err(|failure| failure.error)?;
        transaction.commit().await
    }

    /// Commits the queued jobs as one group. A job that fails is removed, and the others are applied again.
    async fn flush_queue(self: Arc<Self>) {
        // The queue is taken after the write lock, so the group includes every job that arrived during the wait.
        let mut begin_result = self.begin_transaction().await;
        let mut jobs = mem::take(&mut *self.lock_queue());
        let commit_result = loop {
            let mut transaction = match begin_result {
                Ok(transaction) => transaction,
                Err(error) => break Err(error),
            };
            match apply_jobs(&mut jobs, transaction.connection()).await {
                Ok(()) => break transaction.commit().await,
                Err(failure) if jobs.len() == 1 => break Err(failure.error),
                Err(failure) => jobs.remove(failure.job_index).send_result(Err(failure.error.into())),
            }
            drop(transaction);
            begin_result = self.begin_transaction().await;
        };
        let commit_result = commit_result.map_err(Error::from);
        for job in jobs {
            job.send_result(commit_result.clone());
        }
    }

    fn lock_queue(&self) -> MutexGuard<'_, Vec<Box<dyn Job>>> {
        self.sqlite_queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct JobFailure {
    job_index: usize,
    error: sqlx::Error,
}

async fn apply_jobs(jobs: &mut [Box<dyn Job>], connection: &mut Connection) -> Result<(), JobFailure> {
    for (job_index, job) in jobs.iter_mut().enumerate() {
        job.apply(connection).await.map_err(|error| JobFailure { job_index, error })?;
    }
    // A usage upsert has no failure that is specific to one record, so an error is attributed to the first job with usage.
    let Some(job_index) = jobs.iter().position(|job| !job.get_usage().is_empty()) else { return Ok(()) };
    let records = jobs.iter().flat_map(|job| job.get_usage()).collect();
    usage::add_usage(connection, records).await.map_err(|error| JobFailure { job_index, error })
}

/// A type-erased [`Write`], with the channel to its caller.
trait Job: Send {
    fn apply<'a>(&'a mut self, connection: &'a mut Connection) -> BoxFuture<'a, sqlx::Result<()>>;
    fn get_usage(&self) -> &[UsageRecord];
    fn send_result(self: Box<Self>, commit_result: Result<()>);
}

struct WriteJob<W: Write> {
    write: W,
    /// From the latest call of `apply`.
    output: Option<W::Output>,
    result_sender: oneshot::Sender<Result<W::Output>>,
}

impl<W: Write> Job for WriteJob<W> {
    fn apply<'a>(&'a mut self, connection: &'a mut Connection) -> BoxFuture<'a, sqlx::Result<()>> {
        Box::pin(async {
            self.output = Some(self.write.apply(connection).await?);
            Ok(())
        })
    }

    fn get_usage(&self) -> &[UsageRecord] {
        self.output.as_ref().map_or(&[], |output| self.write.get_usage(output))
    }

    fn send_result(self: Box<Self>, commit_result: Result<()>) {
        let Self { output, result_sender, .. } = *self;
        if let Some(result) = commit_result.map(|()| output).transpose() {
            result_sender.send(result).ok();
        }
    }
}
