//! The router's state, from which a handler extracts the one service that it calls.

use std::sync::Arc;

use axum::extract::{FromRef, State};

use crate::{admin, conversation, events, gate, maintenance, policy, runner, services::Services};

pub(super) type Service<T> = State<Arc<T>>;

#[derive(Clone)]
pub(super) struct AppState(pub(super) Arc<Services>);

macro_rules! impl_from_ref {
    ($($field:ident: $service:ty,)+) => {$(
        impl FromRef<AppState> for Arc<$service> {
            fn from_ref(state: &AppState) -> Self {
                state.0.$field.clone()
            }
        }
    )+};
}

impl_from_ref! {
    runner: runner::Runner,
    approvals: gate::ApprovalService,
    conversations: conversation::ConversationService,
    importer: conversation::ConversationImporter,
    files: conversation::FileService,
    authorizer: policy::Authorizer,
    broadcaster: events::EventBroadcaster,
    settings: admin::SettingsService,
    connection_tester: admin::ConnectionTester,
    agent_admin: admin::AgentAdmin,
    overrides: admin::OverrideService,
    usage: admin::UsageReporter,
    health: maintenance::HealthChecker,
}
