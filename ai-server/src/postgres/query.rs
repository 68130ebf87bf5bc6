//! Checks a user's statement with the guard, and runs it.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::{AssertSqlSafe, Column as _, Connection, Executor, PgConnection, Row, SqlSafeStr, Statement as _};

use super::{
    Result,
    database::Database,
    errors::as_postgres_error,
    guard::{RolePrivileges, Statement},
    session::Session,
    values::{self, Encoding, TRUNCATION_MARKER},
};
use crate::error::ApiError;

/// Bounds on one value's share of [`ResultLimits::max_bytes`].
const MIN_VALUE_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 32 * 1024;

#[derive(Clone, Copy)]
pub(super) struct ResultLimits {
    pub(super) max_rows: usize,
    pub(super) max_bytes: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct QueryResult {
    columns: Vec<Column>,
    /// Arrays instead of objects, because two columns can have the same name.
    rows: Vec<Vec<Box<RawValue>>>,
    row_count: usize,
    /// Whether rows were omitted or values were truncated.
    truncated: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    row_security_applied: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip)]
    has_unread_rows: bool,
}

#[derive(Serialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
}

/// With `row_security` off, Postgres raises an error for a statement that a policy would filter, also through a view or
/// a function. That error is how row security is detected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowSecurityDetection {
    Reliable,
    /// A function could catch the error and return a different result, so the statement always runs a second time.
    ErrorMayBeCaught,
}

pub(super) async fn run_query(
    database: &Database,
    allowed_functions: &BTreeSet<String>,
    sql: String,
    limits: ResultLimits,
) -> Result<QueryResult> {
    let statement = tokio::task::spawn_blocking(move || Statement::parse(&sql))
        .await
        .map_err(|_| ApiError::statement_rejected("The statement cannot be checked."))??;
    database
        .run_in_session(async |session| {
            let detection = authorize_statement(&statement, allowed_functions, session).await?;
            let mut result = execute_statement(&statement, limits, detection, session).await?;
            result.notes.extend(statement.list_visibility_notes().map(str::to_owned));
            // Otherwise Postgres would keep sending the remaining rows.
            if result.has_unread_rows {
                session.abort();
            }
            if measure_json(&result.columns) > limits.max_bytes.max(4096) / 2 {
                return Err(ApiError::statement_rejected(format!(
                    "The result is too wide, with {} columns. Name fewer columns.",
                    result.columns.len()
                )));
            }
            Ok(result)
        })
        .await
}

/// Runs the guard's checks that need the database, and prepares `session` for the statement: it restores the role's
/// `search_path`, and a superuser switches to `pg_read_all_data` (Postgres 14 and later).
pub(super) async fn authorize_statement(
    statement: &Statement,
    allowed_functions: &BTreeSet<String>,
    session: &mut Session,
) -> Result<RowSecurityDetection> {
    statement.check_functions(allowed_functions, session).await?;
    let drop_superuser_sql = "SELECT set_config('role', rolname::text, true) FROM pg_roles
                              WHERE rolname = 'pg_read_all_data' AND current_setting('is_superuser') = 'on'";
    sqlx::query(drop_superuser_sql).execute(session.connection()?).await?;
    let privileges_query = sqlx::query_as(include_str!("privileges.sql")).bind(session.search_path().to_vec());
    let (reads_passwords, reads_all_settings, reads_all_activity, reads_role_secrets, has_exception_handlers) =
        privileges_query.fetch_one(session.connection()?).await?;
    let privileges = RolePrivileges { reads_passwords, reads_all_settings, reads_all_activity, reads_role_secrets };
    statement.check_catalogs(privileges)?;
    Ok(if has_exception_handlers { RowSecurityDetection::ErrorMayBeCaught } else { RowSecurityDetection::Reliable })
}

/// Runs `statement` with `row_security` off, and again with it on if a policy can apply.
async fn execute_statement(
    statement: &Statement,
    limits: ResultLimits,
    detection: RowSecurityDetection,
    session: &mut Session,
) -> Result<QueryResult> {
    let connection = session.connection()?;
    sqlx::raw_sql("SAVEPOINT unfiltered; SET LOCAL row_security = off").execute(&mut *connection).await?;
    let row_security_note = match fetch_rows(statement, limits, connection).await {
        Ok(result) if detection == RowSecurityDetection::Reliable => return Ok(result),
        Ok(_) => None,
        Err(error) => Some(describe_row_security_error(&error).ok_or(error)?),
    };
    sqlx::raw_sql("ROLLBACK TO unfiltered; SET LOCAL row_security = on").execute(&mut *connection).await?;
    let mut result = fetch_rows(statement, limits, connection).await?;
    if let Some(note) = row_security_note {
        result.row_security_applied = true;
        result.notes.push(note);
    }
    Ok(result)
}

