//! A provider's error: its kind, and messages that are safe to show to the user and to log.

mod classify;
mod redact;
mod response;

use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use self::{
    classify::classify_error,
    response::{ErrorBody, parse_retry_after},
};
pub(super) use self::{redact::Redactor, response::MAX_ERROR_BODY_BYTES};
use crate::{
    error::{Error, ErrorCode},
    types::truncate_text,
};

const MAX_PROVIDER_MESSAGE_BYTES: usize = 400;

/// The reason that a provider returned no complete reply. Its message is shown to the user.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{summary}")]
pub struct ProviderError {
    kind: ProviderErrorKind,
    /// The runtime's or the adapter's own message.
    summary: String,
    /// The message in the provider's error body.
    provider_message: Option<String>,
    retry_after: Option<Duration>,
}

/// The class of a [`ProviderError`]. It decides what the runtime does before the reply's first token.
///
/// | Kind | The runtime |
/// |---|---|
/// | `Unavailable`, `Disconnected`, `Unreachable` | Retries with backoff, and then tries the fallbacks |
/// | `ContextTooLong` | Retries once with a shorter history, and then tries the fallbacks |
/// | `BadRequest` | Retries without an optional part that the message names, or else fails |
/// | Any other | Tries the fallbacks |
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Cause", description = "The class of a provider's error.")]
#[non_exhaustive]
#[expect(missing_docs, reason = "a variant's doc comment changes the structure of the OpenAPI schema")]
pub enum ProviderErrorKind {
    #[serde(rename = "wrong_key")]
    Unauthorized,
    UnknownModel,
    Unreachable,
    /// A server responds at the base URL, but not with the API.
    #[serde(rename = "wrong_url")]
    InvalidUrl,
    /// The base URL resolves to an address that tenants may not use.
    PrivateAddress,
    /// The account's credit or daily quota is exhausted.
    #[serde(rename = "quota")]
    QuotaExceeded,
    /// An overload, a rate limit or another transient error.
    #[serde(rename = "busy")]
    Unavailable,
    /// The connection closed before the end of the reply.
    #[serde(rename = "cut")]
    Disconnected,
    ContextTooLong,
    BadRequest,
    Other,
}

impl ProviderError {
    /// An error that is not retried.
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_kind(ProviderErrorKind::Other, message)
    }

    /// A transient error. The request is retried after `retry_after`, or else with exponential backoff.
    pub fn temporary(message: impl Into<String>, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..Self::with_kind(ProviderErrorKind::Unavailable, message) }
    }

    /// The request exceeds the model's context window.
    pub fn context_too_long() -> Self {
        Self::with_kind(ProviderErrorKind::ContextTooLong, "The conversation is too long for the model")
    }

    /// An error of this `kind`. `message` is shown to the user unchanged.
    pub fn with_kind(kind: ProviderErrorKind, message: impl Into<String>) -> Self {
        Self { kind, summary: message.into(), provider_message: None, retry_after: None }
    }

    /// Classifies a vendor's HTTP error response, as the built-in providers do.
    ///
    /// It reads the kind from `status` and `body`, the retry delay from `headers` or `body`, and the vendor's message from
    /// `body`. Before that message is shown or logged, the runtime masks anything that resembles a key or an account id,
    /// and the values of [`Provider::api_key`](super::Provider::api_key) and [`Provider::header`](super::Provider::header).
    pub fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = ErrorBody::parse(body);
        let kind = classify_error(Some(status.as_u16()), &body.lowercase_json);
        let status_text = match status.canonical_reason() {
            Some(reason) => format!("{} {reason}", status.as_u16()),
            None => status.as_u16().to_string(),
        };
        let summary = match kind {
            ProviderErrorKind::Unauthorized => {
                format!("The provider rejected the API key or its account ({status_text})")
            }
            _ => format!("The provider answered {status_text}"),
        };
        let retry_after = parse_retry_after(headers).or(body.retry_after);
        Self { kind, summary, provider_message: body.message, retry_after }
    }

    /// An error that the provider reports inside a 2xx stream.
    pub(super) fn from_stream_payload(json: &str) -> Self {
        let body = ErrorBody::parse(json.as_bytes());
        Self {
            kind: classify_error(body.status, &body.lowercase_json),
            summary: "The provider reported an error".to_owned(),
            provider_message: body.message,
            retry_after: body.retry_after,
        }
    }

    /// A finish reason that means that the provider aborted the reply.
    pub(super) fn from_finish_reason(reason: &str) -> Self {
        Self::from_stream_payload(&Value::from(reason).to_string())
    }

    pub(super) fn from_read_timeout(read_timeout: Duration) -> Self {
        Self::new(format!("provider read timeout: no data for {} s (provider_timeout)", read_timeout.as_secs_f64()))
    }

    /// Removes secrets from both messages, and logs the result.
    pub(super) fn redact_and_log(self, redactor: &Redactor) -> Self {
        let summary = redactor.redact_text(&self.summary);
        let provider_message = self
            .provider_message
            .map(|message| truncate_text(&redactor.redact_text(&message), MAX_PROVIDER_MESSAGE_BYTES));
        tracing::warn!(provider_message, "{summary}");
        Self { summary, provider_message, ..self }
    }

    /// The error's class.
    pub fn kind(&self) -> ProviderErrorKind {
        self.kind
    }

    /// The delay that the provider requested before a retry.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(crate) fn is_retryable(&self) -> bool {
        matches!(
            self.kind,
            ProviderErrorKind::Unavailable | ProviderErrorKind::Disconnected | ProviderErrorKind::Unreachable
        )
    }

    pub(super) fn provider_message(&self) -> Option<&str> {
        self.provider_message.as_deref()
    }

    /// The provider's message, or else the summary.
    pub(super) fn get_most_specific_message(&self) -> &str {
        self.provider_message().unwrap_or(&self.summary)
    }
}

impl From<ProviderError> for Error {
    fn from(error: ProviderError) -> Self {
        // A provider's message about an API key quotes the key and names accounts, and the user cannot act on it.
        let message = match &error.provider_message {
            Some(provider_message) if error.kind != ProviderErrorKind::Unauthorized => {
                format!("{}: {provider_message}", error.summary)
            }
            _ => error.summary.clone(),
        };
        let code = match error.kind {
            ProviderErrorKind::PrivateAddress => ErrorCode::BaseUrlNotAllowed,
            _ => ErrorCode::ProviderError,
        };
        let retry_after = error.retry_after;
        let converted = Self::new(code, message).with_source(error);
        match retry_after {
            Some(delay) => converted.with_retry_after(delay),
            None => converted,
        }
    }
}
