//! The failure of an invocation.

use std::time::Duration;

use crate::{
    definition::ToolError,
    error::{Error, TransientError},
};

/// Why an invocation failed. It contains no private data, and its text is sent to the model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InvocationError {
    /// The function returned an error with a message for the model.
    #[error("{0}")]
    Rejected(String),
    #[error("{}", ToolError::STALE_MESSAGE)]
    Stale,
    #[error("The database is busy or cannot be reached.")]
    Database(TransientError),
    #[error("The tool did not finish within {0:?}.")]
    TimedOut(Duration),
    /// The function panicked or returned a private error.
    #[error("The tool failed with an internal error.")]
    Internal,
}

impl InvocationError {
    /// The `error.type` of a span.
    pub(super) fn error_type(&self) -> &'static str {
        match self {
            Self::Rejected(_) => "tool_error",
            Self::Stale => "stale_version",
            Self::Database(_) => "store_unavailable",
            Self::TimedOut(_) => "timeout",
            Self::Internal => "internal",
        }
    }

    /// The error for a request that cannot continue after this failure.
    pub(crate) fn into_request_error(self) -> Error {
        match self {
            Self::Rejected(_) | Self::Stale => Error::invalid(self.to_string()),
            Self::Database(transient) => transient.into(),
            Self::TimedOut(_) | Self::Internal => Error::internal(self),
        }
    }
}

impl From<Error> for InvocationError {
    fn from(error: Error) -> Self {
        error.transient().map_or(Self::Internal, Self::Database)
    }
}
