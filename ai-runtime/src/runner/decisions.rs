//! Resolves a conversation's open proposals when it continues.

use std::sync::Arc;

use super::{ApprovalDecision, admission::Run, prepare::ResumedTurn};
use crate::{
    conversation::OpenConversation,
    error::{Error, ErrorCode, Result},
    execution::EventSink,
    gate::{ActionReader, ApprovalService, Approver},
    types::{Action, AgentEvent, Caller, Log, Step, StepCall, StopReason, Turn},
};

#[derive(Default)]
pub(super) struct DecisionReport {
    /// The results of the decided calls.
    pub(super) events: Vec<AgentEvent>,
    /// The first decision that failed. It does not block the others.
    pub(super) error: Option<Error>,
}

pub(crate) struct DecisionHandler {
    approvals: Arc<ApprovalService>,
    actions: Arc<ActionReader>,
}

impl DecisionHandler {
    pub(crate) fn new(approvals: Arc<ApprovalService>, actions: Arc<ActionReader>) -> Self {
        Self { approvals, actions }
    }

    /// Applies the decisions on a resumed turn, and emits the status of its proposals. `None` means that the model is to
    /// continue.
    pub(super) async fn decide_resumed_turn(
        &self,
        run: &Run,
        conversation: &mut OpenConversation,
        resumed: ResumedTurn,
        sink: &dyn EventSink,
    ) -> Result<Option<StopReason>> {
        let log = conversation.log();
        let turn = &log.turns[resumed.index];
        let awaits_model = resumed.index + 1 == log.turns.len() && turn.awaits_model();
        let proposals = list_resumed_proposals(log, turn, &resumed.decisions);

        let error = self.apply_decisions(run.caller(), conversation, &proposals, &resumed.decisions).await?;
        let has_open_proposal = emit_results(conversation.log(), &proposals, sink).await;
        match error {
            Some(error) => Err(error),
            None if has_open_proposal => Ok(Some(StopReason::AwaitingApproval)),
            None if awaits_model => Ok(None),
            None => Ok(Some(StopReason::EndTurn)),
        }
    }

    /// Applies the decisions that come with a new message.
    pub(super) async fn decide_before_message(
        &self,
        caller: &Caller,
        conversation: &mut OpenConversation,
        decisions: &[ApprovalDecision],
    ) -> Result<DecisionReport> {
        let log = conversation.log();
        if !decisions.iter().all(|decision| log.calls().any(|call| decision.applies_to(log, call))) {
            let message = "A decision is on no action of this conversation";
            return Err(Error::new(ErrorCode::PendingActionNotFound, message));
        }
        let latest_calls = log.turns.last().into_iter().flat_map(Turn::calls);
        let calls: Vec<_> =
            latest_calls.filter(|call| find_decision(decisions, log, call).is_some()).cloned().collect();
        if calls.is_empty() {
            return Ok(DecisionReport::default());
        }
        let error = self.apply_decisions(caller, conversation, &calls, decisions).await?;
        let events = calls.iter().flat_map(|call| conversation.log().build_status_events(call));
        let events = events.filter(|event| !matches!(event, AgentEvent::ToolProposal { .. })).collect();
        Ok(DecisionReport { events, error })
    }

    /// Cancels the open proposals of the first `turn_count` turns, and returns their result events.
    pub(super) async fn supersede_proposals(
        &self,
        caller: &Caller,
        conversation: &mut OpenConversation,
        turn_count: usize,
    ) -> Result<Vec<AgentEvent>> {
        let log = conversation.log();
        let calls = log.turns.iter().take(turn_count).flat_map(Turn::calls);
        let calls: Vec<_> = calls.filter(|call| find_open_action(log, call).is_some()).cloned().collect();

        // A proposal can be revised concurrently with its cancellation, so this repeats until none is open.
        while calls.iter().any(|call| find_open_action(conversation.log(), call).is_some()) {
            for call in &calls {
                let Some(action) = find_open_action(conversation.log(), call) else { continue };
                let reason = Some(Action::SUPERSEDED.to_owned());
                let action = self.approvals.cancel_if_pending(caller, &action.id, reason).await?;
                self.actions.wait_for_outcome(caller.owner(), action).await?;
            }
            conversation.reload_actions().await?;
        }
        let events = calls.iter().flat_map(|call| conversation.log().build_status_events(call));
        Ok(events.filter(|event| matches!(event, AgentEvent::ToolResult { .. })).collect())
    }

    /// Returns the error of the first decision that failed.
    async fn apply_decisions(
        &self,
        caller: &Caller,
        conversation: &mut OpenConversation,
        proposals: &[StepCall],
        decisions: &[ApprovalDecision],
    ) -> Result<Option<Error>> {
        let log = conversation.log();
        let mut first_error = None;
        for call in proposals {
            let Some(action) = find_open_action(log, call) else { continue };
            let result = match find_decision(decisions, log, call) {
                // An approval applies only to the revision that it names. A rejection applies to all.
                Some(decision) if decision.is_approved && decision.action_id == action.id => {
                    self.approvals.execute_if_pending(caller, &action.id, Approver::Person).await
                }
                Some(decision) if !decision.is_approved => {
                    self.approvals.cancel_if_pending(caller, &action.id, decision.reason.clone()).await
                }
                _ => Ok(action.clone()),
            };
            match result {
                Ok(action) => drop(self.actions.wait_for_outcome(caller.owner(), action).await?),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        conversation.reload_actions().await?;
        Ok(first_error)
    }
}

pub(super) fn find_decision<'a>(
    decisions: &'a [ApprovalDecision],
    log: &Log,
    call: &StepCall,
) -> Option<&'a ApprovalDecision> {
    decisions.iter().find(|decision| decision.applies_to(log, call))
}

/// Emits the status of each call, and returns whether any is an open proposal.
pub(super) async fn emit_results(log: &Log, calls: &[StepCall], sink: &dyn EventSink) -> bool {
    let events: Vec<_> = calls.iter().flat_map(|call| log.build_status_events(call)).collect();
    let has_open_proposal = events.iter().any(|event| matches!(event, AgentEvent::ToolProposal { .. }));
    sink.emit_all(events).await;
    has_open_proposal
}

fn find_open_action<'a>(log: &'a Log, call: &StepCall) -> Option<&'a Action> {
    log.find_action(call).filter(|action| action.status.is_open())
}

/// The proposals of the turn's latest step, and any earlier ones that have a decision.
fn list_resumed_proposals(log: &Log, turn: &Turn, decisions: &[ApprovalDecision]) -> Vec<StepCall> {
    let latest_step_index = turn.steps.iter().rposition(Step::has_content);
    let mut proposals = Vec::new();
    for (index, step) in turn.steps.iter().enumerate() {
        for call in step.calls() {
            let is_latest_proposal = Some(index) == latest_step_index && call.action_id().is_some();
            if is_latest_proposal || find_decision(decisions, log, call).is_some() {
                proposals.push(call.clone());
            }
        }
    }
    proposals
}
