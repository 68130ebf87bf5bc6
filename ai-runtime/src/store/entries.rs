//! A conversation's append-only log, and the context window over it.
//!
//! `ai_entries` has every entry as it was written. `ai_digests` has the compacted form of some entries in the window,
//! which the model receives instead. An empty compacted form marks an entry that was rewound.

use super::{
    ConversationRow, Store, attachments,
    driver::Connection,
    statement::{Statement, encode_json},
};
use crate::{
    error::{Error, Result},
    limits,
    types::{Clock, Entry, Log, Step, UserMessage},
};

/// An entry that is serialized for insertion.
pub(crate) struct NewEntry {
    body: String,
    /// The id of a user message, as a JSON string.
    message_id: Option<String>,
    attachment_ids: Vec<String>,
    rewinds_to: Option<i64>,
}

impl NewEntry {
    pub(crate) fn new(entry: Entry<&UserMessage, &Step>) -> sqlx::Result<Self> {
        let body = encode_json(&entry)?;
        Ok(match entry {
            Entry::User(message) => Self {
                body,
                message_id: Some(encode_json(&message.id)?),
                attachment_ids: message.files.iter().map(|message_file| message_file.file.id.clone()).collect(),
                rewinds_to: message.rewinds_to,
            },
            Entry::Step(_) => Self { body, message_id: None, attachment_ids: Vec::new(), rewinds_to: None },
        })
    }
}

/// How the context window has changed since it was loaded.
#[derive(Default)]
pub(crate) struct WindowChanges {
    /// The new first sequence number, if it has changed.
    pub(crate) start: Option<i64>,
    /// The sequence number and JSON of each newly compacted entry.
    pub(crate) compacted_entries: Vec<(i64, String)>,
}

/// The entries of a context window, not yet parsed.
pub(super) struct RawWindow {
    pub(super) next_seq: i64,
    /// A JSON array of `[seq, entry]`, in any order.
    pub(super) entries_json: String,
    /// Whether an entry has the id and the text of the message that was passed to [`load_window`].
    pub(super) contains_message: bool,
}

impl Default for RawWindow {
    fn default() -> Self {
        Self { next_seq: 0, entries_json: "[]".to_owned(), contains_message: false }
    }
}

pub(crate) struct TurnPage {
    pub(crate) log: Log,
    /// The `before_seq` of the next older page, if there is one.
    pub(crate) next_before: Option<i64>,
}

impl Store {
    /// Reads the last `max_turns` turns before `before_seq`, uncompacted and with rewinds applied. It needs no lease.
    pub(crate) async fn list_turns(
        &self,
        conversation: &ConversationRow,
        mut before_seq: i64,
        max_turns: usize,
    ) -> Result<TurnPage> {
        let mut entries = Vec::new();
        let mut turn_count = 0;
        'batches: while before_seq > 0 {
            let query = Statement::new(
                "SELECT seq, body FROM ai_entries WHERE conversation = $1 AND seq < $2 ORDER BY seq DESC LIMIT 64",
            );
            let rows = self.read_rows(query.bind_int(conversation.key).bind_int(before_seq)).await?;
            if rows.is_empty() {
                before_seq = 0;
            }
            for row in rows {
                let seq = row.get_int("seq")?;
                let is_rewound = seq >= before_seq;
                if is_rewound {
                    continue;
                }
                let mut entry: Entry = row.get_json("body")?;
                before_seq = seq;
                if let Entry::User(message) = &mut entry {
                    if let Some(target_seq) = message.rewinds_to {
                        before_seq = self.resolve_rewind_target(conversation.key, target_seq).await?;
                        message.rewinds_to = Some(before_seq);
                    }
                    turn_count += 1;
                }
                entries.push((seq, entry));
                if turn_count == max_turns {
                    break 'batches;
                }
            }
        }
        Ok(TurnPage { log: build_log(entries), next_before: (before_seq > 0).then_some(before_seq) })
    }

    /// Follows a chain of rewinds to its end. In format 1 a message points at the one it replaced, which may itself have
    /// replaced another.
    async fn resolve_rewind_target(&self, conversation_key: i64, mut target_seq: i64) -> Result<i64> {
        loop {
            let query = Statement::new("SELECT body FROM ai_entries WHERE conversation = $1 AND seq = $2")
                .bind_int(conversation_key)
                .bind_int(target_seq);
            match self.read_optional(query, |row| row.get_json::<Entry>("body")).await? {
                Some(Entry::User(UserMessage { rewinds_to: Some(earlier_seq), .. })) => target_seq = earlier_seq,
                _ => return Ok(target_seq),
            }
        }
    }
}

