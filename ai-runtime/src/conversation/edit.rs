//! Edit and regenerate: a message replaces the one with its id, and all that followed.

use super::{OpenConversation, context_window};
use crate::{
    attachment::build_not_found_error,
    error::Result,
    store::{ConversationRow, LeaseAction, Store, TurnPage},
    types::{Action, AgentEvent, Entry, Part, Step, Turn, UserMessage},
};

/// The turns that are read at a time while searching for a message before the window.
const TURNS_PER_PAGE: usize = 16;

pub(crate) struct MessageReplacement<'a> {
    pub(crate) message: UserMessage,
    /// The ids in the request that name no file. Each must be a deleted file of the replaced message.
    pub(crate) missing_file_ids: &'a [String],
    /// Whether it inherits the files that the replaced message named in `attachmentIds`.
    pub(crate) inherits_files: bool,
}

/// Turns that precede the context window, oldest first.
pub(super) struct EarlierTurns {
    pub(super) turns: Vec<Turn>,
    /// Whether they reach back to the start of the conversation.
    pub(super) is_complete: bool,
}

/// Saves the message in place of the one with its id, or appends it if there is none.
///
/// The mutations that ran in the replaced turns become the first step of the new answer, so that both the user and the
/// model still see them. Returns that step's events.
pub(crate) async fn replace_message(
    conversation: &mut OpenConversation,
    replacement: MessageReplacement<'_>,
) -> Result<Vec<AgentEvent>> {
    let replaced_index = conversation.extend_window_to(&replacement.message.id).await?;
    let turn_count = conversation.log().turns.len();
    let replaced_indexes = replaced_index.unwrap_or(turn_count)..turn_count;
    conversation.load_cached_actions(replaced_indexes.clone()).await?;

    let log = conversation.log();
    let replaced_turns = &log.turns[replaced_indexes];
    let message = link_to_replaced_turn(replacement, replaced_turns.first())?;
    let calls = replaced_turns.iter().flat_map(Turn::calls);
    let executed_calls: Vec<_> =
        calls.filter(|call| log.find_action(call).is_some_and(Action::may_have_run)).cloned().collect();

    let call_events = executed_calls.iter().map(|step_call| AgentEvent::ToolCall { call: step_call.call.clone() });
    let status_events = executed_calls.iter().flat_map(|step_call| log.build_status_events(step_call));
    let events = call_events.chain(status_events).collect();

    let mut entries = vec![Entry::User(message)];
    if !executed_calls.is_empty() {
        let parts = executed_calls.into_iter().map(Part::Call).collect();
        entries.push(Entry::Step(Step { parts, ..Step::default() }));
    }
    conversation.save_entries(entries, Vec::new(), LeaseAction::Renew).await?;
    Ok(events)
}

/// Sets the message's rewind target, and adds the files that it keeps from `replaced_turn`.
fn link_to_replaced_turn(replacement: MessageReplacement<'_>, replaced_turn: Option<&Turn>) -> Result<UserMessage> {
    let MessageReplacement { mut message, missing_file_ids, inherits_files } = replacement;
    message.rewinds_to = replaced_turn.map(|turn| turn.user.rewinds_to.unwrap_or(turn.seq));
    let replaced_files = replaced_turn.map_or(&[][..], |turn| &turn.user.files);
    for file_id in missing_file_ids {
        let reference = replaced_files.iter().find(|reference| reference.file.id == *file_id);
        message.files.push(reference.ok_or_else(build_not_found_error)?.clone());
    }
    for reference in replaced_files {
        let is_present = message.files.iter().any(|present| present.file.id == reference.file.id);
        if inherits_files && reference.from_attachment_ids && !is_present {
            message.files.push(reference.clone());
        }
    }
    Ok(message)
}

pub(super) fn find_turn_index(turns: &[Turn], message_id: &str) -> Option<usize> {
    turns.iter().rposition(|turn| turn.user.id == message_id)
}

/// Reads backwards from `first_turn` to the message, and then about `context_bytes` further. Returns `None` if there is
/// no such message.
pub(super) async fn load_earlier_turns(
    store: &Store,
    conversation: &ConversationRow,
    first_turn: &Turn,
    message_id: &str,
    context_bytes: usize,
) -> Result<Option<EarlierTurns>> {
    let mut newest_first = Vec::new();
    let mut has_found_message = first_turn.user.id == message_id;
    let mut loaded_context_bytes = 0;
    let mut next_before_seq = Some(first_turn.user.rewinds_to.unwrap_or(first_turn.seq));
    while loaded_context_bytes < context_bytes
        && let Some(before_seq) = next_before_seq
    {
        let TurnPage { mut log, next_before } = store.list_turns(conversation, before_seq, TURNS_PER_PAGE).await?;
        next_before_seq = next_before;
        let kept_count =
            if has_found_message { Some(log.turns.len()) } else { find_turn_index(&log.turns, message_id) };
        has_found_message = kept_count.is_some();

        let replaced_turns = log.turns.split_off(kept_count.unwrap_or(0));
        newest_first.extend(replaced_turns.into_iter().rev().map(retain_only_mutations));
        loaded_context_bytes += context_window::count_bytes(&log);
        newest_first.extend(log.turns.into_iter().rev());
    }
    newest_first.reverse();
    Ok(has_found_message.then_some(EarlierTurns { turns: newest_first, is_complete: next_before_seq.is_none() }))
}

/// Bounds the memory of a turn that is about to be replaced.
fn retain_only_mutations(mut turn: Turn) -> Turn {
    turn.user.text = String::new();
    for step in &mut turn.steps {
        step.parts.retain(|part| matches!(part, Part::Call(call) if call.action_id().is_some()));
    }
    turn
}
