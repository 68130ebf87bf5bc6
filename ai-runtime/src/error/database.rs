//! Classification of database errors.

use super::{Error, ErrorCode};

/// An error after which the same work may succeed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TransientError {
    /// The database is busy, full or unreachable.
    Outage,
    /// The transaction conflicted with a concurrent one, and can be retried at once.
    Conflict,
}

impl TransientError {
    pub(crate) fn classify(error: &sqlx::Error) -> Option<Self> {
        use sqlx::Error::*;
        match error {
            Io(_) | Tls(_) | PoolTimedOut | PoolClosed | WorkerCrashed => Some(Self::Outage),
            #[cfg(feature = "sqlite")]
            Database(error) if error.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() => {
                // The primary result codes BUSY, LOCKED, NOMEM, READONLY, IOERR, FULL and CANTOPEN.
                let code = error.code()?.parse::<u32>().ok()? & 0xff;
                matches!(code, 5..=8 | 10 | 13 | 14).then_some(Self::Outage)
            }
            #[cfg(feature = "postgres")]
            Database(error) => match error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>()?.code() {
                "40001" | "40P01" => Some(Self::Conflict),
                // A standby after a failover, an idle transaction that was ended, a lock that was not available.
                "25006" | "25P03" | "55P03" => Some(Self::Outage),
                // The classes for connections, resources, shutdowns and cancellations, and the system's own I/O.
                code => ["08", "53", "57", "58"].iter().any(|class| code.starts_with(class)).then_some(Self::Outage),
            },
            _ => None,
        }
    }
}

impl From<TransientError> for Error {
    fn from(transient: TransientError) -> Self {
        let error = Self::new(ErrorCode::StoreUnavailable, "The database is busy or cannot be reached; try again");
        Self { transient: Some(transient), ..error }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let Some(transient) = TransientError::classify(&error) else { return Self::internal(error) };
        if transient == TransientError::Outage {
            tracing::error!(%error, "the database is unavailable");
        }
        let code = error.as_database_error().and_then(|error| error.code());
        // Each pair is the SQLite code and the Postgres code.
        let message = match (&error, code.as_deref()) {
            (sqlx::Error::PoolTimedOut, _) => "The database has no free connection, or cannot be reached; try again",
            (_, Some("13" | "53100")) => "The database's disk is full, so nothing can be saved",
            (_, Some("5" | "55P03")) => "The database is locked by other work; try again",
            _ => return Self::from(transient).with_source(error),
        };
        Self { message: message.into(), ..transient.into() }.with_source(error)
    }
}
