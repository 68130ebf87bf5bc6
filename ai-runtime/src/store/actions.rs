//! Actions, and the compare-and-set transitions between their statuses.

use std::{ops::RangeInclusive, time::Duration};

use jiff::Timestamp;

use super::{
    Store, conversations,
    driver::{Connection, Row},
    outbox,
    statement::{Statement, encode_json, encode_set},
    writer::Write,
};
use crate::{
    error::Result,
    types::{Action, ActionStatus, Clock, Owner, Resolution},
};

/// Sorts after every action id, which is `act_` and hexadecimal digits.
const ID_UPPER_BOUND: &str = "act_g";

/// A page of one owner's actions, newest first.
pub(crate) struct ActionFilter {
    pub(crate) status: Option<ActionStatus>,
    /// Restricts the page to these agents. `None` is no restriction.
    pub(crate) agent_ids: Option<Vec<String>>,
    /// The last id of the previous page.
    pub(crate) before: Option<String>,
    pub(crate) limit: u32,
}

/// An open action whose deadline has passed.
pub(crate) struct OverdueAction {
    pub(crate) owner: Owner,
    pub(crate) id: String,
    pub(crate) status: ActionStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TransitionOutcome {
    Applied,
    /// The action is missing, expired or not in the expected status. Nothing was written.
    Skipped,
}

impl Store {
    pub(crate) async fn insert_action(&self, owner: &Owner, action: &Action) -> Result<()> {
        self.commit_write(InsertAction { owner: owner.clone(), action: action.clone() }).await
    }

    pub(crate) async fn apply_transition(&self, transition: ActionTransition) -> Result<TransitionOutcome> {
        let is_resolution = matches!(transition.kind, TransitionKind::Resolve(_));
        let outcome = self.commit_write(transition).await?;
        if is_resolution && outcome == TransitionOutcome::Applied {
            self.notify_resolution();
        }
        Ok(outcome)
    }

    /// Applies `transitions` in one commit, and ignores those that are skipped.
    pub(crate) async fn apply_transitions(&self, transitions: Vec<ActionTransition>) -> Result<()> {
        self.commit_write(transitions).await?;
        self.notify_resolution();
        Ok(())
    }

    pub(crate) async fn find_action(&self, owner: &Owner, id: &str) -> Result<Option<Action>> {
        let query = Statement::new("SELECT * FROM ai_actions WHERE tenant = $1 AND user_id = $2 AND id = $3");
        self.read_optional(query.bind_owner(owner).bind_text(id), decode_action).await
    }

    pub(crate) async fn list_actions(&self, owner: &Owner, filter: &ActionFilter) -> Result<Vec<Action>> {
        let agent_ids = filter.agent_ids.as_deref().map(encode_set);
        let build_page_query = |sql| {
            Statement::new(sql)
                .bind_owner(owner)
                .bind_text(filter.before.as_deref().unwrap_or(ID_UPPER_BOUND))
                .bind_int(i64::from(filter.limit))
                .bind_optional_text(agent_ids.as_deref())
        };
        let query = match filter.status {
            None => build_page_query(
                "SELECT * FROM ai_actions WHERE tenant = $1 AND user_id = $2 AND id < $3
                   AND ($5 IS NULL OR replace($5, ',' || agent_id || ',', '') <> $5)
                 ORDER BY id DESC LIMIT $4",
            ),
            Some(status) => build_page_query(
                "SELECT * FROM ai_actions WHERE tenant = $1 AND user_id = $2 AND id < $3 AND status = $6
                   AND ($5 IS NULL OR replace($5, ',' || agent_id || ',', '') <> $5)
                 ORDER BY id DESC LIMIT $4",
            )
            .bind_text(status.as_str()),
        };
        self.read_all(query, decode_action).await
    }

    /// Lists the actions of one conversation whose ids are in `id_range`.
    pub(crate) async fn list_actions_in_range(
        &self,
        owner: &Owner,
        conversation_id: &str,
        id_range: RangeInclusive<&str>,
    ) -> Result<Vec<Action>> {
        let query = Statement::new(
            "SELECT * FROM ai_actions
             WHERE tenant = $1 AND user_id = $2 AND conversation_id = $3 AND id BETWEEN $4 AND $5",
        )
        .bind_owner(owner)
        .bind_text(conversation_id)
        .bind_text(id_range.start())
        .bind_text(id_range.end());
        self.read_all(query, decode_action).await
    }

