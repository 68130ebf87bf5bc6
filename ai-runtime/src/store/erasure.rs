//! Bulk deletion by user, tenant or age. A new table that contains anyone's data must be added here.

use jiff::Timestamp;

use super::{
    Store, conversations,
    driver::{Connection, Row},
    outbox,
    statement::Statement,
    writer::Write,
};
use crate::{error::Result, types::Owner};

/// For the tables whose rows belong to a tenant and not to one user.
const DELETE_TENANT_ROWS_SQL: [&str; 4] = [
    "DELETE FROM ai_tenant_settings WHERE tenant = $1",
    "DELETE FROM ai_overrides WHERE tenant = $1",
    "DELETE FROM ai_prompt_versions WHERE tenant = $1",
    "DELETE FROM ai_usage WHERE tenant = $1",
];

#[derive(Clone)]
pub(crate) enum DeletionScope {
    User(Owner),
    Tenant(String),
    /// Conversations that have been idle since this time, and actions that were resolved before it and whose
    /// conversation no longer exists.
    OlderThan(Timestamp),
}

impl Store {
    /// Deletes in batches of one commit each, so that other writers are not blocked for long.
    pub(crate) async fn erase_data(&self, scope: DeletionScope) -> Result<()> {
        while self.commit_write(scope.clone()).await? == ErasureProgress::RowsRemain {}
        Ok(())
    }
}

#[derive(PartialEq, Eq)]
pub(super) enum ErasureProgress {
    RowsRemain,
    Complete,
}

/// The statements for the rows of one table that match a condition.
struct BatchSql {
    delete_batch: &'static str,
    select_remaining: &'static str,
}

macro_rules! build_batch_sql {
    ($table:literal, $key:literal, $condition:literal) => {
        BatchSql {
            delete_batch: concat!(
                concat!("DELETE FROM ", $table, " WHERE ", $condition, " AND ", $key, " IN "),
                concat!("(SELECT ", $key, " FROM ", $table, " WHERE ", $condition, " LIMIT 100) RETURNING ", $key),
            ),
            select_remaining: concat!("SELECT ", $key, " FROM ", $table, " WHERE ", $condition, " LIMIT 1"),
        }
    };
}

struct DeletedBatch {
    rows: Vec<Row>,
    has_remaining_rows: bool,
}

impl DeletionScope {
    fn get_conversation_sql(&self) -> BatchSql {
        match self {
            Self::User(_) => build_batch_sql!("ai_conversations", "key", "tenant = $1 AND user_id = $2"),
            Self::Tenant(_) => build_batch_sql!("ai_conversations", "key", "tenant = $1"),
            Self::OlderThan(_) => {
                build_batch_sql!("ai_conversations", "key", "created_at < $1 AND updated_at < $1 AND lease_until < $1")
            }
        }
    }

    fn get_action_sql(&self) -> BatchSql {
        match self {
            Self::User(_) => build_batch_sql!("ai_actions", "id", "tenant = $1 AND user_id = $2"),
            Self::Tenant(_) => build_batch_sql!("ai_actions", "id", "tenant = $1"),
            // An action is kept while its conversation exists, because it is the result of one of its tool calls.
            Self::OlderThan(_) => build_batch_sql!(
                "ai_actions",
                "id",
                "created_at < $1 AND resolved_at < $1 AND NOT EXISTS (
                     SELECT 1 FROM ai_conversations c WHERE c.tenant = ai_actions.tenant
                     AND c.user_id = ai_actions.user_id AND c.id = ai_actions.conversation_id)"
            ),
        }
    }

    /// Binds the scope's parameters to `sql`.
    fn build_statement(&self, sql: &'static str) -> Statement<'_> {
        let statement = Statement::new(sql);
        match self {
            Self::User(owner) => statement.bind_owner(owner),
            Self::Tenant(tenant) => statement.bind_text(tenant),
            Self::OlderThan(cutoff) => statement.bind_time(*cutoff),
        }
    }

    async fn delete_batch(&self, connection: &mut Connection, sql: BatchSql) -> sqlx::Result<DeletedBatch> {
        let rows = self.build_statement(sql.delete_batch).fetch_all(connection).await?;
        // An empty batch does not prove that no row remains: a concurrent erasure may have deleted the same batch.
        let remaining_row = self.build_statement(sql.select_remaining).fetch_optional(connection).await?;
        Ok(DeletedBatch { rows, has_remaining_rows: remaining_row.is_some() })
    }

    /// Makes every file of the user or tenant due, including unlinked ones.
    async fn discard_attachments(&self, connection: &mut Connection) -> sqlx::Result<()> {
        let sql = match self {
            Self::User(_) => {
                "UPDATE ai_attachments SET due_at = 0, media_type = NULL WHERE tenant = $1 AND user_id = $2"
            }
            Self::Tenant(_) => "UPDATE ai_attachments SET due_at = 0, media_type = NULL WHERE tenant = $1",
            Self::OlderThan(_) => return Ok(()),
        };
        self.build_statement(sql).execute(connection).await?;
        Ok(())
    }
}

impl Write for DeletionScope {
    type Output = ErasureProgress;

    // Each parent row is deleted before its children. That waits for a concurrent writer, and prevents further writes.
    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<ErasureProgress> {
        let conversation_batch = self.delete_batch(connection, self.get_conversation_sql()).await?;
        for row in &conversation_batch.rows {
            conversations::delete_child_rows(connection, row.get_int("key")?).await?;
        }
        if !conversation_batch.has_remaining_rows {
            self.discard_attachments(connection).await?;
        }

        let action_batch = self.delete_batch(connection, self.get_action_sql()).await?;
        // The first pass may wait for a concurrent fan-out of an event, and the second deletes the copies that it made.
        for _pass in 0..2 {
            for row in &action_batch.rows {
                outbox::delete_action_deliveries(connection, &row.get_text("id")?).await?;
            }
        }

        if matches!(self, Self::Tenant(_)) && !conversation_batch.has_remaining_rows {
            for sql in DELETE_TENANT_ROWS_SQL {
                self.build_statement(sql).execute(connection).await?;
            }
        }
        let has_remaining_rows = conversation_batch.has_remaining_rows || action_batch.has_remaining_rows;
        Ok(if has_remaining_rows { ErasureProgress::RowsRemain } else { ErasureProgress::Complete })
    }
}
