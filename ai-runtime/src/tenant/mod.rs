//! What each tenant has configured on top of the host: its provider and key, limits, overrides and token budget.

mod budget;
mod cache;
mod effective_settings;
mod own_provider;
mod service;
mod snapshot;
mod vault;

pub(crate) use self::{
    budget::TokenBudget,
    effective_settings::{EffectiveSettings, SettingsSource},
    own_provider::{build_own_client, find_missing_field},
    service::TenantService,
    snapshot::Tenant,
    vault::Vault,
};
