//! A run's lease on a conversation: acquiring it, writing under it, and asking its holder to stop.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    NewEntry, Store, UsageRecord, WindowChanges, actions,
    driver::{Connection, Row},
    entries::{self, RawWindow},
    statement::Statement,
    writer::Write,
};
use crate::{
    error::{Error, ErrorCode, Result},
    types::{Action, Clock, Entry, Log, Owner, UserMessage},
};

/// How long a lease lasts after each write under it, and so how long a crash leaves a conversation busy. It starts when
/// the write is applied, because the write may have been queued behind a tool's transaction for longer than this.
const LEASE_TTL: Duration = Duration::from_secs(15);

/// A run's exclusive right to write to its conversation. Every update checks the token.
#[derive(Clone)]
pub(crate) struct Lease {
    /// `None` if only the run's usage is stored: in object mode, or while the store is closed.
    conversation_key: Option<i64>,
    token: String,
    clock: Clock,
}

impl Store {
    /// Acquires the lease, loads the context window and appends the request's message, in one commit.
    pub(crate) async fn acquire_lease(&self, request: AcquireLease) -> Result<LeasedConversation> {
        if !self.is_open() || !request.is_persistent {
            return Ok(LeasedConversation::new(request.build_lease(None), 0, RawWindow::default()));
        }
        self.commit_write(request).await?
    }

    pub(crate) async fn update_conversation(&self, update: ConversationUpdate) -> Result<SaveOutcome> {
        let has_usage_to_store = self.is_open() && !update.usage.is_empty();
        if update.lease.conversation_key.is_none() && !has_usage_to_store {
            return Ok(SaveOutcome::Saved);
        }
        self.commit_write(update).await
    }

    /// Asks the run that has `lease_token` to stop, in whichever process it is. Also deletes the requests that were made
    /// before `expired_before`.
    pub(crate) async fn request_stop(
        &self,
        lease_token: &str,
        now: Timestamp,
        expired_before: Timestamp,
    ) -> Result<()> {
        self.commit_write(RequestStop { lease_token: lease_token.to_owned(), now, expired_before }).await
    }

    /// Returns the lease tokens of the runs that were recently asked to stop.
    pub(crate) async fn list_stop_requests(&self) -> Result<Vec<String>> {
        self.read_all(Statement::new("SELECT lease_token FROM ai_stops"), |row| row.get_text("lease_token")).await
    }
}

/// A run's request for the lease of a conversation.
pub(crate) struct AcquireLease {
    pub(crate) owner: Owner,
    pub(crate) id: String,
    pub(crate) agent_id: String,
    /// If `false`, the conversation is not stored.
    pub(crate) is_persistent: bool,
    /// An unattended caller can lease only an unattended conversation. A person who leases one takes it over.
    pub(crate) is_unattended: bool,
    /// The title if the conversation has to be created. With `None` it must exist.
    pub(crate) title: Option<String>,
    /// Appended in the same commit, unless the window contains a message with the same id and text.
    pub(crate) message: Option<UserMessage>,
    pub(crate) token: String,
    pub(crate) clock: Clock,
    /// The time of the request. A lease that was valid then is not taken over, however long this write was queued.
    pub(crate) now: Timestamp,
}

impl AcquireLease {
    /// Returns the conversation's row, or `None` if the lease is not available to this request.
    async fn write_lease(&self, connection: &mut Connection) -> sqlx::Result<Option<Row>> {
        let build_statement = |sql| {
            Statement::new(sql)
                .bind_owner(&self.owner)
                .bind_text(&self.id)
                .bind_text(&self.agent_id)
                .bind_text(&self.token)
                .bind_time(self.now)
                .bind_time(self.clock.compute_deadline(LEASE_TTL))
                .bind_bool(self.is_unattended)
        };
        let statement = match &self.title {
            Some(title) => build_statement(
                "INSERT INTO ai_conversations AS c
                     (tenant, user_id, id, agent_id, lease_token, created_at, updated_at, lease_until, unattended, title)
                 VALUES ($1, $2, $3, $4, $5, $6, $6, $7, $8, $9) ON CONFLICT (tenant, user_id, id) DO UPDATE
                 SET lease_token = $5, lease_until = $7, updated_at = $6, unattended = $8,
                     lease_generation = c.lease_generation + 1
                 WHERE c.agent_id = $4 AND c.unattended >= $8 AND (c.lease_token IS NULL OR c.lease_until <= $6)
                 RETURNING key, window_start, lease_generation",
            )
            .bind_text(title),
            None => build_statement(
                "UPDATE ai_conversations
                 SET lease_token = $5, lease_until = $7, updated_at = $6, unattended = $8,
                     lease_generation = lease_generation + 1
                 WHERE tenant = $1 AND user_id = $2 AND id = $3 AND agent_id = $4 AND unattended >= $8
                   AND (lease_token IS NULL OR lease_until <= $6)
                 RETURNING key, window_start, lease_generation",
            ),
        };
        statement.fetch_optional(connection).await
    }

    /// Determines why [`Self::write_lease`] returned no row.
    async fn diagnose_rejection(&self, connection: &mut Connection) -> sqlx::Result<Error> {
        let query = Statement::new(
            "SELECT agent_id, unattended FROM ai_conversations WHERE tenant = $1 AND user_id = $2 AND id = $3",
        );
        let Some(row) = query.bind_owner(&self.owner).bind_text(&self.id).fetch_optional(connection).await? else {
            return Ok(Error::conversation_not_found());
        };
        if self.is_unattended && !row.get_bool("unattended")? {
            return Ok(Error::unattended_change("conversation"));
        }
        let agent_id = row.get_text("agent_id")?;
        if agent_id != self.agent_id {
            let message = format!("This conversation belongs to the agent `{agent_id}`");
            return Ok(Error::new(ErrorCode::AgentMismatch, message));
        }
        Ok(Error::new(ErrorCode::ConversationBusy, "This conversation is still being answered"))
    }

