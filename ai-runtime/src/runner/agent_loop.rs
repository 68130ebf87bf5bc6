//! The agent loop: request a response, execute its tool calls, save the step, and repeat.

use std::sync::Arc;

use super::{
    admission::Run,
    decisions::emit_results,
    tool_calls::{execute_calls, plan_call},
};
use crate::{
    attachment::RenderCapabilities,
    conversation::OpenConversation,
    error::{Error, ErrorCode, Result},
    execution::{
        EventSink, ModelClient, ModelInput, ModelResponse, ModelRoute, ModelSession, RequestContent, ToolExecutor,
    },
    gate::{ApprovalService, Approver},
    provider::OutputSchema,
    store::LeaseAction,
    tenant::{TenantService, TokenBudget},
    types::{AgentEvent, Entry, Part, Step, StopReason},
};

/// What the loop asks the model for. A chat and structured output differ only in this.
#[derive(Clone, Copy)]
pub(super) struct AnswerSpec<'a> {
    pub(super) instructions: &'a str,
    pub(super) output_schema: Option<OutputSchema<'a>>,
    /// Added to the agent's step limit.
    pub(super) extra_steps: u32,
}

/// The state that a run keeps from step to step.
pub(super) struct RunState {
    pub(super) conversation: OpenConversation,
    pub(super) step_count: u32,
    model_session: ModelSession,
}

pub(super) enum LoopExit {
    Finished(StopReason),
    StepLimitReached,
    BudgetExceeded(Error),
}

pub(crate) struct AgentLoop {
    model: Arc<ModelClient>,
    tools: Arc<ToolExecutor>,
    approvals: Arc<ApprovalService>,
    tenants: Arc<TenantService>,
    budget: Arc<TokenBudget>,
}

impl RunState {
    pub(super) fn new(run: &Run, conversation: OpenConversation) -> Self {
        let authorization = run.authorization().clone();
        let route = ModelRoute::Agent { authorization, requested_model: run.requested_model.clone() };
        Self { conversation, step_count: 0, model_session: ModelSession::new(route) }
    }
}

impl AgentLoop {
    pub(crate) fn new(
        model: Arc<ModelClient>,
        tools: Arc<ToolExecutor>,
        approvals: Arc<ApprovalService>,
        tenants: Arc<TenantService>,
        budget: Arc<TokenBudget>,
    ) -> Self {
        Self { model, tools, approvals, tenants, budget }
    }

    pub(super) async fn run_steps(
        &self,
        run: &Run,
        state: &mut RunState,
        spec: AnswerSpec<'_>,
        sink: &dyn EventSink,
    ) -> Result<LoopExit> {
        loop {
            if let Some(exit) = self.check_limits(run, state.step_count, spec.extra_steps).await? {
                return Ok(exit);
            }
            state.conversation.truncate_context_window();
            let mut input = StepInput { run, conversation: &mut state.conversation, spec };
            let response = self.model.send_request(&mut state.model_session, &mut input, sink, &run.stop).await;
            state.conversation.add_usage(state.model_session.take_usage());
            let response = response?;
            state.step_count += 1;
            // Boxed, so that a run does not reserve this memory while it streams.
            if let Some(stop_reason) = Box::pin(self.finish_step(run, &mut state.conversation, response, sink)).await? {
                return Ok(LoopExit::Finished(stop_reason));
            }
        }
    }

    async fn check_limits(&self, run: &Run, step_count: u32, extra_steps: u32) -> Result<Option<LoopExit>> {
        let tenant = self.tenants.get_cached(run.caller()).await?;
        let settings = tenant.resolve_settings()?;
        if step_count >= settings.resolve_max_steps(run.authorization().agent()) + extra_steps {
            return Ok(Some(LoopExit::StepLimitReached));
        }
        match self.budget.check_remaining_tokens(tenant.id(), &settings).await {
            Ok(()) => Ok(None),
            Err(error) if error.code() == ErrorCode::BudgetExceeded => Ok(Some(LoopExit::BudgetExceeded(error))),
            Err(error) => Err(error),
        }
    }

