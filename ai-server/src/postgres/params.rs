//! The query parameters and the request bodies of the inspector's routes.

use std::str::FromStr;

use ai_runtime::__private::truncate_text;
use axum::{
    extract::{FromRequestParts, Query},
    http::request::Parts,
};
use serde::Deserialize;
use serde_json::json;

use super::{Result, inspect::PageRequest, query::ResultLimits};
use crate::error::ApiError;

const MAX_FILTER_BYTES: usize = 500;
const MAX_PAGE_SIZE: u32 = 200;
const MAX_RESULT_ROWS: usize = 1000;
const MAX_RESULT_BYTES: usize = 1024 * 1024;

/// The query string of any `GET` route. An empty value counts as absent.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListParams {
    limit: Option<u32>,
    cursor: Option<String>,
    search: Option<String>,
    schema: Option<String>,
    name: Option<String>,
    column: Option<String>,
    order: Option<String>,
    finding: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for ListParams {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let Query(mut params) = Query::<Self>::try_from_uri(&request.uri)
            .map_err(|rejection| ApiError::validation(truncate_text(&rejection.body_text(), 300)))?;
        let Self { cursor, search, schema, name, column, order, finding, .. } = &mut params;
        for filter in [cursor, search, schema, name, column, order, finding] {
            filter.take_if(|text| text.is_empty());
            if filter.as_ref().is_some_and(|text| text.len() > MAX_FILTER_BYTES || text.contains('\0')) {
                return Err(ApiError::validation(format!("A filter must be text of at most {MAX_FILTER_BYTES} bytes")));
            }
        }
        validate_enum("order", params.order.as_deref(), &["name", "size"])?;
        validate_enum("finding", params.finding.as_deref(), &["unused", "duplicate", "missing"])?;
        Ok(params)
    }
}

fn validate_enum(parameter: &str, value: Option<&str>, allowed_values: &[&str]) -> Result<()> {
    value
        .is_none_or(|value| allowed_values.contains(&value))
        .ok_or_else(|| ApiError::validation(format!("`{parameter}` must be one of {}", allowed_values.join(", "))))
}

impl ListParams {
    pub(super) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(super) fn schema(&self) -> Option<&str> {
        self.schema.as_deref()
    }

    pub(super) fn search(&self) -> &str {
        self.search.as_deref().unwrap_or_default()
    }

    pub(super) fn resolve_limit(&self, default_limit: u32) -> u32 {
        self.limit.unwrap_or(default_limit).clamp(1, MAX_PAGE_SIZE)
    }

    pub(super) fn parse_cursor<T: FromStr>(&self) -> Result<Option<T>> {
        let cursor = self.cursor.as_deref().map(str::parse).transpose();
        cursor.map_err(|_| ApiError::validation("`cursor` must be the `nextCursor` of an earlier answer"))
    }

    pub(super) fn to_page_request(&self, default_limit: u32) -> Result<PageRequest> {
        let schema = self.schema().map(unquote_identifier);
        Ok(PageRequest {
            limit: self.resolve_limit(default_limit),
            offset: self.parse_cursor()?.unwrap_or(0),
            search: self.search().to_owned(),
            filters: json!({ "schema": schema, "column": self.column, "order": self.order, "finding": self.finding }),
        })
    }
}

/// The list routes return quoted identifiers, so a client can send one back.
fn unquote_identifier(identifier: &str) -> String {
    match identifier.strip_circumfix('"', '"') {
        Some(name) => name.replace("\"\"", "\""),
        None => identifier.to_owned(),
    }
}

/// The body of the two `POST` routes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(super) struct SqlRequest {
    sql: String,
    #[serde(default)]
    analyze: bool,
    max_rows: Option<usize>,
    max_bytes: Option<usize>,
}

impl SqlRequest {
    /// Accepts only a JSON object. serde would also accept an array, in which the audit log would find no `sql`.
    pub(super) fn from_body(body: &[u8]) -> Result<Self> {
        serde_json::from_slice::<serde_json::Map<_, _>>(body).and_then(Self::deserialize).map_err(|error| {
            ApiError::validation(format!("Send `{{\"sql\": \"…\"}}`: {}", truncate_text(&error.to_string(), 200)))
        })
    }

    pub(super) fn resolve_limits(&self) -> ResultLimits {
        ResultLimits {
            max_rows: self.max_rows.unwrap_or(MAX_RESULT_ROWS).clamp(1, MAX_RESULT_ROWS),
            max_bytes: self.max_bytes.unwrap_or(MAX_RESULT_BYTES).clamp(1, MAX_RESULT_BYTES),
        }
    }

    pub(super) fn into_sql(self) -> String {
        self.sql
    }

    /// Prepends `EXPLAIN`, unless the statement already starts with it.
    pub(super) fn into_explain_sql(self) -> String {
        let Self { sql, analyze, .. } = self;
        let prefix = sql.trim_start().get(.."explain".len());
        if prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case("explain")) {
            return sql;
        }
        format!("EXPLAIN (ANALYZE {analyze}, BUFFERS {analyze}) {sql}")
    }
}