/// Returns `None` if `error` has a cause other than row security.
fn describe_row_security_error(error: &sqlx::Error) -> Option<String> {
    let error = as_postgres_error(error).filter(|error| error.routine() == Some("check_enable_rls"))?;
    let table_clause = error.message().split_once('"').map_or_default(|(_, table_name)| format!(" on \"{table_name}"));
    Some(format!("Row-level security{table_clause} applied, so rows may be hidden and totals too low."))
}

async fn fetch_rows(
    statement: &Statement,
    limits: ResultLimits,
    connection: &mut PgConnection,
) -> sqlx::Result<QueryResult> {
    let columns = describe_columns(statement, connection).await?;
    let is_explain = statement.is_explain();
    let share_count = if is_explain { 1 } else { 2 * columns.len().max(1) };
    let max_value_bytes = (limits.max_bytes / share_count).clamp(MIN_VALUE_BYTES, MAX_VALUE_BYTES);
    let encodings: Vec<_> = columns
        .iter()
        .map(|column| if is_explain { Encoding::PlanLine } else { Encoding::from_type_name(&column.type_name) })
        .collect();
    let sql = if is_explain {
        statement.text().to_owned()
    } else {
        values::wrap_statement(statement.text(), &encodings, max_value_bytes, limits.max_rows + 1)
    };

    let mut total_bytes = measure_json(&columns);
    let mut has_truncated_values = false;
    let mut result = QueryResult { columns, ..QueryResult::default() };
    let mut rows = sqlx::query(AssertSqlSafe(sql)).persistent(false).fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let mut cells = Vec::with_capacity(encodings.len());
        for (index, encoding) in encodings.iter().enumerate() {
            cells.push(encoding.build_cell(row.try_get_unchecked(index)?, max_value_bytes));
        }
        total_bytes += cells.iter().map(|cell| cell.json.get().len() + ",".len()).sum::<usize>() + "[]".len();
        let row_count = result.rows.len();
        if row_count == limits.max_rows || (total_bytes > limits.max_bytes && row_count > 0) {
            result
                .notes
                .push(format!("Only the first {row_count} rows are given. Aggregate, filter, or page with OFFSET."));
            result.truncated = true;
            result.has_unread_rows = is_explain || row_count < limits.max_rows;
            break;
        }
        has_truncated_values |= cells.iter().any(|cell| cell.is_truncated);
        result.rows.push(cells.into_iter().map(|cell| cell.json).collect());
    }
    if has_truncated_values {
        result.truncated = true;
        result.notes.push(format!("Values that end in `{TRUNCATION_MARKER}` were cut at {max_value_bytes} bytes."));
    }
    result.row_count = result.rows.len();
    Ok(result)
}

/// Prepares the unwrapped statement. Postgres thereby confirms that it is exactly one complete statement, and reports
/// error positions relative to the user's text.
async fn describe_columns(statement: &Statement, connection: &mut PgConnection) -> sqlx::Result<Vec<Column>> {
    connection.clear_cached_statements().await?;
    let columns = match connection.prepare(AssertSqlSafe(statement.text()).into_sql_str()).await {
        Ok(prepared) => prepared.columns().to_vec(),
        // Postgres accepted the statement, but sqlx cannot describe some types, such as multiranges. A row of NULLs
        // carries the same column metadata.
        Err(error) if error.as_database_error().is_none() => {
            let null_row_sql = format!(
                "SELECT blank.* FROM (SELECT) one LEFT JOIN (SELECT * FROM (\n{}\n) result LIMIT 0) blank ON true",
                statement.text()
            );
            sqlx::raw_sql(AssertSqlSafe(null_row_sql)).fetch_one(&mut *connection).await?.columns().to_vec()
        }
        Err(error) => return Err(error),
    };
    let type_oids: Vec<_> = columns.iter().map(|column| column.type_info().oid()).collect();
    let type_names: Vec<String> =
        sqlx::query_scalar(include_str!("type_names.sql")).bind(type_oids).fetch_all(connection).await?;
    let typed_columns = columns.iter().zip(type_names);
    Ok(typed_columns.map(|(column, type_name)| Column { name: column.name().to_owned(), type_name }).collect())
}

/// Returns the length of `columns` as JSON, in bytes.
fn measure_json(columns: &[Column]) -> usize {
    serde_json::to_string(columns).map_or(0, |json| json.len())
}
