use std::sync::Arc;

use super::{AgentAuthorization, permissions::check_agent_permissions};
use crate::{
    definition::{AgentDef, Registry},
    error::{Error, ErrorCode, Result},
    store::Store,
    tenant::{Tenant, TenantService},
    types::{Action, Caller, truncate_text},
};

const ALL_PERMISSIONS: &str = "*";

/// Decides which agents a caller may use, and whose history they may read.
pub(crate) struct Authorizer {
    registry: Registry,
    tenants: Arc<TenantService>,
    store: Arc<Store>,
}

impl Authorizer {
    pub(crate) fn new(registry: Registry, tenants: Arc<TenantService>, store: Arc<Store>) -> Self {
        Self { registry, tenants, store }
    }

    /// Every agent that this process serves.
    pub(crate) fn agents(&self) -> &[Arc<AgentDef>] {
        &self.registry.agents
    }

    pub(crate) fn get_agent(&self, agent_id: &str) -> Result<&Arc<AgentDef>> {
        self.registry.find_agent(agent_id).ok_or_else(|| {
            Error::new(ErrorCode::AgentUnknown, format!("There is no agent `{}`", truncate_text(agent_id, 100)))
        })
    }

    /// Authorizes a chat or a call, under the tenant's cached settings.
    pub(crate) async fn authorize_agent(&self, caller: &Caller, agent_id: &str) -> Result<AgentAuthorization> {
        let agent = self.get_agent(agent_id)?;
        let tenant = self.tenants.get_cached(caller).await?;
        self.authorize_in_tenant(caller, agent, tenant)
    }

    /// Authorizes each agent that the caller may use.
    pub(crate) async fn authorize_all_agents(&self, caller: &Caller) -> Result<Vec<AgentAuthorization>> {
        let tenant = self.tenants.get_cached(caller).await?;
        let results = self.agents().iter().map(|agent| self.authorize_in_tenant(caller, agent, tenant.clone()));
        Ok(results.filter_map(Result::ok).collect())
    }

    /// Authorizes a decision on `action`, under the tenant's current settings. Its agent may no longer exist.
    pub(crate) async fn authorize_decision(&self, caller: &Caller, action: &Action) -> Result<AgentAuthorization> {
        let agent = self.get_agent(&action.agent_id);
        let agent = agent.map_err(|error| Error::new(ErrorCode::MutationBlockedByPolicy, error.to_string()))?;
        let tenant = self.tenants.load_current(caller).await?;
        self.authorize_in_tenant(caller, agent, tenant)
    }

    pub(crate) fn authorize_in_tenant(
        &self,
        caller: &Caller,
        agent: &Arc<AgentDef>,
        tenant: Arc<Tenant>,
    ) -> Result<AgentAuthorization> {
        let authorization = AgentAuthorization::new(caller, agent, tenant)?;
        // Without the store, a proposal cannot be saved.
        Ok(if self.store.is_open() { authorization } else { authorization.into_read_only() })
    }

    /// Reading an agent's conversations and actions requires its permissions. Those of an agent that is not served are
    /// unknown, so only `*` covers them.
    pub(crate) fn check_can_read(&self, caller: &Caller, agent_id: &str) -> Result<()> {
        if let Some(agent) = self.registry.find_agent(agent_id) {
            return check_agent_permissions(caller, agent);
        }
        caller.has(ALL_PERMISSIONS).ok_or_else(|| {
            let message = format!("The agent `{agent_id}` is not served, so its history requires the permission `*`");
            Error::new(ErrorCode::AgentFeaturesDenied, message)
        })
    }

    /// The agents that pass [`Self::check_can_read`], or `None` if every agent does.
    pub(crate) fn list_readable_agent_ids(&self, caller: &Caller) -> Option<Vec<String>> {
        if caller.has(ALL_PERMISSIONS) {
            return None;
        }
        let readable_agents = self.agents().iter().filter(|agent| check_agent_permissions(caller, agent).is_ok());
        Some(readable_agents.map(|agent| agent.id.clone()).collect())
    }
}
