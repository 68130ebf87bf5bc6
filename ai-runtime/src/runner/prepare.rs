//! Opens a run's conversation and builds its instructions. An error here still rejects the request.

use std::sync::Arc;

use serde_json::Value;

use super::{
    ApprovalDecision, DecisionHandler, RunInput, RunRequest,
    admission::Run,
    decisions::{DecisionReport, find_decision},
};
use crate::{
    conversation::{
        ConversationRef, LeaseManager, LeaseRequest, MessageReplacement, OpenConversation, replace_message,
    },
    definition::Prompt,
    error::{Error, ErrorCode, Result},
    execution::PromptBuilder,
    types::{ActionStatus, AgentEvent, Json, Log, Turn, UserMessage},
};

const APPROVALS_NOTE: &str = "A tool that changes data only proposes the change, and the user then confirms or declines \
                              it. Call the tool without asking first. A change is made only when its result says so.";

pub(super) struct PreparedRun {
    pub(super) instructions: String,
    /// The id of the assistant's message.
    pub(super) reply_id: String,
    /// The events to emit first.
    pub(super) initial_events: Vec<AgentEvent>,
    /// Why a decision was not applied. Others may have been, so it is reported after their events.
    pub(super) decision_error: Option<Error>,
    pub(super) resumed_turn: Option<ResumedTurn>,
}

pub(super) struct ResumedTurn {
    pub(super) index: usize,
    /// The decisions on its proposals, which have not been applied yet.
    pub(super) decisions: Vec<ApprovalDecision>,
}

struct NewTurn {
    message: UserMessage,
    prompt: Prompt,
    /// False if the message may replace another, or had to wait for its decisions.
    is_appended: bool,
    inherits_files: bool,
    decisions: Vec<ApprovalDecision>,
}

struct ResumeRequest {
    reply_id: Option<String>,
    decisions: Vec<ApprovalDecision>,
    page_context: Option<Value>,
}

pub(crate) struct RunPreparer {
    leases: Arc<LeaseManager>,
    prompts: Arc<PromptBuilder>,
    decisions: Arc<DecisionHandler>,
}

impl RunPreparer {
    pub(crate) fn new(leases: Arc<LeaseManager>, prompts: Arc<PromptBuilder>, decisions: Arc<DecisionHandler>) -> Self {
        Self { leases, prompts, decisions }
    }

    /// Sets the run's conversation id. On failure the lease is released.
    pub(super) async fn prepare_run(
        &self,
        run: &mut Run,
        request: RunRequest,
    ) -> Result<(OpenConversation, PreparedRun)> {
        let RunRequest { conversation: conversation_ref, input, decisions, page_context, client_context, .. } = request;
        let (mut conversation, result) = match input {
            RunInput::Message(input) => {
                let mut prompt = self.prompts.build_prompt(run.authorization(), page_context.clone()).await?;
                if let Some(context) = client_context {
                    prompt = prompt.context(context);
                }
                let message = add_context(UserMessage::new(input.id, input.text), run, &prompt, page_context.as_ref());
                let lease_request = LeaseRequest {
                    message: Some(&message),
                    appends_message: !input.is_replacement && decisions.is_empty(),
                    ..build_lease_request(run, conversation_ref)
                };
                let (mut conversation, is_appended) = self.leases.open_conversation(lease_request).await?;
                let result = match find_repeated_reply_id(conversation.log(), &message, &decisions) {
                    Some(reply_id) => {
                        let resume = ResumeRequest { reply_id: Some(reply_id), decisions, page_context };
                        self.resume_turn(run, &mut conversation, resume).await
                    }
                    None => {
                        let turn =
                            NewTurn { message, prompt, is_appended, inherits_files: input.inherits_files, decisions };
                        self.start_turn(run, &mut conversation, turn).await
                    }
                };
                (conversation, result)
            }
            RunInput::Resume { reply_id } => {
                let (mut conversation, _) =
                    self.leases.open_conversation(build_lease_request(run, conversation_ref)).await?;
                let resume = ResumeRequest { reply_id, decisions, page_context };
                let result = self.resume_turn(run, &mut conversation, resume).await;
                (conversation, result)
            }
        };
        if result.is_err() {
            conversation.release_lease().await;
        }
        run.scope.conversation_id = Some(conversation.id().to_owned());
        Ok((conversation, result?))
    }

