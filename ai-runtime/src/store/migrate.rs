//! Schema migrations. They are tracked in `ai_migrations`, separately from the host's.

use super::{Database, StoreLocation, driver::Row, statement::Statement, writer::Writer};
use crate::error::{BuildError, TransientError};

/// One version of the schema, in the dialect of each database.
///
/// On both, a generated key is never reused, and a column with `COLLATE` sorts by its bytes, as a Rust `str` does.
struct Migration {
    sqlite: &'static str,
    postgres: &'static str,
}

macro_rules! include_migration {
    ($file_name:literal) => {
        Migration {
            sqlite: include_str!(concat!("migrations/sqlite/", $file_name)),
            postgres: include_str!(concat!("migrations/postgres/", $file_name)),
        }
    };
}

/// Append only: a released migration never changes.
const MIGRATIONS: &[Migration] = &[
    include_migration!("0001_start.sql"),
    include_migration!("0002_tenants_and_files.sql"),
    include_migration!("0003_unattended_and_message_ids.sql"),
];
/// Serializes concurrent migrations. The key is `ai_migrt` in ASCII.
const POSTGRES_LOCK_SQL: &str = "SELECT pg_advisory_xact_lock(7019246417758089844)";
const CREATE_VERSION_TABLE_SQL: &str = "CREATE TABLE IF NOT EXISTS ai_migrations (version BIGINT NOT NULL PRIMARY KEY)";
const SELECT_VERSION_SQL: &str = "SELECT version FROM ai_migrations ORDER BY version DESC LIMIT 1";

/// Creates or updates the store's tables, as a separate step.
///
/// [`Builder::build`](crate::Builder::build) does the same if they are out of date, and otherwise changes nothing. So
/// this is needed only where the application's role may not change the schema.
pub async fn migrate(pool: impl Into<Database>) -> Result<(), BuildError> {
    StoreLocation::Pool(pool.into()).open_writer().await?;
    Ok(())
}

/// Like [`migrate`], for the database at a `postgres://` or `sqlite:` URL.
pub async fn migrate_url(url: impl Into<String>) -> Result<(), BuildError> {
    StoreLocation::Url(url.into()).open_writer().await?;
    Ok(())
}

#[derive(Debug, thiserror::Error)]
pub(super) enum MigrateError {
    #[error(
        "a newer release has written it in format {0}, and this one reads up to {max_version}: upgrade ai-runtime",
        max_version = MIGRATIONS.len()
    )]
    NewerFormat(usize),
    #[error(
        "{0}. Run `ai_runtime::migrate` as a role that may change the schema, and grant this one the `ai_*` tables"
    )]
    PermissionDenied(sqlx::Error),
    #[error(transparent)]
    Database(sqlx::Error),
}

impl From<sqlx::Error> for MigrateError {
    fn from(error: sqlx::Error) -> Self {
        const INSUFFICIENT_PRIVILEGE: &str = "42501";
        let code = error.as_database_error().and_then(|error| error.code());
        if code.is_some_and(|code| code == INSUFFICIENT_PRIVILEGE) {
            Self::PermissionDenied(error)
        } else {
            Self::Database(error)
        }
    }
}

/// Applies the pending migrations in one transaction. If there are none, it only reads.
pub(super) async fn apply_migrations(writer: &Writer) -> Result<(), MigrateError> {
    match Statement::new(SELECT_VERSION_SQL).fetch_from_pool(writer.pool()).await {
        Ok(rows) if decode_version(&rows)? == MIGRATIONS.len() => return Ok(()),
        Err(error) if TransientError::classify(&error).is_some() => return Err(error.into()),
        // Any other error means that the table does not exist yet.
        _ => {}
    }
    let is_postgres = writer.pool().is_postgres();
    let mut transaction = writer.begin_transaction().await?;
    let connection = transaction.connection();
    if is_postgres {
        connection.execute_script(POSTGRES_LOCK_SQL).await?;
    }
    connection.execute_script(CREATE_VERSION_TABLE_SQL).await?;
    let current_version = decode_version(&Statement::new(SELECT_VERSION_SQL).fetch_all(connection).await?)?;
    for (version, migration) in (1..).zip(MIGRATIONS).skip(current_version) {
        connection.execute_script(if is_postgres { migration.postgres } else { migration.sqlite }).await?;
        Statement::new("INSERT INTO ai_migrations (version) VALUES ($1)").bind_int(version).execute(connection).await?;
    }
    Ok(transaction.commit().await?)
}

/// Decodes the result of [`SELECT_VERSION_SQL`], and rejects a version that this release does not know.
fn decode_version(rows: &[Row]) -> Result<usize, MigrateError> {
    let Some(row) = rows.first() else { return Ok(0) };
    let version = usize::try_from(row.get_int("version")?).unwrap_or_default();
    if version > MIGRATIONS.len() { Err(MigrateError::NewerFormat(version)) } else { Ok(version) }
}
