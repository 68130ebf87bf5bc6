use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    error::Result,
    gate::ApprovalService,
    http::{
        extractors::{JsonBody, PathId, Query},
        response::JsonResponse,
        state::Service,
    },
    types::{Action, ActionQuery, Caller, Page},
};

#[derive(JsonSchema)]
pub(in crate::http) struct ConfirmRequest {}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object")]
pub(in crate::http) struct CancelRequest {
    /// It is sent to the model.
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object")]
pub(in crate::http) struct ReviseRequest {
    /// All of the tool's arguments.
    input: serde_json::Value,
}

pub(in crate::http) async fn list_actions(
    State(approvals): Service<ApprovalService>,
    caller: Caller,
    Query(query): Query<ActionQuery>,
) -> Result<JsonResponse<Page<Action>>> {
    approvals.list_actions(&caller, query).await.map(JsonResponse::new)
}

pub(in crate::http) async fn get_action(
    State(approvals): Service<ApprovalService>,
    caller: Caller,
    PathId { id }: PathId,
) -> Result<JsonResponse<Action>> {
    approvals.get_action(&caller, &id).await.map(JsonResponse::new)
}

pub(in crate::http) async fn confirm_action(
    State(approvals): Service<ApprovalService>,
    caller: Caller,
    PathId { id }: PathId,
    mut body: JsonBody<ConfirmRequest>,
) -> Result<JsonResponse<Action>> {
    body.parse_as::<IgnoredAny>()?;
    approvals.confirm_action(&caller, &id).await.map(JsonResponse::new)
}

pub(in crate::http) async fn cancel_action(
    State(approvals): Service<ApprovalService>,
    caller: Caller,
    PathId { id }: PathId,
    body: JsonBody<CancelRequest>,
) -> Result<JsonResponse<Action>> {
    approvals.cancel_action(&caller, &id, body.parse()?.reason).await.map(JsonResponse::new)
}

pub(in crate::http) async fn revise_action(
    State(approvals): Service<ApprovalService>,
    caller: Caller,
    PathId { id }: PathId,
    body: JsonBody<ReviseRequest>,
) -> Result<JsonResponse<Action>> {
    approvals.revise_action(&caller, &id, body.parse()?.input).await.map(JsonResponse::new)
}
