use super::{BYTES_PER_TOKEN, ModelResponse};
use crate::{
    provider::ProviderError,
    telemetry::Trace,
    types::{StopReason, Usage},
};

/// The result of one request to one model.
pub(super) struct AttemptResult {
    pub(super) response: ModelResponse,
    pub(super) error: Option<ProviderError>,
    /// The text and reasoning that were sent to the client.
    pub(super) streamed_bytes: usize,
    pub(super) reported_usage: Option<Usage>,
}

impl AttemptResult {
    /// Sets and returns the response's usage, or `None` if the request failed without using any tokens.
    ///
    /// Providers report usage at the end of a stream, if at all, so missing figures are estimated.
    pub(super) fn resolve_usage(&mut self, estimate_input_bytes: impl FnOnce() -> usize) -> Option<Usage> {
        let call_bytes: usize = self.response.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
        let output_tokens = estimate_tokens(self.streamed_bytes + call_bytes);
        let is_interrupted = self.error.is_some() || self.response.incomplete_reason == Some(StopReason::Stopped);
        self.response.usage = match self.reported_usage {
            Some(usage) if is_interrupted && usage.output_tokens < output_tokens => {
                Usage { output_tokens, estimated: true, ..usage }
            }
            Some(usage) => usage,
            None if self.error.is_some() && output_tokens == 0 => return None,
            None => Usage { estimated: true, ..Usage::new(estimate_tokens(estimate_input_bytes()), output_tokens) },
        };
        Some(self.response.usage)
    }

    pub(super) fn record_in_span(&self, trace: &Trace) {
        let ModelResponse { parts, calls, usage, incomplete_reason, .. } = &self.response;
        let finish_reason = match incomplete_reason {
            _ if self.error.is_some() => "error",
            Some(StopReason::MaxTokens) => "length",
            Some(StopReason::ContentFilter) => "content_filter",
            _ if calls.is_empty() => "stop",
            _ => "tool_call",
        };
        trace.record_response(*usage, parts, calls, finish_reason);
        if let Some(error) = &self.error {
            trace.record_error(error.kind());
        }
    }
}

fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