    /// Executes the response's calls, saves the step, and only then emits the results. `None` continues the loop.
    async fn finish_step(
        &self,
        run: &Run,
        conversation: &mut OpenConversation,
        response: ModelResponse,
        sink: &dyn EventSink,
    ) -> Result<Option<StopReason>> {
        let ModelResponse { mut parts, calls, usage, echo, incomplete_reason } = response;
        let planned_calls: Vec<_> =
            calls.into_iter().map(|call| plan_call(&self.tools, run, call, incomplete_reason.is_some())).collect();
        let call_events = planned_calls.iter().map(|planned| AgentEvent::ToolCall { call: planned.call().clone() });
        sink.emit_all(call_events.collect()).await;
        sink.emit(AgentEvent::Usage { usage }).await;
        let (calls, actions) = execute_calls(&self.tools, run, planned_calls).await;

        let auto_approved = actions.iter().filter(|action| run.authorization().is_auto_approved(action.destructive));
        let auto_approved_ids: Vec<_> = auto_approved.map(|action| action.id.clone()).collect();
        let stop_reason = match incomplete_reason {
            None if calls.is_empty() => Some(StopReason::EndTurn),
            None if actions.len() > auto_approved_ids.len() => Some(StopReason::AwaitingApproval),
            reason => reason,
        };
        let is_last_write = stop_reason.is_some() && auto_approved_ids.is_empty();
        let lease_action = if is_last_write { LeaseAction::Release } else { LeaseAction::Renew };
        parts.extend(calls.iter().cloned().map(Part::Call));
        conversation
            .save_entries(vec![Entry::Step(Step { seq: 0, parts, usage, echo })], actions, lease_action)
            .await?;

        if !auto_approved_ids.is_empty() {
            self.execute_auto_approved(run, &auto_approved_ids).await;
            conversation.reload_actions().await?;
        }
        let has_open_proposal = emit_results(conversation.log(), &calls, sink).await;
        Ok(match stop_reason {
            None if has_open_proposal => Some(StopReason::AwaitingApproval),
            None if run.stop.is_cancelled() => Some(StopReason::Stopped),
            reason => reason,
        })
    }

    /// An action that cannot run now stays pending, and the user is asked instead.
    async fn execute_auto_approved(&self, run: &Run, action_ids: &[String]) {
        for action_id in action_ids {
            if !run.stop.is_cancelled() {
                self.approvals.execute_if_pending(run.caller(), action_id, Approver::Policy).await.ok();
            }
        }
    }
}

/// The model's input for one step.
struct StepInput<'a> {
    run: &'a Run,
    conversation: &'a mut OpenConversation,
    spec: AnswerSpec<'a>,
}

impl ModelInput for StepInput<'_> {
    fn build_content<'a>(&'a self, echo_source: Option<&'a str>) -> RequestContent<'a> {
        RequestContent {
            options: self.run.authorization().agent().options.model,
            instructions: self.spec.instructions,
            tools: &self.run.tool_offer.tools,
            output: self.spec.output_schema,
            history: self.conversation.build_history(echo_source),
        }
    }

    fn estimate_bytes(&self) -> usize {
        let tools = self.run.tool_offer.tools.iter();
        let tool_bytes: usize = tools.map(|tool| tool.description.len() + tool.parameters.as_str().len()).sum();
        self.spec.instructions.len() + tool_bytes + self.conversation.count_context_bytes()
    }

    fn conversation_id(&self) -> Option<&str> {
        Some(self.conversation.id())
    }

    async fn render_files(&mut self, capabilities: RenderCapabilities) -> Result<()> {
        self.conversation.render_files(capabilities).await
    }

    fn shrink_history(&mut self) -> bool {
        self.conversation.halve_context_window()
    }
}
