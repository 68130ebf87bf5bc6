//! The one pipeline of a tool call: resolve, validate, then run a read or stage a mutation.

use std::{fmt::Display, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;
use tracing::Instrument;

use super::{
    CallOrigin, Called, InvocationContext, InvocationError, Invoker, Previewer, ToolCallError, ToolScope, ValidatedCall,
};
use crate::{
    attachment::{AttachmentService, Attachments},
    definition::{Call, ToolDef, TransactionSlot},
    error::{Error, ErrorCode, Result},
    limits,
    schema::{InputError, ParsedInput},
    shutdown::Shutdown,
    telemetry::Tracer,
    types::{Action, ActionStatus, Clock, Json, new_call_id, new_id},
};

/// Executes the tool calls of chats, `.call`, MCP and code mode.
#[derive(Clone)]
pub(crate) struct ToolExecutor {
    invoker: Invoker,
    previewer: Arc<Previewer>,
    attachments: Arc<AttachmentService>,
    shutdown: Arc<Shutdown>,
    tracer: Tracer,
    clock: Clock,
    action_ttl: Duration,
}

impl ToolExecutor {
    pub(crate) fn new(
        invoker: Invoker,
        previewer: Arc<Previewer>,
        attachments: Arc<AttachmentService>,
        shutdown: Arc<Shutdown>,
        tracer: Tracer,
        clock: Clock,
        action_ttl: Duration,
    ) -> Self {
        Self { invoker, previewer, attachments, shutdown, tracer, clock, action_ttl }
    }

    pub(crate) fn tool_timeout(&self) -> Duration {
        self.invoker.timeout()
    }

    /// Runs the whole pipeline. A chat calls its stages one by one, to emit events in between.
    pub(crate) async fn call_tool(
        &self,
        scope: &ToolScope,
        name: &str,
        mut input: Value,
    ) -> Result<Called, ToolCallError> {
        let tool = self.resolve_tool(scope, name)?;
        let call = Self::validate_call(tool, &mut input)?;
        Ok(self.execute_call(scope, new_call_id(), call).await?)
    }

    /// Checks shutdown, the tenant's opt-out and the policy, and finds the tool.
    pub(crate) fn resolve_tool<'a>(&self, scope: &'a ToolScope, name: &str) -> Result<&'a Arc<ToolDef>> {
        // A run that was admitted before shutdown continues during the grace period.
        if matches!(scope.origin, CallOrigin::Direct) {
            self.shutdown.check_running()?;
        }
        scope.authorization.tenant().check_enabled()?;
        match &scope.origin {
            CallOrigin::Direct | CallOrigin::Program { .. } => scope.authorization.get_tool(name),
            CallOrigin::Model(offer) => {
                let tool = offer.tools.iter().find(|tool| tool.wire_name == name || tool.id == name);
                tool.ok_or_else(|| Error::new(ErrorCode::Forbidden, "The tool was not offered"))
            }
        }
    }

    /// Coerces `input` in place. On success it is moved into the call.
    pub(crate) fn validate_call(tool: &Arc<ToolDef>, input: &mut Value) -> Result<ValidatedCall, InputError> {
        let parsed_input = tool.parse_arguments(input)?;
        Ok(ValidatedCall { tool: tool.clone(), input: input.take(), parsed_input })
    }

    /// Runs a read, or stages a mutation. A staged action is not saved yet.
    pub(crate) async fn execute_call(
        &self,
        scope: &ToolScope,
        call_id: String,
        call: ValidatedCall,
    ) -> Result<Called, InvocationError> {
        if call.tool.is_mutation {
            let action = self.stage_mutation(scope, call).await?;
            return Ok(Called::Staged(Box::new(action)));
        }
        let ValidatedCall { tool, input, parsed_input } = call;
        let tool_call = Call::new(call_id, self.clock.now(), None);
        let context = self.build_context(scope, &tool, tool_call.clone()).await?;
        let result = self.invoke_handler(&tool, context, TransactionSlot::empty(), &input, parsed_input).await?;
        Ok(Called::Read { result: limit_result_size(&scope.origin, result)?, cards: tool_call.cards() })
    }

    /// Builds the preview, and returns a pending action.
    pub(crate) async fn stage_mutation(
        &self,
        scope: &ToolScope,
        call: ValidatedCall,
    ) -> Result<Action, InvocationError> {
        let ValidatedCall { tool, input, .. } = call;
        if matches!(scope.origin, CallOrigin::Program { .. }) {
            let message = format!("`{}` changes data, so it must be proposed on its own.", tool.id);
            return Err(InvocationError::Rejected(message));
        }
        let action_id = new_id("act");
        let now = self.clock.now();
        let context = self.build_context(scope, &tool, Call::new(action_id.clone(), now, None)).await?;
        self.check_dependencies(&tool, &context)?;
        let stored_input = Json::serialize_infallible(&input);

        let trace = self.tracer.start_proposal_span(&tool, &action_id);
        let preview_task = trace.span().in_scope(|| {
            let previewer = self.previewer.clone();
            let tool = tool.clone();
            // On its own task, so that its transaction is rolled back even if the request is dropped.
            self.shutdown.spawn_tracked(async move { previewer.build_preview(&tool, &context, None, &input).await })
        });
        let preview = preview_task.await.map_err(Error::internal)?;
        let preview = preview.inspect_err(|error| trace.record_error(error.error_type()))?;

        let expires_at = now.checked_add(self.action_ttl).unwrap_or(Timestamp::MAX);
        Ok(Action {
            id: action_id,
            status: ActionStatus::Pending,
            agent_id: scope.authorization.agent().id.clone(),
            tool_name: tool.id.clone(),
            input: stored_input,
            preview,
            destructive: tool.is_destructive,
            conversation_id: scope.conversation_id.clone(),
            result: None,
            cards: Vec::new(),
            error: None,
            reason: None,
            revised_to: None,
            revision: 0,
            created_at: now,
            expires_at,
            resolved_at: None,
            resolved_by: None,
            due_at: Some(expires_at),
            is_unattended: scope.authorization.caller().is_unattended(),
        })
    }

    /// Builds the context of one call, with only the per-call values that `tool` depends on.
    pub(crate) async fn build_context(
        &self,
        scope: &ToolScope,
        tool: &ToolDef,
        call: Call,
    ) -> Result<InvocationContext> {
        let caller = scope.authorization.caller();
        let mut context = InvocationContext::new(caller.clone(), call);
        if tool.depends_on::<Attachments>() {
            let conversation_id = scope.conversation_id.as_deref();
            let attachments =
                self.attachments.build_tool_attachments(caller.owner(), conversation_id, &scope.unlinked_files);
            context = context.with(attachments.await?);
        }
        // Built-in tools that call other tools, such as code mode's.
        if tool.depends_on::<ToolScope>() {
            context = context.with(scope.clone()).with(self.clone());
        }
        Ok(context)
    }

    /// Checks that a mutation and its preview can run in `context`, so that nobody confirms one that cannot.
    pub(crate) fn check_dependencies(&self, tool: &ToolDef, context: &InvocationContext) -> Result<()> {
        self.invoker.check_dependencies(&tool.handler, context)?;
        tool.preview.as_ref().map_or(Ok(()), |preview| self.invoker.check_dependencies(preview, context))
    }

    /// Invokes the tool's function in its span. For a mutation, only the gate may call this.
    pub(crate) async fn invoke_handler(
        &self,
        tool: &ToolDef,
        context: InvocationContext,
        transaction_slot: TransactionSlot<'_>,
        input: &(impl Display + Sync),
        parsed_input: ParsedInput,
    ) -> Result<Json, InvocationError> {
        let trace = self.tracer.start_tool_span(tool, context.call().idempotency_key(), input);
        let invocation = self.invoker.invoke(&tool.id, &tool.handler, context, transaction_slot, parsed_input);
        let result = invocation.instrument(trace.span().clone()).await;
        match &result {
            Ok(output) => trace.record_tool_result(output),
            Err(error) => trace.record_error(error.error_type()),
        }
        result
    }
}

fn limit_result_size(origin: &CallOrigin, result: Json) -> Result<Json, InvocationError> {
    match *origin {
        CallOrigin::Model(_) => Ok(result.truncate(limits::MAX_RESULT_BYTES)),
        CallOrigin::Program { max_result_bytes } if result.as_str().len() > max_result_bytes => {
            let message = format!("The result is larger than {max_result_bytes} bytes. Ask for less.");
            Err(InvocationError::Rejected(message))
        }
        CallOrigin::Direct | CallOrigin::Program { .. } => Ok(result),
    }
}
