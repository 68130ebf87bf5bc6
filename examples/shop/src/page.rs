//! The shop's page, and the data that it shows.

use ai_runtime::{
    Caller, Provider,
    serde_json::{Value, json},
};
use axum::{Json, Router, extract::State, http::header, routing::get};
use sqlx::SqlitePool;

use crate::api::ApiError;

pub(crate) fn build_router(pool: SqlitePool) -> Router {
    let serve_file = |content_type: &'static str, body: &'static str| {
        let policy = (header::CONTENT_SECURITY_POLICY, ai_server::ui::CONTENT_SECURITY_POLICY);
        let headers = [(header::CONTENT_TYPE, content_type), policy];
        get(async move || (headers, body))
    };
    Router::new()
        .route("/", serve_file("text/html; charset=utf-8", include_str!("../web/index.html")))
        .route("/shop.css", serve_file("text/css", include_str!("../web/shop.css")))
        .route("/shop.js", serve_file("text/javascript", include_str!("../web/shop.js")))
        .route("/cards.js", serve_file("text/javascript", include_str!("../web/cards.js")))
        .route("/api/overview", get(get_overview))
        .nest("/ai", ai_server::ui::router())
        .with_state(pool)
}

async fn get_overview(State(pool): State<SqlitePool>, caller: Caller) -> Result<Json<Value>, ApiError> {
    let orders = if caller.has("orders.view") { list_orders(&pool, caller.tenant()).await? } else { Vec::new() };
    let products = if caller.has("catalog.view") { Some(list_products(&pool, caller.tenant()).await?) } else { None };
    Ok(Json(json!({
        "user": caller.user(),
        "isDemo": !Provider::is_in_environment(),
        "mayManage": caller.has("ai.manage"),
        "orders": orders,
        "products": products,
    })))
}

async fn list_orders(pool: &SqlitePool, tenant: &str) -> sqlx::Result<Vec<Value>> {
    let sql = "SELECT id, status, total_cents, refunded_cents FROM orders WHERE tenant = $1 ORDER BY id";
    let rows: Vec<(i64, String, i64, i64)> = sqlx::query_as(sql).bind(tenant).fetch_all(pool).await?;
    let orders = rows.into_iter().map(|(id, status, total_cents, refunded_cents)| {
        json!({ "id": id, "status": status, "totalCents": total_cents, "refundedCents": refunded_cents })
    });
    Ok(orders.collect())
}

async fn list_products(pool: &SqlitePool, tenant: &str) -> sqlx::Result<Vec<Value>> {
    let sql = "SELECT id, name, price_cents FROM products WHERE tenant = $1 ORDER BY id";
    let rows: Vec<(i64, String, i64)> = sqlx::query_as(sql).bind(tenant).fetch_all(pool).await?;
    Ok(rows
        .into_iter()
        .map(|(id, name, price_cents)| json!({ "id": id, "name": name, "priceCents": price_cents }))
        .collect())
}
