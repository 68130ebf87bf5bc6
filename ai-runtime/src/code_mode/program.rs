//! Runs one program: its engine computes until it suspends, and its tool calls are executed here.

use std::collections::VecDeque;

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::sync::Semaphore;

use super::{
    engine::{CallOutcome, CallRequest, CallResponse, Engine, ProgramStatus},
    error::ProgramError,
};
use crate::{
    execution::{CallOrigin, Called, ToolCallError, ToolExecutor, ToolScope},
    limits,
    types::{Json, parse_json_lenient},
};

const MAX_CONCURRENT_CALLS: usize = 8;
/// One tool result, as a program gets it.
const MAX_CALL_RESULT_BYTES: usize = limits::MAX_CODE_MEMORY_BYTES / 8;

/// Limits the programs in this process, and so their total memory.
static PROGRAM_PERMITS: Semaphore = Semaphore::const_new(16);

/// `model_scope` is the scope of the call that starts the program.
pub(super) async fn run_program(
    tools: &ToolExecutor,
    model_scope: &ToolScope,
    code: String,
) -> Result<Json, ProgramError> {
    let origin = CallOrigin::Program { max_result_bytes: MAX_CALL_RESULT_BYTES };
    let scope = ToolScope { origin, ..model_scope.clone() };
    let permit = PROGRAM_PERMITS.acquire().await.map_err(|_| ProgramError::EngineLost)?;
    let mut engine = Engine::start_program(code, permit)?;
    let mut queued_calls = VecDeque::new();
    let mut calls_in_flight = FuturesUnordered::new();
    loop {
        let mut responses = Vec::new();
        // Calls are polled while the program computes, since a stalled call would keep its database connection.
        let status = loop {
            tokio::select! {
                status = engine.wait_for_status() => break status?,
                Some(response) = calls_in_flight.next() => responses.push(response),
            }
        };
        match status {
            ProgramStatus::Finished(result) => return Ok(result),
            ProgramStatus::Suspended(requests) => queued_calls.extend(requests),
        }
        while calls_in_flight.len() < MAX_CONCURRENT_CALLS
            && let Some(request) = queued_calls.pop_front()
        {
            calls_in_flight.push(execute_request(tools, &scope, request));
        }
        if responses.is_empty() {
            responses.push(calls_in_flight.next().await.ok_or(ProgramError::Deadlock)?);
        }
        responses.extend(std::iter::from_fn(|| calls_in_flight.next().now_or_never().flatten()));
        engine.resume_program(responses);
    }
}

async fn execute_request(tools: &ToolExecutor, scope: &ToolScope, request: CallRequest) -> CallResponse {
    let CallRequest { index, tool_id, input } = request;
    let reject = |cause: &str| CallOutcome::Rejected(format!("{tool_id}: {cause}"));
    let outcome = match parse_json_lenient(&mut input.into_bytes()) {
        Err(error) => reject(&format!("The arguments are not valid: {error}")),
        Ok(input) => match tools.call_tool(scope, &tool_id, input).await {
            Ok(Called::Read { result, .. }) => CallOutcome::Resolved(result),
            // A tool that the policy withholds is indistinguishable from one that does not exist.
            Ok(Called::Staged(_)) | Err(ToolCallError::Denied(_)) => reject("There is no such tool."),
            Err(error) => reject(&error.to_string()),
        },
    };
    CallResponse { index, outcome }
}
