//! The checks on submitted settings, before they are saved or tested.

use secrecy::SecretString;

use super::{SettingsUpdate, settings_update::ApiKeyUpdate};
use crate::{
    config::ModelConfig,
    error::{Error, ErrorCode, Result},
    provider::{ProviderClient, ProviderErrorKind},
    store::TenantSettings,
    tenant::{Tenant, Vault, build_own_client, find_missing_field},
};

/// Returns the settings that replace the tenant's, with the key sealed.
pub(super) async fn validate_update(
    update: SettingsUpdate,
    tenant: &Tenant,
    host: &ModelConfig,
    vault: &Vault,
) -> Result<TenantSettings> {
    let saved = tenant.settings();
    let enabled = update.enabled.ok_or_else(|| Error::invalid("`enabled` must be true or false"))?;
    // Toggling loses nothing, and a provider is removed only by a request that says so.
    let resets_limits = enabled && saved.enabled && saved.provider.is_none();
    if update.is_toggle && !resets_limits {
        return Ok(TenantSettings { enabled, ..saved.clone() });
    }
    let kept_key = if update.keeps_saved_key(saved) { saved.sealed_key.clone() } else { None };
    check_provider_fields(&update, saved, kept_key.is_some())?;
    check_auto_approval(&update.settings, saved, host)?;

    let new_key = update.new_api_key().cloned();
    let mut settings = TenantSettings { enabled, ..update.settings };
    match (&settings.provider, enabled) {
        (Some(_), true) => drop(build_checked_client(host, &settings, new_key.as_ref()).await?),
        (Some(_), false) => drop(build_own_client(host, &settings, new_key.as_ref())?),
        (None, true) => check_within_host_limits(&settings, host)?,
        (None, false) => {}
    }
    settings.sealed_key = match new_key {
        Some(key) => Some(vault.seal_key(&key, tenant.id(), &settings)?),
        None => kept_key,
    };
    Ok(settings)
}

/// Builds the client of the provider that `update` names, without saving it.
pub(super) async fn build_test_client(
    update: &SettingsUpdate,
    tenant: &Tenant,
    host: &ModelConfig,
) -> Result<ProviderClient> {
    let api_key = if update.keeps_saved_key(tenant.settings()) {
        tenant.decrypt_api_key()
    } else {
        update.new_api_key().cloned()
    };
    check_complete(&update.settings, api_key.is_some())?;
    build_checked_client(host, &update.settings, api_key.as_ref()).await
}

fn check_provider_fields(update: &SettingsUpdate, saved: &TenantSettings, keeps_key: bool) -> Result<()> {
    let settings = &update.settings;
    let Some(vendor_id) = &settings.provider else { return Ok(()) };
    let loses_key = saved.sealed_key.is_some() && !keeps_key && matches!(update.api_key, ApiKeyUpdate::Unchanged);
    if loses_key && find_missing_field(settings, false) == Some("apiKey") {
        return Err(Error::invalid("`apiKey` must be given again when the provider or the base URL changes"));
    }
    let url_lacks_deployment = settings.base_url.as_ref().is_some_and(|url| !url.contains("/deployments/"));
    if vendor_id == "azure" && settings.model.is_none() && url_lacks_deployment {
        return Err(Error::invalid("`model` must be the name of your Azure deployment"));
    }
    check_complete(settings, keeps_key || update.new_api_key().is_some())
}

fn check_complete(settings: &TenantSettings, has_api_key: bool) -> Result<()> {
    match find_missing_field(settings, has_api_key) {
        Some(field) => Err(Error::invalid(format!("`{field}` must be given for this provider"))),
        None => Ok(()),
    }
}

/// A value that was saved before the host forbade it has no effect, and must not block other changes.
fn check_auto_approval(settings: &TenantSettings, saved: &TenantSettings, host: &ModelConfig) -> Result<()> {
    let turns_on = settings.auto_approve_writes == Some(true) && saved.auto_approve_writes != Some(true);
    if turns_on && host.auto_approve_writes == Some(false) {
        let message = "`autoApproveWrites` cannot be true: the host has set it to false";
        return Err(Error::new(ErrorCode::EscalationNotAllowed, message));
    }
    Ok(())
}

/// A host name that cannot be resolved now passes, since the address is checked again on every connection.
async fn build_checked_client(
    host: &ModelConfig,
    settings: &TenantSettings,
    api_key: Option<&SecretString>,
) -> Result<ProviderClient> {
    let client = build_own_client(host, settings, api_key)?;
    match client.check_address().await {
        Err(error) if error.kind() == ProviderErrorKind::PrivateAddress => Err(error.into()),
        _ => Ok(client),
    }
}

/// Limits are also clamped wherever they are used. This check informs the administrator.
fn check_within_host_limits(settings: &TenantSettings, host: &ModelConfig) -> Result<()> {
    if host.get_client().is_err() {
        return Ok(());
    }
    let violation = if let Some(limit) = host.max_steps
        && settings.max_steps > Some(limit)
    {
        format!("`maxSteps` cannot be more than {limit}")
    } else if let Some(limit) = host.daily_token_budget
        && settings.daily_token_budget > Some(limit)
    {
        format!("`dailyTokenBudget` cannot be more than {limit}")
    } else if let Some(model) = settings.allowed_models.iter().flatten().find(|model| !host.is_model_configured(model))
    {
        format!("`allowedModels` cannot contain `{model}`")
    } else {
        return Ok(());
    };
    let message = format!("{violation} on the operator's key; save a provider of your own for that");
    Err(Error::new(ErrorCode::EscalationNotAllowed, message))
}
