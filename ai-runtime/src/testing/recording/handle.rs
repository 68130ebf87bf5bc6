//! The state that a [`Recording`](super::Recording) shares with its provider.

use std::{
    io, mem,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::{
    cassette::{Cassette, RecordedStep, append_event},
    normalize::Normalizer,
};
use crate::{
    provider::{
        Adapter, Interceptor, MediaCapabilities, ModelRequest, Provider, ProviderError, ReplyEvent, ReplyStream,
        catalog::Vendor,
    },
    testing::diff::{DiffInput, format_unified_diff},
};

#[derive(Debug, thiserror::Error)]
pub(super) enum RecordingError {
    #[error("the request is not the recorded one. If that is meant, record again with AI_RECORD=1.\n{diff}")]
    RequestMismatch { diff: String },
    #[error("the provider failed, so nothing is recorded: {0}")]
    ProviderFailed(ProviderError),
    #[error("the provider gave no reply, so nothing is recorded")]
    NoReply,
    #[error("{0} recorded requests were never made")]
    UnusedSteps(usize),
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// Records as an [`Interceptor`], and replays through a [`ReplayAdapter`].
#[derive(Clone, Default)]
pub(super) struct CassetteHandle(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// `None` until a provider is created. A replay removes each step that it uses.
    cassette: Option<Cassette>,
    normalizer: Normalizer,
    /// A retry can modify a failed request. Its reply is recorded under the original, which is what a replay sends.
    failed_requests: Vec<FailedRequest>,
    /// The first request of a replay that matched no step.
    mismatch: Option<RecordingError>,
}

struct FailedRequest {
    request: Value,
    error: ProviderError,
}

impl CassetteHandle {
    pub(super) fn ignore_field(&self, name: String) {
        self.lock_state().normalizer.ignore_field(name);
    }

    pub(super) fn create_recording_provider(&self, real_provider: Provider) -> Provider {
        self.lock_state().cassette.get_or_insert_default();
        real_provider.with_interceptor(self.clone())
    }

    /// Panics if the file at `path` cannot be read.
    #[track_caller]
    pub(super) fn create_replay_provider(&self, path: &Path, real_provider: &Provider) -> Provider {
        let mut state = self.lock_state();
        let cassette = state.cassette.get_or_insert_with(|| {
            Cassette::read_file(path).unwrap_or_else(|error| {
                panic!("{} cannot be read: {error}. Record it with AI_RECORD=1.", path.display())
            })
        });
        let model = match real_provider.configured_model() {
            "" => &cassette.model,
            model => model,
        };
        let media_capabilities = real_provider
            .get_adapter_capabilities(&cassette.provider)
            .or_else(|| Vendor::find_by_id(&cassette.provider).ok().map(|vendor| vendor.media_capabilities))
            .unwrap_or(MediaCapabilities::INLINE);
        Provider::custom(&cassette.provider, model, ReplayAdapter { handle: self.clone(), media_capabilities })
    }

    pub(super) fn save_recording(&self, path: &Path) -> Result<(), RecordingError> {
        let mut state = self.lock_state();
        state.check_errors()?;
        match &state.cassette {
            None => Ok(()),
            Some(cassette) if cassette.steps.is_empty() => Err(RecordingError::NoReply),
            Some(cassette) => Ok(cassette.write_file(path)?),
        }
    }

    pub(super) fn verify_replay(&self) -> Result<(), RecordingError> {
        let mut state = self.lock_state();
        state.check_errors()?;
        match state.cassette.as_ref().map_or(0, |cassette| cassette.steps.len()) {
            0 => Ok(()),
            step_count => Err(RecordingError::UnusedSteps(step_count)),
        }
    }

    pub(super) fn take_mismatch(&self) -> Option<RecordingError> {
        self.lock_state().mismatch.take()
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn check_errors(&mut self) -> Result<(), RecordingError> {
        if let Some(mismatch) = self.mismatch.take() {
            return Err(mismatch);
        }
        match self.failed_requests.pop() {
            Some(failed_request) => Err(RecordingError::ProviderFailed(failed_request.error)),
            None => Ok(()),
        }
    }

    /// Removes and returns the failed request that `request` retries. A retry has the same last message.
    fn take_original_request(&mut self, request: &Value) -> Option<Value> {
        let last_message = get_last_message(request);
        let index = self.failed_requests.iter().position(|failed| get_last_message(&failed.request) == last_message)?;
        Some(self.failed_requests.remove(index).request)
    }
}

fn get_last_message(request: &Value) -> Option<&Value> {
    request["messages"].as_array()?.last()
}

impl Interceptor for CassetteHandle {
    fn intercept_reply(
        &self,
        provider_id: &str,
        default_model: &str,
        request: ModelRequest,
        reply: ReplyStream,
    ) -> ReplyStream {
        let mut state = self.lock_state();
        let request = state.normalizer.normalize_request(&request);
        let request = state.take_original_request(&request).unwrap_or(request);
        let cassette = state.cassette.get_or_insert_default();
        if cassette.provider.is_empty() {
            cassette.provider = provider_id.to_owned();
            cassette.model = default_model.to_owned();
        }

        let handle = self.clone();
        let mut recorded_events = Vec::new();
        let record_event = move |event: &Result<ReplyEvent, ProviderError>| {
            let mut state = handle.lock_state();
            match event {
                Ok(event) => append_event(&mut recorded_events, event.clone()),
                Err(error) => {
                    state.failed_requests.push(FailedRequest { request: request.clone(), error: error.clone() })
                }
            }
            if let Ok(ReplyEvent::End { .. }) = event {
                let reply = state.normalizer.mask_upload_ids(mem::take(&mut recorded_events));
                state.cassette.get_or_insert_default().steps.push(RecordedStep { request: request.clone(), reply });
            }
        };
        reply.inspect(record_event).boxed()
    }
}

struct ReplayAdapter {
    handle: CassetteHandle,
    /// Those of the recorded provider, so that files take the same form as in the recorded requests.
    media_capabilities: MediaCapabilities,
}

impl Adapter for ReplayAdapter {
    fn media_capabilities(&self) -> MediaCapabilities {
        self.media_capabilities
    }

    fn reply(&self, request: ModelRequest) -> ReplyStream {
        let mut state = self.handle.lock_state();
        let request = state.normalizer.normalize_request(&request);
        let steps = &mut state.cassette.get_or_insert_default().steps;
        if let Some(index) = steps.iter().position(|step| step.request == request) {
            let recorded_events = steps.remove(index).reply;
            let events = state.normalizer.restore_upload_ids(recorded_events);
            return stream::iter(events).map(|event| Ok(event.into())).boxed();
        }
        let expected_request = steps.first().map_or_default(|step| format!("{:#}\n", step.request));
        let diff = format_unified_diff(
            DiffInput { label: "recorded", text: &expected_request },
            DiffInput { label: "requested", text: &format!("{request:#}\n") },
        );
        let mismatch = RecordingError::RequestMismatch { diff };
        eprintln!("{mismatch}");
        state.mismatch.get_or_insert(mismatch);
        stream::iter([Err(ProviderError::new("The request is not the recorded one"))]).boxed()
    }
}
