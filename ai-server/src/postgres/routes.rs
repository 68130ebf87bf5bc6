//! The inspector's routes. Each requires one permission.

use std::sync::Arc;

use ai_runtime::Caller;
use axum::{
    Json, Router,
    body::Bytes,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use serde_json::Value;
use tower_http::csrf::CsrfLayer;

use super::{
    Inspector, Result, audit,
    inspect::{self, Page, TableDescription},
    logs::{self, LogPage},
    params::{ListParams, SqlRequest},
    query::{self, QueryResult},
};
use crate::error::ApiError;

pub(super) const SCHEMAS: &str = "/api/admin/schemas";
pub(super) const TABLES: &str = "/api/admin/tables";
pub(super) const TABLE: &str = "/api/admin/table";
pub(super) const INDEXES: &str = "/api/admin/indexes";
pub(super) const ROW_SECURITY: &str = "/api/admin/row-security";
pub(super) const LOGS: &str = "/api/admin/logs";
pub(super) const METRICS: &str = "/api/admin/metrics";
pub(super) const PLAN: &str = "/api/admin/sql/plan";
pub(super) const SELECT: &str = "/api/admin/sql/readonly";

const DEFAULT_PAGE_SIZE: u32 = 50;
const DEFAULT_COLUMN_PAGE_SIZE: u32 = 200;

type InspectorState = State<Arc<Inspector>>;

pub(super) fn build_router<S: Clone + Send + Sync + 'static>(inspector: Arc<Inspector>) -> Router<S> {
    let build_list_route = |sql| get(move |inspector, params| list_objects(sql, inspector, params));
    let routes: [(_, _, MethodRouter<_>); 9] = [
        (SCHEMAS, "db.schema", build_list_route(inspect::SCHEMAS_SQL)),
        (TABLES, "db.schema", build_list_route(inspect::TABLES_SQL)),
        (TABLE, "db.schema", get(describe_table)),
        (INDEXES, "db.schema", build_list_route(inspect::INDEXES_SQL)),
        (ROW_SECURITY, "db.schema", build_list_route(inspect::ROW_SECURITY_SQL)),
        (LOGS, "db.logs", get(read_logs)),
        (METRICS, "db.metrics", get(get_metrics)),
        (PLAN, "db.query", post(explain_query)),
        (SELECT, "db.query", post(run_select)),
    ];
    let mut router = Router::new();
    for (path, permission, route) in routes {
        router = router.route(path, route.route_layer(from_fn_with_state(permission, require_permission)));
    }
    let csrf_layer = CsrfLayer::new().with_rejection_response(|_| {
        ApiError::new(StatusCode::FORBIDDEN, "forbidden", "A request from another origin cannot run a statement")
            .into_response()
    });
    router
        .route_layer(csrf_layer)
        .route_layer(from_fn_with_state(inspector.audit_sink.clone(), audit::record_request))
        .with_state(inspector)
}

async fn require_permission(
    State(permission): State<&'static str>,
    caller: Caller,
    request: Request,
    next: Next,
) -> Result<Response> {
    if !caller.has(permission) {
        let message = format!("This needs the permission `{permission}`");
        return Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message));
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

async fn list_objects(sql: &'static str, State(inspector): InspectorState, params: ListParams) -> Result<Json<Page>> {
    let page_request = params.to_page_request(DEFAULT_PAGE_SIZE)?;
    inspect::list_objects(&inspector.database, sql, page_request).await.map(Json)
}

async fn describe_table(State(inspector): InspectorState, params: ListParams) -> Result<Json<TableDescription>> {
    let name = params.name().ok_or_else(|| ApiError::validation("`name` must be the table's name"))?;
    let column_request = params.to_page_request(DEFAULT_COLUMN_PAGE_SIZE)?;
    inspect::describe_table(&inspector.database, params.schema(), name, column_request).await.map(Json)
}

async fn get_metrics(State(inspector): InspectorState) -> Result<Json<Value>> {
    inspect::collect_metrics(&inspector.database).await.map(Json)
}

async fn read_logs(State(inspector): InspectorState, params: ListParams) -> Result<Json<LogPage>> {
    let Some(path) = inspector.log_file.clone() else {
        let message = "Logs are not configured: the operator has named no log file";
        return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_configured", message));
    };
    let end_offset = params.parse_cursor()?;
    let limit = params.resolve_limit(DEFAULT_PAGE_SIZE) as usize;
    let read_task = tokio::task::spawn_blocking(move || logs::read_page(&path, end_offset, params.search(), limit));
    let page = read_task.await.map_err(ApiError::internal)?.map_err(|error| {
        let message = format!("The log file cannot be read: {error}");
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "log_unavailable", message)
    })?;
    Ok(Json(page))
}

async fn run_select(State(inspector): InspectorState, body: Bytes) -> Result<Json<QueryResult>> {
    let request = SqlRequest::from_body(&body)?;
    let limits = request.resolve_limits();
    query::run_query(&inspector.database, &inspector.allowed_functions, request.into_sql(), limits).await.map(Json)
}

async fn explain_query(State(inspector): InspectorState, body: Bytes) -> Result<Json<QueryResult>> {
    let request = SqlRequest::from_body(&body)?;
    let limits = request.resolve_limits();
    query::run_query(&inspector.database, &inspector.allowed_functions, request.into_explain_sql(), limits)
        .await
        .map(Json)
}
