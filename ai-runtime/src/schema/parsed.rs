//! A deserialised input with its type erased.
//!
//! The generic functions here are instantiated for each of a user's tools. To keep builds short they use `match`
//! instead of combinators, which would be instantiated too.

use std::any::Any;

/// A typed input. Only the function that knows its type can take it out.
#[doc(hidden)]
pub struct ParsedInput(Box<dyn Any + Send>);

impl ParsedInput {
    /// The input of a function that has none.
    pub(crate) fn empty() -> Self {
        Self(Box::new(()))
    }

    pub(super) fn from_result<T: Send + 'static>(result: serde_json::Result<T>) -> serde_json::Result<Self> {
        match result {
            Ok(input) => Ok(Self(Box::new(Some(input)))),
            Err(error) => Err(error),
        }
    }

    pub fn take<T: 'static>(mut self) -> Result<T, InputTypeMismatch> {
        if let Some(slot) = self.0.downcast_mut::<Option<T>>()
            && let Some(input) = slot.take()
        {
            return Ok(input);
        }
        Err(InputTypeMismatch)
    }

    pub(super) fn downcast_ref<T: 'static>(&self) -> Option<&T> {
        match self.0.downcast_ref::<Option<T>>() {
            Some(Some(input)) => Some(input),
            _ => None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a function received the input of another function")]
#[doc(hidden)]
pub struct InputTypeMismatch;
