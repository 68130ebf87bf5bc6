//! The transaction that is injected into a tool or a preview.

use std::{any::Any, time::Duration};

use tokio::sync::watch;

#[cfg(feature = "sqlite")]
use super::sqlite_guard::SqliteGuard;
use super::{
    ActionTransition, TransitionOutcome,
    statement::Statement,
    writer::{Write, WriteTransaction, Writer},
};

/// How much longer than the tool's timeout Postgres waits before it aborts the transaction.
const SERVER_TIMEOUT_MARGIN: Duration = Duration::from_secs(1);

/// Rolls back when dropped. On SQLite it blocks every other writer.
pub(crate) struct Transaction {
    /// Declared first, so that its hooks are disabled before the connection returns to the pool.
    #[cfg(feature = "sqlite")]
    sqlite_guard: Option<SqliteGuard>,
    write_transaction: WriteTransaction,
    is_postgres: bool,
    previous_settings: Vec<PreviousSetting>,
    resolution_signal: watch::Sender<()>,
}

/// The value that a Postgres setting had before the host's replaced it.
struct PreviousSetting {
    name: String,
    value: Option<String>,
}

impl Transaction {
    pub(super) async fn begin(
        writer: &Writer,
        tool_timeout: Duration,
        resolution_signal: watch::Sender<()>,
    ) -> sqlx::Result<Self> {
        // Dropping a tool does not cancel its statement, and a frozen process would keep its locks indefinitely. So the
        // server enforces timeouts too, unless the host has configured its own.
        let timeout_ms = tool_timeout.saturating_add(SERVER_TIMEOUT_MARGIN).as_millis().min(i32::MAX as u128);
        let postgres_begin_sql = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ;
             SELECT set_config(name, '{timeout_ms}', true)
             FROM (VALUES ('statement_timeout'), ('idle_in_transaction_session_timeout')) AS timeouts (name)
             WHERE current_setting(name) = '0'"
        );
        Ok(Self {
            #[cfg(feature = "sqlite")]
            sqlite_guard: None,
            write_transaction: writer.begin_transaction_with(&postgres_begin_sql).await?,
            is_postgres: writer.pool().is_postgres(),
            previous_settings: Vec::new(),
            resolution_signal,
        })
    }

    pub(crate) async fn apply_transition(&mut self, transition: &ActionTransition) -> sqlx::Result<TransitionOutcome> {
        transition.apply(self.write_transaction.connection()).await
    }

    /// Prepares for the host's code: applies its Postgres `settings`, as names and values, and creates the savepoint.
    pub(crate) async fn apply_settings(&mut self, settings: Vec<(String, String)>) -> sqlx::Result<()> {
        for (name, value) in settings {
            let previous_value = self.get_setting(&name).await?;
            self.set_local_setting(&name, Some(&value)).await?;
            self.previous_settings.push(PreviousSetting { name, value: previous_value });
        }
        let connection = self.write_transaction.connection();
        #[cfg(feature = "sqlite")]
        if let Some(sqlite_connection) = connection.as_sqlite_mut() {
            self.sqlite_guard = Some(SqliteGuard::install_hooks(sqlite_connection).await?);
        }
        connection.execute_script("SAVEPOINT ai_gate").await
    }

    /// The driver's `sqlx::Transaction`.
    pub(crate) fn as_any_mut(&mut self) -> &mut (dyn Any + Send) {
        self.write_transaction.connection().as_any_mut()
    }

    /// Discards every write since [`Self::apply_settings`].
    pub(crate) async fn rollback_to_savepoint(&mut self) -> sqlx::Result<()> {
        let connection = self.write_transaction.connection();
        #[cfg(feature = "sqlite")]
        if let Some(guard) = &self.sqlite_guard
            && let Some(sqlite_connection) = connection.as_sqlite_mut()
        {
            guard.interrupt_statement(sqlite_connection).await?;
        }
        connection.execute_script("ROLLBACK TO SAVEPOINT ai_gate").await
    }

    /// Fails if the writes cannot be committed. Deferred constraints and triggers run now, under the host's settings.
    pub(crate) async fn release_savepoint(&mut self) -> sqlx::Result<()> {
        let sql = if self.is_postgres {
            "SET CONSTRAINTS ALL IMMEDIATE; RELEASE SAVEPOINT ai_gate"
        } else {
            "RELEASE SAVEPOINT ai_gate"
        };
        self.write_transaction.connection().execute_script(sql).await
    }

    /// Restores the settings under which the store writes its own rows.
    pub(crate) async fn restore_settings(&mut self) -> sqlx::Result<()> {
        #[cfg(feature = "sqlite")]
        drop(self.sqlite_guard.take());
        while let Some(setting) = self.previous_settings.pop() {
            self.set_local_setting(&setting.name, setting.value.as_deref()).await?;
        }
        Ok(())
    }

    pub(crate) async fn commit(self) -> sqlx::Result<()> {
        self.write_transaction.commit().await?;
        self.resolution_signal.send_replace(());
        Ok(())
    }

    async fn get_setting(&mut self, name: &str) -> sqlx::Result<Option<String>> {
        let query = Statement::new("SELECT current_setting($1, true) AS value").bind_text(name);
        match query.fetch_optional(self.write_transaction.connection()).await? {
            Some(row) => row.get_optional_text("value"),
            None => Ok(None),
        }
    }

    /// The value is local to this transaction, so nothing stays on the pooled connection.
    async fn set_local_setting(&mut self, name: &str, value: Option<&str>) -> sqlx::Result<()> {
        let statement = Statement::new("SELECT set_config($1, $2, true)").bind_text(name).bind_optional_text(value);
        statement.execute(self.write_transaction.connection()).await?;
        Ok(())
    }
}
