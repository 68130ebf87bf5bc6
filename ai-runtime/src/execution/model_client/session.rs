use std::{mem, sync::Arc};

use super::{ModelInput, RequestContent};
use crate::{
    attachment::RenderCapabilities,
    error::Result,
    policy::AgentAuthorization,
    provider::{DisabledOptions, MediaCapabilities, ProviderClient, Request},
    store::{Day, UsageRecord},
    tenant::TenantService,
    types::Usage,
};

/// Where a session's requests go.
pub(crate) enum ModelRoute {
    /// The provider, model and fallbacks that apply to an agent in the caller's tenant. Usage is recorded.
    Agent { authorization: AgentAuthorization, requested_model: Option<String> },
    /// One provider's default model, without retries, fallbacks or usage records.
    Fixed(Arc<ProviderClient>),
}

/// The provider and model of one attempt.
pub(super) struct ModelTarget {
    pub(super) client: Arc<ProviderClient>,
    pub(super) model: String,
    pub(super) echo_source: String,
    /// Whether another model follows if this one fails.
    pub(super) has_fallback: bool,
}

/// The state that consecutive requests share, so that a failed model or a rejected option is not tried again.
pub(crate) struct ModelSession {
    route: ModelRoute,
    /// The number of models that have been abandoned.
    failed_model_count: usize,
    disabled_options: DisabledOptions,
    unsaved_usage: Vec<UsageRecord>,
}

impl ModelSession {
    pub(crate) fn new(route: ModelRoute) -> Self {
        Self { route, failed_model_count: 0, disabled_options: DisabledOptions::default(), unsaved_usage: Vec::new() }
    }

    /// The usage of each attempt since the last call, failed ones included, for the caller to save.
    pub(crate) fn take_usage(&mut self) -> Vec<UsageRecord> {
        mem::take(&mut self.unsaved_usage)
    }

    pub(super) fn allows_retries(&self) -> bool {
        matches!(self.route, ModelRoute::Agent { .. })
    }

    /// Resolved for each attempt: a run can last for minutes, and an opt-out or a new key applies to its next request.
    pub(super) async fn select_target(&self, tenants: &TenantService) -> Result<ModelTarget> {
        let (authorization, requested_model) = match &self.route {
            ModelRoute::Agent { authorization, requested_model } => (authorization, requested_model.as_deref()),
            ModelRoute::Fixed(client) => return Ok(ModelTarget::new(client, client.model(), false)),
        };
        let tenant = tenants.get_cached(authorization.caller()).await?;
        let settings = tenant.resolve_settings()?;
        let fallbacks = settings.fallbacks();
        let has_fallback = self.failed_model_count < fallbacks.len();
        if let Some(fallback) = self.failed_model_count.checked_sub(1).and_then(|index| fallbacks.get(index)) {
            return Ok(ModelTarget::new(&fallback.client, &fallback.model, has_fallback));
        }
        let model = settings.select_model(authorization.agent(), requested_model)?;
        Ok(ModelTarget::new(settings.client(), model, has_fallback))
    }

    pub(super) fn advance_to_fallback(&mut self) {
        self.failed_model_count += 1;
        self.disabled_options = DisabledOptions::default();
    }

    pub(super) fn disable_options(&mut self, disabled_options: DisabledOptions) {
        self.disabled_options = disabled_options;
    }

    pub(super) fn get_render_capabilities(&self, target: &ModelTarget) -> RenderCapabilities {
        let disabled = self.disabled_options;
        let latest_message = if disabled.files { MediaCapabilities::NONE } else { target.client.media_capabilities() };
        let earlier_messages = if disabled.earlier_files { MediaCapabilities::NONE } else { latest_message };
        RenderCapabilities { latest_message, earlier_messages }
    }

    pub(super) fn build_request<'a>(&self, target: &'a ModelTarget, input: &'a impl ModelInput) -> Request<'a> {
        let disabled_options = self.disabled_options;
        let echo_source = (!disabled_options.echo).then_some(target.echo_source.as_str());
        let RequestContent { options, instructions, tools, output, history } = input.build_content(echo_source);
        let options = disabled_options.filter_options(options);
        Request { model: &target.model, options, instructions, tools, output, history, disabled_options }
    }

    pub(super) fn record_usage(&mut self, target: &ModelTarget, day: Day, usage: Usage) {
        if let ModelRoute::Agent { authorization, .. } = &self.route {
            self.unsaved_usage.push(UsageRecord {
                tenant: authorization.caller().owner().tenant.clone(),
                day,
                agent_id: authorization.agent().id.clone(),
                model: target.model.clone(),
                usage,
            });
        }
    }
}

impl ModelTarget {
    fn new(client: &Arc<ProviderClient>, model: &str, has_fallback: bool) -> Self {
        let echo_source = client.get_echo_source(model);
        Self { client: client.clone(), model: model.to_owned(), echo_source, has_fallback }
    }
}
