//! The host's configuration, from the builder or else from the `AI_*` environment variables.

mod environment;
mod models;
mod options;

use std::{path::PathBuf, time::Duration};

pub(crate) use self::{
    environment::Environment,
    models::{FallbackModel, ModelConfig},
    options::{BuilderOptions, ModelConfigOptions, SecretOptions},
};
use crate::store::StoreLocation;

const DAY: Duration = Duration::from_hours(24);
const DEFAULT_ACTION_TTL: Duration = Duration::from_mins(15);
const MAX_ACTION_TTL_DAYS: u32 = 366;
const MAX_RETENTION_DAYS: u32 = 36_600;
const DEFAULT_DATA_DIRECTORY: &str = "./ai-data";

/// The resolved configuration. `build()` gives each service the values that it uses.
pub(crate) struct Config {
    pub(crate) data_directory: PathBuf,
    pub(crate) files_url: Option<String>,
    pub(crate) upload_quota_mib: u32,
    pub(crate) provider_retries: u32,
    pub(crate) action_ttl: Duration,
    pub(crate) chats_per_minute: u32,
    pub(crate) history_tokens: u32,
    pub(crate) trace_content: bool,
    pub(crate) retention: Option<Duration>,
}

impl Config {
    /// Reports each invalid value to `environment`, and uses its default.
    pub(crate) fn resolve(
        options: BuilderOptions,
        environment: &mut Environment,
    ) -> (Self, ModelConfig, StoreLocation) {
        let models = ModelConfig::resolve(options.models, environment);

        environment.check_duration("action_ttl", options.action_ttl, MAX_ACTION_TTL_DAYS);
        environment.check_duration("retention", options.retention, MAX_RETENTION_DAYS);
        let max_ttl_seconds = (DAY * MAX_ACTION_TTL_DAYS).as_secs();
        let ttl_seconds = environment.read_number("AI_ACTION_TTL_SECONDS", None, 1..=max_ttl_seconds);
        let retention_days = environment.read_number("AI_RETENTION_DAYS", None, 1..=MAX_RETENTION_DAYS);

        let data_directory = options.data_directory.clone();
        let data_directory = data_directory.or_else(|| environment.read_text("AI_DATA_DIR").map(PathBuf::from));
        let data_directory = data_directory.unwrap_or_else(|| DEFAULT_DATA_DIRECTORY.into());
        let store_location = options
            .store_location
            .or(options.data_directory.map(StoreLocation::Directory))
            .or_else(|| environment.read_text("AI_DATABASE_URL").map(StoreLocation::Url))
            .unwrap_or_else(|| StoreLocation::Directory(data_directory.clone()));

        let upload_quota_mib = environment.read_number("AI_UPLOAD_QUOTA_MIB", options.upload_quota_mib, 1..=u32::MAX);
        let provider_retries = environment.read_number("AI_PROVIDER_RETRIES", options.provider_retries, 0..=10);
        let chats_per_minute = environment.read_number("AI_CHATS_PER_MINUTE", options.chats_per_minute, 0..=u32::MAX);
        let history_tokens = environment.read_number("AI_HISTORY_TOKENS", options.history_tokens, 1..=u32::MAX);
        let config = Self {
            data_directory,
            files_url: options.files_url.or_else(|| environment.read_text("AI_FILES_URL")),
            upload_quota_mib: upload_quota_mib.unwrap_or(1024),
            provider_retries: provider_retries.unwrap_or(2),
            action_ttl: options.action_ttl.or(ttl_seconds.map(Duration::from_secs)).unwrap_or(DEFAULT_ACTION_TTL),
            chats_per_minute: chats_per_minute.unwrap_or(60),
            history_tokens: history_tokens.unwrap_or(64_000),
            trace_content: options.trace_content.or(environment.read_bool("AI_TRACE_CONTENT")).unwrap_or(false),
            retention: options.retention.or(retention_days.map(|days| DAY * days)),
        };
        (config, models, store_location)
    }
}