    /// Lists up to 100 overdue actions of `owner`, or of every owner.
    ///
    /// They are sorted by id, so that two processes that expire them lock the rows in the same order and cannot deadlock.
    pub(crate) async fn list_overdue_actions(
        &self,
        owner: Option<&Owner>,
        now: Timestamp,
    ) -> Result<Vec<OverdueAction>> {
        let query = match owner {
            None => Statement::new(
                "SELECT tenant, user_id, id, status FROM ai_actions WHERE due_at <= $1 ORDER BY due_at, id LIMIT 100",
            )
            .bind_time(now),
            Some(owner) => Statement::new(
                "SELECT tenant, user_id, id, status FROM ai_actions
                 WHERE due_at <= $1 AND tenant = $2 AND user_id = $3 AND status IN ('pending', 'executing') LIMIT 100",
            )
            .bind_time(now)
            .bind_owner(owner),
        };
        let mut actions = self.read_all(query, decode_overdue_action).await?;
        actions.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(actions)
    }
}

/// One compare-and-set on an action's status. A resolution also writes the action's event, in the same commit.
#[derive(Clone)]
pub(crate) struct ActionTransition {
    owner: Owner,
    action_id: String,
    /// The user who is recorded as `resolved_by`.
    actor: Option<String>,
    kind: TransitionKind,
}

#[derive(Clone)]
enum TransitionKind {
    /// The clock is read when the write is applied, which may be long after it was queued.
    Claim {
        clock: Clock,
        execution_timeout: Duration,
    },
    Resolve(ResolveTransition),
}

#[derive(Clone)]
struct ResolveTransition {
    resolved_at: Timestamp,
    expected_status: ActionStatus,
    resolution: Resolution,
    successor: Option<Box<Action>>,
}

impl ActionTransition {
    /// From pending to executing, unless the action has expired.
    pub(crate) fn claim(owner: &Owner, action_id: &str, clock: &Clock, execution_timeout: Duration) -> Self {
        Self::new(owner, action_id, TransitionKind::Claim { clock: clock.clone(), execution_timeout })
    }

    /// From `expected_status` to the status of `resolution`.
    pub(crate) fn resolve(
        owner: &Owner,
        action_id: &str,
        resolved_at: Timestamp,
        expected_status: ActionStatus,
        resolution: Resolution,
    ) -> Self {
        let transition = ResolveTransition { resolved_at, expected_status, resolution, successor: None };
        Self::new(owner, action_id, TransitionKind::Resolve(transition))
    }

    /// Cancels a pending action, and inserts `successor` as its replacement.
    pub(crate) fn revise(owner: &Owner, action_id: &str, resolved_at: Timestamp, successor: Action) -> Self {
        let transition = ResolveTransition {
            resolved_at,
            expected_status: ActionStatus::Pending,
            resolution: Resolution::Revised { to: successor.id.clone() },
            successor: Some(Box::new(successor)),
        };
        Self::new(owner, action_id, TransitionKind::Resolve(transition))
    }

    pub(crate) fn with_actor(self, user: &str) -> Self {
        Self { actor: Some(user.to_owned()), ..self }
    }

    fn new(owner: &Owner, action_id: &str, kind: TransitionKind) -> Self {
        Self { owner: owner.clone(), action_id: action_id.to_owned(), actor: None, kind }
    }

    async fn apply_claim(
        &self,
        connection: &mut Connection,
        clock: &Clock,
        execution_timeout: Duration,
    ) -> sqlx::Result<TransitionOutcome> {
        let row_count = Statement::new(
            "UPDATE ai_actions SET status = 'executing', resolved_by = $5, due_at = $6
             WHERE tenant = $1 AND user_id = $2 AND id = $3 AND status = 'pending' AND due_at > $4",
        )
        .bind_owner(&self.owner)
        .bind_text(&self.action_id)
        .bind_time(clock.now())
        .bind_optional_text(self.actor.as_deref())
        .bind_time(clock.compute_deadline(execution_timeout))
        .execute(connection)
        .await?;
        Ok(if row_count == 0 { TransitionOutcome::Skipped } else { TransitionOutcome::Applied })
    }

    async fn apply_resolution(
        &self,
        connection: &mut Connection,
        transition: &ResolveTransition,
    ) -> sqlx::Result<TransitionOutcome> {
        let row_count = Statement::new(
            "UPDATE ai_actions
             SET status = $7, resolution = $8, resolved_at = $4, resolved_by = COALESCE($5, resolved_by), due_at = NULL
             WHERE tenant = $1 AND user_id = $2 AND id = $3 AND status = $6",
        )
        .bind_owner(&self.owner)
        .bind_text(&self.action_id)
        .bind_time(transition.resolved_at)
        .bind_optional_text(self.actor.as_deref())
        .bind_text(transition.expected_status.as_str())
        .bind_text(transition.resolution.status().as_str())
        .bind_text(&encode_json(&transition.resolution)?)
        .execute(connection)
        .await?;
        if row_count == 0 {
            return Ok(TransitionOutcome::Skipped);
        }
        outbox::publish_event(connection, &self.owner, &self.action_id).await?;
        if let Some(successor) = &transition.successor {
            insert_action(connection, &self.owner, successor).await?;
            if !successor.is_unattended {
                // The conversation now contains a person's proposal, which deleting or continuing it would cancel.
                conversations::mark_attended(connection, &self.owner, successor.conversation_id.as_deref()).await?;
            }
        }
        Ok(TransitionOutcome::Applied)
    }
}

impl Write for ActionTransition {
    type Output = TransitionOutcome;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<TransitionOutcome> {
        match &self.kind {
            TransitionKind::Claim { clock, execution_timeout } => {
                self.apply_claim(connection, clock, *execution_timeout).await
            }
            TransitionKind::Resolve(transition) => self.apply_resolution(connection, transition).await,
        }
    }
}

impl Write for Vec<ActionTransition> {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        for transition in self {
            transition.apply(connection).await?;
        }
        Ok(())
    }
}

