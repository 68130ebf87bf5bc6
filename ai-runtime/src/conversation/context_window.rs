//! How much of a conversation is sent to the model.
//!
//! Nothing is evicted while the window fits its budget, and then enough to halve it. So the request's prefix stays the
//! same for many turns, which keeps the provider's cache warm. Old results and files are evicted first, then whole turns.
//!
//! What is evicted is not loaded again: an entry that loses content is also stored in compacted form, in `ai_digests`.

use std::{
    collections::{BTreeSet, HashMap},
    iter::Sum,
    mem,
};

use serde_json::{Value, json};

use crate::{
    attachment::estimate_context_bytes,
    types::{
        Action, CachedActionResult, CallOutcome, Json, Log, Part, Step, StepCall, Turn, UserMessage, truncate_text,
    },
};

/// A result up to this size is not evicted, since its placeholder would be nearly as long.
const SMALL_RESULT_BYTES: usize = 256;
/// The smallest saving for which a compacted entry is stored.
const MIN_COMPACTION_BYTES: usize = 1024;
/// The overhead of each message or call.
const OVERHEAD_BYTES: usize = 16;
const EVICTION_NOTE: &str = "This older result is left out to save room.";

#[derive(Clone, Copy, Default)]
struct ContextSize {
    /// What is evicted only with its whole turn.
    text_bytes: usize,
    /// What can be evicted on its own: results, files and echoes.
    evictable_bytes: usize,
}

impl ContextSize {
    fn total_bytes(self) -> usize {
        self.text_bytes + self.evictable_bytes
    }
}

impl Sum for ContextSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |total, size| Self {
            text_bytes: total.text_bytes + size.text_bytes,
            evictable_bytes: total.evictable_bytes + size.evictable_bytes,
        })
    }
}

/// How a log has changed in memory.
#[derive(Default)]
pub(super) struct WindowEdits {
    /// The entries that have lost content.
    pub(super) compacted_seqs: BTreeSet<i64>,
    /// Whether the window starts at another turn.
    pub(super) has_start_moved: bool,
}

pub(super) fn count_bytes(log: &Log) -> usize {
    log.turns.iter().map(|turn| measure_turn(log, turn).total_bytes()).sum()
}

/// Removes from past turns what only a transcript needs: cards, reasoning that is not echoed, and actions' previews.
pub(super) fn strip_ui_data(log: &mut Log, edits: &mut WindowEdits) {
    let Some((_, past_turns)) = log.turns.split_last_mut() else { return };
    for step in past_turns.iter_mut().flat_map(|turn| &mut turn.steps) {
        let has_echo = step.echo.is_some();
        let mut saved_bytes = 0;
        for part in &mut step.parts {
            saved_bytes += match part {
                Part::Reasoning(text) if !has_echo => text.len(),
                Part::Call(call) => strip_call(call, &log.actions),
                _ => 0,
            };
        }
        if saved_bytes >= MIN_COMPACTION_BYTES {
            step.parts.retain(|part| has_echo || !matches!(part, Part::Reasoning(_)));
            edits.compacted_seqs.insert(step.seq);
        }
    }
}

/// Returns about how many bytes no longer have to be loaded.
fn strip_call(call: &mut StepCall, actions: &HashMap<String, Action>) -> usize {
    match &mut call.outcome {
        CallOutcome::Output { cards, .. } => {
            cards.drain(..).map(|card| card.payload.as_str().len() + OVERHEAD_BYTES).sum()
        }
        CallOutcome::Action(_) if call.cached_result.is_none() => {
            call.cached_result = CachedActionResult::from_resolved_call(call, actions);
            if call.cached_result.is_some() { MIN_COMPACTION_BYTES } else { 0 }
        }
        _ => 0,
    }
}

/// The latest message and the latest step are never evicted. Returns whether the window became smaller.
pub(super) fn truncate_to_budget(log: &mut Log, budget_bytes: usize, edits: &mut WindowEdits) -> bool {
    let initial_bytes = count_bytes(log);
    if initial_bytes <= budget_bytes {
        return false;
    }
    evict_past_echoes(log, edits);
    evict_past_results(log, budget_bytes, edits);
    evict_past_turns(log, budget_bytes, edits);
    evict_current_results(log, budget_bytes, edits);
    count_bytes(log) < initial_bytes
}

