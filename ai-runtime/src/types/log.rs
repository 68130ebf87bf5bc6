//! A conversation as it is stored. The model's request and the UI's transcript are both projections of it.

use std::{collections::HashMap, ops::Not};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Action, ActionStatus, AgentEvent, Card, Echo, Json, MessageFile, ToolCall, Usage, new_id};
use crate::limits;

/// One row of the append-only log. Its JSON is a stored format.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry<U = UserMessage, S = Step> {
    User(U),
    Step(S),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct UserMessage {
    pub(crate) id: String,
    /// The id of the assistant's message, which contains every step up to the next user message.
    pub(crate) reply_id: String,
    pub(crate) text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<MessageFile>,
    /// Set in a compacted entry: the files are no longer sent to the model.
    #[serde(rename = "is_shed", default, skip_serializing_if = "Not::not")]
    pub(crate) files_evicted: bool,
    /// The page context as the client sent it, for the runs that continue this turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) page: Option<Json>,
    /// The text that the agent's function derived from the page context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// Set by an edit or a regeneration: this message replaces every entry from that sequence number on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rewinds_to: Option<i64>,
}

/// One reply of the model. A call is stored with its outcome, so no call can lack a result.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    /// Its sequence number, once it is in a log.
    #[serde(skip)]
    pub(crate) seq: i64,
    pub(crate) parts: Vec<Part>,
    pub(crate) usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) echo: Option<Echo>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Text(String),
    Reasoning(String),
    Call(StepCall),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StepCall {
    pub(crate) call: ToolCall,
    pub(crate) outcome: CallOutcome,
    /// Set in a compacted entry, so that a resolved action need not be loaded.
    #[serde(rename = "settled", default, skip_serializing_if = "Option::is_none")]
    pub(crate) cached_result: Option<CachedActionResult>,
}

/// A proposal's result, as sent to the model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CachedActionResult {
    pub(crate) report: Json,
    has_failed: bool,
}

impl CachedActionResult {
    /// `None` while the action is open.
    pub(crate) fn from_resolved_call(call: &StepCall, actions: &HashMap<String, Action>) -> Option<Self> {
        let action = follow_revisions(call, actions).last();
        action.is_none_or(|action| !action.status.is_open()).then(|| Self::new(call, action))
    }

    /// A change that the user declined is not a failure.
    fn new(call: &StepCall, action: Option<&Action>) -> Self {
        let report = action.map(|action| action.build_report(Some(action.id.as_str()) != call.action_id()));
        let has_failed = action.is_none_or(|action| action.status == ActionStatus::Failed);
        Self { report: report.unwrap_or_else(|| build_error_result(ACTION_DELETED_MESSAGE)), has_failed }
    }
}

fn follow_revisions<'a>(
    call: &StepCall,
    actions: &'a HashMap<String, Action>,
) -> impl Iterator<Item = &'a Action> + use<'a> {
    let first = call.action_id().and_then(|id| actions.get(id));
    std::iter::successors(first, |action| actions.get(action.revised_to.as_ref()?))
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallOutcome {
    Output {
        value: Json,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        cards: Vec<Card>,
    },
    Error(String),
    /// The id of an action. The result is whatever that row says when it is read.
    Action(String),
}

/// A user message and the steps that answer it.
#[derive(Debug)]
pub(crate) struct Turn {
    /// The sequence number of the user message in the log.
    pub(crate) seq: i64,
    pub(crate) user: UserMessage,
    pub(crate) steps: Vec<Step>,
}

/// A range of a conversation with rewinds applied, and the actions that it references.
#[derive(Debug, Default)]
pub(crate) struct Log {
    pub(crate) turns: Vec<Turn>,
    pub(crate) actions: HashMap<String, Action>,
}

impl Entry {
    pub(crate) fn as_ref(&self) -> Entry<&UserMessage, &Step> {
        match self {
            Self::User(user) => Entry::User(user),
            Self::Step(step) => Entry::Step(step),
        }
    }
}

impl UserMessage {
    pub(crate) fn new(id: Option<String>, text: String) -> Self {
        let id = id.unwrap_or_else(|| new_id("msg"));
        let reply_id = new_id("msg");
        Self {
            id,
            reply_id,
            text,
            files: Vec::new(),
            files_evicted: false,
            page: None,
            context: None,
            rewinds_to: None,
        }
    }
}

impl Step {
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None })
    }

    pub(crate) fn reasoning(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| if let Part::Reasoning(text) = part { Some(text.as_str()) } else { None })
    }

    /// Whether it contains more than reasoning and white space.
    pub(crate) fn has_content(&self) -> bool {
        self.calls().next().is_some() || self.texts().any(|text| !text.trim().is_empty())
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &StepCall> {
        self.parts.iter().filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None })
    }
}

