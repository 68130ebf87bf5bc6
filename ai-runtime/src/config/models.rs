//! The host's provider, models and limits: the defaults and upper bounds for every tenant.

use std::{collections::BTreeMap, sync::Arc};

use super::{Environment, ModelConfigOptions};
use crate::{
    error::{Error, ErrorCode, Result},
    limits,
    provider::{AddressPolicy, ConfigError, ConfigField, Network, NetworkOptions, Provider, ProviderClient},
};

/// A model to try when the primary one fails.
pub(crate) struct FallbackModel {
    pub(crate) client: Arc<ProviderClient>,
    pub(crate) model: String,
}

pub(crate) struct ModelConfig {
    /// The error says which setting is missing.
    client: Result<Arc<ProviderClient>>,
    /// Keyed by the name of the module's environment variable.
    module_models: BTreeMap<String, String>,
    network: Arc<Network>,
    tenant_address_policy: AddressPolicy,
    pub(crate) fallbacks: Vec<FallbackModel>,
    pub(crate) allowed_models: Vec<String>,
    pub(crate) max_steps: Option<u32>,
    pub(crate) daily_token_budget: Option<u64>,
    /// `Some(false)` forbids auto-approval for every tenant.
    pub(crate) auto_approve_writes: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
enum HostProviderError {
    #[error("{} {}", describe_field(.0.field), .0.message)]
    Invalid(ConfigError),
    #[error("the provider has no model: set AI_MODEL")]
    MissingModel,
}

impl ModelConfig {
    pub(super) fn resolve(options: ModelConfigOptions, environment: &mut Environment) -> Self {
        let network = resolve_network(options.network, environment);
        let client = resolve_primary_client(options.provider, &network, environment);

        let fallback_models = options.fallback_models.unwrap_or_else(|| environment.read_list("AI_FALLBACK_MODELS"));
        let mut fallbacks = Vec::new();
        if let Ok(client) = &client {
            fallbacks.extend(fallback_models.into_iter().map(|model| FallbackModel { client: client.clone(), model }));
        }
        for provider in options.fallback_providers {
            fallbacks.extend(resolve_fallback_provider(provider, &network, environment));
        }

        let mut module_models = environment.read_module_models();
        for (module, model) in options.module_models {
            module_models.insert(format_model_variable(&module), model);
        }
        let allows_private = options.allow_private_base_urls.or(environment.read_bool("AI_ALLOW_PRIVATE_BASE_URLS"));
        Self {
            client,
            module_models,
            network,
            tenant_address_policy: match allows_private {
                Some(true) => AddressPolicy::Any,
                Some(false) | None => AddressPolicy::PublicOnly,
            },
            fallbacks,
            allowed_models: options.allowed_models.unwrap_or_else(|| environment.read_list("AI_ALLOWED_MODELS")),
            max_steps: environment.read_number("AI_MAX_STEPS", options.max_steps, 1..=limits::MAX_STEPS),
            daily_token_budget: environment.read_number(
                "AI_DAILY_TOKEN_BUDGET",
                options.daily_token_budget,
                1..=u64::MAX,
            ),
            auto_approve_writes: options.auto_approve_writes.or(environment.read_bool("AI_AUTO_APPROVE_WRITES")),
        }
    }

    /// The client of the host's own provider.
    pub(crate) fn get_client(&self) -> Result<&Arc<ProviderClient>> {
        self.client.as_ref().map_err(Error::clone)
    }

    /// Builds the client of a tenant's provider, which shares only the network settings with the host's.
    pub(crate) fn build_tenant_client(&self, provider: Provider) -> Result<ProviderClient, ConfigError> {
        provider.build_client(&self.network, self.tenant_address_policy)
    }

    pub(crate) fn find_module_model(&self, module: &str) -> Option<&str> {
        self.module_models.get(&format_model_variable(module)).map(String::as_str)
    }

    /// Whether the host has named `model` anywhere. That alone does not let a request choose it.
    pub(crate) fn is_model_configured(&self, model: &str) -> bool {
        self.client.as_ref().is_ok_and(|client| client.model() == model)
            || self.allowed_models.iter().chain(self.module_models.values()).any(|configured| configured == model)
    }
}

fn resolve_network(mut options: NetworkOptions, environment: &mut Environment) -> Arc<Network> {
    options.proxy = options.proxy.or_else(|| environment.read_text("AI_PROXY_URL"));
    options.root_certificates = options.root_certificates.or_else(|| environment.read_file("AI_CA_FILE"));
    let mut errors = Vec::new();
    let network = Network::new(options, &mut errors);
    for error in errors {
        environment.report_error(error);
    }
    Arc::new(network)
}

/// A missing provider or key does not fail `build()`, because tenants may have their own.
fn resolve_primary_client(
    provider: Option<Provider>,
    network: &Arc<Network>,
    environment: &mut Environment,
) -> Result<Arc<ProviderClient>> {
    let Some(provider) = provider.or_else(|| environment.read_provider()) else {
        let message = "No model provider is set: set AI_PROVIDER and AI_API_KEY, or AI_BASE_URL and AI_MODEL";
        return Err(Error::new(ErrorCode::NotConfigured, message));
    };
    let is_missing_api_key = provider.is_missing_api_key();
    match build_host_client(provider, network).map_err(|error| environment.report_error(error)) {
        Ok(client) if !is_missing_api_key => Ok(client),
        _ => Err(Error::new(ErrorCode::NotConfigured, "The model provider has no key: set AI_API_KEY")),
    }
}

fn resolve_fallback_provider(
    provider: Provider,
    network: &Arc<Network>,
    environment: &mut Environment,
) -> Option<FallbackModel> {
    const PREFIX: &str = "a fallback provider cannot be used";
    if provider.is_missing_api_key() {
        environment.report_error(format!("{PREFIX}: it has no key"));
        return None;
    }
    let client = build_host_client(provider, network);
    let client = client.map_err(|error| environment.report_error(format!("{PREFIX}: {error}"))).ok()?;
    Some(FallbackModel { model: client.model().to_owned(), client })
}

fn build_host_client(provider: Provider, network: &Arc<Network>) -> Result<Arc<ProviderClient>, HostProviderError> {
    let client = provider.build_client(network, AddressPolicy::Any).map_err(HostProviderError::Invalid)?;
    if client.model().is_empty() { Err(HostProviderError::MissingModel) } else { Ok(Arc::new(client)) }
}

fn describe_field(field: ConfigField) -> &'static str {
    match field {
        ConfigField::Provider => "the provider (AI_PROVIDER)",
        ConfigField::BaseUrl => "the base URL (AI_BASE_URL)",
        ConfigField::ApiKey => "the API key (AI_API_KEY)",
        ConfigField::Header => "the provider's header",
        ConfigField::Extra => "the provider's extra JSON",
    }
}

fn format_model_variable(module: &str) -> String {
    format!("AI_{}_MODEL", module.to_ascii_uppercase().replace('-', "_"))
}
