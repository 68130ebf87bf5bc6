use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{shutdown::Shutdown, store::Store, tenant::TenantService, types::Caller};

/// The status of this process, from [`Ai::health`](crate::Ai::health).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Health {
    /// Whether the host has set a provider; a tenant may have its own. The provider itself is not contacted.
    pub configured: bool,
    /// Whether the store responded within two seconds.
    pub history: bool,
    /// Whether [`Ai::shutdown`](crate::Ai::shutdown) has begun.
    pub shutting_down: bool,
}

impl Health {
    /// Whether this process should be sent requests.
    pub fn is_ready(&self) -> bool {
        self.history && !self.shutting_down
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Health")]
pub(crate) struct TenantHealth {
    /// Whether the caller's tenant has a provider.
    configured: bool,
    /// Whether the store responds.
    history: bool,
}

pub(crate) struct HealthChecker {
    store: Arc<Store>,
    tenants: Arc<TenantService>,
    shutdown: Arc<Shutdown>,
    has_host_provider: bool,
}

impl HealthChecker {
    pub(crate) fn new(
        store: Arc<Store>,
        tenants: Arc<TenantService>,
        shutdown: Arc<Shutdown>,
        has_host_provider: bool,
    ) -> Self {
        Self { store, tenants, shutdown, has_host_provider }
    }

    pub(crate) async fn check_process(&self) -> Health {
        let shutting_down = self.shutdown.started().is_cancelled();
        Health { configured: self.has_host_provider, history: self.store.is_reachable().await, shutting_down }
    }

    pub(crate) async fn check_tenant(&self, caller: &Caller) -> TenantHealth {
        if !self.store.is_reachable().await {
            return TenantHealth { configured: self.has_host_provider, history: false };
        }
        let configured = self.tenants.get_cached(caller).await.is_ok_and(|tenant| tenant.resolve_settings().is_ok());
        TenantHealth { configured, history: true }
    }
}
