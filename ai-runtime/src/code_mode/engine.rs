//! QuickJS on a dedicated thread. A program has the language and `prelude.js`, and no other access to the host.

use std::{rc::Rc, thread};

use rquickjs::{Context, Ctx, Function, Object, Runtime};
use serde::Deserialize;
use tokio::{
    runtime::Handle,
    sync::{SemaphorePermit, mpsc},
};

use super::{cpu_budget::CpuBudget, error::ProgramError};
use crate::{
    limits,
    types::{Json, parse_json_lenient, truncate_text},
};

const MAX_JS_STACK_BYTES: usize = 1024 * 1024;
const MAX_IGNORED_INTERRUPTS: u32 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallRequest {
    pub(super) index: u32,
    pub(super) tool_id: String,
    pub(super) input: String,
}

pub(super) struct CallResponse {
    pub(super) index: u32,
    pub(super) outcome: CallOutcome,
}

pub(super) enum CallOutcome {
    Resolved(Json),
    /// The message of the exception that the program gets.
    Rejected(String),
}

pub(super) enum ProgramStatus {
    /// The program awaits tool results. These calls are new.
    Suspended(Vec<CallRequest>),
    Finished(Json),
}

/// The JSON that the prelude's `takeReport` returns.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum PreludeReport {
    Calls(Vec<CallRequest>),
    Output(String),
    Error(String),
}

type StatusSender = mpsc::UnboundedSender<Result<ProgramStatus, ProgramError>>;

/// Dropping it stops the program.
pub(super) struct Engine {
    responses: mpsc::UnboundedSender<Vec<CallResponse>>,
    statuses: mpsc::UnboundedReceiver<Result<ProgramStatus, ProgramError>>,
}

impl Engine {
    /// The thread owns `permit`, so that an engine that fails to stop still counts against the limit.
    pub(super) fn start_program(code: String, permit: SemaphorePermit<'static>) -> Result<Self, ProgramError> {
        let (response_sender, response_receiver) = mpsc::unbounded_channel();
        let (status_sender, status_receiver) = mpsc::unbounded_channel();
        let runtime = Handle::current();
        thread::Builder::new().name("ai-code".to_owned()).stack_size(4 * MAX_JS_STACK_BYTES).spawn(move || {
            let budget = Rc::new(CpuBudget::new(runtime));
            if let Err(error) = run_event_loop(&code, &budget, response_receiver, &status_sender) {
                status_sender.send(Err(error)).ok();
            }
            drop(permit);
        })?;
        Ok(Self { responses: response_sender, statuses: status_receiver })
    }

    /// Completes when the program suspends or finishes.
    pub(super) async fn wait_for_status(&mut self) -> Result<ProgramStatus, ProgramError> {
        self.statuses.recv().await.unwrap_or(Err(ProgramError::EngineLost))
    }

    pub(super) fn resume_program(&self, responses: Vec<CallResponse>) {
        self.responses.send(responses).ok();
    }
}

fn run_event_loop(
    code: &str,
    budget: &Rc<CpuBudget>,
    mut response_receiver: mpsc::UnboundedReceiver<Vec<CallResponse>>,
    status_sender: &StatusSender,
) -> Result<(), ProgramError> {
    let must_stop = {
        let budget = budget.clone();
        let status_sender = status_sender.clone();
        move || budget.is_exhausted() || status_sender.is_closed()
    };
    budget.acquire_permit();
    let runtime = create_runtime(build_interrupt_handler(must_stop.clone(), budget.clone(), status_sender.clone()))?;
    // The prelude catches every exception, unless it has no time or memory left to do so.
    let build_limit_error = || if must_stop() { ProgramError::CpuTimeExceeded } else { ProgramError::OutOfMemory };
    Context::full(&runtime)?.with(|context| {
        let program = evaluate_prelude(&context, code, must_stop.clone()).map_err(|_| build_limit_error())?;
        let mut responses = Vec::new();
        loop {
            let report = match advance_program(&program, responses) {
                Some(report) if !must_stop() => report,
                _ => return Err(build_limit_error()),
            };
            budget.release_permit();
            status_sender.send(parse_report(report)).ok();
            let Some(next_responses) = response_receiver.blocking_recv() else { return Ok(()) };
            responses = next_responses;
            budget.acquire_permit();
        }
    })
}

