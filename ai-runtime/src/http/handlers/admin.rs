//! The routes for a tenant's administrators.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    admin::{
        AgentAdmin, ConnectionTestResult, ConnectionTester, ManagedAgents, MutationPolicies, OverrideService,
        PromptVersions, SettingsReport, SettingsService, SettingsUpdate, UsageReport, UsageReporter,
    },
    definition::MutationPolicy,
    error::{Error, Result},
    http::{
        extractors::{Admin, JsonBody, PathId, Query},
        response::JsonResponse,
        state::Service,
    },
    provider::catalog::VENDORS,
    store::PromptSections,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Providers")]
pub(in crate::http) struct ProviderList {
    providers: Vec<ProviderSummary>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Provider")]
struct ProviderSummary {
    id: &'static str,
    label: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_base_url: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_model: Option<&'static str>,
    requires_base_url: bool,
    requires_api_key: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Models")]
pub(in crate::http) struct ModelList {
    models: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(in crate::http) struct VersionQuery {
    limit: Option<u32>,
    before: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
pub(in crate::http) struct UsageQuery {
    from: Option<String>,
    to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object")]
pub(in crate::http) struct PromptRequest {
    #[serde(default)]
    #[schemars(with = "PromptSections", !default)]
    sections: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(in crate::http) struct PolicyRequest {
    #[serde(default)]
    #[schemars(with = "MutationPolicy", !default)]
    mutation_policy: Value,
}

pub(in crate::http) async fn list_providers(_: Admin) -> JsonResponse<ProviderList> {
    let providers = VENDORS.iter().map(|vendor| ProviderSummary {
        id: vendor.id,
        label: vendor.label,
        default_base_url: vendor.default_base_url,
        default_model: vendor.default_model,
        requires_base_url: vendor.default_base_url.is_none(),
        requires_api_key: vendor.requires_api_key(),
    });
    JsonResponse::new(ProviderList { providers: providers.collect() })
}

pub(in crate::http) async fn get_settings(
    State(settings): Service<SettingsService>,
    Admin(caller): Admin,
) -> Result<JsonResponse<SettingsReport>> {
    settings.get_settings(&caller).await.map(JsonResponse::new)
}

pub(in crate::http) async fn save_settings(
    State(settings): Service<SettingsService>,
    Admin(caller): Admin,
    body: JsonBody<SettingsUpdate>,
) -> Result<JsonResponse<SettingsReport>> {
    settings.save_settings(&caller, parse_settings(body)).await.map(JsonResponse::new)
}

pub(in crate::http) async fn test_settings(
    State(tester): Service<ConnectionTester>,
    Admin(caller): Admin,
    body: JsonBody<SettingsUpdate>,
) -> Result<JsonResponse<ConnectionTestResult>> {
    tester.test_connection(&caller, parse_settings(body)?).await.map(JsonResponse::new)
}

pub(in crate::http) async fn list_models(
    State(tester): Service<ConnectionTester>,
    Admin(caller): Admin,
    body: JsonBody<SettingsUpdate>,
) -> Result<JsonResponse<ModelList>> {
    let models = tester.list_models(&caller, parse_settings(body)?).await?;
    Ok(JsonResponse::new(ModelList { models }))
}

pub(in crate::http) async fn describe_agents(
    State(agents): Service<AgentAdmin>,
    Admin(caller): Admin,
) -> Result<JsonResponse<ManagedAgents>> {
    agents.describe_agents(&caller).await.map(JsonResponse::new)
}

pub(in crate::http) async fn get_prompt(
    State(overrides): Service<OverrideService>,
    Admin(caller): Admin,
    PathId { id }: PathId,
    Query(query): Query<VersionQuery>,
) -> Result<JsonResponse<PromptVersions>> {
    overrides.list_prompt_versions(&caller, &id, query.limit, query.before).await.map(JsonResponse::new)
}

pub(in crate::http) async fn save_prompt(
    State(overrides): Service<OverrideService>,
    Admin(caller): Admin,
    PathId { id }: PathId,
    body: JsonBody<PromptRequest>,
) -> Result<JsonResponse<PromptVersions>> {
    let sections = body.parse().map(|request| request.sections);
    overrides.save_prompt(&caller, &id, sections).await.map(JsonResponse::new)
}

pub(in crate::http) async fn get_policy(
    State(overrides): Service<OverrideService>,
    Admin(caller): Admin,
    PathId { id }: PathId,
) -> Result<JsonResponse<MutationPolicies>> {
    overrides.get_policies(&caller, &id).await.map(JsonResponse::new)
}

pub(in crate::http) async fn save_policy(
    State(overrides): Service<OverrideService>,
    Admin(caller): Admin,
    PathId { id }: PathId,
    body: JsonBody<PolicyRequest>,
) -> Result<JsonResponse<MutationPolicies>> {
    let policy = body.parse().map(|request| request.mutation_policy);
    overrides.save_policy(&caller, &id, Some(policy)).await.map(JsonResponse::new)
}

pub(in crate::http) async fn delete_policy(
    State(overrides): Service<OverrideService>,
    Admin(caller): Admin,
    PathId { id }: PathId,
) -> Result<JsonResponse<MutationPolicies>> {
    overrides.save_policy(&caller, &id, None).await.map(JsonResponse::new)
}

pub(in crate::http) async fn get_usage(
    State(usage): Service<UsageReporter>,
    Admin(caller): Admin,
    Query(query): Query<UsageQuery>,
) -> Result<JsonResponse<UsageReport>> {
    usage.build_report(&caller, query.from.as_deref(), query.to.as_deref()).await.map(JsonResponse::new)
}

/// Parsed as any value first, since serde's error for a wrong type would quote the value, which may be a key.
fn parse_settings(mut body: JsonBody<SettingsUpdate>) -> Result<SettingsUpdate> {
    match body.parse_as()? {
        Value::Object(fields) => SettingsUpdate::from_json(fields),
        _ => Err(Error::invalid("The request body must be a JSON object")),
    }
}
