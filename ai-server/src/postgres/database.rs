//! The inspected database: its connection pool and its timeouts.

use std::{future::pending, time::Duration};

use sqlx::{ConnectOptions, Connection, PgPool, Postgres, pool::PoolConnection};
use tokio::time::{sleep, timeout};

use super::{
    Result,
    errors::as_postgres_error,
    session::{CONNECT_TIMEOUT, Session},
};
use crate::error::ApiError;

const DEFAULT_STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
/// A pool retries a failed connection and then reports its own timeout instead of the cause. After this delay, a direct
/// connection is opened to find the cause.
const DIAGNOSTIC_DELAY: Duration = Duration::from_millis(250);
const TOO_MANY_CONNECTIONS: &str = "53300";

#[derive(Clone)]
pub(super) struct Database {
    pool: PgPool,
    statement_timeout: Duration,
}

impl Database {
    pub(super) fn new(pool: PgPool) -> Self {
        Self { pool, statement_timeout: DEFAULT_STATEMENT_TIMEOUT }
    }

    pub(super) fn statement_timeout(&self) -> Duration {
        self.statement_timeout
    }

    pub(super) fn set_statement_timeout(&mut self, statement_timeout: Duration) {
        self.statement_timeout = statement_timeout;
    }

    /// Runs `operation` in a new session. A client-side timeout covers a server that stops responding.
    pub(super) async fn run_in_session<T>(&self, operation: impl AsyncFnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let transaction = async {
            let connection = self.acquire_connection().await?;
            let mut session = Session::begin(connection, self.pool.clone(), self.statement_timeout).await?;
            let result = operation(&mut session).await;
            session.rollback().await;
            result
        };
        let session_timeout = self.statement_timeout.saturating_mul(2).saturating_add(CONNECT_TIMEOUT);
        timeout(session_timeout, transaction).await.map_err(|_| build_timeout_error(session_timeout))?
    }

    pub(super) async fn close(&self) {
        timeout(CONNECT_TIMEOUT, self.pool.close()).await.ok();
    }

    async fn acquire_connection(&self) -> Result<PoolConnection<Postgres>> {
        tokio::select! {
            connection = self.pool.acquire() => Ok(connection?),
            error = self.diagnose_connection_failure() => Err(error),
        }
    }

    /// Completes only if the server is unreachable.
    async fn diagnose_connection_failure(&self) -> ApiError {
        sleep(DIAGNOSTIC_DELAY).await;
        match timeout(CONNECT_TIMEOUT, self.pool.connect_options().connect()).await {
            Ok(Ok(connection)) => drop(connection.close().await),
            // The server is up but at its connection limit, so a pooled connection can still become available.
            Ok(Err(error)) if as_postgres_error(&error).is_some_and(|error| error.code() == TOO_MANY_CONNECTIONS) => {}
            Ok(Err(error)) => return error.into(),
            Err(_) => return build_timeout_error(CONNECT_TIMEOUT),
        }
        pending().await
    }
}

fn build_timeout_error(elapsed: Duration) -> ApiError {
    ApiError::database_unavailable(format_args!("it has not answered within {elapsed:?}"))
}
