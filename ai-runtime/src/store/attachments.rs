//! The rows of uploaded files, and their links to messages.
//!
//! `due_at` is when a file is to be removed: `NULL` while a message links to it, and 0 once it is discarded.
//! `media_type` is `NULL` while the blob is being written or removed, which hides the row from every lookup.

use jiff::Timestamp;

use super::{
    Store,
    driver::{Connection, Row},
    statement::{Statement, encode_json},
    writer::Write,
};
use crate::{
    error::Result,
    types::{Attachment, Owner},
};

pub(crate) struct AttachmentRow {
    pub(crate) file: Attachment,
    /// The extracted text, once a message has needed it.
    pub(crate) text: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UploadOutcome {
    Completed,
    /// The file was deleted or erased during the upload.
    Discarded,
}

impl Store {
    pub(crate) async fn find_attachment(&self, owner: &Owner, id: &str) -> Result<Option<AttachmentRow>> {
        let query = Statement::new(
            "SELECT * FROM ai_attachments
             WHERE tenant = $1 AND user_id = $2 AND id = $3 AND media_type IS NOT NULL AND COALESCE(due_at, 1) > 0",
        );
        self.read_optional(query.bind_owner(owner).bind_text(id), decode_attachment_row).await
    }

    pub(crate) async fn find_attachment_by_digest(&self, owner: &Owner, digest: &str) -> Result<Option<AttachmentRow>> {
        let query = Statement::new(
            "SELECT * FROM ai_attachments
             WHERE tenant = $1 AND user_id = $2 AND digest = $3 AND media_type IS NOT NULL LIMIT 1",
        );
        self.read_optional(query.bind_owner(owner).bind_text(digest), decode_attachment_row).await
    }

    /// Oldest first.
    pub(crate) async fn list_conversation_attachments(
        &self,
        owner: &Owner,
        conversation_id: &str,
    ) -> Result<Vec<Attachment>> {
        let query = Statement::new(
            "SELECT id, file_name, media_type, size FROM ai_attachments WHERE media_type IS NOT NULL AND id IN (
                 SELECT attachment FROM ai_attached JOIN ai_conversations ON key = conversation AND seq >= 0
                 WHERE ai_conversations.tenant = $1 AND ai_conversations.user_id = $2 AND ai_conversations.id = $3)
             ORDER BY id",
        );
        self.read_all(query.bind_owner(owner).bind_text(conversation_id), decode_attachment).await
    }

    /// Returns the bytes that count against the quota. A file counts as at least 64 KiB, which bounds the file count too.
    pub(crate) async fn get_attachment_quota_usage(&self, owner: &Owner) -> Result<u64> {
        let query = Statement::new(
            "SELECT CAST(COALESCE(SUM(CASE WHEN size > 65536 THEN size ELSE 65536 END), 0) AS BIGINT) AS bytes
             FROM ai_attachments WHERE tenant = $1 AND user_id = $2",
        );
        let byte_count = self.read_optional(query.bind_owner(owner), |row| row.get_int("bytes")).await?;
        Ok(byte_count.map_or_default(i64::unsigned_abs))
    }

    /// Inserts the row of an upload that is about to start.
    pub(crate) async fn reserve_attachment(&self, owner: &Owner, file: &Attachment, due_at: Timestamp) -> Result<()> {
        self.commit_write(ReserveAttachment { owner: owner.clone(), file: file.clone(), due_at }).await
    }

    /// Records the media type and size of `file`, which makes it visible.
    pub(crate) async fn complete_attachment(
        &self,
        file: &Attachment,
        digest: Option<String>,
        due_at: Timestamp,
    ) -> Result<UploadOutcome> {
        self.commit_write(CompleteAttachment { file: file.clone(), digest, due_at }).await
    }

    pub(crate) async fn save_attachment_text(&self, id: &str, text: &str) -> Result<()> {
        self.commit_write(SaveText { id: id.to_owned(), text_json: encode_json(&text)? }).await
    }

    /// Hides a file, and makes it due immediately.
    pub(crate) async fn discard_attachment(&self, id: &str) -> Result<()> {
        self.commit_write(DiscardAttachment { id: id.to_owned() }).await
    }

    /// Hides up to 100 files that are due by `due_by`, and returns their ids so that their blobs can be deleted.
    pub(crate) async fn mark_attachments_for_deletion(&self, due_by: Timestamp) -> Result<Vec<String>> {
        // Read first, so that the usual case of no due file needs no write lock.
        let query = Statement::new("SELECT id FROM ai_attachments WHERE due_at <= $1 LIMIT 1").bind_time(due_by);
        if self.read_rows(query).await?.is_empty() {
            return Ok(Vec::new());
        }
        self.commit_write(MarkForDeletion { due_by }).await
    }

    pub(crate) async fn delete_attachments(&self, ids: Vec<String>) -> Result<()> {
        self.commit_write(DeleteAttachments { ids }).await
    }
}

struct ReserveAttachment {
    owner: Owner,
    file: Attachment,
    due_at: Timestamp,
}

impl Write for ReserveAttachment {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        Statement::new(
            "INSERT INTO ai_attachments (tenant, user_id, id, file_name, size, due_at) VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind_owner(&self.owner)
        .bind_text(&self.file.id)
        .bind_text(&self.file.file_name)
        .bind_int(self.file.size.cast_signed())
        .bind_time(self.due_at)
        .execute(connection)
        .await?;
        Ok(())
    }
}

struct CompleteAttachment {
    file: Attachment,
    digest: Option<String>,
    due_at: Timestamp,
}

