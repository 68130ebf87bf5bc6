use std::{borrow::Cow, error::Error, fmt};

use crate::error::ApiError;

/// The reason why the guard rejects a statement. The text is sent to the model, so it says how to correct the statement.
#[derive(Debug, Clone)]
pub(in crate::postgres) struct Rejection(Cow<'static, str>);

impl From<&'static str> for Rejection {
    fn from(reason: &'static str) -> Self {
        Self(reason.into())
    }
}

impl From<String> for Rejection {
    fn from(reason: String) -> Self {
        Self(reason.into())
    }
}

impl From<Rejection> for ApiError {
    fn from(rejection: Rejection) -> Self {
        Self::statement_rejected(rejection.0)
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Error for Rejection {}
