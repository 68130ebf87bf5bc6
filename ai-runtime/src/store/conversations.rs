//! Conversation rows: get, list, rename, delete and import.

use jiff::Timestamp;

use super::{
    NewEntry, Store, actions, attachments,
    driver::{Connection, Row},
    entries,
    statement::{Statement, encode_set},
    writer::Write,
};
use crate::{
    error::{Error, Result},
    types::Owner,
};

#[derive(Debug)]
pub(crate) struct ConversationRow {
    pub(crate) key: i64,
    pub(crate) lease_token: Option<String>,
    pub(crate) lease_until: Timestamp,
    pub(crate) is_unattended: bool,
    pub(crate) id: String,
    pub(crate) agent_id: String,
    pub(crate) title: String,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
}

impl ConversationRow {
    /// Returns the token of the run whose lease is unexpired at `now`, if any.
    pub(crate) fn find_active_lease_token(&self, now: Timestamp) -> Option<&str> {
        if self.lease_until > now { self.lease_token.as_deref() } else { None }
    }
}

/// A page of one owner's conversations, latest first.
pub(crate) struct ConversationFilter<'a> {
    pub(crate) agent_id: Option<&'a str>,
    /// Restricts the page to these agents. `None` is no restriction.
    pub(crate) agent_ids: Option<Vec<String>>,
    /// The `updated_at` of the last row of the previous page.
    pub(crate) before_updated_at_ms: i64,
    /// The id of that row.
    pub(crate) before_id: &'a str,
    pub(crate) limit: u32,
}

/// A conversation from another system.
pub(crate) struct ConversationImport {
    pub(crate) owner: Owner,
    pub(crate) id: String,
    pub(crate) agent_id: String,
    pub(crate) title: String,
    pub(crate) now: Timestamp,
    pub(crate) is_unattended: bool,
    pub(crate) window_start: i64,
    pub(crate) entries: Vec<NewEntry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImportOutcome {
    Created,
    /// A conversation with that id exists, and is unchanged.
    AlreadyExists,
}

impl Store {
    /// Fails with `conversation_not_found` if there is none.
    pub(crate) async fn get_conversation(&self, owner: &Owner, id: &str) -> Result<ConversationRow> {
        let query = Statement::new("SELECT * FROM ai_conversations WHERE tenant = $1 AND user_id = $2 AND id = $3");
        let conversation = self.read_optional(query.bind_owner(owner).bind_text(id), decode_conversation).await?;
        conversation.ok_or_else(Error::conversation_not_found)
    }

    pub(crate) async fn list_conversations(
        &self,
        owner: &Owner,
        filter: &ConversationFilter<'_>,
    ) -> Result<Vec<ConversationRow>> {
        let agent_ids = filter.agent_ids.as_deref().map(encode_set);
        let build_page_query = |sql| {
            Statement::new(sql)
                .bind_owner(owner)
                .bind_int(filter.before_updated_at_ms)
                .bind_text(filter.before_id)
                .bind_int(i64::from(filter.limit))
                .bind_optional_text(agent_ids.as_deref())
        };
        let query = match filter.agent_id {
            None => build_page_query(
                "SELECT * FROM ai_conversations WHERE tenant = $1 AND user_id = $2 AND (updated_at, id) < ($3, $4)
                   AND ($6 IS NULL OR replace($6, ',' || agent_id || ',', '') <> $6)
                 ORDER BY updated_at DESC, id DESC LIMIT $5",
            ),
            Some(agent_id) => build_page_query(
                "SELECT * FROM ai_conversations
                 WHERE tenant = $1 AND user_id = $2 AND agent_id = $7 AND (updated_at, id) < ($3, $4)
                   AND ($6 IS NULL OR replace($6, ',' || agent_id || ',', '') <> $6)
                 ORDER BY updated_at DESC, id DESC LIMIT $5",
            )
            .bind_text(agent_id),
        };
        self.read_all(query, decode_conversation).await
    }

    /// Lists the conversations in which a message links to the attachment.
    pub(crate) async fn list_conversations_with_attachment(
        &self,
        owner: &Owner,
        attachment_id: &str,
    ) -> Result<Vec<ConversationRow>> {
        let query = Statement::new(
            "SELECT * FROM ai_conversations WHERE tenant = $1 AND user_id = $2
               AND key IN (SELECT conversation FROM ai_attached WHERE attachment = $3 AND seq >= 0)",
        );
        self.read_all(query.bind_owner(owner).bind_text(attachment_id), decode_conversation).await
    }

