use std::collections::HashSet;

use super::{Action, AgentEvent, Card, StopReason, Usage};

/// A whole run, from [`AgentHandle::ask`](crate::AgentHandle::ask), or accumulated from its events.
///
/// ```
/// use ai_runtime::{Answer, Events};
///
/// async fn print_answer(mut events: Events) -> Answer {
///     let mut answer = Answer::default();
///     while let Some(event) = events.next().await {
///         let printed_bytes = answer.text.len();
///         answer.push(event);
///         print!("{}", &answer.text[printed_bytes..]);
///     }
///     answer
/// }
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    /// The id with which to continue the conversation.
    pub conversation_id: String,
    /// The model's text, with a blank line between steps.
    pub text: String,
    /// The actions that wait for the user's decision.
    pub actions: Vec<Action>,
    /// The mutations that ran without confirmation under `mutations = auto`, each `Confirmed` or `Failed`.
    pub auto_approved: Vec<Action>,
    /// The cards that tools showed.
    pub cards: Vec<Card>,
    /// The tokens of all steps.
    pub usage: Usage,
    /// Why the run ended.
    pub stop_reason: StopReason,
    /// Whether a step has ended since the last text.
    needs_separator: bool,
    /// The calls of this run. A resumed run also repeats the results of the previous one.
    call_ids: HashSet<String>,
}

impl Default for Answer {
    fn default() -> Self {
        Self {
            conversation_id: String::new(),
            text: String::new(),
            actions: Vec::new(),
            auto_approved: Vec::new(),
            cards: Vec::new(),
            usage: Usage::default(),
            stop_reason: StopReason::Stopped,
            needs_separator: false,
            call_ids: HashSet::new(),
        }
    }
}

impl Answer {
    /// Adds the run's next event. Of an [`Error`](AgentEvent::Error), only the `stop_reason` that follows it is kept.
    pub fn push(&mut self, event: AgentEvent) {
        match event {
            AgentEvent::Thread { thread_id, .. } => self.conversation_id = thread_id,
            AgentEvent::TextDelta { text } => {
                if std::mem::take(&mut self.needs_separator) {
                    self.text.push_str("\n\n");
                }
                self.text.push_str(&text);
            }
            AgentEvent::Usage { usage } => {
                self.usage += usage;
                self.needs_separator = !self.text.is_empty();
            }
            AgentEvent::ToolCall { call } => {
                self.call_ids.insert(call.id);
            }
            AgentEvent::ToolResult { call_id, action: Some(action), .. }
                if action.resolved_by.as_deref() == Some(Action::AUTO_APPROVER) && self.call_ids.contains(&call_id) =>
            {
                self.auto_approved.push(*action);
            }
            AgentEvent::ToolProposal { action, .. } => self.actions.push(*action),
            AgentEvent::UiPart { card, .. } => self.cards.push(card),
            AgentEvent::Done { stop_reason } => self.stop_reason = stop_reason,
            _ => {}
        }
    }
}
