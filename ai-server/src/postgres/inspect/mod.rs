//! Queries on the system catalogs. Each query has its own file, and builds the JSON of its rows in SQL.
//!
//! They run on Postgres 9.6 and later, so a column that was added after 9.6 is read through `to_jsonb`.

use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use sqlx::{AssertSqlSafe, Row};

use super::{Result, database::Database, logs::mask_passwords, session::Session};
use crate::error::ApiError;

/// A page ends before it exceeds this size, so that the runtime does not truncate it as a tool result.
pub(super) const MAX_PAGE_BYTES: usize = 24 * 1024;
const MIN_COLUMN_PAGE_BYTES: usize = 4096;

pub(super) const SCHEMAS_SQL: &str = include_str!("schemas.sql");
pub(super) const TABLES_SQL: &str = include_str!("tables.sql");
pub(super) const INDEXES_SQL: &str = include_str!("indexes.sql");
pub(super) const ROW_SECURITY_SQL: &str = include_str!("row_security.sql");

/// The parameters of every list query: `$1` is the limit, `$2` the offset, `$3` the patterns that must all match, and
/// `$4` a JSON object of query-specific filters. Each row has the columns `item` and `total`, the count before paging.
pub(super) struct PageRequest {
    pub(super) limit: u32,
    pub(super) offset: u32,
    pub(super) search: String,
    pub(super) filters: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page {
    items: Vec<Box<RawValue>>,
    total: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize)]
pub(super) struct TableDescription {
    table: Box<RawValue>,
    columns: Page,
}

pub(super) async fn list_objects(database: &Database, sql: &'static str, request: PageRequest) -> Result<Page> {
    database.run_in_session(async |session| fetch_page(sql, &request, MAX_PAGE_BYTES, session).await).await
}

/// `name` is matched literally, or else as a SQL identifier: schema-qualified, quoted, or case-insensitive.
pub(super) async fn describe_table(
    database: &Database,
    schema: Option<&str>,
    name: &str,
    mut column_request: PageRequest,
) -> Result<TableDescription> {
    database
        .run_in_session(async |session| {
            let table_oid = find_table_oid(schema, name, session).await?;
            let table_json: String =
                sqlx::query_scalar(include_str!("table.sql")).bind(table_oid).fetch_one(session.connection()?).await?;
            column_request.filters = json!({ "table": table_oid });
            let remaining_bytes = MAX_PAGE_BYTES.saturating_sub(table_json.len()).max(MIN_COLUMN_PAGE_BYTES);
            let columns = fetch_page(include_str!("columns.sql"), &column_request, remaining_bytes, session).await?;
            Ok(TableDescription { table: RawValue::from_string(table_json).map_err(ApiError::internal)?, columns })
        })
        .await
}

pub(super) async fn collect_metrics(database: &Database) -> Result<Value> {
    database
        .run_in_session(async |session| {
            let (metrics_json, extension_schema): (String, Option<String>) =
                sqlx::query_as(include_str!("metrics.sql")).fetch_one(session.connection()?).await?;
            let mut metrics: Value = serde_json::from_str(&metrics_json).map_err(ApiError::internal)?;
            metrics["slowQueries"] = fetch_slow_queries(extension_schema, session).await?;
            for key in ["longestRunning", "waitingForLocks", "slowQueries"] {
                for item in metrics[key].as_array_mut().into_iter().flatten() {
                    item["query"] = json!(item["query"].as_str().map(mask_passwords));
                }
            }
            Ok(metrics)
        })
        .await
}

async fn fetch_page(sql: &'static str, request: &PageRequest, max_bytes: usize, session: &mut Session) -> Result<Page> {
    let offset = i64::from(request.offset);
    let rows = sqlx::query(sql)
        .bind(i64::from(request.limit))
        .bind(offset)
        .bind(build_like_patterns(&request.search))
        .bind(request.filters.to_string())
        .fetch_all(session.connection()?)
        .await?;

    let mut items = Vec::new();
    let mut page_bytes = 0;
    for row in &rows {
        let item: String = row.try_get("item")?;
        page_bytes += item.len();
        if page_bytes > max_bytes && !items.is_empty() {
            break;
        }
        items.push(RawValue::from_string(item).map_err(ApiError::internal)?);
    }
    let total = rows.first().map_or(Ok(0), |row| row.try_get("total"))?;
    let next_offset = offset + items.len() as i64;
    Ok(Page { items, total, next_cursor: (next_offset < total).then(|| next_offset.to_string()) })
}

fn build_like_patterns(search: &str) -> Vec<String> {
    let escaped_search = search.replace('"', " ").replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    escaped_search.split_whitespace().map(|word| format!("%{word}%")).collect()
}

async fn find_table_oid(schema: Option<&str>, name: &str, session: &mut Session) -> Result<i64> {
    let query =
        sqlx::query_as(include_str!("find_table.sql")).bind(schema).bind(name).bind(session.search_path().to_vec());
    let candidates: Vec<(i64, String)> = query.fetch_all(session.connection()?).await?;
    match &candidates[..] {
        [(oid, _)] => Ok(*oid),
        [] => {
            let message = format!("There is no table `{name}`. Search the list of tables for a part of its name.");
            Err(ApiError::new(StatusCode::NOT_FOUND, "table_not_found", message))
        }
        _ => {
            let names: Vec<_> = candidates.iter().map(|(_, name)| name.as_str()).collect();
            Err(ApiError::validation(format!("Several tables have that name: {}. Give the schema.", names.join(", "))))
        }
    }
}

/// `extension_schema` is the schema of `pg_stat_statements`, if that extension is installed.
async fn fetch_slow_queries(extension_schema: Option<String>, session: &mut Session) -> Result<Value> {
    let Some(schema) = extension_schema else {
        return Ok(json!({ "unavailable": "The extension pg_stat_statements is not installed" }));
    };
    let sql = AssertSqlSafe(include_str!("slow_queries.sql").replace("{schema}", &schema));
    match sqlx::query_scalar::<_, String>(sql).fetch_one(session.connection()?).await {
        Ok(json) => serde_json::from_str(&json).map_err(ApiError::internal),
        // The extension can be installed but not preloaded, or the role can lack the privilege to read it.
        Err(error) => Ok(json!({ "unavailable": ApiError::from(error).message })),
    }
}
