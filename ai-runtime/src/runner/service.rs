use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::{
    Admission, AgentLoop, DecisionHandler, Events, ObjectAnswer, RunPreparer, RunRequest,
    admission::Run,
    agent_loop::{AnswerSpec, LoopExit, RunState},
    prepare::PreparedRun,
    stream::{ChatStream, ReplayRegistry},
    structured_output::generate_object,
};
use crate::{
    conversation::LeaseManager,
    definition::{AgentDef, OutputDef},
    error::{Error, Result},
    execution::EventSink,
    policy::Authorizer,
    shutdown::Shutdown,
    types::{AgentEvent, Caller, StopReason},
};

/// Starts runs, and drives each on its own task.
pub(crate) struct Runner {
    admission: Admission,
    preparer: RunPreparer,
    agent_loop: AgentLoop,
    decisions: Arc<DecisionHandler>,
    leases: Arc<LeaseManager>,
    authorizer: Arc<Authorizer>,
    shutdown: Arc<Shutdown>,
    replays: ReplayRegistry,
}

impl Runner {
    pub(crate) fn new(
        admission: Admission,
        preparer: RunPreparer,
        agent_loop: AgentLoop,
        decisions: Arc<DecisionHandler>,
        leases: Arc<LeaseManager>,
        authorizer: Arc<Authorizer>,
        shutdown: Arc<Shutdown>,
    ) -> Self {
        let replays = ReplayRegistry::default();
        Self { admission, preparer, agent_loop, decisions, leases, authorizer, shutdown, replays }
    }

    /// Whatever can be rejected is rejected here. Afterwards a failure is an event.
    pub(crate) async fn start_chat(self: &Arc<Self>, caller: &Caller, mut request: RunRequest) -> Result<Events> {
        let run = self.admission.admit_run(caller, &mut request).await?;
        let (stream, events) = ChatStream::new(&run.stop, run.authorization().agent().options.detached);
        let (ready_sender, ready_receiver) = oneshot::channel();
        let span = run.trace.span().clone();
        // On its own task, so that a run whose client disconnects still saves its text and releases its lease.
        let chat = Box::pin(self.clone().run_chat(run, request, stream, ready_sender));
        span.in_scope(|| self.shutdown.spawn_tracked(chat));
        drop(span);
        ready_receiver.await.map_err(Error::internal)??;
        Ok(events)
    }

    /// Replays and then follows the answer that a detached run of this process is writing, if there is one.
    pub(crate) fn rejoin_chat(&self, caller: &Caller, conversation_id: &str) -> Option<Events> {
        let replay = self.replays.find_replay(caller.owner(), conversation_id)?;
        self.authorizer.check_can_read(caller, &replay.agent_id).ok()?;
        Some(Events::new(replay.reader.replay_message()))
    }

    /// Answers one question with the agent's `output` type. Dropping the future stops the run.
    pub(crate) async fn generate_object(
        self: &Arc<Self>,
        caller: &Caller,
        mut request: RunRequest,
    ) -> Result<ObjectAnswer> {
        let agent = self.authorizer.authorize_agent(caller, &request.agent_id).await?.agent().clone();
        get_output(&agent)?;
        let run = self.admission.admit_run(caller, &mut request).await?;
        let _stop_guard = run.stop.clone().drop_guard();
        let span = run.trace.span().clone();
        // On its own task, so that the usage is saved after the caller disconnects.
        let task = span.in_scope(|| self.shutdown.spawn_tracked(Box::pin(self.clone().run_structured(run, request))));
        drop(span);
        task.await.map_err(Error::internal)?
    }

    async fn run_structured(self: Arc<Self>, mut run: Run, request: RunRequest) -> Result<ObjectAnswer> {
        let (conversation, prepared) = self.preparer.prepare_run(&mut run, request).await?;
        let mut state = RunState::new(&run, conversation);
        let output = get_output(run.authorization().agent())?;
        let result = generate_object(&self.agent_loop, &run, &mut state, &prepared.instructions, output).await;
        state.conversation.release_lease().await;
        result.inspect_err(|error| run.trace.record_error(error.code()))
    }

    async fn run_chat(
        self: Arc<Self>,
        mut run: Run,
        request: RunRequest,
        stream: ChatStream,
        ready_sender: oneshot::Sender<Result<()>>,
    ) {
        let (conversation, prepared) = match Box::pin(self.preparer.prepare_run(&mut run, request)).await {
            Ok(opened) => opened,
            Err(error) => {
                run.trace.record_error(error.code());
                ready_sender.send(Err(error)).ok();
                return;
            }
        };
        run.trace.record_conversation_id(conversation.id());
        let resumed_index = prepared.resumed_turn.as_ref().map(|turn| turn.index);
        let replay_guard =
            stream.replay_writer().map(|writer| self.replays.register_run(&run, &conversation, writer, resumed_index));
        ready_sender.send(Ok(())).ok();

        let sink = stream.sink();
        let thread_id = conversation.id().to_owned();
        sink.emit(AgentEvent::Thread { thread_id, message_id: prepared.reply_id.clone() }).await;
        let lease_renewal = self.leases.spawn_renewal(&conversation, run.stop.clone());
        let mut state = RunState::new(&run, conversation);
        let result = AssertUnwindSafe(self.answer_turn(&run, &mut state, prepared, sink)).catch_unwind().await;
        drop(lease_renewal);
        state.conversation.release_lease().await;
        drop(replay_guard);

        let (stop_reason, error) = match result.unwrap_or_else(|_| Err(Error::internal("a run panicked"))) {
            // The user did not request this stop, and must not mistake a partial answer for a complete one.
            Ok(StopReason::Stopped) if self.shutdown.grace_period_expired().is_cancelled() => {
                (StopReason::Stopped, Some(Shutdown::build_error()))
            }
            Ok(stop_reason) => (stop_reason, None),
            Err(error) => (StopReason::Error, Some(error)),
        };
        if let Some(error) = error {
            run.trace.record_error(error.code());
            stream.emit_error(error).await;
        }
        sink.emit(AgentEvent::Done { stop_reason }).await;
    }

    async fn answer_turn(
        &self,
        run: &Run,
        state: &mut RunState,
        prepared: PreparedRun,
        sink: &dyn EventSink,
    ) -> Result<StopReason> {
        sink.emit_all(prepared.initial_events).await;
        if let Some(error) = prepared.decision_error {
            return Err(error);
        }
        if let Some(resumed_turn) = prepared.resumed_turn {
            let decision = self.decisions.decide_resumed_turn(run, &mut state.conversation, resumed_turn, sink);
            if let Some(stop_reason) = Box::pin(decision).await? {
                return Ok(stop_reason);
            }
        }
        state.conversation.strip_ui_data();
        let spec = AnswerSpec { instructions: &prepared.instructions, output_schema: None, extra_steps: 0 };
        let reason = match self.agent_loop.run_steps(run, state, spec, sink).await? {
            LoopExit::Finished(stop_reason) => return Ok(stop_reason),
            LoopExit::StepLimitReached => "max_steps",
            LoopExit::BudgetExceeded(_) => "budget_exceeded",
        };
        sink.emit(AgentEvent::Truncated { steps: state.step_count, reason }).await;
        Ok(StopReason::Truncated)
    }
}

fn get_output(agent: &AgentDef) -> Result<&OutputDef> {
    let output = agent.output.as_ref();
    output.ok_or_else(|| Error::invalid(format!("The agent `{}` has no `output` type, so it only chats", agent.id)))
}
