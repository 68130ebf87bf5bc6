//! The agents as they are configured in one tenant.

use std::sync::Arc;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;

use super::MutationPolicies;
use crate::{
    definition::{AgentDef, Prompt, ToolDef},
    error::{Error, Result},
    execution::PromptBuilder,
    policy::Authorizer,
    store::PromptSections,
    tenant::{Tenant, TenantService},
    types::Caller,
};

#[derive(Serialize, JsonSchema)]
pub(crate) struct ManagedAgents {
    agents: Vec<ManagedAgent>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ManagedAgent {
    id: String,
    label: &'static str,
    description: &'static str,
    requires: &'static [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    sections: Option<Vec<Section>>,
    /// Why there are no `sections`.
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_override: Option<PromptOverride>,
    tools: Vec<ManagedTool>,
    mutation_policy: MutationPolicies,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_steps: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Section {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct PromptOverride {
    version: i64,
    sections: PromptSections,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Tool")]
struct ManagedTool {
    id: String,
    description: String,
    /// `read` or `mutation`.
    kind: &'static str,
    destructive: bool,
    requires: Vec<String>,
}

pub(crate) struct AgentAdmin {
    authorizer: Arc<Authorizer>,
    tenants: Arc<TenantService>,
    prompts: Arc<PromptBuilder>,
}

impl AgentAdmin {
    pub(crate) fn new(authorizer: Arc<Authorizer>, tenants: Arc<TenantService>, prompts: Arc<PromptBuilder>) -> Self {
        Self { authorizer, tenants, prompts }
    }

    pub(crate) async fn describe_agents(&self, caller: &Caller) -> Result<ManagedAgents> {
        let tenant = self.tenants.load_current(caller).await?;
        let descriptions = self.authorizer.agents().iter().map(|agent| self.describe_agent(caller, &tenant, agent));
        Ok(ManagedAgents { agents: join_all(descriptions).await })
    }

    async fn describe_agent(&self, caller: &Caller, tenant: &Arc<Tenant>, agent: &Arc<AgentDef>) -> ManagedAgent {
        let prompt = self.build_prompt(caller, tenant, agent).await;
        let agent_override = tenant.find_override(&agent.id).filter(|saved| saved.prompt_version > 0);
        let settings = tenant.resolve_settings().ok();
        ManagedAgent {
            id: agent.id.clone(),
            label: agent.options.label,
            description: agent.options.description,
            requires: agent.options.requires,
            sections: prompt.as_ref().ok().map(list_sections),
            prompt_error: prompt.as_ref().err().map(Error::to_string),
            prompt_override: agent_override
                .map(|saved| PromptOverride { version: saved.prompt_version, sections: saved.sections.clone() }),
            tools: agent.tools.iter().map(|tool| describe_tool(tool)).collect(),
            mutation_policy: MutationPolicies::new(tenant, agent),
            model: settings.as_ref().and_then(|settings| settings.select_model(agent, None).ok()).map(str::to_owned),
            max_steps: settings.as_ref().map(|settings| settings.resolve_max_steps(agent)),
        }
    }

    /// A prompt function can read data, so it runs only for a caller who may use its agent.
    async fn build_prompt(&self, caller: &Caller, tenant: &Arc<Tenant>, agent: &Arc<AgentDef>) -> Result<Prompt> {
        let authorization = self.authorizer.authorize_in_tenant(caller, agent, tenant.clone())?;
        self.prompts.build_declared_prompt(&authorization, None).await
    }
}

fn list_sections(prompt: &Prompt) -> Vec<Section> {
    prompt.sections().iter().cloned().map(|(name, text)| Section { name, text }).collect()
}

fn describe_tool(tool: &ToolDef) -> ManagedTool {
    ManagedTool {
        id: tool.id.clone(),
        description: tool.description.clone(),
        kind: if tool.is_mutation { "mutation" } else { "read" },
        destructive: tool.is_destructive,
        requires: tool.requires.clone(),
    }
}
