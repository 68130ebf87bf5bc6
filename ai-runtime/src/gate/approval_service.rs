use std::sync::Arc;

use serde_json::Value;

use super::{
    ActionReader, MutationExecutor,
    action_locks::ActionLocks,
    decision::{build_not_pending_error, into_cancel_result, into_confirm_result},
};
use crate::{
    error::{Error, ErrorCode, Result},
    execution::{CallOrigin, Called, InvocationError, ToolExecutor, ToolScope},
    limits,
    policy::{Authorizer, check_can_change, check_can_confirm},
    shutdown::Shutdown,
    store::{ActionFilter, ActionTransition, Store, TransitionOutcome},
    types::{
        Action, ActionQuery, ActionStatus, Caller, Clock, Page, Resolution, build_cursor_error, resolve_page_size,
    },
};

/// Who approved a mutation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Approver {
    Person,
    /// The agent's `auto` policy.
    Policy,
}

/// The operations on a caller's actions.
pub(crate) struct ApprovalService {
    store: Arc<Store>,
    reader: Arc<ActionReader>,
    authorizer: Arc<Authorizer>,
    tools: Arc<ToolExecutor>,
    mutations: MutationExecutor,
    shutdown: Arc<Shutdown>,
    locks: ActionLocks,
    clock: Clock,
}

impl ApprovalService {
    pub(crate) fn new(
        store: Arc<Store>,
        reader: Arc<ActionReader>,
        authorizer: Arc<Authorizer>,
        tools: Arc<ToolExecutor>,
        mutations: MutationExecutor,
        shutdown: Arc<Shutdown>,
        clock: Clock,
    ) -> Self {
        Self { store, reader, authorizer, tools, mutations, shutdown, locks: ActionLocks::default(), clock }
    }

    pub(crate) async fn get_action(&self, caller: &Caller, action_id: &str) -> Result<Action> {
        let action = self.reader.get_action(caller.owner(), action_id).await?;
        self.authorizer.check_can_read(caller, &action.agent_id)?;
        Ok(action)
    }

    pub(crate) async fn list_actions(&self, caller: &Caller, query: ActionQuery) -> Result<Page<Action>> {
        let page_size = resolve_page_size(query.limit)?;
        let before = query.cursor.filter(|cursor| !cursor.is_empty());
        if before.as_ref().is_some_and(|cursor| !cursor.starts_with("act_")) {
            return Err(build_cursor_error("cursor"));
        }
        let agent_ids = self.authorizer.list_readable_agent_ids(caller);
        let filter = ActionFilter { status: query.status, agent_ids, before, limit: page_size + 1 };
        let actions = self.reader.list_actions(caller.owner(), &filter).await?;
        Ok(Page::from_rows(actions, page_size, |action| action.id.clone()))
    }

    /// Calls a tool outside any run: runs a read, or proposes a mutation. A run saves its proposals with their step.
    pub(crate) async fn read_or_propose(
        &self,
        caller: &Caller,
        agent_id: &str,
        tool_id: &str,
        input: Value,
    ) -> Result<Called> {
        self.shutdown.check_running()?;
        let scope = ToolScope::new(self.authorizer.authorize_agent(caller, agent_id).await?, CallOrigin::Direct);
        let called = self.tools.call_tool(&scope, tool_id, input).await?;
        if let Called::Staged(action) = &called {
            self.store.insert_action(caller.owner(), action).await?;
        }
        Ok(called)
    }

    /// A person's confirm. A repeat returns the stored outcome.
    pub(crate) async fn confirm_action(self: &Arc<Self>, caller: &Caller, action_id: &str) -> Result<Action> {
        self.shutdown.check_running()?;
        into_confirm_result(self.execute_if_pending(caller, action_id, Approver::Person).await?)
    }

    /// A person's cancel. It fails if the action ended in another way.
    pub(crate) async fn cancel_action(
        &self,
        caller: &Caller,
        action_id: &str,
        reason: Option<String>,
    ) -> Result<Action> {
        into_cancel_result(self.cancel_if_pending(caller, action_id, reason).await?)
    }

