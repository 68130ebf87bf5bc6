//! An assistant that inspects a Postgres database and cannot change it.
//!
//! [`Inspector`] serves the routes. The agent [`assistant`] has one read tool for each, and calls them with its user's
//! own credentials.
//!
//! ```
//! use ai_runtime::{axum::Router, prelude::*};
//! use ai_server::postgres::{self, Inspector};
//!
//! /// `sign_in` adds your middleware, which grants `db.*` to authorized users.
//! async fn app(inspected: PgPool, sign_in: impl FnOnce(Router) -> Router) -> Result<Router, ai_runtime::BuildError> {
//!     let ai = postgres::add_assistant(Ai::builder()).build().await?;
//!     let app = Router::new().merge(Inspector::new(inspected).router()).nest("/api/ai", ai.router());
//!     Ok(ai.with_host(sign_in(app)))
//! }
//! ```

mod agent;
mod audit;
mod database;
mod errors;
mod guard;
mod inspect;
mod logs;
mod params;
mod query;
mod routes;
mod session;
mod values;

use std::{collections::BTreeSet, fmt, io, path::PathBuf, sync::Arc, time::Duration};

use ai_runtime::Builder;
use axum::Router;
use sqlx::PgPool;

use self::database::Database;
pub use self::{agent::assistant, audit::AuditEntry};

type Result<T> = std::result::Result<T, crate::error::ApiError>;

/// Serves [`assistant`], and tells the runtime that the two `POST` routes are read-only.
pub fn add_assistant(builder: Builder) -> Builder {
    builder.include::<assistant>().read_only_route(routes::SELECT).read_only_route(routes::PLAN)
}

/// The routes under `/api/admin` that inspect one database.
#[derive(Clone)]
#[must_use]
pub struct Inspector {
    database: Database,
    allowed_functions: BTreeSet<String>,
    log_file: Option<PathBuf>,
    audit_sink: audit::AuditSink,
}

impl Inspector {
    /// `pool` should be a dedicated pool, because a slow query occupies a connection, and should use a read-only role.
    pub fn new(pool: PgPool) -> Self {
        Self {
            database: Database::new(pool),
            allowed_functions: BTreeSet::new(),
            log_file: None,
            audit_sink: Arc::new(audit::trace_entry),
        }
    }

    /// The timeout of one statement (10 seconds). Keep it below the runtime's `tool_timeout`.
    pub fn statement_timeout(mut self, timeout: Duration) -> Self {
        self.database.set_statement_timeout(timeout);
        self
    }

    /// Lets statements call a function of your own, given as `schema.name`. Nothing checks what it does.
    pub fn allow_function(mut self, name: impl Into<String>) -> Self {
        self.allowed_functions.insert(name.into());
        self
    }

    /// The file that Postgres writes its log to.
    pub fn log_file(self, file: impl Into<PathBuf>) -> Self {
        Self { log_file: Some(file.into()), ..self }
    }

    /// Passes each request to `record` instead of `tracing`. If `record` fails, the response is replaced by a 500.
    pub fn audit(self, record: impl Fn(&AuditEntry) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { audit_sink: Arc::new(record), ..self }
    }

    /// Connects once. The error names the cause, and never the password.
    pub async fn check(&self) -> std::result::Result<(), String> {
        self.database.run_in_session(async |_| Ok(())).await.map_err(|error| error.message)
    }

    /// Closes the pool, after aborted statements have been cancelled. Call it before the process exits.
    pub async fn close(&self) {
        self.database.close().await;
    }

    /// The routes, at their full paths since the tools call them there: merge it, inside the sign-in layer.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        routes::build_router(Arc::new(self))
    }
}

// Not derived, because a pool's `Debug` output contains its password.
impl fmt::Debug for Inspector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Inspector")
            .field("statement_timeout", &self.database.statement_timeout())
            .finish_non_exhaustive()
    }
}
