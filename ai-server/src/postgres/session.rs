//! A read-only transaction that is always rolled back.

use std::time::Duration;

use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres, pool::PoolConnection};
use tokio::time::timeout;

use super::Result;
use crate::error::ApiError;

const LOCK_TIMEOUT_MS: u128 = 2000;
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping a session cancels its running statement and closes its connection, which rolls the transaction back.
pub(super) struct Session {
    /// `None` after the session has ended.
    connection: Option<PoolConnection<Postgres>>,
    pool: PgPool,
    backend_pid: Option<i32>,
    search_path: Vec<String>,
}

impl Session {
    /// Restricts `search_path` to `pg_catalog` until a user's statement is about to run. Otherwise anyone who can create
    /// a function could shadow one that the inspector's own queries call.
    pub(super) async fn begin(
        connection: PoolConnection<Postgres>,
        pool: PgPool,
        statement_timeout: Duration,
    ) -> Result<Self> {
        let mut session = Self { connection: Some(connection), pool, backend_pid: None, search_path: Vec::new() };
        let timeout_ms = statement_timeout.as_millis().clamp(1, i32::MAX as u128);
        let begin_sql = format!(
            "BEGIN READ ONLY; SET LOCAL statement_timeout = {timeout_ms}; SET LOCAL lock_timeout = {};
             SET LOCAL standard_conforming_strings = on",
            LOCK_TIMEOUT_MS.min(timeout_ms),
        );
        sqlx::raw_sql(AssertSqlSafe(begin_sql)).execute(session.connection()?).await?;
        let backend_sql = "SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_schemas(true)::pg_catalog.text[]";
        let (backend_pid, search_path) = sqlx::query_as(backend_sql).fetch_one(session.connection()?).await?;
        session.backend_pid = backend_pid;
        session.search_path = search_path;
        // JIT compilation takes longer than the inspector's queries run, and cannot be cancelled.
        let settings_sql = "SET LOCAL search_path = pg_catalog, pg_temp;
                            SELECT set_config('jit', 'off', true) WHERE current_setting('jit', true) IS NOT NULL";
        sqlx::raw_sql(settings_sql).execute(session.connection()?).await?;
        Ok(session)
    }

    pub(super) fn connection(&mut self) -> Result<&mut PgConnection> {
        self.connection.as_deref_mut().ok_or_else(|| ApiError::internal("a session was used after its end"))
    }

    /// The role's own `search_path`, from before [`Self::begin`] restricted it.
    pub(super) fn search_path(&self) -> &[String] {
        &self.search_path
    }

    /// Returns the connection to the pool if the rollback succeeds. Otherwise `Drop` closes it.
    pub(super) async fn rollback(mut self) {
        if let Some(connection) = &mut self.connection
            && sqlx::raw_sql("ROLLBACK").execute(&mut **connection).await.is_ok()
        {
            self.connection = None;
        }
    }

    /// Cancels the running statement and closes the connection.
    pub(super) fn abort(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        connection.close_on_drop();
        let connect_options = self.pool.connect_options();
        let backend_pid = self.backend_pid;
        // Postgres detects a closed connection only on its next write, so the statement is cancelled explicitly. That
        // uses a new connection, because the pool may be exhausted.
        let cancel_statement = async move {
            let mut cancel_connection = connect_options.connect().await?;
            let query = sqlx::query("SELECT pg_catalog.pg_cancel_backend($1)").bind(backend_pid);
            query.execute(&mut cancel_connection).await?;
            cancel_connection.close().await
        };
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                timeout(CONNECT_TIMEOUT, cancel_statement).await.ok();
                drop(connection.detach());
            });
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.abort();
    }
}
