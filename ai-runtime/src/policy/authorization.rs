use std::sync::Arc;

use super::permissions::{CODE_MODE_PERMISSION, check_agent_permissions, check_tool_permissions};
use crate::{
    definition::{AgentDef, MutationPolicy, ToolDef},
    error::{Error, ErrorCode, Result},
    tenant::Tenant,
    types::{Caller, truncate_text},
};

/// Proof that a caller may use an agent, and what they may do through it.
#[derive(Clone)]
pub(crate) struct AgentAuthorization {
    caller: Caller,
    agent: Arc<AgentDef>,
    tenant: Arc<Tenant>,
    mutation_policy: MutationPolicy,
}

impl AgentAuthorization {
    pub(super) fn new(caller: &Caller, agent: &Arc<AgentDef>, tenant: Arc<Tenant>) -> Result<Self> {
        check_agent_permissions(caller, agent)?;
        let mut mutation_policy = tenant.resolve_mutation_policy(agent);
        if caller.is_unattended() {
            mutation_policy = mutation_policy.min(MutationPolicy::ConfirmRequired);
        }
        Ok(Self { caller: caller.clone(), agent: agent.clone(), tenant, mutation_policy })
    }

    pub(crate) fn into_read_only(self) -> Self {
        Self { mutation_policy: MutationPolicy::ReadOnly, ..self }
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn agent(&self) -> &Arc<AgentDef> {
        &self.agent
    }

    /// The tenant's settings at the time of the check.
    pub(crate) fn tenant(&self) -> &Tenant {
        &self.tenant
    }

    pub(crate) fn mutation_policy(&self) -> MutationPolicy {
        self.mutation_policy
    }

    /// The only tools that the caller can call through this agent.
    pub(crate) fn list_tools(&self) -> impl Iterator<Item = &Arc<ToolDef>> {
        self.agent.tools.iter().filter(|tool| self.check_tool(tool).is_ok())
    }

    pub(crate) fn get_tool(&self, tool_id: &str) -> Result<&Arc<ToolDef>> {
        let Some(tool) = self.agent.find_tool(tool_id) else {
            let message = format!("The agent `{}` has no tool `{}`", self.agent.id, truncate_text(tool_id, 100));
            return Err(Error::new(ErrorCode::Forbidden, message));
        };
        self.check_tool(tool)?;
        Ok(tool)
    }

    /// Like [`Self::get_tool`], for an action that was proposed under an earlier policy or release.
    pub(crate) fn get_mutation(&self, tool_id: &str) -> Result<&Arc<ToolDef>> {
        let tool = self.agent.find_tool(tool_id).filter(|tool| tool.is_mutation);
        let tool = tool.ok_or_else(|| self.build_blocked_error(tool_id))?;
        self.check_tool(tool)?;
        Ok(tool)
    }

    pub(crate) fn has_code_mode(&self) -> bool {
        self.agent.options.code_mode && self.caller.has(CODE_MODE_PERMISSION)
    }

    /// Whether a mutation runs without a person's confirmation.
    pub(crate) fn is_auto_approved(&self, is_destructive: bool) -> bool {
        self.mutation_policy == MutationPolicy::AutoApprove && !is_destructive
    }

    fn check_tool(&self, tool: &ToolDef) -> Result<()> {
        check_tool_permissions(&self.caller, tool)?;
        let is_blocked = tool.is_mutation && self.mutation_policy == MutationPolicy::ReadOnly;
        (!is_blocked).ok_or_else(|| self.build_blocked_error(&tool.id))
    }

    fn build_blocked_error(&self, tool_id: &str) -> Error {
        Error::new(ErrorCode::MutationBlockedByPolicy, format!("The agent `{}` may not run `{tool_id}`", self.agent.id))
    }
}
