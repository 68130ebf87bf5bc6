//! A tenant's own provider, from saved or unsaved settings.

use secrecy::{ExposeSecret, SecretString};

use crate::{
    config::ModelConfig,
    error::{Error, Result},
    provider::{ConfigField, Provider, ProviderClient, catalog::Vendor},
    store::TenantSettings,
};

/// The JSON name of the first field that `settings` lacks for a provider of the tenant's own.
pub(crate) fn find_missing_field(settings: &TenantSettings, has_api_key: bool) -> Option<&'static str> {
    let Some(vendor_id) = &settings.provider else { return Some("provider") };
    let vendor = Vendor::find_by_id(vendor_id).ok()?;
    if vendor.default_base_url.is_none() && settings.base_url.is_none() {
        return Some("baseUrl");
    }
    (vendor.requires_api_key() && !has_api_key).then_some("apiKey")
}

pub(crate) fn build_own_client(
    host: &ModelConfig,
    settings: &TenantSettings,
    api_key: Option<&SecretString>,
) -> Result<ProviderClient> {
    let provider = Provider::new(settings.provider.clone().unwrap_or_default())
        .model(settings.model.clone().unwrap_or_default())
        .base_url(settings.base_url.clone().unwrap_or_default())
        .api_key(api_key.map_or_default(ExposeSecret::expose_secret));
    host.build_tenant_client(provider).map_err(|error| {
        let field = match error.field {
            ConfigField::BaseUrl => "baseUrl",
            ConfigField::ApiKey => "apiKey",
            _ => "provider",
        };
        Error::invalid(format!("`{field}` {}", error.message))
    })
}
