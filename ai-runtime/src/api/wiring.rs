//! Constructs each service from its dependencies, from the bottom layer up.

use std::sync::Arc;

use crate::{
    admin::{AgentAdmin, ConnectionTester, OverrideService, SettingsService, UsageReporter},
    attachment::{AttachmentConfig, AttachmentService},
    config::{Config, ModelConfig},
    conversation::{ConversationImporter, ConversationService, FileService, LeaseManager, RunRegistry},
    definition::Registry,
    error::Result,
    events::{EventBroadcaster, Subscriber, SubscriberWorker},
    execution::{
        BYTES_PER_TOKEN, Invoker, ModelClient, Previewer, PromptBuilder, ToolExecutor, ToolTransactions,
        TransactionHook,
    },
    gate::{ActionReader, ApprovalService, MutationExecutor},
    maintenance::{BackgroundTasks, BackgroundWorkers, Eraser, HealthChecker, OutboxPoller, Sweeper},
    policy::{Authorizer, RateLimiter},
    runner::{Admission, AgentLoop, DecisionHandler, RunPreparer, Runner},
    services::Services,
    shutdown::Shutdown,
    store::Store,
    telemetry::Tracer,
    tenant::{TenantService, TokenBudget, Vault},
    types::Clock,
};

pub(super) struct ServiceInputs {
    pub(super) config: Config,
    pub(super) models: Arc<ModelConfig>,
    pub(super) vault: Option<Arc<Vault>>,
    pub(super) store: Arc<Store>,
    pub(super) registry: Registry,
    pub(super) invoker: Invoker,
    pub(super) attachment_config: AttachmentConfig,
    pub(super) transaction_hook: Option<TransactionHook>,
    pub(super) subscribers: Vec<Subscriber>,
    pub(super) clock: Clock,
}

/// Fails if the store cannot be written to.
#[rustfmt::skip]
pub(super) async fn start_services(inputs: ServiceInputs) -> Result<Services> {
    let ServiceInputs { config, models, vault, store, registry, invoker, clock, .. } = inputs;
    let shutdown = Arc::new(Shutdown::default());
    let tracer = Tracer::new(config.trace_content);
    let history_budget_bytes = config.history_tokens as usize * BYTES_PER_TOKEN;
    let tool_timeout = invoker.timeout();

    // tenant, attachment, policy
    let tenants = Arc::new(TenantService::new(store.clone(), models.clone(), vault.clone(), clock.clone()));
    let budget = Arc::new(TokenBudget::new(store.clone(), clock.clone()));
    let attachments = Arc::new(AttachmentService::new(store.clone(), inputs.attachment_config, clock.clone()));
    let authorizer = Arc::new(Authorizer::new(registry, tenants.clone(), store.clone()));
    let rate_limiter = Arc::new(RateLimiter::new(config.chats_per_minute));

    // execution
    let model = Arc::new(ModelClient::new(tenants.clone(), tracer, clock.clone(), config.provider_retries));
    let prompts = Arc::new(PromptBuilder::new(invoker.clone(), clock.clone()));
    let transactions = Arc::new(ToolTransactions::new(store.clone(), inputs.transaction_hook, tool_timeout));
    let previewer = Arc::new(Previewer::new(invoker.clone(), transactions.clone()));
    let tools = Arc::new(ToolExecutor::new(
        invoker, previewer.clone(), attachments.clone(), shutdown.clone(), tracer, clock.clone(), config.action_ttl,
    ));

    // events, gate
    let broadcaster = Arc::new(EventBroadcaster::new(store.clone(), authorizer.clone(), shutdown.clone(), clock.clone()));
    let create_worker = |subscriber| Arc::new(SubscriberWorker::new(subscriber, store.clone(), clock.clone(), tool_timeout));
    let subscribers = inputs.subscribers.into_iter().map(create_worker).collect();
    let actions = Arc::new(ActionReader::new(store.clone(), clock.clone()));
    let mutations = MutationExecutor::new(store.clone(), tools.clone(), previewer, transactions, clock.clone());
    let approvals = Arc::new(ApprovalService::new(
        store.clone(), actions.clone(), authorizer.clone(), tools.clone(), mutations, shutdown.clone(), clock.clone(),
    ));

    // conversation
    let runs = Arc::new(RunRegistry::new(store.clone(), clock.clone()));
    let leases = Arc::new(LeaseManager::new(
        store.clone(), actions.clone(), attachments.clone(), clock.clone(), history_budget_bytes,
    ));
    let conversations = Arc::new(ConversationService::new(
        store.clone(), authorizer.clone(), actions.clone(), attachments.clone(), runs.clone(), clock.clone(),
    ));
    let importer = Arc::new(ConversationImporter::new(store.clone(), authorizer.clone(), clock.clone(), history_budget_bytes));
    let files = Arc::new(FileService::new(store.clone(), authorizer.clone(), attachments.clone(), shutdown.clone()));

    // runner
    let admission = Admission::new(
        authorizer.clone(), rate_limiter.clone(), budget.clone(), attachments.clone(), runs.clone(), shutdown.clone(), tracer,
    );
    let decisions = Arc::new(DecisionHandler::new(approvals.clone(), actions.clone()));
    let preparer = RunPreparer::new(leases.clone(), prompts.clone(), decisions.clone());
    let agent_loop = AgentLoop::new(model.clone(), tools, approvals.clone(), tenants.clone(), budget.clone());
    let runner = Arc::new(Runner::new(admission, preparer, agent_loop, decisions, leases, authorizer.clone(), shutdown.clone()));

    // admin
    let connection_tester = Arc::new(ConnectionTester::new(
        model, tenants.clone(), models.clone(), rate_limiter, budget, vault.is_some(),
    ));
    let settings = Arc::new(SettingsService::new(tenants.clone(), models.clone(), vault));
    let agent_admin = Arc::new(AgentAdmin::new(authorizer.clone(), tenants.clone(), prompts));
    let overrides = Arc::new(OverrideService::new(store.clone(), authorizer.clone(), tenants.clone()));
    let usage = Arc::new(UsageReporter::new(store.clone(), clock.clone()));

    // maintenance
    let health = Arc::new(HealthChecker::new(store.clone(), tenants.clone(), shutdown.clone(), models.get_client().is_ok()));
    let eraser = Eraser::new(store.clone(), tenants.clone(), attachments.clone());
    let sweeper = Arc::new(Sweeper::new(store.clone(), actions, tenants.clone(), attachments, clock.clone(), config.retention));
    let outbox = Arc::new(OutboxPoller::new(store.clone(), broadcaster.clone(), subscribers, clock));
    let workers = BackgroundWorkers { store, tenants, sweeper: sweeper.clone(), outbox: outbox.clone(), runs };
    let background_tasks = BackgroundTasks::start(workers, shutdown).await?;

    Ok(Services {
        runner, approvals, conversations, importer, files, authorizer, broadcaster, settings, connection_tester, agent_admin,
        overrides, usage, health, sweeper, outbox, eraser, background_tasks,
    })
}
