//! Which provider, model and limits apply to a tenant. Provider, key, base URL and model always come from one source.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    config::{FallbackModel, ModelConfig},
    definition::AgentDef,
    error::{Error, ErrorCode, Result},
    provider::ProviderClient,
    store::TenantSettings,
};

const DEFAULT_MAX_STEPS: u32 = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Source")]
pub(crate) enum SettingsSource {
    Tenant,
    Global,
    None,
}

pub(crate) struct EffectiveSettings<'a> {
    source: SettingsSource,
    client: &'a Arc<ProviderClient>,
    host: &'a ModelConfig,
    tenant: &'a TenantSettings,
}

impl<'a> EffectiveSettings<'a> {
    pub(super) fn new(
        source: SettingsSource,
        client: &'a Arc<ProviderClient>,
        host: &'a ModelConfig,
        tenant: &'a TenantSettings,
    ) -> Self {
        Self { source, client, host, tenant }
    }

    pub(crate) fn source(&self) -> SettingsSource {
        self.source
    }

    pub(crate) fn client(&self) -> &'a Arc<ProviderClient> {
        self.client
    }

    /// In order of precedence: the request's model, the module's, the agent's and the provider's default. The module's
    /// and the agent's apply only on the host's provider.
    pub(crate) fn select_model(&self, agent: &AgentDef, requested_model: Option<&'a str>) -> Result<&'a str> {
        let host_model = if self.uses_host_provider() {
            self.host.find_module_model(agent.module()).or(agent.options.model.model)
        } else {
            None
        };
        let default_model = host_model.unwrap_or(self.client.model());
        match requested_model.map(str::trim).filter(|model| !model.is_empty()) {
            Some(model) if model == default_model || self.list_allowed_models().contains(&model) => Ok(model),
            Some(_) => Err(Error::new(ErrorCode::ModelNotAllowed, "That model is not among the `allowedModels`")),
            None => Ok(default_model),
        }
    }

    /// The models that a request may name.
    pub(crate) fn list_allowed_models(&self) -> Vec<&'a str> {
        let host_models = &self.host.allowed_models;
        match (&self.tenant.allowed_models, self.uses_host_provider()) {
            (None, true) => host_models.iter().map(String::as_str).collect(),
            (None, false) => Vec::new(),
            (Some(models), true) => {
                models.iter().filter(|model| host_models.contains(model)).map(String::as_str).collect()
            }
            (Some(models), false) => models.iter().map(String::as_str).collect(),
        }
    }

    pub(crate) fn fallbacks(&self) -> &'a [FallbackModel] {
        if self.uses_host_provider() { &self.host.fallbacks } else { &[] }
    }

    /// An agent's `max_steps` can exceed the default, but not a configured limit.
    pub(crate) fn resolve_max_steps(&self, agent: &AgentDef) -> u32 {
        let apply_agent_limit =
            |limit: Option<u32>| limit.into_iter().chain(agent.options.max_steps).min().unwrap_or(DEFAULT_MAX_STEPS);
        match self.tenant.max_steps {
            Some(tenant_limit) if self.uses_host_provider() => tenant_limit.min(apply_agent_limit(self.host.max_steps)),
            tenant_limit => apply_agent_limit(tenant_limit.or(self.host.max_steps)),
        }
    }

    /// The host's budget applies only on the host's provider.
    pub(crate) fn daily_token_budget(&self) -> Option<u64> {
        let host_budget = if self.uses_host_provider() { self.host.daily_token_budget } else { None };
        self.tenant.daily_token_budget.into_iter().chain(host_budget).min()
    }

    pub(crate) fn uses_host_provider(&self) -> bool {
        self.source == SettingsSource::Global
    }
}
