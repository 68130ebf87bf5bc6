//! Errors of schema validation.

use jsonschema::ValidationError;

use crate::{limits, types::truncate_text};

const MAX_LISTED_VIOLATIONS: usize = 8;
const MAX_VIOLATION_BYTES: usize = 500;

/// Why an input was rejected. The text is sent to the model as part of a sentence, so recordings contain it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InputError {
    /// The schema did not compile. `build()` reports this at startup.
    #[error(transparent)]
    InvalidSchema(#[from] SchemaError),
    #[error("it is nested more than {} levels deep", limits::MAX_NESTING_DEPTH)]
    TooDeep,
    #[error("{}", .0.join("; "))]
    Violations(Vec<String>),
    #[error("give every argument, since the defaults cannot be used: {0}")]
    Defaults(#[from] DefaultsError),
}

impl InputError {
    /// Keeps the first violations, each truncated, so that the message is short enough to send to the model.
    pub(super) fn from_violations(violations: impl IntoIterator<Item = String>) -> Self {
        let listed = violations.into_iter().take(MAX_LISTED_VIOLATIONS);
        Self::Violations(listed.map(|violation| truncate_text(&violation, MAX_VIOLATION_BYTES)).collect())
    }
}

/// Why the defaults of a mutation cannot be written into its input.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DefaultsError {
    #[error("they cannot be written as JSON")]
    NotSerializable,
    /// The input is invalid once it contains the defaults.
    #[error(transparent)]
    Invalid(#[from] Box<InputError>),
    #[error("they read back as other values")]
    RoundTripMismatch,
}

/// Why a schema did not compile.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub(crate) struct SchemaError {
    message: String,
}

impl SchemaError {
    pub(super) fn new(error: &ValidationError<'_>) -> Self {
        Self { message: error.to_string() }
    }
}
