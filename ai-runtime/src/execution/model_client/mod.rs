//! One request to a model, with retry, fallback and usage accounting. It does not need a run.

mod accumulator;
mod attempt;
mod input;
mod retry;
mod session;

use std::sync::Arc;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::{
    accumulator::ResponseAccumulator,
    attempt::AttemptResult,
    retry::{Recovery, RetryPolicy},
    session::ModelTarget,
};
pub(crate) use self::{
    input::{BYTES_PER_TOKEN, ModelInput, RequestContent},
    session::{ModelRoute, ModelSession},
};
use super::EventSink;
use crate::{
    error::Error,
    provider::{DisabledOptions, ProviderError, ProviderErrorKind, RawCall},
    store::Day,
    telemetry::Tracer,
    tenant::TenantService,
    types::{Clock, Echo, Part, StopReason, Usage},
};

#[derive(Default)]
pub(crate) struct ModelResponse {
    /// Its text and reasoning.
    pub(crate) parts: Vec<Part>,
    pub(crate) calls: Vec<RawCall>,
    pub(crate) usage: Usage,
    pub(crate) echo: Option<Echo>,
    /// Why it is incomplete, in which case none of its calls may run.
    pub(crate) incomplete_reason: Option<StopReason>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelError {
    #[error(transparent)]
    Provider(#[from] ProviderError),
    /// No request could be built, for instance after an opt-out.
    #[error(transparent)]
    Request(#[from] Error),
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Provider(error) => error.into(),
            ModelError::Request(error) => error,
        }
    }
}

/// Sends every model request, with its retries and fallbacks.
pub(crate) struct ModelClient {
    tenants: Arc<TenantService>,
    tracer: Tracer,
    clock: Clock,
    max_retries: u32,
}

impl ModelClient {
    pub(crate) fn new(tenants: Arc<TenantService>, tracer: Tracer, clock: Clock, max_retries: u32) -> Self {
        Self { tenants, tracer, clock, max_retries }
    }

    /// Gets one response, and streams its deltas to `sink`. A request is retried only until its first delta.
    pub(crate) async fn send_request(
        &self,
        session: &mut ModelSession,
        input: &mut impl ModelInput,
        sink: &dyn EventSink,
        stop: &CancellationToken,
    ) -> Result<ModelResponse, ModelError> {
        let mut retry_policy = RetryPolicy::new(if session.allows_retries() { self.max_retries } else { 0 });
        let mut has_shrunk_input = false;
        loop {
            let target = session.select_target(&self.tenants).await?;
            input.render_files(session.get_render_capabilities(&target)).await?;
            let attempt = self.send_attempt(session, &target, input, sink, stop).await;
            let Some(error) = attempt.error else { return Ok(attempt.response) };
            if attempt.streamed_bytes > 0 {
                return Err(error.into());
            }

            let reduced_options = DisabledOptions::from_rejection(&error, &session.build_request(&target, input));
            if let Some(disabled_options) = reduced_options {
                session.disable_options(disabled_options);
                continue;
            }
            if error.kind() == ProviderErrorKind::ContextTooLong && !has_shrunk_input && input.shrink_history() {
                has_shrunk_input = true;
                continue;
            }
            match retry_policy.choose_recovery(&error, target.has_fallback) {
                Recovery::RetryAfter(delay) => {
                    if stop.run_until_cancelled(sleep(delay)).await.is_none() {
                        let incomplete_reason = Some(StopReason::Stopped);
                        return Ok(ModelResponse { incomplete_reason, ..ModelResponse::default() });
                    }
                }
                Recovery::UseFallback => {
                    tracing::warn!(model = target.model, "the next fallback model is tried");
                    session.advance_to_fallback();
                }
                Recovery::Fail => return Err(error.into()),
            }
        }
    }

    async fn send_attempt(
        &self,
        session: &mut ModelSession,
        target: &ModelTarget,
        input: &impl ModelInput,
        sink: &dyn EventSink,
        stop: &CancellationToken,
    ) -> AttemptResult {
        let request = session.build_request(target, input);
        let trace = self.tracer.start_chat_span(target.client.id(), input.conversation_id(), &request);
        let accumulator = ResponseAccumulator::new(target.client.stream_reply(&request));
        drop(request);
        let mut attempt = accumulator.forward_deltas(sink, stop).instrument(trace.span().clone()).await;

        if let Some(usage) = attempt.resolve_usage(|| input.estimate_bytes()) {
            session.record_usage(target, Day::from_timestamp(self.clock.now()), usage);
        }
        attempt.record_in_span(&trace);
        if let Some(echo) = &mut attempt.response.echo {
            echo.source.clone_from(&target.echo_source);
        }
        attempt
    }
}
