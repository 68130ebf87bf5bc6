//! The shop's own REST API, which is independent of the assistant.

use ai_runtime::{Caller, serde_json::json};
use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{delete, get},
};
use serde::Deserialize;
use sqlx::SqlitePool;

pub(crate) fn build_router(pool: SqlitePool) -> Router {
    Router::new()
        .route("/api/orders/{id}", get(get_order).patch(update_order))
        .route("/api/products/{id}", delete(delete_product))
        .with_state(pool)
}

async fn get_order(State(pool): State<SqlitePool>, caller: Caller, Path(id): Path<i64>) -> Result<Response, ApiError> {
    require_permission(&caller, "orders.view")?;
    load_order_response(&pool, &caller, id).await
}

#[derive(Deserialize)]
struct OrderUpdate {
    note: String,
}

async fn update_order(
    State(pool): State<SqlitePool>,
    caller: Caller,
    Path(id): Path<i64>,
    Json(update): Json<OrderUpdate>,
) -> Result<Response, ApiError> {
    require_interactive_user(&caller, "orders.edit")?;
    let query = sqlx::query("UPDATE orders SET note = $3, version = version + 1 WHERE tenant = $1 AND id = $2");
    query.bind(caller.tenant()).bind(id).bind(update.note).execute(&pool).await?;
    load_order_response(&pool, &caller, id).await
}

async fn load_order_response(pool: &SqlitePool, caller: &Caller, id: i64) -> Result<Response, ApiError> {
    let query =
        sqlx::query_as("SELECT total_cents, refunded_cents, note, version FROM orders WHERE tenant = $1 AND id = $2");
    let row: Option<(i64, i64, String, i64)> = query.bind(caller.tenant()).bind(id).fetch_optional(pool).await?;
    let (total_cents, refunded_cents, note, version) =
        row.ok_or(ApiError::new(StatusCode::NOT_FOUND, "There is no such order"))?;
    let order = json!({ "id": id, "totalCents": total_cents, "refundedCents": refunded_cents, "note": note, "version": version });
    Ok(Json(order).into_response())
}

/// With `If-Match`, the product is deleted only at that version.
async fn delete_product(
    State(pool): State<SqlitePool>,
    caller: Caller,
    Path(id): Path<i64>,
    headers: HeaderMap,
) -> Result<StatusCode, ApiError> {
    require_interactive_user(&caller, "catalog.delete")?;
    let expected_version =
        headers.get(header::IF_MATCH).map(|etag| String::from_utf8_lossy(etag.as_bytes()).replace('"', ""));
    let query = sqlx::query("DELETE FROM products WHERE tenant = $1 AND id = $2 AND version = COALESCE($3, version)");
    match query.bind(caller.tenant()).bind(id).bind(&expected_version).execute(&pool).await?.rows_affected() {
        0 if expected_version.is_some() => {
            Err(ApiError::new(StatusCode::PRECONDITION_FAILED, "The product has changed"))
        }
        0 => Err(ApiError::new(StatusCode::NOT_FOUND, "There is no such product")),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

fn require_permission(caller: &Caller, permission: &str) -> Result<(), ApiError> {
    if caller.has(permission) { Ok(()) } else { Err(ApiError::new(StatusCode::FORBIDDEN, "You may not do this")) }
}

/// An unattended caller can propose a change through the assistant, but cannot make one directly.
fn require_interactive_user(caller: &Caller, permission: &str) -> Result<(), ApiError> {
    if caller.is_unattended() {
        Err(ApiError::new(StatusCode::FORBIDDEN, "Only a person may do this"))
    } else {
        require_permission(caller, permission)
    }
}

pub(crate) struct ApiError {
    status: StatusCode,
    message: &'static str,
}

impl ApiError {
    fn new(status: StatusCode, message: &'static str) -> Self {
        Self { status, message }
    }
}

impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        tracing::error!(%error, "a query failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong on the server")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.message }))).into_response()
    }
}
