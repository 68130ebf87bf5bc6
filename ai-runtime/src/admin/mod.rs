//! What a tenant's administrators do: edit settings and overrides, test a provider, and read usage.

mod agents;
mod connection_test;
mod overrides;
mod settings;
mod settings_update;
mod settings_validation;
mod usage;

pub(crate) use self::{
    agents::{AgentAdmin, ManagedAgents},
    connection_test::{ConnectionTestResult, ConnectionTester},
    overrides::{MutationPolicies, OverrideService, PromptVersions},
    settings::{SettingsReport, SettingsService},
    settings_update::SettingsUpdate,
    usage::{UsageReport, UsageReporter},
};
