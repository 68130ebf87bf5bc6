//! Validates the builder's inputs, and opens the store.

use std::{any::TypeId, sync::Arc};

use super::{
    Ai,
    wiring::{ServiceInputs, start_services},
};
use crate::{
    attachment::{AttachmentConfig, Attachments, HostExtractor, StorageBackend},
    config::{BuilderOptions, Config, Environment, SecretOptions},
    definition::{AgentSelection, Registry, validate_dependencies},
    error::BuildError,
    events::Subscriber,
    execution::{HostRules, Invoker, InvokerOptions, TransactionHook},
    http,
    store::{Store, StoreLocation},
    tenant::Vault,
    types::Clock,
};

/// Everything that the builder collects, apart from the environment.
#[derive(Default)]
pub(super) struct BuildInputs {
    pub(super) options: BuilderOptions,
    pub(super) secrets: SecretOptions,
    pub(super) selection: AgentSelection,
    pub(super) invoker_options: InvokerOptions,
    pub(super) host_rules: HostRules,
    pub(super) allowed_origins: Vec<String>,
    pub(super) subscribers: Vec<Subscriber>,
    pub(super) transaction_hook: Option<TransactionHook>,
    pub(super) storage_backend: Option<StorageBackend>,
    pub(super) text_extractor: Option<HostExtractor>,
    pub(super) is_replicated: bool,
    pub(super) clock: Clock,
    /// The errors that the builder's methods have found.
    pub(super) errors: Vec<String>,
}

pub(super) async fn build_ai(inputs: BuildInputs, mut environment: Environment) -> Result<Ai, BuildError> {
    let vault = Vault::from_options(inputs.secrets, &mut environment);
    let vault = vault.map_err(|error| environment.report_error(error)).unwrap_or_default();
    let (config, models, store_location) = Config::resolve(inputs.options, &mut environment);
    let mut errors = inputs.errors;
    errors.extend(environment.into_errors());

    let registry = Registry::collect(&inputs.selection);
    let invoker = Invoker::new(inputs.invoker_options);
    let available = invoker.list_dependencies(&[TypeId::of::<Attachments>()], store_location.transaction_type());
    errors.extend(validate_dependencies(&registry, &inputs.selection, &available));
    let csrf_layer = http::build_csrf_layer(&inputs.allowed_origins);
    let csrf_layer = csrf_layer.map_err(|error| errors.push(error.to_string())).unwrap_or_default();

    let url_backend = config.files_url.as_deref().map(StorageBackend::from_url).transpose();
    let url_backend = url_backend.map_err(|error| errors.push(error.to_string())).unwrap_or_default();
    let backend = inputs.storage_backend.or(url_backend);
    let backend = backend.unwrap_or_else(|| StorageBackend::Directory(config.data_directory.join("files")));
    if inputs.is_replicated {
        errors.extend(validate_replication(&registry, &store_location, &backend));
    }
    errors.extend(validate_prompt_dependencies(&registry));
    let has_host_postgres = store_location.is_postgres() && store_location.transaction_type().is_some();
    if inputs.transaction_hook.is_some() && !has_host_postgres {
        errors.push("`on_transaction` needs the host's own Postgres: call `.store(pool)` with a `PgPool`".to_owned());
    }
    if !errors.is_empty() {
        return Err(BuildError { faults: errors });
    }

    let store = Arc::new(Store::open(store_location).await?);
    if let Err(error) = models.get_client() {
        tracing::warn!("{error}");
    }
    if registry.agents.is_empty() {
        tracing::warn!("no agent is linked: an agent in another crate needs `ai_runtime::include_modules!()`");
    }
    let quota_bytes = u64::from(config.upload_quota_mib) << 20;
    let service_inputs = ServiceInputs {
        config,
        models: Arc::new(models),
        vault: vault.map(Arc::new),
        store,
        registry,
        invoker,
        attachment_config: AttachmentConfig { backend, quota_bytes, text_extractor: inputs.text_extractor },
        transaction_hook: inputs.transaction_hook,
        subscribers: inputs.subscribers,
        clock: inputs.clock,
    };
    let Ok(services) = start_services(service_inputs).await else {
        let message = "the store cannot be written to: check that its role has been granted the `ai_*` tables";
        return Err(BuildError { faults: vec![message.to_owned()] });
    };
    Ok(Ai::new(services, csrf_layer, inputs.host_rules))
}

fn validate_replication(registry: &Registry, store_location: &StoreLocation, backend: &StorageBackend) -> Vec<String> {
    let mut errors = Vec::new();
    if !store_location.is_postgres() {
        errors
            .push(format!("`replicated()` needs Postgres, and {} is on one machine's disk", store_location.describe()));
    }
    if matches!(backend, StorageBackend::Directory(_))
        && let Some(agent) = registry.agents.iter().find(|agent| !agent.options.accepts.is_empty())
    {
        errors.push(format!(
            "`replicated()` needs AI_FILES_URL, since `{}` takes files and a directory is on one machine's disk",
            agent.id
        ));
    }
    errors
}

fn validate_prompt_dependencies(registry: &Registry) -> impl Iterator<Item = String> {
    let invalid_agents = registry.agents.iter().filter(|agent| agent.prompt.depends_on::<Attachments>());
    invalid_agents.map(|agent| {
        format!("{}: `{}` borrows `Attachments`, which only tools and previews can", agent.location, agent.id)
    })
}
