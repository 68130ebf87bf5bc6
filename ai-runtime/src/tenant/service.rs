use std::sync::Arc;

use super::{Tenant, Vault, cache::TenantCache};
use crate::{
    config::ModelConfig,
    error::Result,
    store::{DeletionScope, Store, TenantConfig, TenantUpdate},
    types::{Caller, Clock},
};

/// Loads and updates tenants' stored settings, and keeps their cache consistent.
pub(crate) struct TenantService {
    store: Arc<Store>,
    host: Arc<ModelConfig>,
    vault: Option<Arc<Vault>>,
    cache: TenantCache,
    clock: Clock,
}

impl TenantService {
    pub(crate) fn new(store: Arc<Store>, host: Arc<ModelConfig>, vault: Option<Arc<Vault>>, clock: Clock) -> Self {
        Self { store, host, vault, cache: TenantCache::default(), clock }
    }

    /// The caller's tenant, which may be up to two seconds old.
    pub(crate) async fn get_cached(&self, caller: &Caller) -> Result<Arc<Tenant>> {
        self.cache.get_or_load(caller.tenant(), self.clock.now(), self.load_current(caller)).await
    }

    /// The caller's tenant, read from the store.
    pub(crate) async fn load_current(&self, caller: &Caller) -> Result<Arc<Tenant>> {
        // With a vault, tenants can have opted out, so an unavailable store must be an error.
        let config = if self.store.is_open() || self.vault.is_some() {
            Box::pin(self.store.get_tenant_config(caller.tenant())).await?
        } else {
            TenantConfig::default()
        };
        Ok(Arc::new(Tenant::new(caller.owner().tenant.clone(), config, self.host.clone(), self.vault.clone())))
    }

    pub(crate) async fn update_tenant(&self, caller: &Caller, update: TenantUpdate) -> Result<()> {
        let result = self.store.update_tenant(caller.owner(), self.clock.now(), update).await;
        self.cache.invalidate(caller.tenant());
        result
    }

    pub(crate) async fn erase_tenant(&self, tenant_id: &str) -> Result<()> {
        let result = self.store.erase_data(DeletionScope::Tenant(tenant_id.to_owned())).await;
        self.cache.invalidate(tenant_id);
        result
    }

    /// Re-encrypts the keys that are under the previous secret, which other processes may still be using.
    pub(crate) async fn reseal_keys(&self) -> Result<()> {
        match &self.vault {
            Some(vault) if vault.is_rotating() => {
                self.store.reseal_keys(|tenant_id, settings| vault.reseal_key(tenant_id, settings)).await
            }
            _ => Ok(()),
        }
    }
}