/// A signature is valid only while all that precedes it is unchanged, and only the latest turn needs its signatures.
fn evict_past_echoes(log: &mut Log, edits: &mut WindowEdits) {
    let Some((_, past_turns)) = log.turns.split_last_mut() else { return };
    for step in past_turns.iter_mut().flat_map(|turn| &mut turn.steps) {
        if step.echo.take().is_some() {
            step.parts.retain(|part| !matches!(part, Part::Reasoning(_)));
            edits.compacted_seqs.insert(step.seq);
        }
    }
}

fn evict_past_results(log: &mut Log, budget_bytes: usize, edits: &mut WindowEdits) {
    let mut total_bytes = count_bytes(log);
    for index in 0..log.turns.len().saturating_sub(1) {
        if total_bytes <= budget_bytes / 2 {
            break;
        }
        total_bytes -= measure_turn(log, &log.turns[index]).total_bytes();
        compact_turn(&mut log.turns[index], edits);
        total_bytes += measure_turn(log, &log.turns[index]).total_bytes();
    }
}

/// Text that fills over three quarters of the budget would cause another eviction within a few turns.
fn evict_past_turns(log: &mut Log, budget_bytes: usize, edits: &mut WindowEdits) {
    let turn_text_bytes: Vec<_> = log.turns.iter().map(|turn| measure_turn(log, turn).text_bytes).collect();
    let mut text_bytes: usize = turn_text_bytes.iter().sum();
    if text_bytes <= budget_bytes / 4 * 3 {
        return;
    }
    let mut evicted_count = 0;
    while evicted_count + 1 < log.turns.len() && text_bytes > budget_bytes / 2 {
        text_bytes -= turn_text_bytes[evicted_count];
        evicted_count += 1;
    }
    log.turns.drain(..evicted_count);
    edits.has_start_moved |= evicted_count > 0;
}

/// For a latest turn that exceeds the budget on its own.
fn evict_current_results(log: &mut Log, budget_bytes: usize, edits: &mut WindowEdits) {
    let mut total_bytes = count_bytes(log);
    if total_bytes <= budget_bytes {
        return;
    }
    let Some((_, earlier_steps)) = log.turns.last_mut().and_then(|turn| turn.steps.split_last_mut()) else { return };
    for step in earlier_steps {
        if total_bytes > budget_bytes / 2 {
            total_bytes = total_bytes.saturating_sub(compact_step(step, edits));
        }
    }
}

fn compact_turn(turn: &mut Turn, edits: &mut WindowEdits) {
    if measure_user_message(&turn.user).evictable_bytes > 0 {
        turn.user.files_evicted = true;
        turn.user.page = None;
        edits.compacted_seqs.insert(turn.seq);
    }
    for step in &mut turn.steps {
        compact_step(step, edits);
    }
}

/// Returns about how many bytes were evicted.
fn compact_step(step: &mut Step, edits: &mut WindowEdits) -> usize {
    let mut evicted_bytes = 0;
    for part in &mut step.parts {
        if let Part::Call(call) = part {
            evicted_bytes += evict_result(call);
        }
    }
    if evicted_bytes > 0 {
        edits.compacted_seqs.insert(step.seq);
    }
    evicted_bytes
}

/// A mutation keeps its status. Returns the size of the evicted result.
fn evict_result(call: &mut StepCall) -> usize {
    match (&mut call.outcome, &mut call.cached_result) {
        (_, Some(CachedActionResult { report, .. })) if report.as_str().len() > SMALL_RESULT_BYTES => {
            let status = report.parse::<Value>().unwrap_or_default()["status"].take();
            let placeholder = Json::serialize_infallible(&json!({ "status": status, "omitted": EVICTION_NOTE }));
            mem::replace(report, placeholder).as_str().len()
        }
        (CallOutcome::Output { value, .. }, _) if value.as_str().len() > SMALL_RESULT_BYTES => {
            let placeholder = Json::serialize_infallible(&json!({ "omitted": EVICTION_NOTE }));
            mem::replace(value, placeholder).as_str().len()
        }
        (CallOutcome::Error(message), _) if message.len() > SMALL_RESULT_BYTES => {
            mem::replace(message, truncate_text(message, SMALL_RESULT_BYTES / 2)).len()
        }
        _ => 0,
    }
}

fn measure_turn(log: &Log, turn: &Turn) -> ContextSize {
    turn.steps.iter().map(|step| measure_step(log, step)).chain([measure_user_message(&turn.user)]).sum()
}

fn measure_user_message(message: &UserMessage) -> ContextSize {
    let context_bytes = message.context.as_ref().map_or(0, String::len);
    let file_placeholder_bytes = message.files.len() * SMALL_RESULT_BYTES;
    let file_bytes = if message.files_evicted { 0 } else { message.files.iter().map(estimate_context_bytes).sum() };
    ContextSize {
        text_bytes: OVERHEAD_BYTES + message.text.len() + context_bytes + file_placeholder_bytes,
        evictable_bytes: file_bytes + message.page.as_ref().map_or(0, |page| page.as_str().len()),
    }
}