/// Loads the entries from `window_start` on, and checks in the same statement whether they contain `message`.
pub(super) async fn load_window(
    connection: &mut Connection,
    conversation_key: i64,
    window_start: i64,
    message: Option<&UserMessage>,
) -> sqlx::Result<RawWindow> {
    let message_id = message.map(|message| encode_json(&message.id)).transpose()?;
    // The entries are aggregated into one row, because the SQLite driver sends each row across threads.
    let row = Statement::new(
        "SELECT COALESCE(MAX(e.seq) + 1, 0) AS next_seq,
                '[' || COALESCE(string_agg('[' || e.seq || ',' || COALESCE(d.body, e.body) || ']', ','), '') || ']'
                    AS entries,
                '[' || string_agg(CASE WHEN e.message_id = $3 THEN COALESCE(d.body, e.body) END, ',') || ']'
                    AS same_id_entries
         FROM ai_entries e LEFT JOIN ai_digests d ON d.conversation = $1 AND d.seq = e.seq
         WHERE e.conversation = $1 AND e.seq >= $2 AND (d.body IS NULL OR d.body <> '')",
    )
    .bind_int(conversation_key)
    .bind_int(window_start)
    .bind_optional_text(message_id.as_deref())
    .fetch_optional(connection)
    .await?
    .ok_or(sqlx::Error::RowNotFound)?;

    // Other writers are waiting, so only these entries are parsed here. `parse_window` reports a malformed one.
    let same_id_entries = row.get_json::<Option<Vec<Entry>>>("same_id_entries").unwrap_or_default();
    let contains_message = same_id_entries.iter().flatten().any(|entry| match (entry, message) {
        (Entry::User(stored_message), Some(message)) => stored_message.text == message.text,
        _ => false,
    });
    Ok(RawWindow { next_seq: row.get_int("next_seq")?, entries_json: row.get_text("entries")?, contains_message })
}

/// Parses [`RawWindow::entries_json`].
pub(super) fn parse_window(entries_json: &str) -> Result<Log> {
    serde_json::from_str(entries_json).map(build_log).map_err(Error::internal)
}

fn build_log(mut entries: Vec<(i64, Entry)>) -> Log {
    entries.sort_by_key(|(seq, _)| *seq);
    let mut log = Log::default();
    for (seq, entry) in entries {
        log.push(seq, entry);
    }
    log
}

pub(super) async fn insert_entry(
    connection: &mut Connection,
    conversation_key: i64,
    seq: i64,
    entry: &NewEntry,
) -> sqlx::Result<()> {
    Statement::new("INSERT INTO ai_entries (conversation, seq, body, message_id) VALUES ($1, $2, $3, $4)")
        .bind_int(conversation_key)
        .bind_int(seq)
        .bind_text(&entry.body)
        .bind_optional_text(entry.message_id.as_deref())
        .execute(connection)
        .await?;
    for attachment_id in &entry.attachment_ids {
        attachments::link_attachment(connection, conversation_key, seq, attachment_id).await?;
    }
    Ok(())
}

/// If `entry` replaces earlier entries, removes those from the window and deactivates their attachment links.
pub(super) async fn apply_rewind(
    connection: &mut Connection,
    conversation_key: i64,
    entry: &NewEntry,
    clock: &Clock,
) -> sqlx::Result<()> {
    let Some(first_seq) = entry.rewinds_to else { return Ok(()) };
    Statement::new(
        "INSERT INTO ai_digests (conversation, seq, body)
         SELECT conversation, seq, '' FROM ai_entries WHERE conversation = $1 AND seq >= $2
         ON CONFLICT (conversation, seq) DO UPDATE SET body = '' WHERE ai_digests.body <> ''",
    )
    .bind_int(conversation_key)
    .bind_int(first_seq)
    .execute(connection)
    .await?;
    attachments::rewind_links(
        connection,
        conversation_key,
        first_seq,
        clock.compute_deadline(limits::UNATTACHED_FILE_TTL),
    )
    .await
}

pub(super) async fn apply_window_changes(
    connection: &mut Connection,
    conversation_key: i64,
    changes: &WindowChanges,
) -> sqlx::Result<()> {
    for (seq, body) in &changes.compacted_entries {
        Statement::new(
            "INSERT INTO ai_digests (conversation, seq, body) VALUES ($1, $2, $3)
             ON CONFLICT (conversation, seq) DO UPDATE SET body = $3",
        )
        .bind_int(conversation_key)
        .bind_int(*seq)
        .bind_text(body)
        .execute(connection)
        .await?;
    }
    if let Some(window_start) = changes.start {
        Statement::new("UPDATE ai_conversations SET window_start = $2 WHERE key = $1")
            .bind_int(conversation_key)
            .bind_int(window_start)
            .execute(connection)
            .await?;
        Statement::new("DELETE FROM ai_digests WHERE conversation = $1 AND seq < $2")
            .bind_int(conversation_key)
            .bind_int(window_start)
            .execute(connection)
            .await?;
    }
    Ok(())
}

pub(super) async fn delete_entries(connection: &mut Connection, conversation_key: i64) -> sqlx::Result<()> {
    for sql in ["DELETE FROM ai_entries WHERE conversation = $1", "DELETE FROM ai_digests WHERE conversation = $1"] {
        Statement::new(sql).bind_int(conversation_key).execute(connection).await?;
    }
    Ok(())
}
