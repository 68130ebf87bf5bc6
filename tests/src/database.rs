//! Temporary SQLite and Postgres databases.

use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;

use crate::Postgres;

/// An empty SQLite or Postgres database. Each query opens its own connection, so it survives a server restart.
pub struct Database {
    /// The connection URL.
    pub url: String,
    _directory: Option<TempDir>,
}

impl Database {
    /// Creates a SQLite file in WAL mode.
    pub async fn sqlite() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let database = Self {
            url: format!("sqlite://{}/test.db?mode=rwc", directory.path().display()),
            _directory: Some(directory),
        };
        database.execute("PRAGMA journal_mode = WAL").await;
        database
    }

    /// Creates a database on `server`.
    pub async fn postgres(server: &Postgres) -> Self {
        static NEXT_DATABASE_ID: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", NEXT_DATABASE_ID.fetch_add(1, Ordering::Relaxed));
        Self { url: server.format_url("postgres"), _directory: None }.execute(&format!("CREATE DATABASE {name}")).await;
        Self { url: server.format_url(&name), _directory: None }
    }

    /// Returns whether this is a Postgres database.
    pub fn is_postgres(&self) -> bool {
        self.url.starts_with("postgres")
    }

    /// Executes one or more SQL `statements`.
    pub async fn execute(&self, statements: &str) {
        let script = sqlx::raw_sql(AssertSqlSafe(statements));
        if self.is_postgres() {
            script.execute(&mut PgConnection::connect(&self.url).await.unwrap()).await.unwrap();
        } else {
            script.execute(&mut SqliteConnection::connect(&self.url).await.unwrap()).await.unwrap();
        }
    }

    /// Returns the first column of each row of `query`. The column must be text.
    pub async fn query_strings(&self, query: &str) -> Vec<String> {
        let query = AssertSqlSafe(query);
        if self.is_postgres() {
            sqlx::query_scalar(query).fetch_all(&mut PgConnection::connect(&self.url).await.unwrap()).await.unwrap()
        } else {
            sqlx::query_scalar(query).fetch_all(&mut SqliteConnection::connect(&self.url).await.unwrap()).await.unwrap()
        }
    }

    /// Returns the result of `SELECT count(*) FROM {source}`.
    pub async fn count_rows(&self, source: &str) -> usize {
        self.query_strings(&format!("SELECT CAST(count(*) AS TEXT) FROM {source}")).await[0].parse().unwrap()
    }
}