    /// Replaces a pending action with one that has `input` and its own preview. On failure the original stays pending.
    pub(crate) async fn revise_action(&self, caller: &Caller, action_id: &str, mut input: Value) -> Result<Action> {
        self.shutdown.check_running()?;
        let owner = caller.owner();
        let original = self.reader.get_action(owner, action_id).await?;
        check_can_change(caller, "proposal", original.is_unattended)?;
        if original.status != ActionStatus::Pending {
            self.authorizer.check_can_read(caller, &original.agent_id)?;
            return Err(build_not_pending_error(&original));
        }
        if original.revision >= limits::MAX_REVISIONS {
            let max_revisions = limits::MAX_REVISIONS;
            let message = format!("A proposal can be revised {max_revisions} times; ask for the change again");
            return Err(Error::new(ErrorCode::InvalidStatus, message));
        }
        let scope = self.authorize_decision(caller, &original).await?;
        let tool = scope.authorization.get_mutation(&original.tool_name)?;
        let call = ToolExecutor::validate_call(tool, &mut input);
        let call = call.map_err(|error| Error::invalid(format!("The input is not valid: {error}")))?;
        let mut revised = self.tools.stage_mutation(&scope, call).await.map_err(InvocationError::into_request_error)?;
        revised.revision = original.revision + 1;

        let transition = ActionTransition::revise(owner, action_id, self.clock.now(), revised.clone());
        match self.store.apply_transition(transition.with_actor(caller.user())).await? {
            TransitionOutcome::Applied => Ok(revised),
            TransitionOutcome::Skipped => {
                Err(build_not_pending_error(&self.reader.get_action(owner, action_id).await?))
            }
        }
    }

    /// Executes an action if it is pending, and returns its final state either way. An error leaves it unchanged.
    pub(crate) async fn execute_if_pending(
        self: &Arc<Self>,
        caller: &Caller,
        action_id: &str,
        approver: Approver,
    ) -> Result<Action> {
        let execution = {
            let service = self.clone();
            let caller = caller.clone();
            let action_id = action_id.to_owned();
            async move { service.authorize_and_execute(&caller, &action_id, approver).await }
        };
        // On its own task, so that a client that disconnects cannot interrupt a mutation.
        let action = self.shutdown.spawn_tracked(execution).await.map_err(Error::internal)??;
        self.reader.wait_for_outcome(caller.owner(), action).await
    }

    /// Cancels an action if it is pending, and returns it either way.
    pub(crate) async fn cancel_if_pending(
        &self,
        caller: &Caller,
        action_id: &str,
        reason: Option<String>,
    ) -> Result<Action> {
        if reason.as_ref().is_some_and(|reason| reason.len() > limits::MAX_REASON_BYTES) {
            return Err(Error::too_large("The reason", limits::MAX_REASON_BYTES));
        }
        let action = self.get_action(caller, action_id).await?;
        check_can_change(caller, "proposal", action.is_unattended)?;
        if action.status != ActionStatus::Pending {
            return Ok(action);
        }
        let owner = caller.owner();
        let resolution = Resolution::Cancelled { reason: reason.filter(|reason| !reason.trim().is_empty()) };
        let transition = ActionTransition::resolve(owner, action_id, self.clock.now(), action.status, resolution);
        self.store.apply_transition(transition.with_actor(caller.user())).await?;
        self.reader.get_action(owner, action_id).await
    }

    async fn authorize_and_execute(&self, caller: &Caller, action_id: &str, approver: Approver) -> Result<Action> {
        let owner = caller.owner();
        let _guard = self.locks.lock_action(owner, action_id).await;
        let action = self.reader.get_action(owner, action_id).await?;
        check_can_confirm(caller)?;
        if action.status != ActionStatus::Pending {
            self.authorizer.check_can_read(caller, &action.agent_id)?;
            return Ok(action);
        }
        let scope = self.authorize_decision(caller, &action).await?;
        let tool = scope.authorization.get_mutation(&action.tool_name)?;
        let actor = match approver {
            Approver::Person => caller.user(),
            Approver::Policy if scope.authorization.is_auto_approved(tool.is_destructive) => Action::AUTO_APPROVER,
            Approver::Policy => return Ok(action),
        };
        self.mutations.execute_action(&scope, tool, &action, actor).await?;
        self.reader.get_action(owner, action_id).await
    }

    async fn authorize_decision(&self, caller: &Caller, action: &Action) -> Result<ToolScope> {
        let authorization = self.authorizer.authorize_decision(caller, action).await?;
        let conversation_id = action.conversation_id.clone();
        Ok(ToolScope { conversation_id, ..ToolScope::new(authorization, CallOrigin::Direct) })
    }
}
