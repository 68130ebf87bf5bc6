use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::State;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use crate::{
    http::{response::JsonResponse, state::Service},
    maintenance::{HealthChecker, TenantHealth},
    types::Caller,
};

/// The header `ai-caller` lets a page detect that another user has signed in, and clear what it shows.
pub(in crate::http) async fn get_health(
    State(health): Service<HealthChecker>,
    caller: Caller,
) -> JsonResponse<TenantHealth> {
    let caller_hash = digest(&SHA256, json!([caller.tenant(), caller.user()]).to_string().as_bytes());
    let response = JsonResponse::new(health.check_tenant(&caller).await);
    response.with_header("ai-caller", &BASE64_URL_SAFE_NO_PAD.encode(caller_hash))
}