struct InsertAction {
    owner: Owner,
    action: Action,
}

impl Write for InsertAction {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        insert_action(connection, &self.owner, &self.action).await
    }
}

/// Inserts `action` as pending.
pub(super) async fn insert_action(connection: &mut Connection, owner: &Owner, action: &Action) -> sqlx::Result<()> {
    Statement::new(
        "INSERT INTO ai_actions (tenant, user_id, id, status, conversation_id, agent_id, tool_id, destructive, created_at,
                                 expires_at, due_at, input, preview, revision, unattended)
         VALUES ($1, $2, $3, 'pending', $4, $5, $6, $7, $8, $9, $9, $10, $11, $12, $13)",
    )
    .bind_owner(owner)
    .bind_text(&action.id)
    .bind_optional_text(action.conversation_id.as_deref())
    .bind_text(&action.agent_id)
    .bind_text(&action.tool_name)
    .bind_bool(action.destructive)
    .bind_time(action.created_at)
    .bind_time(action.expires_at)
    .bind_text(action.input.as_str())
    .bind_text(&encode_json(&action.preview)?)
    .bind_int(action.revision)
    .bind_bool(action.is_unattended)
    .execute(connection)
    .await?;
    Ok(())
}

/// Cancels the pending actions of a conversation that has been deleted.
pub(super) async fn cancel_conversation_actions(
    connection: &mut Connection,
    owner: &Owner,
    conversation_id: &str,
    now: Timestamp,
) -> sqlx::Result<()> {
    // A concurrent revision can replace an action with a new pending one, so repeat until none is left.
    loop {
        let pending_rows = Statement::new(
            "SELECT id FROM ai_actions
             WHERE tenant = $1 AND user_id = $2 AND conversation_id = $3 AND status = 'pending' ORDER BY id",
        )
        .bind_owner(owner)
        .bind_text(conversation_id)
        .fetch_all(connection)
        .await?;
        if pending_rows.is_empty() {
            return Ok(());
        }
        for row in pending_rows {
            let resolution = Resolution::Cancelled { reason: Some(Action::CONVERSATION_DELETED.to_owned()) };
            ActionTransition::resolve(owner, &row.get_text("id")?, now, ActionStatus::Pending, resolution)
                .with_actor(&owner.user)
                .apply(connection)
                .await?;
        }
    }
}

/// Distinguishes only the two open statuses. A resolved action gets its status from its resolution.
fn decode_open_status(row: &Row) -> sqlx::Result<ActionStatus> {
    let is_pending = row.get_text("status")? == ActionStatus::Pending.as_str();
    Ok(if is_pending { ActionStatus::Pending } else { ActionStatus::Executing })
}

fn decode_overdue_action(row: &Row) -> sqlx::Result<OverdueAction> {
    Ok(OverdueAction { owner: row.get_owner()?, id: row.get_text("id")?, status: decode_open_status(row)? })
}

fn decode_action(row: &Row) -> sqlx::Result<Action> {
    let mut action = Action {
        id: row.get_text("id")?,
        status: decode_open_status(row)?,
        agent_id: row.get_text("agent_id")?,
        tool_name: row.get_text("tool_id")?,
        input: row.get_json("input")?,
        preview: row.get_json("preview")?,
        destructive: row.get_bool("destructive")?,
        conversation_id: row.get_optional_text("conversation_id")?,
        result: None,
        cards: Vec::new(),
        error: None,
        reason: None,
        revised_to: None,
        revision: row.get_int("revision")?,
        created_at: row.get_time("created_at")?,
        expires_at: row.get_time("expires_at")?,
        resolved_at: row.get_optional_time("resolved_at")?,
        resolved_by: row.get_optional_text("resolved_by")?,
        due_at: row.get_optional_time("due_at")?,
        is_unattended: row.get_bool("unattended")?,
    };
    if let Some(resolution) = row.get_json("resolution")? {
        action.resolve(resolution);
    }
    Ok(action)
}
