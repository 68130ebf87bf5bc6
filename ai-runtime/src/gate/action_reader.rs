//! Reads and expiry. Reading an overdue action expires it, so correctness does not depend on the sweeper.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::{
    error::{Error, ErrorCode, Result},
    store::{ActionFilter, ActionTransition, Store},
    types::{Action, ActionStatus, Clock, Log, Owner, Resolution, StepCall},
};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Reads actions in their current status. It checks ownership, and no permissions.
pub(crate) struct ActionReader {
    store: Arc<Store>,
    clock: Clock,
}

impl ActionReader {
    pub(crate) fn new(store: Arc<Store>, clock: Clock) -> Self {
        Self { store, clock }
    }

    pub(super) async fn get_action(&self, owner: &Owner, action_id: &str) -> Result<Action> {
        let action = self.get_stored_action(owner, action_id).await?;
        if !self.is_overdue(&action) {
            return Ok(action);
        }
        self.store.apply_transition(self.build_expiry(owner, action_id, action.status)).await?;
        self.get_stored_action(owner, action_id).await
    }

    pub(super) async fn list_actions(&self, owner: &Owner, filter: &ActionFilter) -> Result<Vec<Action>> {
        self.expire_overdue_actions(Some(owner)).await?;
        self.store.list_actions(owner, filter).await
    }

    /// Expires the overdue actions of one owner, or of all.
    pub(crate) async fn expire_overdue_actions(&self, owner: Option<&Owner>) -> Result<()> {
        loop {
            let actions = self.store.list_overdue_actions(owner, self.clock.now()).await?;
            if actions.is_empty() {
                return Ok(());
            }
            let transitions = actions.iter().map(|action| self.build_expiry(&action.owner, &action.id, action.status));
            self.store.apply_transitions(transitions.collect()).await?;
        }
    }

    /// Loads into `log` each action whose result it has not cached, and their revisions.
    pub(crate) async fn load_log_actions(&self, owner: &Owner, conversation_id: &str, log: &mut Log) -> Result<()> {
        let action_ids = || log.calls().filter(|call| call.cached_result.is_none()).filter_map(StepCall::action_id);
        let Some((first_id, last_id)) = action_ids().min().zip(action_ids().max()) else { return Ok(()) };
        let mut queue = self.store.list_actions_in_range(owner, conversation_id, first_id..=last_id).await?;
        log.actions.clear();
        while let Some(mut action) = queue.pop() {
            if self.is_overdue(&action) {
                action = self.get_action(owner, &action.id).await?;
            }
            if let Some(revision_id) = &action.revised_to
                && !log.actions.contains_key(revision_id)
            {
                queue.extend(self.store.find_action(owner, revision_id).await?);
            }
            log.actions.insert(action.id.clone(), action);
        }
        Ok(())
    }

    /// Polls while `action` is executing, in this process or another. Its deadline bounds the wait.
    pub(crate) async fn wait_for_outcome(&self, owner: &Owner, mut action: Action) -> Result<Action> {
        let backoff = ExponentialBuilder::new().with_min_delay(MIN_POLL_INTERVAL).with_max_delay(MAX_POLL_INTERVAL);
        for delay in backoff.without_max_times().build() {
            if action.status != ActionStatus::Executing {
                break;
            }
            tokio::time::sleep(delay).await;
            action = self.get_action(owner, &action.id).await?;
        }
        Ok(action)
    }

    async fn get_stored_action(&self, owner: &Owner, action_id: &str) -> Result<Action> {
        let action = self.store.find_action(owner, action_id).await?;
        action.ok_or_else(|| Error::new(ErrorCode::PendingActionNotFound, "Action not found"))
    }

    fn is_overdue(&self, action: &Action) -> bool {
        action.due_at.is_some_and(|due_at| due_at <= self.clock.now())
    }

    /// An action that is still executing after its deadline has lost its process, so its outcome is unknown.
    fn build_expiry(&self, owner: &Owner, action_id: &str, status: ActionStatus) -> ActionTransition {
        let resolution =
            if status == ActionStatus::Pending { Resolution::Expired } else { Resolution::outcome_unknown() };
        ActionTransition::resolve(owner, action_id, self.clock.now(), status, resolution)
    }
}
