//! The tool calls of one step. Reads run concurrently, and then mutations are staged in order.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::admission::Run;
use crate::{
    execution::{Called, InvocationError, ToolExecutor, ValidatedCall},
    limits,
    provider::RawCall,
    schema::InputError,
    types::{Action, CallOutcome, Json, Record, StepCall, ToolCall, new_call_id, parse_json_lenient, truncate_text},
};

/// How much is stored of an unknown tool name, or of arguments that are not JSON.
const MAX_QUOTED_BYTES: usize = 200;
const MAX_LISTED_TOOLS: usize = 50;

/// Why a call has no result. The model gets its text.
#[derive(Debug, thiserror::Error)]
enum CallError {
    #[error("The reply was cut off, so this call did not run.")]
    IncompleteResponse,
    #[error("There is no tool `{name}`, nor any other.")]
    NoTools { name: String },
    /// Also for a tool that the policy withholds.
    #[error("There is no tool `{name}`. Tools that exist: {known_names}.")]
    UnknownTool { name: String, known_names: String },
    #[error("The arguments are longer than {} bytes. Call the tool again.", limits::MAX_ARGUMENT_BYTES)]
    ArgumentsTooLarge,
    #[error("The arguments are not valid JSON: {0}. Call the tool again.")]
    MalformedArguments(#[from] serde_json::Error),
    #[error("The arguments are not valid: {0}. Call the tool again.")]
    InvalidArguments(#[from] InputError),
    #[error("The run was stopped before this call had a result.")]
    Stopped,
    #[error("This repeats an earlier call of the same step, and counts only once. See that call's result.")]
    Duplicate,
    #[error(
        "Another change to {entity} {id} is already proposed in this step. Propose this one afterwards, once that one is \
         decided."
    )]
    ConflictingRecord { entity: String, id: String },
    #[error(transparent)]
    Failed(#[from] InvocationError),
}

/// A call whose tool and arguments have been checked.
pub(super) struct PlannedCall {
    call: ToolCall,
    state: CallState,
}

enum CallState {
    Read(ValidatedCall),
    Mutation {
        validated: ValidatedCall,
        /// The arguments before their defaults, which can differ from one call to the next.
        original_input: Value,
    },
    Finished(Result<Called, CallError>),
}

impl PlannedCall {
    pub(super) fn call(&self) -> &ToolCall {
        &self.call
    }
}

/// Resolves and validates a call. None from an incomplete response may run.
pub(super) fn plan_call(tools: &ToolExecutor, run: &Run, raw: RawCall, is_response_incomplete: bool) -> PlannedCall {
    let tool = tools.resolve_tool(&run.scope, &raw.name).ok();
    let name = tool.map_or_else(|| truncate_text(&raw.name, MAX_QUOTED_BYTES), |tool| tool.id.clone());
    let (mut input, parse_error) = match parse_arguments(&raw.arguments) {
        Ok(input) => (input, None),
        Err(error) => (truncate_text(&raw.arguments, MAX_QUOTED_BYTES).into(), Some(error)),
    };
    let state = match (tool, parse_error) {
        _ if is_response_incomplete => CallState::Finished(Err(CallError::IncompleteResponse)),
        (None, _) => CallState::Finished(Err(build_unknown_tool_error(run, name.clone()))),
        (Some(_), Some(error)) => CallState::Finished(Err(error)),
        (Some(tool), None) => {
            let original_input = tool.is_mutation.then(|| input.clone());
            match (ToolExecutor::validate_call(tool, &mut input), original_input) {
                (Ok(validated), Some(original_input)) => CallState::Mutation { validated, original_input },
                (Ok(validated), None) => CallState::Read(validated),
                (Err(error), _) => CallState::Finished(Err(error.into())),
            }
        }
    };
    let input = Json::serialize_infallible(match &state {
        CallState::Read(validated) | CallState::Mutation { validated, .. } => validated.input(),
        CallState::Finished(_) => &input,
    });
    PlannedCall { call: ToolCall { id: new_call_id(), name, input }, state }
}

/// Returns every call with its outcome, in order, and the actions that they staged.
pub(super) async fn execute_calls(
    tools: &ToolExecutor,
    run: &Run,
    planned_calls: Vec<PlannedCall>,
) -> (Vec<StepCall>, Vec<Action>) {
    let reads: Vec<_> = planned_calls.into_iter().map(|planned| execute_if_read(tools, run, planned)).collect();
    let planned_calls: Vec<_> = stream::iter(reads).buffered(run.tool_offer.max_concurrent_reads).collect().await;

    let mut step_calls = Vec::new();
    let mut proposals = StepProposals::default();
    for PlannedCall { call, state } in planned_calls {
        let result = match state {
            CallState::Finished(result) => result,
            CallState::Read(validated) => execute_unless_stopped(tools, run, &call, validated).await,
            CallState::Mutation { validated, original_input } => {
                match proposals.add_input(&validated, original_input) {
                    Ok(()) => execute_unless_stopped(tools, run, &call, validated).await,
                    Err(error) => Err(error),
                }
            }
        };
        let outcome = result.and_then(|called| match called {
            Called::Read { result, cards } => Ok(CallOutcome::Output { value: result, cards }),
            Called::Staged(action) => proposals.add_action(*action),
        });
        let outcome = outcome.unwrap_or_else(|error| CallOutcome::Error(error.to_string()));
        step_calls.push(StepCall { call, outcome, cached_result: None });
    }
    (step_calls, proposals.actions)
}

async fn execute_if_read(tools: &ToolExecutor, run: &Run, planned: PlannedCall) -> PlannedCall {
    let CallState::Read(validated) = planned.state else { return planned };
    let result = execute_unless_stopped(tools, run, &planned.call, validated).await;
    PlannedCall { call: planned.call, state: CallState::Finished(result) }
}

async fn execute_unless_stopped(
    tools: &ToolExecutor,
    run: &Run,
    call: &ToolCall,
    validated: ValidatedCall,
) -> Result<Called, CallError> {
    let execution = tools.execute_call(&run.scope, call.id.clone(), validated);
    Ok(run.stop.run_until_cancelled(execution).await.ok_or(CallError::Stopped)??)
}

/// The mutations of one step.
#[derive(Default)]
struct StepProposals {
    /// The tool id and input of each, with and without defaults.
    inputs: Vec<(String, Value)>,
    actions: Vec<Action>,
}

impl StepProposals {
    fn add_input(&mut self, call: &ValidatedCall, original_input: Value) -> Result<(), CallError> {
        let keys = [original_input, call.input().clone()].map(|input| (call.tool().id.clone(), input));
        if keys.iter().any(|key| self.inputs.contains(key)) {
            return Err(CallError::Duplicate);
        }
        self.inputs.extend(keys);
        Ok(())
    }