fn create_runtime(interrupt_handler: impl FnMut() -> bool + 'static) -> rquickjs::Result<Runtime> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(limits::MAX_CODE_MEMORY_BYTES);
    runtime.set_max_stack_size(MAX_JS_STACK_BYTES);
    runtime.set_interrupt_handler(Some(Box::new(interrupt_handler)));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|context, promise, reason, is_handled| {
        if let Ok(track_rejection) = context.globals().get::<_, Function<'_>>("trackRejection") {
            track_rejection.call::<_, ()>((promise, reason, is_handled)).ok();
        }
    })));
    Ok(runtime)
}

/// If a program swallows every interrupt, its thread is parked permanently. It then keeps its program permit and its
/// memory, and uses no CPU.
fn build_interrupt_handler(
    must_stop: impl Fn() -> bool,
    budget: Rc<CpuBudget>,
    status_sender: StatusSender,
) -> impl FnMut() -> bool {
    let mut interrupt_count = 0;
    move || {
        budget.yield_if_slice_expired();
        interrupt_count += u32::from(must_stop());
        if interrupt_count > MAX_IGNORED_INTERRUPTS {
            tracing::error!("a program of code mode could not be stopped, and its thread is parked");
            budget.release_permit();
            status_sender.send(Err(ProgramError::CpuTimeExceeded)).ok();
            park_forever();
        }
        interrupt_count > 0
    }
}

fn park_forever() -> ! {
    loop {
        thread::park();
    }
}

/// Starts the program, and returns the prelude's handle on it.
fn evaluate_prelude<'js>(
    context: &Ctx<'js>,
    code: &str,
    must_stop: impl Fn() -> bool + 'static,
) -> rquickjs::Result<Object<'js>> {
    let prelude: Function<'_> = context.eval(include_str!("prelude.js"))?;
    let must_stop = Function::new(context.clone(), must_stop)?;
    prelude.call((code, must_stop, limits::MAX_CODE_CALLS, limits::MAX_ARGUMENT_BYTES))
}

/// Settles the calls' promises, runs the program until it suspends or finishes, and returns its report.
fn advance_program(program: &Object<'_>, responses: Vec<CallResponse>) -> Option<String> {
    let settle_call: Function<'_> = program.get("settleCall").ok()?;
    for CallResponse { index, outcome } in responses {
        let arguments = match &outcome {
            CallOutcome::Resolved(result) => (index, true, result.as_str()),
            CallOutcome::Rejected(message) => (index, false, message.as_str()),
        };
        settle_call.call::<_, ()>(arguments).ok()?;
    }
    program.ctx().drain_jobs().ok()?;
    program.get::<_, Function<'_>>("takeReport").ok()?.call(()).ok()
}

fn parse_report(report: String) -> Result<ProgramStatus, ProgramError> {
    match parse_json_lenient(&mut report.into_bytes())? {
        PreludeReport::Calls(requests) => Ok(ProgramStatus::Suspended(requests)),
        PreludeReport::Output(output) if output.len() > limits::MAX_RESULT_BYTES => {
            Err(ProgramError::OutputTooLarge(output.len()))
        }
        PreludeReport::Output(output) => Ok(ProgramStatus::Finished(parse_json_lenient(&mut output.into_bytes())?)),
        PreludeReport::Error(message) if message == "null" || message.starts_with("InternalError: out of memory") => {
            Err(ProgramError::OutOfMemory)
        }
        PreludeReport::Error(message) => {
            Err(ProgramError::Thrown(truncate_text(&message, limits::MAX_RESULT_BYTES / 4)))
        }
    }
}
