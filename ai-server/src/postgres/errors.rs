//! The error responses of the inspector's routes.

use std::fmt::Display;

use ai_runtime::__private::truncate_text;
use axum::http::StatusCode;
use sqlx::postgres::{PgDatabaseError, PgErrorPosition};

use crate::error::ApiError;

const MAX_MESSAGE_BYTES: usize = 1000;
/// SQLSTATE prefixes: connection exception, invalid authorization, unknown database, too many connections, shutdown.
const UNAVAILABLE_SQLSTATES: [&str; 5] = ["08", "28", "3D", "53300", "57P"];
const QUERY_CANCELED: &str = "57014";
const LOCK_NOT_AVAILABLE: &str = "55P03";

impl ApiError {
    pub(super) fn validation(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "validation_error", message)
    }

    /// The guard rejected a statement. `reason` tells the model how to correct it.
    pub(super) fn statement_rejected(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "statement_refused", reason)
    }

    pub(super) fn database_unavailable(cause: impl Display) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "database_unavailable",
            format!("The database cannot be reached: {cause}"),
        )
    }

    pub(super) fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "Something went wrong on the server")
    }
}

impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        if let Some(postgres_error) = as_postgres_error(&error) {
            return convert_postgres_error(postgres_error);
        }
        match error {
            sqlx::Error::Io(cause) => Self::database_unavailable(cause),
            sqlx::Error::PoolTimedOut => {
                Self::database_unavailable("it does not answer, or all connections are in use")
            }
            sqlx::Error::Tls(_) | sqlx::Error::Configuration(_) | sqlx::Error::Protocol(_) => {
                Self::database_unavailable(error)
            }
            error => Self::internal(error),
        }
    }
}

pub(super) fn as_postgres_error(error: &sqlx::Error) -> Option<&PgDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}

fn convert_postgres_error(error: &PgDatabaseError) -> ApiError {
    let sqlstate = error.code();
    let mut message = truncate_text(error.message(), MAX_MESSAGE_BYTES);
    if UNAVAILABLE_SQLSTATES.iter().any(|prefix| sqlstate.starts_with(prefix)) {
        return ApiError::database_unavailable(message);
    }
    if let Some(PgErrorPosition::Original(position)) = error.position() {
        message += &format!(" (at character {position})");
    }
    let hint = match sqlstate {
        QUERY_CANCELED => Some("Ask for less, or filter by an indexed column."),
        LOCK_NOT_AVAILABLE => Some("Another session holds a lock on it. Try again later."),
        _ => error.hint(),
    };
    for sentence in [error.detail(), hint].into_iter().flatten() {
        message += if message.ends_with('.') { " " } else { ". " };
        message += &truncate_text(sentence, MAX_MESSAGE_BYTES);
    }
    ApiError::new(StatusCode::BAD_REQUEST, "database_error", format!("Postgres error {sqlstate}: {message}"))
}
