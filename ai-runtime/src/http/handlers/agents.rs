use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    definition::MutationPolicy,
    error::Result,
    http::{response::JsonResponse, state::Service},
    policy::{AgentAuthorization, Authorizer},
    types::Caller,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Agents")]
pub(in crate::http) struct AgentList {
    agents: Vec<AgentSummary>,
}

/// An agent, as this caller may use it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Agent")]
struct AgentSummary {
    id: String,
    label: &'static str,
    description: &'static str,
    mutation_policy: MutationPolicy,
    tools: Vec<String>,
    accepts: &'static [&'static str],
    suggestions: &'static [&'static str],
    has_output: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    code_mode: bool,
    allowed_models: Vec<String>,
}

pub(in crate::http) async fn list_agents(
    State(authorizer): Service<Authorizer>,
    caller: Caller,
) -> Result<JsonResponse<AgentList>> {
    let authorizations = authorizer.authorize_all_agents(&caller).await?;
    Ok(JsonResponse::new(AgentList { agents: authorizations.iter().map(summarize_agent).collect() }))
}

fn summarize_agent(authorization: &AgentAuthorization) -> AgentSummary {
    let agent = authorization.agent();
    let allowed_models =
        authorization.tenant().resolve_settings().map_or_default(|settings| settings.list_allowed_models());
    AgentSummary {
        id: agent.id.clone(),
        label: agent.options.label,
        description: agent.options.description,
        mutation_policy: authorization.mutation_policy(),
        tools: authorization.list_tools().map(|tool| tool.id.clone()).collect(),
        accepts: agent.options.accepts,
        suggestions: agent.options.suggestions,
        has_output: agent.output.is_some(),
        code_mode: authorization.has_code_mode(),
        allowed_models: allowed_models.into_iter().map(str::to_owned).collect(),
    }
}