    fn build_lease(&self, conversation_key: Option<i64>) -> Lease {
        Lease { conversation_key, token: self.token.clone(), clock: self.clock.clone() }
    }
}

impl Write for AcquireLease {
    /// A rejection is an output and not a failure, so that it does not roll back the other writes of its group.
    type Output = Result<LeasedConversation>;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<Self::Output> {
        let Some(row) = self.write_lease(connection).await? else {
            return Ok(Err(self.diagnose_rejection(connection).await?));
        };
        let conversation_key = row.get_int("key")?;
        let window_start = row.get_int("window_start")?;
        let is_new = row.get_int("lease_generation")? == 0;
        let window = if is_new {
            RawWindow::default()
        } else {
            entries::load_window(connection, conversation_key, window_start, self.message.as_ref()).await?
        };
        if let Some(message) = &self.message
            && !window.contains_message
        {
            let entry = NewEntry::new(Entry::User(message))?;
            entries::insert_entry(connection, conversation_key, window.next_seq, &entry).await?;
        }
        Ok(Ok(LeasedConversation::new(self.build_lease(Some(conversation_key)), window_start, window)))
    }
}

/// A leased conversation, as it was before the request's message was appended.
pub(crate) struct LeasedConversation {
    pub(crate) lease: Lease,
    pub(crate) window_start: i64,
    pub(crate) next_seq: i64,
    /// Whether the client had already posted the message, as after a lost connection. If so, it was not appended.
    pub(crate) is_repeat: bool,
    entries_json: String,
}

impl LeasedConversation {
    fn new(lease: Lease, window_start: i64, window: RawWindow) -> Self {
        Self {
            lease,
            window_start,
            next_seq: window.next_seq,
            is_repeat: window.contains_message,
            entries_json: window.entries_json,
        }
    }

    /// Parses the window. This happens after the commit, so that it does not block other writers.
    pub(crate) fn into_log(self) -> Result<Log> {
        entries::parse_window(&self.entries_json)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LeaseAction {
    Renew,
    Release,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SaveOutcome {
    Saved,
    /// Another run has the lease, or the conversation was deleted. Nothing was written.
    LeaseLost,
}

/// One commit under a lease. An empty update only renews or releases the lease.
pub(crate) struct ConversationUpdate {
    pub(crate) lease: Lease,
    pub(crate) lease_action: LeaseAction,
    pub(crate) window: WindowChanges,
    /// Each with its sequence number.
    pub(crate) entries: Vec<(i64, NewEntry)>,
    pub(crate) actions: Vec<(Owner, Action)>,
    pub(crate) usage: Vec<UsageRecord>,
}

impl ConversationUpdate {
    pub(crate) fn new(lease: &Lease, lease_action: LeaseAction) -> Self {
        Self {
            lease: lease.clone(),
            lease_action,
            window: WindowChanges::default(),
            entries: Vec::new(),
            actions: Vec::new(),
            usage: Vec::new(),
        }
    }

    /// Only a release sets `updated_at`, because that costs a write to two indexes.
    fn build_lease_statement(&self, conversation_key: i64) -> Statement<'_> {
        let clock = &self.lease.clock;
        let statement = match self.lease_action {
            LeaseAction::Renew => {
                Statement::new("UPDATE ai_conversations SET lease_until = $1 WHERE key = $2 AND lease_token = $3")
                    .bind_time(clock.compute_deadline(LEASE_TTL))
            }
            LeaseAction::Release => Statement::new(
                "UPDATE ai_conversations SET lease_token = NULL, lease_until = $1, updated_at = $1
                 WHERE key = $2 AND lease_token = $3",
            )
            .bind_time(clock.now()),
        };
        statement.bind_int(conversation_key).bind_text(&self.lease.token)
    }
}

impl Write for ConversationUpdate {
    type Output = SaveOutcome;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<SaveOutcome> {
        let Some(conversation_key) = self.lease.conversation_key else { return Ok(SaveOutcome::Saved) };
        if self.build_lease_statement(conversation_key).execute(connection).await? == 0 {
            return Ok(SaveOutcome::LeaseLost);
        }
        entries::apply_window_changes(connection, conversation_key, &self.window).await?;
        for (seq, entry) in &self.entries {
            entries::apply_rewind(connection, conversation_key, entry, &self.lease.clock).await?;
            entries::insert_entry(connection, conversation_key, *seq, entry).await?;
        }
        for (owner, action) in &self.actions {
            actions::insert_action(connection, owner, action).await?;
        }
        Ok(SaveOutcome::Saved)
    }

    fn get_usage(&self, outcome: &SaveOutcome) -> &[UsageRecord] {
        match outcome {
            SaveOutcome::Saved => &self.usage,
            SaveOutcome::LeaseLost => &[],
        }
    }
}

struct RequestStop {
    lease_token: String,
    now: Timestamp,
    expired_before: Timestamp,
}

impl Write for RequestStop {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        Statement::new("DELETE FROM ai_stops WHERE requested_at < $1")
            .bind_time(self.expired_before)
            .execute(connection)
            .await?;
        Statement::new("INSERT INTO ai_stops (lease_token, requested_at) VALUES ($1, $2) ON CONFLICT DO NOTHING")
            .bind_text(&self.lease_token)
            .bind_time(self.now)
            .execute(connection)
            .await?;
        Ok(())
    }
}
