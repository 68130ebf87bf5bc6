//! The audit log. It records every authenticated request, including rejected and cancelled ones.

use std::{io, sync::Arc, time::Instant};

use ai_runtime::{Caller, Timestamp};
use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::Response,
};
use serde::Serialize;

use super::{Result, logs::mask_passwords};
use crate::error::ApiError;

/// Large enough for the longest statement after JSON escaping.
const MAX_BODY_BYTES: usize = 256 * 1024;
/// The status that nginx logs when the client disconnects before the response.
const CLIENT_CLOSED_REQUEST: u16 = 499;

pub(super) type AuditSink = Arc<dyn Fn(&AuditEntry) -> io::Result<()> + Send + Sync>;

/// One request to an [`Inspector`](super::Inspector)'s routes. It contains no part of the result.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditEntry {
    /// When the request arrived.
    pub at: Timestamp,
    /// The caller's tenant.
    pub tenant: String,
    /// The caller's user.
    pub user: String,
    /// The request's method, path and query.
    pub request: String,
    /// The statement, with any password in it masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// The response status, or 499 if the client disconnected first.
    pub status: u16,
    /// The duration of the request, in milliseconds.
    pub duration_ms: u64,
}

pub(super) fn trace_entry(entry: &AuditEntry) -> io::Result<()> {
    let AuditEntry { tenant, user, request, sql, status, duration_ms, .. } = entry;
    tracing::info!(target: "ai_server::audit", tenant, user, request, sql, status, duration_ms);
    Ok(())
}

/// Writes its entry exactly once: on drop, if the request is cancelled before it has a response.
struct AuditGuard {
    entry: Option<AuditEntry>,
    started_at: Instant,
    sink: AuditSink,
}

impl AuditGuard {
    fn write_entry(&mut self, status: u16) -> Result<()> {
        let Some(entry) = self.entry.take() else { return Ok(()) };
        let entry = AuditEntry { status, duration_ms: self.started_at.elapsed().as_millis() as u64, ..entry };
        (self.sink)(&entry)
            .map_err(|error| ApiError::internal(format_args!("the audit log cannot be written: {error}")))
    }
}

impl Drop for AuditGuard {
    fn drop(&mut self) {
        self.write_entry(CLIENT_CLOSED_REQUEST).ok();
    }
}

pub(super) async fn record_request(State(sink): State<AuditSink>, request: Request, next: Next) -> Result<Response> {
    let (parts, body) = request.into_parts();
    let caller = parts.extensions.get::<Caller>().ok_or_else(|| ApiError::unauthenticated("Sign in first"))?;
    let received_at = Timestamp::now();
    let started_at = Instant::now();
    let body = to_bytes(body, MAX_BODY_BYTES).await.ok();
    let entry = AuditEntry {
        at: received_at,
        tenant: caller.tenant().to_owned(),
        user: caller.user().to_owned(),
        request: format!("{} {}", parts.method, parts.uri.path_and_query().map_or("", |path| path.as_str())),
        sql: body.as_deref().and_then(extract_masked_sql),
        status: 0,
        duration_ms: 0,
    };
    let mut guard = AuditGuard { entry: Some(entry), started_at, sink };
    let Some(body) = body else {
        let status = StatusCode::PAYLOAD_TOO_LARGE;
        guard.write_entry(status.as_u16())?;
        let message = format!("The request body is larger than {} KiB", MAX_BODY_BYTES / 1024);
        return Err(ApiError::new(status, "too_large", message));
    };
    let response = next.run(Request::from_parts(parts, Body::from(body))).await;
    guard.write_entry(response.status().as_u16())?;
    Ok(response)
}

fn extract_masked_sql(body: &[u8]) -> Option<String> {
    let json: serde_json::Value = serde_json::from_slice(body).ok()?;
    json["sql"].as_str().map(mask_passwords)
}
