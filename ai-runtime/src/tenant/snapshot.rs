use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use secrecy::SecretString;

use super::{EffectiveSettings, SettingsSource, Vault, build_own_client, find_missing_field};
use crate::{
    config::ModelConfig,
    definition::{AgentDef, MutationPolicy},
    error::{Error, ErrorCode, Result},
    provider::ProviderClient,
    store::{AgentOverride, TenantConfig, TenantSettings},
};

/// A snapshot of one tenant's stored settings and overrides.
pub(crate) struct Tenant {
    id: Arc<str>,
    settings: TenantSettings,
    overrides: HashMap<String, AgentOverride>,
    host: Arc<ModelConfig>,
    vault: Option<Arc<Vault>>,
    /// The client of the tenant's own provider, if it has one. It is built on first use.
    own_client: OnceLock<Result<Option<Arc<ProviderClient>>>>,
}

impl Tenant {
    pub(super) fn new(id: Arc<str>, config: TenantConfig, host: Arc<ModelConfig>, vault: Option<Arc<Vault>>) -> Self {
        let settings = config.settings.unwrap_or_else(|| TenantSettings { enabled: true, ..TenantSettings::default() });
        Self { id, settings, overrides: config.overrides, host, vault, own_client: OnceLock::new() }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn settings(&self) -> &TenantSettings {
        &self.settings
    }

    pub(crate) fn find_override(&self, agent_id: &str) -> Option<&AgentOverride> {
        self.overrides.get(agent_id)
    }

    pub(crate) fn find_policy_override(&self, agent_id: &str) -> Option<MutationPolicy> {
        self.find_override(agent_id)?.mutation_policy
    }

    /// Fails if the tenant has opted out.
    pub(crate) fn check_enabled(&self) -> Result<()> {
        let message = "The assistant is turned off in this tenant's settings";
        self.settings.enabled.ok_or_else(|| Error::new(ErrorCode::NotConfigured, message))
    }

    /// Unusable settings are an error and never a fallback: the tenant has not agreed to any other provider.
    pub(crate) fn resolve_settings(&self) -> Result<EffectiveSettings<'_>> {
        self.check_enabled()?;
        let (source, client) = match self.own_client.get_or_init(|| self.build_saved_client()) {
            Ok(Some(own_client)) => (SettingsSource::Tenant, own_client),
            Ok(None) => (SettingsSource::Global, self.host.get_client()?),
            Err(error) => return Err(error.clone()),
        };
        Ok(EffectiveSettings::new(source, client, &self.host, &self.settings))
    }

    /// The strictest of the agent's policy, the host's and the tenant's settings, and the tenant's override.
    pub(crate) fn resolve_mutation_policy(&self, agent: &AgentDef) -> MutationPolicy {
        let max_policy = match (self.settings.enabled, self.allows_auto_approval()) {
            (false, _) => MutationPolicy::ReadOnly,
            (true, false) => MutationPolicy::ConfirmRequired,
            (true, true) => MutationPolicy::AutoApprove,
        };
        let policy_override = self.find_policy_override(&agent.id).unwrap_or(max_policy);
        agent.options.mutation_policy.min(max_policy).min(policy_override)
    }

    pub(crate) fn allows_auto_approval(&self) -> bool {
        match self.host.auto_approve_writes {
            Some(false) => false,
            host_default => self.settings.auto_approve_writes.or(host_default).unwrap_or(false),
        }
    }

    /// The saved API key, if there is one and it can be decrypted.
    pub(crate) fn decrypt_api_key(&self) -> Option<SecretString> {
        self.vault.as_ref()?.open_key(&self.id, &self.settings)
    }

    fn build_saved_client(&self) -> Result<Option<Arc<ProviderClient>>> {
        if self.settings.provider.is_none() {
            return Ok(None);
        }
        let has_sealed_key = self.settings.sealed_key.is_some();
        if let Some(field) = find_missing_field(&self.settings, has_sealed_key) {
            let message = format!("This tenant's settings name a provider and lack its `{field}`");
            return Err(Error::new(ErrorCode::NotConfigured, message));
        }
        let api_key = self.decrypt_api_key();
        if has_sealed_key && api_key.is_none() {
            tracing::error!(tenant = &*self.id, "a saved API key cannot be decrypted with AI_SECRET_KEY");
            let message = "The saved API key cannot be read under the server's secret key: save it again";
            return Err(Error::new(ErrorCode::NotConfigured, message));
        }
        match build_own_client(&self.host, &self.settings, api_key.as_ref()) {
            Ok(client) => Ok(Some(Arc::new(client))),
            Err(error) => Err(Error::new(ErrorCode::NotConfigured, error.to_string())),
        }
    }
}