    pub(crate) async fn rename_conversation(&self, owner: &Owner, id: &str, title: String) -> Result<ConversationRow> {
        let conversation = self.get_conversation(owner, id).await?;
        self.commit_write(RenameConversation { owner: owner.clone(), id: conversation.id, title }).await?;
        self.get_conversation(owner, id).await
    }

    /// In the same commit, cancels the conversation's proposals and makes its files due.
    pub(crate) async fn delete_conversation(&self, owner: &Owner, id: &str, now: Timestamp) -> Result<()> {
        self.commit_write(DeleteConversation { owner: owner.clone(), id: id.to_owned(), now }).await?;
        self.notify_resolution();
        Ok(())
    }

    pub(crate) async fn import_conversation(&self, import: ConversationImport) -> Result<ImportOutcome> {
        self.commit_write(import).await
    }
}

struct RenameConversation {
    owner: Owner,
    id: String,
    title: String,
}

impl Write for RenameConversation {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        Statement::new("UPDATE ai_conversations SET title = $4 WHERE tenant = $1 AND user_id = $2 AND id = $3")
            .bind_owner(&self.owner)
            .bind_text(&self.id)
            .bind_text(&self.title)
            .execute(connection)
            .await?;
        Ok(())
    }
}

struct DeleteConversation {
    owner: Owner,
    id: String,
    now: Timestamp,
}

impl Write for DeleteConversation {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        // The conversation row is deleted first. That waits for a run that is saving, and prevents further proposals.
        let deleted_row =
            Statement::new("DELETE FROM ai_conversations WHERE tenant = $1 AND user_id = $2 AND id = $3 RETURNING key")
                .bind_owner(&self.owner)
                .bind_text(&self.id)
                .fetch_optional(connection)
                .await?;
        if let Some(row) = deleted_row {
            delete_child_rows(connection, row.get_int("key")?).await?;
        }
        actions::cancel_conversation_actions(connection, &self.owner, &self.id, self.now).await
    }
}

impl Write for ConversationImport {
    type Output = ImportOutcome;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<ImportOutcome> {
        let inserted_row = Statement::new(
            "INSERT INTO ai_conversations
                 (tenant, user_id, id, agent_id, title, created_at, updated_at, lease_until, window_start, unattended)
             VALUES ($1, $2, $3, $4, $5, $6, $6, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING key",
        )
        .bind_owner(&self.owner)
        .bind_text(&self.id)
        .bind_text(&self.agent_id)
        .bind_text(&self.title)
        .bind_time(self.now)
        .bind_int(self.window_start)
        .bind_bool(self.is_unattended)
        .fetch_optional(connection)
        .await?;
        let Some(row) = inserted_row else { return Ok(ImportOutcome::AlreadyExists) };
        let conversation_key = row.get_int("key")?;
        for (seq, entry) in (0..).zip(&self.entries) {
            entries::insert_entry(connection, conversation_key, seq, entry).await?;
        }
        Ok(ImportOutcome::Created)
    }
}

/// Records that a person has taken over the conversation, so that an unattended caller can no longer change it.
pub(super) async fn mark_attended(connection: &mut Connection, owner: &Owner, id: Option<&str>) -> sqlx::Result<()> {
    Statement::new(
        "UPDATE ai_conversations SET unattended = 0 WHERE tenant = $1 AND user_id = $2 AND id = $3 AND unattended = 1",
    )
    .bind_owner(owner)
    .bind_optional_text(id)
    .execute(connection)
    .await?;
    Ok(())
}

/// Deletes the entries and attachment links of a deleted conversation.
pub(super) async fn delete_child_rows(connection: &mut Connection, conversation_key: i64) -> sqlx::Result<()> {
    entries::delete_entries(connection, conversation_key).await?;
    attachments::delete_links(connection, conversation_key).await
}

fn decode_conversation(row: &Row) -> sqlx::Result<ConversationRow> {
    Ok(ConversationRow {
        key: row.get_int("key")?,
        lease_token: row.get_optional_text("lease_token")?,
        lease_until: row.get_time("lease_until")?,
        is_unattended: row.get_bool("unattended")?,
        id: row.get_text("id")?,
        agent_id: row.get_text("agent_id")?,
        title: row.get_text("title")?,
        created_at: row.get_time("created_at")?,
        updated_at: row.get_time("updated_at")?,
    })
}