impl StepCall {
    pub(crate) fn action_id(&self) -> Option<&str> {
        if let CallOutcome::Action(id) = &self.outcome { Some(id) } else { None }
    }
}

impl Turn {
    pub(crate) fn entries(&self) -> impl Iterator<Item = (i64, Entry<&UserMessage, &Step>)> {
        [(self.seq, Entry::User(&self.user))]
            .into_iter()
            .chain(self.steps.iter().map(|step| (step.seq, Entry::Step(step))))
    }

    /// Whether the model has yet to answer the user, or the results of its calls.
    pub(crate) fn awaits_model(&self) -> bool {
        self.steps.iter().rfind(|step| step.has_content()).is_none_or(|step| step.calls().next().is_some())
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &StepCall> {
        self.steps.iter().flat_map(Step::calls)
    }
}

impl Log {
    pub(crate) fn push(&mut self, seq: i64, entry: Entry) {
        match entry {
            Entry::User(mut user) => {
                if let Some(target_seq) = user.rewinds_to {
                    let first_replaced = self.turns.partition_point(|turn| turn.seq < target_seq);
                    let earlier_target =
                        self.turns.drain(first_replaced..).next().and_then(|turn| turn.user.rewinds_to);
                    user.rewinds_to = Some(target_seq.min(earlier_target.unwrap_or(target_seq)));
                }
                self.turns.push(Turn { seq, user, steps: Vec::new() });
            }
            Entry::Step(step) => {
                if let Some(turn) = self.turns.last_mut() {
                    turn.steps.push(Step { seq, ..step });
                }
            }
        }
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &StepCall> {
        self.turns.iter().flat_map(Turn::calls)
    }

    /// The action that a call proposed, and then each revision of it.
    pub(crate) fn revisions<'a>(&'a self, call: &StepCall) -> impl Iterator<Item = &'a Action> + use<'a> {
        follow_revisions(call, &self.actions)
    }

    /// The action that decides a call's result.
    pub(crate) fn find_action(&self, call: &StepCall) -> Option<&Action> {
        self.revisions(call).last()
    }

    /// A call's result, as the model sees it, and whether that is an error.
    pub(crate) fn get_result(&self, call: &StepCall) -> (Json, bool) {
        match &call.outcome {
            CallOutcome::Output { value, .. } => (value.clone(), false),
            CallOutcome::Error(message) => (build_error_result(message), true),
            CallOutcome::Action(_) => {
                let result =
                    call.cached_result.clone().unwrap_or_else(|| CachedActionResult::new(call, self.find_action(call)));
                (result.report, result.has_failed)
            }
        }
    }

    /// The events that report the status of a call: its result and cards, or its proposal.
    pub(crate) fn build_status_events(&self, step_call: &StepCall) -> Vec<AgentEvent> {
        let mut events = self.build_outcome_events(step_call);
        // The client may still show the first proposal as pending.
        if let Some(original) = self.revisions(step_call).next()
            && original.revised_to.is_some()
        {
            let card = Card::new(Card::APPROVAL, original);
            events.push(AgentEvent::UiPart { id: original.id.clone(), call_id: step_call.call.id.clone(), card });
        }
        events
    }

    fn build_outcome_events(&self, step_call: &StepCall) -> Vec<AgentEvent> {
        let call = &step_call.call;
        let action = self.find_action(step_call);
        let (output, cards) = match (&step_call.outcome, action) {
            (CallOutcome::Output { value, cards }, _) => (Ok(value.clone()), &cards[..]),
            (CallOutcome::Error(message), _) => (Err(message.as_str()), &[][..]),
            (_, None) => (Err(ACTION_DELETED_MESSAGE), &[][..]),
            (_, Some(action)) if action.status.is_open() => {
                return vec![AgentEvent::ToolProposal { call: call.clone(), action: Box::new(action.clone()) }];
            }
            (_, Some(action)) if action.status == ActionStatus::Confirmed => {
                let result = action.result.clone().unwrap_or_else(|| Json::serialize_infallible(&()));
                (Ok(result.truncate(limits::MAX_RESULT_BYTES)), &action.cards[..])
            }
            (_, Some(action)) => (Err(action.describe_status()), &[][..]),
        };
        let result = AgentEvent::ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            is_error: output.is_err(),
            result: output.unwrap_or_else(build_error_result),
            action: action.cloned().map(Box::new),
        };
        let cards = cards.iter().enumerate().map(|(index, card)| AgentEvent::UiPart {
            id: format!("{}-{index}", call.id),
            call_id: call.id.clone(),
            card: card.clone(),
        });
        std::iter::once(result).chain(cards).collect()
    }
}

const ACTION_DELETED_MESSAGE: &str = "The record of this change no longer exists.";

fn build_error_result(message: &str) -> Json {
    Json::serialize_infallible(&json!({ "error": message })).truncate(limits::MAX_RESULT_BYTES)
}
