//! The checks before a run starts: shutdown, permissions, settings, input, rate limit and budget.

use std::{mem, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::{RunInput, RunRequest};
use crate::{
    attachment::{AttachmentService, ResolveRequest, ResolvedAttachments},
    conversation::{ConversationRef, RunGuard, RunRegistry},
    error::Result,
    execution::{CallOrigin, ToolOffer, ToolScope},
    policy::{AgentAuthorization, Authorizer, RateLimiter},
    provider::MediaCapabilities,
    shutdown::Shutdown,
    telemetry::{Trace, Tracer},
    tenant::TokenBudget,
    types::Caller,
};

/// A run that has passed admission.
pub(super) struct Run {
    pub(super) scope: ToolScope,
    pub(super) tool_offer: Arc<ToolOffer>,
    pub(super) requested_model: Option<String>,
    /// The files of the new message.
    pub(super) attachments: ResolvedAttachments,
    /// Cancelled by a stop request, a client's disconnect, a lost lease or the end of the shutdown's grace period.
    pub(super) stop: CancellationToken,
    pub(super) guard: RunGuard,
    pub(super) trace: Trace,
}

impl Run {
    pub(super) fn authorization(&self) -> &AgentAuthorization {
        &self.scope.authorization
    }

    pub(super) fn caller(&self) -> &Caller {
        self.scope.authorization.caller()
    }
}

pub(crate) struct Admission {
    authorizer: Arc<Authorizer>,
    rate_limiter: Arc<RateLimiter>,
    budget: Arc<TokenBudget>,
    attachments: Arc<AttachmentService>,
    runs: Arc<RunRegistry>,
    shutdown: Arc<Shutdown>,
    tracer: Tracer,
}

impl Admission {
    pub(crate) fn new(
        authorizer: Arc<Authorizer>,
        rate_limiter: Arc<RateLimiter>,
        budget: Arc<TokenBudget>,
        attachments: Arc<AttachmentService>,
        runs: Arc<RunRegistry>,
        shutdown: Arc<Shutdown>,
        tracer: Tracer,
    ) -> Self {
        Self { authorizer, rate_limiter, budget, attachments, runs, shutdown, tracer }
    }

    /// Moves the new message's files out of `request`, and into the run.
    pub(super) async fn admit_run(&self, caller: &Caller, request: &mut RunRequest) -> Result<Run> {
        self.shutdown.check_running()?;
        let mut authorization = self.authorizer.authorize_agent(caller, &request.agent_id).await?;
        let settings = authorization.tenant().resolve_settings()?;
        settings.select_model(authorization.agent(), request.model.as_deref())?;
        request.validate()?;
        self.rate_limiter.check_rate(caller.owner())?;
        // Decisions cost no tokens, so they are applied even when the model cannot continue.
        if request.decisions.is_empty() {
            self.budget.check_remaining_tokens(caller.tenant(), &settings).await?;
        }
        let capabilities = settings.client().media_capabilities();
        let attachments = self.resolve_attachments(&authorization, &mut request.input, capabilities).await?;
        let trace = self.tracer.start_agent_span(authorization.agent(), settings.client().id());

        // A conversation that is not stored can contain neither a proposal nor a link to a file.
        let mut unlinked_files = Vec::new();
        if matches!(request.conversation, ConversationRef::Ephemeral) {
            authorization = authorization.into_read_only();
            unlinked_files.extend(attachments.files.iter().map(|reference| reference.file.clone()));
        }
        let tool_offer = Arc::new(choose_tool_offer(&authorization));
        let scope =
            ToolScope { unlinked_files, ..ToolScope::new(authorization, CallOrigin::Model(tool_offer.clone())) };
        let stop = self.shutdown.grace_period_expired().child_token();
        let guard = self.runs.register_run(stop.clone());
        Ok(Run { scope, tool_offer, requested_model: request.model.take(), attachments, stop, guard, trace })
    }

    async fn resolve_attachments(
        &self,
        authorization: &AgentAuthorization,
        input: &mut RunInput,
        capabilities: MediaCapabilities,
    ) -> Result<ResolvedAttachments> {
        let message = match input {
            RunInput::Message(message) if !message.files.is_empty() => message,
            _ => return Ok(ResolvedAttachments::default()),
        };
        let request = ResolveRequest {
            owner: authorization.caller().owner(),
            accepted_kinds: authorization.agent().options.accepts,
            capabilities,
            inputs: mem::take(&mut message.files),
            replaces_message: message.is_replacement,
        };
        Box::pin(self.attachments.resolve_attachments(request)).await
    }
}

fn choose_tool_offer(authorization: &AgentAuthorization) -> ToolOffer {
    #[cfg(feature = "code-mode")]
    if authorization.has_code_mode() {
        return crate::code_mode::build_tool_offer(authorization);
    }
    ToolOffer::from_allowed_tools(authorization)
}