fn measure_step(log: &Log, step: &Step) -> ContextSize {
    let echo_metadata = step.echo.iter().flat_map(|echo| &echo.parts).filter_map(|part| part.metadata.as_ref());
    let echo_bytes = echo_metadata.map(|metadata| metadata.as_str().len()).sum();
    let part_sizes = step.parts.iter().map(|part| match part {
        Part::Text(text) => ContextSize { text_bytes: text.len(), evictable_bytes: 0 },
        Part::Reasoning(text) if step.echo.is_some() => ContextSize { text_bytes: 0, evictable_bytes: text.len() },
        Part::Reasoning(_) => ContextSize::default(),
        Part::Call(step_call) => measure_call(log, step_call),
    });
    part_sizes.chain([ContextSize { text_bytes: OVERHEAD_BYTES, evictable_bytes: echo_bytes }]).sum()
}

fn measure_call(log: &Log, step_call: &StepCall) -> ContextSize {
    let call_bytes = OVERHEAD_BYTES + step_call.call.input.as_str().len();
    let (result, _) = log.get_result(step_call);
    match result.as_str().len() {
        result_bytes @ ..=SMALL_RESULT_BYTES => {
            ContextSize { text_bytes: call_bytes + result_bytes, evictable_bytes: 0 }
        }
        result_bytes => ContextSize { text_bytes: call_bytes, evictable_bytes: result_bytes },
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, option, prelude::*};

    use super::*;
    use crate::types::{Entry, ToolCall};

    const BUDGET_BYTES: usize = 10_000;

    fn build_step(text_bytes: usize, result_bytes: Option<usize>) -> Step {
        let call = result_bytes.map(|bytes| StepCall {
            call: ToolCall { id: "id".to_owned(), name: "tool".to_owned(), input: Json::empty_object().clone() },
            outcome: CallOutcome::Output { value: Json::serialize_infallible(&"r".repeat(bytes)), cards: Vec::new() },
            cached_result: None,
        });
        let parts = [Part::Text("t".repeat(text_bytes))].into_iter().chain(call.map(Part::Call)).collect();
        Step { parts, ..Step::default() }
    }

    /// The sizes of the latest message and the latest step.
    fn measure_latest_entries(log: &Log) -> (usize, Option<usize>) {
        let turn = log.turns.last().unwrap();
        let step_bytes = turn.steps.last().map(|step| measure_step(log, step).total_bytes());
        (measure_user_message(&turn.user).total_bytes(), step_bytes)
    }

    proptest! {
        #![proptest_config(crate::seeded_config())]

        #[test]
        fn the_window_stays_within_its_budget_and_evicts_results_before_text(
            turns in vec((1usize..600, vec((0usize..200, option::of(0usize..1500)), 0..3)), 1..60),
        ) {
            let mut log = Log::default();
            let mut seqs = 0..;
            let mut eviction_count = 0;
            let mut added_bytes = 0;
            for (message_bytes, steps) in turns {
                let steps = steps.into_iter().map(|(text_bytes, result_bytes)| Entry::Step(build_step(text_bytes, result_bytes)));
                for entry in [Entry::User(UserMessage::new(None, "u".repeat(message_bytes)))].into_iter().chain(steps) {
                    let bytes_before = count_bytes(&log);
                    log.push(seqs.next().unwrap(), entry);
                    added_bytes += count_bytes(&log) - bytes_before;

                    let latest_sizes = measure_latest_entries(&log);
                    let mut edits = WindowEdits::default();
                    eviction_count += usize::from(truncate_to_budget(&mut log, BUDGET_BYTES, &mut edits));
                    prop_assert!(count_bytes(&log) <= BUDGET_BYTES);
                    prop_assert_eq!(measure_latest_entries(&log), latest_sizes);
                    let past_turns = &log.turns[..log.turns.len() - 1];
                    let has_evictable_content = past_turns.iter().any(|turn| measure_turn(&log, turn).evictable_bytes > 0);
                    prop_assert!(!edits.has_start_moved || !has_evictable_content);
                }
            }
            let max_eviction_count = 1 + added_bytes / (BUDGET_BYTES / 10);
            prop_assert!(eviction_count <= max_eviction_count, "{eviction_count} evictions for {added_bytes} bytes");
        }
    }
}
