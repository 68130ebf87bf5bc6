//! Object mode: one question, answered with a value of the agent's `output` type.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    AgentLoop,
    admission::Run,
    agent_loop::{AnswerSpec, LoopExit, RunState},
};
use crate::{
    definition::OutputDef,
    error::{Error, ErrorCode, Result},
    execution::DiscardSink,
    provider::OutputSchema,
    schema::InputError,
    shutdown::Shutdown,
    store::LeaseAction,
    types::{Entry, Log, Step, StopReason, Usage, UserMessage, parse_json_lenient},
};

const SCHEMA_NOTE: &str = "Your final answer must be one JSON value and nothing else, valid under this JSON Schema:\n";

#[derive(Serialize, JsonSchema)]
pub(crate) struct ObjectAnswer {
    pub(crate) object: Value,
    usage: Usage,
}

#[derive(Debug, thiserror::Error)]
enum OutputError {
    #[error("it is not JSON ({0})")]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Invalid(#[from] InputError),
}

/// Runs the loop until its answer is a valid `output`. The model gets one chance to repair an invalid one.
pub(super) async fn generate_object(
    agent_loop: &AgentLoop,
    run: &Run,
    state: &mut RunState,
    instructions: &str,
    output: &OutputDef,
) -> Result<ObjectAnswer> {
    let instructions = format!("{instructions}\n\n{SCHEMA_NOTE}{}", output.schema);
    let mut is_repair = false;
    loop {
        let spec = AnswerSpec {
            instructions: &instructions,
            output_schema: Some(OutputSchema { schema: &output.schema, overrides_tools: is_repair }),
            extra_steps: u32::from(is_repair),
        };
        check_loop_exit(agent_loop.run_steps(run, state, spec, &DiscardSink).await?)?;
        let log = state.conversation.log();
        let error = match parse_object(log, output) {
            Ok(object) => return Ok(ObjectAnswer { object, usage: sum_usage(log) }),
            Err(error) if is_repair => return Err(build_output_error(&error.to_string())),
            Err(error) => error,
        };
        is_repair = true;
        let text = format!("That answer is not valid: {error}. Answer again, with the JSON alone.");
        let repair_request = Entry::User(UserMessage::new(None, text));
        state.conversation.save_entries(vec![repair_request], Vec::new(), LeaseAction::Renew).await?;
    }
}

/// Fails unless the model finished its answer.
fn check_loop_exit(exit: LoopExit) -> Result<()> {
    match exit {
        LoopExit::Finished(StopReason::EndTurn) => Ok(()),
        LoopExit::Finished(StopReason::MaxTokens) => Err(build_output_error("it reached its output limit")),
        LoopExit::Finished(StopReason::ContentFilter) => Err(build_output_error("it or its provider refused")),
        LoopExit::Finished(_) => Err(Shutdown::build_error()),
        LoopExit::StepLimitReached => Err(build_output_error("it was still calling tools at the step limit")),
        LoopExit::BudgetExceeded(error) => Err(error),
    }
}

fn build_output_error(cause: &str) -> Error {
    Error::new(ErrorCode::ProviderError, format!("The model gave no valid object: {cause}"))
}

fn sum_usage(log: &Log) -> Usage {
    let mut usage = Usage::default();
    for step in log.turns.iter().flat_map(|turn| &turn.steps) {
        usage += step.usage;
    }
    usage
}

fn parse_object(log: &Log, output: &OutputDef) -> Result<Value, OutputError> {
    let last_step = log.turns.last().and_then(|turn| turn.steps.last());
    let text: String = last_step.into_iter().flat_map(Step::texts).collect();
    let mut object = extract_json(&text)?;
    output.input.validate_output(&mut object)?;
    Ok(object)
}

/// Without constrained decoding, models put their JSON in a code block, or between sentences.
fn extract_json(text: &str) -> serde_json::Result<Value> {
    let parse = |json: &str| parse_json_lenient::<Value>(&mut json.as_bytes().to_vec());
    let object = find_delimited(text, '{', '}');
    let array = find_delimited(text, '[', ']');
    let (longer, shorter) = if array.map(str::len) > object.map(str::len) { (array, object) } else { (object, array) };
    let mut candidates = [Some(text), find_code_block(text), longer, shorter].into_iter().flatten();
    match candidates.find_map(|candidate| parse(candidate).ok()) {
        Some(value) => Ok(value),
        None => parse(longer.unwrap_or(text)),
    }
}

fn find_code_block(text: &str) -> Option<&str> {
    let (_, after_fence) = text.split_once("```")?;
    let (_, after_language) = after_fence.split_once('\n')?;
    let (code, _) = after_language.rsplit_once("```")?;
    Some(code)
}

fn find_delimited(text: &str, opening: char, closing: char) -> Option<&str> {
    text.get(text.find(opening)?..=text.rfind(closing)?)
}
