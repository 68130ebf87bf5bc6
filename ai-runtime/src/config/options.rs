//! The values that were given to the builder. `None` falls back to the environment.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use secrecy::SecretString;

use crate::{
    provider::{NetworkOptions, Provider},
    store::StoreLocation,
};

#[derive(Default)]
pub(crate) struct BuilderOptions {
    pub(crate) models: ModelConfigOptions,
    pub(crate) store_location: Option<StoreLocation>,
    pub(crate) data_directory: Option<PathBuf>,
    pub(crate) files_url: Option<String>,
    pub(crate) upload_quota_mib: Option<u32>,
    pub(crate) provider_retries: Option<u32>,
    pub(crate) action_ttl: Option<Duration>,
    pub(crate) chats_per_minute: Option<u32>,
    pub(crate) history_tokens: Option<u32>,
    pub(crate) trace_content: Option<bool>,
    pub(crate) retention: Option<Duration>,
}

#[derive(Default)]
pub(crate) struct ModelConfigOptions {
    pub(crate) provider: Option<Provider>,
    pub(crate) fallback_models: Option<Vec<String>>,
    pub(crate) fallback_providers: Vec<Provider>,
    pub(crate) allowed_models: Option<Vec<String>>,
    /// Keyed by module name.
    pub(crate) module_models: BTreeMap<String, String>,
    pub(crate) network: NetworkOptions,
    pub(crate) allow_private_base_urls: Option<bool>,
    pub(crate) daily_token_budget: Option<u64>,
    pub(crate) max_steps: Option<u32>,
    pub(crate) auto_approve_writes: Option<bool>,
}

#[derive(Default)]
pub(crate) struct SecretOptions {
    pub(crate) current: Option<SecretString>,
    pub(crate) file: Option<PathBuf>,
    pub(crate) previous: Option<SecretString>,
}
