use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use tokio::time::{Instant, sleep};

use super::{RunRegistry, title::parse_title, transcript::build_messages};
use crate::{
    attachment::AttachmentService,
    error::Result,
    gate::ActionReader,
    policy::{Authorizer, check_can_change},
    store::{ConversationFilter, ConversationRow, Store, TurnPage},
    types::{
        Caller, Clock, Conversation, ConversationQuery, Page, Transcript, TranscriptQuery, build_cursor_error,
        resolve_page_size,
    },
};

/// How long a stop waits for its run to release the lease. A run that is confirming a mutation can take longer.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The operations on a caller's conversations, outside any run.
pub(crate) struct ConversationService {
    store: Arc<Store>,
    authorizer: Arc<Authorizer>,
    actions: Arc<ActionReader>,
    attachments: Arc<AttachmentService>,
    runs: Arc<RunRegistry>,
    clock: Clock,
}

impl ConversationService {
    pub(crate) fn new(
        store: Arc<Store>,
        authorizer: Arc<Authorizer>,
        actions: Arc<ActionReader>,
        attachments: Arc<AttachmentService>,
        runs: Arc<RunRegistry>,
        clock: Clock,
    ) -> Self {
        Self { store, authorizer, actions, attachments, runs, clock }
    }

    pub(crate) async fn list_conversations(
        &self,
        caller: &Caller,
        query: ConversationQuery,
    ) -> Result<Page<Conversation>> {
        let page_size = resolve_page_size(query.limit)?;
        let (before_updated_at_ms, before_id) = match query.cursor.as_deref() {
            None | Some("") => (i64::MAX, String::new()),
            Some(cursor) => decode_cursor(cursor).ok_or_else(|| build_cursor_error("cursor"))?,
        };
        let filter = ConversationFilter {
            agent_id: query.agent_id.as_deref().filter(|agent_id| !agent_id.is_empty()),
            agent_ids: self.authorizer.list_readable_agent_ids(caller),
            before_updated_at_ms,
            before_id: &before_id,
            limit: page_size + 1,
        };
        let rows = self.store.list_conversations(caller.owner(), &filter).await?;
        Ok(Page::from_rows(rows.into_iter().map(Conversation::from).collect(), page_size, encode_cursor))
    }

    pub(crate) async fn get_transcript(&self, caller: &Caller, id: &str, query: TranscriptQuery) -> Result<Transcript> {
        let turn_count = (resolve_page_size(query.limit)? as usize / 2).max(1);
        let before_seq = match query.cursor.as_deref() {
            None | Some("") => i64::MAX,
            Some(cursor) => cursor.parse().map_err(|_| build_cursor_error("before"))?,
        };
        let row = self.get_readable_row(caller, id).await?;
        let TurnPage { mut log, next_before } = self.store.list_turns(&row, before_seq, turn_count).await?;
        self.actions.load_log_actions(caller.owner(), id, &mut log).await?;
        Ok(Transcript {
            messages: build_messages(&log),
            is_running: row.find_active_lease_token(self.clock.now()).is_some(),
            next_cursor: next_before.map(|seq| seq.to_string()),
            conversation: row.into(),
        })
    }

    pub(crate) async fn rename_conversation(&self, caller: &Caller, id: &str, title: &str) -> Result<Conversation> {
        let title = parse_title(title)?;
        let row = self.get_readable_row(caller, id).await?;
        check_can_change(caller, "conversation", row.is_unattended)?;
        Ok(self.store.rename_conversation(caller.owner(), id, title).await?.into())
    }

    /// Stops the conversation's run, if it has one, and waits for that to save its text.
    pub(crate) async fn stop_run(&self, caller: &Caller, id: &str) -> Result<()> {
        let Some(lease_token) = self.find_stoppable_run(caller, id).await? else { return Ok(()) };
        self.runs.request_stop(&lease_token).await?;
        let deadline = Instant::now() + STOP_TIMEOUT;
        while Instant::now() < deadline && self.find_stoppable_run(caller, id).await?.as_ref() == Some(&lease_token) {
            sleep(STOP_POLL_INTERVAL).await;
        }
        Ok(())
    }

    pub(crate) async fn delete_conversation(&self, caller: &Caller, id: &str) -> Result<()> {
        self.stop_run(caller, id).await?;
        self.store.delete_conversation(caller.owner(), id, self.clock.now()).await?;
        // The files are already unreachable. If they cannot be removed now, the sweeper retries.
        self.attachments.remove_discarded_files().await.ok();
        Ok(())
    }

    async fn get_readable_row(&self, caller: &Caller, id: &str) -> Result<ConversationRow> {
        let row = self.store.get_conversation(caller.owner(), id).await?;
        self.authorizer.check_can_read(caller, &row.agent_id)?;
        Ok(row)
    }

    /// Returns the lease token of the conversation's run. Fails unless the caller may change the conversation.
    async fn find_stoppable_run(&self, caller: &Caller, id: &str) -> Result<Option<String>> {
        let row = self.store.get_conversation(caller.owner(), id).await?;
        check_can_change(caller, "conversation", row.is_unattended)?;
        Ok(row.find_active_lease_token(self.clock.now()).map(str::to_owned))
    }
}

fn encode_cursor(conversation: &Conversation) -> String {
    format!("{}_{}", conversation.updated_at.as_millisecond(), BASE64_URL_SAFE_NO_PAD.encode(&conversation.id))
}

/// Returns the update time in milliseconds, and the id.
fn decode_cursor(cursor: &str) -> Option<(i64, String)> {
    let (updated_at_ms, encoded_id) = cursor.split_once('_')?;
    let id = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded_id).ok()?).ok()?;
    Some((updated_at_ms.parse().ok()?, id))
}
