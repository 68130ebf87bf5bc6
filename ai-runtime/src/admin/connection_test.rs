//! The requests that an administrator makes to a provider: a test, and its list of models.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{SettingsUpdate, settings::build_no_vault_error, settings_validation::build_test_client};
use crate::{
    config::ModelConfig,
    definition::ModelOptions,
    error::{Error, Result},
    execution::{EventSink, ModelClient, ModelError, ModelInput, ModelRoute, ModelSession, RequestContent},
    policy::RateLimiter,
    provider::{History, ProviderClient, ProviderError, ProviderErrorKind},
    tenant::{TenantService, TokenBudget},
    types::{AgentEvent, Caller},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const TEST_MESSAGE: &str = "Say OK.";
const FINE_TUNED_MARKERS: [&str; 3] = ["ft:", ".ft-", "tunedModels/"];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Trial")]
pub(crate) struct ConnectionTestResult {
    ok: bool,
    model: String,
    latency_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<ProviderErrorKind>,
}

pub(crate) struct ConnectionTester {
    model: Arc<ModelClient>,
    tenants: Arc<TenantService>,
    host: Arc<ModelConfig>,
    rate_limiter: Arc<RateLimiter>,
    budget: Arc<TokenBudget>,
    has_vault: bool,
}

impl ConnectionTester {
    pub(crate) fn new(
        model: Arc<ModelClient>,
        tenants: Arc<TenantService>,
        host: Arc<ModelConfig>,
        rate_limiter: Arc<RateLimiter>,
        budget: Arc<TokenBudget>,
        has_vault: bool,
    ) -> Self {
        Self { model, tenants, host, rate_limiter, budget, has_vault }
    }

    /// Requests a few tokens, and stops at the first.
    pub(crate) async fn test_connection(
        &self,
        caller: &Caller,
        update: SettingsUpdate,
    ) -> Result<ConnectionTestResult> {
        let client = self.select_client(caller, &update).await?;
        let model = client.model().to_owned();
        let mut session = ModelSession::new(ModelRoute::Fixed(client));
        let mut input = TestInput;
        let sink = FirstTokenSink(CancellationToken::new());
        let started_at = Instant::now();
        let error =
            match timeout(REQUEST_TIMEOUT, self.model.send_request(&mut session, &mut input, &sink, &sink.0)).await {
                Ok(Ok(_)) => None,
                Ok(Err(ModelError::Provider(error))) => Some(error),
                Ok(Err(ModelError::Request(error))) => return Err(error),
                Err(_) => Some(build_timeout_error()),
            };
        Ok(ConnectionTestResult {
            ok: error.is_none(),
            latency_ms: started_at.elapsed().as_millis() as u64,
            cause: error.as_ref().map(ProviderError::kind),
            error: error.map(|error| describe_failure(error, &model)),
            model,
        })
    }

    pub(crate) async fn list_models(&self, caller: &Caller, update: SettingsUpdate) -> Result<Vec<String>> {
        let client = self.select_client(caller, &update).await?;
        let mut models = timeout(REQUEST_TIMEOUT, client.list_models()).await.map_err(|_| build_timeout_error())??;
        // The names of the host's fine-tuned models are private.
        if self.host.get_client().is_ok_and(|host_client| Arc::ptr_eq(host_client, &client)) {
            let is_fine_tuned = |model: &str| FINE_TUNED_MARKERS.iter().any(|marker| model.contains(marker));
            models.retain(|model| self.host.is_model_configured(model) || !is_fine_tuned(model));
        }
        Ok(models)
    }

    /// The provider that `update` names, or else the one that the caller's chats use. This counts as a chat.
    async fn select_client(&self, caller: &Caller, update: &SettingsUpdate) -> Result<Arc<ProviderClient>> {
        self.rate_limiter.check_rate(caller.owner())?;
        let tenant = self.tenants.load_current(caller).await?;
        if update.settings.provider.is_some() {
            self.has_vault.ok_or_else(build_no_vault_error)?;
            return Ok(Arc::new(build_test_client(update, &tenant, &self.host).await?));
        }
        let settings = tenant.resolve_settings()?;
        if settings.uses_host_provider() {
            self.budget.check_remaining_tokens(tenant.id(), &settings).await?;
        }
        Ok(settings.client().clone())
    }
}

fn build_timeout_error() -> ProviderError {
    ProviderError::new(format!("The provider did not answer within {REQUEST_TIMEOUT:?}"))
}

fn describe_failure(error: ProviderError, model: &str) -> String {
    match error.kind() {
        ProviderErrorKind::Unauthorized => format!("{error}. Check the API key."),
        ProviderErrorKind::UnknownModel => {
            format!("The provider has no model `{model}`, or this key may not use it. Check the model's name.")
        }
        ProviderErrorKind::Unreachable | ProviderErrorKind::InvalidUrl => {
            format!("{}. Check the base URL.", Error::from(error))
        }
        _ => Error::from(error).to_string(),
    }
}

struct TestInput;

impl ModelInput for TestInput {
    fn build_content<'a>(&'a self, echo_source: Option<&'a str>) -> RequestContent<'a> {
        let mut history = History::new(echo_source);
        history.push_user_message(TEST_MESSAGE.into(), &[]);
        let options = ModelOptions { max_output_tokens: Some(16), ..ModelOptions::default() };
        RequestContent { options, instructions: "", tools: &[], output: None, history }
    }

    fn estimate_bytes(&self) -> usize {
        TEST_MESSAGE.len()
    }
}

/// Cancels its token at the first event.
struct FirstTokenSink(CancellationToken);

impl EventSink for FirstTokenSink {
    fn emit(&self, _: AgentEvent) -> BoxFuture<'_, ()> {
        self.0.cancel();
        Box::pin(async {})
    }
}
