use std::{
    any::TypeId, error::Error as StdError, ffi::OsString, io, net::IpAddr, path::PathBuf, sync::Arc, time::Duration,
};

use ai_documents::TextExtractor;
use axum::http::HeaderName;
use object_store::ObjectStore;

use super::{
    Ai,
    build::{BuildInputs, build_ai},
};
use crate::{
    attachment::{HostExtractor, StorageBackend},
    config::Environment,
    definition::{Agent, ToolError},
    error::BuildError,
    events::Subscriber,
    provider::Provider,
    store::{Database, StoreLocation},
    types::{ActionEvent, Caller, Clock},
};

/// Sets up an [`Ai`](crate::Ai). A setting that is not given here comes from the variable named beside it.
///
/// ```no_run
/// use ai_runtime::prelude::*;
///
/// # async fn start(pool: SqlitePool) -> Result<(), ai_runtime::BuildError> {
/// let ai = Ai::builder().provide(pool.clone()).store(pool).max_steps(20).build().await?;
/// # Ok(()) }
/// ```
#[must_use = "a builder does nothing until `build` is awaited"]
pub struct Builder {
    inputs: BuildInputs,
    environment: Environment,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self { inputs: BuildInputs::default(), environment: Environment::new(std::env::vars_os()) }
    }

    /// Validates the settings and dependencies, opens and migrates the store, and starts the background tasks. It sends
    /// nothing to the provider.
    ///
    /// # Errors
    /// Every error that it finds, in one report.
    pub async fn build(self) -> Result<Ai, BuildError> {
        build_ai(self.inputs, self.environment).await
    }

    /// Prints the private cause of a function's failure to stderr.
    pub(crate) fn print_errors(mut self) -> Self {
        self.inputs.invoker_options.prints_errors = true;
        self
    }

    /// Injects `value` into every function that has a `&T` parameter.
    pub fn provide<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.inputs.invoker_options.provided_values.insert(value);
        self
    }

    /// Declares that each caller has its own `T`, attached with [`Caller::with`](crate::Caller::with).
    pub fn per_caller<T: Send + Sync + 'static>(mut self) -> Self {
        self.inputs.invoker_options.per_caller_types.insert(TypeId::of::<T>());
        self
    }

    /// Chooses which of the host's errors the model may read. Those for which `map` gives `None` go to the log.
    ///
    /// ```
    /// use ai_runtime::prelude::*;
    ///
    /// let builder = Ai::builder().map_error(|error| match error.downcast_ref()? {
    ///     ai_runtime::sqlx::Error::RowNotFound => Some(ToolError::new("There is no such record.")),
    ///     _ => None,
    /// });
    /// ```
    pub fn map_error(
        mut self,
        map: impl Fn(&(dyn StdError + Send + Sync + 'static)) -> Option<ToolError> + Send + Sync + 'static,
    ) -> Self {
        if self.inputs.invoker_options.error_mapper.replace(Box::new(map)).is_some() {
            self.inputs.errors.push("`map_error` is called twice: handle every error type in one function".to_owned());
        }
        self
    }

    /// Serves this agent. Once any agent or module is named, only those that are named are checked and served.
    pub fn agent<A: Agent>(mut self) -> Self {
        self.inputs.selection.add_agent::<A>();
        self
    }

    /// Serves an `opt_in` agent, beside whatever else is served.
    pub fn include<A: Agent>(mut self) -> Self {
        self.inputs.selection.include_agent::<A>();
        self
    }

    /// Serves this module's agents, in the same way as [`agent`](Self::agent).
    pub fn module(mut self, name: impl Into<String>) -> Self {
        self.inputs.selection.add_module(name.into());
        self
    }

    /// Keeps conversations and actions in the host's SQLite or Postgres, in tables named `ai_*`. Tools can then borrow
    /// the gate's transaction, so that a write and its record commit together.
    pub fn store(mut self, pool: impl Into<Database>) -> Self {
        self.inputs.options.store_location = Some(StoreLocation::Pool(pool.into()));
        self
    }

    /// Keeps them in the database at a `postgres://` or `sqlite:` URL (`AI_DATABASE_URL`).
    pub fn store_url(mut self, url: impl Into<String>) -> Self {
        self.inputs.options.store_location = Some(StoreLocation::Url(url.into()));
        self
    }

    /// The directory of the default store, `assistant.db`, and of uploads, `files` (`AI_DATA_DIR`; `./ai-data`).
    pub fn data_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.inputs.options.data_directory = Some(directory.into());
        self
    }

    /// Keeps uploads at `s3://bucket/prefix`, with the feature `s3` and the usual `AWS_*` variables, or at `memory:`
    /// (`AI_FILES_URL`).
    pub fn files_url(mut self, url: impl Into<String>) -> Self {
        self.inputs.options.files_url = Some(url.into());
        self
    }

    /// Keeps uploads in any store of the `object_store` crate.
    pub fn files(mut self, store: impl ObjectStore) -> Self {
        self.inputs.storage_backend = Some(StorageBackend::from_store(Arc::new(store)));
        self
    }

    /// Like [`files`](Self::files), for a store that signs URLs. Providers then fetch what is too large to send inline.
    #[cfg(feature = "s3")]
    pub fn signed_files(mut self, store: impl ObjectStore + object_store::signer::Signer) -> Self {
        self.inputs.storage_backend =
            Some(StorageBackend::from_signing_store(store, object_store::path::Path::default()));
        self
    }

    /// Extracts the text of uploaded files with `extractor`, for OCR for instance. A later call replaces it.
    ///
    /// It runs before the built-in extractor, which gets the files that it declines. It is called for an image only if
    /// the model cannot receive that image, or a tool asks for its text.
    pub fn text_extractor(mut self, extractor: impl TextExtractor) -> Self {
        self.inputs.text_extractor = Some(HostExtractor::new(extractor));
        self
    }

    /// How much each user's files may take together (`AI_UPLOAD_QUOTA_MIB`; 1,024).
    pub fn upload_quota_mib(mut self, mebibytes: u32) -> Self {
        self.inputs.options.upload_quota_mib = Some(mebibytes);
        self
    }

    /// Declares that several machines will serve the host. `build()` then rejects any part that is stored on one machine's
    /// disk.
    pub fn replicated(mut self) -> Self {
        self.inputs.is_replicated = true;
        self
    }

    /// Names the Postgres settings, such as `role` or the variables of row-level security, under which a caller's tools
    /// and previews use the gate's transaction. The gate writes its own rows outside them, and none stays on the
    /// connection.
    ///
    /// ```
    /// let builder = ai_runtime::Ai::builder()
    ///     .on_transaction(|caller| [("role", "shop_user".to_owned()), ("app.tenant", caller.tenant().to_owned())]);
    /// ```
    pub fn on_transaction<S, N>(mut self, settings: impl Fn(&Caller) -> S + Send + Sync + 'static) -> Self
    where
        S: IntoIterator<Item = (N, String)>,
        N: Into<String>,
    {
        let hook =
            move |caller: &Caller| settings(caller).into_iter().map(|(name, value)| (name.into(), value)).collect();
        if self.inputs.transaction_hook.replace(Box::new(hook)).is_some() {
            self.inputs
                .errors
                .push("`on_transaction` is called twice: give all the settings in one function".to_owned());
        }
        self
    }

    /// Calls `handler` at least once for each action that ends, in any one of the processes that have this subscriber.
    ///
    /// An error, a panic or a timeout causes a later redelivery, and blocks no other subscriber. The store keeps
    /// events under `name` from the first start on, until [`Ai::unsubscribe`](crate::Ai::unsubscribe).
    ///
    /// ```
    /// let builder = ai_runtime::Ai::builder().subscribe("audit", |event| async move {
    ///     println!("{}: {} for {}", event.id, event.kind, event.action.tool_name);
    ///     Ok(())
    /// });
    /// ```
    pub fn subscribe<F>(mut self, name: &str, handler: impl Fn(ActionEvent) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Box<dyn StdError + Send + Sync>>> + Send + 'static,
    {
        if name.is_empty() {
            self.inputs.errors.push("a subscriber needs a name".to_owned());
        }
        if self.inputs.subscribers.iter().any(|subscriber| subscriber.name == name) {
            self.inputs
                .errors
                .push(format!("two subscribers are named `{name}`, and each would get only some of the events"));
        }
        let handler = Box::new(move |event| Box::pin(handler(event)) as _);
        self.inputs.subscribers.push(Subscriber { name: name.to_owned(), handler });
        self
    }

    /// Removes conversations that have been idle for this long, and the actions that ended before then and have no
    /// conversation any more (`AI_RETENTION_DAYS`; everything is kept).
    pub fn retention(mut self, period: Duration) -> Self {
        self.inputs.options.retention = Some(period);
        self
    }

    /// How long a proposal can be confirmed (`AI_ACTION_TTL_SECONDS`; 15 minutes).
    pub fn action_ttl(mut self, ttl: Duration) -> Self {
        self.inputs.options.action_ttl = Some(ttl);
        self
    }

    /// How many runs each user may start, with 0 for no limit (`AI_CHATS_PER_MINUTE`; 60).
    pub fn chats_per_minute(mut self, limit: u32) -> Self {
        self.inputs.options.chats_per_minute = Some(limit);
        self
    }

    /// The most steps in any run, from 1 to 50 (`AI_MAX_STEPS`). Unset, it is the agent's `max_steps`, or 12.
    pub fn max_steps(mut self, steps: u32) -> Self {
        self.inputs.options.models.max_steps = Some(steps);
        self
    }

    /// How much history the model gets, in estimated tokens (`AI_HISTORY_TOKENS`; 64,000).
    pub fn history_tokens(mut self, tokens: u32) -> Self {
        self.inputs.options.history_tokens = Some(tokens);
        self
    }

    /// Whether agents with `mutations = auto` run without confirmation (`AI_AUTO_APPROVE_WRITES`; off).
    ///
    /// `true` is the default for tenants, and `false` forbids it for all of them.
    pub fn auto_approve_writes(mut self, enabled: bool) -> Self {
        self.inputs.options.models.auto_approve_writes = Some(enabled);
        self
    }

    /// Whether spans hold prompts, messages, and tools' arguments and results (`AI_TRACE_CONTENT`; off).
    #[cfg(feature = "telemetry")]
    pub fn trace_content(mut self, enabled: bool) -> Self {
        self.inputs.options.trace_content = Some(enabled);
        self
    }

    /// How long one call of a tool, a preview or a subscriber may take (30 seconds).
    pub fn tool_timeout(mut self, timeout: Duration) -> Self {
        if timeout.is_zero() {
            self.inputs.errors.push("`tool_timeout` must be greater than zero".to_owned());
        }
        self.inputs.invoker_options.timeout = timeout;
        self
    }

    /// Lets pages of another origin, such as `https://app.example.com`, chat and confirm. CORS is left to the host.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.inputs.allowed_origins.push(origin.into());
        self
    }

    /// Has [`HostApi`](crate::HostApi) pass this header on, as it does `Authorization` and `Cookie`.
    pub fn forward_header(mut self, name: &str) -> Self {
        match HeaderName::try_from(name) {
            Ok(name) => self.inputs.host_rules.headers.push(name),
            Err(_) => {
                self.inputs.errors.push(format!("`forward_header` was given `{name}`, which is not a header's name"))
            }
        }
        self
    }

    /// Lets reads and previews `POST` to this route through [`HostApi`](crate::HostApi). Spell it as they do.
    pub fn read_only_route(mut self, route: &'static str) -> Self {
        self.inputs.host_rules.read_only_routes.push(route);
        self
    }

    /// The clock by which actions expire, for a test to advance.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.inputs.clock = clock;
        self
    }

    /// Reads the `AI_*` settings from these pairs instead of the process's environment.
    pub fn environment(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.environment = Environment::new(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Where the model runs for tenants without a provider of their own (`AI_PROVIDER`, `AI_BASE_URL`, `AI_MODEL` and
    /// `AI_API_KEY`, all replaced together).
    pub fn provider(mut self, provider: impl Into<Provider>) -> Self {
        self.inputs.options.models.provider = Some(provider.into());
        self
    }

    /// The model for one module's agents, ahead of their own choice (`AI_<MODULE>_MODEL`).
    pub fn module_model(mut self, module: impl Into<String>, model: impl Into<String>) -> Self {
        self.inputs.options.models.module_models.insert(module.into(), model.into());
        self
    }

    /// The provider's models that a request may name (`AI_ALLOWED_MODELS`; none).
    pub fn allowed_models(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.inputs.options.models.allowed_models = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// The provider's models to try, in order, when the usual one fails before its first token (`AI_FALLBACK_MODELS`).
    pub fn fallback_models(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.inputs.options.models.fallback_models = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Adds another provider to try after the [fallback models](Self::fallback_models).
    pub fn fallback_provider(mut self, provider: impl Into<Provider>) -> Self {
        self.inputs.options.models.fallback_providers.push(provider.into());
        self
    }

    /// How often a request is retried after a transient failure, from 0 to 10 (`AI_PROVIDER_RETRIES`; 2).
    pub fn provider_retries(mut self, retries: u32) -> Self {
        self.inputs.options.provider_retries = Some(retries);
        self
    }

    /// The read timeout for providers (120 seconds).
    pub fn provider_timeout(mut self, timeout: Duration) -> Self {
        if timeout.is_zero() {
            self.inputs.errors.push("`provider_timeout` must be greater than zero".to_owned());
        }
        self.inputs.options.models.network.read_timeout = Some(timeout);
        self
    }

    /// How many tokens each tenant may use on the host's provider in one day, UTC (`AI_DAILY_TOKEN_BUDGET`; no limit).
    pub fn daily_token_budget(mut self, tokens: u64) -> Self {
        self.inputs.options.models.daily_token_budget = Some(tokens);
        self
    }

    /// The HTTP proxy for all requests to providers (`AI_PROXY_URL`).
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.inputs.options.models.network.proxy = Some(url.into());
        self
    }

    /// Certificates in PEM form to trust beside the system's, for providers and the proxy (the file at `AI_CA_FILE`).
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.inputs.options.models.network.root_certificates = Some(pem.into());
        self
    }

    /// Looks up providers' host names in place of the system.
    pub fn resolver<F>(mut self, lookup: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    {
        self.inputs.options.models.network.dns_lookup = Some(Arc::new(move |name| Box::pin(lookup(name))));
        self
    }

    /// The secret under which tenants' API keys are encrypted, at least 16 random characters (`AI_SECRET_KEY`). Without
    /// one, tenants cannot save settings.
    pub fn secret_key(mut self, secret: impl Into<String>) -> Self {
        self.inputs.secrets.current = Some(secret.into().into());
        self
    }

    /// Where no secret key is set, reads it from this file, which is made on the first start.
    pub fn secret_key_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.inputs.secrets.file = Some(file.into());
        self
    }

    /// The secret that is being retired (`AI_PREVIOUS_SECRET_KEY`). Keys under it are moved to the current one at
    /// start-up and by each sweep.
    pub fn previous_secret_key(mut self, secret: impl Into<String>) -> Self {
        self.inputs.secrets.previous = Some(secret.into().into());
        self
    }

    /// Whether a tenant's base URL may lead to a private or loopback address (`AI_ALLOW_PRIVATE_BASE_URLS`; off).
    pub fn allow_private_base_urls(mut self, enabled: bool) -> Self {
        self.inputs.options.models.allow_private_base_urls = Some(enabled);
        self
    }
}
