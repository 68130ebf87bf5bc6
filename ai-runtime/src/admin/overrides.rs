//! A tenant's additions to an agent's prompt, and restrictions of its mutation policy.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    definition::{AgentDef, MutationPolicy},
    error::{Error, ErrorCode, Result},
    limits,
    policy::Authorizer,
    store::{PromptSections, PromptVersionRow, Store, TenantUpdate},
    tenant::{Tenant, TenantService},
    types::{Caller, TimestampSchema, resolve_page_size},
};

const MAX_SECTION_NAME_BYTES: usize = 80;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PromptVersions {
    #[serde(flatten)]
    latest_version: PromptVersion,
    history: Vec<PromptVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PromptVersion {
    version: i64,
    sections: PromptSections,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<TimestampSchema>")]
    created_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    created_by: Option<String>,
}

impl From<PromptVersionRow> for PromptVersion {
    fn from(row: PromptVersionRow) -> Self {
        let PromptVersionRow { version, sections, created_at, created_by } = row;
        Self { version, sections, created_at: Some(created_at), created_by: Some(created_by) }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Policies")]
pub(crate) struct MutationPolicies {
    declared: MutationPolicy,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#override: Option<MutationPolicy>,
    effective: MutationPolicy,
}

impl MutationPolicies {
    pub(super) fn new(tenant: &Tenant, agent: &AgentDef) -> Self {
        Self {
            declared: agent.options.mutation_policy,
            r#override: tenant.find_policy_override(&agent.id),
            effective: tenant.resolve_mutation_policy(agent),
        }
    }
}

pub(crate) struct OverrideService {
    store: Arc<Store>,
    authorizer: Arc<Authorizer>,
    tenants: Arc<TenantService>,
}

impl OverrideService {
    pub(crate) fn new(store: Arc<Store>, authorizer: Arc<Authorizer>, tenants: Arc<TenantService>) -> Self {
        Self { store, authorizer, tenants }
    }

    /// The newest version, and a page of those before `before_version`.
    pub(crate) async fn list_prompt_versions(
        &self,
        caller: &Caller,
        agent_id: &str,
        limit: Option<u32>,
        before_version: Option<i64>,
    ) -> Result<PromptVersions> {
        self.authorizer.get_agent(agent_id)?;
        let page_size = resolve_page_size(limit)?;
        let latest_row = self.store.list_prompt_versions(caller.tenant(), agent_id, i64::MAX, 1).await?.pop();
        let latest_version = latest_row.map_or_default(PromptVersion::from);
        let before_version = before_version.unwrap_or(i64::MAX).min(latest_version.version);
        let rows = self.store.list_prompt_versions(caller.tenant(), agent_id, before_version, page_size).await?;
        let next_cursor = rows.last().filter(|oldest| oldest.version > 1).map(|oldest| oldest.version.to_string());
        Ok(PromptVersions { latest_version, history: rows.into_iter().map(Into::into).collect(), next_cursor })
    }

    pub(crate) async fn save_prompt(
        &self,
        caller: &Caller,
        agent_id: &str,
        sections: Result<Value>,
    ) -> Result<PromptVersions> {
        let agent = self.authorizer.get_agent(agent_id)?;
        let update = TenantUpdate::Prompt { agent_id: agent.id.clone(), sections: parse_sections(sections?)? };
        self.tenants.update_tenant(caller, update).await?;
        self.list_prompt_versions(caller, agent_id, None, None).await
    }

    pub(crate) async fn get_policies(&self, caller: &Caller, agent_id: &str) -> Result<MutationPolicies> {
        let agent = self.authorizer.get_agent(agent_id)?;
        let tenant = self.tenants.load_current(caller).await?;
        Ok(MutationPolicies::new(&tenant, agent))
    }

    /// `None` removes the override.
    pub(crate) async fn save_policy(
        &self,
        caller: &Caller,
        agent_id: &str,
        policy: Option<Result<Value>>,
    ) -> Result<MutationPolicies> {
        let agent = self.authorizer.get_agent(agent_id)?;
        let policy = policy.map(|policy| parse_policy(policy?, agent)).transpose()?;
        self.tenants.update_tenant(caller, TenantUpdate::MutationPolicy { agent_id: agent.id.clone(), policy }).await?;
        self.get_policies(caller, agent_id).await
    }
}

fn parse_sections(json: Value) -> Result<PromptSections> {
    let sections = PromptSections::deserialize(json);
    let mut sections = sections.map_err(|_| Error::invalid("`sections` must be an object of texts by name"))?;
    let total_bytes: usize = sections.iter().map(|(name, text)| name.len() + text.len()).sum();
    if total_bytes > limits::MAX_PROMPT_OVERRIDE_BYTES {
        return Err(Error::too_large("`sections`", limits::MAX_PROMPT_OVERRIDE_BYTES));
    }
    let is_invalid_name = |name: &String| {
        name.trim().is_empty() || name.len() > MAX_SECTION_NAME_BYTES || name.contains(char::is_control)
    };
    if sections.keys().any(is_invalid_name) {
        let message = format!("A name in `sections` must be one line of 1 to {MAX_SECTION_NAME_BYTES} bytes");
        return Err(Error::invalid(message));
    }
    sections.retain(|_, text| !text.trim().is_empty());
    Ok(sections)
}

fn parse_policy(json: Value, agent: &AgentDef) -> Result<MutationPolicy> {
    let Ok(policy) = MutationPolicy::deserialize(json) else {
        return Err(Error::invalid("`mutationPolicy` must be `read-only`, `confirm-required` or `auto-approve`"));
    };
    let declared = agent.options.mutation_policy;
    if policy > declared {
        let message = format!("`mutationPolicy` can only be tightened from the agent's own, {}", json!(declared));
        return Err(Error::new(ErrorCode::EscalationNotAllowed, message));
    }
    Ok(policy)
}