    /// Rejects a second change to a record, since confirming the first would make its preview stale.
    fn add_action(&mut self, action: Action) -> Result<CallOutcome, CallError> {
        let earlier_records = self.actions.iter().flat_map(|action| &action.preview.records);
        let earlier_keys: HashSet<_> = earlier_records.map(Record::key).collect();
        if let Some(record) = action.preview.records.iter().find(|record| earlier_keys.contains(&record.key())) {
            return Err(CallError::ConflictingRecord { entity: record.entity.clone(), id: record.id.clone() });
        }
        Ok(CallOutcome::Action(self.actions.push_mut(action).id.clone()))
    }
}

fn parse_arguments(arguments: &str) -> Result<Value, CallError> {
    match arguments.trim() {
        "" | "null" => Ok(json!({})),
        text if text.len() > limits::MAX_ARGUMENT_BYTES => Err(CallError::ArgumentsTooLarge),
        text => Ok(parse_json_lenient(&mut text.as_bytes().to_vec())?),
    }
}

fn build_unknown_tool_error(run: &Run, name: String) -> CallError {
    let listed_tools = run.tool_offer.tools.iter().take(MAX_LISTED_TOOLS);
    let known_names = listed_tools.map(|tool| tool.wire_name.as_str()).collect::<Vec<_>>().join(", ");
    if known_names.is_empty() { CallError::NoTools { name } } else { CallError::UnknownTool { name, known_names } }
}
