//! Reading and saving a tenant's provider, key and limits.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{SettingsUpdate, settings_update::SettingsFields, settings_validation::validate_update};
use crate::{
    config::ModelConfig,
    error::{Error, ErrorCode, Result},
    store::TenantUpdate,
    tenant::{SettingsSource, TenantService, Vault, find_missing_field},
    types::Caller,
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Settings")]
pub(crate) struct SettingsReport {
    #[serde(flatten)]
    saved: SettingsFields,
    has_api_key: bool,
    source: SettingsSource,
    /// The field without which the tenant's own provider cannot be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effective: Option<EffectiveReport>,
    /// Why no provider applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

/// The settings that apply. The host's base URL is never included.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Effective")]
struct EffectiveReport {
    provider: String,
    model: String,
    allowed_models: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    daily_token_budget: Option<u64>,
    auto_approve_writes: bool,
}

pub(crate) struct SettingsService {
    tenants: Arc<TenantService>,
    host: Arc<ModelConfig>,
    vault: Option<Arc<Vault>>,
}

impl SettingsService {
    pub(crate) fn new(tenants: Arc<TenantService>, host: Arc<ModelConfig>, vault: Option<Arc<Vault>>) -> Self {
        Self { tenants, host, vault }
    }

    pub(crate) async fn get_settings(&self, caller: &Caller) -> Result<SettingsReport> {
        self.get_vault()?;
        let tenant = self.tenants.load_current(caller).await?;
        let saved = tenant.settings();
        let has_api_key = tenant.decrypt_api_key().is_some();
        let intends_own_provider = saved.provider.is_some() || saved.model.is_some();
        let effective = tenant.resolve_settings();
        Ok(SettingsReport {
            saved: saved.into(),
            has_api_key,
            source: effective.as_ref().map_or(SettingsSource::None, |settings| settings.source()),
            missing: if intends_own_provider { find_missing_field(saved, has_api_key) } else { None },
            problem: effective.as_ref().err().map(Error::to_string),
            effective: effective.ok().map(|settings| EffectiveReport {
                provider: settings.client().id().to_owned(),
                model: settings.client().model().to_owned(),
                allowed_models: settings.list_allowed_models().into_iter().map(str::to_owned).collect(),
                daily_token_budget: settings.daily_token_budget(),
                auto_approve_writes: tenant.allows_auto_approval(),
            }),
        })
    }

    /// A server without a secret key reports that first, even if `update` is an error.
    pub(crate) async fn save_settings(
        &self,
        caller: &Caller,
        update: Result<SettingsUpdate>,
    ) -> Result<SettingsReport> {
        let vault = self.get_vault()?;
        let update = update?;
        let tenant = self.tenants.load_current(caller).await?;
        let settings = validate_update(update, &tenant, &self.host, vault).await?;
        self.tenants.update_tenant(caller, TenantUpdate::Settings(settings)).await?;
        self.get_settings(caller).await
    }

    fn get_vault(&self) -> Result<&Vault> {
        self.vault.as_deref().ok_or_else(build_no_vault_error)
    }
}

pub(super) fn build_no_vault_error() -> Error {
    let message = "Tenants have no settings of their own until the server has a secret key: set AI_SECRET_KEY";
    Error::new(ErrorCode::NotConfigured, message)
}