impl Write for CompleteAttachment {
    type Output = UploadOutcome;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<UploadOutcome> {
        let row_count = Statement::new(
            "UPDATE ai_attachments SET media_type = $2, size = $3, digest = $4, due_at = $5 WHERE id = $1 AND due_at > 0",
        )
        .bind_text(&self.file.id)
        .bind_text(&self.file.media_type)
        .bind_int(self.file.size.cast_signed())
        .bind_optional_text(self.digest.as_deref())
        .bind_time(self.due_at)
        .execute(connection)
        .await?;
        Ok(if row_count == 0 { UploadOutcome::Discarded } else { UploadOutcome::Completed })
    }
}

struct SaveText {
    id: String,
    text_json: String,
}

impl Write for SaveText {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        Statement::new("UPDATE ai_attachments SET text = $2 WHERE id = $1 AND media_type IS NOT NULL")
            .bind_text(&self.id)
            .bind_text(&self.text_json)
            .execute(connection)
            .await?;
        Ok(())
    }
}

struct DiscardAttachment {
    id: String,
}

impl Write for DiscardAttachment {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        Statement::new("UPDATE ai_attachments SET due_at = 0, media_type = NULL WHERE id = $1")
            .bind_text(&self.id)
            .execute(connection)
            .await?;
        Ok(())
    }
}

struct MarkForDeletion {
    due_by: Timestamp,
}

impl Write for MarkForDeletion {
    /// The ids of the marked files.
    type Output = Vec<String>;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<Vec<String>> {
        let rows = Statement::new(
            "UPDATE ai_attachments SET due_at = 0, media_type = NULL, text = NULL
             WHERE due_at <= $1 AND id IN (SELECT id FROM ai_attachments WHERE due_at <= $1 LIMIT 100) RETURNING id",
        )
        .bind_time(self.due_by)
        .fetch_all(connection)
        .await?;
        rows.iter().map(|row| row.get_text("id")).collect()
    }
}

struct DeleteAttachments {
    ids: Vec<String>,
}

impl Write for DeleteAttachments {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        for id in &self.ids {
            Statement::new("DELETE FROM ai_attachments WHERE id = $1").bind_text(id).execute(connection).await?;
            Statement::new("DELETE FROM ai_attached WHERE attachment = $1").bind_text(id).execute(connection).await?;
        }
        Ok(())
    }
}

/// Links a file to the message at `seq`, unless the file has been discarded.
pub(super) async fn link_attachment(
    connection: &mut Connection,
    conversation_key: i64,
    seq: i64,
    attachment_id: &str,
) -> sqlx::Result<()> {
    let row_count = Statement::new("UPDATE ai_attachments SET due_at = NULL WHERE id = $1 AND media_type IS NOT NULL")
        .bind_text(attachment_id)
        .execute(connection)
        .await?;
    if row_count > 0 {
        Statement::new("INSERT INTO ai_attached (conversation, seq, attachment) VALUES ($1, $2, $3)")
            .bind_int(conversation_key)
            .bind_int(seq)
            .bind_text(attachment_id)
            .execute(connection)
            .await?;
    }
    Ok(())
}

/// Deactivates the links of the messages from `first_seq` on. The links remain, with a negative `seq`, so that the files
/// are still deleted with the conversation.
pub(super) async fn rewind_links(
    connection: &mut Connection,
    conversation_key: i64,
    first_seq: i64,
    due_at: Timestamp,
) -> sqlx::Result<()> {
    let links = Statement::new(
        "UPDATE ai_attached SET seq = -1 - seq WHERE conversation = $1 AND seq >= $2 RETURNING attachment",
    )
    .bind_int(conversation_key)
    .bind_int(first_seq)
    .fetch_all(connection)
    .await?;
    schedule_unlinked_files(connection, links, due_at).await
}

/// Deletes a conversation's links. Files that have no other link become due immediately.
pub(super) async fn delete_links(connection: &mut Connection, conversation_key: i64) -> sqlx::Result<()> {
    let links = Statement::new("DELETE FROM ai_attached WHERE conversation = $1 RETURNING attachment")
        .bind_int(conversation_key)
        .fetch_all(connection)
        .await?;
    schedule_unlinked_files(connection, links, Timestamp::UNIX_EPOCH).await
}

/// Makes each file of `former_links` due by `due_at`, unless it has another active link.
async fn schedule_unlinked_files(
    connection: &mut Connection,
    former_links: Vec<Row>,
    due_at: Timestamp,
) -> sqlx::Result<()> {
    for link in former_links {
        let id = link.get_text("attachment")?;
        // Lock the row first, so that the next statement sees every concurrent change to the file's links.
        Statement::new("UPDATE ai_attachments SET size = size WHERE id = $1")
            .bind_text(&id)
            .execute(connection)
            .await?;
        Statement::new(
            "UPDATE ai_attachments SET due_at = $2
             WHERE id = $1 AND (due_at IS NULL OR due_at > $2)
               AND NOT EXISTS (SELECT 1 FROM ai_attached WHERE attachment = $1 AND seq >= 0)",
        )
        .bind_text(&id)
        .bind_time(due_at)
        .execute(connection)
        .await?;
    }
    Ok(())
}

fn decode_attachment_row(row: &Row) -> sqlx::Result<AttachmentRow> {
    Ok(AttachmentRow { file: decode_attachment(row)?, text: row.get_json("text")? })
}

fn decode_attachment(row: &Row) -> sqlx::Result<Attachment> {
    Ok(Attachment {
        id: row.get_text("id")?,
        file_name: row.get_text("file_name")?,
        media_type: row.get_text("media_type")?,
        size: row.get_int("size")?.unsigned_abs(),
    })
}
