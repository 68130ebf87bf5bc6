//! The error type of annotated functions.

use std::{error::Error, fmt};

type BoxError = Box<dyn Error + Send + Sync>;

/// The return type of a fallible tool, preview or agent function.
pub type ToolResult<T> = Result<T, ToolError>;

/// The error of a tool, a preview or an agent's function.
///
/// `?` converts any error into one. Such an error is private: it is logged and never sent to the model, which receives
/// only the messages of [`ToolError::new`].
///
/// ```
/// use ai_runtime::{ToolError, ToolResult};
///
/// fn parse_quantity(text: &str) -> ToolResult<u32> {
///     let quantity: u32 = text.parse()?; // private
///     if quantity == 0 {
///         return Err(ToolError::new("The quantity must be at least 1.")); // for the model
///     }
///     Ok(quantity)
/// }
///
/// assert_eq!(parse_quantity("0").unwrap_err().message(), Some("The quantity must be at least 1."));
/// assert_eq!(parse_quantity("x").unwrap_err().message(), None);
/// ```
// It must not implement `Error`: the blanket `From` implementation would then overlap with `From<T> for T`.
#[derive(Debug)]
pub struct ToolError(ToolErrorKind);

#[derive(Debug)]
pub(crate) enum ToolErrorKind {
    ForModel(String),
    Stale,
    Private(BoxError),
}

impl ToolError {
    pub(crate) const STALE_MESSAGE: &str = "The record has changed since the preview was made, so nothing was written.";

    /// An error whose message is shown to the model and the user. From a mutation it also means that nothing changed.
    pub fn new(message: impl Into<String>) -> Self {
        Self(ToolErrorKind::ForModel(message.into()))
    }

    /// Reports that a conditional write failed, because the record no longer matches
    /// [`Call::approved`](crate::Call::approved).
    pub fn stale() -> Self {
        Self(ToolErrorKind::Stale)
    }

    /// The message for the model, or `None` for a private error.
    pub fn message(&self) -> Option<&str> {
        match &self.0 {
            ToolErrorKind::ForModel(message) => Some(message),
            ToolErrorKind::Stale => Some(Self::STALE_MESSAGE),
            ToolErrorKind::Private(_) => None,
        }
    }

    pub(crate) fn into_kind(self) -> ToolErrorKind {
        self.0
    }
}

impl<E: Into<BoxError>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(ToolErrorKind::Private(error.into()))
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            ToolErrorKind::Private(error) => error.fmt(formatter),
            _ => formatter.write_str(self.message().unwrap_or_default()),
        }
    }
}
