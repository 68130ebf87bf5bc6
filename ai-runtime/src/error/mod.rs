//! The error types of the public API.

mod database;

use std::{borrow::Cow, error::Error as StdError, fmt, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::database::TransientError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A request that was rejected or failed. Its text is safe to show to the user; any private cause is in the log
/// and in its [`source`](StdError::source).
#[derive(Debug, Clone)]
pub struct Error {
    code: ErrorCode,
    message: Cow<'static, str>,
    retry_after: Option<Duration>,
    conversation_id: Option<String>,
    transient: Option<TransientError>,
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// Not derived, since the source would be the `Arc`, which cannot be downcast to the error in it.
impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// The machine-readable kind of an [`Error`], sent over HTTP in snake case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The request is malformed.
    ValidationError,
    /// The request contains a file that cannot be given to the agent.
    AttachmentTypeNotAccepted,
    /// The request names a model that it may not choose.
    ModelNotAllowed,
    /// A tenant's setting or override would be looser than the host allows.
    EscalationNotAllowed,
    /// A tenant's base URL leads to a private or loopback address.
    BaseUrlNotAllowed,
    /// The request has no [`Caller`](crate::Caller).
    Unauthenticated,
    /// The caller may not do this.
    Forbidden,
    /// The caller lacks a permission that the agent requires.
    AgentFeaturesDenied,
    /// The caller lacks a permission that the tool requires.
    ToolFeaturesDenied,
    /// The agent may not run this mutation.
    MutationBlockedByPolicy,
    /// No route has this path.
    NotFound,
    /// No agent has this id.
    AgentUnknown,
    /// The caller has no conversation with this id.
    ConversationNotFound,
    /// The caller has no action with this id.
    PendingActionNotFound,
    /// The caller has no attachment with this id.
    AttachmentNotFound,
    /// The route does not take this method.
    MethodNotAllowed,
    /// Another run holds the conversation's lease.
    ConversationBusy,
    /// The conversation belongs to another agent.
    AgentMismatch,
    /// The conversation cannot go on until its proposals are decided.
    ApprovalPending,
    /// The action was already decided another way.
    InvalidStatus,
    /// The action was not confirmed in time.
    Expired,
    /// What the preview showed is no longer true.
    StaleVersion,
    /// The tool no longer takes the stored input.
    SchemaDrift,
    /// The request exceeds a size limit.
    TooLarge,
    /// A tool that was called directly returned an error.
    ToolFailed,
    /// The caller has started too many chats.
    RateLimited,
    /// The tenant has used the day's tokens.
    BudgetExceeded,
    /// An internal error. The log has its cause.
    Internal,
    /// The model's provider failed.
    ProviderError,
    /// No provider is set, or the tenant has turned the assistant off.
    NotConfigured,
    /// The database is busy or cannot be reached.
    StoreUnavailable,
    /// This process is shutting down.
    ShuttingDown,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<Cow<'static, str>>) -> Self {
        Self { code, message: message.into(), retry_after: None, conversation_id: None, transient: None, source: None }
    }

    pub(crate) fn invalid(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorCode::ValidationError, message)
    }

    pub(crate) fn too_large(subject: &str, limit_bytes: usize) -> Self {
        let kib = limit_bytes / 1024;
        let limit = if kib < 1024 { format!("{kib} KiB") } else { format!("{} MiB", kib / 1024) };
        Self::new(ErrorCode::TooLarge, format!("{subject} is larger than the limit of {limit}"))
    }

    /// Logs the cause and hides it from the client.
    pub(crate) fn internal(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        let cause = cause.into();
        tracing::error!(%cause, "internal error");
        Self::new(ErrorCode::Internal, "Something went wrong on the server").with_source(cause)
    }

    pub(crate) fn with_source(self, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self { source: Some(source.into().into()), ..self }
    }

    pub(crate) fn conversation_not_found() -> Self {
        Self::new(ErrorCode::ConversationNotFound, "Conversation not found")
    }

    /// `subject` names what belongs to the person, such as `proposal`.
    pub(crate) fn unattended_change(subject: &str) -> Self {
        Self::new(ErrorCode::Forbidden, format!("An unattended caller cannot change a person's {subject}"))
    }

    pub(crate) fn with_retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }

    pub(crate) fn in_conversation(self, id: String) -> Self {
        Self { conversation_id: Some(id), ..self }
    }

    pub(crate) fn transient(&self) -> Option<TransientError> {
        self.transient
    }

    /// The conversation of a run that failed after it had started. Its earlier steps are committed, mutations included, so
    /// [resume](crate::AgentHandle::resume) it rather than ask again.
    pub fn conversation_id(&self) -> Option<&str> {
        self.conversation_id.as_deref()
    }

    /// What kind of error this is.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// How long to wait before trying again, where that is known.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

/// Everything that kept [`Builder::build`](crate::Builder::build) from starting, one error a line.
#[derive(thiserror::Error)]
#[error("the assistant cannot start:\n  - {}", .faults.join("\n  - "))]
pub struct BuildError {
    pub(crate) faults: Vec<String>,
}

impl BuildError {
    /// Each error, with the file and line or the setting that it concerns.
    pub fn faults(&self) -> &[String] {
        &self.faults
    }
}

// `main` and `unwrap` print errors through `Debug`, and this one is meant to be read.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
