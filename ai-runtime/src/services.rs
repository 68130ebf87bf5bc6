use std::sync::Arc;

use crate::{
    admin::{AgentAdmin, ConnectionTester, OverrideService, SettingsService, UsageReporter},
    conversation::{ConversationImporter, ConversationService, FileService},
    events::EventBroadcaster,
    gate::ApprovalService,
    maintenance::{BackgroundTasks, Eraser, HealthChecker, OutboxPoller, Sweeper},
    policy::Authorizer,
    runner::Runner,
};

/// The services that the routes and the in-process API call. No service depends on this struct.
pub(crate) struct Services {
    pub(crate) runner: Arc<Runner>,
    pub(crate) approvals: Arc<ApprovalService>,
    pub(crate) conversations: Arc<ConversationService>,
    pub(crate) importer: Arc<ConversationImporter>,
    pub(crate) files: Arc<FileService>,
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) broadcaster: Arc<EventBroadcaster>,
    pub(crate) settings: Arc<SettingsService>,
    pub(crate) connection_tester: Arc<ConnectionTester>,
    pub(crate) agent_admin: Arc<AgentAdmin>,
    pub(crate) overrides: Arc<OverrideService>,
    pub(crate) usage: Arc<UsageReporter>,
    pub(crate) health: Arc<HealthChecker>,
    pub(crate) sweeper: Arc<Sweeper>,
    pub(crate) outbox: Arc<OutboxPoller>,
    pub(crate) eraser: Eraser,
    /// They run until the last `Ai`, handle and router is dropped.
    pub(crate) background_tasks: BackgroundTasks,
}