    async fn start_turn(&self, run: &Run, conversation: &mut OpenConversation, turn: NewTurn) -> Result<PreparedRun> {
        let NewTurn { message, prompt, is_appended, inherits_files, decisions } = turn;
        let reply_id = message.reply_id.clone();
        let mut report = DecisionReport::default();
        if !decisions.is_empty() {
            report = Box::pin(self.decisions.decide_before_message(run.caller(), conversation, &decisions)).await?;
            // The replacement below reports the mutations that ran.
            if conversation.log().turns.iter().any(|turn| turn.user.id == message.id) {
                report.events.clear();
            }
        }
        let DecisionReport { events: mut initial_events, error: decision_error } = report;
        initial_events.extend(self.decisions.supersede_proposals(run.caller(), conversation, usize::MAX).await?);
        if !is_appended {
            let replacement =
                MessageReplacement { message, missing_file_ids: &run.attachments.missing_ids, inherits_files };
            initial_events.extend(Box::pin(replace_message(conversation, replacement)).await?);
        }
        let instructions = build_instructions(run, &prompt);
        Ok(PreparedRun { instructions, reply_id, initial_events, decision_error, resumed_turn: None })
    }

    async fn resume_turn(
        &self,
        run: &Run,
        conversation: &mut OpenConversation,
        request: ResumeRequest,
    ) -> Result<PreparedRun> {
        let ResumeRequest { reply_id, mut decisions, page_context } = request;
        let latest_index = conversation.log().turns.len().checked_sub(1).ok_or_else(Error::conversation_not_found)?;
        // A crash can occur between saving a message and cancelling the proposals that it supersedes.
        let initial_events = self.decisions.supersede_proposals(run.caller(), conversation, latest_index).await?;

        let is_requested = |turn: &Turn| Some(&turn.user.reply_id) == reply_id.as_ref();
        let index = conversation.log().turns.iter().rposition(is_requested).unwrap_or(latest_index);
        conversation.load_cached_actions(index..index + 1).await?;
        let log = conversation.log();
        let turn = &log.turns[index];
        decisions.retain(|decision| turn.calls().any(|call| decision.applies_to(log, call)));
        let is_pending = |call| log.find_action(call).is_some_and(|action| action.status == ActionStatus::Pending);
        if decisions.is_empty() && turn.calls().any(is_pending) {
            return Err(Error::new(ErrorCode::ApprovalPending, "Confirm or cancel the proposed changes first"));
        }

        let page_context = page_context.or_else(|| turn.user.page.as_ref()?.parse().ok());
        let prompt = self.prompts.build_prompt(run.authorization(), page_context).await?;
        Ok(PreparedRun {
            instructions: build_instructions(run, &prompt),
            reply_id: turn.user.reply_id.clone(),
            initial_events,
            decision_error: None,
            resumed_turn: Some(ResumedTurn { index, decisions }),
        })
    }
}

fn build_lease_request(run: &Run, conversation: ConversationRef) -> LeaseRequest<'_> {
    let lease_token = run.guard.lease_token();
    LeaseRequest {
        authorization: run.authorization(),
        conversation,
        lease_token,
        message: None,
        appends_message: false,
    }
}

/// Adds the run's files and the turn's context. The page context is stored only if the agent reads it.
fn add_context(message: UserMessage, run: &Run, prompt: &Prompt, page_context: Option<&Value>) -> UserMessage {
    let reads_page_context = run.authorization().agent().page.is_some();
    let page = if reads_page_context { page_context.map(Json::serialize_infallible) } else { None };
    UserMessage { files: run.attachments.files.clone(), page, context: prompt.render_context(), ..message }
}

fn build_instructions(run: &Run, prompt: &Prompt) -> String {
    let mut instructions = prompt.render_instructions();
    instructions.push_str(&run.tool_offer.instructions);
    let mut mutations = run.tool_offer.tools.iter().filter(|tool| tool.is_mutation);
    if mutations.any(|tool| !run.authorization().is_auto_approved(tool.is_destructive)) {
        instructions.extend(["\n\n", APPROVALS_NOTE]);
    }
    instructions
}

/// A client that sends decisions also sends its last message, which may be the one that led to the proposals. Then this
/// returns the id of the answer to resume. The latest message with decisions on an earlier turn is a retry instead, and
/// is answered again.
fn find_repeated_reply_id(log: &Log, message: &UserMessage, decisions: &[ApprovalDecision]) -> Option<String> {
    if decisions.is_empty() {
        return None;
    }
    let index = log.turns.iter().rposition(|turn| turn.user.id == message.id && turn.user.text == message.text)?;
    let turn = &log.turns[index];
    let has_decision = turn.calls().any(|call| find_decision(decisions, log, call).is_some());
    (has_decision || index + 1 < log.turns.len()).then(|| turn.user.reply_id.clone())
}
